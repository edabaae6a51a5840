"""Choosing a network and its recipe from the data and the budget."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from pairwright.config import Architecture, TrainOptions, parse_seconds
from pairwright.training.costs import Machine, epoch_seconds, stepping_seconds
from pairwright.training.preparation import TrainingData
from pairwright.training.recipe import Recipe

_DEFAULT_SECONDS = 300
_LEAST_STEPS, _LEAST_EPOCH_STEPS = 600, 32
_LEAST_SHARD_TOKENS = 400  # below this, threads spend their time waiting for the interpreter


class _Size(NamedTuple):
    """A network, and the pairs and the epochs that make it worth its time. The first that fits is taken."""

    width: int
    decoder_layers: int
    least_pairs: int
    least_epochs: int
    feed_forward: bool = False
    muon: bool = False
    encoder_layers: int = 1


_SENTENCE_SIZES = [
    _Size(512, 2, 1_000_000, 2, feed_forward=True, muon=True, encoder_layers=2),
    _Size(384, 2, 100_000, 8, feed_forward=True, muon=True, encoder_layers=2),
    _Size(256, 2, 20_000, 20, feed_forward=True, muon=True, encoder_layers=2),
    _Size(256, 2, 2000, 15),
    _Size(256, 1, 2000, 0),
    _Size(128, 1, 0, 0),
]
_WORD_SIZES = [
    _Size(384, 2, 60_000, 40, feed_forward=True, muon=True),
    _Size(256, 2, 30_000, 8, feed_forward=True, muon=True),
    _Size(192, 2, 8000, 12, feed_forward=True, muon=True),
    _Size(128, 2, 2000, 1, muon=True),
    _Size(128, 2, 0, 1),
    _Size(128, 1, 0, 0),
]


def plan(
    data: TrainingData, options: TrainOptions, machine: Machine, base: Architecture | None, *, custom: bool = False
) -> tuple[Architecture, Recipe]:
    """`base` is the network of a model being fine-tuned. A `custom` one is the user's, and of a size unknown here."""
    sizes: dict[str, Any] = {"source_size": data.vocabulary.source_size, "target_size": data.vocabulary.target_size}
    base = base and replace(base, **sizes)
    if custom:  # how many copies of it to train is for its maker to say
        options = replace(options, ensemble=options.ensemble or 1)
    if options.preset:
        shape, recipe = _classic(data, options, machine, base, sizes)
    else:
        shape, course = _tuned(data, options, machine, base, sizes, custom)
        recipe = _tuned_recipe(data, options, machine, shape, course, fine_tuning=bool(base))
    chosen = {name: getattr(options, name) for name in ("dropout", "learning_rate", "weight_decay", "teacher_forcing")}
    if options.dropout is not None:
        chosen["context_dropout"] = min(recipe.context_dropout, options.dropout)
    recipe = replace(recipe, **{name: value for name, value in chosen.items() if value is not None})
    return replace(shape, custom=shape.custom or custom), recipe


def _classic(
    data: TrainingData, options: TrainOptions, machine: Machine, base: Architecture | None, sizes: dict[str, Any]
) -> tuple[Architecture, Recipe]:
    layers = options.layers or (2 if options.arch == "lstm" else 1)
    shape = base or Architecture(
        arch=options.arch,
        classic=True,
        embedding=options.embedding or 256,
        hidden=options.hidden or 512,
        encoder_layers=layers,
        decoder_layers=layers,
        attention=options.attention or "additive",
        members=options.ensemble or 1,
        **sizes,
    )
    return shape, Recipe(
        seed=options.seed,
        seconds=None if options.time is None else parse_seconds(options.time),
        epochs=(options.epochs or 10) if options.time is None else None,
        batch_tokens=(options.batch_tokens or 0) * machine.processes,
        batch_pairs=None if options.batch_tokens else 128,
        shards=machine.workers * machine.processes,
        bucketed=machine.gpu,
        learning_rate=1e-3,
        dropout=0.5,
        teacher_forcing=0.5,
    )


class _Course(NamedTuple):
    """What is settled along with the network."""

    epochs: float
    synthetic: float
    muon: bool


def _tuned(
    data: TrainingData,
    options: TrainOptions,
    machine: Machine,
    base: Architecture | None,
    sizes: dict[str, Any],
    custom: bool,
) -> tuple[Architecture, _Course]:
    sentences, pairs = data.vocabulary.sentences, data.distinct_pairs
    made_up = len(data.dataset) / data.real_pairs - 1
    synthetic = min(0.25, made_up / 5) if sentences else min(made_up, 2, (1000 / pairs) ** 0.5)
    synthetic /= 3 if data.paradigms else 1
    seconds = stepping_seconds(parse_seconds(options.time), machine) if options.time else _DEFAULT_SECONDS

    def affordable(shape: Architecture) -> float:
        return options.epochs or max(0.01, seconds / epoch_seconds(data, shape, synthetic, machine))

    shape, muon = base, False
    if shape is None:
        for size in _SENTENCE_SIZES if sentences else _WORD_SIZES:
            shape = _tuned_shape(data, options, size, sizes)
            slowness = 3 if machine.gpu and size.encoder_layers > 1 else 1  # of a deep network without Muon
            if pairs >= size.least_pairs and affordable(shape) >= size.least_epochs * slowness:
                break
        assert shape
        # Muon's update takes as long whatever the batch, so it needs large ones. A GPU would be launching its kernels.
        largest_batch = options.batch_tokens or data.epoch_tokens * (1 + synthetic) / _LEAST_EPOCH_STEPS
        cheap = not machine.gpu and largest_batch >= 5 * shape.hidden
        muon = size.muon and cheap and shape.arch == "attention" and not custom

    # The epochs after which one network gains little, so that further time is better spent on another.
    useful = (40 if sentences else 45) * min(2, (1000 / pairs) ** 0.2) * data.distinct_share**0.5
    useful *= (0.65 if muon else 1) * (2 if data.paradigms else 1) / (2 if base else 1)
    if not base and options.ensemble is None and options.epochs is None:
        # Unasked, sentences get one network, which answers soonest, and words get two.
        most = (8 if shape.hidden <= 128 else 4) if options.time else 1 if sentences or pairs < 500 else 2
        doublings = int(math.log2(max(1, affordable(shape) / useful / 0.75)))
        shape = replace(shape, members=min(most, 2**doublings))
    epochs = affordable(shape) if options.time or options.epochs else min(affordable(shape), useful)
    return shape, _Course(epochs, synthetic, muon)


