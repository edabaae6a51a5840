"""Attention: a weighted mean of the encoder's outputs, with weights that depend on the decoder's state."""

import torch
from torch import Tensor, nn

Memory = tuple[Tensor, ...]
"""What the decoder keeps of the source. Every tensor has the batch first, and is shared by all beams."""


class Attention(nn.Module):
    """The two methods that a decoder calls. Subclass this to plug in an attention of your own."""

    def prepare(self, outputs: Tensor, padding: Tensor) -> Memory:
        """Do once whatever depends on the source alone. `outputs` is [S, B, C] and `padding` [S, B]."""
        raise NotImplementedError

    def forward(self, query: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """For queries [Q, B, H], return the contexts [Q, B, C] and the weights [B, heads, Q, S]."""
        raise NotImplementedError


class AdditiveAttention(Attention):
    """Bahdanau et al. 2015: score_i = v . tanh(W [s; h_i] + b), with W split so that its h half is applied once."""

    def __init__(self, enc_dim: int, dec_hid_dim: int) -> None:
        super().__init__()
        self.query = nn.Linear(dec_hid_dim, dec_hid_dim, bias=False)
        self.key = nn.Linear(enc_dim, dec_hid_dim)
        self.v = nn.Linear(dec_hid_dim, 1, bias=False)

    def prepare(self, outputs: Tensor, padding: Tensor) -> Memory:
        values = outputs.transpose(0, 1).contiguous()  # [B, S, C]
        return self.key(values).unsqueeze(1), values, padding.transpose(0, 1).unsqueeze(1)

    def forward(self, query: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        keys, values, padding = memory
        energy = torch.tanh(self.query(query).transpose(0, 1).unsqueeze(2) + keys)  # [B, Q, S, H]
        weights = self.v(energy).squeeze(3).masked_fill(padding, -torch.inf).softmax(-1)  # [B, Q, S]
        return (weights @ values).transpose(0, 1), weights.unsqueeze(1)


class DotProductAttention(Attention):
    """Luong et al. 2015, scaled and with several heads (Vaswani et al. 2017): score_i = Wq s . Wk h_i / sqrt(d)."""

    def __init__(self, enc_dim: int, dec_hid_dim: int, *, heads: int = 4) -> None:
        super().__init__()
        self.query = nn.Linear(dec_hid_dim, enc_dim)
        self.key = nn.Linear(enc_dim, enc_dim, bias=False)
        self.split = (heads, enc_dim // heads)

    def prepare(self, outputs: Tensor, padding: Tensor) -> Memory:
        keys = self.key(outputs) * self.split[1] ** -0.5
        return (
            self._by_head(keys).contiguous().transpose(2, 3),  # [B, heads, d, S]
            self._by_head(outputs).contiguous(),  # [B, heads, S, d]
            padding.transpose(0, 1).unsqueeze(1).unsqueeze(1),
        )

    def forward(self, query: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        keys, values, padding = memory
        scores = self._by_head(self.query(query)) @ keys  # [B, heads, Q, S]
        weights = scores.masked_fill(padding, -torch.inf).softmax(-1)
        return (weights @ values).permute(2, 0, 1, 3).flatten(2), weights

    def _by_head(self, x: Tensor) -> Tensor:
        return x.unflatten(2, self.split).permute(1, 2, 0, 3)
