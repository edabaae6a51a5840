import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairwright import PairwrightError

ENTRIES = [("cat", "k a t"), ("read", "ɹ ɛ d"), ("read", "ɹ iː d"), ("ol'", "ow ɫ")]
STYLES = {
    "kaldi": "{} {p}\t{}",
    "kaldi with spaces": "{} {p} {}",
    "kaldi with tabs": "{}\t{p}\t{}",
    "aligner": "{}\t{p}\t0.14\t1.0\t1.05\t{}",
    "no numbers": "{} {}",
}


def lexicon(style, entries=ENTRIES):
    return "".join(STYLES[style].format(*entry, p=0.2 if "ɛ" in entry[1] else 0.99) + "\n" for entry in entries)


@pytest.mark.parametrize("name", ["a.txt", "a.dict", "a.tsv"])
@pytest.mark.parametrize("style", STYLES)
def test_lexicons_need_no_option(read, corpus, name, style):
    assert read(name, lexicon(style)) == read(name, lexicon(style), columns="1,2") == ENTRIES
    assert corpus(name, lexicon(style)).task == "words"


def test_an_aligners_lines_may_have_any_number_of_numbers(corpus):
    content = "new york\t0.5\tn j\nthe\t0.06\t0.04\t0.69\t1.02\tð ə\nth'\tð ə\n2\t1\tt uː\n"
    assert [(*pair[:2], pair.weight) for pair in corpus("a.txt", content)] == [
        ("new york", "n j", 50),
        ("the", "ð ə", 6),
        ("th'", "ð ə", 100),
        ("2", "t uː", 100),
    ]


def test_numbers_that_are_no_probabilities_stay(read):
    pairs = [("version 1.0", "Fassung eins"), ("take 0.5", "nimm die Hälfte")]
    assert read("a.tsv", "".join(f"{source}\t{target}\n" for source, target in pairs)) == pairs
    assert read("a.dict", "yi\t1 y i\nair force 1\te f\n") == [("yi", "1 y i"), ("air force 1", "e f")]
    assert read("a.tsv", lexicon("aligner"), columns="1,6") == ENTRIES


@pytest.mark.parametrize("name", ["a.txt", "a.dict"])
@pytest.mark.parametrize(
    ("style", "lines"),
    [
        ("kaldi", "dog 0.99\tDOG\ndog 0.49\tDOG x\n"),
        ("aligner", "dog\t0.99\t0.14\t1.0\t1.05\tDOG\ndog\t0.49\t0.14\t1.0\t1.05\tDOG x\n"),
        ("no numbers", "dog DOG\ndog DOG x\n"),
    ],
)
def test_words_alone_get_lines_in_the_lexicons_style(shouted, corpus, name, style, lines):
    done = lexicon(style) * 2
    assert shouted(name, done, nbest=2) == done
    assert shouted(name, "dog\n" * 300 + done, nbest=2) == lines * 300 + done
    stored = json.loads(json.dumps(corpus(name, done).style))
    assert shouted(name, "dog\n\ndog\n", style=stored, nbest=2) == f"{lines}\n{lines}"


def test_variants_are_numbered_where_the_lexicon_numbers_them(shouted):
    done = "\ufeff;;; about\r\nREAD  R IY1 D\r\nREAD(1)  R EH1 D\r\n"
    assert shouted("a.dict", done + "NEW YORK # city", nbest=3) == (
        done + "NEW YORK  NEW YORK # city\r\nNEW YORK(1)  NEW YORK x\r\nNEW YORK(2)  NEW YORK x x"
    )


def test_a_list_of_words_and_a_lexicon_with_tabs(shouted):
    assert shouted("a.txt", "word\nvitamin c\ncat\n@\n") == "word\tWORD\nvitamin c\tVITAMIN C\ncat\tCAT\n@\n"
    assert shouted("a.tsv", "cat\tk a t\nnew york\n") == "cat\tk a t\nnew york\tNEW YORK\n"


def quoted(text):
    return "".join('"' + line.replace("\t", '"\t"') + '"\n' for line in text.splitlines())


@pytest.mark.parametrize("style", ["kaldi", "kaldi with tabs", "aligner"])
def test_a_lexicon_that_a_spreadsheet_has_quoted(read, shouted, style):
    assert read("a.txt", quoted(lexicon(style))) == ENTRIES
    assert shouted("a.txt", quoted(lexicon(style) + "x\t\n")) == quoted(lexicon(style, [*ENTRIES, ("x", "X")]))


@pytest.mark.parametrize("style", STYLES)
def test_no_break_spaces_are_spaces(read, style):
    first, *others = lexicon(style).splitlines(keepends=True)
    assert read("a.txt", first.replace(" ", "\xa0") + "".join(others)) == ENTRIES


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.text("aé'(2)", min_size=1), st.sampled_from(["k a", "ɛ", "t uː # a note"]))),
    st.sampled_from(list(STYLES)),
    st.sampled_from(["\n", "\r\n", "\n\n", " \n;;; a comment\n"]),
)
def test_a_lexicon_without_gaps_is_unchanged(shouted, entries, style, line_end):
    content = lexicon(style, ENTRIES + entries).replace("\n", line_end)
    assert shouted("a.dict", content) == content


@pytest.mark.parametrize("name", ["a.tsv", "a.txt", "a.dict"])
@pytest.mark.parametrize("separator", ",;")
def test_a_csv_file_under_another_name_is_not_cut_at_its_spaces(read, name, separator):
    content = "chien,ʃ j ɛ̃\nchat,ʃ a\ntable,t a b l\n".replace(",", separator)
    with pytest.raises(PairwrightError, match=r"ends in \.csv"):
        read(name, content)
    assert read("a.csv", content)[1] == ("chat", "ʃ a")
