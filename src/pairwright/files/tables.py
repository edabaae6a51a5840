"""From rows of cells to pairs, for every format that is a table."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.layout import Layout, Row, extra_columns, find_header, find_layout, language
from pairwright.files.pairs import Pair, Reader, Tally, make_pair

HEAD_ROWS = 200


def head_of(rows: Iterable[Row]) -> list[Row]:
    """The first rows that hold anything, from which the layout is settled."""
    stripped = ((line, [cell.strip() for cell in cells]) for line, cells in rows)
    return list(islice((row for row in stripped if any(row[1])), HEAD_ROWS))


def read_table(
    name: str,
    kind: str,
    rows: Callable[[], Iterator[Row]],
    options: ReadOptions,
    *,
    names: list[str] | None = None,
    unit: str = "line",
) -> Reader:
    """`names` is for formats that have no header row: their column names, or an empty list."""
    head = head_of(rows())
    if not head:
        raise PairwrightError(f"{name} is empty: it holds no pairs.")
    header = find_header(head, options) if names is None else (0, names)
    layout = find_layout(name, unit, head, header, options)
    return Reader(
        f"{kind}, {layout.describe(unit)}",
        lambda tally: _pairs(name, rows(), layout, options.columns is not None, tally),
        has_tags=layout.features is not None,
        languages=(language(layout.name(layout.source)), language(layout.name(layout.target))),
        unit=unit,
    )


def _pairs(name: str, rows: Iterator[Row], layout: Layout, chosen: bool, tally: Tally) -> Iterator[Pair]:
    source_at, target_at, features_at, used = layout.source, layout.target, layout.features, layout.used
    width = max(*used, features_at or 0) + 1
    has_gaps = len(used) < width
    header_line = layout.header[0] if layout.header else 0
    source_name, target_name = (layout.name(source_at), layout.name(target_at)) if header_line else (None, None)
    for line, cells in rows:
        if line <= header_line:
            continue
        if len(cells) != width or has_gaps:
            if any(cell.strip() for index, cell in enumerate(cells) if index not in used and index != features_at):
                if not chosen:
                    raise extra_columns(name, tally.unit, (line, cells))
                tally.add("read, but with more cells than the others", line)
            cells = cells + [""] * (width - len(cells))
        source, target = cells[source_at].strip(), cells[target_at].strip()
        if source == source_name and target == target_name:
            tally.add("left out: the header again", line)
        elif source or target or any(map(str.strip, cells)):
            yield make_pair((source, target, "" if features_at is None else cells[features_at].strip(), line, 1))
