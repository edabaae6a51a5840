"""The way out: from the network's tokens to a text that has all that was set aside, whatever the network wrote."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence

import numpy as np

from pairwright.config import UNKNOWN
from pairwright.text.characters import is_cjk
from pairwright.text.placement import Insertion, place
from pairwright.text.protection import Source, Span
from pairwright.text.spans import KINDS, exact_spans, must_keep_order, without_signs
from pairwright.text.tokenizer import Tokenizer
from pairwright.text.vocabulary import NUMBER_PLACEHOLDERS, UNSEEN, WORD_PLACEHOLDERS, Vocabulary

_PLACEHOLDERS = frozenset(WORD_PLACEHOLDERS + NUMBER_PLACEHOLDERS + UNSEEN)
LINE_BREAKS = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")


def spell(ids: Sequence[int], tokenizer: Tokenizer) -> list[str]:
    """The output's pieces, placeholders included."""
    spellings = tokenizer.spellings
    return [UNSEEN if token == UNKNOWN else spellings[token] for token in ids]


def has_placeholders(source: Source, pieces: Sequence[str]) -> bool:
    """Whether each placeholder is there as often as in the source, and printf's are in their order."""
    written = [piece for piece in pieces if piece in _PLACEHOLDERS]
    if sorted(written) != sorted(span.placeholder for span in source.spans if span.placeholder):
        return False
    ordered = [span.placeholder for span in source.spans if span.placeholder and must_keep_order(span.text)]
    return [piece for piece in written if piece in ordered] == ordered or len(set(ordered)) < 2


def fill_placeholders(source: Source, pieces: Sequence[str]) -> tuple[list[str | Span], list[Span]]:
    """The pieces with each placeholder's span in its place, and the spans that are left. A surplus one is dropped."""
    waiting = defaultdict[str, deque[int]](deque)
    for index, span in enumerate(source.spans):
        waiting[span.placeholder].append(index)
    filled: list[str | Span] = []
    for piece in pieces:
        if piece not in _PLACEHOLDERS:
            filled.append(piece)
        else:
            filled.append(source.spans[waiting[piece].popleft()] if waiting[piece] else "")
    return filled, [source.spans[index] for index in sorted(index for left in waiting.values() for index in left)]


def restore_word(source: Source, pieces: list[str], vocabulary: Vocabulary) -> str:
    if UNSEEN in pieces:
        pieces = [item.text if isinstance(item, Span) else item for item in fill_placeholders(source, pieces)[0]]
    return LINE_BREAKS.sub(" ", vocabulary.target.join(pieces)).strip()


def restore_sentence(
    source: Source, pieces: list[str], vocabulary: Vocabulary, rewritten: tuple[str, ...], weights: np.ndarray | None
) -> str:
    """`weights` [output tokens, source tokens] place the spans that have no placeholder in the output."""
    if not source.spans and not source.capitals and _PLACEHOLDERS.isdisjoint(pieces):
        text = restore_word(source, pieces, vocabulary)
        if not exact_spans(text, rewritten):
            return text
    if vocabulary.target.kind == "symbol":
        pieces = [" " + piece for piece in pieces]
    filled, left = fill_placeholders(source, pieces)
    # Each span is one character of `draft` until the end, so that nothing is put inside it.
    texts = [UNSEEN if isinstance(item, Span) else LINE_BREAKS.sub(" ", item) for item in filled]
    draft, passed = "".join(texts), [item for item in filled if isinstance(item, Span)]
    insertions = place(left, source, filled, texts, vocabulary, weights) if left else []
    items = _keep_order(_interleave(draft, passed, insertions), source.spans)

    text = _write(items, source, vocabulary)
    expected = [span.text.strip(" \t") for span in source.spans if span.kind in KINDS and KINDS[span.kind].exact]
    expected += (inner for span in source.spans if span.kind == "term" for inner in exact_spans(span.text, rewritten))
    if exact_spans(text, rewritten) != sorted(expected):
        # The network wrote something like a span, or wrote so close to one that it reads differently.
        text = _write(_set_apart(items), source, vocabulary)
    return text.strip(" ")


def _interleave(draft: str, passed: list[Span], insertions: list[Insertion]) -> list[str | Span]:
    """The network's own text, with the spans between."""
    events = [(insertion.offset, 0, insertion.span) for insertion in insertions]
    events += [(match.start(), 1, span) for match, span in zip(re.finditer(UNSEEN, draft), passed, strict=True)]
    items: list[str | Span] = []
    done = 0
    for offset, width, span in sorted(events, key=lambda event: event[:2]):
        items.append(draft[done:offset])
        done = max(done, offset + width)
        if width or span.role in ("point", "markup"):
            items.append(span)
        elif draft[:offset].strip():  # a word that the network left out
            items += " ", span
        else:
            items += span, " "
        if span.kind == "line_break" and draft[done : done + 1] == " ":
            done += 1
    return [*items, draft[done:]]


def _keep_order(items: list[str | Span], spans: Sequence[Span]) -> list[str | Span]:
    """printf takes its arguments in turn, so its directives keep their order whatever the grammar."""
    ordered = iter(span for span in spans if must_keep_order(span.text))
    return [next(ordered) if isinstance(item, Span) and must_keep_order(item.text) else item for item in items]


def _set_apart(items: list[str | Span]) -> list[str | Span]:
    apart: list[str | Span] = []
    for item in items:
        if isinstance(item, str):
            apart.append(without_signs(item))
        else:
            apart += [item] if item.role == "markup" or item.kind == "line_break" else [" ", item, " "]
    return apart


def _write(items: list[str | Span], source: Source, vocabulary: Vocabulary) -> str:
    written, own, capitals = list[str](), "", source.capitals
    for item in items:
        if isinstance(item, str):
            own += item
            continue
        own = _tidy(own if written else own.lstrip(), capitals, vocabulary)
        text = upper(item.text, vocabulary) if capitals and item.kind in ("name", "term", "unseen") else item.text
        if item.kind == "term" and source.starts_with_capital and not own and not written and text.islower():
            text = text[0].title() + text[1:]
        if text[:1].isspace() or (own.isspace() and written[-1][-1:].isspace()):
            own = own.rstrip()
        written += own, text
        own = ""
    return "".join([*written, _tidy(own.rstrip() if written else own.strip(), capitals, vocabulary)])


def _tidy(text: str, capitals: bool, vocabulary: Vocabulary) -> str:
    text = vocabulary.target.compose(re.sub(" {2,}", " ", text))
    return upper(text, vocabulary) if capitals else text


def upper(text: str, vocabulary: Vocabulary) -> str:
    """In a language that has a dotless ı, the capital of i has a dot."""
    turkic = "ı" in vocabulary.target.ids and ("İ" in vocabulary.target.ids or "ğ" in vocabulary.target.ids)
    return (text.replace("i", "İ") if turkic else text).upper()


def separate(before: str, separator: str) -> str:
    """What stands between two sentences of the output. Chinese and Japanese have no space there."""
    if separator.strip(" "):
        return separator
    return "" if is_cjk(before[-1:] or " ") else separator or " "
