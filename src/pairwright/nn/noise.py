"""Randomness for training that is cheap, and repeatable however threads interleave."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache

import torch
from torch import Tensor, nn

_source: ContextVar[random.Random | None] = ContextVar("noise", default=None)


@contextmanager
def seeded(seed: str) -> Iterator[None]:
    """In this thread, draw dropout masks and coins from `seed` rather than from torch's global generator."""
    token = _source.set(random.Random(seed))
    try:
        yield
    finally:
        _source.reset(token)


def coin(chance: float) -> bool:
    source = _source.get()
    return (source.random() if source else torch.rand(()).item()) < chance


class Dropout(nn.Dropout):
    """Under `seeded`, a mask is a random window on one long stored mask: drawing afresh costs more than the layer."""

    def forward(self, x: Tensor) -> Tensor:
        source = _source.get()
        if source is None or not self.training or self.p == 0:
            return super().forward(x)
        count = x.numel()
        mask = _long_mask(self.p, max(20, count.bit_length() + 1), x.dtype, x.device)
        start = source.randrange(len(mask) - count)
        return x * mask[start : start + count].view(x.shape)


@lru_cache(maxsize=8)
def _long_mask(p: float, bits: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    kept = torch.rand(2**bits, generator=torch.Generator().manual_seed(0)) >= p
    return (kept / (1 - p)).to(device, dtype)
