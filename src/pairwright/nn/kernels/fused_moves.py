"""`MonotonicAttention`'s steps along a whole target, fast: the same equation with its derivative written out."""

from typing import Any

import torch
from torch import Tensor


def fused_moves(contents: Tensor, first: Tensor, moves: Tensor) -> Tensor:
    """a_t = normalise(contents_t * (a_{t-1} @ moves)), for `contents` [T, heads, B, S] and `moves` [heads, S, S]."""
    return _Moves.apply(contents, first, moves)


class _Moves(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, contents: Tensor, first: Tensor, moves: Tensor) -> Tensor:
        history, priors = first.new_empty(len(contents) + 1, *first.shape), first.new_empty(contents.shape)
        totals = first.new_empty(*contents.shape[:-1], 1)
        history[0] = first
        weights = history.unbind()
        for before, after, content, prior, total in zip(weights, weights[1:], contents, priors, totals, strict=False):
            torch.mul(torch.bmm(before, moves, out=prior), content, out=after)
            after.div_(torch.sum(after, -1, keepdim=True, out=total))
        ctx.save_for_backward(contents, moves, history, priors, totals)
        return history[1:]

    @staticmethod
    def backward(ctx: Any, d_weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        contents, moves, history, priors, totals = ctx.saved_tensors
        # Normalising takes the weighted mean out of a gradient. What comes from later steps has none to take out.
        d_history = torch.zeros_like(history)
        torch.sub(d_weights, (d_weights * history[1:]).sum(-1, keepdim=True), out=d_history[1:])
        d_priors, back = torch.div(contents, totals, out=torch.empty_like(priors)), moves.mT.contiguous()
        d_each = d_history.unbind()
        for d_before, d_after, d_prior in reversed(list(zip(d_each, d_each[1:], d_priors, strict=False))):
            d_before.baddbmm_(d_prior.mul_(d_after), back)
        return d_history[1:] * priors / totals, d_history[0], (history[:-1].mT @ d_priors).sum(0)
