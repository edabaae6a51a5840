"""Telling of the doubts, where answers are given as plain text."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence

log = logging.getLogger("pairwright")
_MOST_SHOWN = 5


class Notices:
    """One for each kind of doubt, with its count and first line numbers."""

    def __init__(self) -> None:
        self._counts = Counter[str]()
        self._last: dict[str, int] = {}
        self._lines = defaultdict[str, list[int]](list)
        self._details = defaultdict[str, dict[str, None]](dict)

    def add(self, line: int, doubts: Sequence[str]) -> None:
        """A line may come several times in a row, as the plural forms of one message do."""
        parts = [doubt.partition(": ") for doubt in doubts]
        for kind, _, detail in parts:
            if kind.startswith("unknown") and len(self._details[kind]) < _MOST_SHOWN:
                self._details[kind].update(dict.fromkeys(detail.split()))
        for kind in dict.fromkeys(kind for kind, _, _ in parts):
            if self._last.get(kind) == line:
                continue
            self._counts[kind] += 1
            self._last[kind] = line
            if len(self._lines[kind]) < _MOST_SHOWN:
                self._lines[kind].append(line)

    def report(self) -> None:
        for kind, count in self._counts.items():
            details = f" ({' '.join(self._details[kind])})" if self._details[kind] else ""
            lines = ", ".join(map(str, self._lines[kind])) + (", ..." if count > _MOST_SHOWN else "")
            where = f"{count:,} lines: {lines}" if count > 1 else f"1 line: {lines}"
            # Most models are unsure now and then. That is no reason to write to the terminal of a user's program.
            log.log(
                logging.INFO if kind == "low confidence" else logging.WARNING,
                f"{kind.capitalize()}{details} in {where}",
            )
