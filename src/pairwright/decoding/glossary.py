"""A user's own pairs, which need no training: a lexicon for a model of words, and terms for one of sentences."""

from collections import defaultdict
from collections.abc import Iterable

from pairwright.decoding.memory import tags_key
from pairwright.files.pairs import Pair
from pairwright.text.characters import UNIT, compiled, fold_case, normalize
from pairwright.text.protection import Found
from pairwright.text.tags import Tags


def _loosely(text: str) -> str:
    return fold_case(text).replace("’", "'")


class Lexicon:
    def __init__(self, pairs: Iterable[Pair], tags: Tags) -> None:
        self._targets = defaultdict[tuple[bool, str, str], dict[str, None]](dict)
        for pair in pairs:
            source, cell = normalize("NFC", pair.source), tags_key(pair.tags, tags) if tags.names else ""
            self._targets[True, source, cell][pair.target] = None
            self._targets[False, _loosely(source), cell][pair.target] = None

    def look_up(self, text: str, tags: str) -> list[str]:
        """The same letter case comes before another, and an entry with these tags before one with none."""
        text = normalize("NFC", text)
        for exact, source in ((True, text), (False, _loosely(text))):
            if targets := self._targets.get((exact, source, tags)) or self._targets.get((exact, source, "")):
                return list(targets)
        return []


class Terms:
    def __init__(self, pairs: Iterable[Pair]) -> None:
        self._targets: dict[tuple[str, ...], str] = {}
        self._lengths = defaultdict[str, set[int]](set)  # by first word
        for pair in pairs:
            words = tuple(compiled(UNIT).findall(normalize("NFC", pair.source)))
            loose = tuple(map(_loosely, words))
            self._targets.setdefault(("", *words), pair.target)
            self._targets.setdefault(loose, pair.target)
            self._lengths[loose[0]].add(len(words))

    def find(self, text: str) -> Found:
        """As whole words in any letter case. Of terms that overlap, the longest wins."""
        units = list(compiled(UNIT).finditer(text))
        words = [unit[0] for unit in units]
        loose, matches = list(map(_loosely, words)), []
        for start, word in enumerate(loose):
            for length in self._lengths.get(word, ()):
                end = start + length
                if end <= len(units) and (target := self._targets.get(tuple(loose[start:end]))):
                    target = self._targets.get(("", *words[start:end]), target)
                    matches.append((units[start].start(), units[end - 1].end(), target))
        taken, found = bytearray(len(text)), []
        for start, end, target in sorted(matches, key=lambda match: match[0] - match[1]):
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                found.append((start, end, target))
        return sorted(found)

    def replace(self, text: str) -> str:
        """For a text that has no other words."""
        text = normalize("NFC", text)
        for start, end, term in reversed(list(self.find(text))):
            text = text[:start] + term + text[end:]
        return text

    def are_in(self, source: str, output: str) -> bool:
        return all(_loosely(term) in _loosely(output) for _, _, term in self.find(normalize("NFC", source)))
