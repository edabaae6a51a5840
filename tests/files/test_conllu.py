import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairwright.errors import PairwrightError


def treebank(*words):
    """Each word is `id form lemma upos deprel`."""
    lines = ["{}\t{}\t{}\t{}\t_\tA=B|C=D\t0\t{}\t_\t_".format(*word.split()) for word in words]
    return "\r\n".join(["# text = a\tb", *lines, "", ""])


WORDS = ["1-2 im _ _ _", "1 in in ADP case", "2 dem {} DET det", "2.1 ist {} _ _", "2.2 _ _ _ _", "3 _ _ PUNCT punct"]
WORDS += ["4 # # SYM dep", "5 dem _ X goeswith"]


def test_words_with_lemmas_are_pairs(read):
    content = treebank(*WORDS).format("der", "_")
    assert read("a.conllu", content) == [("in", "in", "ADP"), ("dem", "der", "DET"), ("#", "#", "SYM")]
    assert read("a.conllu", content, columns="lemma,form", features="feats")[1] == ("der", "dem", "A=B;C=D")


def test_only_words_without_a_lemma_are_filled(fill_with):
    content, counts = fill_with("a.conllu", treebank(*WORDS).format("_", "_"), lambda text: f"{text}\t\n!")
    assert content.decode() == treebank(*WORDS).format("dem !", "ist !")
    assert counts.network == 2
    unanswered = treebank("1 a _ X dep")
    assert fill_with("a.conllu", unanswered, lambda _: "")[0].decode() == unanswered


@settings(max_examples=20)
@given(st.lists(st.text("aé_#- \u2028", min_size=1).map("x{}".format)), st.sampled_from(["", "\ufeff"]))
def test_a_file_without_gaps_is_unchanged(fill_with, words, mark):
    content = mark + "\n".join(f"{n}\t{word}\t{word}\tX" + "\t_" * 6 for n, word in enumerate(words, 1))
    assert fill_with("a.conllu", content)[0] == content.encode()


def test_a_line_with_spaces_for_tabs_is_named(read):
    with pytest.raises(PairwrightError, match=r"line 2: .* tabs"):
        read("a.conllu", treebank("1 a a X dep").replace("\t", " "))


def test_lone_carriage_returns_do_not_make_one_comment_of_the_file(fill_with):
    with pytest.raises(PairwrightError, match="lone CR"):
        fill_with("a.conllu", treebank("1 a _ X dep").replace("\r\n", "\r"))
