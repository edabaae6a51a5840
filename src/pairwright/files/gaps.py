"""What a format's writer asks of a model, and what it gets back."""

from collections.abc import Callable, Sequence
from typing import BinaryIO, NamedTuple

from pairwright.answers import Answer
from pairwright.config import ReadOptions
from pairwright.files.lines import File

GAPS_AT_ONCE = 2048
"""A writer that streams asks for this many together: enough to batch well, and its memory stays flat."""


class Gap(NamedTuple):
    """A source whose target is missing."""

    source: str
    tags: str = ""
    line: int = 0


Answerer = Callable[[Sequence[Gap]], list[list[Answer]]]
"""For each gap, its answers, best first. There is always one; where nothing can be said it is empty, with a doubt."""

Filler = Callable[[File, ReadOptions, Answerer, BinaryIO], None]
"""Writes the file again with its gaps filled, and all else as it was."""
