"""A network's weights, and how a gradient moves them: AdamW, Muon for its matrices, and a running average."""

from collections.abc import Iterator
from itertools import groupby

import torch
from torch import Tensor

from pairwright.nn import Seq2Seq
from pairwright.training import muon
from pairwright.training.forks import shared
from pairwright.training.recipe import Recipe

MAX_GRADIENT_NORM = 1.0


class Optimiser:
    """Holds each vector as one flat 32-bit tensor, so that an update is a few long passes that workers can split.

    The network's own parameters become views of `working`, a copy of the weights in the precision of training.
    """

    def __init__(self, network: Seq2Seq, recipe: Recipe, dtype: torch.dtype, device: torch.device) -> None:
        self.recipe = recipe
        matrices = muon.hidden_matrices(network) if recipe.optimiser == "muon" else set()

        def place(parameter: Tensor) -> tuple[int, ...]:
            """Muon's matrices come first, by shape. Odd sizes come last, so that the rest have aligned addresses."""
            return (-1, *parameter.shape) if parameter in matrices else (parameter.numel() % 32 > 0,)

        named = sorted(network.named_parameters(), key=lambda entry: place(entry[1]))
        self.names, self.parameters = [name for name, _ in named], [parameter for _, parameter in named]
        shapes = (parameter.shape for parameter in self.parameters if parameter in matrices)
        self._stacks = [torch.Size([len(list(alike)), *shape]) for shape, alike in groupby(shapes)]
        self.weights = shared(torch.cat([parameter.detach().flatten() for parameter in self.parameters]).to(device))
        self.gradient, self.mean, self.variance = (shared(torch.zeros_like(self.weights)) for _ in range(3))
        self.average = shared(self.weights) if recipe.averaging else self.weights
        self.working = self.weights if dtype == torch.float32 else shared(self.weights.to(dtype))
        network.to(device, dtype)
        for parameter, view in zip(self.parameters, self.views(self.working).values(), strict=True):
            parameter.data = view

    def views(self, flat: Tensor) -> dict[str, Tensor]:
        """A flat vector as the network's named parameters."""
        parts = flat.split([parameter.numel() for parameter in self.parameters])
        return {name: part.view(p.shape) for name, p, part in zip(self.names, self.parameters, parts, strict=True)}

    def part(self, worker: int, workers: int, start: int = 0) -> slice:
        """A worker's share of a flat vector, from `start` on."""
        size = -(-(len(self.weights) - start) // (64 * workers)) * 64
        return slice(start + worker * size, start + (worker + 1) * size)

    def update(self, worker: int, workers: int, step: int, learning_rate: float, norm: float) -> None:
        """Move a worker's share of the weights along `gradient`, whose norm is `norm`. The first `step` is 1."""
        device, shrink = self.weights.device, max(1, norm / MAX_GRADIENT_NORM)
        parts = [self.part(worker, workers, sum(stack.numel() for stack in self._stacks))]
        divisor = torch.tensor(shrink, device=device) if shrink > 1 else None
        self.adamw(parts[0], torch.tensor(float(step), device=device), learning_rate, divisor)
        for part, shape in self._matrices(worker, workers):
            self._muon(part, shape, learning_rate, shrink)
            parts.append(part)
        if rate := self.recipe.averaging_rate_at(step):
            for part in parts:
                self.average[part].lerp_(self.weights[part], rate)

    def adamw(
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

    def _muon(self, part: slice, shape: torch.Size, rate: float, shrink: float) -> None:
        gradient, momentum = self.gradient[part].div_(shrink).view(-1, *shape), self.mean[part].view(-1, *shape)
        direction = muon.step_direction(gradient, momentum, self.working.dtype)
        self.weights[part].mul_(1 - rate * self.recipe.weight_decay).sub_(direction.flatten(), alpha=rate)
        self.working[part].copy_(self.weights[part])

    def _matrices(self, worker: int, workers: int) -> Iterator[tuple[slice, torch.Size]]:
        """A worker's share of Muon's matrices, by shape. It is one run of them, as each shape has an overhead."""
        total, start = sum(stack.numel() for stack in self._stacks), 0
        for stack in self._stacks:
            size = stack[1:].numel()
            bounds = (round((total * share / workers - start) / size) for share in (worker, worker + 1))
            first, last = (min(max(bound, 0), stack[0]) for bound in bounds)
            if last > first:
                yield slice(start + first * size, start + last * size), stack[1:]
            start += stack.numel()
