"""A test set: its rows, gathered into inputs that each have one or more right answers."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass

from pairwright.errors import PairwrightError
from pairwright.evaluation.metrics import canonical
from pairwright.files import Corpus, Pair, read_lines

log = logging.getLogger("pairwright")
PathLike = str | os.PathLike


@dataclass(frozen=True)
class Case:
    """One input and the outputs that count as right."""

    source: str
    features: str
    references: list[str]
    line: int
    row: int
    """Position, from 0, of its first row among those read."""

    @property
    def input(self) -> str:
        return f"{self.source}\t{self.features}" if self.features else self.source


@dataclass(frozen=True)
class Cases:
    """A test set: `rows` rows of a file, of which those with the same input may share one case."""

    name: str
    items: list[Case]
    rows: int

    def inputs(self, *, tagged: bool) -> list[str]:
        """For a model that reads tags, or for one that does not."""
        return [case.input if tagged else case.source for case in self.items]

    def read_outputs(self, outputs: PathLike | Sequence[str], encoding: str | None) -> list[str]:
        """One output for each case, from a file or list that has one for each case or for each row."""
        is_file = isinstance(outputs, str | os.PathLike)
        lines = list(read_lines(outputs, encoding) if isinstance(outputs, str | os.PathLike) else outputs)
        if len(lines) == len(self.items):
            return lines
        if len(lines) == self.rows:
            return [lines[case.row] for case in self.items]
        distinct = f" ({len(self.items):,} distinct inputs)" if len(self.items) != self.rows else ""
        raise PairwrightError(
            f"{outputs if is_file else 'The list of outputs'} has {len(lines):,} lines, but {self.name} has "
            f"{self.rows:,} rows{distinct}. Give one output for each, in the same order."
        )


def read_cases(
    corpus: Corpus, *, by_row: bool = False, references: Sequence[PathLike] = (), encoding: str | None = None
) -> Cases:
    """Read a test set. Unless `by_row` or parallel files, the targets of one input become its references."""
    rows = list(corpus.rows())
    if not any(row.source and row.target for row in rows):
        raise PairwrightError(f"{corpus.name} has no pair to evaluate on. Give a source and a target on each line.")
    log.info("%s", corpus.summary()[0])
    if empty := [row.line for row in rows if not (row.source and row.target)]:
        log.warning("Rows with an empty side are scored too: %d, the first on line %d.", len(empty), empty[0])
    paths = [references] if isinstance(references, str | os.PathLike) else references
    extras = [_read_references(path, encoding, corpus.name, len(rows)) for path in paths]
    return make_cases(corpus.name, rows, grouping=not (by_row or corpus.parallel), extras=extras)


def make_cases(name: str, rows: Sequence[Pair], *, grouping: bool, extras: Sequence[Sequence[str]] = ()) -> Cases:
    """Each of `extras` holds a further reference for every row."""
    groups: dict[object, list[int]] = {}
    for number, row in enumerate(rows):
        key = (canonical(row.source), row.tags) if grouping and row.source else number
        groups.setdefault(key, []).append(number)
    items = []
    for numbers in groups.values():
        first = rows[numbers[0]]
        texts = [*dict.fromkeys(rows[n].target for n in numbers), *(extra[n] for extra in extras for n in numbers)]
        # A blank is a missing reference: kept beside real ones, it would make an empty output right.
        items.append(Case(first.source, first.tags, [*filter(None, texts)] or [""], first.line, numbers[0]))
    return Cases(name, items, len(rows))


def _read_references(path: PathLike, encoding: str | None, name: str, rows: int) -> list[str]:
    lines = [line.strip() for line in read_lines(path, encoding)]
    if len(lines) != rows:
        raise PairwrightError(
            f"{path} has {len(lines):,} lines, but {name} has {rows:,} rows. "
            "A file of references needs one line for each row; leave a line blank where it has none."
        )
    return lines
