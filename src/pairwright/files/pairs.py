"""What every reader gives: pairs, and an account of what it left out."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

log = logging.getLogger("pairwright")
Languages = tuple[str | None, str | None]


class Pair(NamedTuple):
    source: str
    target: str
    features: str = ""
    line: int = 0


# Twice as fast as Pair(...), which tells over millions of lines.
make_pair: Callable[[tuple[str, str, str, int]], Pair] = partial(tuple.__new__, Pair)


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
    has_features: bool = False
    languages: Languages = (None, None)
    unit: str = "line"


def show(cells: Iterable[str], joiner: str = " | ") -> str:
    """Users' text for a message: short, and with control codes escaped."""
    cells = list(cells)
    shown = [repr(cell if len(cell) <= 60 else cell[:57] + "...") for cell in cells[:12]]
    return joiner.join(shown + ["..."] * (len(cells) > 12))
