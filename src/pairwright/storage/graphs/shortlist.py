"""Learning which output tokens are worth scoring for a source.

Most of a search step goes to the output layer. With a shortlist it scores only the commonest tokens, the head, and
the rarer ones that some token of this source was linked to in training, the tail.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from pairwright.config import END, PAD
from pairwright.storage.graphs.builder import Builder, Value
from pairwright.storage.graphs.file import Graph
from pairwright.text.vocabulary import Vocabulary

HEAD_SIZE = 1023  # with one more row for all the rest
_LINKS = 6
_LEAST_SHARE = 0.02  # of a source token's occurrences: common words would else be linked to anything
_MOST_CANDIDATE_LINKS = 5_000_000


class Shortlist(NamedTuple):
    head: np.ndarray
    links: np.ndarray
    """For each source token, its tail tokens, then padding. [source size, links]"""


def learn_shortlist(sources: Sequence[list[int]], targets: Sequence[list[int]], vocabulary: Vocabulary) -> Shortlist:
    """Each rare target token is linked to the token of its source that it goes with most (by Dice's coefficient)."""
    size = vocabulary.target_size
    source_counts = np.bincount(np.fromiter(chain.from_iterable(sources), int))
    target_counts = np.bincount(np.fromiter(chain.from_iterable(targets), int), minlength=size)
    passed_on = vocabulary.placeholder_ids
    target_counts[[END, *passed_on]] = target_counts.max() + 1
    head = np.sort(np.argsort(-target_counts, kind="stable")[:HEAD_SIZE])
    common = set(head.tolist())

    rare = [(token, source) for source, target in zip(sources, targets, strict=True) for token in set(target) - common]
    lengths = np.array([len(source) for _, source in rare], int)
    lengths = lengths[lengths.cumsum() <= _MOST_CANDIDATE_LINKS]
    del rare[len(lengths) :]
    source_of = np.fromiter(chain.from_iterable(source for _, source in rare), int)
    target_of = np.array([token for token, _ in rare], int).repeat(lengths)
    pairs, pair_of, together = np.unique(source_of * size + target_of, return_inverse=True, return_counts=True)
    dice = (together / (source_counts[pairs // size] + target_counts[pairs % size]))[pair_of]
    best = np.maximum.reduceat(dice, lengths.cumsum() - lengths).repeat(lengths) if rare else dice
    # A runner-up counts a little, since a rare word is often several pieces.
    votes = np.bincount(pair_of, (dice / best) ** 4, len(pairs))

    links = np.full((vocabulary.source_size, _LINKS), PAD)
    filled = [0] * len(links)
    own = [token * size + token for token in range(size) if vocabulary.shared and token not in common]
    strong = votes > np.maximum(0.5, _LEAST_SHARE * source_counts[pairs // size])
    for pair in dict.fromkeys(own + pairs[strong][np.argsort(-votes[strong], kind="stable")].tolist()):
        source, target = divmod(pair, size)
        if filled[source] < _LINKS:
            links[source, filled[source]] = target
            filled[source] += 1
    return Shortlist(head, links)


def shortlist_graph(builder: Builder, source: Value, shortlist: Shortlist, tables: Mapping[str, Value]) -> Graph:
    """From `source` [S, B] to the rows of `tables` for each source's tail, and `listed`: the head, then the tail."""
    links = builder.constant(shortlist.links.astype(np.int32))[source.permute(1, 0)].flatten(1)  # [B, S * links]
    ordered, _ = links.topk(links.size(1))
    # Each link once. Sorting again moves the padding, which the biases rule out, to the end.
    once = builder.cat([ordered[:, :1], ordered[:, 1:].masked_fill(ordered[:, 1:].eq(ordered[:, :-1]), PAD)], 1)
    tail, _ = once.topk((once > PAD).sum(1).max().maximum(1))  # [B, n]
    head = tail[:, :1] * 0 + shortlist.head.astype(np.int32)  # repeated for each source
    listed = builder.cat([head, tail], 1).to(np.int64)
    return builder.finish({name: table[tail] for name, table in tables.items()} | {"listed": listed})
