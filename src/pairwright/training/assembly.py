"""From trained weights to a model: its weights and its graphs."""

import safetensors.torch

from pairwright.config import Architecture
from pairwright.decoding.collector import collector_paused
from pairwright.files import Pair
from pairwright.nn import Ensemble
from pairwright.storage.folder import WEIGHTS, StoredModel
from pairwright.storage.graphs.shortlist import learn_shortlist
from pairwright.storage.graphs.tracing import trace_graphs
from pairwright.text.transform import Transform

_CALIBRATION_PAIRS, _CALIBRATION_LENGTH = 64, 40


@collector_paused()
def assemble(
    network: Ensemble, shape: Architecture, transform: Transform, sample: list[Pair], *, shortlist: bool = False
) -> StoredModel:
    """With no `sample` there are no 8-bit graphs. A `shortlist` needs a sample of all that the network has learnt."""
    weights = {name: parameter.detach() for name, parameter in network.named_parameters()}
    files = {WEIGHTS: safetensors.torch.save(weights)}
    if not shape.custom:
        sample = sample if shortlist else sample[:_CALIBRATION_PAIRS]
        vocabulary, longest = transform.vocabulary, transform.task.longest_source
        sources, targets = [], []
        for pair in sample:
            source, target = transform.encode_pair(pair.source[: 10 * longest], pair.target[: 10 * longest])
            sources.append(vocabulary.frame(source.ids[:longest], vocabulary.encode_tags(pair.tags)[0]))
            targets.append(target[: transform.task.output_limit(longest)])
        listed = learn_shortlist(sources, targets, vocabulary) if shortlist and sources else None
        example_sources, example_targets = (
            [ids[:_CALIBRATION_LENGTH] for ids in side[:_CALIBRATION_PAIRS]] for side in (sources, targets)
        )
        files |= trace_graphs(network, vocabulary.never_output, example_sources, example_targets, listed)
    return StoredModel(shape, transform, files, parameters=sum(weight.numel() for weight in weights.values()))
