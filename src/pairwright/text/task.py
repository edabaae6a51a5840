"""What kind of job the pairs are. It is worked out once, stored with the model, and never guessed again."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from pairwright.config import TaskKind
from pairwright.text.characters import has_letters, is_unspaced, normalize

SLACK_TOKENS = 10
GLANCE = 2000
"""Pairs enough to tell what they are."""

Shape = Literal["symbols", "word", "sentence"]
_SENTENCE_ENDS = ".!?。！？।؟۔።։။"
_MOST_LABELS = 1000


@dataclass(frozen=True, kw_only=True)
class Task:
    kind: TaskKind
    languages: tuple[str | None, str | None] = (None, None)
    copies: bool = False
    """Targets repeat stretches of their sources, as inflected forms repeat a stem."""
    records: bool = False
    """The copied stretches are fields, as in a date, a phone number or a full name."""
    needs_letters: bool = False
    """Every source has a letter, so an input without one means nothing to the model."""
    splits_sentences: bool = False
    splits_at: str = ""
    """The separators, of space and hyphen, that no source has. What stands between them is answered on its own."""
    drops: str = ""
    """The separators that sources have and targets lack. Where a long input is cut at one, it is left out."""
    joins_parts: bool = True
    """Targets grow with their sources, so a long input's answer can be put together from those of its parts."""
    longest_source: int = 250
    """Inputs of more tokens are cut."""
    length_ratio: float = 2.0

    @property
    def metric(self) -> str:
        return "bleu" if self.kind == "sentences" else "accuracy"

    def describe(self) -> str:
        if self.kind == "sentences":
            return "sentences, scored by BLEU"
        return f"{self.kind}{' (records with fields)' if self.records else ''}, scored by exact match"

    def output_limit(self, source_tokens: int) -> int:
        return int(self.length_ratio * source_tokens) + SLACK_TOKENS


def infer_kind(sources: Sequence[str], targets: Sequence[str]) -> TaskKind:
    """From pairs in random order."""
    source, target = shape_of(sources), shape_of(targets)
    if _are_labels(sources, targets):
        return "labels"
    if target == "sentence" and (source != "word" or _usual_words(sources) >= 2 or is_unspaced(sources[:GLANCE])):
        return "sentences"
    # Sentences in a script without spaces are as short as words.
    if source == "sentence" and is_unspaced(targets[:GLANCE]) and fmean(map(len, targets[:GLANCE])) > 5:
        return "sentences"
    return "words"


def shape_of(texts: Sequence[str]) -> Shape:
    """Symbols are short units with spaces between them, such as phonemes."""
    texts = _usual(texts)
    words = [word for text in texts for word in text.split()]
    words_each, kinds = len(words) / len(texts), len(set(words))
    letters_each = fmean(sum(char.isalnum() and unicodedata.category(char) != "Lm" for char in word) for word in words)
    often_repeated = kinds <= len(words) / 3
    finished = fmean(text[-1] in _SENTENCE_ENDS for text in texts) > 0.5
    # Chinese with spaces between its words has short words too, but thousands of them.
    if not finished and words_each >= 2 and kinds <= 500 and letters_each < (2.7 if often_repeated else 1.4):
        return "symbols"
    long = fmean(map(len, texts)) >= 40
    if words_each >= 3.5 or ((finished or long) and (words_each >= 2 or is_unspaced(texts))):
        return "sentence"
    return "word"


def _usual(texts: Sequence[str]) -> list[str]:
    """Without the longest, so that a stray paragraph in a list of words has no say."""
    ranked = sorted(texts[:GLANCE], key=len)
    return [text for text in ranked if len(text) <= 10 * len(ranked[len(ranked) // 2])]


def _usual_words(texts: Sequence[str]) -> float:
    return fmean(len(text.split()) for text in _usual(texts))


def _are_labels(sources: Sequence[str], targets: Sequence[str]) -> bool:
    """A few targets, each for many sources, and not made of its source's characters as a lemma or a date is."""
    pairs = list(dict.fromkeys(zip(sources, targets, strict=True)))
    counts = Counter(target for _, target in pairs)
    seen_once = sum(count == 1 for count in counts.values())
    if len(counts) > min(_MOST_LABELS, len(pairs) / 5) or seen_once > len(pairs) / 20:
        return False
    pairs = pairs[:GLANCE]
    if fmean(_share_a_number(source, target) for source, target in pairs) > 0.5:
        return False
    own = fmean(_shared_characters(source, target) for source, target in pairs)
    others = fmean(_shared_characters(source, pairs[-1 - index][1]) for index, (source, _) in enumerate(pairs))
    return own - others <= 0.4 * (1 - others)


def _share_a_number(source: str, target: str) -> bool:
    return not set(re.findall(r"\d\d+", source)).isdisjoint(re.findall(r"\d\d+", target))


def _shared_characters(source: str, target: str) -> float:
    """Their share of the longer text."""
    first, second = (Counter(filter(str.isalnum, text.lower())) for text in (source, target))
    return (first & second).total() / max(first.total(), second.total(), 1)


def targets_copy(sources: Sequence[str], targets: Sequence[str]) -> bool:
    from rapidfuzz.distance import LCSseq  # prediction does without

    def shares_a_stretch(source: str, target: str) -> bool:
        first, second = (normalize("NFD", text[:250].lower()) for text in (source, target))
        blocks = LCSseq.opcodes(first, second).as_matching_blocks()
        return _share_a_number(first, second) or any(block.size >= 3 for block in blocks)

    return fmean(map(shares_a_stretch, sources[:GLANCE], targets, strict=False)) >= 1 / 3


def always_have_letters(sources: Sequence[str]) -> bool:
    return fmean(map(has_letters, sources[:GLANCE])) >= 0.999
