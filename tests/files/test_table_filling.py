"""TSV, CSV and JSON, filled by a model that answers in capitals."""

import csv
import io
import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pairwright.errors import PairwrightError

seeded = settings(derandomize=True, max_examples=25, deadline=None, database=None)
texts = st.text('ab",;\t\n é\\{', min_size=1, max_size=6).map(lambda text: f"c{text}d")


@pytest.mark.parametrize(("name", "separator"), [("a.tsv", "\t"), ("a.txt", "\t"), ("a.csv", ","), ("a.csv", ";")])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("src|tgt\n a | b \nc|\nd?", "src|tgt|check\n a | b |\nc|C|\nd?|D?|low confidence"),
        (
            "\ufeffAnimals\r\n\r\nsrc|tgt\r\nc| \r\n|\r\n|b\nsrc|tgt\n",
            "\ufeffAnimals\r\n\r\nsrc|tgt|check\r\nc|C|\r\n|\r\n|b|\nsrc|tgt|check\n",
        ),
        ('"src"|"tgt"\n"a"|"b"\n"c"|""\n', '"src"|"tgt"|"check"\n"a"|"b"|""\n"c"|"C"|""\n'),
        ("a|b\nc?|\n", "a|b|\nc?|C?|check: low confidence\n"),
        ("a|b|\nc||check: low confidence\nd|e|check: unknown\n", "a|b|\nc|C|\nd|e|check: unknown\n"),
        ("src|tgt|check\na||low confidence\nb||unknown to Jo\n", "src|tgt|check\na|A|\nb|B|unknown to Jo\n"),
        ("target|source\n|a\n", "target|source|check\nA|a|\n"),
        ("go||V.PTCP;PST\n", "go|GOV.PTCP;PST|V.PTCP;PST|\n"),
    ],
)
def test_all_but_the_gaps_and_the_check_column_stays(shouted, name, separator, before, after):
    if separator == ";":
        before, after = before.replace(";PST", ""), after.replace(";PST", "")
    options = {"features": "3"} if "V.PTCP|" in after else {}
    assert shouted(name, before.replace("|", separator), **options) == after.replace("|", separator)


@pytest.mark.parametrize(
    ("name", "before", "options", "after"),
    [
        ("a.csv", "Name\nJo\n", {}, "Name,target,check\nJo,JO,\n"),
        ("a.csv", "Jo\nAl\n", {}, "Jo,JO,\nAl,AL,\n"),
        ("a.tsv", "Jo\nAl\n", {}, "Jo\tJO\t\nAl\tAL\t\n"),
        ("a.csv", "sep=;\nsrc;tgt\na;\n", {}, "sep=;\nsrc;tgt;check\na;A;\n"),
        ("a.csv", "n,Who,x\n1,a?,2\n", {"columns": "who,Big"}, "n,Who,x,Big,check\n1,a?,2,A?,Big: low confidence\n"),
        ("a.csv", "1,a\n2,b,x\n", {"columns": "2,4"}, "1,a,,A,\n2,b,x,B,\n"),
        ("a.tsv", "go\tV;PST\n", {"tagged": True}, "go\tV;PST\tGOV;PST\t\n"),
        ("a.tsv", "go\tV;PST\n", {}, "go\tV;PST\n"),
        ("a.jsonl", '{"text":"a"}\n', {}, '{"text":"a","target":"A","check":""}\n'),
        ("a.jsonl", '{"n": 1, "w": "a"}', {"columns": "w,big"}, '{"n": 1, "w": "a", "big": "A", "check": ""}'),
    ],
)
def test_a_missing_target_column_is_added(shouted, name, before, options, after):
    assert shouted(name, before, **options) == after
    assert shouted(name, after, **options) == after


def test_doubts_about_another_column_stay(shouted):
    before = "src,tgt,b,Big,check\nx,X,y?,,tgt: low confidence; Big: unknown tag\n"
    assert shouted("a.csv", before, columns="b,Big").endswith(",y?,Y?,tgt: low confidence; Big: low confidence\n")


@pytest.mark.parametrize(
    ("answer", "written"),
    [
        *((text, f"'{text}") for text in ("=1+1", "+cmd|x", "@SUM(A1)", "-2+3", "-A1(")),
        *((text, text) for text in ("+1 (415) 555-0123", "-5", "-", "-ing")),
    ],
)
def test_an_answer_is_no_formula(shouted, answer, written):
    usual = "-ed" if answer == "-ing" else "ed"
    assert shouted("a.csv", f"src,tgt\na,{usual}\n@{answer},\n").endswith(f",{written},\n")


def test_a_line_break_in_an_answer_shifts_no_row(shouted):
    assert shouted("a.tsv", "src\ttgt\na\rb\t\n").endswith("\tA B\ta tab or line break is written as a space\n")


