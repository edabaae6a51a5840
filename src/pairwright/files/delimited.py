"""TSV, CSV and pronunciation lexicons."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice

from pairwright.config import MAX_LINE_BYTES, ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.layout import Row, find_header, holds_tags
from pairwright.files.lines import File
from pairwright.files.pairs import Reader, log, show
from pairwright.files.tables import HEAD_ROWS, head_of, read_table

_OPENING = re.compile(r' *"')
_INSIDE = re.compile(r'(?:[^"]++|"")*+')
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs"}
# A word, then two spaces and short symbols, or one space and ARPAbet. A line of ARPAbet alone is no entry.
_LEXICON_ENTRY = re.compile(r"(\S+  \S{1,4}( \S{1,4})*|(?![A-Z]{1,2}[0-2]? )\S+( [A-Z]{1,2}[0-2]?)+)( #.*)?")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")


class QuotingError(PairwrightError):
    """A quoted cell that does not end as it should."""


def _records(file: File, separator: str) -> Iterator[Row]:
    """Rows by the quoting rules of RFC 4180, with the quotes still on.

    The csv module cannot tell which cells were quoted, and rejects a lone CR and a space after a closing quote.
    """
    lines = enumerate(file.lines(), 1)
    for number, line in lines:
        if '"' not in line:
            yield number, line.split(separator)
            continue
        cells, position, size = [], 0, 0
        while position <= len(line):
            parts = []
            if opening := _OPENING.match(line, position):
                start, position = opening.end() - 1, opening.end()
                while (position := _INSIDE.match(line, position).end()) == len(line):  # type: ignore[union-attr]
                    parts.append(line[start:] + "\n")
                    size += len(line) + 1
                    if size > MAX_LINE_BYTES or (following := next(lines, None)) is None:
                        raise _bad_quotes(file, number, "never closes")
                    line, start, position = following[1], 0, 0
            end = line.find(separator, position)
            end = len(line) if end < 0 else end
            if opening and line[position + 1 : end].strip():
                raise _bad_quotes(file, number, "has text after its closing quote")
            cells.append("".join(parts) + line[start : position + 1] if opening else line[position:end])
            position = end + 1
        yield number, cells


def _bad_quotes(file: File, line: int, fault: str) -> QuotingError:
    return QuotingError(
        f'{file.name}, line {line}: a cell that opens with " {fault}. '
        'Put the whole cell in quotes and double those inside it, as in "say ""hi""".'
    )


def _unquoted(file: File, separator: str) -> Iterator[Row]:
    for line, cells in _records(file, separator):
        yield line, [cell[1:-1].replace('""', '"') if cell[:1] == '"' else cell for cell in cells]


def _first_lines(file: File) -> list[str]:
    return list(islice(filter(str.strip, file.lines()), HEAD_ROWS))


def _is_quoted_tsv(file: File) -> bool:
    """Whether a spreadsheet wrote the file's quotes. One that it would not have written makes them all text."""
    tabs = Counter(count for line in _first_lines(file) if (count := line.count("\t"))).most_common(1)[0][0]
    escaped, all_quoted, only_for_commas = False, True, True
    with suppress(QuotingError):
        for _, cells in _records(file, "\t"):
            for cell in cells:
                if cell[:1] == '"':
                    escaped = escaped or any(mark in cell[1:-1] for mark in '"\t\n')
                    only_for_commas = only_for_commas and ("," in cell or ";" in cell)
                elif '"' in cell:
                    return False
                elif cell.strip():
                    all_quoted = all_quoted and cell.isdigit()
                    only_for_commas = only_for_commas and "," not in cell
            lines = "\t".join(cells).split("\n")
            if (len(lines) > 1 or len(cells) <= tabs) and lines[0].count("\t") == lines[-1].count("\t") == tabs:
                return False  # whole rows, between two stray quotes
        return escaped or all_quoted or only_for_commas
    return False


