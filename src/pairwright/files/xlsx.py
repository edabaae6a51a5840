"""An xlsx file as a zip of XML parts, of which only those that are changed are written anew.

openpyxl would write the whole file again, without its images, the saved values of formulas and much of its charts.
"""

import copy
import io
import posixpath
import re
import shutil
import zipfile
from collections.abc import Iterator
from typing import Any, BinaryIO

from lxml import etree
from openpyxl.utils.cell import column_index_from_string, get_column_letter

Element = Any  # lxml ships no types
Place = tuple[int, int]  # a row's number, and a column from 0
_PARSER = etree.XMLParser(resolve_entities=False)
# What XML cannot hold is written as _x000B_, and so the start of text that only looks like that must be too.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_AFTER_CALCULATION = """oleSize customWorkbookViews pivotCaches smartTagPr smartTagTypes webPublishing fileRecoveryPr
webPublishObjects extLst"""


def new_child(parent: Element, name: str, /, **attributes: str) -> Element:
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name), attributes)


class Package:
    def __init__(self, content: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(content))
        self._changed: dict[str, Element] = {}
        self._book_path = next(iter(self.related("", "officeDocument").values()), "xl/workbook.xml")
        self._book = self.edit(self._book_path)
        self._formats: dict[tuple[str, str], str] = {}

    def _parse(self, path: str) -> Element:
        return etree.fromstring(self._zip.read(path), _PARSER)

    def edit(self, path: str) -> Element:
        if path not in self._changed:
            self._changed[path] = self._parse(path)
        return self._changed[path]

    def related(self, path: str, kind: str) -> dict[str, str]:
        """The paths of the parts of one kind that a part refers to, by id."""
        folder, name = posixpath.split(path)
        index = posixpath.join(folder, "_rels", f"{name}.rels")
        return {
            link.get("Id"): posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/")
            for link in (self._parse(index) if index in self._zip.namelist() else ())
            if link.get("Type", "").endswith(f"/{kind}")
        }

    def sheet_paths(self) -> dict[str, str]:
        paths = self.related(self._book_path, "worksheet")
        return {
            sheet.get("name"): paths[value]
            for sheet in self._book.iter("{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id") and value in paths
        }

    def sheets_with_formulas(self) -> Iterator[tuple[str, Element]]:
        for name, path in self.sheet_paths().items():
            if re.search(rb"[<:]f[ >]", self._zip.read(path)):
                yield name, self.edit(path)

    def defined_names(self) -> list[tuple[str, str]]:
        return [(name.get("name", ""), name.text or "") for name in self._book.iter("{*}definedName")]

    @property
    def counts_from_1904(self) -> bool:
        return any(options.get("date1904") in ("1", "true") for options in self._book.iter("{*}workbookPr"))

    def with_number_format(self, style: str, model: str) -> str:
        """A style like `style`, that shows numbers as `model` does."""
        if style != model and (style, model) not in self._formats:
            (path,) = self.related(self._book_path, "styles").values()
            styles = self.edit(path).find("{*}cellXfs")
            merged = copy.deepcopy(styles[int(style)])
            merged.attrib.update({"numFmtId": styles[int(model)].get("numFmtId", "0"), "applyNumberFormat": "1"})
            styles.append(merged)
            styles.set("count", str(len(styles)))
            self._formats[style, model] = str(len(styles) - 1)
        return self._formats.get((style, model), style)

    def recalculate_on_opening(self) -> None:
        calculation = self._book.find("{*}calcPr")
        if calculation is None:
            calculation = new_child(self._book, "calcPr")
            for later in list(self._book.iterchildren(*(f"{{*}}{name}" for name in _AFTER_CALCULATION.split()))):
                self._book.append(later)
        calculation.set("fullCalcOnLoad", "1")

    def save(self, output: BinaryIO) -> None:
        with zipfile.ZipFile(output, "w") as written:
            for part in self._zip.infolist():
                with self._zip.open(part) as old, written.open(copy.copy(part), "w") as new:
                    if part.filename in self._changed:
                        tree = self._changed[part.filename].getroottree()
                        tree.write(new, encoding="UTF-8", xml_declaration=True, standalone=True)
                    else:
                        shutil.copyfileobj(old, new)


def rows_of(sheet: Element) -> Iterator[tuple[int, Element]]:
    """With their numbers, which a file may leave to be counted."""
    number = 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        number = int(row.get("r", number + 1))
        yield number, row


def cells_of(row: Element) -> dict[int, Element]:
    """By column, from 0."""
    cells, index = {}, -1
    for cell in row.iterchildren("{*}c"):
        letters = cell.get("r", "").rstrip("0123456789")
        index = column_index_from_string(letters) - 1 if letters else index + 1
        cells[index] = cell
    return cells


def add_cell(row: Element, number: int, index: int, style: str | None) -> Element:
    cells = cells_of(row)
    for place, cell in cells.items():  # those that go by their order would otherwise move
        cell.set("r", f"{get_column_letter(place + 1)}{number}")
    cell = new_child(row, "c", r=f"{get_column_letter(index + 1)}{number}")
    row.insert(sum(place < index for place in cells), cell)
    row.attrib.pop("spans", None)
    if style:
        cell.set("s", style)
    return cell


def set_value(cell: Element, value: str | float) -> None:
    """Text is always text, even if it starts with =."""
    del cell[:]
    cell.attrib.pop("t", None)
    if not isinstance(value, str):
        new_child(cell, "v").text = f"{value:.17g}"
    elif value:
        cell.set("t", "inlineStr")
        text = new_child(new_child(cell, "is"), "t")
        text.text = _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
