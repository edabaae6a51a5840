import re
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairwright.answers import Answer
from pairwright.errors import PairwrightError
from pairwright.evaluation.cases import read_cases
from pairwright.evaluation.metrics import Scorer
from pairwright.evaluation.results import score_answers
from pairwright.files import open_corpus
from pairwright.reports import analysis, evaluation_report

MARKUP = "<script>alert(1)</script> $x$ <img src=x>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def evaluated(rows, tokens):
    """Rows of (source, reference, output, confidence)."""
    answers = [Answer(output, -1.0, confidence) for _, _, output, confidence in rows]
    return score_answers(read_cases(open_corpus([row[:2] for row in rows])), answers, target_tokens=tokens)


ROWS = [("a", "K AE T", "K AH T", 0.2), ("b", "B AE T S", "B AH T", 0.7), ("c", "D", "D", 0.6)]


def test_confusions_and_worst_errors():
    result = evaluated(ROWS, "symbol")
    assert analysis.confusions(result) == {("AE", "AH"): 2, ("S", ""): 1}
    assert analysis.worst(result, 10) == [1, 0]


def test_report_marks_differences_and_ranks_confidence(tmp_path):
    evaluation_report(evaluated(ROWS, "symbol"), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    for part in ("B <ins>AE</ins> T <ins>S</ins>", "B <del>AH</del> T", "AUROC <b>0.500</b>", "33.33"):
        assert part in page
    assert not re.search(r"\b(src|href)=|@import", page)


def test_users_text_stays_text(tmp_path):
    result = evaluated([(MARKUP, MARKUP, f"{MARKUP} <iframe>", 0.5)], "word")
    evaluation_report(result.against(["<object>"]), tmp_path / "r.html", name=MARKUP, other_name="</svg><embed>")
    page = Page(tmp_path / "r.html")
    assert not page.tags & {"script", "img", "iframe", "object", "embed"}
    for text in (MARKUP, "<iframe>", "<object>", "</svg><embed>", "no significant difference"):
        assert text in page.text


def test_a_report_without_errors_says_so(tmp_path):
    evaluation_report(evaluated(ROWS[2:], "symbol"), tmp_path / "r.html")
    assert "every answer equals a reference" in Page(tmp_path / "r.html").text


@pytest.mark.parametrize(("name", "cause"), [("test.tsv", r"ends in \.html"), ("missing/r.html", "no folder")])
def test_a_report_goes_only_to_an_html_file_in_a_folder_that_exists(tmp_path, name, cause):
    with pytest.raises(PairwrightError, match=cause):
        evaluation_report(evaluated(ROWS, "symbol"), tmp_path / name)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(0, 12), min_size=25, max_size=120))
def test_bands_hold_every_item_once_and_never_overlap(values):
    values = np.array(values)
    bands = analysis.bands(values, (0.1, 0.5, 0.9), "d")
    assert sorted(np.concatenate([band.items for band in bands])) == list(range(len(values)))
    for band in bands:
        ends = [int(end) for end in band.label.split("–")]
        assert len(band.items) == ((ends[0] <= values) & (values <= ends[-1])).sum() >= analysis.SMALLEST_BAND


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text("abc"), st.text("abc"), st.sampled_from(["char", "symbol"]))
def test_marked_pieces_spell_both_texts_and_the_unmarked_ones_agree(output, reference, tokens):
    if tokens == "symbol":
        output, reference = " ".join(output), " ".join(reference)
    *sides, _ = analysis.difference(Scorer([[reference]], target_tokens=tokens), output, [reference])
    assert ["".join(piece.text for piece in side) for side in sides] == [reference, output]
    assert len({"".join(piece.text for piece in side if not piece.differs).replace(" ", "") for side in sides}) == 1


def test_phrases_too_short_for_bleu_are_broken_down_by_chrf(tmp_path):
    evaluation_report(evaluated([("Geh weg", "Go away", "Go away", 0.5)], "word"), tmp_path / "r.html")
    assert 'aria-label="chrF by source length' in (tmp_path / "r.html").read_text("utf-8")
