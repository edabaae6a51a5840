import errno
import os
import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairwright.answers import Answer
from pairwright.errors import PairwrightError
from pairwright.evaluation.cases import read_cases
from pairwright.evaluation.metrics import Scorer
from pairwright.evaluation.results import Evaluation
from pairwright.files import open_corpus
from pairwright.reports import analysis, evaluation_report, pages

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
    cases = read_cases(open_corpus([row[:2] for row in rows]))
    scorer = Scorer([case.references for case in cases.items], "sentences" if tokens == "word" else "words", tokens)
    answers = [Answer(output, -1.0, confidence) for _, _, output, confidence in rows]
    return Evaluation(cases, scorer.score([answer.text for answer in answers]), answers)


ROWS = [("a", "K AE T", "K AH T", 0.2), ("b", "B AE T S", "B AH T", 0.7), ("c", "D", "D", 0.6)]


def test_confusions_and_worst_errors():
    result = evaluated(ROWS, "symbol")
    assert analysis.confusions(result) == {("AE", "AH"): 2, ("S", ""): 1}
    assert analysis.worst(result, 10) == [1, 0]


def test_report_marks_differences_and_ranks_confidence(tmp_path):
    evaluation_report(evaluated(ROWS, "symbol"), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    for part in ("B <ins>AE</ins> T <ins>S</ins>", "B <del>AH</del> T <del>∅</del>", "AUROC <b>0.500</b>", "33.33"):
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
    *sides, separator, _ = analysis.difference(Scorer([[reference]], "words", tokens), output, [reference])
    assert [separator.join(piece.text for piece in side if piece.text) for side in sides] == [reference, output]
    assert any(piece.differs for piece in sides[1]) == (output != reference)
    assert len({"".join(piece.text for piece in side if not piece.differs).replace(" ", "") for side in sides}) == 1


def test_phrases_too_short_for_bleu_are_broken_down_by_chrf(tmp_path):
    evaluation_report(evaluated([("Geh weg", "Go away", "Go away", 0.5)], "word"), tmp_path / "r.html")
    assert 'aria-label="chrF by source length' in (tmp_path / "r.html").read_text("utf-8")


@given(st.text("a/", max_size=60), st.lists(st.text("ab/", max_size=40), min_size=2, max_size=2, unique=True))
def test_two_paths_get_short_names_that_differ(folder, ends):
    first, second = pages._short_names([folder + end for end in ends])
    assert first != second
    assert max(len(first), len(second)) <= pages.LONGEST_NAME + 2


def test_report_scores_the_items_that_memory_did_not_answer(tmp_path):
    result = evaluated(ROWS, "symbol")
    result.answers[2] = replace(result.answers[2], origin="memory")
    evaluation_report(result, tmp_path / "r.html")
    assert re.search(
        r"1 of the items from memory.*other 2 items\s+Exact match\s+0.00", Page(tmp_path / "r.html").text, re.DOTALL
    )


def test_a_full_disk_leaves_the_earlier_report_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "r.html").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(PairwrightError, match="No space"):
        evaluation_report(evaluated(ROWS, "symbol"), tmp_path / "r.html")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_report_never_replaces_the_outputs_that_it_is_about(tmp_path):
    (tmp_path / "outputs.html").write_text("x\ny\nz\n")
    with pytest.raises(PairwrightError, match="one of the inputs"):
        evaluation_report(evaluated(ROWS, "symbol").against(tmp_path / "outputs.html"), tmp_path / "outputs.html")


CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
def test_on_a_dark_phone_nothing_is_cut_off_and_arabic_is_aligned_right(tmp_path):
    from playwright.sync_api import sync_playwright

    arabic = "يركض الكلب الصغير في الحديقة " * 3
    result = evaluated([(f"source {number}", arabic, arabic + "اليوم", 0.5) for number in range(12)], "word")
    names = {"name": "/experiments/" * 5 + "first/model", "other_name": "/experiments/" * 5 + "second" * 9}
    evaluation_report(result.against(["x"] * 12), tmp_path / "r.html", **names)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page = browser.new_page(viewport={"width": 340, "height": 700}, color_scheme="dark")
        page.goto((tmp_path / "r.html").as_uri())
        assert "first/model is significantly better" in page.inner_text(".verdicts")
        edges = page.locator("td, dd, svg, text").evaluate_all("all => all.map(it => it.getBoundingClientRect().right)")
        assert max(edges) <= 340
        colours = page.locator(".paper").first.evaluate(
            "it => [getComputedStyle(it).fill, getComputedStyle(document.body).backgroundColor]"
        )
        assert colours == ["rgb(22, 24, 28)"] * 2
        gaps = page.locator("dd bdi", has_text=arabic[:9]).first.evaluate("""it => {
            const range = document.createRange(), box = it.getBoundingClientRect();
            range.selectNodeContents(it);
            return [...range.getClientRects()].map(line => Math.round(box.right - line.right));
        }""")
        assert gaps.count(0) >= 3
