"""The way in: from a text to what the network reads, with all that must come through set aside."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

from pairwright.text.characters import WORD, compiled, is_invisible, nearest_form, normalize
from pairwright.text.spans import KINDS, Role, find_spans, occurs, places
from pairwright.text.spelling import Spelling
from pairwright.text.vocabulary import Vocabulary

# While a text is worked on, each span that has been found is one character from here on.
_FIRST_ASIDE = 0xF0000
ASIDE = "[\U000f0000-\U0010ffff]"
_EMOJI_JOINERS = "\u200d\ufe0f"

Found = Iterable[tuple[int, int, str]]
"""The start and the end of stretches of a text, in order, and what each is to be in the output."""


class Span(NamedTuple):
    text: str
    """As it is to stand in the output."""
    kind: str
    """One of `KINDS`, or term, name, or for unknown characters unseen or sign."""
    placeholder: str = ""
    """What the network reads in its place. Without one, it is put back by the network's attention."""
    at: int = 0
    """The characters before it in what the network reads, spaces aside."""

    @property
    def role(self) -> Role:
        if self.kind in KINDS:
            return KINDS[self.kind].role
        return "point" if self.kind == "sign" else "word"


class Source(NamedTuple):
    """A text as the network reads it."""

    text: str
    ids: list[int]
    spans: tuple[Span, ...] = ()
    capitals: bool = False
    """It was all in capitals, and so will its answer be."""
    starts_with_capital: bool = False
    unknown: tuple[str, ...] = ()
    """The characters, words or symbols in it that the model has never seen."""


class _Draft:
    """A text from which spans are taken out, kind after kind."""

    def __init__(self, text: str, target: str | None) -> None:
        self.text, self.target = text, target
        self.spans: list[Span] = []

    def set_aside(self, found: Iterable[tuple[int, int, Span]]) -> None:
        pieces, done = list[str](), 0
        for start, end, span in found:
            # In training, what the target does not repeat is for the network to learn.
            if self.target is None or span.role in ("point", "markup") or occurs(span.text, self.target):
                pieces += self.text[done:start], chr(_FIRST_ASIDE + len(self.spans))
                self.spans.append(span)
                done = end
        if pieces:
            self.text = "".join(pieces) + self.text[done:]

    def set_matches_aside(self, matches: Iterable[re.Match[str]], kind: str | None = None) -> None:
        self.set_aside((*match.span(), Span(match[0], kind or str(match.lastgroup))) for match in matches)


