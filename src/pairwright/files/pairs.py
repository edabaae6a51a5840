"""What every reader gives: pairs, and an account of what it left out."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from pairwright.config import TaskKind

log = logging.getLogger("pairwright")
Languages = tuple[str | None, str | None]
Style = dict[str, Any]
"""How a lexicon writes its lines, as plain JSON, so that a model can keep it."""


class Pair(NamedTuple):
    source: str
    target: str
    tags: str = ""
    line: int = 0
    weight: int = 1
    """How often the pair was seen, where the file has a column of counts."""


# Twice as fast as Pair(...), which tells over millions of lines.
make_pair: Callable[[tuple[str, str, str, int, int]], Pair] = partial(tuple.__new__, Pair)


class Tally:
    """Counts by reason, each with its first few line numbers."""

    def __init__(self, unit: str) -> None:
        self.unit = unit
        self.counts: Counter[str] = Counter()
        self.places: dict[str, list[str]] = {}

    def add(self, reason: str, line: int) -> None:
        self.counts[reason] += 1
        if self.counts[reason] <= 6:
            self.places.setdefault(reason, []).append(str(line) if self.counts[reason] <= 5 else "...")

    def describe(self) -> list[str]:
        return [
            f"{count:,} {reason} ({self.unit}{'s' * (count > 1)} {', '.join(self.places[reason])})"
            for reason, count in self.counts.most_common()
        ]


@dataclass(frozen=True)
class Reader:
    """An opened file. `pairs` makes one pass, and tallies the rows that it skips or reads in a way worth a remark."""

    description: str
    pairs: Callable[[Tally], Iterator[Pair]]
    has_tags: bool = False
    languages: Languages = (None, None)
    unit: str = "line"
    task: TaskKind | None = None
    """The kind of job, for a format that knows it."""
    columns: tuple[int, ...] = ()
    """In a table, the numbers from 1 of the source, the target and any tags."""
    style: Style = field(default_factory=dict)


def show(cells: Iterable[str], joiner: str = " | ") -> str:
    """Users' text for a message: short, and with control codes escaped."""
    cells = list(cells)
    shown = [repr(cell if len(cell) <= 60 else cell[:57] + "...") for cell in cells[:12]]
    return joiner.join(shown + ["..."] * (len(cells) > 12))
