import itertools
import random
import unicodedata

import numpy as np
import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st

from pairwright.errors import PairwrightError
from pairwright.evaluation.confidence import auroc, calibration_error
from pairwright.evaluation.metrics import METRICS, Scorer, choose_tokenizer, item_chrf, quality


def score(outputs, references, task="words", tokens="char", **options):
    return Scorer(references, task, tokens, **options).score(outputs)


@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [
        ("A dog runs.", "13a"),
        ("Tom喜欢狗。", "zh"),
        ("犬が走っています。", "char"),
        ("สุนัขวิ่ง", "char"),
        ("개가 달린다", "13a"),
        ("The character 犬 means dog.", "13a"),
        ("12", "13a"),
    ],
)
def test_tokenizer_follows_the_script_of_the_references(text, tokenizer):
    assert choose_tokenizer([[text]]) == tokenizer


@pytest.mark.parametrize(
    ("task", "tokens", "output", "references", "unit", "rate"),
    [
        ("words", "symbol", "K AH T", ["K AE T S"], "symbol", 50),
        ("words", "char", "kitten", ["sitting", "kitchen"], "character", 200 / 7),
        ("words", "subword", "a b c d e x", ["a b c d e f"], "character", 100 / 11),
        ("sentences", "subword", "a big dog runs", ["a dog runs fast now"], "word", 60),
        ("sentences", "subword", "我喜欢猫。", ["我喜欢狗。"], "character", 20),
        ("sentences", "char", "a x", ["a b"], "word", 50),
        ("labels", "word", "very bad", ["very good"], "label", 100),
    ],
)
def test_error_rate_counts_the_unit_that_suits_the_task(task, tokens, output, references, unit, rate):
    scores = score([output], [references], task, tokens)
    assert (scores.scorer.unit, scores.values["error_rate"]) == (unit, pytest.approx(rate))


def test_exact_match_sees_through_composition_but_not_case_or_width():
    outputs, references = ["e\u0301", "한", "A", "１"], [["é"], ["x", "\u1112\u1161\u11ab"], ["a"], ["1"]]
    assert score(outputs, references).right.tolist() == [True, True, False, False]
    assert score(outputs, references, lowercase=True).values["accuracy"] == 75
    assert quality(outputs, references, sentences=False) == 50


sentences = st.lists(st.sampled_from(["a", "b", "cat", "Dog", ",", "x."]), max_size=9).map(" ".join)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(sentences, st.lists(sentences, min_size=1, max_size=3)), min_size=1, max_size=6))
def test_any_number_of_references_agrees_with_sacrebleu(items):
    outputs, references = map(list, zip(*items, strict=True))
    streams = list(itertools.zip_longest(*references))
    scores, bleu = score(outputs, references, "sentences"), sacrebleu.BLEU()
    assert scores.values["bleu"] == pytest.approx(bleu.corpus_score(outputs, streams).score)
    assert scores.values["bleu"] == pytest.approx(quality(outputs, references, sentences=True))
    assert scores.values["chrf"] == pytest.approx(sacrebleu.corpus_chrf(outputs, streams).score)
    assert scores.scorer.signatures["bleu"] == str(bleu.get_signature())
    each = [sacrebleu.sentence_chrf(*item).score / 100 for item in items]
    assert item_chrf(outputs, references) == pytest.approx(each) == scores.outcomes.tolist()


@pytest.mark.parametrize(
    "text", ["Tiếng Việt có rất nhiều dấu.", "개가 넓은 들판을 빠르게 달린다", "犬がバスで遊んでいる。"]
)
@pytest.mark.parametrize("forms", [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_perfect_output_is_perfect_however_either_side_is_composed(text, forms):
    output, reference = (unicodedata.normalize(form, text) for form in forms)
    perfect = {"bleu": 100, "chrf": 100, "accuracy": 100, "error_rate": 0}
    assert score([output], [[reference]], "sentences").values == perfect
    assert [quality([output], [[reference]], sentences) for sentences in (True, False)] == [100, 100]
    assert item_chrf([output], [[reference]]) == [1]


def test_a_tokenizer_that_would_download_a_model_is_refused():
    with pytest.raises(PairwrightError, match="13a"):
        score(["a"], [["a"]], tokenize="flores200")


def test_identical_systems_do_not_differ():
    scores = score(["ab", "b", "c"] * 20, [["ab"], ["x"], ["cd"]] * 20)
    assert scores.p_values(scores) == dict.fromkeys(METRICS, 1.0)


@pytest.mark.parametrize(("wins", "losses", "exact"), [(1, 0, 1.0), (8, 2, 112 / 1024), (9, 1, 22 / 1024)])
def test_p_value_of_exact_match_is_that_of_the_sign_test(wins, losses, exact):
    scorer = Scorer([["a"]] * (wins + losses + 30), "words", "char")
    first = scorer.score(["a"] * wins + ["b"] * losses + ["a", "b"] * 15)
    second = scorer.score(["b"] * wins + ["a"] * losses + ["a", "b"] * 15)
    assert first.p_values(second)["accuracy"] == pytest.approx(exact, abs=0.015)


def test_bleu_interval_agrees_with_sacrebleu():
    rng = random.Random(1)
    references = [rng.choices("abcdefghij", k=10) for _ in range(150)]
    outputs = [" ".join(word if rng.random() < 0.8 else "z" for word in words) for words in references]
    lines = [" ".join(words) for words in references]
    low, high = score(outputs, [[line] for line in lines], "sentences").intervals["bleu"]
    theirs = sacrebleu.BLEU().corpus_score(outputs, [lines], n_bootstrap=1000)
    assert (low, high) == pytest.approx((theirs.score - theirs._ci, theirs.score + theirs._ci), abs=0.6)


def test_ten_right_answers_of_ten_are_not_certainty():
    assert score(["a"] * 10, [["a"]] * 10).intervals["accuracy"] == pytest.approx((72.25, 100), abs=0.01)


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.tuples(st.sampled_from([0.1, 0.5, 0.9]), st.booleans()), min_size=1))
def test_auroc_is_the_share_of_pairs_in_the_right_order(items):
    wins = [(a > b) + (a == b) / 2 for a, good in items if good for b, other in items if not other]
    confidences, right = zip(*items, strict=True)
    assert auroc(np.array(confidences), np.array(right)) == (pytest.approx(np.mean(wins)) if wins else None)


def test_calibration_error_averages_the_gap_over_ten_bins_of_equal_count():
    rng = random.Random(0)
    items = [(rng.random() ** 3, rng.random() < 0.5) for _ in range(200)]
    bins = [sorted(items)[start : start + 20] for start in range(0, 200, 20)]
    gaps = [abs(sum(confidence - right for confidence, right in part)) / 20 for part in bins]
    assert calibration_error(*np.array(items).T) == pytest.approx(sum(gaps) / 10)


def test_calibration_error_does_not_depend_on_the_order_of_equal_confidences():
    assert calibration_error(np.full(100, 0.7), np.array([1.0] * 70 + [0.0] * 30)) == pytest.approx(0)
