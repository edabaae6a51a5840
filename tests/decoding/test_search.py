"""Search against exhaustive enumeration, on an engine whose probabilities are a seeded function of the whole prefix."""

from collections import Counter
from functools import cache
from itertools import product

import numpy as np
import pytest
import torch

from pairwright.config import END, START
from pairwright.decoding.engines.torch_engine import TorchEngine
from pairwright.decoding.search.engine import best_outputs
from pairwright.decoding.search.single import force, sample
from pairwright.nn.seq2seq import Stepped
from pairwright.storage.graphs import RULED_OUT

LETTERS = (4, 5, 6)
SOURCES = [[source] * (1 + source % 3) for source in range(4, 16)]


@cache
def distribution(code):
    logits = np.random.default_rng(code).normal(size=7) * 1.5
    logits[:END] = RULED_OUT
    return (logits - np.logaddexp.reduce(logits)).astype(np.float32)


class Scripted(TorchEngine):
    """The state spells the prefix in base 10, and the memory is the source."""

    def __init__(self):
        self.device, self.target_size, self.rows = torch.device("cpu"), 7, 0

    def start(self, source, lengths):
        return torch.zeros(1, len(lengths), dtype=torch.int64), self.put(source)[0]

    def _step(self, tokens, state, memory):
        prefixes = state * 10 + self.put(tokens)
        self.rows += len(memory)
        codes = (prefixes[0] * 100 + memory).tolist()
        return Stepped(self.put(np.array([[distribution(code) for code in codes]])), prefixes, None)


def after(source, prefix):
    return distribution(int("".join(map(str, [START, *prefix]))) * 100 + source[0])


def log_probability(source, output):
    return sum(float(after(source, output[:at])[token]) for at, token in enumerate([*output, END]))


def exhaustive(source, longest, penalty):
    outputs = [list(output) for length in range(1, longest + 1) for output in product(LETTERS, repeat=length)]
    return sorted(outputs, key=lambda output: -log_probability(source, output) / (len(output) + 1) ** penalty)


@pytest.mark.parametrize("n", [1, 7, 500])
def test_a_wide_beam_finds_what_exhaustive_search_finds(n):
    limits = [3 + index % 3 for index in range(len(SOURCES))]
    for source, limit, found in zip(SOURCES, limits, best_outputs(Scripted(), SOURCES, limits, 500, n, 0), strict=True):
        assert [hypothesis.tokens for hypothesis in found] == exhaustive(source, limit - 1, 0)[:n]
        assert [h.log_probability for h in found] == pytest.approx([log_probability(source, h.tokens) for h in found])


def test_a_length_penalty_ranks_as_exhaustive_search_does():
    results = best_outputs(Scripted(), SOURCES, [4] * 12, 200, 200, 1)
    for source, found in zip(SOURCES, results, strict=True):
        ranked = exhaustive(source, 3, 1)
        # The search may settle on a best that a longer output would have beaten; all below it must be there.
        assert [hypothesis.tokens for hypothesis in found] == ranked[ranked.index(found[0].tokens) :]
    assert (
        sum(found[0].tokens == exhaustive(source, 3, 1)[0] for source, found in zip(SOURCES, results, strict=True)) > 6
    )


@pytest.mark.parametrize("beam", [2, 5])
def test_the_best_depends_on_neither_the_batch_nor_n(beam):
    together = best_outputs(Scripted(), SOURCES, [9] * 12, beam, beam, 1)
    for source, found in zip(SOURCES, together, strict=True):
        assert best_outputs(Scripted(), [source], [9], beam, 1, 1) == [found[:1]]
        scores = [hypothesis.score(1) for hypothesis in found]
        assert scores == sorted(scores, reverse=True)
        assert len({tuple(hypothesis.tokens) for hypothesis in found}) == len(found)


def test_the_network_reads_only_hypotheses_that_are_near_the_best():
    """At the second step, those are the first tokens that are at least a third as likely as the likeliest."""
    engine = Scripted()
    best_outputs(engine, SOURCES, [2] * 12, 3, 1, 0)
    near = sum((after(source, [])[4:] > after(source, [])[4:].max() - np.log(3)).sum() for source in SOURCES)
    assert len(SOURCES) < near == engine.rows - len(SOURCES) < 3 * len(SOURCES)


def test_greedy_takes_the_likeliest_token_and_stops_at_the_limit():
    found = best_outputs(Scripted(), SOURCES, [4] * 12, 1, 1, 1)
    for source, (hypothesis,) in zip(SOURCES, found, strict=True):
        expected = [max(LETTERS, key=after(source, []).__getitem__)]
        while len(expected) < 4 and (token := after(source, expected).argmax()) != END:
            expected.append(token)
        assert (hypothesis.tokens, hypothesis.ended) == (expected, len(expected) < 4)


def test_forcing_gives_the_probability_of_each_target():
    targets = [[4], [5, 6, 4], [], [6, 6]]
    expected = [log_probability(*pair) for pair in zip(SOURCES, targets, strict=False)]
    assert force(Scripted(), SOURCES[:4], targets) == pytest.approx(expected)


@pytest.mark.parametrize(("temperature", "top_p"), [(1, 1), (2, 1), (3, 0.7)])
def test_samples_follow_the_distribution(temperature, top_p):
    seeds = [[seed] for seed in range(3000)]
    drawn = Counter(h.tokens[0] for h in sample(Scripted(), [[4]] * 3000, [1] * 3000, seeds, temperature, top_p))
    weights = np.exp(after([4], [])[4:] / temperature)
    weights /= weights.sum()
    weights *= [weights[weights > weight].sum() < top_p for weight in weights]
    assert (weights == 0).any() == (top_p < 1)
    assert [drawn[token] / 3000 for token in LETTERS] == pytest.approx(weights / weights.sum(), abs=0.03)
