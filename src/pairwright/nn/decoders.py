"""The decoders. In the equations e is the previous token's embedding, s the state and [a; b] concatenation.

`tuned=True` scales the embeddings, adds a readout, and ties the output layer to the embeddings.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from pairwright.nn.attention import Attention
from pairwright.nn.kernels import upcast
from pairwright.nn.layers import Embedding, Readout, norm
from pairwright.nn.noise import Dropout
from pairwright.nn.recurrence import CellState, GRUState, LSTMState, advance, step


class Decoded(NamedTuple):
    activations: Tensor  # [T, B, ...], which the output layer turns into logits
    state: Any
    attention_weights: Any = None  # [B, heads, T, S], where there is attention


class Decoder(nn.Module):
    """`decoder(tokens, state, memory)` reads `tokens` [T, B] in order.

    The state is what changes from step to step, and the memory what is kept of the source. Each is a tensor or a
    tuple of them, however nested: [1, B, ...] in the state and [B, ...] in the memory.
    """

    def __init__(
        self, output_dim: int, emb_dim: int, read_dim: int, dropout: float, tuned: bool, feed_forward: bool = False
    ) -> None:
        super().__init__()
        self.embedding = Embedding(output_dim, emb_dim, scaled=tuned)
        self.dropout = Dropout(dropout)
        self.readout = Readout(read_dim, emb_dim, dropout, feed_forward) if tuned else nn.Identity()
        self.output = nn.Linear(emb_dim if tuned else read_dim, output_dim, bias=not tuned)
        if tuned:
            self.output.weight = self.embedding.weight

    def start(self, encoded: Any, src: Tensor, padding: Tensor) -> tuple[Any, Any]:
        """Turn what the encoder returned into the first state and the memory."""
        raise NotImplementedError


class LSTMDecoder(Decoder):
    """Sutskever et al. 2014: s = LSTM(e, s), started from the encoder's states; logits from the top layer's s."""

    def __init__(
        self, output_dim: int, emb_dim: int, hid_dim: int, n_layers: int, dropout: float, *, tuned: bool = False
    ) -> None:
        super().__init__(output_dim, emb_dim, hid_dim, dropout, tuned)
        self.rnn = nn.LSTM(emb_dim, hid_dim, n_layers)

    def start(self, encoded: tuple[Tensor, Tensor], src: Tensor, padding: Tensor) -> tuple[tuple[LSTMState, ...], None]:
        hidden, cell = encoded
        return tuple(LSTMState(hidden[i].unsqueeze(0), cell[i].unsqueeze(0)) for i in range(self.rnn.num_layers)), None

    def forward(self, tokens: Tensor, state: tuple[LSTMState, ...], memory: None) -> Decoded:
        x, next_state = self.embedding(tokens), []
        for layer, before in enumerate(state):
            x, after = advance(self.rnn, layer, self.dropout(x), before)
            next_state.append(after)
        return Decoded(self.readout(x), tuple(next_state))


class GRUDecoder(Decoder):
    """Cho et al. 2014: with z the encoder's state, s0 = z and s = GRU([e; z], s); logits from [e; s; z]."""

    def __init__(self, output_dim: int, emb_dim: int, hid_dim: int, dropout: float, *, tuned: bool = False) -> None:
        super().__init__(output_dim, emb_dim, emb_dim + 2 * hid_dim, dropout, tuned)
        self.rnn = nn.GRU(emb_dim + hid_dim, hid_dim)

    def start(self, encoded: Tensor, src: Tensor, padding: Tensor) -> tuple[GRUState, Tensor]:
        return GRUState(encoded), encoded[0]

    def forward(self, tokens: Tensor, state: CellState, context: Tensor) -> Decoded:
        e = self.dropout(self.embedding(tokens))
        z = context + torch.zeros_like(tokens, dtype=e.dtype).unsqueeze(2)  # repeated for each step, [T, B, H]
        s, state = advance(self.rnn, 0, torch.cat([e, z], -1), state)
        return Decoded(self.readout(torch.cat([e, s, z], -1)), state)


class LayerState(NamedTuple):
    rnn: CellState
    attention: Tensor | None


