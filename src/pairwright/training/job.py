"""What a run is asked to do."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pairwright.config import TrainOptions
from pairwright.files import Pair
from pairwright.storage.folder import WEIGHTS, StoredModel
from pairwright.training.launch import Launch
from pairwright.training.survey import Survey
from pairwright.training.unpaired import Unpaired

_FREE_ON_RESUME = ("device", "threads", "precision", "checkpoint_every", "tensorboard", "memory")


@dataclass(frozen=True)
class Job:
    found: Survey
    given_development: list[Pair] | None
    options: TrainOptions
    folder: Path | None
    """None where this process writes nothing."""
    resume: bool
    base: StoredModel | None
    """The model being fine-tuned."""
    factory: Callable[..., Any] | None
    """What builds a user's own network."""
    launch: Launch
    started: float
    """The `time.monotonic()` from which a time budget counts."""
    unpaired: Unpaired
    labelled: tuple[Pair, ...] = ()
    """What the stages so far have made of the unpaired text."""
    is_helper: bool = False
    """Its model is only to label unpaired text."""

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What a checkpoint must agree with."""
        development, (sources, targets, teacher) = self.given_development, self.unpaired
        return {name: value for name, value in asdict(self.options).items() if name not in _FREE_ON_RESUME} | {
            "training data": self.found.digest,
            "development data": development and _digest(repr([pair[:3] for pair in development]).encode()),
            "--from model's data": self.base and _digest(self.base.files[WEIGHTS]),
            "--unpaired-sources data": _digest(repr(sources).encode()) if sources else None,
            "--unpaired-targets data": _digest(repr(targets).encode()) if targets else None,
            "--teacher model's data": teacher and _digest(teacher.stored.files[WEIGHTS]),
        }


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
