"""Cutting an input into the parts that a model can answer: sentences, words, or stretches of a usual length."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pairwright.text.characters import compiled
from pairwright.text.spans import KINDS, find_spans

_MAY_HOLD_SENTENCE_END = re.compile(r"[.!?…।؟۔።፧։။។;\u037e。！？\n](?:[^\w<]{0,3}[\s<]|(?<=[。！？\n]).)")
# Ends that sentencex does not know, or knows only if it is told the language: Greek's question mark, and Khmer's stop.
_OTHER_ENDS = "(?<=[ά-ώΆ-Ω]);|\u037e|។"
# For some languages sentencex wants a capital next. Abbreviations are seldom as long as this, or stand apart.
_LOWER_CASE_SENTENCE_START = re.compile(r"(?:(?<=[^\W\d]{5}\.)|(?<= [.!?]))\s+(?=[a-zà-ÿ])")
_SPACES = re.compile(r"\s+")
SEPARATORS = {" ": _SPACES, "-": re.compile(r"(?<=[^\s-])[-‐‑](?=[^\s-])")}
CUT_AT = "_-/,;.、，"
MAY_START_A_PART = "[^\0\u0300-\u036f]"


class Segment(NamedTuple):
    separator: str
    """What stood between it and the one before."""
    text: str


def split_at(separator: str, text: str) -> list[Segment]:
    """At white space or at hyphens."""
    if text.isalnum():
        return [Segment("", text)]
    return _cut_at(text, (match.span() for match in SEPARATORS[separator].finditer(text)))


def split_lines(text: str) -> list[Segment]:
    """At line breaks, except those that only wrap a sentence."""
    if "\n" not in text:
        return [Segment("", text)]
    masked = _masked(text)

    def ends_a_line(space: re.Match[str]) -> bool:
        before, after = masked[space.start() - 1], masked[space.end()]
        wraps = space[0].count("\n") == 1 and (before.isalnum() or before == ",") and after.islower()
        return "\n" in space[0] and not wraps

    return _cut_at(text, (space.span() for space in _spaces(text, masked) if ends_a_line(space)))


def split_sentences(language: str | None, text: str) -> list[Segment]:
    if not _MAY_HOLD_SENTENCE_END.search(text):
        return [Segment("", text)]
    import sentencex

    masked = _masked(text)
    readable = compiled(_OTHER_ENDS).sub("?", masked).replace("\0", " ").replace("\n", " ")
    ends, end = [], 0
    for found in sentencex.segment((language or "en").partition("-")[0], readable):
        for sentence in filter(None, map(str.strip, _LOWER_CASE_SENTENCE_START.split(found))):
            if (start := readable.find(sentence, end)) >= 0:
                ends.append((end, start))
                end = start + len(sentence)
    # Tags and emoji between two sentences stay with the one that they touch.
    gaps = ((_SPACES.search(masked, end, start), end) for end, start in ends[1:])
    return _cut_at(text, (space.span() if space else (end, end) for space, end in gaps))


def cut_evenly(text: str, count: int, *, keep_spans: bool) -> list[Segment]:
    """Into about `count` parts, at a space or another separator where one is near."""
    masked = _masked(text, "\0") if keep_spans else text
    size, cuts, start = -(-len(text) // count), [], 0
    while len(text) - start > size * 5 // 4:
        near = range(start + size, start + size // 2, -1)
        at = next((index for index in near if masked[index].isspace()), None)
        at = at or next((index for index in near if masked[index] in CUT_AT), None)
        if at and at + 1 < len(text):
            cuts.append((at, at + 1) if masked[at].isspace() or not keep_spans else (at + 1, at + 1))
        elif free := compiled(MAY_START_A_PART).search(masked, start + size, start + 2 * size):
            cuts.append((free.start(), free.start()))
        elif masked[start + size] != "\0":
            cuts.append((start + size, start + size))
        else:  # all within one span
            start += size
            continue
        start = cuts[-1][1]
    return _cut_at(text, cuts)


def _masked(text: str, word: str = "X") -> str:
    """Of the same length, with the characters of each span hidden: no sentence ends inside an address or a tag."""
    masked = list(text)
    for match in find_spans(text):
        name = str(match.lastgroup)
        if KINDS[name].exact and not match[0].isspace():
            hidden = "\0" if KINDS[name].role in ("point", "markup") else word
            masked[match.start() : match.end()] = hidden * len(match[0])
    return "".join(masked)


def _spaces(text: str, masked: str) -> Iterator[re.Match[str]]:
    return (space for space in _SPACES.finditer(masked) if space.start() > 0 and space.end() < len(text))


def _cut_at(text: str, separators: Iterable[tuple[int, int]]) -> list[Segment]:
    segments, separator, done = [], "", 0
    for start, end in [*separators, (len(text), len(text))]:
        piece = text[done:start]
        stripped = piece.strip()
        if stripped:
            margin = piece.index(stripped[0])
            segments.append(Segment(separator + piece[:margin], stripped))
            separator, piece = "", piece[margin + len(stripped) :]
        separator, done = separator + piece + text[start:end], end
    return segments
