"""Choosing a network and its recipe from the data and the budget, by the table in rules.py."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pairwright.config import Architecture, TrainOptions
from pairwright.training.costs import Machine, epoch_seconds, inner_weights, stepping_seconds
from pairwright.training.preparation import TrainingData
from pairwright.training.recipe import Recipe
from pairwright.training.rules import SMALL_LEXICONS, WORDS, Size, TaskRules, rules_for

_DEFAULT_SECONDS = 300
_NARROWEST = 128
_SMALL_LEXICON = 7000  # words; more could train a wider network
_LEAST_STEPS, _LEAST_EPOCH_STEPS = 600, 32
_MADE_UP_SENTENCES_AN_EPOCH = 4000
_RELEASE = 0.85  # the weights are nearly as good as they will be, and can still learn a few more pairs
_SHARD_OVERHEAD_TOKENS = 400  # a shard of no tokens would take as long as so many do


def plan(
    data: TrainingData, options: TrainOptions, machine: Machine, base: Architecture | None, *, custom: bool = False
) -> tuple[Architecture, Recipe]:
    """`base` is the network of a model being fine-tuned. A `custom` one is the user's, and of a size unknown here."""
    planner = _Planner(data, options, machine, base and replace(base, **_token_counts(data)), custom)
    shape, recipe = planner.classic() if options.preset else planner.tuned()
    for name in ("dropout", "learning_rate", "weight_decay", "teacher_forcing"):
        if getattr(options, name) is not None:
            recipe = replace(recipe, **{name: getattr(options, name)})
    recipe = replace(recipe, context_dropout=min(recipe.context_dropout, recipe.dropout))
    return replace(shape, custom=shape.custom or custom), recipe


def _token_counts(data: TrainingData) -> dict[str, Any]:
    return {"source_size": data.vocabulary.source_size, "target_size": data.vocabulary.target_size}


