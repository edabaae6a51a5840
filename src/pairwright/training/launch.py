"""This process's place among those that torchrun started, from the environment variables that it sets."""

import os
from typing import NamedTuple

from pairwright.errors import PairwrightError

ADVICE = "Start several processes with torchrun, or unset WORLD_SIZE to train in one."


class Launch(NamedTuple):
    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1
    """The processes on this machine."""


def read_launch() -> Launch:
    """Other programs use these names too, so RANK or WORLD_SIZE alone means nothing."""
    if not (os.environ.get("RANK") and os.environ.get("WORLD_SIZE")):
        return Launch()
    size = number_in("WORLD_SIZE", 1, 100_000)
    if size == 1:
        return Launch()
    local_size = number_in("LOCAL_WORLD_SIZE", 1, size, default=1)
    return Launch(number_in("RANK", 0, size - 1), size, number_in("LOCAL_RANK", 0, size - 1, default=0), local_size)


def number_in(variable: str, least: int, most: int, default: int | None = None) -> int:
    text = os.environ.get(variable, "").strip()
    if not text and default is not None:
        return default
    if not (text.isdecimal() and len(text) < 10 and least <= int(text) <= most):
        raise PairwrightError(
            f"The environment variable {variable} is {text!r}, and must be a number from {least} to {most:,}. {ADVICE}"
        )
    return int(text)