def _tuned_recipe(
    data: TrainingData, options: TrainOptions, machine: Machine, shape: Architecture, course: _Course, fine_tuning: bool
) -> Recipe:
    sentences, epochs = data.vocabulary.sentences, course.epochs
    epoch_tokens = data.epoch_tokens * (1 + course.synthetic)
    growth = min(3, max(1, (epochs * epoch_tokens / (8e6 if sentences else 2e6)) ** 0.5))
    # Long pairs need more tokens a batch, or each step of a scan would be a product of a few rows.
    usual = max((1100 if sentences else 800) * growth, 16 * data.epoch_tokens / data.real_pairs)
    usual = 3 * usual if machine.gpu else max(usual, 8 * shape.embedding * course.muon)
    batch = options.batch_tokens or int(max(100, min(usual, epoch_tokens / _LEAST_EPOCH_STEPS)))
    epoch_steps = math.ceil(epoch_tokens / batch / machine.processes)
    if not options.time and not options.epochs:
        epochs = max(1, round(epochs), min(300, _LEAST_STEPS // epoch_steps))
    by_member = machine.processes == 1 and shape.members % machine.workers == 0
    shards = 1 if by_member else max(1, min(machine.workers, batch // _LEAST_SHARD_TOKENS))

    learning_rate = (3e-3 if sentences else 3.5e-3) * (256 / max(128, shape.hidden)) ** 0.5 / (3 if fine_tuning else 1)
    return Recipe(
        seed=options.seed,
        seconds=parse_seconds(options.time) if options.time else None,
        epochs=None if options.time else int(epochs),
        batch_tokens=batch * machine.processes,
        shards=shards * machine.processes,
        bucketed=machine.gpu,
        optimiser="muon" if course.muon else "adamw",
        learning_rate=learning_rate,
        warm_up=0.04,
        decay=0.8,
        second_beta=0.98,
        # Weights forget over about two epochs, except those that a fine-tuned model brought with it.
        weight_decay=0.01 if fine_tuning else min(0.6, max(0.02, 1 / (learning_rate * 2.3 * epoch_steps))),
        synthetic=course.synthetic,
        smoothing=0.1,
        averaging=0.05,
        **_dropouts(data, shape, epochs),
    )


def _dropouts(data: TrainingData, shape: Architecture, epochs: float) -> dict[str, Any]:
    """They follow how often each pair is seen: none helps in a single pass."""
    repetition = max(0, math.log2(epochs / data.distinct_share**0.5 / 2))
    if data.vocabulary.sentences:
        deep = shape.feed_forward  # it has more places to drop from, its encoder's outputs among them
        dropout = round(min(0.3, 0.06 * repetition if deep else 0.0175 * repetition**2), 3)
        return {
            "dropout": dropout,
            "context_dropout": 0.6 * dropout * deep,
            "token_dropout": min(0.1, 0.03 * repetition),
        }
    scarcity = min(1, 4000 / data.distinct_pairs)
    crowding = (shape.hidden / 128 * max(0.18, scarcity)) ** 0.4  # weights for each word to be learnt
    dropout = round(min(0.3, min(0.2, 0.05 * repetition) * crowding / (2 if data.paradigms else 1)), 3)
    hides_letters = shape.arch == "attention" and not shape.copy
    return {"dropout": dropout, "source_dropout": min(0.07, 0.017 * repetition) * scarcity * hides_letters}


def _tuned_shape(data: TrainingData, options: TrainOptions, size: _Size, sizes: dict[str, Any]) -> Architecture:
    vocabulary, attends, width = data.vocabulary, options.arch == "attention", size.width
    # Words are read from left to right, and so are the names and numbers that sentences copy.
    in_order = not vocabulary.sentences or (vocabulary.shared and data.copies_often)
    layers = 1 if options.arch == "gru" else options.layers or size.decoder_layers
    return Architecture(
        arch=options.arch,
        classic=False,
        embedding=options.embedding or width,
        hidden=options.hidden or (width if attends else max(256, width)),  # without attention, it holds the source
        encoder_layers=options.layers or size.encoder_layers if attends else layers,
        decoder_layers=layers,
        attention=options.attention or ("monotonic" if attends and in_order else "dot"),
        copy=vocabulary.shared,
        feed_forward=attends and size.feed_forward and options.layers is None,
        members=options.ensemble or 1,
        **sizes,
    )
