"""`loss.output_loss`, fast: the output layer and the cross-entropy in one pass over the logits."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from pairwright.config import PAD


class FusedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, activations: Tensor, weight: Tensor, bias: Tensor | None, targets: Tensor, smoothing: float
    ) -> Tensor:
        real = targets != PAD  # [N, 1]
        d_logits = F.linear(activations, weight, bias).softmax(-1)  # [N, V]
        cells = torch.arange(len(targets), device=targets.device)[:, None], targets
        right = d_logits[cells].float()
        spread = smoothing / len(weight)
        if smoothing:
            d_logits.sub_(spread)
        d_logits[cells] = (right - spread - (1 - smoothing)).to(d_logits.dtype)  # scatter_ would copy all to float32
        ctx.save_for_backward(activations, weight, d_logits, real)
        return -(right.clamp_min(1e-37).log() * real).sum()

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        activations, weight, d_logits, real = ctx.saved_tensors
        # Rows are scaled on the narrow side of each product, never on the logits.
        scale = (real * d_loss).to(activations.dtype)
        d_bias = (scale.T @ d_logits)[0] if ctx.needs_input_grad[2] else None
        return (d_logits @ weight) * scale, d_logits.T @ (activations * scale), d_bias, None, None


class Rows(torch.autograd.Function):
    """`table[ids]` for different `ids`. The gradient is gathered too, which is several times as fast as a scatter."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, ids: Tensor) -> Tensor:
        ctx.places = ids.new_full((len(table),), len(ids)).index_copy_(
            0, ids, torch.arange(len(ids), device=ids.device)
        )
        return table.index_select(0, ids)

    @staticmethod
    def backward(ctx: Any, d_rows: Tensor) -> tuple[Tensor, None]:
        return torch.cat([d_rows, torch.zeros_like(d_rows[:1])]).index_select(0, ctx.places), None