@pytest.mark.parametrize(("written", "named", "mark"), [("utf-16-be", "utf-16", "\ufeff"), ("cp1252", "cp1252", "")])
def test_the_encoding_stays(shouted, written, named, mark):
    filled = shouted("a.csv", f"{mark}src;tgt\r\né;\r\n".encode(written), encoding=named)
    assert filled == f"{mark}src;tgt;check\r\né;É;\r\n".encode(written)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", b"src,tgt\n\xb5,\n", {"encoding": "cp1252"}, "Save the file as UTF-8"),
        ("a.csv", "src,tgt\n" + "a,\n" * 300 + "a,b,c\n", {}, "line 302: there are more columns"),
        ("a.csv", "src,tgt\na,\n", {"nbest": 2}, "--nbest has no effect"),
        ("a.tsv", "src\ttgt\na\t\n", {"nbest": 2}, "--nbest has no effect"),
        ("a.csv", "src,tgt\na,\n", {"columns": "scr,tgt"}, "no column 'scr'"),
        ("a.ods", "", {}, "cannot write .ods"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_refusals(shouted, name, content, options, message):
    with pytest.raises(PairwrightError, match=message):
        shouted(name, content, **options)


@seeded
@given(
    rows=st.lists(st.tuples(texts, texts | st.just("")), min_size=1, max_size=4),
    form=st.sampled_from([("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_it_is_what_the_csv_module_would_write(shouted, rows, form, quoting):
    def written(*rows):
        csv.writer(content := io.StringIO(), delimiter=form[1], quoting=quoting).writerows(rows)
        return content.getvalue()

    # In so few rows, a quoted tab may as well be two stray quotes.
    assume(form[1] != "\t" or not any("\t" in cell for row in rows for cell in row))
    complete = [(source, target or source.upper()) for source, target in rows]
    done = written(("src", "tgt"), *complete)
    assert shouted(form[0], done) == done
    if complete != rows:
        filled = written(("src", "tgt", "check"), *((*row, "") for row in complete))
        assert shouted(form[0], written(("src", "tgt"), *rows)) == filled


@seeded
@given(
    rows=st.lists(st.tuples(texts, texts | st.sampled_from(["", None, ...])), max_size=4),
    form=st.sampled_from([{}, {"indent": 2}, {"indent": "\t", "ensure_ascii": False}, {"separators": (",", ":")}]),
    shape=st.sampled_from(["array", "wrapped", "lines"]),
)
def test_it_is_what_the_json_module_would_write(shouted, rows, form, shape):
    def written(items):
        items = [{"src": "é", "tgt": "b"}, *items]
        if shape == "lines":
            return "".join(json.dumps(item, **form | {"indent": None}) + "\r\n" for item in items)
        return json.dumps(items if shape == "array" else {"v": [1], "data": items, "end": {}}, **form)

    before = [{"src": source} if target is ... else {"src": source, "tgt": target} for source, target in rows]
    after = [item if item.get("tgt") else item | {"tgt": item["src"].upper(), "check": ""} for item in before]
    assert shouted("a.json", written(before)) == written(after)
    assert shouted("a.json", written(after)) == written(after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{\n "a": "b",\n "c": "",\n "d": null\n}\n', '{\n "a": "b",\n "c": "C",\n "d": "D"\n}\n'),
        ('[["src", "tgt"], ["a"]]', '[["src", "tgt", "check"], ["a", "A", ""]]'),
        (
            '{"t": {"en": "a", "fr": "b"}}\n{"t": {"en": "c"}}',
            '{"t": {"en": "a", "fr": "b"}}\n{"t": {"en": "c", "fr": "C"}, "check": ""}',
        ),
        ('[{"a": "b", "n": 1.50}, {"a": "7"}]', '[{"a": "b", "n": 1.50}, {"a": "7", "n": 7, "check": ""}]'),
    ],
)
def test_other_shapes_of_json(shouted, before, after):
    assert shouted("a.json", before) == after


def test_an_odd_first_row_that_was_filled_is_no_header(shouted, read):
    filled = shouted("a.csv", "see? notes,\n" + "".join(f"{day}.6.99,1999-06-{day}\n" for day in range(10, 30)))
    assert read("a.csv", filled)[0] == ("see? notes", "SEE? NOTES")


@pytest.mark.parametrize("title", ["Animals\n\n", "Animals,\n,\n", "Animals\n", "Animals\nMay\n\n", "```csv\n"])
def test_a_title_is_no_gap_where_there_is_no_header(shouted, title):
    assert shouted("a.csv", title + "a,b\nc,\nd,e\n").endswith("a,b,\nc,C,\nd,e,\n")
    assert shouted("a.csv", title + "a,b\nc,\nd,e\n").startswith(title.strip())


@pytest.mark.parametrize("rest", ["a,b\nc,\n", "\na,b\n\nc,d\n"])
def test_a_gap_in_the_first_row_is_no_title(shouted, rest):
    assert shouted("a.csv", "x,\n" + rest).startswith("x,X,\n")
