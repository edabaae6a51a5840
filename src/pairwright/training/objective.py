"""What training lowers, and how well a network does on pairs that it is not trained on."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from pairwright.config import PAD
from pairwright.nn import Seq2Seq
from pairwright.nn.loss import ctc_loss, output_loss
from pairwright.training.recipe import Recipe


class Batch(NamedTuple):
    source: Tensor  # [S, B]
    fed: Tensor  # [T, B]: the target, from its start token on
    lengths: Tensor  # [B], of the sources
    expected: Tensor  # [T - 1, B]
    candidates: Tensor | None = None  # the ids that the output layer chooses among, if not all


@torch.enable_grad()
def loss_and_gradients(
    network: Seq2Seq, parameters: Sequence[Tensor], batch: Batch, recipe: Recipe, step_tokens: Tensor | int
) -> tuple[Tensor, tuple[Tensor, ...]]:
    """The batch's share of the mean cross-entropy over a step that has `step_tokens` target tokens."""
    encoded, output = network.encoder(batch.source, batch.lengths), network.decoder.output
    activations = network.activations(batch.source, batch.fed, batch.lengths, recipe.teacher_forcing, encoded)
    lowered = loss = output_loss(activations, output, batch.expected, recipe.smoothing, batch.candidates) / step_tokens
    if recipe.ctc_weight:
        lowered = loss + recipe.ctc_weight * ctc_loss(encoded[0], batch.lengths, output, batch.expected) / step_tokens
    return loss.detach(), torch.autograd.grad(lowered, parameters, materialize_grads=True)


@torch.no_grad()
def loss_and_hits(network: Seq2Seq, batch: Batch) -> tuple[float, float]:
    """The summed negative log-likelihood of the expected tokens, and how many are the network's first choice."""
    log_probs = network(batch.source, batch.fed, batch.lengths).flatten(0, 1).log_softmax(-1)
    expected = batch.expected.flatten()
    real = expected != PAD
    right = log_probs.gather(1, expected[:, None])[real, 0].float()
    return -right.sum().item(), (right >= log_probs.amax(1)[real]).sum().item()
