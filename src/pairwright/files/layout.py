"""Which columns of a table hold the source, the target and the tags."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files import advice
from pairwright.files.columns import (
    Row,
    are_attributions,
    are_counts,
    are_doubts,
    are_ids,
    are_prose,
    are_row_numbers,
    are_tags,
    column,
    may_be_tags,
)
from pairwright.files.names import CHECK, are_backwards, find_named, is_number, requested, role
from pairwright.files.pairs import log, show


@dataclass(frozen=True)
class Layout:
    source: int
    target: int
    tags: int | None
    counts: int | None
    check: int | None
    used: frozenset[int]  # the columns known to hold something, read or not
    header: Row | None  # in line 0 for a format whose columns are named by keys

    @property
    def header_line(self) -> int:
        return self.header[0] if self.header else 0

    def name(self, index: int) -> str:
        return self.header[1][index] if self.header and index < len(self.header[1]) else ""

    def describe(self, unit: str) -> str:
        read = {"source": self.source, "target": self.target, "tags": self.tags, "counts": self.counts}
        parts = [
            f"{label} in column {index + 1}" + (f" ({show([self.name(index)])})" if self.name(index) else "")
            for label, index in read.items()
            if index is not None
        ]
        return ", ".join(parts + ([f"header in {unit} {self.header_line}"] if self.header_line else []))


def choose(file: str, options: ReadOptions, names: Sequence[str], width: int) -> tuple[list[int], list[int]]:
    """The indices that --columns and --features ask for; empty where the option is absent."""

    def index(name: str) -> int:
        found = [int(name) - 1] if is_number(name) else find_named(name, names)
        if len(found) == 1 and 0 <= found[0] < width:
            return found[0]
        known = f", or one of {show(filter(None, names), ', ')}" if any(names) else ""
        how_many = "more than one" if len(found) > 1 else "no"
        raise PairwrightError(
            f"{file} has {how_many} column {name!r}. "
            f"For --columns and --features, use a number from 1 to {width}{known}."
        )

    columns, tags = ([index(name) for name in group] for group in requested(options))
    if len(set(columns + tags)) < len(columns + tags):
        raise PairwrightError(f"{file}: --columns and --features name the same column twice. Give different columns.")
    return columns, tags


class _Sample:
    """A table's first rows, by column."""

    def __init__(self, head: Sequence[Row], header: Row | None) -> None:
        self.body = [row for row in head if not header or row[0] > header[0]]
        self.rows = [header, *self.body] if header else self.body
        self.width = max(len(cells) for _, cells in self.rows)
        self.names = header[1] + [""] * (self.width - len(header[1])) if header else [""] * self.width
        values = [row for row in self.body if not header or row[1] != header[1]]
        self.cells = [column(values, index) for index in range(self.width)]
        self.used = [index for index in range(self.width) if self.names[index] or self.cells[index]]

    def is_check(self, index: int) -> bool:
        return index > 1 and (self.names[index] == CHECK or are_doubts(self.cells[index]))

    def is_dense(self, index: int) -> bool:
        """As full as half of the rows that have a target, which what follows a stray separator is not."""
        sizes = sorted(map(len, self.cells), reverse=True)
        return len(self.cells[index]) > sizes[min(1, len(sizes) - 1)] / 2

    def holds_tags(self, index: int) -> bool:
        return role(self.names[index]) == "tags" or (self.is_dense(index) and are_tags(self.cells[index]))

    def hold_words(self, columns: list[int]) -> bool:
        """Beside ids or sentences, a number or a code is likelier to be the target than a count or a tag."""
        cells = [self.cells[index] for index in columns if index < self.width]
        return not any(are_ids(values) or are_prose(values) for values in cells)

    def may_hold_tags(self, index: int) -> bool:
        beside_words = not self.names[index] and self.hold_words(self.used)
        return beside_words and self.is_dense(index) and may_be_tags(self.cells[index])

    def holds_counts(self, index: int, sides: list[int]) -> bool:
        if self.names[index]:
            return role(self.names[index]) == "counts"
        cells = self.cells[index]
        if min(sides) < index < max(sides) or not self.hold_words(sides):
            return False
        if are_row_numbers(cells) and (index < min(sides) or len(cells) > 9):  # a few counts may rise by chance
            return False
        return self.is_dense(index) and are_counts(cells)


