"""What training minimises."""

from torch import Tensor, nn

from pairwright.nn.kernels.fused_loss import FusedLoss


def output_loss(activations: Tensor, output: nn.Linear, targets: Tensor, smoothing: float) -> Tensor:
    """The cross-entropy of `output(activations)` with `targets` [T, B], summed over all but padding.

    Its gradient is that of the loss with label smoothing, whose value nobody reads.
    """
    return FusedLoss.apply(activations.flatten(0, 1), output.weight, output.bias, targets.reshape(-1, 1), smoothing)
