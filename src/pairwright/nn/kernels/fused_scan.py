"""`recurrence.scan`, fast: the same equations with their derivatives written out.

Whatever does not depend on the previous step is done once for the whole sequence: the input projection, the
derivatives of the gates, and the weight gradients. Both directions (D) share each product and each elementwise pass.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

_through_sigmoid = torch.ops.aten.sigmoid_backward  # (g, y) -> g * y * (1 - y)
_through_tanh = torch.ops.aten.tanh_backward  # (g, y) -> g * (1 - y * y)


def fused_scan(
    weights: list[list[Tensor]], x: Tensor, state: tuple[Tensor, ...], lengths: Tensor | None
) -> tuple[Tensor, tuple[Tensor, ...]]:
    steps, batch, _ = x.shape
    directions = len(weights)
    input_weight, state_weight, input_bias, state_bias = (
        torch.cat(parts) if directions > 1 else parts[0] for parts in zip(*weights, strict=True)
    )
    time = torch.arange(steps, device=x.device)[:, None]
    column = torch.arange(batch, device=x.device)
    last = torch.full_like(column, steps - 1) if lengths is None else lengths.to(x.device) - 1

    is_lstm, size = len(state) == 2, state[0].shape[-1]
    kept: tuple[Tensor, ...] = ()
    if not is_lstm:  # the two biases add up, except where a GRU's reset gate comes between them
        state_bias, new_bias = state_bias.view(directions, 1, -1).split([2 * size, size], -1)
        state_bias, kept = F.pad(state_bias, (0, size)).flatten(), (new_bias,)
    projected = F.linear(x, input_weight, input_bias + state_bias)  # [T, B, D * gates * H]; overwritten by the gates
    if directions == 2:
        # Each sequence is reversed within its own length, so padding comes last in both directions.
        backwards = torch.where(time <= last, last - time, time)
        order = torch.stack([(time * batch + column) * 2, (backwards * batch + column) * 2 + 1], 1).flatten()
        undo = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=x.device))
        projected = _Shuffle.apply(projected.view(len(order), -1), order, undo)
    states = (_LSTMScan if is_lstm else _GRUScan).apply(
        projected.view(steps, directions, batch, -1), state_weight.unflatten(0, (directions, -1)), *kept, *state
    )  # each [T, D, B, H]

    outputs = _Shuffle.apply(states[0].flatten(0, 2), undo, order) if directions == 2 else states[0]
    outputs = outputs.view(steps, batch, -1)
    if lengths is None:
        return outputs, tuple(part[-1] for part in states)
    at_end = last.view(1, 1, batch, 1).expand(1, *state[0].shape)
    return outputs * (time <= last)[..., None].to(x.dtype), tuple(part.gather(0, at_end)[0] for part in states)


class _Shuffle(torch.autograd.Function):
    """Permute rows. Knowing the inverse spares the backward pass a scatter."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, order: Tensor, undo: Tensor) -> Tensor:
        ctx.undo = undo
        return rows.index_select(0, order)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.index_select(0, ctx.undo), None, None


def _history(first: Tensor, steps: int) -> Tensor:
    """Room for a state before each step and after the last. [T + 1, D, B, H]"""
    history = first.new_empty(steps + 1, *first.shape)
    history[0] = first
    return history


def _history_gradient(gradient: Tensor) -> Tensor:
    return F.pad(gradient, (0, 0, 0, 0, 0, 0, 1, 0)).contiguous()


def _weight_gradient(d_gates: Tensor, before: Tensor) -> Tensor:
    by_direction = zip(d_gates.unbind(1), before.unbind(1), strict=True)
    parts = [d.flatten(0, 1).T @ h.flatten(0, 1) for d, h in by_direction]
    return torch.stack(parts) if len(parts) > 1 else parts[0][None]


