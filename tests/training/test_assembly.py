import math
from dataclasses import replace

import pytest

from pairwright.decoding.engines.torch_engine import TorchEngine
from pairwright.files import Pair
from pairwright.storage.folder import SHORTLIST, STEP_INT8
from pairwright.storage.graphs import eight_bits, shortlist
from pairwright.training.assembly import assemble
from pairwright.training.tuning import tune


@pytest.fixture
def development(reversals):
    return [Pair(*pair) for pair in reversals[1800:1830]]


def test_a_shortlist_that_loses_answers_is_dropped(reverse_model, development, monkeypatch):
    monkeypatch.setattr(shortlist, "HEAD_SIZE", 7)
    stored = reverse_model.stored
    stored = replace(stored, transform=replace(stored.transform, vocabulary=replace(stored.vocabulary, shared=False)))
    network = TorchEngine.from_stored(stored, "cpu", None).network
    sample = [Pair("abcdefgh", "abcde"), Pair("hgfedcba", "edcba")]  # f, g and h are never listed
    tuned, figures = tune(
        assemble(network, stored.architecture, stored.transform, sample, shortlist=True),
        development,
        1,
        None,
        math.inf,
    )
    assert SHORTLIST not in tuned.files
    assert figures["score"] > 90


def test_a_run_that_is_out_of_time_still_scores_a_small_development_set(reverse_model, development):
    assert tune(reverse_model.stored, development, 1, None, deadline=0)[1]["items"] == len(development)


def test_8_bit_weights_that_lose_answers_are_dropped(reverse_model, development, monkeypatch):
    stored = reverse_model.stored
    network = TorchEngine.from_stored(stored, "cpu", None).network
    good = assemble(network, stored.architecture, stored.transform, development)
    assert STEP_INT8 in tune(good, development, 1, None, math.inf)[0].files
    monkeypatch.setattr(eight_bits, "LARGEST_WHOLE", 0.5)  # every input is rounded to nothing
    bad = assemble(network, stored.architecture, stored.transform, development).files[STEP_INT8]
    tuned, figures = tune(replace(good, files=good.files | {STEP_INT8: bad}), development, 1, None, math.inf)
    assert STEP_INT8 not in tuned.files
    assert figures["score"] > 90
