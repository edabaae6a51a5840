"""What training minimises."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairwright.config import PAD
from pairwright.nn.kernels.fused_loss import FusedLoss, Rows

_FRAMES = 3  # the most target tokens that one source token can stand for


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


def ctc_loss(encoded: Tensor, lengths: Tensor, output: nn.Linear, targets: Tensor) -> Tensor:
    """How badly the encoder's outputs [S, B, E] spell `targets` [T, B] with no decoder (Graves et al. 2006), summed.

    It makes each source token say what it stands for, where a decoder could learn a few words by heart. A target that
    is too long to be spelt adds nothing.
    """
    # Each frame reads the same vector rotated further, so this loss needs no weights of its own.
    frames = torch.stack([encoded.roll(1 + frame, -1) for frame in range(_FRAMES)], 1).flatten(0, 1)
    log_probs = output(frames).float().log_softmax(-1)  # [S * frames, B, V]
    log_probs, targets, lengths = log_probs.cpu(), targets.cpu(), lengths.cpu()  # not every device has this loss
    sizes = (targets != PAD).sum(0)
    return F.ctc_loss(log_probs, targets.T, lengths * _FRAMES, sizes, blank=PAD, reduction="sum", zero_infinity=True)
