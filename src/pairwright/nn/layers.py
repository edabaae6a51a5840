"""Small parts that the encoders and decoders share."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import wrap_torch_function

from pairwright.nn.noise import Dropout


def norm(x: Tensor) -> Tensor:
    """Layer normalisation with no gain or bias; the next linear layer supplies both."""
    return F.layer_norm(x, x.shape[-1:])


@wrap_torch_function(lambda x, axis: (x,))
def positions(x: Tensor, axis: int) -> Tensor:
    """0, 1, 2, ... along an axis of `x`. The tracer knows this function by name, so the length is not frozen."""
    return torch.arange(x.shape[axis], device=x.device)


class Embedding(nn.Embedding):
    """A `scaled` table is stored at unit length, so that it can be the output layer too, and read at unit variance."""

    def __init__(self, size: int, emb_dim: int, scaled: bool) -> None:
        super().__init__(size, emb_dim)
        self.scaled = scaled
        if scaled:
            nn.init.normal_(self.weight, std=emb_dim**-0.5)

    def forward(self, tokens: Tensor) -> Tensor:
        embedded = super().forward(tokens)
        return embedded * self.embedding_dim**0.5 if self.scaled else embedded


class Readout(nn.Module):
    """r = norm(tanh(W x + b)): brings what the decoder knows down to the size of an embedding.

    With `feed_forward`, then norm(r + W2 relu(W1 r + b1) + b2), as in a Transformer.
    """

    def __init__(self, input_dim: int, emb_dim: int, dropout: float, feed_forward: bool = False) -> None:
        super().__init__()
        self.fc = nn.Linear(input_dim, emb_dim)
        self.feed_forward = None
        if feed_forward:
            self.feed_forward = nn.Sequential(
                nn.Linear(emb_dim, 2 * emb_dim), nn.ReLU(), nn.Linear(2 * emb_dim, emb_dim)
            )
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        x = norm(torch.tanh(self.fc(x)))
        if self.feed_forward:
            x = norm(x + self.feed_forward(x))
        return self.dropout(x)
