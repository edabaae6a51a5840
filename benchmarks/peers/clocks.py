"""How every side is timed. Runs under each peer's Python too, so it needs only the standard library and torch."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any


def fastest[T](function: Callable[[], T], seconds: float = 3.0) -> tuple[float, T]:
    """The best time of at least two calls that together fill `seconds`, and the last result."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < seconds:
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def finish(model: Any, **figures: object) -> None:
    """Print the figures as the last line of output, and exit."""
    import torch

    parameters = sum(weights.numel() for weights in model.parameters())
    print("\n" + json.dumps({"parameters": parameters, "threads": torch.get_num_threads(), **figures}), flush=True)
    sys.exit()


class TrainingClock:
    """Counts pairs from the start of the first step, and ends the process after `seconds` and three steps.

    On a GPU it starts at the tenth step, once the libraries have been loaded.
    """

    def __init__(self, seconds: float) -> None:
        self.seconds, self.start, self.steps, self.pairs = seconds, 0.0, 0, 0

    def before_step(self, model: Any, pairs: int) -> None:
        now = time.perf_counter()
        if not self.steps or (self.steps == 10 and next(model.parameters()).is_cuda):
            self.start, self.pairs = now, 0
        elif now - self.start >= self.seconds and self.steps >= 3 and self.pairs:
            finish(model, pairs_per_second=self.pairs / (now - self.start))
        self.steps += 1
        self.pairs += pairs
