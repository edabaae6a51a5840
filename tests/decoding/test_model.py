import gc
import math
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pairwright
from pairwright import PairwrightError


def test_unseen_words_are_reversed_in_order(reverse_model, reversals):
    words, expected = zip(*reversals[1800:], strict=True)
    assert sum(map(str.__eq__, reverse_model.predict(iter(words)), expected, strict=True)) >= 190


@settings(max_examples=50)
@given(st.lists(st.text(max_size=40), max_size=6))
def test_any_text_gets_one_line_that_depends_on_no_other(reverse_model, texts):
    answers = reverse_model.predict(texts)
    assert answers == [reverse_model.predict([text])[0] for text in texts]
    assert all(len(answer.splitlines()) <= 1 for answer in answers)
    assert all(answer for text, answer in zip(texts, answers, strict=True) if set(text) & set("abcdefgh"))
    assert [group[0].text for group in reverse_model.nbest(texts, 2)] == answers


def test_several_words_are_answered_one_by_one_and_a_long_one_in_parts(reverse_model):
    assert reverse_model.predict(["abc  defg", " "]) == ["cba gfed", ""]
    (long,) = reverse_model.predict(["abcdefgh" * 500])
    assert len(long) > 1000
    assert " " not in long


def test_nbest_lists_are_distinct_ranked_and_agree_with_score(reverse_model):
    (answers,) = reverse_model.nbest(["abcd"], 30, beam=100)
    assert len({answer.text for answer in answers}) == 30
    assert answers[0].text == "dcba"
    assert answers[0].confidence == max(answer.confidence for answer in answers)
    scores = reverse_model.score([("abcd", answer.text) for answer in answers])
    assert scores == pytest.approx([answer.log_probability for answer in answers], abs=1e-3)
    assert sum(map(math.exp, scores)) <= 1


def test_scores_are_finite_for_empty_and_unwritable_targets(reverse_model):
    right, *others = reverse_model.score([("abc", "cba"), ("abc", ""), ("", "abc"), ("abc", "ж")])
    assert all(-100 < score < right for score in others)


def test_alignments_and_maps_describe_the_answer(reverse_model):
    ((answer,),) = reverse_model.nbest(["abcde fgh"], 1)
    assert [j for _, j in sorted(answer.alignment, key=lambda pair: pair[1])] == list(range(8))
    assert len(set(answer.alignment) & {(4, 0), (3, 1), (2, 2), (1, 3), (0, 4), (7, 5), (6, 6), (5, 7)}) >= 6
    assert answer.attention.source == [*"abcde", "⟨end⟩", *"fgh", "⟨end⟩"]
    assert [sum(row) for row in answer.attention.weights] == pytest.approx([1] * 10, abs=0.01)


def test_samples_follow_their_seed_and_not_the_batch(reverse_model):
    def draw(**options):
        return [[answer.text for answer in group] for group in reverse_model.sample(["abcd", "hgf"] * 5, 4, **options)]

    assert draw(temperature=3) == draw(temperature=3, batch_size=1) != draw(temperature=3, seed=2)
    assert draw(top_p=0.1) == [["dcba"] * 4, ["fgh"] * 4] * 5


def test_threads_may_share_a_model(reverse_model, reversals):
    lists = [[word for word, _ in reversals[start::40]] for start in range(16)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(reverse_model.predict, lists)) == [reverse_model.predict(words) for words in lists]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.predict("abc"), "not one string"),
        (lambda model: model.nbest("abc"), "not one string"),
        (lambda model: model.predict(["abc", None]), "Input 2 is NoneType"),
        (lambda model: model.predict(["a", "b" * 1_000_001]), "Line 2 is over the limit"),
        (lambda model: model.predict(["\ud800"]), "surrogate"),
        (lambda model: model.predict(["a"], beam=0), "--beam"),
        (lambda model: model.nbest(["a"], 10**6), "--nbest"),
        (lambda model: model.score([("a" * 6000, "b")]), "5,000 tokens"),
        (lambda model: pairwright.train([("a", "b")], epoch=3), "Unknown option epoch="),
        (lambda model: pairwright.train([("a", "b")], arch="cnn"), "attention, gru, lstm"),
        (lambda model: pairwright.train([("a", "b")], time="soon"), "not a length of time"),
    ],
)
def test_mistakes_are_named(reverse_model, call, message):
    with pytest.raises(PairwrightError, match=message):
        call(reverse_model)


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_the_collector_is_left_as_it_was(reverse_model, switch):
    switch()
    try:
        with pytest.raises(pairwright.PairwrightError):
            reverse_model.nbest(["abc", 5])
        assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()
