"""Unfamiliar names and numbers. A model that spells one out often goes wrong, so it is given a mark to pass on."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Sequence
from functools import cache, partial
from itertools import chain

# These are not characters, so no text should have them.
NAME_MARKS, NUMBER_MARKS = "\ufdd0\ufdd1\ufdd2\ufdd3", "\ufdd4\ufdd5\ufdd6\ufdd7"
_LETTER = "[^\\W\\d_\u2e80-\U0003ffff]"  # Chinese and the like have no spaces to go by
WORD_OR_NUMBER = re.compile(rf"\d+|{_LETTER}{{3,}}")
_SIGN_OF_NUMBER_OR_ADDRESS = re.compile(r"[\d@/]|www")
_LEAST_LENGTH = 3
_LEAST_EXAMPLES = 10
_FAMILIAR = 10  # occurrences, from which a model knows a name and its gender
# Of the words that only occur capitalised, under a tenth are copied from German, and over a third from English. The bar
# can be low, since an unseen word would seldom be translated well. A number could be, if the task is to reword it.
_LEAST_COPIED_NAMES, _LEAST_COPIED_NUMBERS = 0.2, 0.6


@cache
def markable() -> re.Pattern[str]:
    """What one mark can stand for."""
    capitalised = f"[{''.join(filter(str.isupper, map(chr, range(0x2000))))}]{_LETTER}*"
    kinds = (
        r"(?:https?://|www\.)[!#-&(-;=?-~]*[A-Za-z0-9/]",  # up to a space, a quote or an angle bracket
        r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+",
        rf"(?<![A-Za-z0-9-])(?=[A-Z-]*[0-9])(?=[0-9-]*[A-Z])[A-Z0-9]+(?:-[A-Z0-9]+)*(?![0-9]|{_LETTER})",  # XK-4821-B
        r"(?:(?<!\S)[-+−])?[$€£¥]?\d+(?:[-.,/]\d+)*",  # -12.50, 14/03/1987
        rf"(?<!{_LETTER}){capitalised}(?:['’-]{capitalised})*",  # Jean-Luc, O'Brien
    )
    return re.compile("|".join(kinds))


def learn_marks(sources: Sequence[str], targets: Sequence[str], marks: str = "") -> tuple[str, set[str]]:
    """The marks for what these pairs copy, and in lower case the words that a model should still read for itself.

    A kind of mark of which the pairs have too few examples is kept if it is among `marks`.
    """
    compose = partial(unicodedata.normalize, "NFC")
    pairs = dict(zip(map(compose, sources), map(compose, targets), strict=True))
    counts = Counter(chain.from_iterable(map(WORD_OR_NUMBER.findall, pairs)))
    numbers = set(filter(str.isdecimal, counts))
    names = {word for word in counts if word[0].isupper() and word.lower() not in counts}
    either, copied = names | numbers, Counter[str]()
    for source, target in pairs.items():
        if words := [word for word in WORD_OR_NUMBER.findall(source) if word in either]:
            copied.update(filter(set(WORD_OR_NUMBER.findall(target)).__contains__, words))

    def are_copied(words: set[str], least: float, kind: str) -> bool:
        if len(words) < _LEAST_EXAMPLES:
            return kind in marks
        return sum(copied[word] / counts[word] for word in words) >= least * len(words)

    long_numbers = {number for number in numbers if len(number) >= _LEAST_LENGTH}
    found, known = "", {number for number in long_numbers if counts[number] >= _FAMILIAR}
    if are_copied(names, _LEAST_COPIED_NAMES, NAME_MARKS):
        read = (word for word, count in counts.items() if count >= _FAMILIAR or count > max(1, copied[word]))
        found, known = NAME_MARKS, known | {word.lower() for word in read if word not in numbers}
    telling = long_numbers if len(long_numbers) >= _LEAST_EXAMPLES else numbers
    found += NUMBER_MARKS * are_copied(telling, _LEAST_COPIED_NUMBERS, NUMBER_MARKS)
    return found, known if found else set()


def assign_marks(text: str, marks: str, known: Container[str]) -> dict[str, str]:
    """What each of `marks` stands for in `text`, which may be nothing. What gets no mark is left to the model."""
    marked = {mark: mark * (mark in text) for mark in marks}
    worth_searching = NAME_MARKS in marks or _SIGN_OF_NUMBER_OR_ADDRESS.search(text)
    for unit in dict.fromkeys(markable().findall(text)) if worth_searching else ():
        parts = WORD_OR_NUMBER.findall(unit.lower())
        if len(unit) < _LEAST_LENGTH or ("." not in unit and all(part in known for part in parts)):
            continue
        is_number, is_name = not any(map(str.isalpha, unit)), not any(char in ".0123456789" for char in unit)
        fitting = NUMBER_MARKS if is_number else NAME_MARKS if is_name else marks
        if free := [mark for mark in fitting if marked.get(mark) == ""]:
            marked[free[0]] = unit
    return marked


def put_marks(text: str, marked: dict[str, str]) -> str:
    marks = {unit: mark for mark, unit in marked.items() if unit}
    return markable().sub(lambda unit: marks.get(unit[0], unit[0]), text) if marks else text
