"""What records, such as dates, phone numbers and codes, look like. The network answers any junk with confidence."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from statistics import fmean

LETTERS = re.compile(r"[^\W\d_]+")
DATE = re.compile(r"([0-9]{1,4})[-./]([0-9]{1,2})[-./]([0-9]{1,4})")
_MOST_NEW = 0.02
"""The share of new inputs that may be expected to show something that no example has."""
_MOST_KINDS = 500


def layout(text: str) -> str:
    """`June 3, 1999` and `May 14, 2020` are both `a 9, 9999`."""
    text = re.sub(r"\d+", lambda digits: "9" * len(digits[0]) if len(digits[0]) > 2 else "9", text)
    return " ".join(LETTERS.sub("a", text).split())


def _words(text: str) -> list[str]:
    return LETTERS.findall(text.casefold())


def are_records(sources: Sequence[str]) -> bool:
    """Whether most are numbers, or are made of several fields."""
    return fmean(bool(re.search(r"\d|\w[\s,;/@_]+\w", source)) for source in sources[:2000]) > 0.6


@dataclass(frozen=True)
class Patterns:
    """Each list is None where the examples vary too much for something new to be suspect."""

    source_layouts: tuple[str, ...] | None = None
    source_words: tuple[str, ...] | None = None
    target_layouts: tuple[str, ...] | None = None
    date_order: str | None = None
    """Such as `ymd`, where the targets are dates."""

    def doubt(self, source: str, output: str) -> str | None:
        if self.source_layouts is not None and layout(source) not in self.source_layouts:
            return "the input is unlike the examples"
        if self.source_words is not None and (
            new := [word for word in _words(source) if word not in self.source_words]
        ):
            return f"unknown word: {new[0][:20]}"
        if self.target_layouts is not None and layout(output) not in self.target_layouts:
            return "the answer is unlike the examples"
        if self.date_order and not _is_date(output, self.date_order):
            return "the answer is not a date that exists"
        return None


def learn_patterns(sources: Sequence[str], targets: Sequence[str]) -> Patterns:
    return Patterns(
        _closed_set(sources, lambda text: [layout(text)]),
        _closed_set(sources, _words),
        _closed_set(targets, lambda text: [layout(text)]),
        _date_order(targets[:2000]),
    )


def _date_order(texts: Sequence[str]) -> str | None:
    shares = {order: fmean(_is_date(text, order) for text in texts) for order in ("ymd", "dmy", "mdy")}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= 1 - _MOST_NEW else None


def _is_date(text: str, order: str) -> bool:
    if not (match := DATE.fullmatch(text)):
        return False
    year, month, day = (int(match[order.index(field) + 1]) for field in "ymd")
    try:
        return bool(date(year or 2000, month, day))  # a year of two digits may be 00
    except ValueError:
        return False


def _closed_set(texts: Sequence[str], view: Callable[[str], Iterable[str]]) -> tuple[str, ...] | None:
    """By Good and Turing, the share of things seen once is the chance that the next is new."""
    distinct = set(texts)
    counts = Counter(item for text in distinct for item in view(text))
    seen_once = sum(count == 1 for count in counts.values())
    closed = len(distinct) >= 1 / _MOST_NEW and seen_once <= _MOST_NEW * len(distinct) and len(counts) <= _MOST_KINDS
    return tuple(sorted(counts)) if closed else None
