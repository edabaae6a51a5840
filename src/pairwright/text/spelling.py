"""The words that a model of sentences knows: their usual letter case, and what is therefore a name."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import fmean
from typing import Literal, get_args

from pairwright.text.characters import IN_WORDS, LETTER, UNSPACED, WORD, compiled, fold_case
from pairwright.text.spans import occurs

Style = Literal["upper", "lower", "title"]
Novelty = Literal["recased", "related", "new"]
"""An unknown word may be a known one in another letter case, or related: with an ending, or in a compound."""

_NOT_SMALL = f"[^\\W\\d_a-zß-ÿа-џά-ώ{UNSPACED}]"  # capitals, and few enough others to sort out one by one
CAPITALISED = f"(?<!{LETTER}){_NOT_SMALL}{LETTER}*(?:[{IN_WORDS}]{LETTER}*|['’-]{_NOT_SMALL}{LETTER}*)*"  # Jean-Luc
_WORD_OR_NUMBER = rf"{WORD}|\d+"
FIRST_LETTER = r"^([^\w\U000f0000-\U0010ffff]*)(\w)"
BEFORE_A_CAPITAL = '.!?:"“„«(¿¡'
_MOST_WORDS = 50_000
_FAMILIAR = 10  # occurrences, from which a model knows a name and its gender
_LEAST_EXAMPLES = 10
_USUAL_STYLE = 0.2  # the share of sources from which a style is one that the network reads for itself
# The share of unknown words that the pairs must copy. The network seldom translates a new word well, so copying one
# loses little. A related word, such as a German compound, it often does.
_LEAST_COPIED: dict[Novelty, float] = {"new": 0.1, "recased": 0.25, "related": 0.25}


def _starts_sentence(text: str, start: int) -> bool:
    before = text[max(0, start - 4) : start].rstrip()
    return not before or before[-1] in BEFORE_A_CAPITAL or (start <= 4 and not any(map(str.isalnum, before)))


@dataclass(frozen=True)
class Spelling:
    words: str = ""
    """Words and familiar numbers, the commonest first, with spaces between. Rare names are not among them."""
    names: tuple[Novelty, ...] = ()
    """Which unknown words are taken for names."""
    caseless: bool = False
    """The sources have no capitals, so a name needs none."""
    unusual: tuple[Style, ...] = ()
    """The styles that few sources have. A text in one of them is read in its usual spelling."""
    starts_with_capital: bool = False

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(self.words.split())

    @cached_property
    def _forms(self) -> dict[str, list[str]]:
        forms = defaultdict(list)
        for key, word in zip(fold_case(self.words).split(), self.words.split(), strict=True):
            forms[key].append(word)
        return dict(forms)

    def find_names(self, text: str) -> list[re.Match[str]]:
        known, plain = self.known, text[:1].lower() + text[1:].rstrip(".!?").replace(",", "")
        if not self.names or known.issuperset(plain.split()):  # as most texts are
            return []
        words = compiled(WORD if self.caseless else CAPITALISED).finditer(text)
        return [word for word in words if word[0] not in known and self._is_name(word[0], word.start(), text)]

    def _is_name(self, word: str, start: int, text: str) -> bool:
        if len(word) < 2 or not (self.caseless or word[0].isupper()):
            return False
        any_case = self.caseless or _starts_sentence(text, start)
        parts = (part for part in compiled(WORD).findall(word) if part not in self.known and len(part) > 1)
        unknown = (key for key in map(fold_case, parts) if not (any_case and key in self._forms))
        return any(_novelty(key, self._forms) in self.names for key in unknown)

    def style(self, text: str, count_pieces: Callable[[str], int]) -> Style | None:
        """The text's style, if it is an unusual one."""
        style = _plain_style(text)
        if style == "title" and "title" in self.unusual:
            # Names and German nouns have capitals too, so some of the words must be ones that usually have none.
            _, *words = compiled(WORD).findall(text)
            raised = sum(word[0].isupper() and self._usual(word, style, count_pieces).islower() for word in words)
            return style if raised >= (2 if any(map(str.islower, words)) else 1) else None
        return style if style in self.unusual else None

    def recase(self, text: str, style: Style, count_pieces: Callable[[str], int]) -> str:
        text = compiled(WORD).sub(lambda word: self._usual(word[0], style, count_pieces), text)
        if self.starts_with_capital:
            return compiled(FIRST_LETTER).sub(lambda start: start[1] + start[2].title(), text)
        return text

    def _usual(self, word: str, style: Style, count_pieces: Callable[[str], int]) -> str:
        """Of the forms that it may have, the one that the tokeniser knows best."""
        key = fold_case(word)
        forms = self._forms.get(key)
        if not forms and _novelty(key, self._forms) in self.names and style != "lower":
            forms = [word if style == "title" else word.capitalize()]
        elif not forms:
            forms = [word, word.lower()] if style == "title" else [word.lower(), word.capitalize()]
        return forms[0] if len(forms) == 1 else min(forms, key=count_pieces)