class AttentionDecoder(Decoder):
    """Bahdanau et al. 2015: c = attention(s), then s = GRU([e; c], s); logits from [s; c; e]."""

    def __init__(
        self, output_dim: int, emb_dim: int, enc_hid_dim: int, dec_hid_dim: int, dropout: float, attention: Attention
    ) -> None:
        super().__init__(output_dim, emb_dim, dec_hid_dim + 2 * enc_hid_dim + emb_dim, dropout, tuned=False)
        self.attention = attention
        self.rnn = nn.GRU(emb_dim + 2 * enc_hid_dim, dec_hid_dim)

    def start(self, encoded: tuple[Tensor, Tensor], src: Tensor, padding: Tensor) -> tuple[LayerState, Any]:
        outputs, hidden = encoded
        memory = self.attention.prepare(outputs, padding)
        return LayerState(GRUState(hidden.unsqueeze(0)), self.attention.start(memory)), memory

    def forward(self, tokens: Tensor, state: LayerState, memory: Any) -> Decoded:
        # Each context depends on the step before, so this decoder cannot use a scan.
        activations, weights = [], []
        for e in self.dropout(self.embedding(tokens)).chunk(len(tokens)):
            attended = self.attention.attend(state.rnn.hidden, memory, state.attention)
            s = step(self.rnn, 0, torch.cat([e, attended.context], -1), state.rnn)
            state = LayerState(s, attended.state)
            activations.append(torch.cat([s.hidden, attended.context, e], -1))
            weights.append(attended.weights)
        return Decoded(torch.cat(activations), state, torch.cat(weights, 2))


class DecoderLayer(NamedTuple):
    """s = norm(GRU(x, s)), then c = attention(s), then readout([s; c; x]).

    Nothing from the attention goes back into the same GRU, so training attends for all steps at once.
    """

    rnn: nn.GRU
    attention: Attention
    readout: nn.Module

    def __call__(self, x: Tensor, state: LayerState, memory: Any) -> Decoded:
        s, rnn_state = advance(self.rnn, 0, x, state.rnn)
        s = norm(s)
        c, weights, attention_state = self.attention.attend(s, memory, state.attention)
        return Decoded(self.readout(torch.cat([s, c, x], -1)), LayerState(rnn_state, attention_state), weights)


class SourceMemory(NamedTuple):
    layers: tuple[Any, ...]
    embeddings: Any  # [B, S, E], where the decoder copies


class ParallelAttentionDecoder(Decoder):
    """The default: a `DecoderLayer` for each attention module. The first reads e, and each other the one below it.

    With `copy`, for a vocabulary that both sides share, the embeddings of the source tokens that the first head attends
    to are added to the readout through a gate. The output layer is tied, so that raises those tokens' logits.
    """

    def __init__(
        self,
        output_dim: int,
        emb_dim: int,
        enc_hid_dim: int,
        dec_hid_dim: int,
        dropout: float,
        *attention: Attention,
        copy: bool = False,
        feed_forward: bool = False,
    ) -> None:
        read_dim = dec_hid_dim + 2 * enc_hid_dim + emb_dim
        super().__init__(output_dim, emb_dim, read_dim, dropout, tuned=True, feed_forward=feed_forward)
        # Stored weights go by these names, so the layers' parts are registered here and not in the layers.
        self.attention = nn.ModuleList(attention)
        self.rnn = nn.ModuleList(nn.GRU(emb_dim, dec_hid_dim) for _ in attention)
        self.lower_readouts = nn.ModuleList(Readout(read_dim, emb_dim, dropout, feed_forward) for _ in attention[1:])
        self.copy_gate = nn.Linear(emb_dim, 1) if copy else None

    @property
    def layers(self) -> list[DecoderLayer]:
        readouts = [*self.lower_readouts, self.readout]
        return [DecoderLayer._make(parts) for parts in zip(self.rnn, self.attention, readouts, strict=True)]

    def start(
        self, encoded: tuple[Tensor, Tensor], src: Tensor, padding: Tensor
    ) -> tuple[tuple[LayerState, ...], SourceMemory]:
        outputs, hidden = encoded
        states, memories = [], []
        for layer in self.layers:
            memory = layer.attention.prepare(outputs, padding)
            memories.append(memory)
            states.append(LayerState(GRUState(hidden.unsqueeze(0)), layer.attention.start(memory)))
        embeddings = upcast(self.embedding(src.transpose(0, 1))) if self.copy_gate else None
        return tuple(states), SourceMemory(tuple(memories), embeddings)

    def forward(self, tokens: Tensor, state: tuple[LayerState, ...], memory: SourceMemory) -> Decoded:
        x, next_state = self.dropout(self.embedding(tokens)), []
        for depth, layer in enumerate(self.layers):
            readout, after, weights = layer(x, state[depth], memory.layers[depth])
            x = readout if depth == 0 else norm(x + readout)
            next_state.append(after)
        if self.copy_gate:
            copied = (upcast(weights[:, 0]) @ memory.embeddings).type_as(x).transpose(0, 1)  # [T, B, E]
            x = x + torch.sigmoid(self.copy_gate(x)) * copied
        return Decoded(x, tuple(next_state), weights)
