"""Where tags, emoji and dropped spans belong in an output, by the network's attention."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pairwright.text.characters import UNIT, compiled
from pairwright.text.protection import Source, Span
from pairwright.text.vocabulary import Vocabulary

_OWN_SHARE = 0.25  # of a word's attention, from which it belongs between two tags
_COST_OF_SIZE = 0.3  # for each word more or fewer between them than the source leads one to expect
_LIKE_LENGTHS = 1.6


class Insertion(NamedTuple):
    offset: int
    span: Span


def place(
    spans: list[Span],
    source: Source,
    filled: list[str | Span],
    texts: list[str],
    vocabulary: Vocabulary,
    weights: np.ndarray | None,
) -> list[Insertion]:
    """`filled` are the output's pieces, `texts` their spellings, and `weights` [pieces, source tokens] attention."""
    units = [match.span() for match in compiled(UNIT).finditer("".join(texts))]
    if not units:
        return [Insertion(0, span) for span in spans]
    by_character = _shares(source, filled, texts, vocabulary, weights)
    source_sizes = [len(unit) for unit in compiled(UNIT).findall(vocabulary.source.normalise(source.text))]
    alignment = _Alignment(
        shares=np.stack([by_character[start:end][:3].mean(0) for start, end in units]),
        sizes=np.array([end - start for start, end in units]),
        source_starts=np.array([0, *accumulate(source_sizes)])[:-1],
    )
    boundaries = [alignment.boundary(span.at) for span in spans]
    for opening, closing in _match_tags(spans)[0]:
        boundaries[opening], boundaries[closing] = alignment.stretch(spans[opening].at, spans[closing].at)
    order = sorted(range(len(spans)), key=lambda index: (boundaries[index], spans[index].kind == "opening", index))
    if _match_tags(spans, order) != _match_tags(spans):  # the source's order nests well
        order, boundaries = list(range(len(spans))), list(accumulate(boundaries, max))

    insertions, least = [], 0
    for index in order:
        boundary, span = boundaries[index], spans[index]
        before_next = boundary < len(units) and (boundary == 0 or span.kind == "opening")
        least = max(least, units[boundary][0] if before_next else units[boundary - 1][1])
        insertions.append(Insertion(least, span))
    return insertions


class _Alignment(NamedTuple):
    """Between the output's words and places in the source, which count its characters, spaces aside."""

    shares: np.ndarray
    """[words, places]: the share of a word's attention that goes before a place."""
    sizes: np.ndarray
    source_starts: np.ndarray
    """The place of each word of the source."""

    @property
    def end(self) -> int:
        return self.shares.shape[1] - 2

    def boundary(self, at: int) -> int:
        """The number of words that go before this place."""
        if at in (0, self.end):
            return len(self.sizes) if at else 0
        return 1 + int((self.shares[: max(1, len(self.sizes) - 1), at] - 0.5).cumsum().argmax())

    def stretch(self, start: int, end: int) -> tuple[int, int]:
        """The run of words that goes best with this stretch of the source."""
        if start == end or (start, end) == (0, self.end):
            return self.boundary(start), self.boundary(end)
        # An article is written with an eye on its noun, so short words count for less.
        weight = np.sqrt((self.sizes / (1.5 * self.sizes.mean())).clip(1 / 3, 1))
        own = (self.shares[:, end] - self.shares[:, start]) * weight
        totals = np.concatenate([[0], (own - _OWN_SHARE).cumsum()])
        expected = int(np.diff(self.source_starts.searchsorted([start, end]))[0])
        ratio = len(self.sizes) / max(1, len(self.source_starts))
        if not 1 / _LIKE_LENGTHS < ratio < _LIKE_LENGTHS:  # as where one side has a character for each word
            expected = round(expected * ratio)
        first, stop = np.triu_indices(len(totals), 1)
        best = (totals[stop] - totals[first] - _COST_OF_SIZE * abs(stop - first - expected)).argmax()
        return int(first[best]), int(stop[best])


def _shares(
    source: Source, filled: list[str | Span], texts: list[str], vocabulary: Vocabulary, weights: np.ndarray | None
) -> np.ndarray:
    """For each character of the output, the share of its attention that goes before each place in the source.

    [output characters, source characters + 1]
    """
    sizes = [len(piece.strip()) for piece in vocabulary.source.split(source.text)]
    starts = np.array([0, *accumulate(sizes)])[:-1]
    if weights is None:  # with no attention to go by, the words are taken to keep their order
        places = (np.arange(len(texts)) + 0.5)[:, None] / max(1, len(texts)) * len(sizes) - 0.5
        weights = np.exp(-4 * np.abs(places - np.arange(len(sizes))))
    by_character = np.zeros((len(texts), sum(sizes) + 2))
    np.add.at(by_character.T, starts + 1, weights.T + 1e-6)
    for row, item in zip(by_character, filled, strict=True):
        if isinstance(item, Span):  # a placeholder is known to come from its own place
            row[:], row[item.at + 1] = 0, 1
    before = by_character.cumsum(1)
    return (before / before[:, -1:].clip(1e-9)).repeat([len(text) for text in texts], 0)


def _match_tags(spans: list[Span], order: Sequence[int] | None = None) -> tuple[set[tuple[int, int]], list[int]]:
    """With the spans in this order: the tags that close each other, and the markup that is left over."""
    pairs, left = set(), list[int]()
    for index in range(len(spans)) if order is None else order:
        span = spans[index]
        opening = spans[left[-1]] if left else None
        if span.kind == "closing" and opening and opening.kind == "opening" and _name(opening) == _name(span):
            pairs.add((left.pop(), index))
        elif span.role == "markup":
            left.append(index)
    return pairs, left


def _name(tag: Span) -> str:
    return tag.text.strip("</> \t\n").split()[0].lower()
