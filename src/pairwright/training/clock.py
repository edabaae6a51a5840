"""Keeping a run to its time budget."""

import math
import time
from dataclasses import dataclass

_ASSESSING_SHARE, _TUNING_SHARE = 0.05, 0.04


@dataclass(frozen=True)
class Estimates:
    """What the cost model expects of this run, in seconds."""

    epoch: float
    finishing: float
    """From the last assessment until the command has ended, tuning aside."""
    saving: float
    """The part of that which follows the tuning."""
    tuning: float
    """On the whole development set. It makes do with less."""


class Clock:
    """Says how much of its training time a run has spent. What is kept for finishing follows the run's own speed."""

    def __init__(self, budget: float | None, origin: float, share: float, estimates: Estimates) -> None:
        """`origin` is when the run would have begun had it never been stopped, and `share` how far it has come."""
        self._budget, self._origin, self._estimates = budget or math.inf, origin, estimates
        self._began = self._read_at = time.monotonic()
        # However slow the start was, a quarter of the time goes to training.
        self._earliest_stop = self._began + (budget or 0) * (1 - share) / 4
        self._slowness = 1.0
        self._assessing = self._latest_assessment = 0.0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._origin

    @property
    def tuning_deadline(self) -> float:
        return self._origin + self._budget - self._estimates.saving * self._slowness

    @property
    def can_afford_assessment(self) -> bool:
        """Without a budget always, since such a run must not depend on the clock."""
        return self._budget == math.inf or self._assessing <= _ASSESSING_SHARE * (time.monotonic() - self._began)

    def note_assessment(self, seconds: float) -> None:
        self._assessing, self._latest_assessment = self._assessing + seconds, seconds

    def note_speed(self, epoch_seconds: float) -> None:
        """A machine that trains slowly finishes slowly too. The bound is for networks that the model misjudges."""
        most = self._budget / 5 / self._estimates.finishing
        self._slowness = max(1, min(epoch_seconds / self._estimates.epoch, most))

    def advance(self, share: float, step_seconds: float) -> float:
        """The share that is spent now, from the one before. It is 1 once there is no time for another step."""
        tuning = min(self._estimates.tuning * self._slowness, _TUNING_SHARE * self._budget)
        reserve = self._estimates.finishing * self._slowness + tuning + self._latest_assessment + step_seconds
        stop = max(self._origin + self._budget - reserve, self._earliest_stop)
        before, self._read_at = self._read_at, time.monotonic()
        if self._read_at >= stop:
            return 1
        return share + (1 - share) * (self._read_at - before) / (stop - before)
