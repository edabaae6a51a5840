"""All that search knows of a network."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from pairwright.config import PAD

Arrays = Sequence[Any]
"""NumPy arrays or torch tensors. Search does only what both can do, so they stay wherever the engine put them."""

RULED_OUT = -1e4
"""Added to the logits of tokens that are never an output."""


class Engine(Protocol):
    target_size: int
    gpu_bytes: int = 0
    """On a GPU, its memory for each member of the ensemble."""

    def put(self, array: np.ndarray) -> Any:
        """Move an array to where the engine computes."""
        return array

    def fetch(self, array: Any) -> np.ndarray:
        return array

    def start(self, source: np.ndarray, lengths: np.ndarray) -> tuple[Arrays, Arrays]:
        """Encode `source` [S, B]. Returns the state, each part [1, B, ...], and the memory, each part [B, ...]."""

    def step(self, tokens: Any, state: Arrays, memory: Arrays) -> tuple[Any, Arrays]:
        """After `tokens` [K, B]: the log-probabilities [K, B, V] and the state, each part [K, B, ...]."""

    def attend(self, tokens: Any, state: Arrays, memory: Arrays) -> tuple[Any, Arrays]:
        """`step`, giving the attention [B, heads, K, S], or None, in place of the log-probabilities."""

    def best(self, tokens: Any, state: Arrays, memory: Arrays, k: int) -> tuple[Any, Any, Arrays]:
        """`step`, giving only the log-probabilities and ids of the `k` likeliest tokens, best first. [K, B, k]"""


class Hypothesis(NamedTuple):
    tokens: list[int]
    """Without the end mark."""
    log_probability: float
    ended: bool = True
    """False for an output that was stopped at its length limit."""

    def score(self, length_penalty: float) -> float:
        return self.log_probability / (len(self.tokens) + self.ended) ** length_penalty


def pad(sequences: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    """Tokens [length, B] and lengths [B]."""
    lengths = [len(sequence) for sequence in sequences]
    tokens = np.full((max(lengths), len(sequences)), PAD)
    for column, sequence in enumerate(sequences):
        tokens[: len(sequence), column] = sequence
    return tokens, np.array(lengths)