class _GRUScan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, projected: Tensor, weight: Tensor, new_bias: Tensor, first: Tensor) -> tuple[Tensor]:
        size = first.shape[-1]
        new = projected[..., 2 * size :].clone(memory_format=torch.contiguous_format)
        gates = projected.data  # reset, update, and the state's share of `new`
        gates[..., 2 * size :] = new_bias
        history = _history(first, len(projected))
        h, transposed = history.unbind(), weight.mT
        by_step = zip(gates, gates[..., : 2 * size], *gates.chunk(3, -1), new, h, h[1:], strict=False)
        for all_gates, sigmoids, reset, update, state_n, n, before, after in by_step:
            all_gates.baddbmm_(before, transposed)
            sigmoids.sigmoid_()
            torch.lerp(n.addcmul_(reset, state_n).tanh_(), before, update, out=after)
        ctx.save_for_backward(gates, new, history, weight)
        return (history[1:],)

    @staticmethod
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor, ...]:
        gates, new, history, weight = ctx.saved_tensors
        reset, update, state_n = gates.chunk(3, -1)
        # d_gates starts as the derivative of h by each gate, and is multiplied by d_h as that becomes known.
        d_gates = torch.empty_like(gates)
        d_reset, d_update, d_new = d_gates.chunk(3, -1)
        by_new = _through_tanh(1 - update, new)
        _through_sigmoid.grad_input(by_new * state_n, reset, grad_input=d_reset)
        _through_sigmoid.grad_input(history[:-1] - new, update, grad_input=d_update)
        torch.mul(by_new, reset, out=d_new)
        d_history = _history_gradient(d_outputs)
        d_h = d_history.unbind()
        spread = d_history[1:].unsqueeze(-2)
        by_step = zip(d_gates, d_gates.unflatten(-1, (3, -1)), spread, update, d_h, d_h[1:], strict=False)
        for d_all, d_each, d_spread, z, d_before, d_after in reversed(list(by_step)):
            d_each.mul_(d_spread)
            d_before.addcmul_(d_after, z).baddbmm_(d_all, weight)
        d_weight, d_bias = _weight_gradient(d_gates, history[:-1]), d_new.sum(0).sum(1, keepdim=True)
        torch.mul(d_history[1:], by_new, out=d_new)  # the input's share of `new` does not pass the reset gate
        return d_gates, d_weight, d_bias, d_h[0]


class _LSTMScan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, projected: Tensor, weight: Tensor, first_h: Tensor, first_c: Tensor) -> tuple[Tensor, Tensor]:
        gates = projected.data
        hidden, cells = _history(first_h, len(gates)), _history(first_c, len(gates))
        squashed = torch.empty_like(cells[1:])
        h, c, transposed = hidden.unbind(), cells.unbind(), weight.mT
        by_step = zip(gates, gates.chunk(2, -1)[0], *gates.chunk(4, -1), squashed, strict=True)
        for t, (all_gates, sigmoids, write, forget, new, read, tanh_c) in enumerate(by_step):
            all_gates.baddbmm_(h[t], transposed)
            sigmoids.sigmoid_()
            torch.mul(forget, c[t], out=c[t + 1]).addcmul_(write, new.tanh_())
            torch.mul(read.sigmoid_(), torch.tanh(c[t + 1], out=tanh_c), out=h[t + 1])
        ctx.save_for_backward(gates, squashed, hidden, cells, weight)
        return hidden[1:], cells[1:]

    @staticmethod
    def backward(ctx: Any, d_outputs: Tensor, d_cells: Tensor) -> tuple[Tensor, ...]:
        gates, squashed, hidden, cells, weight = ctx.saved_tensors
        write, forget, new, read = gates.chunk(4, -1)
        by_gate = [_through_sigmoid(new, write), _through_sigmoid(cells[:-1], forget), _through_tanh(write, new)]
        d_each = torch.stack([*by_gate, _through_sigmoid(squashed, read)], -2)  # [T, D, B, 4, H]
        d_gates = d_each.flatten(-2)
        d_h, d_c = _history_gradient(d_outputs).unbind(), _history_gradient(d_cells).unbind()
        by_step = zip(
            d_gates, d_each[..., :3, :], d_each[..., 3, :], _through_tanh(read, squashed), forget, strict=True
        )
        for t, (d_all, d_into_cell, d_read, h_by_c, kept) in reversed(list(enumerate(by_step))):
            d_c[t + 1].addcmul_(d_h[t + 1], h_by_c)
            d_into_cell.mul_(d_c[t + 1].unsqueeze(-2))
            d_read.mul_(d_h[t + 1])
            d_c[t].addcmul_(d_c[t + 1], kept)
            d_h[t].baddbmm_(d_all, weight)
        return d_gates, _weight_gradient(d_gates, hidden[:-1]), d_h[0], d_c[0]
