"""The traced graphs against the modules that they were traced from."""

import random

import numpy as np
import pytest

from pairwright.config import LoadOptions
from pairwright.engines import open_engine
from pairwright.predictor import Model
from pairwright.search.engine import pad

rng = random.Random(0)
WORDS = ["".join(rng.choices("abcdefghijklmnop", k=rng.randint(1, 12))) for _ in range(30)]


def two_steps(stored, **options):
    engine, _ = open_engine(stored, LoadOptions(**options), None)
    state, memory = engine.start(*pad([[4, 5, 6, 7, 8, 3], [9, 3], [10, 11, 12, 3]]))
    *_, state = engine.step(np.full((1, 3), 2), state, memory)
    beams = np.zeros((4, 3), int), np.arange(3)[None]
    return engine.step(np.arange(4, 16).reshape(4, 3), [part[beams] for part in state], memory)[:2]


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
