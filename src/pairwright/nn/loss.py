"""What training minimises."""

import torch
from torch import Tensor, nn

from pairwright.nn.kernels.fused_loss import FusedLoss, Rows


def output_loss(
    activations: Tensor, output: nn.Linear, targets: Tensor, smoothing: float, among: Tensor | None = None
) -> Tensor:
    """The cross-entropy of `output(activations)` with `targets` [T, B], summed over all but padding.

    Its gradient is that of the loss with label smoothing, whose value nobody reads. With `among`, sorted ids that
    include the padding and the targets, the other tokens take no part.
    """
    weight: Tensor = output.weight
    bias: Tensor | None = output.bias
    if among is not None:
        weight, bias = Rows.apply(weight, among), bias if bias is None else bias[among]
        targets = torch.searchsorted(among, targets)
    return FusedLoss.apply(activations.flatten(0, 1), weight, bias, targets.reshape(-1, 1), smoothing)
