"""Tables whose cells have types: JSON Lines and workbooks."""

import datetime
import io
import json
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.layout import Row, find_header
from pairwright.files.lines import File
from pairwright.files.pairs import Reader, log, show
from pairwright.files.sequences import is_unicode
from pairwright.files.tables import HEAD_ROWS, head_of, read_table

# Numbers keep their spelling: 1.50 stays 1.50. A bare NaN is how Python writes a missing value.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_JSON_SHAPE = 'JSON Lines has one object a line, such as {"source": "cat", "target": "chat"}.'


def _flatten(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _flatten(inner, f"{name}.{key}" if name else str(key).strip())
    else:
        yield name, "" if value is None else json.dumps(value) if isinstance(value, bool) else value


def _json_rows(file: File) -> Iterator[tuple[int, dict[str, str]]]:
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        try:
            value = _JSON.decode(line)
            cells = dict(_flatten(value, ""))
        except (json.JSONDecodeError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply")
            raise file.error(number, f"{show([line])} is not valid JSON ({cause}). {_JSON_SHAPE}") from None
        if not isinstance(value, dict | list) or (isinstance(value, list) and any("." in key for key in cells)):
            raise file.error(number, f"{show([line])} is not one pair. {_JSON_SHAPE}")
        if not is_unicode("".join(cells.values())):
            raise file.error(number, "a string holds half of a surrogate pair. Mend or remove the line.")
        yield number, cells


def read_json_lines(file: File, options: ReadOptions) -> Reader:
    names = list(dict.fromkeys(key for _, cells in islice(_json_rows(file), HEAD_ROWS) for key in cells))

    def rows() -> Iterator[Row]:
        for number, cells in _json_rows(file):
            yield number, [cells.pop(name, "") for name in names] + list(cells.values())

    arrays = all(name.isdigit() for name in names)
    return read_table(file.name, "JSON Lines", rows, options, names=None if arrays else names)


def _cell_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):  # to the 15 digits that a spreadsheet shows, so 0.1 + 0.2 is 0.3 and 7.0 is 7
        return f"{Decimal(f'{value:.15g}'):f}"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)


def _sheet_rows(sheet: list[list[Any]]) -> Iterator[Row]:
    return ((number, [_cell_text(value) for value in row]) for number, row in enumerate(sheet, 1))


def _visible_sheets(file: File) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    content = io.BytesIO(b"".join(file.blocks()))
    try:
        with CalamineWorkbook.from_filelike(content) as book:
            return {
                sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
            }
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in the library's Rust is no Exception
        raise PairwrightError(
            f"{file.name} is not a readable workbook ({error}). Copy the pairs to a new xlsx file, or save as CSV."
        ) from None


def read_workbook(file: File, options: ReadOptions) -> Reader:
    sheets = _visible_sheets(file)

    def promise(name: str) -> tuple[bool, int]:
        pairs = sum(len(row) - row.count("") > 1 for row in sheets[name])
        return find_header(head_of(_sheet_rows(sheets[name])), options) is not None and pairs > 1, pairs

    promises = {name: promise(name) for name in sheets}
    name = max(promises, key=promises.__getitem__, default="")
    if others := [other for other in sheets if other != name and promises[other][1]]:
        log.warning(
            f"{file.name}: only the sheet {name!r} is read, not {show(others, ', ')}. "
            "To read another, save it as a file of its own."
        )
    sheet = sheets.get(name, [])
    typed = next(((n, cell) for n, row in enumerate(sheet, 1) for cell in row if not isinstance(cell, str)), None)
    if typed:
        log.info(
            f"{file.name}: numbers and dates are read without their display format, as {_cell_text(typed[1])} in row "
            f"{typed[0]}. To keep them as they are shown, save the sheet as CSV."
        )
    return read_table(file.name, f"sheet {name!r}", lambda: _sheet_rows(sheet), options, unit="row")
