"""An encoder joined to a decoder, and several of those answering together."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from pairwright.nn.decoders import Decoder
from pairwright.nn.layers import positions
from pairwright.nn.noise import coins


class Seq2Seq(nn.Module):
    """`encoder(src, lengths)` may be any module that returns what the decoder's own encoder returns."""

    def __init__(self, encoder: nn.Module, decoder: Decoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.decoder = decoder

    def forward(self, src: Tensor, trg: Tensor, lengths: Tensor | None = None, teacher_forcing: float = 1) -> Tensor:
        """Logits [T - 1, B, V] for `trg[1:]`, given `src` [S, B] and `trg` [T, B], which begins with a start token."""
        return self.decoder.output(self.activations(src, trg, lengths, teacher_forcing))

    def start(self, src: Tensor, lengths: Tensor | None = None, encoded: Any = None) -> tuple[Any, Any]:
        """The decoder's first state and its memory. `encoded` is the encoder's result, if the caller has that."""
        lengths = torch.full_like(src[0], len(src)) if lengths is None else lengths
        padding = positions(src, 0).unsqueeze(1) >= lengths.type_as(src)  # [S, B]
        return self.decoder.start(self.encoder(src, lengths) if encoded is None else encoded, src, padding)

    def activations(
        self, src: Tensor, trg: Tensor, lengths: Tensor | None = None, teacher_forcing: float = 1, encoded: Any = None
    ) -> Tensor:
        """`forward` without the output layer, which training fuses with the loss."""
        state, memory = self.start(src, lengths, encoded)
        fed = trg[:-1]
        if teacher_forcing == 1:
            return self.decoder(fed, state, memory).activations
        # One coin a step decides who feeds the decoder. The steps between two of its own guesses run as one scan,
        # except on a GPU, where reading the coins would mean waiting for them.
        forced = coins(len(fed) - 1, teacher_forcing, fed.device)
        starts = [t for t in range(1, len(fed)) if fed.is_cuda or not forced[t - 1]]
        runs: list[Tensor] = []
        for t, tokens in zip([0, *starts], fed.tensor_split(starts), strict=True):
            if runs:
                with torch.no_grad():
                    guess = self.decoder.output(runs[-1][-1:]).argmax(-1)
                    first = tokens[:1].where(forced[t - 1], guess)
                    tokens = first if len(tokens) == 1 else torch.cat([first, tokens[1:]])
            activations, state, _ = self.decoder(tokens, state, memory)
            runs.append(activations)
        return torch.cat(runs)


class OutputLayer(Protocol):
    def logits(self, activations: Tensor) -> Tensor: ...


class Stepped(NamedTuple):
    log_probs: Tensor  # [1, B, V]
    state: tuple
    attention_weights: Tensor | None  # [B, heads, 1, S]


class Ensemble(nn.Module):
    """The mean of its members' probabilities. Every trained model is one of these, often with a single member."""

    def __init__(self, members: Iterable[Seq2Seq]) -> None:
        super().__init__()
        self.members: Sequence[Seq2Seq] = nn.ModuleList(members)  # type: ignore[assignment]

    def start(self, src: Tensor, lengths: Tensor) -> tuple[tuple, tuple]:
        """Each member's state, and each member's memory."""
        states, memories = zip(*(member.start(src, lengths) for member in self.members), strict=True)
        return states, memories

    def step(self, tokens: Tensor, states: tuple, memories: tuple, outputs: Sequence[OutputLayer]) -> Stepped:
        """Read `tokens` [1, B]. `outputs` stand for the members' output layers, of which search may use only a part."""
        decoded = [
            member.decoder(tokens, state, memory)
            for member, state, memory in zip(self.members, states, memories, strict=True)
        ]
        logits = [output.logits(each.activations) for output, each in zip(outputs, decoded, strict=True)]
        if len(logits) == 1:
            log_probs = logits[0].log_softmax(-1)
        else:
            first, *others = (each.softmax(-1) for each in logits)
            log_probs = torch.log(sum(others, first)) - math.log(len(logits))
        weights = [each.attention_weights for each in decoded if each.attention_weights is not None]
        return Stepped(log_probs, tuple(each.state for each in decoded), torch.cat(weights, 1) if weights else None)
