"""Filling one sheet of an xlsx workbook, with all else in the file as it was."""

import datetime
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, BinaryIO

from lxml import etree
from openpyxl.utils.cell import get_column_letter, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel

from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.formulas import forget_stale_values
from pairwright.files.gaps import Answerer, Wishes
from pairwright.files.lines import File
from pairwright.files.table_gaps import Gaps, find_gaps
from pairwright.files.tables import typed_text
from pairwright.files.workbook import Sheet, choose_sheet, sheet_table
from pairwright.files.xlsx import Element, Package, Place, add_cell, cells_of, new_child, rows_of, set_value


def fill_workbook(file: File, options: ReadOptions, answerer: Answerer, output: BinaryIO, wishes: Wishes) -> None:
    name, values = choose_sheet(file, options)
    if not values:
        return file.copy_to(output)
    with _naming_damage(file):
        package = Package(b"".join(file.blocks()))
        path = package.sheet_paths()[name]
        sheet = package.edit(path)
        rows = dict(rows_of(sheet))
        formulas = _formulas_and_errors(sheet, rows)
        taken = formulas | _hidden_by_merging(sheet, len(values))  # these may look empty, but are not to be written
    table = replace(sheet_table(file, name, values), width=max((index + 1 for _, index in formulas), default=0))
    gaps = find_gaps(table, options, wishes)
    locked = frozenset(number for number, index in taken if gaps and index == gaps.layout.target)
    if not gaps or not gaps.exist(locked):
        return file.copy_to(output)

    writer = _Writer(package, sheet, rows, gaps, values)
    for number, edits in gaps.edits(((line, cells, line) for line, cells in table.rows()), answerer, locked):
        for index, text in edits.items():
            if (number, index) not in taken:
                writer.write(number, index, text)
    _widen_ranges(package, path, gaps)
    with _naming_damage(file):
        forget_stale_values(package, name, writer.written, gaps.layout.header[1] if gaps.layout.header else [])
    package.recalculate_on_opening()  # for what a formula's text does not show, such as the cells behind INDIRECT
    package.save(output)


@contextmanager
def _naming_damage(file: File) -> Iterator[None]:
    try:
        yield
    except zipfile.BadZipFile, KeyError, ValueError, etree.XMLSyntaxError:
        raise PairwrightError(f"{file.name} is not laid out as an xlsx file. Open it, and save it as xlsx.") from None


def _formulas_and_errors(sheet: Element, rows: dict[int, Element]) -> set[Place]:
    with_formula = {found.getparent().getparent() for found in sheet.iterfind("{*}sheetData/{*}row/{*}c/{*}f")}
    with_formula |= {cell.getparent() for cell in sheet.iterfind("{*}sheetData/{*}row/{*}c[@t='e']")}
    return {
        (number, index)
        for number, row in rows.items()
        if row in with_formula
        for index, cell in cells_of(row).items()
        if cell.get("t") == "e" or cell.find("{*}f") is not None
    }


def _hidden_by_merging(sheet: Element, last_row: int) -> set[Place]:
    merged = set()
    for area in sheet.iterfind("{*}mergeCells/{*}mergeCell"):
        left, top, right, bottom = range_boundaries(area.get("ref"))
        numbers = range(top, min(bottom, last_row) + 1)
        hidden = {(number, index) for number in numbers for index in range(left - 1, min(right, left + 255))}
        merged |= hidden - {(top, left - 1)}
    return merged


def _as_type(text: str, kind: type) -> Any:
    """The date or number that would be read as just this text, or else the text."""
    with suppress(ValueError):
        if kind is float and typed_text(value := float(text)) == text and abs(value) < 1e15:
            return value
        if kind is datetime.time and typed_text(time := datetime.time.fromisoformat(text)) == text and not time.tzinfo:
            return time
        if kind is datetime.date and typed_text(date := datetime.datetime.fromisoformat(text)) == text:
            return date if date.year > 1904 and not date.tzinfo else text  # spreadsheets differ on earlier days
    return text


def _kind(value: Any) -> type:
    if isinstance(value, datetime.date):
        return datetime.date
    return float if type(value) in (int, float) else type(value)


class _Writer:
    """Writes an answer as the targets that are there are written: as a date or a number if they are, in their style."""

    def __init__(self, package: Package, sheet: Element, rows: dict[int, Element], gaps: Gaps, values: Sheet) -> None:
        self.package, self.rows, self.layout = package, rows, gaps.layout
        target = gaps.layout.target
        done = [(_kind(values[n - 1][target]), cells_of(rows[n])[target].get("s", "0")) for n, _ in gaps.done()]
        usual: tuple[type, str | None] = Counter(done).most_common(1)[0][0] if done else (str, None)
        self.kind, self.style = usual
        self.written: list[Place] = []
        self.columns = sheet.findall("{*}cols/{*}col")
        self.epoch = MAC_EPOCH if package.counts_from_1904 else WINDOWS_EPOCH

    def _style_for(self, number: int, index: int) -> str | None:
        """That of a cell which the file does not have yet."""
        row = self.rows[number]
        if number == self.layout.header_line and (heading := cells_of(row).get(self.layout.source)) is not None:
            return heading.get("s")
        if row.get("customFormat") in ("1", "true"):
            return row.get("s")
        own = (c.get("style") for c in self.columns if int(c.get("min", 0)) <= index + 1 <= int(c.get("max", 0)))
        return self.style if index == self.layout.target and self.style else next(own, None)

    def write(self, number: int, index: int, text: str) -> None:
        is_target = index == self.layout.target
        if not text and (is_target or self.layout.check is None):
            return
        cell = cells_of(self.rows[number]).get(index)
        if cell is None:
            cell = add_cell(self.rows[number], number, index, self._style_for(number, index))
        value = _as_type(text, self.kind) if is_target else text
        if not isinstance(value, str):
            cell.set("s", self.package.with_number_format(cell.get("s", "0"), self.style or "0"))
            value = value if isinstance(value, float) else to_excel(value, self.epoch)
        set_value(cell, value)
        self.written.append((number, index))


def _widen_ranges(package: Package, path: str, gaps: Gaps) -> None:
    """A filter or a table that ends just before the new columns takes them in, so that sorting moves them too."""
    sheet, header_line = package.edit(path), gaps.layout.header_line
    new = sorted(index for index in gaps.names if not gaps.layout.name(index))
    for dimension in sheet.iterfind("{*}dimension"):
        _widen(dimension, max(gaps.names) + 1)
    tables = [package.edit(table) for table in package.related(path, "table").values()]
    for index in new:
        for area in (*sheet.iterfind("{*}autoFilter"), *tables):
            if range_boundaries(area.get("ref", "A1"))[1:3] != (header_line, index):
                continue
            for part in (area, *area.iterfind("{*}autoFilter")):
                _widen(part, index + 1)
            for columns in area.iterfind("{*}tableColumns"):
                unused = 1 + max(int(column.get("id")) for column in columns)
                new_child(columns, "tableColumn", id=str(unused), name=gaps.names[index])
                columns.set("count", str(len(columns)))


def _widen(area: Element, width: int) -> None:
    left, top, right, bottom = range_boundaries(area.get("ref", "A1"))
    if None not in (left, top, right, bottom):
        area.set("ref", f"{get_column_letter(left)}{top}:{get_column_letter(max(right, width))}{bottom}")
