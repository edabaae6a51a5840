"""The way out: from the network's tokens to a text that has all that was set aside, whatever the network wrote."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pairwright.config import UNKNOWN
from pairwright.text.characters import UNIT, compiled, is_cjk
from pairwright.text.protection import Source, Span
from pairwright.text.spans import KINDS, exact_spans, must_keep_order, without_signs
from pairwright.text.tokenizer import Tokenizer
from pairwright.text.vocabulary import NUMBER_PLACEHOLDERS, UNSEEN, WORD_PLACEHOLDERS, Vocabulary

_PLACEHOLDERS = frozenset(WORD_PLACEHOLDERS + NUMBER_PLACEHOLDERS + UNSEEN)
_OWN_SHARE = 0.45  # of a word's attention, from which it belongs between two tags
LINE_BREAKS = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")


class Insertion(NamedTuple):
    offset: int
    span: Span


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
    insertions = _place(left, draft, _shares(source, filled, texts, vocabulary, weights)) if left else []
    items = _keep_order(_interleave(draft, passed, insertions), source.spans)

    text = _write(items, source, vocabulary)
    expected = Counter(span.text.strip(" \t") for span in source.spans if span.kind in KINDS and KINDS[span.kind].exact)
    expected += sum((exact_spans(span.text, rewritten) for span in source.spans if span.kind == "term"), Counter())
    if exact_spans(text, rewritten) != expected:
        # The network wrote something like a span, or wrote so close to one that it reads differently.
        text = _write(_set_apart(items), source, vocabulary)
    return text.strip(" ")


def _shares(
    source: Source, filled: list[str | Span], texts: list[str], vocabulary: Vocabulary, weights: np.ndarray | None
) -> np.ndarray:
    """For each character of the output, the share of its attention that goes before each place in the source.

    [output characters, source characters + 1]
    """
    sizes = [len(piece.strip()) for piece in vocabulary.source.split(source.text)]
    starts = np.array([0, *accumulate(sizes)])[:-1]
    if weights is None:  # with no attention to go by, the words are taken to keep their order
        places = (np.arange(len(texts)) + 0.5)[:, None] / max(1, len(texts)) * len(sizes) - 0.5
        weights = np.exp(-4 * np.abs(places - np.arange(len(sizes))))
    by_character = np.zeros((len(texts), sum(sizes) + 2))
    np.add.at(by_character.T, starts + 1, weights.T + 1e-6)
    for row, item in zip(by_character, filled, strict=True):
        if isinstance(item, Span):  # a placeholder is known to come from its own place
            row[:], row[item.at + 1] = 0, 1
    before = by_character.cumsum(1)
    return (before / before[:, -1:].clip(1e-9)).repeat([len(text) for text in texts], 0)


def _place(spans: list[Span], draft: str, shares: np.ndarray) -> list[Insertion]:
    units = [match.span() for match in compiled(UNIT).finditer(draft)]
    if not units:
        return [Insertion(0, span) for span in spans]
    # [units, source characters + 1]
    shares = np.stack([shares[start:end][:3].mean(0) for start, end in units])
    last = shares.shape[1] - 2

    def boundary(at: int) -> int:
        """The number of units that go before this place in the source."""
        if at in (0, last):
            return len(units) if at else 0
        return 1 + int((shares[: max(1, len(units) - 1), at] - 0.5).cumsum().argmax())

    def stretch(start: int, end: int) -> tuple[int, int]:
        """The run of units that goes best with this stretch of the source."""
        if start == end or (start, end) == (0, last):
            return boundary(start), boundary(end)
        own = shares[:, end] - shares[:, start]
        totals = np.concatenate([[0], (own - min(_OWN_SHARE, 0.8 * own.max())).cumsum()])
        stop = 1 + int((totals[1:] - np.minimum.accumulate(totals[:-1])).argmax())
        return int(totals[:stop].argmin()), stop

    boundaries = [boundary(span.at) for span in spans]
    for opening, closing in _match_tags(spans)[0]:
        boundaries[opening], boundaries[closing] = stretch(spans[opening].at, spans[closing].at)
    order = sorted(range(len(spans)), key=lambda index: (boundaries[index], spans[index].kind == "opening", index))
    if _match_tags(spans, order) != _match_tags(spans):  # the source's order nests well
        order, boundaries = list(range(len(spans))), list(accumulate(boundaries, max))

    insertions, least = [], 0
    for index in order:
        place, span = boundaries[index], spans[index]
        before_next = place < len(units) and (place == 0 or span.kind == "opening")
        least = max(least, units[place][0] if before_next else units[place - 1][1])
        insertions.append(Insertion(least, span))
    return insertions


def _match_tags(spans: list[Span], order: Sequence[int] | None = None) -> tuple[set[tuple[int, int]], list[int]]:
    """With the spans in this order: the tags that close each other, and the markup that is left over."""
    pairs, left = set(), list[int]()
    for index in range(len(spans)) if order is None else order:
        span = spans[index]
        opening = spans[left[-1]] if left else None
        if span.kind == "closing" and opening and opening.kind == "opening" and _name(opening) == _name(span):
            pairs.add((left.pop(), index))
        elif span.role == "markup":
            left.append(index)
    return pairs, left


def _name(tag: Span) -> str:
    return tag.text.strip("</> \t\n").split()[0].lower()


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
