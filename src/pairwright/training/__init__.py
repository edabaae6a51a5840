"""Training. Files and options are checked here, before torch is imported, so that a mistake is reported at once."""

import hashlib
import logging
import os
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pairwright.config import ReadOptions, TrainOptions, refuse_unknown, take_options
from pairwright.errors import PairwrightError, needing
from pairwright.files import Data, Pair, open_alike, open_corpus
from pairwright.model import Model
from pairwright.storage.folder import CHECKPOINT, WEIGHTS, StoredModel, claim, holds_model, read_model
from pairwright.training.preparation import read_development
from pairwright.training.survey import take_survey

log = logging.getLogger("pairwright")
PathLike = str | os.PathLike

_FREE_ON_RESUME = ("device", "threads", "precision", "checkpoint_every", "tensorboard")
_FIXED_BY_BASE = (
    *("arch", "preset", "embedding", "hidden", "layers", "attention", "ensemble"),
    *("vocab", "source_tokens", "target_tokens", "shared_vocabulary", "reverse_source"),
)


def train(
    data: Data,
    target: PathLike | None = None,
    *,
    output: PathLike | None = None,
    dev: Data | None = None,
    dev_target: PathLike | None = None,
    resume: bool = False,
    overwrite: bool = False,
    from_model: Model | PathLike | None = None,
    network: Callable[..., Any] | None = None,
    started: float | None = None,
    **keywords: Any,
) -> Model:
    """See `pairwright.train`. `started` is the `time.monotonic()` from which the time budget counts."""
    started = started or time.monotonic()
    reading, options = take_options(ReadOptions, keywords), take_options(TrainOptions, keywords)
    refuse_unknown(keywords)
    if resume and overwrite:
        raise PairwrightError("Give --resume or --overwrite, not both.")
    if resume and output is None:
        raise PairwrightError("Resuming needs the output folder that holds the checkpoint.")
    if dev is None and dev_target is not None:
        raise PairwrightError("--dev-target needs --dev, the file of sources that goes with it.")
    base = (
        from_model.stored
        if isinstance(from_model, Model)
        else None
        if from_model is None
        else read_model(Path(from_model))
    )
    options = _following(base, options) if base else options
    # Under torchrun the first process alone writes.
    folder = Path(output) if output is not None and os.environ.get("RANK", "0") == "0" else None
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
        settings = {name: value for name, value in asdict(options).items() if name not in _FREE_ON_RESUME}
        settings |= {
            "training data": found.digest,
            "development data": development and _digest(repr([pair[:3] for pair in development]).encode()),
            "--from model's data": base and _digest(base.files[WEIGHTS]),
        }
        with needing("Training"):
            from pairwright.training.run import Run

        return Run(found, development, options, settings, folder, resume, base, network, started).carry_out()


def held_out(
    data: Data, target: PathLike | None = None, *, seed: int = TrainOptions.seed, **reading: Any
) -> list[Pair]:
    """The pairs that `train` keeps for development when it is given none."""
    return take_survey(open_corpus(data, target, ReadOptions(**reading)), seed, hold_out=True).held_out


def _following(base: StoredModel, options: TrainOptions) -> TrainOptions:
    shape = base.architecture
    inherited = {"arch": shape.arch, "preset": "classic" if shape.classic else None}
    actual = inherited | {"embedding": shape.embedding, "hidden": shape.hidden, "ensemble": shape.members}
    for name in _FIXED_BY_BASE:
        if getattr(options, name) not in (getattr(TrainOptions, name), actual.get(name)):
            raise PairwrightError(f"--{name.replace('_', '-')} comes from the model given with --from; leave it out.")
    return replace(options, **inherited)  # type: ignore[arg-type]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
