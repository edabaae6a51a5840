"""Reading TSV and CSV."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice

from pairwright.config import MAX_LINE_BYTES, ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.columns import Row, are_tags, column
from pairwright.files.headers import SURE, find_named_header, likeliest_header
from pairwright.files.lexicon import Lexicon, read_entries
from pairwright.files.lines import File, is_quoted, unquote
from pairwright.files.names import requested
from pairwright.files.pairs import Reader, show
from pairwright.files.tables import HEAD_ROWS, Table, head_of, read_table

Record = tuple[int, list[str], str]
"""A row's line number, its cells just as they are written, and its line end."""

_OPENING = re.compile(r' *"')
_INSIDE = re.compile(r'(?:[^"]++|"")*+')
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs"}
_DECLARATION = re.compile(r' *sep=([^"\w ]) *')  # Excel's own convention


class QuotingError(PairwrightError):
    """A quoted cell that does not end as it should."""


def _lines_and_ends(file: File) -> Iterator[tuple[int, str, str]]:
    for number, whole in enumerate(file.lines(keep_ends=True), 1):
        line = whole.removesuffix("\n").removesuffix("\r")
        yield number, line, whole[len(line) :]


def records(file: File, separator: str, quoted: bool = True) -> Iterator[Record]:
    """Rows by the quoting rules of RFC 4180, or if not `quoted`, by the separator alone.

    The csv module cannot tell which cells were quoted, and rejects a lone CR and a space after a closing quote.
    """
    lines = _lines_and_ends(file)
    for number, line, line_end in lines:
        if not quoted or '"' not in line:
            yield number, line.split(separator), line_end
            continue
        cells, position, size = [], 0, 0
        while position <= len(line):
            parts, start = [], position
            if opening := _OPENING.match(line, position):
                position = opening.end()
                while (position := _INSIDE.match(line, position).end()) == len(line):  # type: ignore[union-attr]
                    parts.append(line[start:] + line_end)
                    size += len(line) + 1
                    if size > MAX_LINE_BYTES or (following := next(lines, None)) is None:
                        raise _bad_quotes(file, number, "never closes")
                    _, line, line_end = following
                    start = position = 0
            end = line.find(separator, position)
            end = len(line) if end < 0 else end
            if opening and line[position + 1 : end].strip():
                raise _bad_quotes(file, number, "has text after its closing quote")
            cells.append("".join(parts) + line[start:end])
            position = end + 1
        yield number, cells, line_end


def _bad_quotes(file: File, line: int, fault: str) -> QuotingError:
    return QuotingError(
        f'{file.name}, line {line}: a cell that opens with " {fault}. '
        'Put the whole cell in quotes and double those inside it, as in "say ""hi""".'
    )


def _unquoted(file: File, separator: str) -> Iterator[Row]:
    return ((line, unquote(cells)) for line, cells, _ in records(file, separator))


def first_lines(file: File) -> list[str]:
    return list(islice(filter(str.strip, file.lines()), HEAD_ROWS))


def has_tabs(file: File) -> bool:
    return any("\t" in line for line in file.lines())


def is_quoted_tsv(file: File) -> bool:
    """Whether a spreadsheet wrote the file's quotes. One that it would not have written makes them all text."""
    widths = Counter(count for line in first_lines(file) if (count := line.count("\t")))
    tabs = max(widths, key=widths.__getitem__, default=0)
    any_quoted, escaped, all_quoted, only_for_commas = False, False, True, True
    with suppress(QuotingError):
        for _, cells, _ in records(file, "\t"):
            for cell in cells:
                if is_quoted(cell):
                    any_quoted = True
                    escaped = escaped or any(mark in cell.strip()[1:-1] for mark in '"\t\n')
                    only_for_commas = only_for_commas and ("," in cell or ";" in cell)
                elif '"' in cell:
                    return False
                elif cell.strip():
                    all_quoted = all_quoted and cell.isdigit()
                    only_for_commas = only_for_commas and "," not in cell
            lines = "\t".join(cells).split("\n")
            if (len(lines) > 1 or len(cells) <= tabs) and lines[0].count("\t") == lines[-1].count("\t") == tabs:
                return False  # whole rows, between two stray quotes
        return any_quoted and (escaped or all_quoted or only_for_commas)
    return False


