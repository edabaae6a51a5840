"""Files written by other libraries read back the same, and no bytes cause anything but a PairwrightError."""

import csv
import io
import json
from xml.sax.saxutils import escape

import polib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairwright.errors import PairwrightError
from pairwright.files import open_corpus

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def pairs_of(without="", categories=("Cs",)):
    awkward = st.sampled_from([mark for mark in '"",;\t\n\r\\ \u2028\x85a' if mark not in without])
    letters = awkward | st.characters(exclude_characters=without, exclude_categories=categories)
    cell = st.lists(letters, min_size=1, max_size=12).map("".join).map(str.strip)
    cell = cell.filter(lambda text: text and "\r\n" not in text)
    return st.lists(st.tuples(cell, cell), min_size=1, max_size=5)


@pytest.mark.parametrize("separator", ",;\t")
@seeded
@given(pairs=pairs_of())
def test_csv(read, separator, pairs):
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows([("source", "target"), *pairs])
    assert read("a.csv", content.getvalue()) == pairs


@seeded
@given(pairs=pairs_of(without="\t\r"))
def test_tsv_from_a_spreadsheet(read, pairs):
    content = io.StringIO()
    csv.writer(content, "excel-tab").writerows([("source", "target"), *pairs])
    assert read("a.tsv", content.getvalue()) == pairs


@seeded
@given(pairs=pairs_of(without="\t\n"))
def test_plain_tsv(read, pairs):
    pairs = [*pairs, ('5" nail', "clou")]  # a bare quote settles that no spreadsheet wrote the others
    assert read("a.tsv", "src\ttgt\n" + "".join(f"{source}\t{target}\n" for source, target in pairs)) == pairs


@seeded
@given(pairs=pairs_of(without="\n"))
def test_parallel_files(write, pairs):
    files = [write(f"side{side}", "first\n" + "\n".join(pair[side] for pair in pairs)) for side in (0, 1)]
    assert [pair[:2] for pair in open_corpus(*files)][1:] == pairs


@seeded
@given(pairs=pairs_of(), escaped=st.booleans())
def test_json_lines(read, pairs, escaped):
    lines = (json.dumps({"a": source, "b": target}, ensure_ascii=escaped) for source, target in pairs)
    assert read("a.jsonl", "\n".join(lines)) == pairs


@seeded
@given(pairs=pairs_of())
def test_po(read, pairs):
    assert read("a.po", "\n".join(str(polib.POEntry(msgid=source, msgstr=target)) for source, target in pairs)) == pairs


@seeded
@given(pairs=pairs_of(without="\r", categories=("Cs", "Cc", "Cn")))
def test_tmx(read, pairs):
    unit = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="fr"><seg>{}</seg></tuv></tu>'
    assert read("a.tmx", f"<tmx>{''.join(unit.format(*map(escape, pair)) for pair in pairs)}</tmx>") == pairs


FRAGMENTS = [
    *'\t\t\t\n\n\n\r,;""\\ []{}:#a1\0é',
    *("source", "target", "en", "fr", "V;PST", "sep=", "(2)", '{"a":"b","c":"d"}', 'msgid "a"\n', 'msgstr "b"\n'),
    *("<tu>", "</tu>", '<tuv lang="en">', "</tuv>", "<seg>", "</seg>"),
]


@pytest.mark.parametrize("suffix", ["tsv", "csv", "dict", "jsonl", "po", "tmx", "xlsx", "tsv.gz"])
@seeded
@given(
    content=st.binary() | st.lists(st.sampled_from(FRAGMENTS), min_size=4, max_size=30).map("".join),
    columns=st.sampled_from([None, None, "2,1", "en,fr"]),
    features=st.sampled_from([None, None, "1", "3"]),
    encoding=st.sampled_from([None, None, None, "utf-16", "cp1252"]),
)
def test_arbitrary_bytes(read, suffix, content, columns, features, encoding):
    try:
        pairs = read(f"a.{suffix}", content, columns=columns, features=features, encoding=encoding)
    except PairwrightError as error:
        assert f"a.{suffix}" in str(error)
    else:
        assert pairs and all(all(pair) for pair in pairs)
