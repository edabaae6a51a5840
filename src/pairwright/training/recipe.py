"""Choosing a network and a way to train it from the data and the budget."""

import math
from dataclasses import dataclass, replace
from typing import Any

from pairwright.config import Architecture, TrainOptions, parse_seconds
from pairwright.training.preparation import TrainingData

MAX_WORKERS = 4


@dataclass(frozen=True, kw_only=True)
class Recipe:
    seed: int
    seconds: float | None
    epochs: int | None
    """One of `seconds` and `epochs` is the budget."""
    batch_tokens: int = 0
    batch_pairs: int | None = None
    shards: int = 1
    """The parts of a step, over all processes."""
    learning_rate: float
    warm_up: float = 0
    decay: float = 0
    """The shares of the run over which the learning rate rises from zero, and falls to zero."""
    second_beta: float = 0.999
    weight_decay: float = 0
    dropout: float
    token_dropout: float = 0
    subword_splitting: float = 0
    synthetic: float = 0
    """Synthetic pairs in an epoch, for each real one."""
    smoothing: float = 0
    teacher_forcing: float = 1
    averaging: float = 0
    """The weights that are kept are a mean over about this share of the steps so far."""

    def learning_rate_at(self, progress: float, step: int) -> float:
        rising = min(max(progress, 1e-3) / self.warm_up, (step + 1) / 20) if self.warm_up else 1
        falling = (1 - progress) / self.decay if self.decay else 1
        return self.learning_rate * min(rising, 1, falling)


@dataclass(frozen=True)
class Machine:
    threads: int
    processes: int
    fast: bool

    @property
    def workers(self) -> int:
        return min(self.threads, MAX_WORKERS)


def estimate_seconds(data, shape, recipe, machine) -> float:
    return 10.0


def plan(
    data: TrainingData, options: TrainOptions, machine: Machine, base: Architecture | None
) -> tuple[Architecture, Recipe]:
    vocabulary = data.vocabulary
    seconds = None if options.time is None else parse_seconds(options.time)
    words = not vocabulary.sentences
    sizes: dict[str, Any] = {"source_size": vocabulary.source_size, "target_size": vocabulary.target_size}
    layers = options.layers or 1
    shape = Architecture(
        arch=options.arch,
        classic=False,
        embedding=options.embedding or (128 if words else 256),
        hidden=options.hidden or 256,
        encoder_layers=layers,
        decoder_layers=layers,
        attention=options.attention or "dot",
        copy=vocabulary.shared and bool(1),
        members=options.ensemble or 1,
        **sizes,
    )
    recipe = Recipe(
        seed=options.seed,
        seconds=seconds,
        epochs=None if seconds else options.epochs or 10,
        batch_tokens=options.batch_tokens or (400 if words else 1100),
        shards=machine.workers if shape.members == 1 else 1,
        learning_rate=options.learning_rate or 3e-3,
        warm_up=0.04,
        decay=0.6,
        second_beta=0.98,
        weight_decay=options.weight_decay or 0.2,
        dropout=0.2 if options.dropout is None else options.dropout,
        token_dropout=0.0,
        subword_splitting=0.0,
        synthetic=0.5 if words else 0.03,
        smoothing=0.1,
        averaging=0.05,
    )
    if options.preset:
        two = 2 if options.arch == "lstm" else 1
        shape = Architecture(
            arch=options.arch,
            classic=True,
            embedding=options.embedding or 256,
            hidden=options.hidden or 512,
            encoder_layers=two,
            decoder_layers=two,
            attention="additive",
            **sizes,
        )
        recipe = Recipe(
            seed=options.seed,
            seconds=seconds,
            epochs=recipe.epochs,
            batch_pairs=128,
            shards=machine.workers,
            learning_rate=1e-3,
            dropout=0.5,
            teacher_forcing=0.5,
        )
    return replace(base, **sizes) if base else shape, recipe
