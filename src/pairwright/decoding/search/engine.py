"""All that search knows of a network."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple, Protocol

import numpy as np

from pairwright.config import END, PAD
from pairwright.decoding.search.beam import Found, Settings, Sources


class Engine(Protocol):
    """States and memories are nested tuples or dictionaries of arrays, which stay wherever the engine put them."""

    target_size: int
    gpu_bytes: int = 0
    """On a GPU, its memory for each member of the ensemble."""

    def put(self, array: np.ndarray) -> Any:
        """Move an array to where the engine computes."""
        return array

    def fetch(self, array: Any) -> np.ndarray:
        return array

    def search(self, sources: Sources, settings: Settings) -> Found:
        """`beam_search`, from and to NumPy arrays."""

    def start(self, source: np.ndarray, lengths: np.ndarray) -> tuple[Any, Any]:
        """Encode `source` [S, B]. Returns the state, each part [1, B, ...], and the memory, each part [B, ...]."""

    def step(self, tokens: np.ndarray, state: Any, memory: Any) -> tuple[Any, Any]:
        """After `tokens` [1, B]: the log-probabilities [1, B, V] and the state."""

    def attend(self, tokens: np.ndarray, state: Any, memory: Any) -> tuple[Any, Any]:
        """`step`, giving the attention weights [B, heads, 1, S], or None, in place of the log-probabilities."""


class Hypothesis(NamedTuple):
    tokens: list[int]
    """Without the end token."""
    log_probability: float
    ended: bool = True
    """False for an output that was stopped at its length limit."""

    @classmethod
    def of(cls, written: list[int], log_probability: float) -> Hypothesis:
        if written[-1] == END:
            return cls(written[:-1], log_probability)
        return cls(written, log_probability, ended=False)

    def score(self, length_penalty: float) -> float:
        return self.log_probability / (len(self.tokens) + self.ended) ** length_penalty


def pad(sequences: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    """Tokens [length, B] and lengths [B]."""
    tokens = np.array(list(zip_longest(*sequences, fillvalue=PAD)), np.int64)
    return tokens, np.array([len(sequence) for sequence in sequences])


def best_outputs(
    engine: Engine, sources: Sequence[Sequence[int]], limits: Sequence[int], beam: int, n: int, length_penalty: float
) -> list[list[Hypothesis]]:
    """Up to `n` outputs each. The runners-up have a search of their own, so `n` never changes the first."""
    inputs = Sources(*pad(sources), np.array(limits), ceilings=np.full(len(sources), np.inf, np.float32))
    best = engine.search(inputs, Settings.choose(beam, 1, length_penalty))
    outputs = _hypotheses(best)
    if n > 1:
        others = engine.search(inputs._replace(ceilings=best.ranks[:, 0]), Settings.choose(beam, n, length_penalty))
        for found, runners_up in zip(outputs, _hypotheses(others), strict=True):
            found += [other for other in runners_up if other.ended and other.tokens != found[0].tokens][: n - 1]
    return outputs


def _hypotheses(found: Found) -> list[list[Hypothesis]]:
    return [
        [
            Hypothesis.of(tokens[:size], log_probability)
            for tokens, size, log_probability, rank in zip(*of_source, strict=True)
            if rank > -math.inf
        ]
        for of_source in zip(*(part.tolist() for part in found), strict=True)
    ]
