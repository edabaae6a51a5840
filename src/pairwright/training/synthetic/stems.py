"""Words with new stems, after Anastasopoulos and Neubig 2019."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle, islice

from rapidfuzz.distance import LCSseq

from pairwright.files import Pair
from pairwright.text.characters import normalize
from pairwright.text.vocabulary import UNSEEN

_CHANGED, _ANY_LETTER, _UNSEEN = 0.7, 0.06, 0.015  # shares of a stem's letters, each within the one before
_LONGEST = 250


class Letters:
    """Draws new letters for these words."""

    def __init__(self, words: Sequence[str], rng: random.Random) -> None:
        between = defaultdict(set)
        for word in words:
            for before, letter, after in zip(" " + word, word, word[1:] + " ", strict=False):
                if letter != " ":
                    between[before, after].add(letter)
        self._between = {neighbours: sorted(letters) for neighbours, letters in between.items()}
        self._alphabet, self._rng = sorted(set("".join(words)) - {" "}), rng

    def draw(self, word: Sequence[str], at: int) -> str:
        """Mostly one that stands between the same neighbours somewhere, which keeps vowels vowels."""
        chance = self._rng.random()
        if chance < _UNSEEN:
            return UNSEEN
        if chance < _ANY_LETTER:
            return self._rng.choice(self._alphabet)
        if chance >= _CHANGED or word[at] == " ":
            return word[at]
        neighbours = word[at - 1] if at else " ", word[at + 1] if at + 1 < len(word) else " "
        return self._rng.choice(self._between.get(neighbours, word[at]))


def with_new_stems(sample: Sequence[Pair], count: int, rng: random.Random) -> list[Pair]:
    """The ends of a stem, which decide its affixes, are left as they are."""
    templates = []
    for pair in sample:
        source, target = normalize("NFD", pair.source), normalize("NFD", pair.target)
        blocks = LCSseq.opcodes(source[:_LONGEST], target[:_LONGEST]).as_matching_blocks()
        places = [
            (block.a + offset, block.b + offset)
            for block in blocks
            if block.size >= 3
            for offset in range(1 if block.a else 0, block.size - 2)
        ]
        if places:
            templates.append((source, target, pair.tags, places))
    letters, pairs = Letters([source for source, *_ in templates], rng), []
    for source, target, tags, places in islice(cycle(templates), count):
        new_source, new_target = list(source), list(target)
        for source_at, target_at in places:
            new_source[source_at] = new_target[target_at] = letters.draw(new_source, source_at)
        pairs.append(Pair("".join(new_source), "".join(new_target), tags))
    return pairs
