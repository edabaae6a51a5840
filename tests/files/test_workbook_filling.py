"""Workbooks, filled by a model that answers in capitals, and read back by openpyxl."""

import datetime
import io
import random
import re
import zipfile

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font, PatternFill
from openpyxl.utils.datetime import MAC_EPOCH
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def sheet_of(content):
    return openpyxl.load_workbook(io.BytesIO(content)).active


def parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        return {name: package.read(name) for name in package.namelist()}


def test_only_the_gaps_change(shouted):
    rows = [("src", "tgt"), ("a", "b"), ("c?", None), ("@=1+1", " "), ("d", '=""'), ("e", "#N/A"), ("Part 2",), ("f",)]
    book = book_of(["Title"], *rows)
    sheet, chart = book.active, BarChart()
    sheet["A2"].font, sheet["B3"].font, sheet["B5"].font = Font(b=True), Font(i=True), Font(u="single")
    sheet.merge_cells("A8:B8")
    chart.add_data(Reference(sheet, 1, 1, 1, 3))
    sheet.add_chart(chart)
    book.create_sheet("Notes")["A1"] = "kept"
    before = saved(book)
    after = shouted("a.xlsx", before)
    sheet = sheet_of(after)
    assert list(sheet.values) == [
        ("Title", None, None),
        ("src", "tgt", "check"),
        ("a", "b", None),
        ("c?", "C?", "low confidence"),
        ("@=1+1", "=1+1", None),
        ("d", '=""', None),
        ("e", "#N/A", None),
        ("Part 2", None, None),
        ("f", "F", None),
    ]
    assert (sheet["B5"].data_type, sheet["B6"].data_type) == ("s", "f")
    assert sheet["C2"].font.b and sheet["B4"].font.i and sheet["B5"].font.u
    changed = {name for name, part in parts(before).items() if parts(after)[name] != part}
    assert changed == {"xl/workbook.xml", "xl/worksheets/sheet1.xml"}
    assert shouted("a.xlsx", after) == after


@pytest.mark.parametrize("seed", range(5))
def test_a_workbook_with_no_gaps_stays_as_it_is(shouted, seed):
    values, rng = ["a", " b\n", 7, 0.5, True, datetime.date(2024, 3, 1), "=A1"], random.Random(seed)
    content = saved(book_of(("src", "tgt"), *(rng.choices(values, k=2) for _ in range(seed * 3))))
    assert shouted("a.xlsx", content) == content


@pytest.mark.parametrize("from_1904", [False, True])
@pytest.mark.parametrize(
    ("done", "shown", "answers"),
    [
        (datetime.date(2000, 1, 2), "dd/mm/yyyy", {"1999-06-03": datetime.datetime(1999, 6, 3), "1999-13-01": None}),
        (12, "0.00", {"7": 7, "0.1": 0.1, "007": None, "1e3": None, "nan": None, "inf": None}),
        ("2000-01-02", "General", {"1999-06-03": None, "7": None}),
    ],
)
def test_answers_take_the_type_of_the_targets_that_are_there(shouted, from_1904, done, shown, answers):
    book = book_of(("src", "tgt"), ("a", done), *([f"@{text}"] for text in answers))
    book.epoch = MAC_EPOCH if from_1904 else book.epoch
    book.active["B2"].number_format, book.active["B3"].fill = shown, PatternFill("solid", "FFFF00")
    sheet = sheet_of(shouted("a.xlsx", saved(book)))
    assert [cell.value for cell in sheet["B"][2:]] == [value or text for text, value in answers.items()]
    assert (sheet["B3"].number_format, sheet["B3"].fill.fgColor.rgb) == (shown, "00FFFF00")


def test_new_columns_come_after_formulas_and_join_the_table(shouted):
    book = book_of(("Day", "Amount"), (datetime.date(2024, 3, 1), 2))
    book.active.add_table(Table(displayName="Orders", ref="A1:B2"))
    sheet = sheet_of(shouted("a.xlsx", saved(book), columns="Day,Text"))
    assert [row[2:] for row in sheet.values] == [("Text", "check"), ("2024-03-01", None)]
    assert (sheet.tables["Orders"].ref, sheet.tables["Orders"].column_names[2:]) == ("A1:D2", ["Text", "check"])
    sheet = sheet_of(shouted("a.xlsx", saved(book_of(("src", "tgt"), ("a", None, "=LEN(A2)")))))
    assert list(sheet.values) == [("src", "tgt", None, "check"), ("a", "A", "=LEN(A2)", None)]


def test_any_text_comes_back(shouted, read):
    book = book_of(("src", "tgt"), ("@a\t<b> &\n_x005F_x0041_ _x000B_c", None))
    ((source, target),) = read("a.xlsx", shouted("a.xlsx", saved(book)))
    assert target == source[1:] == "a\t<b> &\n_x0041_ \x0bc"


def test_saved_values_stay_unless_they_rest_on_a_gap(shouted):
    stale = ["COUNTA('A b'!B:B)", "A3+1", "LEN('A b'!$B$3)", "ROWS(answers)", "COUNTA(Orders[tgt])", "SUM('A b'!3:3)"]
    kept = ["LEN('A b'!B2)", "COUNTA('A b'!A:A)", 'LOG10(B3)&"A1"', "COUNTA(Orders[src])"]
    book = book_of(("src", "tgt"), ("a", "b", "=LEN(B2)"), ("c", None, "=LEN(B3)"))
    book.active.title, book.defined_names["answers"] = "A b", DefinedName("answers", attr_text="'A b'!$B$2:$B$9")
    totals = book.create_sheet("Totals")
    for formula in stale + kept:
        totals.append([f"={formula}"])
    with zipfile.ZipFile(content := io.BytesIO(), "w") as package:
        for name, part in parts(saved(book)).items():
            part = part.replace(b"<f>LEN(B2)", b'<f t="shared" si="0" ref="C2:C3">LEN(B2)')
            part = part.replace(b"<f>LEN(B3)</f>", b'<f t="shared" si="0"/>')
            package.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>7</v>", part))
    filled = openpyxl.load_workbook(io.BytesIO(shouted("a.xlsx", content.getvalue(), columns="1,2")), data_only=True)
    assert [cell.value for cell in filled["A b"]["C"][1:]] == [7, None]
    assert [cell.value for cell in filled["Totals"]["A"]] == [None] * len(stale) + [7] * len(kept)
