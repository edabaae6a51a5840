"""From the network's attention on each part of an input to the answer's alignment and its map."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from pairwright.answers import Answer, AttentionMap
from pairwright.config import MAX_SCORED_TOKENS
from pairwright.decoding.batching import Runner
from pairwright.decoding.choices import Choice
from pairwright.decoding.inputs import Candidate, Item, Part
from pairwright.text.characters import normalize
from pairwright.text.protection import Source, Span
from pairwright.text.restoration import fill_placeholders, spell
from pairwright.text.transform import Transform
from pairwright.text.vocabulary import Vocabulary

MAX_MAP_TOKENS = 1000
_START_LABEL, _END_LABEL = "⟨start⟩", "⟨end⟩"


class Forced(NamedTuple):
    """An output that the network is led along."""

    source: Source
    framed: list[int]
    tokens: list[int]


class Attended(NamedTuple):
    """A part and its answer, as text and as tokens."""

    text: str
    output: str
    forced: Forced
    weights: np.ndarray


def attend(runner: Runner, transform: Transform, outputs: Sequence[Forced]) -> list[np.ndarray | None]:
    """Each [output tokens and end token, all that the encoder read], with the source's tokens in the text's order.

    None from a network of a user's that reports no attention.
    """
    if not outputs:
        return []
    sources, framed, tokens = zip(*outputs, strict=True)
    results: list[np.ndarray | None] = []
    for weights, source in zip(runner.attention_weights(framed, tokens), sources, strict=True):
        if transform.vocabulary.reverse_source:
            columns = slice(-1 - len(source.ids), -1)
            weights[:, columns] = weights[:, columns][:, ::-1].copy()
        results.append(weights if len(weights) else None)
    return results


def with_attention(
    runner: Runner, transform: Transform, items: list[Item], choices: list[list[Choice]], answers: list[list[Answer]]
) -> list[list[Answer]]:
    """The network is led along each answer, whatever its origin. A candidate in several choices is led along once."""
    forced = {
        (id(part), id(candidate)): _forced(transform, item, part, candidate)
        for item, group in zip(items, choices, strict=True)
        for choice in group
        for part, candidate in zip(item.parts, choice, strict=True)
    }
    weights = dict(zip(forced, attend(runner, transform, list(forced.values())), strict=True))

    def aligned(item: Item, choice: Choice, answer: Answer) -> Answer:
        parts = []
        for part, candidate in zip(item.parts, choice, strict=True):
            key = id(part), id(candidate)
            if (own := weights[key]) is None:
                return answer
            parts.append(Attended(part.text, candidate.text, forced[key], own))
        alignment, attention = _align(parts, item.tags, transform.vocabulary)
        return replace(answer, alignment=alignment, attention=attention)

    return [
        [aligned(item, choice, answer) for choice, answer in zip(group, own, strict=True)]
        for item, group, own in zip(items, choices, answers, strict=True)
    ]


def _forced(transform: Transform, item: Item, part: Part, candidate: Candidate) -> Forced:
    if part.source and candidate.tokens is not None:
        source, tokens = part.source, candidate.tokens
    else:
        source, tokens = transform.encode_pair(part.text[:MAX_SCORED_TOKENS], candidate.text[:MAX_SCORED_TOKENS])
    return Forced(source, transform.vocabulary.frame(source.ids, item.tags), tokens)


def text_columns(weights: np.ndarray, source: Source) -> np.ndarray:
    """[output tokens, source tokens], without the tags and the start and end tokens."""
    return weights[:-1, -1 - len(source.ids) : -1]


def _align(
    parts: Sequence[Attended], tags: list[int], vocabulary: Vocabulary
) -> tuple[list[tuple[int, int]], AttentionMap | None]:
    before = [_START_LABEL] if vocabulary.start_token else []
    before += [vocabulary.tags.names[tag - vocabulary.source.size] for tag in tags]
    alignment: set[tuple[int, int]] = set()
    blocks, source_labels, target_labels = [], list[str](), list[str]()
    source_offset = target_offset = 0
    for part in parts:
        source = part.forced.source
        sources = _labels(source, vocabulary.source.split(source.text)[: len(source.ids)])
        targets = _labels(source, spell(part.forced.tokens, vocabulary.target))
        source_units, source_count = _units(sources, vocabulary.source.kind, part.text)
        target_units, target_count = _units(targets, vocabulary.target.kind, part.output)
        if source_count and target_count and sources and targets:
            by_unit = np.zeros((target_count, source_count))
            np.add.at(by_unit, np.ix_(target_units, source_units), text_columns(part.weights, source))
            best = by_unit.argmax(1).tolist()
            alignment |= {(source_offset + best[unit], target_offset + unit) for unit in target_units}
        source_offset, target_offset = source_offset + source_count, target_offset + target_count
        blocks.append(part.weights)
        source_labels += [*before, *sources, _END_LABEL]
        target_labels += [*targets, _END_LABEL]
    if max(len(source_labels), len(target_labels)) > MAX_MAP_TOKENS:
        return sorted(alignment), None
    return sorted(alignment), AttentionMap(source_labels, target_labels, partial(_grid, blocks))  # type: ignore[arg-type]


def _grid(blocks: list[np.ndarray]) -> list[list[float]]:
    """Each part attends to its own source alone."""
    ends = list(accumulate(block.shape[1] for block in blocks))
    return [
        [0.0] * (end - len(row)) + row + [0.0] * (ends[-1] - end)
        for block, end in zip(blocks, ends, strict=True)
        for row in block.astype(float).round(4).tolist()
    ]


def _labels(source: Source, pieces: list[str]) -> list[str]:
    return [item.text if isinstance(item, Span) else item for item in fill_placeholders(source, pieces)[0]]


def _units(pieces: list[str], kind: str, text: str) -> tuple[list[int], int]:
    """The word, symbol or composed character of `text` that each piece belongs to, and how many there are."""
    if kind in ("symbol", "label"):
        return list(range(len(pieces))), len(pieces)
    if kind == "char":
        lengths = (
            [len(normalize("NFC", "".join(pieces[max(0, i - 3) : end]))) for end in (i, i + 1)]
            for i in range(1, len(pieces))
        )
        units = list(accumulate((after > before for before, after in lengths), initial=0))[: len(pieces)]
        return units, max(units, default=-1) + 1
    starts = (piece.startswith(" ") and before != " " for before, piece in pairwise(pieces))
    units, words = list(accumulate(starts, initial=0))[: len(pieces)], text.split()
    if not units or not words or units[-1] + 1 == len(words):
        return units, len(words)
    # An emoji that the network never saw is a word of the text too, and a glossary's term may be several.
    own = [""] * (units[-1] + 1)
    for unit, piece in zip(units, pieces, strict=True):
        own[unit] += piece.strip()
    places, place = [], 0
    for word in own:
        ahead = (
            index for index in range(place, min(len(words), place + 4)) if word.lower()[:3] in words[index].lower()
        )
        places.append(next(ahead, min(place, len(words) - 1)))
        place = places[-1] + 1
    return [places[unit] for unit in units], len(words)
