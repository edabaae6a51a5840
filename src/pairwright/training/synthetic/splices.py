"""New words for a small lexicon: the start of one entry joined to the end of another, after Ryan and Hulden 2020.

Each letter is aligned with the symbols that it stands for. Two entries are joined only where they have the same two
letters in a row with the same symbols, so that the letters at the joint keep their neighbours.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from pairwright.files import Pair
from pairwright.text.vocabulary import Vocabulary

Pieces = tuple[str, ...]
Unit = tuple[str, Pieces]
"""A letter, and the symbols that it stands for."""

_MOST_SYMBOLS = 3
_LONGEST = 40
_ROUNDS = 4
_TRIES_FOR_EACH = 4
_LEAST_REGULARITY = 0.6


def with_splices(sample: Sequence[Pair], vocabulary: Vocabulary, count: int, rng: random.Random) -> list[Pair]:
    source, target = vocabulary.source, vocabulary.target
    entries = [(tuple(source.split(pair.source)), tuple(target.split(pair.target))) for pair in sample]
    words = align([entry for entry in entries if 0 < len(entry[0]) <= _LONGEST and len(entry[1]) <= _LONGEST])
    if len(words) < 0.8 * len(entries) or regularity(words) < _LEAST_REGULARITY:
        return []  # the targets do not follow their sources letter by letter

    places: dict[tuple[Unit, Unit], list[tuple[list[Unit], int]]] = defaultdict(list)
    for word in words:
        for at in range(1, len(word)):
            places[word[at - 1], word[at]].append((word, at))
    joints = [(word, at, alike) for alike in places.values() if len(alike) > 1 for word, at in alike]

    made: dict[Pieces, Pair] = {}
    for _ in range(_TRIES_FOR_EACH * count if joints else 0):
        start, cut, alike = rng.choice(joints)
        end, resume = rng.choice(alike)
        letters, sounds = zip(*start[:cut], *end[resume:], strict=True)
        symbols = [symbol for sound in sounds for symbol in sound]
        if symbols and len(letters) <= _LONGEST:
            made.setdefault(letters, Pair(source.join(list(letters)), target.join(symbols)))
        if len(made) == count:
            break
    return list(made.values())


def align(entries: Sequence[tuple[Pieces, Pieces]]) -> list[list[Unit]]:
    """By hard expectation-maximisation. Entries with too many symbols for their letters are left out."""
    counts: Counter[Unit] = Counter()
    for letters, symbols in entries:  # at first, each letter goes with what stands about as far into the target
        for at, letter in enumerate(letters):
            middle = at * len(symbols) // len(letters)
            counts.update({(letter, ()): 1, (letter, symbols[middle : middle + 1]): 2})
    words: list[list[Unit]] = []
    for _ in range(_ROUNDS):
        score = _scorer(counts)
        words = [word for entry in entries if (word := _best_units(*entry, score))]
        counts = Counter(unit for word in words for unit in word)
    return words


def regularity(words: Sequence[list[Unit]]) -> float:
    """How often a letter stands for the same symbols as it last did between the same neighbours."""
    last: dict[Pieces, Pieces] = {}
    agreements = []
    for word in words:
        letters = ("", *(letter for letter, _ in word), "")
        for at, (_, symbols) in enumerate(word):
            context = letters[at : at + 3]
            if context in last:
                agreements.append(last[context] == symbols)
            last[context] = symbols
    return sum(agreements) / max(1, len(agreements))


def _scorer(counts: Counter[Unit]) -> Callable[[Unit], float]:
    """The log-probability of a letter's symbols. Unseen ones are unlikely, and the more so the more they are."""
    totals: Counter[str] = Counter()
    for (letter, _), count in counts.items():
        totals[letter] += count
    scores = {unit: math.log(count / totals[unit[0]]) for unit, count in counts.items()}
    return lambda unit: scores.get(unit, -3 - 4 * max(1, len(unit[1])))


def _best_units(letters: Pieces, symbols: Pieces, score: Callable[[Unit], float]) -> list[Unit]:
    best: dict[int, tuple[float, list[Unit]]] = {0: (0.0, [])}  # by the number of symbols used so far
    for letters_left, letter in zip(range(len(letters) - 1, -1, -1), letters, strict=True):
        earliest = len(symbols) - _MOST_SYMBOLS * letters_left
        extended: dict[int, tuple[float, list[Unit]]] = {}
        for start, (total, units) in best.items():
            for end in range(max(start, earliest), min(len(symbols), start + _MOST_SYMBOLS) + 1):
                unit = letter, symbols[start:end]
                candidate = total + score(unit)
                if end not in extended or candidate > extended[end][0]:
                    extended[end] = candidate, [*units, unit]
        best = extended
    return best[len(symbols)][1] if best else []
