"""Starting a network from a trained model's weights, for fine-tuning."""

import safetensors.torch
import torch

from pairwright.nn import Ensemble
from pairwright.storage.folder import WEIGHTS, StoredModel, naming_damage
from pairwright.text.vocabulary import Vocabulary


@torch.no_grad()
def inherit_weights(network: Ensemble, base: StoredModel, vocabulary: Vocabulary) -> None:
    """Tokens that `vocabulary` adds keep their fresh embeddings."""
    old = base.vocabulary
    # Pieces keep their ids. Tags follow the source's pieces, so they move up when pieces are added.
    source_rows = [
        *range(old.source.size),
        *range(vocabulary.source.size, vocabulary.source.size + len(old.tags.names)),
    ]
    target_rows = source_rows if old.shared else list(range(old.target.size))
    with naming_damage("The model given with --from"):
        weights = safetensors.torch.load(base.files[WEIGHTS])
        for name, parameter in network.named_parameters():
            if parameter.shape == weights[name].shape:
                parameter.copy_(weights[name])
            else:
                parameter[source_rows if ".encoder." in name else target_rows] = weights[name]
