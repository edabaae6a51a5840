"""Unfamiliar names and numbers. A model that spells one out often goes wrong, so it is given a mark to pass on."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Sequence
from functools import partial
from itertools import chain

# These are not characters, so no text should have them.
NAME_MARKS, NUMBER_MARKS = "\ufdd0\ufdd1\ufdd2\ufdd3", "\ufdd4\ufdd5\ufdd6\ufdd7"
WORD_OR_NUMBER = re.compile(r"\d+|[^\W\d_\u2e80-\U0003ffff]{3,}")  # Chinese and the like have no spaces to go by
_STEM_LETTERS = 6  # so that `Giraffes` is no name to a model that knows `giraffe`
_LEAST_DIGITS = 3
_LEAST_EXAMPLES = 10
_FAMILIAR = 10  # occurrences, from which a model knows a name and its gender
# Of the words that only occur capitalised, 0.07 are copied from German, and 0.4 to 0.7 from English and French. The
# bar can be low, since an unseen word would seldom be translated well. A number could be, if the task is to reword it.
_LEAST_COPIED_NAMES, _LEAST_COPIED_NUMBERS = 0.25, 0.6


def _stem(word: str) -> str:
    return word[:_STEM_LETTERS].lower()


def learn_marks(sources: Sequence[str], targets: Sequence[str], marks: str = "") -> tuple[str, set[str]]:
    """The marks for what these pairs copy, and the stems of what a model should still read for itself.

    A kind of mark of which the pairs have too few examples is kept if it is among `marks`.
    """
    compose = partial(unicodedata.normalize, "NFC")
    pairs = dict(zip(map(compose, sources), map(compose, targets), strict=True))
    counts = Counter(chain.from_iterable(map(WORD_OR_NUMBER.findall, pairs)))
    numbers = set(filter(str.isdecimal, counts))
    common = {_stem(word) for word in counts.keys() - numbers if not word[0].isupper()}
    names = {word for word in counts.keys() - numbers if _stem(word) not in common}
    either, copied = names | numbers, Counter[str]()
    for source, target in pairs.items():
        if words := [word for word in WORD_OR_NUMBER.findall(source) if word in either]:
            copied.update(filter(set(WORD_OR_NUMBER.findall(target)).__contains__, words))

    def are_copied(words: set[str], least: float, kind: str) -> bool:
        if len(words) < _LEAST_EXAMPLES:
            return kind in marks
        return sum(copied[word] / counts[word] for word in words) >= least * len(words)

    long_numbers = {number for number in numbers if len(number) >= _LEAST_DIGITS}
    read = {word for word in either if copied[word] < counts[word] or counts[word] >= _FAMILIAR}
    found, stems = "", set[str]()
    if are_copied(names, _LEAST_COPIED_NAMES, NAME_MARKS):
        found, stems = NAME_MARKS, common.union(map(_stem, read & names))
    if are_copied(
        long_numbers if len(long_numbers) >= _LEAST_EXAMPLES else numbers, _LEAST_COPIED_NUMBERS, NUMBER_MARKS
    ):
        found += NUMBER_MARKS
        stems.update(_stem(number) for number in long_numbers if counts[number] >= _FAMILIAR)
    return found, stems


def assign_marks(text: str, marks: str, known_stems: Container[str]) -> dict[str, str]:
    """What each of `marks` stands for in `text`, which may be nothing. What gets no mark is left to the model."""
    words = {
        word: None for word in WORD_OR_NUMBER.findall(text) if not word.islower() and _stem(word) not in known_stems
    }
    names = (word for word in words if word[0].isupper())
    numbers = (word for word in words if word.isdecimal() and len(word) >= _LEAST_DIGITS)
    return {mark: mark if mark in text else next(names if mark in NAME_MARKS else numbers, "") for mark in marks}


def put_marks(text: str, marked: dict[str, str]) -> str:
    marks = {word: mark for mark, word in marked.items() if word}
    return WORD_OR_NUMBER.sub(lambda word: marks.get(word[0], word[0]), text) if marks else text
