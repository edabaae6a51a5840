"""From rows of cells to pairs, for every format that is a table."""

import datetime
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from typing import Any

from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files import advice
from pairwright.files.columns import Row, are_sentences, column, count_in
from pairwright.files.headers import DOUBTFUL, find_header, is_plain_header, likeliest_header
from pairwright.files.layout import Layout, find_layout
from pairwright.files.names import language, requested_names
from pairwright.files.pairs import Pair, Reader, Tally, log, make_pair, show

HEAD_ROWS = 200
_ENOUGH_CELLS = 20


@dataclass(frozen=True)
class Table:
    name: str
    kind: str
    rows: Callable[[], Iterator[Row]]
    keys: list[str] | None = None
    """The names of the columns, in a format that has no header row."""
    unit: str = "line"
    width: int = 0
    """Columns up to here are taken even if they look empty, as formulas with no saved value do."""

    def head(self) -> list[Row]:
        """The rows from which the layout is settled: the first, and for a column that starts empty, later ones."""
        rows = self.rows()
        head = head_of(rows)
        width = max([2, *(len(cells) for _, cells in head)])
        if sparse := [index for index in range(width) if len(column(head, index)) < _ENOUGH_CELLS]:
            head += head_of(row for row in rows if any(row[1][index] for index in sparse if index < len(row[1])))
        return head

    def header(self, head: Sequence[Row], options: ReadOptions) -> Row | None:
        if self.keys is not None:
            return 0, self.keys
        if header := find_header(head, options):
            return header
        points, row = likeliest_header(head)
        if row and points >= DOUBTFUL:
            raise advice.header_or_pair(f"{self.name}, {self.unit} {row[0]}", row[1])
        return None


def typed_text(value: Any) -> str:
    """A cell that has a type, as text."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):  # to the 15 digits that a spreadsheet shows, so 0.1 + 0.2 is 0.3 and 7.0 is 7
        return f"{Decimal(f'{value:.15g}'):f}"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def head_of(rows: Iterable[Row]) -> list[Row]:
    """The first rows that hold anything."""
    stripped = ((line, [cell.strip() for cell in cells]) for line, cells in rows)
    return list(islice((row for row in stripped if any(row[1])), HEAD_ROWS))


def read_table(table: Table, options: ReadOptions) -> Reader:
    head = table.head()
    if not head:
        raise PairwrightError(f"{table.name} is empty: it holds no pairs.")
    header = table.header(head, options)
    layout = find_layout(table.name, table.unit, head, header, options)
    if header and layout.header_line:
        _announce_header(table, header, head, options)
    return Reader(
        f"{table.kind}, {layout.describe(table.unit)}",
        lambda tally: pairs_of(table, table.rows(), layout, options, tally),
        has_tags=layout.tags is not None,
        languages=(language(layout.name(layout.source)), language(layout.name(layout.target))),
        unit=table.unit,
        columns=tuple(index + 1 for index in (layout.source, layout.target, layout.tags) if index is not None),
    )


def _announce_header(table: Table, header: Row, head: Sequence[Row], options: ReadOptions) -> None:
    line, names = header
    if above := [row for row in head if row[0] < line]:
        could_be_pairs = any(sum(map(bool, cells)) > 1 for _, cells in above)
        (log.warning if could_be_pairs else log.info)(
            f"{table.name}: all above the header in {table.unit} {line} is taken as a title: "
            f"{show(filter(None, above[0][1]))}."
        )
    if not (requested_names(options) or is_plain_header(names)):
        # Above single words, `no<TAB>it` may well be a pair.
        is_safe = are_sentences(head[len(above) + 1 :]) or likeliest_header(head)[0] > DOUBTFUL
        (log.info if is_safe else log.warning)(
            f"{table.name}, {table.unit} {line}: {show(names)} is taken as a header. "
            "If it is a pair, put a header above it, with the names source and target."
        )


def pairs_of(table: Table, rows: Iterable[Row], layout: Layout, options: ReadOptions, tally: Tally) -> Iterator[Pair]:
    source_at, target_at, tags_at, counts_at = layout.source, layout.target, layout.tags, layout.counts
    used, header_line = layout.used, layout.header_line
    width = max(used) + 1
    has_unused = len(used) < width
    source_name, target_name = (layout.name(source_at), layout.name(target_at)) if header_line else (None, None)
    for line, cells in rows:
        if line <= header_line:
            continue
        if len(cells) != width or has_unused:
            if any(cell.strip() for index, cell in enumerate(cells) if index not in used):
                if options.columns is None:
                    raise advice.stray_cells(f"{table.name}, {tally.unit} {line}", cells, source_at, target_at)
                tally.add("read, but with more cells than the others", line)
            cells = cells + [""] * (width - len(cells))
        source, target = cells[source_at].strip(), cells[target_at].strip()
        if source == source_name and target == target_name:
            tally.add("left out: the header again", line)
        elif source or target or any(map(str.strip, cells)):
            tags = "" if tags_at is None else cells[tags_at].strip()
            weight = 1 if counts_at is None else _count(cells[counts_at].strip(), line, tally)
            yield make_pair((source, target, tags, line, weight))


def _count(cell: str, line: int, tally: Tally) -> int:
    count = count_in(cell)
    if cell and count is None:
        tally.add("counted once: the count is not a whole number", line)
    return count or 1