@dataclass(frozen=True)
class _Planner:
    data: TrainingData
    options: TrainOptions
    machine: Machine
    base: Architecture | None
    custom: bool

    @cached_property
    def rules(self) -> TaskRules:
        data, options, rules = self.data, self.options, rules_for(self.data)
        is_small_lexicon = rules is WORDS and not data.vocabulary.shared and data.distinct_pairs <= _SMALL_LEXICON
        # For CTC, the output layer reads the encoder's outputs, from left to right. A GPU could not replay it.
        readable = options.hidden == options.embedding and not options.reverse_source
        takes_ctc = self.new_attention_network and readable and not self.machine.gpu
        return SMALL_LEXICONS if is_small_lexicon and takes_ctc else rules

    @property
    def new_attention_network(self) -> bool:
        return self.options.arch == "attention" and not self.base and not self.custom

    def classic(self) -> tuple[Architecture, Recipe]:
        """The textbook's settings, whatever the data."""
        options, machine = self.options, self.machine
        layers = options.layers or (2 if options.arch == "lstm" else 1)
        shape = self.base or Architecture(
            arch=options.arch,
            classic=True,
            embedding=options.embedding or 256,
            hidden=options.hidden or 512,
            encoder_layers=layers,
            decoder_layers=layers,
            attention=options.attention or "additive",
            members=options.ensemble or 1,
            **_token_counts(self.data),
        )
        return shape, Recipe(
            seed=options.seed,
            seconds=self.options.seconds,
            epochs=None if self.options.seconds else options.epochs or 10,
            batch_tokens=(options.batch_tokens or 0) * machine.processes,
            batch_pairs=None if options.batch_tokens else 128,
            shards=machine.workers * machine.processes,
            bucketed=machine.gpu,
            learning_rate=1e-3,
            dropout=0.5,
            teacher_forcing=0.5,
        )

    def tuned(self) -> tuple[Architecture, Recipe]:
        options, machine = self.options, self.machine
        shape, muon = self.base, False
        if shape is None:
            size = self.largest_size()
            shape = self.shape_of(size, options)
            muon = size.muon and self.suits_muon(shape)
            shape = replace(shape, members=self.members(shape, muon))

        epochs = self.affordable_epochs(shape)
        unbudgeted = not self.options.seconds and not options.epochs
        if unbudgeted:
            epochs = min(epochs, self.useful_epochs(muon))
        batch = options.batch_tokens or self.batch_tokens(shape, epochs, muon)
        epoch_steps = math.ceil(self.epoch_tokens / batch / machine.processes)
        if unbudgeted:  # few pairs are learnt in a number of steps, however many epochs those take
            epochs = max(1, round(epochs), min(300, _LEAST_STEPS // epoch_steps))

        learning_rate = self.learning_rate(shape)
        return shape, Recipe(
            seed=options.seed,
            seconds=self.options.seconds,
            epochs=None if self.options.seconds else int(epochs),
            batch_tokens=batch * machine.processes,
            shards=self.shards(shape, batch) * machine.processes,
            bucketed=machine.gpu,
            optimiser="muon" if muon else "adamw",
            learning_rate=learning_rate,
            warm_up=0.04,
            decay=0.8,
            second_beta=0.98,
            weight_decay=self.weight_decay(learning_rate, epoch_steps),
            synthetic=self.synthetic,
            ctc_weight=self.rules.ctc_weight,
            smoothing=0.1,
            averaging=0.05,
            release=_RELEASE if self.data.held_out_pairs and epochs * (1 - _RELEASE) >= 2 else 1,
            **self.dropouts(shape, epochs),
        )

    @cached_property
    def synthetic(self) -> float:
        """Made-up pairs for each real one. The fewer the words, the less they show copying by themselves."""
        data = self.data
        made_up = data.synthetic_pairs / data.real_pairs
        if self.rules.subwords:
            return min(0.25, made_up / 1.2, _MADE_UP_SENTENCES_AN_EPOCH / data.real_pairs)
        share = min(made_up, 2, (1000 / data.distinct_pairs) ** 0.5)
        return share / 3 if data.paradigms else share

    @property
    def epoch_tokens(self) -> float:
        return self.data.epoch_tokens * (1 + self.synthetic)

    def affordable_epochs(self, shape: Architecture) -> float:
        if self.options.epochs:
            return self.options.epochs
        seconds = stepping_seconds(self.options.seconds, self.machine) if self.options.seconds else _DEFAULT_SECONDS
        return max(0.01, seconds / epoch_seconds(self.data, shape, self.synthetic, self.machine))

    def useful_epochs(self, muon: bool) -> float:
        """After so many, one network gains little. More pairs need fewer, and a repeated pair is seen more often."""
        data = self.data
        epochs = self.rules.useful_epochs * min(2, (1000 / data.distinct_pairs) ** 0.2) * data.distinct_share**0.5
        if muon:
            epochs *= 0.65
        if data.paradigms:  # their forms are worth learning by heart
            epochs *= 2
        return epochs / 2 if self.base else epochs

    def largest_size(self) -> Size:
        """The largest network that there are both the pairs and the time for."""
        scale, power = self.rules.capacity
        for size in self.rules.sizes:
            too_large = inner_weights(self.shape_of(size, TrainOptions())) > scale * self.data.distinct_pairs**power
            least_epochs = size.least_epochs
            if self.machine.gpu and size.encoder_layers > 1:  # without Muon, a deep network learns slowly
                least_epochs *= 3
            if too_large and size.width > _NARROWEST:
                continue
            if self.affordable_epochs(self.shape_of(size, self.options)) >= least_epochs:
                return size
        return self.rules.sizes[-1]

    def shape_of(self, size: Size, options: TrainOptions) -> Architecture:
        shared, layers = self.data.vocabulary.shared, options.layers or size.decoder_layers
        shape = Architecture(
            arch=options.arch,
            classic=False,
            embedding=options.embedding or size.width,
            hidden=options.hidden or size.width,
            copy=shared,
            members=options.ensemble or 1,
            **_token_counts(self.data),
        )
        if options.arch != "attention":
            layers = 1 if options.arch == "gru" else layers
            hidden = options.hidden or max(256, size.width)  # without attention, the state holds the whole source
            return replace(shape, hidden=hidden, encoder_layers=layers, decoder_layers=layers)
        # The names and numbers that sentences copy are read from left to right too.
        in_order = self.rules.in_order or (shared and self.data.copies_often)
        return replace(
            shape,
            encoder_layers=options.layers or size.encoder_layers,
            decoder_layers=layers,
            attention=options.attention or ("monotonic" if in_order else "dot"),
            feed_forward=size.feed_forward and options.layers is None,
        )

    def suits_muon(self, shape: Architecture) -> bool:
        """Its update takes as long whatever the batch, so it needs large ones. A GPU would wait for its launches."""
        if self.machine.gpu or self.custom or shape.arch != "attention" or self.data.distinct_pairs < 2000:
            return False
        return (self.options.batch_tokens or self.epoch_tokens / _LEAST_EPOCH_STEPS) >= 5 * shape.hidden

    def members(self, shape: Architecture, muon: bool) -> int:
        """Time that one network cannot use goes to more of them. Each gets most of its useful epochs."""
        if self.options.ensemble or self.options.epochs or self.custom:
            return shape.members
        if self.options.seconds:
            most = 8 if shape.hidden <= _NARROWEST else 4  # each one slows prediction
        else:
            most = self.rules.default_members if self.data.distinct_pairs >= 500 else 1
        networks = self.affordable_epochs(shape) / self.useful_epochs(muon) / 0.75
        return min(most, 2 ** int(math.log2(max(1, networks))))

    def batch_tokens(self, shape: Architecture, epochs: float, muon: bool) -> int:
        """Batches grow with the root of a long run's length, and shrink to leave a small epoch enough steps."""
        growth = min(3, max(1, (epochs * self.epoch_tokens / self.rules.long_run_tokens) ** 0.5))
        # Long pairs need more tokens a batch, or each step of a scan would be a product of a few rows.
        tokens = max(self.rules.batch_tokens * growth, 16 * self.data.epoch_tokens / self.data.real_pairs)
        if self.machine.gpu:
            tokens *= 3
        if muon:
            tokens = max(tokens, 8 * shape.embedding)
        return int(max(100, min(tokens, self.epoch_tokens / _LEAST_EPOCH_STEPS)))

    def shards(self, shape: Architecture, batch: int) -> int:
        """A step is split among the workers, unless it is quicker for each to have networks of its own."""
        workers = self.machine.workers
        # Threads would queue for the interpreter's lock to pay the overheads of smaller shards.
        least_tokens = _SHARD_OVERHEAD_TOKENS // 2 if self.machine.forks else _SHARD_OVERHEAD_TOKENS
        shards = max(1, min(workers, batch // least_tokens))
        split = shape.members * (_SHARD_OVERHEAD_TOKENS + batch / shards)
        whole = math.ceil(shape.members / workers) * (_SHARD_OVERHEAD_TOKENS + batch)
        return 1 if self.machine.processes == 1 and whole <= split else shards

    def learning_rate(self, shape: Architecture) -> float:
        """A wider layer sums more weights, so each moves less."""
        rate = self.rules.learning_rate * (256 / max(_NARROWEST, shape.hidden)) ** 0.5
        return rate / 3 if self.base else rate

    def weight_decay(self, learning_rate: float, epoch_steps: int) -> float:
        """Weights forget over about two epochs, except those that a fine-tuned model brought with it."""
        if self.base:
            return 0.01
        return min(0.6, max(0.02, 1 / (learning_rate * 2.3 * epoch_steps)))

    def dropouts(self, shape: Architecture, epochs: float) -> dict[str, Any]:
        """They follow how often each pair is seen: none helps in two passes."""
        data = self.data
        doublings = max(0, math.log2(epochs / data.distinct_share**0.5 / 2))
        if self.rules.subwords:
            token_dropout = min(0.1, 0.03 * doublings)
            if not shape.feed_forward:
                return {"dropout": round(min(0.3, 0.0175 * doublings**2), 3), "token_dropout": token_dropout}
            dropout = round(min(0.3, 0.06 * doublings), 3)  # it has more places to drop from
            return {"dropout": dropout, "context_dropout": 0.6 * dropout, "token_dropout": token_dropout}
        scarcity = min(1, 4000 / data.distinct_pairs)
        crowding = (shape.hidden / _NARROWEST * max(0.18, scarcity)) ** 0.4  # weights for each word to be learnt
        dropout = min(0.2, 0.05 * doublings) * crowding
        if data.paradigms:
            dropout /= 2
        dropouts = {"dropout": round(min(0.3, dropout), 3)}
        if shape.arch == "attention" and not shape.copy:  # a letter that is hidden could not be copied
            dropouts["source_dropout"] = min(0.07, 0.017 * doublings) * scarcity
        if self.new_attention_network and not shape.copy:
            # A decoder that reads all of its own output learns a few hundred words by heart, and stops looking.
            dropouts["target_dropout"] = min(0.35, 0.08 * doublings) * min(1, 1000 / data.distinct_pairs) ** 2
        return dropouts