def read_tsv(file: File, options: ReadOptions) -> Reader:
    """Also the reader of files whose extension says nothing."""
    first = _first_lines(file)
    entries = [line.strip() for line in first if not line.startswith(";;;")]
    if entries and sum(bool(_LEXICON_ENTRY.fullmatch(line)) for line in entries) > 0.8 * len(entries):
        return read_lexicon(file, options)
    if first and not any("\t" in line for line in first):
        raise PairwrightError(
            f"{file.name} has no tab between source and target; it starts {show(first[:1])}. If it is one of two "
            "parallel files, give both. Other formats go by extension: .csv, .jsonl, .xlsx, .tmx, .po or .dict."
        )

    @cache
    def is_quoted() -> bool:
        if quoted := _is_quoted_tsv(file):
            log.info(f"{file.name}: cells are quoted as a spreadsheet saves them; the outer quotes are removed.")
        return quoted

    def rows() -> Iterator[Row]:
        for number, line in enumerate(file.lines(), 1):
            if '"' in line and is_quoted():  # asked only now, to spare most files a second pass
                yield from (row for row in _unquoted(file, "\t") if row[0] >= number)
                return
            yield number, line.split("\t")

    return read_table(file.name, "TSV", rows, options)


def _fit(file: File, separator: str, options: ReadOptions) -> tuple[bool, float, bool]:
    """How well a separator explains the first rows: a header, rows of one width, a column of tags."""
    rows: list[Row] = []
    with suppress(QuotingError):
        rows.extend(islice((row for row in _unquoted(file, separator) if any(row[1])), HEAD_ROWS))
    head = head_of(rows)
    widths = Counter(len(cells) for _, cells in head if len(cells) > 1)
    return find_header(head, options) is not None, max(widths.values(), default=0), holds_tags(head, 2)


def read_csv(file: File, options: ReadOptions) -> Reader:
    first = _first_lines(file)[:1]
    declared = re.fullmatch(r"sep=([^\"\w ])", first[0].strip(" ")) if first else None  # Excel's own convention
    if declared:
        separator = declared[1]
    else:
        fits = {separator: _fit(file, separator, options) for separator in _SEPARATORS}
        separator, rival, _ = sorted(fits, key=fits.__getitem__, reverse=True)
        if first and not fits[separator][1]:
            head_of(_unquoted(file, ","))  # broken quoting is the better explanation
            raise PairwrightError(
                f"{file.name} has no comma or semicolon between source and target; it starts {show(first)}. "
                "Save it as a CSV file with two columns."
            )
        if first and fits[separator] == fits[rival]:
            raise PairwrightError(
                f"{file.name}: the columns could be separated by {_SEPARATORS[separator]} or by {_SEPARATORS[rival]}; "
                f"it starts {show(first)}. Add a header line, such as source,target or source;target."
            )

    def rows() -> Iterator[Row]:
        return islice(_unquoted(file, separator), bool(declared), None)

    return read_table(file.name, f"CSV with {_SEPARATORS.get(separator, separator)}", rows, options)


def read_lexicon(file: File, options: ReadOptions) -> Reader:
    first = [line for line in _first_lines(file) if not line.startswith(";;;")]
    # Where two spaces end the word, it may hold single ones.
    gap = "  " if sum("  " in line.strip() for line in first) > len(first) / 2 else None

    def rows() -> Iterator[Row]:
        for number, line in enumerate(file.lines(), 1):
            entry = line.partition(" #")[0].strip(" ")
            if entry.strip() and not entry.startswith((";;;", "# ")):
                word, *rest = entry.split("\t") if "\t" in entry else entry.split(gap if "  " in entry else None, 1)
                yield number, [_VARIANT.sub("", word.strip()), *(" ".join(cell.split()) for cell in rest)]

    header = find_header(head_of(rows())[:1], options) if first and "\t" in first[0] else None
    return read_table(file.name, "lexicon", rows, options, names=None if header else [])
