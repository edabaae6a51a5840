"""Gathering a corpus's pairs for the model's memory."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import compress

import numpy as np

from pairwright.decoding import memory
from pairwright.files import Pair
from pairwright.text.transform import Transform
from pairwright.training.survey import Survey

log = logging.getLogger("pairwright")


def remember(found: Survey, transform: Transform, earlier: bytes) -> bytes:
    """Every pair, those held out and those too long to train on included. `earlier` is a fine-tuned model's memory."""
    tags_key = lru_cache(10_000)(lambda cell: memory.tags_key(cell, transform.vocabulary.tags))

    def key(pair: Pair) -> str:
        return memory.source_key(pair.source, tags_key(pair.tags))

    pairs: Iterable[Pair] = found.corpus
    if found.count > memory.MAX_SOURCES:
        pairs = _of_the_commonest_sources(found.corpus, key)
    entries: dict[str, dict[str, int]] = {}
    for pair in pairs:
        targets = entries.setdefault(key(pair), {})
        targets[pair.target] = targets.get(pair.target, 0) + pair.weight
    salt = hashlib.sha256(f"memory {found.digest}".encode()).digest()  # the same pairs give the same model
    return memory.Memory(earlier, transform.vocabulary.target).extended(entries, salt)


def _of_the_commonest_sources(corpus: Iterable[Pair], key: Callable[[Pair], str]) -> Iterator[Pair]:
    """Of equally common ones, the first listed. Only a hash of each is held meanwhile."""
    rows = np.fromiter(((hash(key(pair)), min(pair.weight, 2**31)) for pair in corpus), "i8,f4")
    _, first, source_of = np.unique(rows["f0"], return_index=True, return_inverse=True)
    kept = np.zeros(len(first), bool)
    kept[np.lexsort((first, -np.bincount(source_of, rows["f1"])))[: memory.MAX_SOURCES]] = True
    if not kept.all():
        log.info(f"  the memory holds the {memory.MAX_SOURCES:,} commonest of {len(kept):,} sources")
    return compress(corpus, kept[source_of])