@dataclass(frozen=True)
class Protection:
    """The rules that were learnt from the pairs."""

    alphabet: str
    """The characters that are read as they are. Any other is read as its nearest form among these."""
    rewritten: tuple[str, ...] = ()
    """The kinds of span that the pairs change, and that are therefore not protected."""
    spelling: Spelling = Spelling()

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.alphabet + " ")

    def plain(self, text: str, *, letters: bool = True) -> str:
        """With each unknown character as its nearest known form, if it has one."""
        if self._known.issuperset(text):
            return text
        forms = {char: nearest_form(char, self._known, letters=letters) for char in set(text) - self._known}
        return text.translate({ord(char): form for char, form in forms.items() if form is not None})

    def protect_word(self, text: str, vocabulary: Vocabulary) -> Source:
        """For words and labels. A model that copies passes on the letters and accents that it has never seen."""
        tokenizer = vocabulary.source
        text = tokenizer.normalise(text)
        if tokenizer.kind == "char" and self._known.issuperset(text) and " " not in text:
            return Source(text, tokenizer.encode(text))
        text = self.plain(
            " ".join(text.split()) if tokenizer.plain_spaces else text, letters=not vocabulary.word_placeholders
        )
        return self._finish(_Draft(compiled(ASIDE).sub("\ufffd", text), None), vocabulary, sentence=False)

    def protect_sentence(
        self, text: str, vocabulary: Vocabulary, find_terms: Callable[[str], Found] | None, target: str | None
    ) -> Source:
        """`target` is given in training and scoring, where the pair is read in the letter case that it has."""
        draft, spelling = _Draft(self._visible(normalize("NFC", text)), target), self.spelling
        matches = list(find_spans(draft.text, self.rewritten))
        if matches:
            draft.set_matches_aside(match for match in matches if match.lastgroup != "integer")

        def count_pieces(word: str) -> int:
            return len(vocabulary.source.encode(word))

        style = spelling.style(draft.text, count_pieces) if target is None else None
        if find_terms:
            draft.set_aside((start, end, Span(term, "term")) for start, end, term in find_terms(draft.text))
        if style:
            draft.text = spelling.recase(draft.text, style, count_pieces)
        if matches and any(match.lastgroup == "integer" for match in matches):  # only now, since a term may hold one
            integers = compiled(KINDS["integer"].pattern).finditer(draft.text)
            draft.set_matches_aside((match for match in integers if match[0] not in spelling.known), "integer")
        if names := spelling.find_names(draft.text):
            draft.set_matches_aside(names, "name")
        source = self._finish(draft, vocabulary, sentence=True)
        if style or source.spans:
            return source._replace(capitals=style == "upper", starts_with_capital=text[:1].isupper())
        return source

    def _visible(self, text: str) -> str:
        """Unknown invisible characters go first, or they would cut a word or a name in two."""
        if text.isascii() or self._known.issuperset(text):
            return text
        for char in set(text) - self._known:
            if char in _EMOJI_JOINERS:
                text = re.sub(rf"(?<=[^\W\d]){char}", "", text)
            elif is_invisible(char) and char < "\U000e0000":  # those above spell the flags of regions
                text = text.replace(char, "")
        return text

    def _finish(self, draft: _Draft, vocabulary: Vocabulary, *, sentence: bool) -> Source:
        """Deal with the characters that are still unknown, and give each span its placeholder."""
        tokenizer, unknown = vocabulary.source, list[str]()
        own_text = compiled(ASIDE).sub("", draft.text) if draft.spans else draft.text
        if not self._known.issuperset(tokenizer.normalise(own_text)):
            draft.text = self.plain(draft.text) if sentence else draft.text
            if tokenizer.kind in ("char", "subword"):
                unknown = [char for char in dict.fromkeys(draft.text) if self._is_unseen(char, vocabulary)]
        if unknown:
            run = f"[{re.escape(''.join(unknown))}]+"
            if sentence:  # a word with such a letter goes through whole, and a sign is no part of the sentence
                words = compiled(WORD).finditer(draft.text)
                draft.set_matches_aside((word for word in words if re.search(run, word[0])), "unseen")
                runs = re.finditer(run, draft.text)
                draft.set_aside((*run.span(), Span(run[0], "unseen" if run[0].isalnum() else "sign")) for run in runs)
            elif vocabulary.word_placeholders:
                draft.set_matches_aside(re.finditer(run, draft.text), "unseen")
            draft.text = re.sub(run, "", draft.text)
        text, spans = _with_placeholders(draft, vocabulary) if draft.spans else (draft.text, ())
        if tokenizer.kind in ("word", "symbol"):
            unknown = [piece.strip() for piece in tokenizer.split(text) if piece not in tokenizer.ids]
        return Source(text, tokenizer.encode(text), spans, unknown=tuple(unknown))

    @staticmethod
    def _is_unseen(char: str, vocabulary: Vocabulary) -> bool:
        tokenizer = vocabulary.source
        if ord(char) >= _FIRST_ASIDE or (char.isspace() and tokenizer.plain_spaces):
            return False
        return char not in tokenizer.ids and not all(part in tokenizer.ids for part in tokenizer.normalise(char))


def _with_placeholders(draft: _Draft, vocabulary: Vocabulary) -> tuple[str, tuple[Span, ...]]:
    """Equal spans share a placeholder. Where there are too few, unequal ones do too, and are told apart by order."""
    words = cycle(vocabulary.word_placeholders or [""])
    supplies = {
        "word": words,
        "number": cycle(vocabulary.number_placeholders) if vocabulary.number_placeholders else words,
    }
    given: dict[str, str] = {}
    text, *rest = compiled(f"({ASIDE})").split(draft.text)
    spans, at, counted = [], 0, 0
    for aside, after in zip(rest[::2], rest[1::2], strict=True):
        span = draft.spans[ord(aside) - _FIRST_ASIDE]
        at += len("".join(vocabulary.source.normalise(text[counted:]).split()))
        if span.role in supplies and span.text not in given:
            given[span.text] = next(supplies[span.role])
        span = span._replace(placeholder=given.get(span.text, ""), at=at)
        if span.role == "point":
            text, span, after = _take_point(text, span, after)
        spans.append(span)
        counted = len(text)
        text += span.placeholder + after
    return text, tuple(spans)


def _take_point(before: str, span: Span, after: str) -> tuple[str, Span, str]:
    """A point takes with it the white space that parts it from the words, and leaves those words apart."""
    if not before.strip():
        return before, span._replace(text=span.text + after[: len(after) - len(after.lstrip())]), after.lstrip()
    words = before.rstrip()
    return words, span._replace(text=before[len(words) :] + span.text), " " + after if after[:1].isalnum() else after


def protect_target(target: str, source: Source, rewritten: tuple[str, ...]) -> str:
    """The target of a sentence as the network is to write it."""
    cuts = [
        (match.start(), match.end(), " " if match.lastgroup == "line_break" else "")
        for match in find_spans(target, rewritten)
        if KINDS[str(match.lastgroup)].role in ("point", "markup")
    ]
    for text, placeholder in {
        span.text: span.placeholder for span in source.spans if span.role in ("word", "number")
    }.items():
        cuts += [(start, start + len(text), placeholder) for start in places(text, target)]
    if not cuts:
        return target
    pieces, done = list[str](), 0
    for start, end, replacement in sorted(cuts, key=lambda cut: (cut[0], -cut[1])):
        if start >= done:
            pieces += target[done:start], replacement
            done = end
    return re.sub(" {2,}", " ", "".join(pieces) + target[done:]).strip()
