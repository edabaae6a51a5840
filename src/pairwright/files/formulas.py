"""Formulas that rest on changed cells. Their saved values are out of date, yet LibreOffice would show them."""

import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from openpyxl.utils.cell import column_index_from_string

from pairwright.files.xlsx import Element, Package, Place, cells_of, rows_of

_MOST_PASSES = 20  # each follows a chain of formulas down and to the right as far as it goes
_SHEET = r"(?:(?P<sheet>'(?:[^']|'')+'|[\w.]+)!)?"
_CORNER = r"(\$?[A-Z]{1,3})?(\$?[0-9]{1,7})?"
_TOKEN = re.compile(rf'"[^"]*"|\[(?P<heading>[^\[\]]+)\]|{_SHEET}(?P<word>[\w$.:]+)(?P<call>\()?')
_RANGE = re.compile(rf"{_CORNER}(?::{_CORNER})?")


class _Area(NamedTuple):
    sheet: str
    rows: range
    columns: range


def _span(first: str | None, last: str | None, shift: int) -> range:
    """Rows or columns, from 1. A shared formula's are shifted, but for those after a $."""
    if not first:
        return range(1 << 21)

    def number(text: str) -> int:
        bare = text.lstrip("$")
        return (int(bare) if bare.isdigit() else column_index_from_string(bare)) + (shift if bare == text else 0)

    ends = number(first), number(last or first)
    return range(min(ends), max(ends) + 1)


def _areas(formula: str, sheet: str, shift: Place, names: dict[str, list[_Area]]) -> Iterator[_Area]:
    for token in _TOKEN.finditer(formula):
        word = token["heading"] or token["word"] or ""
        if not token["call"] and word.casefold() in names:
            yield from names[word.casefold()]
        elif not token["call"] and (found := _RANGE.fullmatch(word)) and (":" in word or (found[1] and found[2])):
            named = token["sheet"].strip("'").replace("''", "'") if token["sheet"] else sheet
            yield _Area(named, _span(found[2], found[4], shift[0]), _span(found[1], found[3], shift[1]))


def _formulas(sheet: Element) -> Iterator[tuple[Place, Element, str, Place]]:
    """Each cell that has a formula, with its text and how far that is shifted."""
    shared: dict[str, tuple[str, Place]] = {}
    for number, row in rows_of(sheet):
        for index, cell in cells_of(row).items() if row.find("{*}c/{*}f") is not None else ():
            if (formula := cell.find("{*}f")) is not None:
                text, origin = formula.text or "", (number, index)
                if formula.get("t") == "shared":
                    text, origin = shared.setdefault(formula.get("si"), (text, origin))
                yield (number, index), cell, text, (number - origin[0], index - origin[1])


def forget_stale_values(package: Package, sheet: str, written: list[Place], headings: list[str]) -> None:
    """A spreadsheet works out a formula that has no saved value when it opens the file."""
    # A table's formulas name its columns by their headings.
    names = {name.casefold(): [_Area(sheet, range(1 << 21), range(at, at + 1))] for at, name in enumerate(headings, 1)}
    names.pop("", None)
    for name, formula in package.defined_names():
        names[name.casefold()] = list(_areas(formula, sheet, (0, 0), names))
    changed: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))  # sorted rows, by column from 1
    for number, index in written:
        insort(changed[sheet][index + 1], number)

    def has_changed(area: _Area) -> bool:
        lists = (rows for column, rows in changed[area.sheet].items() if column in area.columns)
        return any(bisect_left(rows, area.rows.start) < bisect_left(rows, area.rows.stop) for rows in lists)

    current = [
        (name, place, cell, list(_areas(text, name, shift, names)))
        for name, root in package.sheets_with_formulas()
        for place, cell, text, shift in _formulas(root)
    ]
    for _ in range(_MOST_PASSES):
        before, current = current, []
        for name, (number, index), cell, areas in before:
            if any(map(has_changed, areas)):
                insort(changed[name][index + 1], number)
                for value in cell.findall("{*}v"):
                    cell.remove(value)
                cell.attrib.pop("t", None)
            else:
                current.append((name, (number, index), cell, areas))
        if len(current) == len(before):
            break
