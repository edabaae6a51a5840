"""How far a run has come, and whether it is learning."""

import math
from dataclasses import dataclass, field
from typing import Any

_SMOOTHED_STEPS = 50
_PATIENT_STEPS = 10  # a few wild steps may be made up for
_STEPS_TO_LEARN = 100  # any sound run is better than guessing by then


@dataclass
class Progress:
    share: float = 0
    steps: int = 0
    pairs: int = 0
    tokens: int = 0
    seconds: float = 0
    step_seconds: float = 0
    loss: float = 0
    """A running mean."""
    first_loss: float = 0
    peak_loss: float = 0
    bad_steps: int = 0
    """How many of the latest steps had no finite loss."""
    released: bool = False
    """The held-out pairs are trained on too, so they measure nothing any more."""
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def finished(self) -> bool:
        return self.share >= 1

    def note_loss(self, loss: float) -> None:
        if not math.isfinite(loss):
            self.bad_steps += 1
            return
        self.bad_steps = 0
        self.first_loss, self.peak_loss = self.first_loss or loss, max(self.peak_loss, loss)
        self.loss += (loss - self.loss) / min(self.steps, _SMOOTHED_STEPS)

    def failure(self, guessing: float) -> str | None:
        """Why the run has failed, if it has. `guessing` is the loss of choosing among all tokens at random."""
        untrained = max(guessing, self.first_loss)
        if not self.finished:
            soaring = self.steps >= _PATIENT_STEPS and self.loss > 2 * untrained
            return "diverged" if soaring or self.bad_steps >= _PATIENT_STEPS else None
        if self.bad_steps:
            return "diverged"
        if self.loss < guessing:
            return None
        if self.peak_loss > 1.3 * untrained:
            return "diverged"
        return "stalled" if self.steps >= _STEPS_TO_LEARN else None  # or else it was merely short
