"""Sentences with placeholders in place of words, and single words and phrases out of sentences.

Both need to know which word translates which. Two words are linked where each is the other's clear best, by Dice's
coefficient over the sample.
"""

import random
from collections.abc import Sequence
from itertools import chain, cycle, islice
from typing import NamedTuple

import numpy as np

from pairwright.files import Pair
from pairwright.text.characters import UNSPACED, WORD, compiled, has_letters, normalize
from pairwright.text.spans import find_spans
from pairwright.text.tokenizer import Tokenizer
from pairwright.text.transform import Transform
from pairwright.text.vocabulary import NUMBER_PLACEHOLDERS, WORD_PLACEHOLDERS

_MOST_CELLS = 3_000_000
_LEAST_DICE, _MOST_RIVALRY = 0.25, 0.6
_PHRASES, _NO_FULL_STOP, _AS_NUMBER = 0.08, 0.08, 0.1
_HOW_MANY = (1, 1, 1, 1, 2, 2, 3, 4)


class Link(NamedTuple):
    """Places in the two lists of words."""

    source: int
    target: int
    weight: float
    """How often to replace it. Terms and names are seldom common words."""


class Template(NamedTuple):
    """Each side has its words at the odd places, and what stands between them at the even ones."""

    source: list[str]
    target: list[str]
    tags: str
    links: list[Link]


def _split(text: str, tokenizer: Tokenizer) -> list[str]:
    """In a script without spaces, the subwords stand for words."""
    parts = compiled(rf"({WORD}|\d+|[{UNSPACED}]+)").split(normalize("NFC", text))
    if text.isascii() or not compiled(f"[{UNSPACED}]").search(text):
        return parts
    finer = parts[:1]
    for word, after in zip(parts[1::2], parts[2::2], strict=True):
        pieces = [piece.strip() for piece in tokenizer.split(word)] if compiled(f"[{UNSPACED}]").match(word) else [word]
        finer += chain.from_iterable((piece, "") for piece in pieces if piece)
        finer[-1] = after
    return finer


def _numbered(sides: list[list[str]], numbers: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """A number for each word of all the sentences, and the sentences' lengths."""
    words = [numbers.setdefault(word.lower(), len(numbers)) for side in sides for word in side[1::2]]
    return np.array(words, np.int64), np.array([len(side) // 2 for side in sides])


def _link(templates: list[Template]) -> None:
    """Fill in `links`. A cell is one source word with one target word of the same pair."""
    numbers: dict[str, int] = {}
    sources, source_lengths = _numbered([template.source for template in templates], numbers)
    targets, target_lengths = _numbered([template.target for template in templates], numbers)
    pair_of_word = np.arange(len(templates)).repeat(source_lengths)
    cells = target_lengths[pair_of_word]
    source_of, first_cell = np.arange(len(sources)).repeat(cells), cells.cumsum() - cells
    target_place = np.arange(cells.sum()) - first_cell[source_of]
    target_of = (target_lengths.cumsum() - target_lengths)[pair_of_word][source_of] + target_place
    _, kind, together = np.unique(
        sources[source_of] << 32 | targets[target_of], return_inverse=True, return_counts=True
    )
    source_counts, target_counts = np.bincount(sources)[sources], np.bincount(targets)[targets]
    dice = 2 * together[kind] / (source_counts[source_of] + target_counts[target_of])

    dice[np.maximum(source_counts[source_of], target_counts[target_of]) > len(templates) / 2] = 0  # such as articles
    dice[sources[source_of] == targets[target_of]] = 2  # the same spelling settles it

    clear = dice >= _LEAST_DICE
    for word_of in (source_of, target_of):  # a compound that is two words in the other language has a rival
        best = np.zeros(word_of.max(initial=0) + 1)
        np.maximum.at(best, word_of, dice)
        strong = dice > _MOST_RIVALRY * best[word_of]
        clear &= strong & (np.bincount(word_of, strong)[word_of] == 1)
    source_place = np.arange(len(sources)) - (source_lengths.cumsum() - source_lengths)[pair_of_word]
    words = source_of[clear]
    columns = pair_of_word[words], source_place[words], target_place[clear], source_counts[words] ** -0.5
    for pair, source, target, weight in zip(*(column.tolist() for column in columns), strict=True):
        templates[pair].links.append(Link(2 * source + 1, 2 * target + 1, weight))


def _is_content(word: str) -> bool:
    """Articles and prepositions are short."""
    return len(word) > 2 or word.isdecimal() or (word >= "\u0e00" and has_letters(word))


def _find_templates(sample: Sequence[Pair], transform: Transform) -> list[Template]:
    vocabulary, templates, cells = transform.vocabulary, [], 0
    for pair in sample:
        source, target = _split(pair.source, vocabulary.source), _split(pair.target, vocabulary.target)
        cells += len(source) * len(target) // 4
        if cells > _MOST_CELLS:
            break
        if min(len(source), len(target)) > 1:
            templates.append(Template(source, target, pair.tags, []))
    if templates:
        _link(templates)
    for source, target, _, links in templates:
        links[:] = [link for link in links if _is_content(source[link.source]) and _is_content(target[link.target])]
    # A word inside an address or a tag is no word.
    return [
        each
        for each in templates
        if each.links and not any(match.lastgroup != "integer" for match in find_spans("".join(each.source)))
    ]


def _phrase(template: Template, rng: random.Random) -> Pair:
    """One linked word, or two that stand together on both sides."""
    first = rng.choice(template.links)
    neighbours = [
        link for link in template.links if link.source == first.source + 2 and abs(link.target - first.target) == 2
    ]
    last = neighbours[0] if neighbours else first
    start, end = sorted((first.target, last.target))
    source, target = "".join(template.source[first.source : last.source + 1]), "".join(template.target[start : end + 1])
    return Pair(source, target, template.tags)


def _vary(template: Template, rng: random.Random) -> Pair:
    if rng.random() < _PHRASES:
        return _phrase(template, rng)
    source, target, tags, links = list(template.source), list(template.target), *template[2:]
    # A word that is copied already, a name above all, stands where a placeholder would.
    weights = [1 if source[link.source] == target[link.target] else link.weight for link in links]
    chosen = dict.fromkeys(rng.choices(links, weights, k=rng.choice(_HOW_MANY)))
    for link, word, number in zip(chosen, WORD_PLACEHOLDERS, NUMBER_PLACEHOLDERS, strict=False):
        is_number = source[link.source].isdecimal() or rng.random() < _AS_NUMBER
        source[link.source] = target[link.target] = number if is_number else word
    if source[-1] == target[-1] == "." and rng.random() < _NO_FULL_STOP:
        source[-1] = target[-1] = ""
    return Pair("".join(source), "".join(target), tags)


def with_placeholders(sample: Sequence[Pair], transform: Transform, count: int, rng: random.Random) -> list[Pair]:
    templates = _find_templates(sample, transform)

    def copies(template: Template) -> bool:
        words = (
            template.source[link.source]
            for link in template.links
            if template.source[link.source] == template.target[link.target]
        )
        return any(not word.islower() for word in words)

    # The pairs that have names and numbers get a share of their own, however few they are.
    with_names = list(filter(copies, templates))
    chosen = chain(islice(cycle(with_names), min(count // 4, 10 * len(with_names))), cycle(templates))
    return [_vary(template, rng) for template in islice(chosen, min(count, 20 * len(templates)))]
