"""Muon (Jordan et al. 2024): a weight matrix moves as far in its momentum's weak directions as in its strong ones.

torch.optim.Muon takes one matrix at a time, through five iterations, and in bfloat16 even where that is emulated.
"""

import torch
from torch import Tensor, nn

from pairwright.nn import Seq2Seq

MOMENTUM = 0.9
# Each (a, b, c) maps a singular value x to a x + b x^3 + c x^5, and is the minimax fit to 1 over the range that the one
# before leaves, widened for rounding. Together they take 0.01 to 1 into 0.7 to 1.3.
_ITERATIONS = ((7.2182, -19.547, 13.7314), (3.8846, -3.2638, 0.72), (2.6745, -1.9244, 0.4205))
_STEP_SIZE = 0.25  # of an entry, in learning rates: about that of AdamW, so that the two share a rate and a decay
_LEAST_SIDE = 8


def hidden_matrices(network: Seq2Seq) -> set[nn.Parameter]:
    """The weights of the linear and recurrent layers. A table with a row for each token is better left to AdamW."""
    layers = [module for module in network.modules() if isinstance(module, nn.Linear | nn.RNNBase)]
    weights = {p for layer in layers for p in layer.parameters() if p.dim() == 2 and min(p.shape) >= _LEAST_SIDE}
    return weights - set(network.decoder.output.parameters())


def step_direction(gradient: Tensor, momentum: Tensor, dtype: torch.dtype) -> Tensor:
    """Add `gradient` to `momentum`, and return what to subtract at a learning rate of 1. All are [N, rows, columns]."""
    ahead = gradient.lerp(momentum.lerp_(gradient, 1 - MOMENTUM), MOMENTUM)  # Nesterov's
    return orthogonalise(ahead.to(dtype)).mul_(_STEP_SIZE * max(gradient.shape[1:]) ** 0.5)


def orthogonalise(matrices: Tensor) -> Tensor:
    """Roughly U V^T for each U S V^T in [N, rows, columns], by Newton-Schulz iterations."""
    x = matrices / (torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True) + 1e-12)
    tall = x.shape[1] > x.shape[2]
    for a, b, c in _ITERATIONS:
        gram = x.mT @ x if tall else x @ x.mT  # the smaller of the two
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        x = torch.baddbmm(x, *((x, factor) if tall else (factor, x)), beta=a)
    return x
