"""A test set: the rows of a file, gathered into inputs that each have one or more right answers."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pairwright.errors import PairwrightError
from pairwright.evaluation.metrics import canonical
from pairwright.files import Corpus, Pair, read_lines

log = logging.getLogger("pairwright")
PathLike = str | os.PathLike
_LINES_INSPECTED = 200


class Case(NamedTuple):
    """One input, with every output that counts as right. Several pairs may make one case."""

    source: str
    tags: str
    references: list[str]
    line: int


@dataclass(frozen=True)
class Cases:
    name: str
    items: list[Case]
    rows: int
    first_rows: list[int]
    """For each case, the position of its first row among those read."""

    def read_outputs(self, outputs: PathLike | Sequence[str], encoding: str | None) -> list[str]:
        """One output for each case, from a file or list that has one for each case or for each row."""
        if isinstance(outputs, PathLike):
            name, lines = str(outputs), list(read_lines(outputs, encoding))
        else:
            name, lines = "The list of outputs", list(outputs)
        if not all(isinstance(line, str) for line in lines):
            raise PairwrightError(f"{name} must hold strings: each output alone, without its source.")
        count = len(lines)
        if count == self.rows:
            lines = [lines[row] for row in self.first_rows]
        _refuse_pairs(name, lines, self.items, "output")
        if len(lines) != len(self.items):
            distinct = f" ({len(self.items):,} distinct inputs)" if len(self.items) != self.rows else ""
            raise PairwrightError(
                f"{name} has {count:,} lines, but {self.name} has {self.rows:,} rows{distinct}. "
                "Give one output for each, alone on its line and in the same order."
            )
        return lines


def read_cases(
    corpus: Corpus, *, by_row: bool = False, references: Sequence[PathLike] = (), encoding: str | None = None
) -> Cases:
    """Read a test set. Unless `by_row` or parallel files, the targets of one input become its references."""
    rows = list(corpus.rows())
    empty = [row.line for row in rows if not (row.source and row.target)]
    if len(empty) == len(rows):
        raise PairwrightError(f"{corpus.name} has no pair to evaluate on. Give a source and a target on each line.")
    log.info("%s", corpus.summary()[0])
    if empty:
        log.warning("Rows with an empty side are scored too: %d, the first on line %d.", len(empty), empty[0])
    extras = [_read_references(path, encoding, corpus.name, rows) for path in references]
    return make_cases(corpus.name, rows, grouping=not (by_row or corpus.parallel), extras=extras)


def make_cases(name: str, rows: Sequence[Pair], *, grouping: bool, extras: Sequence[Sequence[str]] = ()) -> Cases:
    """Each of `extras` holds a further reference for every row."""
    groups: dict[object, list[int]] = {}
    for number, row in enumerate(rows):
        key = (canonical(row.source), row.tags) if grouping and row.source else number
        groups.setdefault(key, []).append(number)
    items = []
    for numbers in groups.values():
        texts = list(dict.fromkeys(rows[number].target for number in numbers))
        texts += [extra[number] for extra in extras for number in numbers]
        # A blank is a missing reference: kept beside real ones, it would make an empty output right.
        references = [text for text in texts if text] or [""]
        first = rows[numbers[0]]
        items.append(Case(first.source, first.tags, references, first.line))
    return Cases(name, items, len(rows), [numbers[0] for numbers in groups.values()])


def _read_references(path: PathLike, encoding: str | None, name: str, rows: Sequence[Pair]) -> list[str]:
    lines = [line.strip() for line in read_lines(path, encoding)]
    _refuse_pairs(str(path), lines, make_cases(name, rows[:_LINES_INSPECTED], grouping=False).items, "reference")
    if len(lines) != len(rows):
        raise PairwrightError(
            f"{path} has {len(lines):,} lines, but {name} has {len(rows):,} rows. "
            "A file of references needs one line for each row; leave a line blank where it has none."
        )
    return lines


def _refuse_pairs(name: str, lines: Sequence[str], cases: Sequence[Case], wanted: str) -> None:
    """Refuse lines of which most hold a further column, unlike the references that they will be held against."""
    sample = list(zip(lines[:_LINES_INSPECTED], cases, strict=False))
    suspects = [
        line
        for line, case in sample
        if _is_row(line, case.source) and not any(_is_row(text, case.source) for text in case.references)
    ]
    if len(suspects) > len(sample) / 2:
        raise PairwrightError(
            f"{name} holds pairs or other columns, as in {suspects[0][:80]!r}. "
            f"Give a file with each {wanted} alone on its line, without its source, its tags or a header."
        )


def _is_row(line: str, source: str) -> bool:
    """Whether the line has a tab, or has the source as a whole beside other text."""
    rest, found = re.subn(rf"(?<!\w){re.escape(canonical(source))}(?!\w)", "", canonical(line), count=1)
    return "\t" in line.strip() or bool(source and found and re.search(r"\w", rest))
