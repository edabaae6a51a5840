"""From an `Architecture` to a network with its first weights."""

from collections.abc import Callable

import torch
from torch import nn

from pairwright.config import Architecture
from pairwright.errors import PairwrightError
from pairwright.nn.attention import AdditiveAttention, DotProductAttention, MonotonicAttention
from pairwright.nn.decoders import AttentionDecoder, Decoder, GRUDecoder, LSTMDecoder, ParallelAttentionDecoder
from pairwright.nn.encoders import AttentionEncoder, GRUEncoder, LSTMEncoder
from pairwright.nn.seq2seq import Ensemble, Seq2Seq

_ATTENTION = {"additive": AdditiveAttention, "dot": DotProductAttention, "monotonic": MonotonicAttention}

NetworkFactory = Callable[[int, int], Seq2Seq]
"""A user's function from the sizes of the source and target vocabularies to a network."""


def build(
    shape: Architecture,
    dropout: float = 0,
    seed: int = 0,
    factory: NetworkFactory | None = None,
    context_dropout: float = 0,
) -> Ensemble:
    if shape.custom and factory is None:
        raise PairwrightError(
            "This model has a network of your own. Load it from Python, passing the same network= that trained it."
        )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return Ensemble(
            factory(shape.source_size, shape.target_size) if factory else _member(shape, dropout, context_dropout)
            for _ in range(shape.members)
        )


def _member(shape: Architecture, dropout: float, context_dropout: float) -> Seq2Seq:
    source, target, emb, hid = shape.source_size, shape.target_size, shape.embedding, shape.hidden
    tuned = not shape.classic
    attention = _ATTENTION[shape.attention]
    encoder: LSTMEncoder | GRUEncoder | AttentionEncoder
    decoder: Decoder
    if shape.arch == "lstm":
        encoder = LSTMEncoder(source, emb, hid, shape.decoder_layers, dropout, tuned=tuned)
        decoder = LSTMDecoder(target, emb, hid, shape.decoder_layers, dropout, tuned=tuned)
    elif shape.arch == "gru":
        encoder = GRUEncoder(source, emb, hid, dropout, tuned=tuned)
        decoder = GRUDecoder(target, emb, hid, dropout, tuned=tuned)
    elif shape.classic:
        encoder = AttentionEncoder(source, emb, hid, hid, dropout)
        decoder = AttentionDecoder(target, emb, hid, hid, dropout, attention(2 * hid, hid))
    else:
        encoder = AttentionEncoder(
            source,
            emb,
            hid // 2,
            hid,
            dropout,
            n_layers=shape.encoder_layers,
            tuned=True,
            output_dropout=context_dropout,
        )
        layers = [attention(hid, hid) for _ in range(shape.decoder_layers)]
        decoder = ParallelAttentionDecoder(
            target, emb, hid // 2, hid, dropout, *layers, copy=shape.copy, feed_forward=shape.feed_forward
        )
    if shape.copy:
        encoder.embedding.weight = decoder.embedding.weight
    network = Seq2Seq(encoder, decoder)
    if shape.classic:
        _initialise_as_published(network, shape)
    return network


def _initialise_as_published(network: Seq2Seq, shape: Architecture) -> None:
    for name, parameter in network.named_parameters():
        if shape.arch == "lstm":
            nn.init.uniform_(parameter, -0.08, 0.08)
        elif shape.arch == "attention" and "bias" in name:
            nn.init.zeros_(parameter)
        else:
            nn.init.normal_(parameter, std=0.01)


def load_weights(network: nn.Module, weights: dict[str, torch.Tensor]) -> None:
    """The inverse of `dict(network.named_parameters())`, which holds a tied table once."""
    parameters = dict(network.named_parameters())
    if {name: p.shape for name, p in parameters.items()} != {name: w.shape for name, w in weights.items()}:
        raise PairwrightError("The model is inconsistent: its weights do not fit the network that it describes.")
    with torch.no_grad():
        for name, parameter in parameters.items():
            parameter.copy_(weights[name])


def pick_device(name: str) -> torch.device:
    available = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name == "auto":
        name = "cuda" if available["cuda"] else "cpu"
    if not available[name]:
        built = getattr(torch.backends, name).is_built()
        cause = "torch finds no such GPU" if built else "the installed torch was built without it"
        raise PairwrightError(f"--device {name} is not available: {cause}. Use --device cpu.")
    return torch.device(name)
