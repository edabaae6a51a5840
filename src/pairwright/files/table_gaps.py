"""What filling changes in a table, whatever its format."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from pairwright.answers import Answer
from pairwright.config import ReadOptions
from pairwright.files.columns import DOUBTS_PREFIX, Row
from pairwright.files.gaps import Answerer, Gap, Wishes, answer_in_batches
from pairwright.files.headers import find_named_header, find_title
from pairwright.files.layout import find_layout
from pairwright.files.names import CHECK, find_named, is_number, requested
from pairwright.files.pairs import Tally, log, show
from pairwright.files.tables import Table, pairs_of

Edits = dict[int, str]
"""The new text of cells, by column."""

# How a model's doubts are told from a user's notes.
_DOUBT = re.compile(
    r"low confidence|unknown \w+:|no known tags|length limit|nothing to read|left empty:|a placeholder |a tab or line "
    r"|no answer:|the \w+ is unlike the examples"
)


def _width(rows: Iterable[Row], header_line: int) -> int:
    """Up to the last column that holds anything, titles aside."""
    width = 0
    for line, cells in rows:
        if len(cells) > width and line >= header_line:
            width = max([width, *(index + 1 for index in range(width, len(cells)) if cells[index].strip())])
    return width


class Gaps:
    """The gaps of a table that is not empty, and the columns into which their answers and doubts go."""

    def __init__(self, table: Table, options: ReadOptions, wishes: Wishes) -> None:
        wishes.refuse_nbest(table.name)
        self.table, self.head = table, table.head()
        asked, _ = requested(options)
        # The target may not be there yet, so the source's name is enough to find the header.
        by_source = replace(options, columns=f"{asked[0]},1") if asked else options
        header = None if table.keys else find_named_header(self.head, options)
        header = header or table.header(self.head, by_source)
        names = header[1] if header else []
        self._title = [] if header else find_title(self.head)
        self._first_line = max((row[0] for row in ([header] if header else self._title)), default=0) + 1
        width = max(len(table.keys or ()), table.width, _width(table.rows(), header[0] if header else 0))

        new_name, head = "", self.head
        if asked and not is_number(asked[1]) and not find_named(asked[1], names):
            new_name, options = asked[1], replace(options, columns=f"{asked[0]},{width + 1}")
        if asked:
            head = [*head, (head[-1][0] + 1, [""] * (width + 1))]
        self.layout = layout = find_layout(table.name, table.unit, head, header, options, wishes.tagged)
        if not layout.name(layout.target) and not self.done() and options.columns is None:
            unused = max(layout.target, table.width)
            self.layout = layout = replace(layout, target=unused, used=layout.used | {unused})
        if options.columns is None and width > max(layout.used) + 1:
            for _ in pairs_of(table, table.rows(), layout, options, Tally(table.unit)):
                pass  # which names the row with the stray cell

        self.check = max(width, max(layout.used) + 1) if layout.check is None else layout.check
        self.names = {layout.target: layout.name(layout.target) or new_name or "target", self.check: CHECK}
        # Beside other columns, of which another may be filled too, a doubt says which one it is about.
        has_others = bool(layout.used - {layout.source, layout.target, layout.tags, layout.counts, layout.check})
        self._prefix = DOUBTS_PREFIX if not header else f"{self.names[layout.target]}: " if has_others else ""

    def _gap(self, line: int, cells: list[str]) -> Gap | None:
        layout = self.layout
        source = _cell(cells, layout.source)
        if not source or _cell(cells, layout.target) or line < self._first_line or self._is_header(cells):
            return None
        if len(cells) == 1 and source.startswith(("# ", "```")):  # a comment, or the fence of a pasted table
            return None
        return Gap(source, _cell(cells, layout.tags), line)

    def _is_header(self, cells: list[str]) -> bool:
        sides = self.layout.source, self.layout.target
        return bool(self.layout.header_line) and all(_cell(cells, side) == self.layout.name(side) for side in sides)

    def exist(self, locked: frozenset[int] = frozenset()) -> bool:
        return any(self._gap(line, cells) for line, cells in self.table.rows() if line not in locked)

    def done(self) -> list[Row]:
        """Some rows that have a target already, to show how one is written."""
        return [row for row in self.head if row[0] > self.layout.header_line and _cell(row[1], self.layout.target)]

    def edits[Original](
        self,
        rows: Iterable[tuple[int, list[str], Original]],
        answerer: Answerer,
        locked: frozenset[int] = frozenset(),
        review: Callable[[Answer], Answer] | None = None,
    ) -> Iterator[tuple[Original, Edits]]:
        """Each row's original with its edits. Rows in `locked` look as if they had a gap, but have none."""
        layout = self.layout
        new_names = {index: name for index, name in self.names.items() if not layout.name(index)}
        no_doubt = {self.check: ""} if layout.check is None else {}

        def gaps_of(row: tuple[int, list[str], Original]) -> list[Gap]:
            gap = None if row[0] in locked else self._gap(row[0], row[1])
            return [] if gap is None else [gap._replace(review=review) if review else gap]

        for (line, cells, original), answers in answer_in_batches(rows, gaps_of, answerer):
            if answers:
                doubts = self._doubts(_cell(cells, self.check), answers[0])
                yield original, {layout.target: answers[0].text, self.check: doubts}
            elif (line < self._first_line and line != layout.header_line) or not "".join(cells).strip():
                yield original, {}
            else:
                yield original, new_names if self._is_header(cells) else no_doubt
        if layout.header_line and layout.target in new_names:
            log.warning(f"{self.table.name} has no column {new_names[layout.target]!r}, so one was added.")
        if self._title:
            log.info(f"{self.table.name}: {show(filter(None, self._title[0][1]))} is taken as a title, and not filled.")
        log.info(f"Went through {self.table.name}: {self.table.kind}, {layout.describe(self.table.unit)}")

    def _doubts(self, before: str, answer: Answer) -> str:
        """Those about an earlier answer go, and anything else in the cell stays."""
        if not before and not answer.doubts:
            return ""
        kept = [note for note in before.split("; ") if note and not self._is_doubt(note)]
        return "; ".join([*kept, *(self._prefix + doubt.replace("; ", ";") for doubt in answer.doubts)])

    def _is_doubt(self, note: str) -> bool:
        return note.startswith(self._prefix) if self._prefix else _DOUBT.match(note) is not None


def _cell(cells: list[str], index: int | None) -> str:
    return cells[index].strip() if index is not None and index < len(cells) else ""


def find_gaps(table: Table, options: ReadOptions, wishes: Wishes) -> Gaps | None:
    """None for a table that has no gaps."""
    if not any("".join(cells).strip() for _, cells in table.rows()):
        return None
    gaps = Gaps(table, options, wishes)
    return gaps if gaps.exist() else None
