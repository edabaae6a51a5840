import pytest

from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files import Pair, open_corpus


def test_what_is_left_out_is_counted_anew_in_each_pass(corpus):
    opened = corpus("a.tsv", "a\tb\n\tc\n\nd\t\ne\nlong\tf\n" + "g\th\n" * 4)
    for _ in range(2):
        for pair in opened:
            if pair.source == "long":
                opened.leave_out("too long", pair.line)
        first, *rest = opened.summary()
        assert first.startswith("Read 5 pairs from")
        assert [line.strip() for line in rest] == [
            "line 1: 'a' -> 'b'",
            "2 left out: empty target (lines 4, 5)",
            "1 left out: empty source (line 2)",
            "1 left out: too long (line 6)",
        ]
    assert [pair[:2] for pair in opened.rows()][:4] == [("a", "b"), ("", "c"), ("d", ""), ("e", "")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n \n", "is empty"),
        ("source\ttarget\n", "no usable pair"),
        ("a\t\n" * 7, r"no usable pair: 7 left out: empty target \(lines 1, 2, 3, 4, 5, \.\.\.\)"),
        ("a\tb\nc\nd\n", "most rows are unusable: 2 left out: empty target"),
    ],
)
def test_too_little_is_refused(read, content, message):
    with pytest.raises(PairwrightError, match=message):
        read("a.tsv", content)


def test_pairs_left_out_after_the_pass_count_too():
    corpus = open_corpus([("a", "b")])
    corpus.leave_out("too long", next(iter(list(corpus))).line)
    with pytest.raises(PairwrightError, match="too long"):
        corpus.check()


def test_parallel_files(write):
    files = write("train.de", "de\na\tb\n\nc\u2028d\re\n\n"), write("train.en.txt", "en\r\nx\r\n\r\ny")
    corpus = open_corpus(*files)
    assert (corpus.parallel, corpus.has_tags, corpus.languages) == (True, False, ("de", "en"))
    assert [pair[:4] for pair in corpus] == [("de", "en", "", 1), ("a\tb", "x", "", 2), ("c\u2028d\re", "y", "", 4)]
    assert [pair.line for pair in corpus.rows()] == [1, 2, 3, 4]
    for columns in ("2,1", "en,de"):
        swapped = open_corpus(*files, ReadOptions(columns=columns))
        assert (list(swapped)[1][:2], swapped.languages) == (("x", "a\tb"), ("en", "de"))
    with pytest.raises(PairwrightError, match="--features"):
        open_corpus(*files, ReadOptions(features="3"))


def test_parallel_files_of_different_lengths(write):
    corpus = open_corpus(write("a.de", "a\nb\n"), write("a.en", "a\nb\n\nc\n"))
    with pytest.raises(PairwrightError, match=r"a\.de has 2 and .*a\.en has 4"):
        list(corpus.rows())


def test_the_same_file_twice_is_pointed_out(write):
    corpus = open_corpus(write("a.de", "a\n"), write("a.de", "a\n"))
    assert len(list(corpus)) == 1
    assert "same as its source" in corpus.summary()[-1]


def test_a_generator_can_be_read_again():
    corpus = open_corpus(item for item in [(" a ", "b"), ["c", "d", "V;PST"], Pair("e", "f", line=9)])
    assert corpus.has_tags
    assert list(corpus) == list(corpus) == [Pair("a", "b", "", 1), Pair("c", "d", "V;PST", 2), Pair("e", "f", "", 3)]
    assert list(open_corpus([("a", "b")], options=ReadOptions(columns="2,1"))) == [Pair("b", "a", "", 1)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (("ab", "cd"), "Item 1 .* must be .source, target."),
        ([("a", "b"), ("c",)], "Item 2"),
        ([{"source": "a", "target": "b"}], "must be .source, target."),
        ([("a", None)], "must be strings"),
        ([("a", "\ud800")], "surrogate"),
        ({"ab": "cd"}, "items"),
        (None, "NoneType"),
        ([], "no usable pair"),
    ],
)
def test_wrong_python_data(data, message):
    with pytest.raises(PairwrightError, match=message):
        list(open_corpus(data))


def test_two_lists_are_not_parallel_files():
    with pytest.raises(PairwrightError, match="zip"):
        open_corpus(["a"], ["b"])
