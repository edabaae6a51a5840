"""The first pass over a corpus: its size, its alphabets, a sample, and the pairs to hold out."""

import hashlib
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched, chain
from statistics import median

import numpy as np

from pairwright.files import Corpus, Pair
from pairwright.text.characters import normalize
from pairwright.text.learn import Side
from pairwright.text.tags import split_tags

SAMPLE_PAIRS = 100_000
HELD_OUT_SHARE = 0.04
MAX_DEVELOPMENT_PAIRS = 1000


def source_key(source: str) -> str:
    """Spellings of a source that a model may not tell apart have one key."""
    return normalize("NFC", source).casefold()


@dataclass
class Survey:
    corpus: Corpus
    sample: list[Pair] = field(default_factory=list)
    """Pairs to train on, in random order."""
    held_out: list[Pair] = field(default_factory=list)
    alphabets: tuple[set[str], set[str]] = field(default_factory=lambda: (set(), set()))
    tag_cells: set[str] = field(default_factory=set)
    longest: int = 0
    """The most characters on one side of a pair."""
    count: int = 0
    digest: str = ""
    keeps: Callable[[Pair], bool] | None = None

    def training_pairs(self) -> Iterator[Pair]:
        """Another pass over the corpus, less the held-out pairs."""
        sources = {pair.source for pair in self.held_out}
        return (pair for pair in self.corpus if pair.source not in sources)

    def only(self, keeps: Callable[[Pair], bool]) -> Survey:
        """As if the corpus had no other pairs, for choosing its tokens."""
        sample = list(filter(keeps, self.sample))
        kept = replace(self, sample=sample, alphabets=(set(), set()), tag_cells=set(), keeps=keeps)
        for chunk in batched(filter(keeps, self.training_pairs()), 10_000, strict=False):
            kept.note(chunk)
        return kept

    def side(self, index: int) -> Side:
        def everything() -> Iterator[str]:
            return (str(pair[index]) for pair in filter(self.keeps, self.training_pairs()))

        return Side([str(pair[index]) for pair in self.sample], self.alphabets[index], everything)

    def note(self, pairs: Sequence[Pair]) -> None:
        if not pairs:
            return
        sources, targets, tag_cells, *_ = zip(*pairs, strict=True)
        self.tag_cells.update(tag_cells)
        for alphabet, texts in zip(self.alphabets, (sources, targets), strict=True):
            self.longest = max(self.longest, max(map(len, texts)))
            for text in {"".join(texts), "".join(normalize("NFC", text) for text in texts)}:
                codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
                alphabet.update(map(chr, np.bincount(codes).nonzero()[0]))


def take_survey(corpus: Corpus, seed: int, *, hold_out: bool) -> Survey:
    """Sources are ranked by a seeded hash. The lowest make the sample, and the very lowest are held out."""
    result, digest = Survey(corpus), hashlib.sha256()
    multiplier = 0x9E3779B1 * (2 * seed + 1)
    ranked: list[tuple[int, Pair]] = []
    cutoff, count = 2**32, 0
    for chunk in batched(corpus, 10_000, strict=False):
        count += len(chunk)
        digest.update("\0".join(chain.from_iterable(pair[:3] for pair in chunk)).encode())
        ranks = [zlib.crc32(source_key(pair.source).encode()) * multiplier & 0xFFFFFFFF for pair in chunk]
        ranked += [entry for entry in zip(ranks, chunk, strict=True) if entry[0] < cutoff]
        result.note([pair for rank, pair in zip(ranks, chunk, strict=True) if rank >= cutoff])
        if len(ranked) > 1.5 * SAMPLE_PAIRS:
            ranked.sort()
            cutoff = ranked[SAMPLE_PAIRS][0]
            result.note([pair for _, pair in ranked[SAMPLE_PAIRS:]])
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
    result.note(result.sample)
    _train_on_rare_tags(result)
    result.count, result.digest = count, digest.hexdigest()
    return result


def _train_on_rare_tags(found: Survey) -> None:
    """A source is not held out if the model would then never meet one of its tags, or a row without any."""

    def tags_of(cell: str) -> set[str]:
        return set(split_tags(cell)) or {""}

    seen = set[str]().union(*map(tags_of, found.tag_cells))
    sources = {source_key(pair.source) for pair in found.held_out if not tags_of(pair.tags) <= seen}
    moved = [pair for pair in found.held_out if source_key(pair.source) in sources]
    found.held_out = [pair for pair in found.held_out if source_key(pair.source) not in sources]
    found.sample += moved
    found.note(moved)
