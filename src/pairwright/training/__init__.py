"""Training. Files and options are checked here, before torch is imported, so that a mistake is reported at once."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from pairwright.config import LoadOptions, ReadOptions, TrainOptions, refuse_unknown, take_options
from pairwright.errors import PairwrightError, needing
from pairwright.files import Corpus, Data, Pair, open_alike, open_corpus
from pairwright.model import Model
from pairwright.storage.folder import CHECKPOINT, StoredModel, claim, holds_model, read_model
from pairwright.training.job import Job
from pairwright.training.launch import read_launch
from pairwright.training.preparation import read_development
from pairwright.training.survey import take_survey
from pairwright.training.unpaired import Texts, read_unpaired

log = logging.getLogger("pairwright")
PathLike = str | os.PathLike

_SHAPE = ("arch", "embedding", "hidden", "layers", "attention")
_TOKENS = ("vocab", "source_tokens", "target_tokens", "shared_vocabulary", "reverse_source")


def train(
    data: Data | Corpus,
    target: PathLike | None = None,
    *,
    output: PathLike | None = None,
    dev: Data | Corpus | None = None,
    dev_target: PathLike | None = None,
    resume: bool = False,
    overwrite: bool = False,
    from_model: Model | PathLike | None = None,
    unpaired_sources: Texts | None = None,
    unpaired_targets: Texts | None = None,
    teacher: Model | PathLike | None = None,
    network: Callable[..., Any] | None = None,
    started: float | None = None,
    keep_held_out: bool = False,
    **keywords: Any,
) -> Model:
    """See `pairwright.train`.

    `started` is the `time.monotonic()` from which the time budget counts. With `keep_held_out`, the held-out pairs are
    never trained on, so that the caller can score the model on them.
    """
    started = started or time.monotonic()
    reading, options = take_options(ReadOptions, keywords), take_options(TrainOptions, keywords)
    refuse_unknown(keywords)
    if resume and overwrite:
        raise PairwrightError("Give --resume or --overwrite, not both.")
    if output is None and (resume or _given(options, "checkpoint_every")):
        raise PairwrightError("Checkpoints are kept in the output folder, so resume= and checkpoint_every= need one.")
    if dev is None and dev_target is not None:
        raise PairwrightError("--dev-target needs --dev, the file of sources that goes with it.")
    if network and (idle := _given(options, *_SHAPE, "dropout")):
        raise PairwrightError(f"{idle[0]}= has no effect with network=. Leave it out, and set it in your own modules.")
    base = None
    if from_model is not None:
        base = from_model.stored if isinstance(from_model, Model) else read_model(Path(from_model))
        if network and not base.architecture.custom:
            raise PairwrightError("The network comes from the model given with from_model=; leave out network=.")
        options = _following(base, options)
    if teacher is not None:
        if not isinstance(teacher, Model):
            teacher = Model(read_model(Path(teacher)), LoadOptions(threads=options.threads))
        options = replace(options, ensemble=options.ensemble or 1)

    launch = read_launch()
    folder = Path(output) if output is not None and launch.rank == 0 else None
    if folder and resume and not (folder / CHECKPOINT).exists():
        if holds_model(folder):
            raise PairwrightError(
                f"{folder} holds a model and no checkpoint to resume. To train it further, use --from."
            )
        log.info(f"{folder} has no checkpoint yet, so the run starts from the beginning.")

    with claim(folder, replace=resume or overwrite) if folder else nullcontext():
        corpus = open_corpus(data, target, reading)
        development = None if dev is None else read_development(open_alike(dev, dev_target, corpus, reading))
        found = take_survey(corpus, options.seed, hold_out=dev is None)
        if keep_held_out and development is None:
            development = found.held_out
        unpaired = read_unpaired(unpaired_sources, unpaired_targets, teacher, found, development, reading, options)
        with needing("Training"):
            from pairwright.training.run import carry_out

        return carry_out(Job(found, development, options, folder, resume, base, network, launch, started, unpaired))


def held_out(
    data: Data | Corpus, target: PathLike | None = None, *, seed: int = TrainOptions.seed, **reading: Any
) -> list[Pair]:
    """The pairs that `train` keeps for development when it is given none. See `keep_held_out`."""
    return take_survey(open_corpus(data, target, ReadOptions(**reading)), seed, hold_out=True).held_out


def _given(options: TrainOptions, *names: str) -> list[str]:
    """Those of the named options that are not at their defaults."""
    return [name for name in names if getattr(options, name) != getattr(TrainOptions, name)]


def _following(base: StoredModel, options: TrainOptions) -> TrainOptions:
    """The options for fine-tuning `base`, which fixes the network and the tokens."""
    shape = base.architecture
    inherited: dict[str, Any] = {"arch": shape.arch, "preset": "classic" if shape.classic else None}
    actual = inherited | {"embedding": shape.embedding, "hidden": shape.hidden, "ensemble": shape.members}
    for name in _given(options, *_SHAPE, *_TOKENS, "preset", "ensemble"):
        if getattr(options, name) != actual.get(name):
            raise PairwrightError(f"--{name.replace('_', '-')} comes from the model given with --from; leave it out.")
    return replace(options, **inherited)
