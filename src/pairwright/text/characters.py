"""Scripts, Unicode forms, and the nearest known form of a character."""

import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from functools import cache
from typing import Literal

# For use inside the brackets of a regular expression.
CJK = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uff60\U00020000-\U0003ffff"
UNSPACED = f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff{CJK}"  # Thai, Lao, Burmese and Khmer too
ACCENTS = "\u0300-\u036f\u0591-\u05bd\u0610-\u061a\u064b-\u065f\u0670"  # which writers may leave out
IN_WORDS = f"{ACCENTS}\u0900-\u0963\u0971-\u0dff\u200c"  # \w lacks these, and the vowel signs of Indic scripts

LETTER = f"[^\\W\\d_{UNSPACED}]"
WORD = f"{LETTER}+(?:[{IN_WORDS}]+{LETTER}*)*"
"""A word of a script that has spaces."""
UNIT = f"[{UNSPACED}][\u0e31\u0e34-\u0e3a\u0e47-\u0e4e]*|(?:[^\\W{UNSPACED}]|[{IN_WORDS}])+|\\S"
"""What nothing is put inside: a word, a sign, or a character of a script without spaces."""

ALIKE = ("'’‘ʼ´`′‛‚", '"”“„«»″‟', "-‐‑–—−‒―", ",،、", ".。", "?؟", "یي", "کك", "șş", "țţ")
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "ß": "ss", "æ": "ae", "œ": "oe"}
SURELY_QUICK = 256
LONG_RUN = r"([^\w\s]{64})"

compiled = cache(re.compile)
"""A pattern with wide ranges of characters takes milliseconds to compile, so each waits for its first use."""


def normalize(form: Literal["NFC", "NFD"], text: str) -> str:
    """`unicodedata.normalize` takes quadratic time on a run of combining characters, so absurd runs are cut up."""
    if len(text) <= SURELY_QUICK or text.isascii():
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, piece) for piece in compiled(LONG_RUN).split(text))


def fold_case(text: str) -> str:
    """The same in any letter case, ß and the Turkish i included."""
    return text.upper().casefold().replace("\u0307", "")


def has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def is_cjk(char: str) -> bool:
    return char >= "\u2e80" and compiled(f"[{CJK}]").match(char) is not None


def is_unspaced(texts: Sequence[str]) -> bool:
    """Whether this is a script such as Chinese or Thai, that puts no spaces between words."""
    text = "".join(texts)
    return compiled(f"[{UNSPACED}]").subn("", text)[1] > len(text) / 2 and text.count(" ") < len(text) / 10


def is_invisible(char: str) -> bool:
    """Such as a soft hyphen, a zero-width space or a mark of direction."""
    return unicodedata.category(char) == "Cf" or "\ufe00" <= char <= "\ufe0f"


def nearest_form(char: str, known: Container[str], *, letters: bool = True) -> str | None:
    """What to read for a character that is not `known`. Without `letters`, those and their accents have none."""
    forms = _equivalents(char)
    for form in (*forms, *_simpler_letters(char)) if letters else forms:
        if all(part in known for part in form):
            return form
    return None


def _equivalents(char: str) -> Iterator[str]:
    if is_invisible(char):
        yield ""
    if char.isspace():
        yield " "
    if char.isdecimal():
        yield str(int(char))
    yield unicodedata.normalize("NFKC", char)
    for group in ALIKE:
        if char in group:
            yield from group


def _simpler_letters(char: str) -> Iterator[str]:
    bare = compiled(f"[{ACCENTS}]").sub("", unicodedata.normalize("NFKD", char))
    plain = _PLAIN_LETTERS.get(bare.lower(), bare)
    yield from (char.swapcase(), bare, plain.title() if char.isupper() else plain, plain.lower(), plain.upper())


def name_character(char: str) -> str:
    """For a message, in which it should show."""
    if len(char) == 1 and unicodedata.category(char)[0] in "MCZ":
        return f"U+{ord(char):04X}"
    return char[:20] if char.isprintable() else ascii(char[:20])
