"""Leaving out of a step's output layer most of the tokens that are never in a target.

In a vocabulary for two languages they are about two fifths of the tokens, and the output layer is half of the work.
"""

from dataclasses import dataclass

import numpy as np

from pairwright.config import RESERVED
from pairwright.training.dataset import Dataset

_SAMPLE_PAIRS = 200_000
_ROUND_TOKENS = 256  # a few sizes, for few kernels
_LEAST_SAVED = 0.2


@dataclass(frozen=True)
class Candidates:
    usual: np.ndarray  # [V]: whether each token is in a target

    def draw(self, source: np.ndarray, target: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The sorted ids for one batch. Copying favours the source's tokens, so those must compete; others fill up."""
        chosen = self.usual.copy()
        chosen[source] = chosen[target] = True
        others = np.flatnonzero(~chosen)
        chosen[random.permutation(others)[: (len(others) - len(chosen)) % _ROUND_TOKENS]] = True
        return np.flatnonzero(chosen)


def find_candidates(dataset: Dataset, size: int) -> Candidates | None:
    """For a vocabulary of `size` tokens that both sides share. None where little would be saved."""
    lengths = dataset.lengths[:_SAMPLE_PAIRS]
    in_target = np.tile([False, True], len(lengths)).repeat(lengths.ravel())
    usual = np.zeros(size, bool)
    usual[RESERVED] = usual[dataset.tokens[: len(in_target)][in_target]] = True
    return Candidates(usual) if usual.sum() + 2 * _ROUND_TOKENS < (1 - _LEAST_SAVED) * size else None
