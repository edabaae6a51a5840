"""The traced graphs against the modules that they were traced from."""

import random

import numpy as np
import pytest

import pairwright
from pairwright.config import LoadOptions
from pairwright.decoding.engines import onnx_engine, open_engine
from pairwright.decoding.engines.torch_engine import TorchEngine
from pairwright.decoding.search.engine import best_outputs, pad
from pairwright.decoding.search.single import force
from pairwright.files import Pair
from pairwright.model import Model
from pairwright.storage.graphs import shortlist
from pairwright.storage.graphs.trees import select_memory, select_state
from pairwright.training.assembly import assemble

rng = random.Random(0)
WORDS = ["".join(rng.choices("abcdefghijklmnop", k=rng.randint(1, 12))) for _ in range(30)]


def two_steps(stored, **options):
    engine, _ = open_engine(stored, LoadOptions(**options), None)
    state, memory = engine.start(*pad([[4, 5, 6, 7, 8, 3], [9, 3], [10, 11, 12, 3]]))
    *_, state = engine.step(np.full((1, 3), 2), state, memory)
    rows = np.arange(3).repeat(4)
    arguments = np.arange(4, 16)[None], select_state(state, rows), select_memory(memory, rows)
    attention = engine.fetch(engine.attend(*arguments)[0]) if stored.architecture.arch == "attention" else None
    return engine.fetch(engine.step(*arguments)[0]), attention


def test_graphs_give_the_values_of_the_modules(random_model):
    log_probs, attention = two_steps(random_model, engine="torch")
    exact, traced_attention = two_steps(random_model, full_precision=True)
    np.testing.assert_allclose(np.exp(exact), np.exp(log_probs), atol=1e-5)
    if random_model.architecture.arch == "attention":
        np.testing.assert_allclose(traced_attention, attention, atol=1e-5)
    error = np.abs(np.exp(two_steps(random_model)[0]) - np.exp(log_probs))
    assert 0 < error.mean() < 0.005


@pytest.mark.parametrize("beam", [1, 4])
def test_answers_depend_on_neither_the_engine_nor_the_batch(random_model, beam):
    exact = Model(random_model, LoadOptions(full_precision=True)).predict(WORDS, beam=beam)
    assert Model(random_model, LoadOptions(engine="torch")).predict(WORDS, beam=beam) == exact
    small = Model(random_model, LoadOptions())
    assert small.info()["precision"] == "int8"
    assert small.predict(WORDS, beam=beam, batch_size=1) == small.predict(WORDS, beam=beam, batch_size=64)


def test_unsigned_weights_give_the_same_answers(reverse_folder, reverse_model, reversals, monkeypatch):
    monkeypatch.setattr(onnx_engine, "signed_products_overflow", lambda: True)
    model, pairs = pairwright.load(reverse_folder), reversals[1800:]
    assert model.score(pairs) == pytest.approx(reverse_model.score(pairs), abs=0.02)
    assert model.predict(source for source, _ in pairs) == reverse_model.predict(source for source, _ in pairs)


def test_a_shortlist_keeps_the_scores_of_its_tokens_and_each_source_has_its_own(
    random_network, variant, random_model, monkeypatch
):
    monkeypatch.setattr(shortlist, "HEAD_SIZE", 9)
    pairs = [Pair("abcdefgh", "abcdefgh")] * 3 + [Pair(letter, letter) for letter in "ijklmnop"]
    stored = assemble(random_network, variant, random_model.transform, pairs, shortlist=True)
    engine, _ = open_engine(stored, LoadOptions(), None)
    sources = [[4, 12, 13, 12, 3], [19, 3]]
    by_source = best_outputs(engine, sources, [2, 2], 200, 200, 0)  # every output of one token
    for source, tail, found in zip(sources, [{12, 13}, {19}], by_source, strict=True):
        assert sorted(hypothesis.tokens for hypothesis in found) == [
            [token] for token in (*range(4, 12), *sorted(tail))
        ]
        if variant.members == 1:  # members are mixed after each has been normalised
            firsts = np.array([hypothesis.tokens[0] for hypothesis in found])
            scores = force(engine, [source] * len(found), firsts[:, None].tolist())
            assert np.median(np.abs(np.subtract(scores, [hypothesis.log_probability for hypothesis in found]))) < 1
    model = Model(stored, LoadOptions())
    assert model.predict(WORDS, batch_size=1) == model.predict(WORDS, batch_size=64)


@pytest.mark.parametrize("gpu_bytes", [1, 2**37])
def test_batches_sized_for_a_gpu_give_the_same_answers(reverse_folder, reversals, monkeypatch, gpu_bytes):
    def answers():
        model, words = pairwright.load(reverse_folder, engine="torch"), [word for word, _ in reversals[:40]]
        return [(answer.text, answer.alignment) for ask in (model.nbest, model.sample) for (answer,) in ask(words, 1)]

    expected = answers()
    monkeypatch.setattr(TorchEngine, "gpu_bytes", gpu_bytes)
    assert answers() == expected
