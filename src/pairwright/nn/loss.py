"""The output layer and the cross-entropy in one pass over the logits."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairwright.config import PAD


def output_loss(features: Tensor, output: nn.Linear, targets: Tensor, smoothing: float) -> Tensor:
    """The negative log-likelihood of `targets` [T, B], summed over all but padding.

    Its gradient is that of the loss with label smoothing, whose value nobody reads.
    """
    return _OutputLoss.apply(features.flatten(0, 1), output.weight, output.bias, targets.reshape(-1, 1), smoothing)


class _OutputLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        real = targets != PAD  # [N, 1]
        logits = F.linear(features, weight, bias)  # [N, V]
        d_logits = torch.softmax(logits, -1, out=logits)
        right = d_logits.gather(1, targets).float()
        spread = smoothing / len(weight)
        if smoothing:
            d_logits.sub_(spread)
        d_logits.scatter_(1, targets, (right - spread - (1 - smoothing)).to(d_logits.dtype))
        ctx.save_for_backward(features, weight, d_logits, real)
        return -(right.clamp_min(1e-37).log() * real).sum()

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        features, weight, d_logits, real = ctx.saved_tensors
        # Rows are scaled on the narrow side of each product, never on the logits.
        scale = (real * d_loss).to(features.dtype)
        return (d_logits @ weight) * scale, d_logits.T @ (features * scale), (scale.T @ d_logits)[0], None, None
