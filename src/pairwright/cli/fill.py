"""pairwright fill"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from pairwright import cli, filling
from pairwright.config import ReadOptions, TrainOptions

_TRAINING = Group("Training", help="With --model, only --device, --threads and --no-memory apply.", sort_key=1)


def fill(
    file: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    model: Path | None = None,
    glossary: Path | None = None,
    nbest: int = 1,
    overwrite: bool = False,
    reading: Annotated[ReadOptions, Parameter(name="*")] = ReadOptions(),
    full_precision: bool = False,
    save_model: Annotated[Path | None, Parameter(group=_TRAINING)] = None,
    dev: Annotated[Path | None, Parameter(group=_TRAINING)] = None,
    dev_target: Annotated[Path | None, Parameter(group=_TRAINING)] = None,
    from_model: Annotated[Path | None, Parameter(name="--from", group=_TRAINING)] = None,
    unpaired_sources: Annotated[Path | None, Parameter(group=_TRAINING)] = None,
    unpaired_targets: Annotated[Path | None, Parameter(group=_TRAINING)] = None,
    teacher: Annotated[Path | None, Parameter(group=_TRAINING)] = None,
    config: Path | None = None,
    training: Annotated[TrainOptions, Parameter(name="*", group=_TRAINING)] = TrainOptions(),
) -> None:
    """Write a file again with its missing targets filled in, and all else as it was.

    Parameters
    ----------
    file
        A table (xlsx, CSV, TSV, JSON), a catalogue (PO, POT, XLIFF), CoNLL-U, a lexicon or a list of words.
    output
        The file to write, in the same format.
    model
        A model folder. Default: learn from the rows that have a target.
    glossary
        A file of pairs: for words your own lexicon, for sentences the terms to use.
    nbest
        The most pronunciations for each word of a lexicon or a list.
    overwrite
        Replace the output file, and the model of --save-model, if they exist.
    full_precision
        Use 32-bit weights even where the model has 8-bit ones.
    save_model
        A folder to keep the trained model in.
    dev
        Development pairs, or their sources. Default: some of the data is held out.
    dev_target
        The targets of two parallel development files.
    from_model
        A model to fine-tune on the rows that have a target.
    unpaired_sources
        Sources without targets, one a line, to learn from too.
    unpaired_targets
        Targets without sources, one a line, to learn from too.
    teacher
        A model whose answers one network learns too: for the unpaired sources, or else for made-up ones.
    config
        A TOML file of options, named as the flags are. Flags override it.
    """
    optional = {"glossary": glossary, "full_precision": full_precision, "save_model": save_model}
    optional |= {"dev": dev, "dev_target": dev_target, "from_model": from_model}
    optional |= {"unpaired_sources": unpaired_sources, "unpaired_targets": unpaired_targets, "teacher": teacher}
    # Only what was given is passed on, so that an option with no effect can be refused.
    given = {name: value for name, value in optional.items() if value}
    given |= {name: value for name, value in asdict(training).items() if value != getattr(TrainOptions, name)}
    filling.fill(file, output, model, nbest=nbest, overwrite=overwrite, started=cli.started, **asdict(reading), **given)