def find_layout(
    file: str, unit: str, head: Sequence[Row], header: Row | None, options: ReadOptions, tagged: bool = False
) -> Layout:
    """Settle the columns from the first rows. `tagged` says that a model wants tags, so there must be some."""
    sample = _Sample(head, header)
    sides, tags = choose(file, options, sample.names, sample.width)
    check = [index for index in sample.used if index not in sides + tags and sample.is_check(index)][-1:]
    free = [index for index in sample.used if index not in sides + tags + check]
    used, chosen = sample.used, bool(sides)

    counts = [index for index in free if sample.holds_counts(index, sides or [i for i in free if i != index] or [0])]
    if len(counts) > 1 or len(sides + free) - len(counts) < 2:
        counts = []
    free = [index for index in free if index not in counts]

    if chosen:
        # What a few rows have past the usual width may come from a stray separator, so the pass reports them.
        usual = len(header[1]) if header else Counter(len(cells) for _, cells in sample.rows).most_common(1)[0][0]
        used = [index for index in used if index < usual]
        for index in free:
            if not tags and sample.holds_tags(index):
                log.warning(f"{file}: column {index + 1} holds tags, which are ignored. Add --features {index + 1}.")
    else:
        if len(free) == 3 and are_attributions(sample.cells[free[2]]):
            log.info(f"{file}: column {free.pop() + 1} holds Tatoeba attribution, which is ignored.")
        if not tags and (tags := _find_tags(sample, free, tagged)):
            log.info(f"{file}: column {tags[0] + 1} holds tags; predict reads source<TAB>tags.")
            free.remove(tags[0])
        if len(free) > 2:
            raise _too_many(file, unit, sample, sorted(free + counts), tags)
        sides = _complete_sides(sample, free)
    tags_at, counts_at, check_at = (found[0] if found else None for found in (tags, counts, check))
    return Layout(sides[0], sides[1], tags_at, counts_at, check_at, frozenset(used + sides + tags + counts), header)


def _find_tags(sample: _Sample, free: list[int], tagged: bool) -> list[int]:
    """Of two columns the second is the target, even if it holds tags, unless a target is plainly missing."""
    if len(free) == 2 and not tagged and free[1] == free[0] + 1:
        return []
    if len(free) not in (2, 3):
        return []
    found = [index for index in free if sample.holds_tags(index)]
    found = found or [index for index in free[1:] if sample.may_hold_tags(index)]
    if len(free) == 2:
        return found[-1:] or (free[1:] if tagged and not role(sample.names[free[1]]) and _is_full(sample) else [])
    # In `id, text, NOUN` they are the target.
    has_ids = role(sample.names[free[0]]) == "other" or are_ids(sample.cells[free[0]])
    return [] if has_ids else found[-1:]


def _is_full(sample: _Sample) -> bool:
    return len({len(sample.cells[index]) for index in sample.used}) == 1


def _complete_sides(sample: _Sample, sides: list[int]) -> list[int]:
    if len(sides) == 2:
        return sides[::-1] if are_backwards(*(sample.names[index] for index in sides)) else sides
    while len(sides) < 2:  # an empty column, or one that is not there yet
        sides = [*sides, next(index for index in count(max(sides, default=-1) + 1) if index not in sample.used)]
    return sides


def _too_many(file: str, unit: str, sample: _Sample, columns: list[int], tags: list[int]) -> PairwrightError:
    line, cells = next((row for row in sample.rows if row[0] and any(row[1][columns[2] :])), (1, sample.names))
    place = f"{file}, {unit} {line}"
    if not any(sample.names[index] or sample.is_dense(index) for index in columns[2:]):
        return advice.stray_cells(place, cells, *_complete_sides(sample, columns[:2]))
    return advice.too_many_columns(place, cells, sample.names, sample.body, columns, tags)