def _plain_style(text: str) -> Style | None:
    if text.islower():
        return "lower"
    if text.isupper():
        capitals = sum(map(str.isupper, text))  # Chinese with "CD" in it is not in capitals
        return "upper" if capitals > max(1, sum(map(str.isalpha, text)) / 2) else None
    if compiled(r"(?<![^ ])[a-z]{5}").search(text):
        return None
    words = [word for word in text.split() if word[0].isalpha()]
    capitalised = sum(word[0].isupper() for word in words)
    return "title" if capitalised >= 2 and all(len(word) < 5 for word in words if word[0].islower()) else None


def _novelty(key: str, known: Container[str]) -> Novelty:
    if key in known:
        return "recased"
    if any(key[:-cut] in known for cut in (1, 2) if len(key) - cut >= 5):
        return "related"
    for start in range(3, min(len(key) - 2, 40)):
        first, last = key[:start], key[start:]
        first_known = first in known or (start > 4 and first[:-1] in known)  # a letter may link the two
        if last in known and (len(last) >= 6 or (first_known and len(key) >= 8)):
            return "related"
    return "new"


def learn_spelling(pairs: Sequence[tuple[str, str]], earlier: Spelling | None) -> Spelling:
    """From pairs in NFC. A model that is fine-tuned keeps its `earlier` words."""
    sources = [source for source, _ in pairs]
    caseless = not any(char.isupper() for char in set("".join(sources)))
    forms = _count_forms(sources)
    could_be_names = {word for word in forms if caseless or not word.islower()}
    copied = _share_copied(pairs, could_be_names)
    words = [
        word
        for word, count in forms.most_common(_MOST_WORDS)
        if count >= _FAMILIAR or not (word.isdecimal() or copied.get(word, 0) > 0.5)
    ]
    # Words that occur once stand for those that never do.
    often = {fold_case(word) for word, count in forms.items() if count > 1}
    outcomes = defaultdict(list)
    for word, share in copied.items():
        if forms[word] == 1 and not word.isdecimal():
            outcomes[_novelty(fold_case(word), often)].append(share)
    of_any_word = [share for word, share in copied.items() if not word.isdecimal()]

    def are_names(kind: Novelty) -> bool:
        for shares in (outcomes[kind], of_any_word):
            if len(shares) >= _LEAST_EXAMPLES:
                return fmean(shares) >= _LEAST_COPIED[kind]
        return earlier is not None and kind in earlier.names

    styles = Counter(map(_plain_style, sources[:2000]))
    # Names and German nouns pass for Title Case here, so it is only told from the words, text by text.
    usual = {style for style, count in styles.items() if style != "title" and count > _USUAL_STYLE * styles.total()}
    return Spelling(
        words=" ".join(dict.fromkeys([*(earlier.words.split() if earlier else ()), *words])),
        names=tuple(filter(are_names, _LEAST_COPIED)),
        caseless=caseless,
        unusual=tuple(style for style in get_args(Style) if style not in usual),
        starts_with_capital=sum(source[0].islower() for source in sources) < _USUAL_STYLE * len(sources),
    )


def _count_words(stretches: Counter[str]) -> Counter[str]:
    """From the counts of what stands between spaces, of which there are far fewer kinds than words."""
    counts, find_words = Counter[str](), compiled(_WORD_OR_NUMBER).findall
    for stretch, count in stretches.items():
        for word in find_words(stretch):
            counts[word] += count
    return counts


def _count_forms(sources: Sequence[str]) -> Counter[str]:
    """The spellings that are a word's own, and not a slip, a shout or the start of a sentence."""
    text = "\n".join(sources)
    counts = _count_words(Counter(text.split()))
    starts = Counter(compiled(f"[\n{BEFORE_A_CAPITAL}]\\W{{0,3}}({WORD})").findall("\n" + text))
    inside, in_any_case = counts - starts, Counter[str]()
    for word, count in inside.items():
        in_any_case[fold_case(word)] += count
    return Counter(
        {word: counts[word] for word in counts if inside[word] >= min(_FAMILIAR, in_any_case[fold_case(word)] / 4)}
    )


def _share_copied(pairs: Sequence[tuple[str, str]], words: set[str]) -> dict[str, float]:
    """For each of `words`, how often a target repeats it, from its first few pairs."""
    outcomes = defaultdict(list)
    words_in = cache(lambda stretch: words.intersection(compiled(_WORD_OR_NUMBER).findall(stretch)))
    settled = set[str]()
    for source, target in pairs:
        for stretch in set(source.split()) - settled:
            for word in words_in(stretch):
                outcomes[word].append(occurs(word, target))
            if all(len(outcomes[word]) >= _FAMILIAR for word in words_in(stretch)):
                settled.add(stretch)
    return {word: sum(copies) / len(copies) for word, copies in outcomes.items()}