def tsv_table(file: File) -> Table:
    @cache
    def has_outer_quotes() -> bool:
        if quoted := is_quoted_tsv(file):
            file.notify("cells are quoted as a spreadsheet saves them; the outer quotes are removed.")
        return quoted

    def rows() -> Iterator[Row]:
        for number, line in enumerate(file.lines(), 1):
            if '"' in line and has_outer_quotes():  # asked only now, to spare most files a second pass
                yield from (row for row in _unquoted(file, "\t") if row[0] >= number)
                return
            yield number, line.split("\t")

    return Table(file.name, "TSV", rows)


def asks_for_a_table(options: ReadOptions) -> bool:
    """A lexicon has no columns but the word and its symbols."""
    columns, tags = requested(options)
    return bool(tags) or not set(columns) <= {"1", "2"}


def read_tsv(file: File, options: ReadOptions) -> Reader:
    """Also the reader of files whose extension says nothing."""
    lexicon = Lexicon(file)
    if lexicon.is_evident() and not (lexicon.gap == "\t" and asks_for_a_table(options)):
        return read_entries(lexicon, options)
    if not has_tabs(file) and (first := first_lines(file)):
        raise PairwrightError(
            f"{file.name} has no tab between source and target; it starts {show(first[:1])}. If it is one of two "
            "parallel files, give both. Other formats go by extension, such as .csv, .json, .xlsx, .po or .dict."
        )
    return read_table(tsv_table(file), options)


def _fit(file: File, separator: str, options: ReadOptions) -> tuple[bool, int, bool, bool]:
    """How well a separator explains the rows: a header that names them, rows of one width, tags, any other header."""
    rows: list[Row] = []
    with suppress(QuotingError):
        rows.extend(islice((row for row in _unquoted(file, separator) if any(row[1])), HEAD_ROWS))
    head = head_of(rows)
    widths = Counter(len(cells) for _, cells in head if len(cells) > 1)
    named, (points, likely) = find_named_header(head, options), likeliest_header(head)
    return (
        named is not None and len(named[1]) > 1,
        max(widths.values(), default=0),
        are_tags(column(head, 2)) and len(column(head, 2)) > len(head) / 2,
        likely is not None and len(likely[1]) > 1 and points >= SURE,
    )


def csv_separator(file: File, options: ReadOptions) -> str | None:
    """None for a file with a single column."""
    first = first_lines(file)[:1]
    if not first:
        return ","
    if declared := _DECLARATION.fullmatch(first[0]):
        return declared[1]
    fits = {separator: _fit(file, separator, options) for separator in _SEPARATORS}
    separator, rival, _ = sorted(fits, key=fits.__getitem__, reverse=True)
    if not fits[separator][1]:
        head_of(_unquoted(file, ","))  # broken quoting is the better explanation
        return None
    if fits[separator] == fits[rival]:
        raise PairwrightError(
            f"{file.name}: the columns could be separated by {_SEPARATORS[separator]} or by {_SEPARATORS[rival]}; "
            f"it starts {show(first)}. Add a header line, such as source,target or source;target."
        )
    return separator


def declaration_line(file: File) -> int:
    """The number of the line that says `sep=;`, or 0."""
    number, line = next(((number, line) for number, line in enumerate(file.lines(), 1) if line.strip()), (0, ""))
    return number if _DECLARATION.fullmatch(line) else 0


def csv_table(file: File, separator: str) -> Table:
    skipped = declaration_line(file)
    kind = f"CSV with {_SEPARATORS.get(separator, separator)}"
    return Table(file.name, kind, lambda: islice(_unquoted(file, separator), skipped, None))


def read_csv(file: File, options: ReadOptions) -> Reader:
    separator = csv_separator(file, options)
    if separator is None:
        raise PairwrightError(
            f"{file.name} has no comma or semicolon between source and target; it starts "
            f"{show(first_lines(file)[:1])}. Save it as a CSV file with two columns."
        )
    return read_table(csv_table(file, separator), options)
