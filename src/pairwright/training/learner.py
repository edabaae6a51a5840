"""One network being trained: it shares each step's work out among the workers, and puts their results together."""

import math
import random
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pairwright.nn import Seq2Seq, noise
from pairwright.training.batches import Shard, drop_tokens
from pairwright.training.candidates import Candidates
from pairwright.training.cluster import Cluster
from pairwright.training.forks import shared
from pairwright.training.objective import Batch, loss_and_gradients, loss_and_hits
from pairwright.training.optimiser import Optimiser
from pairwright.training.recipe import Recipe
from pairwright.training.workers import Workers


class Assessment(NamedTuple):
    loss: float
    """Negative log-likelihood of a target token."""
    accuracy: float
    """Percentage of target tokens that are the network's first choice."""


class Learner:
    """All workers read the one network at once, and each shard's gradient has a vector of its own."""

    def __init__(
        self,
        network: Seq2Seq,
        recipe: Recipe,
        dtype: torch.dtype,
        cluster: Cluster,
        member: int = 0,
        candidates: Candidates | None = None,
    ) -> None:
        self.network, self.recipe, self.cluster, self.member = network.train(), recipe, cluster, member
        self.optimiser = Optimiser(network, recipe, dtype, cluster.device)
        self._candidates = candidates
        self._round_shapes = dtype == torch.bfloat16 and cluster.device.type == "cpu"
        self._shard_gradients = [self.optimiser.gradient] if dtype == torch.float32 else []  # which spares a copy
        while len(self._shard_gradients) < recipe.shards / cluster.size:
            self._shard_gradients.append(shared(torch.zeros_like(self.optimiser.working)))
        self._gradient_views = [list(self.optimiser.views(flat).values()) for flat in self._shard_gradients]

    def take_step(self, shards: Sequence[Shard], step: int, learning_rate: float, workers: Workers) -> float:
        """Returns this process's share of the mean loss. A step whose gradient is not finite changes nothing."""
        loss, norm = self.find_gradient(shards, step, workers)
        if not math.isfinite(norm):
            return math.nan
        update = partial(
            self.optimiser.update, workers=workers.count, step=step + 1, learning_rate=learning_rate, norm=norm
        )
        workers.map(update, range(workers.count))
        return loss

    def find_gradient(self, shards: Sequence[Shard], step: int, workers: Workers) -> tuple[float, float]:
        """Give the optimiser the gradient of the mean loss over all `shards`. Returns the loss and its norm."""
        tokens = sum(shard.target_tokens for shard in shards)
        mine = list(enumerate(shards))[self.cluster.rank :: self.cluster.size]
        loss = sum(workers.map(partial(self._differentiate, step, tokens), mine))
        parts = [self.optimiser.part(worker, workers.count) for worker in range(workers.count)]
        square = sum(workers.map(partial(self._add_up, len(mine)), parts))
        if self.cluster.size > 1:
            gradient = self.optimiser.gradient
            self.cluster.add_up(gradient)
            square = gradient.dot(gradient).item()
        return loss, math.sqrt(square)

    def assess(self, weights: Tensor, shards: Sequence[Shard], workers: Workers) -> Assessment:
        """Measure the network with these flat `weights`, and the true tokens fed in."""
        working = self.optimiser.working
        before = working.clone()
        working.copy_(weights)
        workers.map(self._set_training, [False] * workers.count)
        try:
            loss, hits = np.sum(workers.map(self._measure, shards), 0) / sum(shard.target_tokens for shard in shards)
        finally:
            working.copy_(before)
        workers.map(self._set_training, [True] * workers.count)
        return Assessment(float(loss), 100 * float(hits))

    def wait(self) -> None:
        """Return once the steps that were taken have changed the weights."""

    def _differentiate(self, step: int, step_tokens: int, numbered: tuple[int, Shard]) -> float:
        index, shard = numbered
        seed = [self.recipe.seed, self.member, step, index]
        source, target, lengths = shard.arrays(rounded=self._round_shapes)
        generator = np.random.default_rng(seed)
        source, fed = drop_tokens((source, target), self.recipe.hidden_shares, generator.random)
        among = [self._candidates.draw(source, target, generator)] if self._candidates else []
        batch = self._batch(source, fed, lengths, target[1:], *among)
        with noise.drawn_from(random.Random(str(seed))):
            loss, gradients = loss_and_gradients(
                self.network, self.optimiser.parameters, batch, self.recipe, step_tokens
            )
        torch._foreach_copy_(self._gradient_views[index // self.cluster.size], gradients)
        return loss.item()

    def _add_up(self, shards: int, part: slice) -> float:
        """Sum one part of the first `shards` gradients. Returns its squared norm."""
        total = self._shard_gradients[0][part]
        if not shards:
            total.zero_()
        for other in self._shard_gradients[1:shards]:
            total += other[part]
        gradient = self.optimiser.gradient[part].copy_(total)
        return gradient.dot(gradient).item()

    def _set_training(self, training: bool) -> None:
        self.network.train(training)

    def _measure(self, shard: Shard) -> tuple[float, float]:
        source, target, lengths = shard.arrays(rounded=self._round_shapes)
        return loss_and_hits(self.network, self._batch(source, target, lengths, target[1:]))

    def _batch(self, *arrays: np.ndarray) -> Batch:
        return Batch(*(torch.from_numpy(array).to(self.cluster.device) for array in arrays))
