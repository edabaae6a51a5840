"""Reading workbooks."""

import io
import logging
from collections.abc import Iterator
from typing import Any

from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.columns import Row
from pairwright.files.headers import find_header, find_named_header
from pairwright.files.lines import File
from pairwright.files.names import find_named, requested_names
from pairwright.files.pairs import Reader, show
from pairwright.files.tables import Table, head_of, read_table, typed_text

Sheet = list[list[Any]]


def _sheet_rows(sheet: Sheet) -> Iterator[Row]:
    return ((number, [typed_text(value) for value in row]) for number, row in enumerate(sheet, 1))


def _visible_sheets(file: File) -> dict[str, Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    content = io.BytesIO(b"".join(file.blocks()))
    try:
        with CalamineWorkbook.from_filelike(content) as book:
            return {
                sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
            }
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # a panic in the library's Rust is no Exception
        raise PairwrightError(
            f"{file.name} is not a readable workbook ({error}). Copy the pairs to a new xlsx file, or save as CSV."
        ) from None


def _promise(sheet: Sheet, options: ReadOptions) -> tuple[int, int, int, int]:
    """The higher, the likelier that this is the sheet meant."""
    head = head_of(_sheet_rows(sheet))
    sizes = [len(row) - row.count("") for row in sheet]
    pairs, rows = sum(size > 1 for size in sizes), sum(size > 0 for size in sizes)
    asked = sum(any(find_named(name, cells) for _, cells in head[:20]) for name in requested_names(options))
    header = find_header(head, options)
    if header is None or rows < 2 or sum(map(bool, header[1])) < 2:
        return asked, 0, pairs, rows
    return asked, 2 if find_named_header(head, options) else 1, rows, rows


def choose_sheet(file: File, options: ReadOptions) -> tuple[str, Sheet]:
    sheets = _visible_sheets(file)
    promises = {name: _promise(sheet, options) for name, sheet in sheets.items()}
    name = max(promises, key=promises.__getitem__, default="")
    if others := [other for other in sheets if other != name and promises[other][2]]:
        file.notify(
            f"only the sheet {name!r} is read, not {show(others, ', ')}. "
            "To read another, give the names of its columns with --columns, or save it as a file of its own.",
            logging.WARNING,
        )
    return name, sheets.get(name, [])


def sheet_table(file: File, name: str, sheet: Sheet) -> Table:
    return Table(file.name, f"sheet {name!r}", lambda: _sheet_rows(sheet), unit="row")


def read_workbook(file: File, options: ReadOptions) -> Reader:
    name, sheet = choose_sheet(file, options)
    reader = read_table(sheet_table(file, name, sheet), options)
    cells = ((n, cell) for n, row in enumerate(sheet, 1) for at in reader.columns for cell in row[at - 1 : at])
    if typed := next(((number, cell) for number, cell in cells if not isinstance(cell, str)), None):
        file.notify(
            f"numbers and dates are read without their display format, as {typed_text(typed[1])} in row {typed[0]}. "
            "To keep them as they are shown, save the sheet as CSV."
        )
    return reader
