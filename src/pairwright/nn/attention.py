"""Attention: a weighted mean of the encoder's outputs, with weights that depend on the decoder's state."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pairwright.nn.kernels import is_lone_step, upcast
from pairwright.nn.kernels.fused_moves import fused_moves
from pairwright.nn.layers import positions


class Memory(NamedTuple):
    """What an attention keeps of the source."""

    keys: Tensor
    values: Tensor
    padding: Tensor


class Attended(NamedTuple):
    context: Tensor  # [T, B, C]
    weights: Tensor  # [B, heads, T, S]
    state: Tensor | None = None


class Attention(nn.Module):
    """An attention of your own has `prepare` and `forward`; or, if it has a state, `start` and `attend` too."""

    def prepare(self, outputs: Tensor, padding: Tensor) -> tuple[Tensor, ...]:
        """From `outputs` [S, B, C] and `padding` [S, B], the memory: tensors with the batch first."""
        raise NotImplementedError

    def forward(self, query: Tensor, memory: Any) -> tuple[Tensor, Tensor]:
        """For queries [T, B, H], return the contexts [T, B, C] and the weights [B, heads, T, S]."""
        raise NotImplementedError

    def start(self, memory: Any) -> Tensor | None:
        """The state [1, B, ...] before the first step."""
        return None

    def attend(self, query: Tensor, memory: Any, state: Any) -> Attended:
        """What a decoder calls, with the queries of successive steps."""
        return Attended(*self(query, memory))


class AdditiveAttention(Attention):
    """Bahdanau et al. 2015: score_i = v . tanh(W [s; h_i] + b), with W split so that its h half is applied once."""

    def __init__(self, enc_dim: int, dec_hid_dim: int) -> None:
        super().__init__()
        self.query = nn.Linear(dec_hid_dim, dec_hid_dim, bias=False)
        self.key = nn.Linear(enc_dim, dec_hid_dim)
        self.v = nn.Linear(dec_hid_dim, 1, bias=False)

    def prepare(self, outputs: Tensor, padding: Tensor) -> Memory:
        values = outputs.transpose(0, 1).contiguous()  # [B, S, C]
        return Memory(self.key(values).unsqueeze(1), values, padding.transpose(0, 1).unsqueeze(1))

    def forward(self, query: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        energy = torch.tanh(self.query(query).transpose(0, 1).unsqueeze(2) + memory.keys)  # [B, T, S, H]
        weights = self.v(energy).squeeze(3).masked_fill(memory.padding, -torch.inf).softmax(-1)  # [B, T, S]
        return (weights @ memory.values).transpose(0, 1), weights.unsqueeze(1)


class DotProductAttention(Attention):
    """Luong et al. 2015, scaled and with several heads (Vaswani et al. 2017): score_i = Wq s . Wk h_i / sqrt(d)."""

    def __init__(self, enc_dim: int, dec_hid_dim: int, *, heads: int = 4) -> None:
        super().__init__()
        self.query = nn.Linear(dec_hid_dim, enc_dim)
        self.key = nn.Linear(enc_dim, enc_dim, bias=False)
        self.heads, self.head_dim = heads, enc_dim // heads

    def prepare(self, outputs: Tensor, padding: Tensor) -> Memory:
        return Memory(
            keys=self._by_head(self.key(outputs) * self.head_dim**-0.5).transpose(2, 3),  # [B, heads, d, S]
            values=self._by_head(outputs),  # [B, heads, S, d]
            padding=padding.transpose(0, 1).unsqueeze(1).unsqueeze(1),
        )

    def forward(self, query: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        weights = self._weights(query, memory)
        return self._context(weights, memory).type_as(query), weights

    def _weights(self, query: Tensor, memory: Memory) -> Tensor:
        scores = self._by_head(self.query(query)) @ memory.keys  # [B, heads, T, S]
        return scores.masked_fill(memory.padding, -torch.inf).softmax(-1)

    def _context(self, weights: Tensor, memory: Memory) -> Tensor:
        return (weights @ memory.values).permute(2, 0, 1, 3).flatten(2)

    def _by_head(self, x: Tensor) -> Tensor:
        return upcast(x.unflatten(2, (self.heads, self.head_dim)).permute(1, 2, 0, 3))


class MonotonicAttention(DotProductAttention):
    """Dot-product weights, each multiplied by the chance of moving there from where the head attended a step before.

    a_t(i) is proportional to softmax(score)_i * sum_j a_{t-1}(j) * move(i - j): the forward algorithm of a hidden
    Markov model, as in Zhang et al. 2018. `move` is learnt. Half of the heads start out favouring a step to the right,
    and the others start free. The state is a_{t-1}, [1, B, heads, S].
    """

    REACH = 4  # all longer jumps are alike
    FIRST_LOG_MOVES = (-5, -4, -3, -2.5, -0.5, 0, -1, -2, -3.5)

    def __init__(self, enc_dim: int, dec_hid_dim: int, *, heads: int = 4) -> None:
        super().__init__(enc_dim, dec_hid_dim, heads=heads)
        self.moves = nn.Parameter(torch.zeros(2 * self.REACH + 1, heads))
        self.first_moves: Tensor
        first_moves = torch.where(torch.arange(heads) < heads / 2, torch.tensor(self.FIRST_LOG_MOVES)[:, None], 0)
        self.register_buffer("first_moves", first_moves, persistent=False)

    def start(self, memory: Memory) -> Tensor:
        return torch.ones_like(memory.keys[:, :, 0]).masked_fill(memory.padding[:, 0], 0.0).unsqueeze(0)

    def attend(self, query: Tensor, memory: Memory, state: Tensor) -> Attended:
        position = positions(memory.padding, 3)
        jumps = (position + self.REACH - position.unsqueeze(1)).clamp(0, 2 * self.REACH)  # [S, S]
        # Weight decay draws `moves` back to the first ones. The factor lets them learn as fast as the layers do.
        chances = upcast(self.first_moves + 3 * self.moves).exp()
        moves = F.embedding(jumps, chances).permute(2, 0, 1).contiguous()  # [heads, S, S]
        contents, before = self._weights(query, memory).permute(2, 1, 0, 3), state.transpose(1, 2)  # [T, heads, B, S]
        if is_lone_step(contents):
            joint = contents * (before @ moves)
            steps = last = joint / joint.sum(-1, keepdim=True)
        else:
            steps = fused_moves(contents, before[0], moves)
            last = steps[-1:]
        weights = steps.permute(2, 1, 0, 3)
        return Attended(self._context(weights, memory).type_as(query), weights, last.transpose(1, 2))
