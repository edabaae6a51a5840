"""One network being trained: its gradient, its update and its averaged weights."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pairwright.config import PAD
from pairwright.nn import Seq2Seq, noise
from pairwright.nn.loss import output_loss
from pairwright.training import muon
from pairwright.training.batches import Shard, drop_tokens
from pairwright.training.cluster import Cluster, Workers
from pairwright.training.recipe import Recipe

MAX_GRADIENT_NORM = 1.0
VECTORS = ("weights", "mean", "variance", "average", "best")


class Assessment(NamedTuple):
    loss: float
    """Negative log-likelihood of a target token."""
    accuracy: float
    """Percentage of target tokens that are the network's first choice."""


class Learner:
    """Holds each of `VECTORS` as one flat 32-bit tensor, so that an update is a few long passes.

    The network itself is a working copy in the precision of training, which all threads read at once.
    """

    def __init__(self, network: Seq2Seq, recipe: Recipe, dtype: torch.dtype, cluster: Cluster, member: int = 0) -> None:
        self.recipe, self.cluster, self.member = recipe, cluster, member
        matrices = muon.hidden_matrices(network) if recipe.optimiser == "muon" else set()

        def place(parameter: Tensor) -> tuple[int, ...]:
            """Muon's matrices come first, by shape. Odd sizes come last, so that the rest have aligned addresses."""
            return (-1, *parameter.shape) if parameter in matrices else (parameter.numel() % 32 > 0,)

        self.parameters = dict(sorted(network.named_parameters(), key=lambda entry: place(entry[1])))
        shapes = (parameter.shape for parameter in self.parameters.values() if parameter in matrices)
        self._stacks = [torch.Size([len(list(alike)), *shape]) for shape, alike in groupby(shapes)]
        self.weights = torch.cat([p.detach().flatten() for p in self.parameters.values()]).to(cluster.device)
        self.mean, self.variance = torch.zeros_like(self.weights), torch.zeros_like(self.weights)
        self.average = self.weights.clone() if recipe.averaging else self.weights
        self.best, self.least_error = self.weights.clone(), math.inf
        self.network, self.working = network.to(cluster.device, dtype).train(), self.weights.to(dtype)
        for parameter, view in zip(self.parameters.values(), self.views(self.working).values(), strict=True):
            parameter.data = view
        self._round_shapes = dtype == torch.bfloat16 and cluster.device.type == "cpu"
        shards = math.ceil(recipe.shards / cluster.size)
        self._shard_gradients = [torch.zeros_like(self.working) for _ in range(shards)]
        self._gradient_views = [list(self.views(flat).values()) for flat in self._shard_gradients]
        self.gradient = self._shard_gradients[0].float()

    def views(self, flat: Tensor) -> dict[str, Tensor]:
        parts = flat.split([parameter.numel() for parameter in self.parameters.values()])
        return {name: part.view(p.shape) for (name, p), part in zip(self.parameters.items(), parts, strict=True)}

    def take_step(self, shards: Sequence[Shard], step: int, learning_rate: float, workers: Workers) -> float:
        """Returns this process's share of the mean loss. A step whose gradient is not finite changes nothing."""
        loss, norm = self.find_gradient(shards, step, workers)
        if not math.isfinite(norm):
            return math.nan
        count, shrink = (torch.tensor(x, device=self.cluster.device) for x in (step + 1.0, norm / MAX_GRADIENT_NORM))
        rest = self._parts(workers, sum(stack.numel() for stack in self._stacks))

        def update(worker: int) -> None:
            parts = [rest[worker]]
            self._update(rest[worker], count, learning_rate, shrink if norm > MAX_GRADIENT_NORM else None)
            for part, shape in self._matrices(worker, workers.count):
                self._update_matrices(part, shape, learning_rate, max(1, norm / MAX_GRADIENT_NORM))
                parts.append(part)
            if rate := self.recipe.averaging_rate_at(step + 1):
                for part in parts:
                    self.average[part].lerp_(self.weights[part], rate)

        workers.map(update, range(workers.count))
        return loss

    def find_gradient(self, shards: Sequence[Shard], step: int, workers: Workers) -> tuple[float, float]:
        """Set `gradient` to that of the mean loss over all `shards`. Returns the loss and the gradient's norm."""
        tokens = sum(shard.target_tokens for shard in shards)
        mine = range(self.cluster.rank, len(shards), self.cluster.size)
        loss = sum(workers.map(lambda index: self._differentiate(shards[index], index, step, tokens), mine))

        def gather(part: slice) -> float:
            total, *others = (flat[part] for flat in self._shard_gradients)
            for other in others[: max(0, len(mine) - 1)]:
                total += other
            gradient = self.gradient[part].copy_(total if mine else total.zero_())
            return gradient.dot(gradient).item()

        square = sum(workers.map(gather, self._parts(workers)))
        if self.cluster.size > 1:
            self.cluster.add_up(self.gradient)
            square = self.gradient.dot(self.gradient).item()
        return loss, math.sqrt(square)

    def assess(self, shards: Sequence[Shard], workers: Workers) -> Assessment:
        """Measure the averaged weights, with the true tokens fed in."""

        @torch.no_grad()
        def measure(shard: Shard) -> tuple[float, float]:
            source, target, lengths = self._tensors(*shard.arrays(rounded=self._round_shapes))
            logits, expected = self.network(source, target, lengths).flatten(0, 1), target[1:].flatten()
            log_probs = logits.log_softmax(-1)
            right = log_probs.gather(1, expected[:, None])[expected != PAD, 0].float()
            return -right.sum().item(), (right >= log_probs.amax(1)[expected != PAD]).sum().item()

        kept = self.weights.clone() if self.working is self.weights else self.weights
        self.working.copy_(self.average)
        self.network.eval()
        try:
            loss, right = np.sum(workers.map(measure, shards), 0) / sum(shard.target_tokens for shard in shards)
        finally:
            self.network.train()
            self.working.copy_(kept)
        return Assessment(float(loss), 100 * float(right))

    def wait(self) -> None:
        """Return once the steps that were taken have changed the weights."""

    def keep_unless_worse(self, error: float, noise: float) -> None:
        """Later weights are the best unless their error is over the least so far by more than the share `noise`."""
        self.least_error = min(self.least_error, error)
        if error <= self.least_error * (1 + noise):
            self.best.copy_(self.average)

    def _differentiate(self, shard: Shard, index: int, step: int, tokens: int) -> float:
        seed = [self.recipe.seed, self.member, step, index]
        source, target, lengths = shard.arrays(rounded=self._round_shapes)
        source, fed = drop_tokens((source, target), self.recipe.hidden_shares, np.random.default_rng(seed).random)
        src, trg, src_lengths, expected = self._tensors(source, fed, lengths, target[1:])
        with noise.drawn_from(random.Random(str(seed))):
            loss, gradients = self._loss_and_gradients(src, trg, src_lengths, expected, tokens)
        torch._foreach_copy_(self._gradient_views[index // self.cluster.size], gradients)
        return loss.item()

    @torch.enable_grad()
    def _loss_and_gradients(
        self, source: Tensor, fed: Tensor, lengths: Tensor, expected: Tensor, tokens: Tensor | int
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        features = self.network.features(source, fed, lengths, self.recipe.teacher_forcing)
        loss = output_loss(features, self.network.decoder.output, expected, self.recipe.smoothing) / tokens
        return loss.detach(), torch.autograd.grad(loss, list(self.parameters.values()), materialize_grads=True)

    def _update(
        self, part: slice, step: Tensor, rate: Tensor | float, shrink: Tensor | None, skip: Tensor | None = None
    ) -> None:
        # The kernel behind torch.optim.AdamW(fused=True), which takes a second to import and one thread at a time.
        torch._fused_adamw_(
            [self.weights[part]],
            [self.gradient[part]],
            [self.mean[part]],
            [self.variance[part]],
            [],
            [step],
            lr=rate,
            beta1=0.9,
            beta2=self.recipe.second_beta,
            weight_decay=self.recipe.weight_decay,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
            grad_scale=shrink,
            found_inf=skip,
        )
        self.working[part].copy_(self.weights[part])

    def _update_matrices(self, part: slice, shape: torch.Size, rate: float, shrink: float) -> None:
        gradient, momentum = self.gradient[part].div_(shrink).view(-1, *shape), self.mean[part].view(-1, *shape)
        direction = muon.step_direction(gradient, momentum, self.working.dtype)
        self.weights[part].mul_(1 - rate * self.recipe.weight_decay).sub_(direction.flatten(), alpha=rate)
        self.working[part].copy_(self.weights[part])

    def _matrices(self, worker: int, workers: int) -> Iterator[tuple[slice, torch.Size]]:
        """A worker's share of each stack of Muon's matrices, and their shape."""
        start = 0
        for index, stack in enumerate(self._stacks):
            turn, size = (worker + index) % workers, stack[1:].numel()  # the odd ones go to each worker in turn
            first, last = (stack[0] * share // workers for share in (turn, turn + 1))
            if last > first:
                yield slice(start + first * size, start + last * size), stack[1:]
            start += stack.numel()

    def _parts(self, workers: Workers, start: int = 0) -> list[slice]:
        size = -(-(len(self.weights) - start) // (64 * workers.count)) * 64
        return [slice(start + worker * size, start + (worker + 1) * size) for worker in range(workers.count)]

    def _tensors(self, *arrays: np.ndarray) -> list[Tensor]:
        return [torch.from_numpy(array).to(self.cluster.device) for array in arrays]
