"""pairwright compare"""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pairwright import comparison
from pairwright.config import Arch, ReadOptions, TrainOptions
from pairwright.evaluation.metrics import Tokenize


@dataclass(frozen=True, kw_only=True)
class SharedOptions(TrainOptions):
    """The options of training, less those that the comparison sets."""

    arch: Arch = field(default="attention", init=False)
    memory: bool = field(default=False, init=False)
    ensemble: int | None = None
    """Networks in each of the three models. Default: 1."""
    time: str | None = None
    """Time for each of the three models, such as 90s or 3m. Default: equal epochs, chosen from the data."""


def compare(
    data: Path,
    target: Path | None = None,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    dev: Path | None = None,
    dev_target: Path | None = None,
    test: Path | None = None,
    test_target: Path | None = None,
    overwrite: bool = False,
    tokenize: Tokenize | None = None,
    lowercase: bool = False,
    reading: Annotated[ReadOptions, Parameter(name="*")] = ReadOptions(),
    training: Annotated[SharedOptions, Parameter(name="*")] = SharedOptions(),
) -> None:
    """Train the LSTM, GRU and attention models on the same split and budget, and write a report.

    Parameters
    ----------
    data
        A file of pairs, or the sources of two parallel files.
    target
        The targets of two parallel files.
    output
        The folder for the three models and report.html.
    dev
        Development pairs, or their sources. Default: held out of the data.
    dev_target
        The targets that go with --dev.
    test
        The pairs to score on, or their sources. Default: the development pairs.
    test_target
        The targets that go with --test.
    overwrite
        Replace the models and the report of an earlier comparison.
    tokenize
        BLEU's tokeniser. Default: chosen from the references.
    lowercase
        Ignore case in every score.
    """
    options = asdict(reading) | asdict(training)
    del options["arch"]
    options.update(dev=dev, dev_target=dev_target, test=test, test_target=test_target)
    options.update(overwrite=overwrite, tokenize=tokenize, lowercase=lowercase)
    print(comparison.compare(data, target, output=output, **options))
