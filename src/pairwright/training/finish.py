"""From trained weights to a model: trace its graphs, then choose its length penalty and precision on development."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import safetensors.torch

from pairwright.config import DEFAULT_BEAM, Architecture, LoadOptions
from pairwright.corpus import Pair
from pairwright.engines.torch_engine import TorchEngine
from pairwright.evaluation import make_cases
from pairwright.export.graphs import trace_graphs
from pairwright.metrics import quality
from pairwright.nn import Ensemble
from pairwright.predictor import Model
from pairwright.storage import STEP_INT8, WEIGHTS, StoredModel
from pairwright.tokens.vocabulary import Vocabulary

_CALIBRATION_PAIRS = 64
_LENGTH_PENALTIES = (0.6, 1.0, 1.4)
_MOST_BLEU_LOST, _MOST_ACCURACY_LOST = 0.2, 0.3


def assemble(network: Ensemble, shape: Architecture, vocabulary: Vocabulary, sample: list[Pair]) -> StoredModel:
    """With no `sample` there is no 8-bit graph."""
    weights = {name: parameter.detach() for name, parameter in network.named_parameters()}
    files = {WEIGHTS: safetensors.torch.save(weights)}
    if not shape.custom:
        sample, longest = sample[:_CALIBRATION_PAIRS], vocabulary.longest_source
        sources = [
            vocabulary.frame(
                vocabulary.source.encode(pair.source)[:longest], vocabulary.encode_features(pair.features)[0]
            )
            for pair in sample
        ]
        targets = [vocabulary.target.encode(pair.target)[:longest] for pair in sample]
        files |= trace_graphs(TorchEngine(network, vocabulary), sources, targets)
    return StoredModel(shape, vocabulary, files, parameters=sum(weight.numel() for weight in weights.values()))


def tune(
    stored: StoredModel, development: list[Pair], threads: int, network: Callable[..., Any] | None
) -> tuple[StoredModel, dict[str, Any]]:
    """Returns the model, less its 8-bit graph if that costs too much, and its score on `development`."""
    sentences = stored.vocabulary.sentences
    cases = make_cases("", development, grouping=True).items
    inputs, references = [(case.source, case.features) for case in cases], [case.references for case in cases]

    def score(length_penalty: float, full_precision: bool) -> float:
        options = LoadOptions(threads=threads, full_precision=full_precision)
        model = Model(replace(stored, length_penalty=length_penalty), options, network, quiet=True)
        return quality(model.predict(inputs, beam=DEFAULT_BEAM), references, sentences)

    # Among equals the first wins.
    penalties = sorted(_LENGTH_PENALTIES, key=lambda penalty: abs(penalty - 1)) if sentences else [1.0]
    scores = {penalty: score(penalty, full_precision=False) for penalty in penalties}
    penalty = max(scores, key=scores.__getitem__)
    result = scores[penalty]
    if STEP_INT8 in stored.files:
        exact = score(penalty, full_precision=True)
        if exact - result > (_MOST_BLEU_LOST if sentences else _MOST_ACCURACY_LOST):
            result, stored = exact, replace(stored, files={k: v for k, v in stored.files.items() if k != STEP_INT8})
    return replace(stored, length_penalty=penalty), {"metric": "bleu" if sentences else "accuracy", "score": result}
