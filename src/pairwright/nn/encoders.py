"""The three encoders. Each reads `src` [S, B]; with `lengths` [B], padding on the right changes no result.

`tuned=True` scales the embeddings and, in the attention encoder, normalises each layer's output, after
adding its input where the two have one size.
"""

import torch
from torch import Tensor, nn

from pairwright.nn.layers import Embedding, norm
from pairwright.nn.noise import Dropout
from pairwright.nn.recurrence import scan


class LSTMEncoder(nn.Module):
    """Sutskever et al. 2014: a stack of LSTM layers whose last states are all that the decoder gets."""

    def __init__(
        self, input_dim: int, emb_dim: int, hid_dim: int, n_layers: int, dropout: float, *, tuned: bool = False
    ) -> None:
        super().__init__()
        self.embedding = Embedding(input_dim, emb_dim, scaled=tuned)
        self.rnn = nn.LSTM(emb_dim, hid_dim, n_layers)
        self.dropout = Dropout(dropout)

    def forward(self, src: Tensor, lengths: Tensor | None = None) -> tuple[Tensor, Tensor]:
        x = self.embedding(src)  # [S, B, E]
        hiddens, cells = [], []
        for layer in range(self.rnn.num_layers):
            x, (hidden, cell) = scan(self.rnn, layer, self.dropout(x), lengths=lengths)
            hiddens.append(hidden)
            cells.append(cell)
        return torch.cat(hiddens), torch.cat(cells)  # each [layers, B, H]


class GRUEncoder(nn.Module):
    """Cho et al. 2014: one GRU layer whose last state is the context vector."""

    def __init__(self, input_dim: int, emb_dim: int, hid_dim: int, dropout: float, *, tuned: bool = False) -> None:
        super().__init__()
        self.embedding = Embedding(input_dim, emb_dim, scaled=tuned)
        self.rnn = nn.GRU(emb_dim, hid_dim)
        self.dropout = Dropout(dropout)

    def forward(self, src: Tensor, lengths: Tensor | None = None) -> Tensor:
        _, state = scan(self.rnn, 0, self.dropout(self.embedding(src)), lengths=lengths)
        return state.hidden  # [1, B, H]


class AttentionEncoder(nn.Module):
    """Bahdanau et al. 2015: a bidirectional GRU that keeps an output for every source token."""

    def __init__(
        self,
        input_dim: int,
        emb_dim: int,
        enc_hid_dim: int,
        dec_hid_dim: int,
        dropout: float,
        *,
        n_layers: int = 1,
        tuned: bool = False,
        output_dropout: float = 0,
    ) -> None:
        super().__init__()
        self.embedding = Embedding(input_dim, emb_dim, scaled=tuned)
        self.rnn = nn.GRU(emb_dim, enc_hid_dim, n_layers, bidirectional=True)
        self.fc = nn.Linear(2 * enc_hid_dim, dec_hid_dim)
        self.dropout = Dropout(dropout)
        self.output_dropout = Dropout(output_dropout)
        self.tuned = tuned

    def forward(self, src: Tensor, lengths: Tensor | None = None) -> tuple[Tensor, Tensor]:
        x = self.embedding(src)  # [S, B, E]
        for layer in range(self.rnn.num_layers):
            x = self.dropout(x)
            outputs, last = scan(self.rnn, layer, x, lengths=lengths)  # [S, B, C], and a state [2, B, C / 2]
            if self.tuned:
                outputs = norm(outputs)
                if outputs.shape[-1] == x.shape[-1]:
                    outputs = norm(outputs + x)
            x = outputs
        hidden = torch.tanh(self.fc(torch.cat([last.hidden[0], last.hidden[1]], -1)))
        return self.output_dropout(outputs), hidden  # [S, B, C], [B, H]
