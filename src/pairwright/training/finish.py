"""From trained weights to a model: trace its graphs, then choose its length penalty and precision on development."""

import random
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import safetensors.torch

from pairwright.config import Architecture, LoadOptions
from pairwright.decoding.collector import collector_paused
from pairwright.evaluation.cases import make_cases
from pairwright.evaluation.metrics import quality
from pairwright.files import Pair
from pairwright.model import Model
from pairwright.nn import Ensemble
from pairwright.storage.folder import SHORT_STEP, SHORTLIST, STEP_INT8, WEIGHTS, StoredModel
from pairwright.storage.graphs.shortlist import learn_shortlist
from pairwright.storage.graphs.tracing import trace_graphs
from pairwright.text.vocabulary import Vocabulary

_CALIBRATION_PAIRS, _CALIBRATION_LENGTH = 64, 40
_LENGTH_PENALTIES = (1.3, 0.9, 1.7)  # the first is kept unless another does better
_ENOUGH_TO_CHOOSE = 200
_MOST_BLEU_LOST, _MOST_ACCURACY_LOST = 0.2, 0.3


@collector_paused()
def assemble(
    network: Ensemble, shape: Architecture, vocabulary: Vocabulary, sample: list[Pair], *, shortlist: bool = False
) -> StoredModel:
    """With no `sample` there are no 8-bit graphs. A `shortlist` needs a sample of all that the network has learnt."""
    weights = {name: parameter.detach() for name, parameter in network.named_parameters()}
    files = {WEIGHTS: safetensors.torch.save(weights)}
    if not shape.custom:
        sample = sample if shortlist else sample[:_CALIBRATION_PAIRS]
        longest = vocabulary.longest_source
        sources = [
            vocabulary.frame(vocabulary.source.encode(source)[:longest], vocabulary.encode_features(features)[0])
            for source, _, features, *_ in sample
        ]
        targets = [vocabulary.target.encode(pair.target)[: vocabulary.output_limit(longest)] for pair in sample]
        listed = learn_shortlist(sources, targets, vocabulary) if shortlist and sources else None
        example_sources, example_targets = (
            [ids[:_CALIBRATION_LENGTH] for ids in side[:_CALIBRATION_PAIRS]] for side in (sources, targets)
        )
        files |= trace_graphs(network, vocabulary.never_output, example_sources, example_targets, listed)
    return StoredModel(shape, vocabulary, files, parameters=sum(weight.numel() for weight in weights.values()))


def tune(
    stored: StoredModel, development: list[Pair], threads: int, network: Callable[..., Any] | None, deadline: float
) -> tuple[StoredModel, dict[str, Any]]:
    """Returns the model, less its shortlist and 8-bit graph if they cost too much, and its score on `development`.

    Only as much of `development` is used as can be answered by `deadline`.
    """
    sentences = stored.vocabulary.sentences
    cases = make_cases("", development, grouping=True).items
    random.Random(0).shuffle(cases)
    inputs = [(case.source, case.tags) for case in cases]

    def load(length_penalty: float, full_precision: bool = False) -> Model:
        options = LoadOptions(threads=threads, full_precision=full_precision)
        return Model(replace(stored, length_penalty=length_penalty), options, network, quiet=True)

    def score(outputs: list[str]) -> float:
        return quality(outputs, [case.references for case in cases[: len(outputs)]], sentences)

    penalty, *other_penalties = _LENGTH_PENALTIES if sentences else (stored.length_penalty,)
    passes = 3 + len(other_penalties)  # that in full precision takes as long as two
    model, outputs, began = load(penalty), list[str](), time.monotonic()
    while len(outputs) < len(inputs):
        outputs += model.predict(inputs[len(outputs) : len(outputs) + min(250, max(4, len(outputs)))])
        if began + passes * (time.monotonic() - began) > deadline:
            break
    del inputs[len(outputs) :]
    result = score(outputs)
    for other in other_penalties if len(inputs) >= _ENOUGH_TO_CHOOSE else ():
        model.stored = replace(model.stored, length_penalty=other)
        if (other_result := score(model.predict(inputs))) > result:
            penalty, result = other, other_result
    del model
    if STEP_INT8 in stored.files:
        exact = score(load(penalty, full_precision=True).predict(inputs))
        for parts in ((SHORT_STEP, SHORTLIST), (STEP_INT8,)):
            if parts[0] in stored.files and exact - result > (_MOST_BLEU_LOST if sentences else _MOST_ACCURACY_LOST):
                stored = replace(stored, files={name: file for name, file in stored.files.items() if name not in parts})
                result = score(load(penalty).predict(inputs)) if STEP_INT8 in stored.files else exact
    figures = {"metric": "bleu" if sentences else "accuracy", "score": round(result, 2), "items": len(inputs)}
    return replace(stored, length_penalty=penalty), figures
