import datetime
import io
import json

import openpyxl
import pytest

from pairwright.errors import PairwrightError
from pairwright.files import Pair

PAIRS = [("cat", "chat"), ("dog", "chien")]


@pytest.mark.parametrize(
    "content",
    [
        '{"source": "cat", "target": "chat"}\r\n\r\n{"target": "chien", "source": " dog"}',
        '{"completion": "chat", "prompt": "cat"}\n{"completion": "chien", "prompt": "dog"}\n',
        '{"translation": {"en": "cat", "fr": "chat"}}\n{"translation": {"en": "dog", "fr": "chien"}}\n',
        '["src", "tgt"]\n["cat", "chat"]\n["dog", "chien"]\n',
        '{"a": "cat", "b": "chat"}\n{"a": "x", "b": null}\n{"a": "dog", "b": "chien"}\n{"a": "y", "b": NaN}\n',
    ],
)
def test_json_lines(read, content):
    assert read("a.jsonl", content) == PAIRS


def test_json_numbers_keep_their_spelling(read):
    assert read("a.jsonl", '[1.50, 12345678901234567890]\n[true, "null"]') == [
        ("1.50", "12345678901234567890"),
        ("true", "null"),
    ]


def test_json_keys_are_columns(read):
    content = '{"id": 1, "seen": [], "translation": {"en": "cat", "fr": "chat"}}\n'
    assert read("a.jsonl", content, columns="fr,en") == [("chat", "cat")]
    assert read("a.jsonl", '{"tags": "PL", "src": "cat", "tgt": "cats"}') == [("cat", "cats", "PL")]
    with pytest.raises(PairwrightError, match=r"line 1: .*--columns 2,3 .*'translation\.en'"):
        read("a.jsonl", content)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"a": "x",', "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ('"cat"', "not one pair"),
        ('[{"a": "x", "b": "y"}]', "not one pair"),
        ('{"a": "\\ud800", "b": "y"}', "surrogate"),
        ('{"a": "x", "b": "y", "c": "z"}', "more columns"),
    ],
    ids=lambda value: value[:20],
)
def test_wrong_json_names_its_line(read, line, message):
    with pytest.raises(PairwrightError, match=f"line 301: .*{message}"):
        read("a.jsonl", '{"a": "cat", "b": "chat"}\n' * 300 + line)


def workbook(stray=None, **sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if stray:
            sheet[stray] = "x"
    book.save(content)
    return content.getvalue()


def test_cells_that_are_not_text(read, notices):
    cells = {
        "7": 7.0,
        "0.3": 0.1 + 0.2,
        "0.00001": 1e-5,
        "123456789012345": 123456789012345,
        "007": "007",
        "TRUE": True,
        "2024-03-01": datetime.datetime(2024, 3, 1),
        "2024-03-01 14:30:00": datetime.datetime(2024, 3, 1, 14, 30),
        "14:30:00": datetime.time(14, 30),
        "a\tb\nc": "a\tb\nc",
    }
    assert read("a.XLSX", workbook(data=[(cell, "x") for cell in cells.values()])) == [(text, "x") for text in cells]
    assert "display format" in notices.text


def test_the_sheet_of_pairs_is_found(corpus, notices):
    pairs = [[], [None, "Animals"], [None, "English", "French"], *([None, *pair] for pair in PAIRS)]
    opened = corpus("a.xlsx", workbook(about=[("made", "today")] * 9, words=pairs), columns="2,3")
    assert list(opened) == [Pair("cat", "chat", "", 4), Pair("dog", "chien", "", 5)]
    assert "only the sheet 'words' is read, not 'about'" in notices.text


def test_unreadable_workbooks(read):
    with pytest.raises(PairwrightError, match="not a readable workbook"):
        read("a.xlsx", "cat,chat\n")
    with pytest.raises(PairwrightError, match="limit exceeded"):
        read("a.xlsx", workbook("XFD1048576", data=PAIRS))


@pytest.mark.parametrize(
    "content",
    [
        '[{"a": "cat", "b": "chat"}, {"a": "dog", "b": "chien"}]',
        '\ufeff[\r\n ["cat", "chat"],\r\n ["dog", "chien"]\r\n]\r\n',
        '{"version": 2, "data": [{"a": "cat", "b": "chat"}, {"a": "dog", "b": "chien"}]}',
        '{\n"cat": "chat",\n"dog": "chien"\n}',
    ],
)
def test_json_documents(read, content):
    assert read("a.json", content) == PAIRS


def test_a_json_array_is_read_past_the_limit_of_a_line(read):
    pairs = [(f"{number}" + "é" * 40_000, "b") for number in range(80)]
    assert read("a.json", json.dumps([{"a": a, "b": b} for a, b in pairs], ensure_ascii=False)) == pairs


@pytest.mark.parametrize("end", ['{"a" "x"}]', '{"a": "x"},]', '{"a": "x"}', '{"a": "x', '{"a": "x"}] x'])
def test_a_broken_json_array_names_its_line(read, end):
    with pytest.raises(PairwrightError, match="line 3: "):
        read("a.json", '[\n{"a": "cat", "b": "chat"},\n' + end)


def test_parquet(read):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    rows = [{"translation": {"en": source, "fr": target}, "__index_level_0__": 7} for source, target in PAIRS]
    parquet.write_table(pyarrow.Table.from_pylist(rows), content := io.BytesIO())
    assert read("a.parquet", content.getvalue()) == PAIRS
    with pytest.raises(PairwrightError, match="not a readable Parquet file"):
        read("a.parquet", content.getvalue()[:-9])
