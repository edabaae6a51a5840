"""The traced graphs against the modules that they were traced from."""

import random
from dataclasses import replace

import numpy as np
import pytest

import pairwright
from pairwright.config import LoadOptions
from pairwright.decoding.engines import open_engine
from pairwright.decoding.engines.torch_engine import TorchEngine
from pairwright.decoding.search.engine import pad
from pairwright.files import Pair
from pairwright.model import Model
from pairwright.storage import shortlist
from pairwright.storage.folder import SHORTLIST
from pairwright.training.finish import assemble

rng = random.Random(0)
WORDS = ["".join(rng.choices("abcdefghijklmnop", k=rng.randint(1, 12))) for _ in range(30)]


def two_steps(stored, **options):
    engine, _ = open_engine(stored, LoadOptions(**options), None)
    state, memory = engine.start(*pad([[4, 5, 6, 7, 8, 3], [9, 3], [10, 11, 12, 3]]))
    *_, state = engine.step(np.full((1, 3), 2), state, memory)
    beams = np.zeros((4, 3), int), np.arange(3)[None]
    arguments = np.arange(4, 16).reshape(4, 3), [part[beams] for part in state], memory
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


def test_a_shortlist_keeps_the_scores_of_its_tokens_and_each_source_has_its_own(
    random_network, variant, random_model, monkeypatch
):
    monkeypatch.setattr(shortlist, "_HEAD", 9)
    pairs = [Pair("abcdefgh", "abcdefgh")] * 3 + [Pair(letter, letter) for letter in "ijklmnop"]
    stored = assemble(random_network, variant, random_model.vocabulary, pairs, shortlist=True)
    without_shortlist = {name: file for name, file in stored.files.items() if name != SHORTLIST}
    short, _ = open_engine(stored, LoadOptions(), None)
    sources, start = pad([[4, 12, 13, 12, 3], [19, 3]]), np.full((1, 2), 2)
    log_probs, ids, _ = short.best(start, *short.start(*sources), 8)
    every, *_ = short.step(start, *short.start(*sources))
    for column, tail in enumerate([{12, 13}, {19}]):
        listed = sorted({*range(3, 12), *tail}, key=lambda token: -every[0, column, token])[:8]
        if variant.members == 1:  # members are mixed after each has been normalised
            assert ids[0, column].tolist()[:3] == listed[:3]
            assert np.ptp(log_probs[0, column] - every[0, column, ids[0, column]]) < 0.2
        assert set(ids[0, column].tolist()) <= {*range(3, 12), *tail}
    if variant.arch == "attention":
        np.testing.assert_allclose(
            two_steps(stored)[1], two_steps(replace(stored, files=without_shortlist))[1], atol=1e-6
        )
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
