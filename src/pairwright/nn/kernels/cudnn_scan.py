"""`recurrence.scan` on cuDNN, with padded batches: packed ones have shapes that no CUDA graph could replay."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_FLAGS = 8  # one would do, but tensor cores want sizes that are multiples of 8
_SATURATING = 128.0


def suits_cudnn(rnn: nn.RNNBase, x: Tensor) -> bool:
    if rnn.bidirectional and isinstance(rnn, nn.LSTM):
        return False
    # In 32 bits cuDNN rounds its products to 19, and answers would differ from a CPU's.
    return x.is_cuda and x.dtype == torch.bfloat16


def cudnn_step(weights: list[Tensor], x: Tensor, state: tuple[Tensor, ...]) -> list[Tensor]:
    """`recurrence.step` as one kernel."""
    rows, before = x.flatten(0, 1), [part.flatten(0, 1) for part in state]
    if len(state) == 2:
        return [part.view_as(state[0]) for part in torch.lstm_cell(rows, before, *weights)]
    return [torch.gru_cell(rows, before[0], *weights).view_as(state[0])]


def cudnn_scan(
    weights: list[list[Tensor]], x: Tensor, state: tuple[Tensor, ...], lengths: Tensor | None
) -> tuple[Tensor, tuple[Tensor, ...]]:
    """A GRU in either or both directions, or an LSTM forwards.

    Further inputs flag the padding, and their fixed weights set the gates so that the state passes it unchanged.
    """
    is_lstm, size = len(state) == 2, state[0].shape[-1]
    if lengths is not None:
        padding = (torch.arange(len(x), device=x.device)[:, None] >= lengths.to(x.device))[..., None]  # [T, B, 1]
        x = torch.cat([x, padding.to(x.dtype).expand(-1, -1, _FLAGS)], -1)
        weights = [[F.pad(input_weight, (0, _FLAGS)), *others] for input_weight, *others in weights]
        for input_weight, *_ in weights:
            hold = input_weight.detach()[:, -_FLAGS:]
            hold[size : 2 * size].fill_(_SATURATING)  # a GRU's update gate, or an LSTM's forget gate
            if is_lstm:
                hold[:size].fill_(-_SATURATING)

    layer: Callable[..., tuple[Tensor, ...]] = torch.lstm if is_lstm else torch.gru
    outputs, *last = layer(
        x,
        [part.contiguous() for part in state] if is_lstm else state[0].contiguous(),
        _in_one_buffer(weights),
        has_biases=True,
        num_layers=1,
        dropout=0.0,
        train=torch.is_grad_enabled(),
        bidirectional=len(weights) == 2,
        batch_first=False,
    )
    if lengths is None:
        return outputs, tuple(last)
    if is_lstm:  # the gates hold its c, but not its h
        last[0] = outputs.gather(0, (lengths.to(x.device) - 1).view(1, -1, 1).expand(1, -1, size))
    return outputs.masked_fill(padding, 0), tuple(last)


def _in_one_buffer(weights: list[list[Tensor]]) -> list[Tensor]:
    """The same weights in torch's order, as views of cuDNN's layout: all matrices, then all biases."""
    parts = [part for kind in (slice(2), slice(2, 4)) for direction in weights for part in direction[kind]]
    flat = torch.cat([part.flatten() for part in parts]).split([part.numel() for part in parts])
    views = {id(part): view.view_as(part) for part, view in zip(parts, flat, strict=True)}
    return [views[id(part)] for direction in weights for part in direction]
