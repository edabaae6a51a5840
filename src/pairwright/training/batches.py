"""The order in which pairs are trained on. It follows from the seed and the epoch alone, so it can be resumed."""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pairwright.config import END
from pairwright.training.dataset import Dataset
from pairwright.training.preparation import TrainingData
from pairwright.training.recipe import Recipe

if TYPE_CHECKING:
    from torch import Tensor

# In bfloat16, torch compiles a kernel for every new shape, in 2 ms and 0.7 MB. So shapes are kept to a few round ones.
_ROUND_SOURCE_TOKENS, _ROUND_TARGET_TOKENS = 32, 16
_LEAST_ROUND_STEPS = 12  # fewer would be mostly padding
_RELEASED_REPEATS = 3  # they have few epochs left, and those at a low learning rate
_BUCKETS = np.array([size << doubling for doubling in range(20) for size in (8, 12)])


class Shard(NamedTuple):
    """Pairs of about one length, which one thread works on. A step has one or several."""

    dataset: Dataset
    rows: np.ndarray

    @property
    def work(self) -> int:
        source, target = self.dataset.lengths[self.rows].max(0).tolist()
        return (source + 3 * target) * len(self.rows)

    def arrays(self, *, rounded: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The source [S, B], the target [T, B] and the source's lengths [B]; `rounded` pads to a round shape."""
        lengths = self.dataset.lengths[self.rows].astype(np.int64)
        source, target = lengths.max(0).tolist()
        if rounded:
            source = _round_length(source, len(self.rows), _ROUND_SOURCE_TOKENS)
            target = _round_length(target - 1, len(self.rows), _ROUND_TARGET_TOKENS) + 1
        return self.dataset.padded(self.rows, 0, source), self.dataset.padded(self.rows, 1, target), lengths[:, 0]

    @property
    def target_tokens(self) -> int:
        return int(self.dataset.lengths[self.rows, 1].sum()) - len(self.rows)


def _round_length(length: int, pairs: int, tokens: int) -> int:
    """Towards a multiple of `tokens` in all, as far as a little padding goes."""
    unit = min(tokens // math.gcd(tokens, pairs), 2 ** bisect((12, 18, 64, 128), length))
    return length + -length % unit


def bucket(sizes: np.ndarray | float) -> np.ndarray:
    """Each rounded up to 8, 12, 16, 24, 32, 48, ...: the lengths and batch sizes that a GPU works in."""
    return np.asarray(_BUCKETS[_BUCKETS.searchsorted(sizes)])


def cut_into_shards(
    dataset: Dataset, rows: np.ndarray, tokens: int, pairs: int | None = None, *, bucketed: bool = False
) -> list[Shard]:
    """Group `rows` by length, keeping their order otherwise, in shards of `pairs` pairs or about `tokens` tokens."""
    source, target = dataset.lengths[rows].T.astype(np.int64)
    if bucketed:
        source, target = bucket(source), bucket(target - 1) + 1
    # Source lengths go up and down in turn, so that they also match where the target length changes.
    order = np.argsort((target << 20) + np.where(target % 2, source, -source), kind="stable")
    rows, longer = rows[order], np.maximum(source, target - 1)[order]
    shards, start = [], 0
    while start < len(rows):
        size = pairs or _pairs_that_fit(tokens, longer[start : start + _pairs_that_fit(tokens, longer[start])].max())
        if bucketed and not pairs and size >= _BUCKETS[0]:
            size = int(bucket(size * 0.82))  # the nearest
        shards.append(Shard(dataset, rows[start : start + size]))
        start += size
    return shards


def _pairs_that_fit(tokens: int, length: int) -> int:
    pairs = max(1, tokens / int(length))
    unit = 2 ** bisect((4, 7, 14, 56), pairs)  # round batch sizes, for fewer shapes
    return unit * round(pairs / unit)


@dataclass
class Stream:
    """One network's steps, epoch after epoch."""

    data: TrainingData
    recipe: Recipe
    member: int
    epoch: int = 0
    position: int = 0
    released_after: int | None = None
    """The last epoch without the held-out pairs."""
    _steps: list[list[Shard]] = field(default_factory=list)

    @property
    def epochs_done(self) -> float:
        return self.epoch + min(1, self.position / len(self._planned()))

    def next_step(self) -> list[Shard]:
        if self.position >= len(self._planned()):
            self.epoch, self.position, self._steps = self.epoch + 1, 0, []
        self.position += 1
        return self._planned()[self.position - 1]

    def _planned(self) -> list[list[Shard]]:
        if self._steps:
            return self._steps
        recipe, dataset, real = self.recipe, self.data.dataset, self.data.real_pairs
        random = np.random.default_rng([recipe.seed, self.member, self.epoch])
        rows = np.arange(real) if self.data.weights is None else random.choice(real, real, p=self.data.weights)
        synthetic = real + random.permutation(self.data.synthetic_pairs)[: int(recipe.synthetic * real)]
        if self.released_after is not None and self.epoch > self.released_after:
            held_out = np.arange(len(dataset) - self.data.held_out_pairs, len(dataset))
            rows = np.concatenate([rows, held_out.repeat(_RELEASED_REPEATS)])
        rows = random.permutation(np.concatenate([rows, synthetic]))
        pairs = recipe.batch_pairs and max(1, recipe.batch_pairs // recipe.shards)
        cut = partial(
            cut_into_shards, tokens=recipe.batch_tokens // recipe.shards, pairs=pairs, bucketed=recipe.bucketed
        )
        shards = [shard for part in np.array_split(rows, self._rounds()) for shard in cut(dataset, part)]
        # The shards of a step are of about one size, or threads would wait for each other.
        shards = [shards[index] for index in random.permutation(len(shards))]
        for start in range(0, len(shards), window := 32 * recipe.shards):
            shards[start : start + window] = sorted(shards[start : start + window], key=lambda shard: shard.work)
        steps = [shards[start : start + recipe.shards] for start in range(0, len(shards), recipe.shards)]
        self._steps = [steps[index] for index in random.permutation(len(steps))]
        return self._steps

    def _rounds(self) -> int:
        """The parts of an epoch that are sorted by length apart, or all copies of a pair would meet in one step."""
        if self.data.weights is None:
            return 1
        steps = self.data.epoch_tokens * (1 + self.recipe.synthetic) / self.recipe.batch_tokens
        return max(1, int(min(1 / self.data.distinct_share, steps / _LEAST_ROUND_STEPS)))


def drop_tokens[Array: (np.ndarray, Tensor)](
    sides: Sequence[Array], rates: Sequence[float], draw: Callable[..., Array]
) -> list[Array]:
    """Hide a share of each side's real tokens behind the padding's embedding. `draw(shape)` is uniform."""
    return [
        tokens * ((draw(tokens.shape) >= rate) | (tokens <= END)) if rate else tokens
        for tokens, rate in zip(sides, rates, strict=True)
    ]
