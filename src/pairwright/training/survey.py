"""The first pass over a corpus: its size, its alphabets, a sample, and the pairs to hold out."""

import hashlib
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from statistics import median

import numpy as np

from pairwright.files import Corpus, Pair
from pairwright.text.learn import Side
from pairwright.text.tags import split_features

SAMPLE_PAIRS = 100_000
HELD_OUT_SHARE = 0.04
MAX_DEVELOPMENT_PAIRS = 1000


def source_key(source: str) -> str:
    """Spellings of a source that a model may not tell apart have one key."""
    return unicodedata.normalize("NFC", source).casefold()


@dataclass
class Survey:
    corpus: Corpus
    sample: list[Pair] = field(default_factory=list)
    """Pairs to train on, in random order."""
    held_out: list[Pair] = field(default_factory=list)
    alphabets: tuple[set[str], set[str]] = field(default_factory=lambda: (set(), set()))
    features: set[str] = field(default_factory=set)
    """Each distinct cell of the features column."""
    digest: str = ""

    def training_pairs(self) -> Iterator[Pair]:
        """Another pass over the corpus, less the held-out pairs."""
        sources = {pair.source for pair in self.held_out}
        return (pair for pair in self.corpus if pair.source not in sources)

    def side(self, index: int) -> Side:
        sample = [str(pair[index]) for pair in self.sample]
        return Side(sample, self.alphabets[index], lambda: (str(pair[index]) for pair in self.training_pairs()))

    @property
    def tags(self) -> list[str]:
        return list(dict.fromkeys(tag for features in sorted(self.features) for tag in split_features(features)))

    def _note(self, pairs: list[Pair]) -> None:
        sources, targets, features, *_ = zip(*pairs, strict=True) if pairs else ((), (), ())
        self.features.update(features)
        for alphabet, texts in zip(self.alphabets, (sources, targets), strict=True):
            for text in {"".join(texts), "".join(map(partial(unicodedata.normalize, "NFC"), texts))}:
                codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
                alphabet.update(map(chr, np.bincount(codes).nonzero()[0]))


def take_survey(corpus: Corpus, seed: int, *, hold_out: bool) -> Survey:
    """Sources are ranked by a seeded hash. The lowest make the sample, and the very lowest are held out."""
    result, digest = Survey(corpus), hashlib.sha256()
    multiplier = 0x9E3779B1 * (2 * seed + 1)
    ranked: list[tuple[int, Pair]] = []
    cutoff, count = 2**32, 0
    pairs = iter(corpus)
    while chunk := list(islice(pairs, 10_000)):
        count += len(chunk)
        digest.update("\0".join(chain.from_iterable(pair[:3] for pair in chunk)).encode())
        ranks = [zlib.crc32(source_key(pair.source).encode()) * multiplier & 0xFFFFFFFF for pair in chunk]
        ranked += [entry for entry in zip(ranks, chunk, strict=True) if entry[0] < cutoff]
        result._note([pair for rank, pair in zip(ranks, chunk, strict=True) if rank >= cutoff])
        if len(ranked) > 1.5 * SAMPLE_PAIRS:
            ranked.sort()
            cutoff = ranked[SAMPLE_PAIRS][0]
            result._note([pair for _, pair in ranked[SAMPLE_PAIRS:]])
            del ranked[SAMPLE_PAIRS:]

    groups: dict[int, list[Pair]] = {}
    for rank, pair in sorted(ranked):
        groups.setdefault(rank, []).append(pair)
    room = min(MAX_DEVELOPMENT_PAIRS, int(count * HELD_OUT_SHARE)) if hold_out else 0
    # A very frequent source would fill the set alone, and the model would never learn it.
    usual = 2 * median(map(len, groups.values())) + 1
    for rank, group in groups.items():
        whole = rank < cutoff and len(group) <= min(usual, room - len(result.held_out))
        (result.held_out if whole else result.sample).extend(group)
    result._note(result.sample)
    result.digest = digest.hexdigest()
    return result
