import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairwright.text.segments import cut_evenly, split_at, split_lines, split_sentences


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("de", ["The dog runs.", "The cat sleeps!", "A house?"]),
        ("de-AT", ["Er trägt die Nummer 12.", "Eine Frau singt."]),
        ("de", ["Ein Hund rennt.", "eine frau singt .", "ein mann auch ."]),
        ("de", ["Am 3. Oktober usw. und so fort, z. B. hier."]),
        (None, ["یہ کتا ہے۔", "وہ بلی ہے۔"]),
        (None, ["ውሻ ይሮጣል።", "ድመት ትተኛለች።"]),
        (None, ["Շունը վազում է։", "Կատուն քնած է։"]),
        (None, ["ခွေးပြေးသည်။", "ကြောင်အိပ်သည်။"]),
        (None, ["ឆ្កែរត់។", "ឆ្មាដេក។"]),
        (None, ["Τρέχει ο σκύλος;", "Ναι\u037e", "Η γάτα κοιμάται."]),
        (None, ["It runs; it sleeps."]),
        (None, ["<b>It runs.</b>", '<a title="No. Yes">See</a> www.example.com/a.B now.']),
    ],
)
def test_sentences_are_split_in_any_script_but_not_at_abbreviations_or_in_markup(language, sentences):
    assert [segment.text for segment in split_sentences(language, " ".join(sentences))] == sentences


def test_a_line_break_parts_sentences_unless_it_only_wraps_one():
    segments = split_lines("Commit your changes or\nstash them.\n\n  usage\nSecond line")
    assert segments == [("", "Commit your changes or\nstash them."), ("\n\n  ", "usage"), ("\n", "Second line")]


PIECES = st.sampled_from(
    ["Dog", "runs.", " ", "  ", "\n", "-", "_", "<b>", "</b>", "%1$s", "{a b}", "👍", "狗。", "a" * 40]
)


@given(st.lists(PIECES, min_size=1, max_size=40).map("".join).map(str.strip).filter(bool), st.integers(2, 9))
def test_no_way_of_splitting_loses_anything_or_cuts_a_placeholder(text, count):
    for_words = split_at(" ", text), split_at("-", text), cut_evenly(text, count, keep_spans=False)
    for_sentences = split_lines(text), split_sentences(None, text), cut_evenly(text, count, keep_spans=True)
    for segments in (*for_words, *for_sentences):
        assert "".join(separator + piece for separator, piece in segments) == text
    for segments in for_sentences:
        for whole in ("<b>", "%1$s", "{a b}"):
            assert sum(piece.count(whole) for _, piece in segments) == text.count(whole)
