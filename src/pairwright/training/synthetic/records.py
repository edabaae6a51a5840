"""Dates, phone numbers, names and codes with new values in their fields, and in other letter cases."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple

from pairwright.files import Pair
from pairwright.text.characters import normalize
from pairwright.text.task import Task
from pairwright.training.synthetic.stems import Letters

_FIELD = re.compile(r"[0-9]+|(?:[^\W\d_][\u0300-\u036f]*)+")
_OTHER_CASE, _ANY_DIGIT, _LONGER, _JOINED = 0.3, 0.15, 0.04, 0.06
_CASES = (str.upper, str.lower, str.capitalize)


class Link(NamedTuple):
    """A stretch that the target copies, in whatever letter case."""

    source: int
    target: int
    size: int


class Template(NamedTuple):
    source: str
    target: str
    tags: str
    links: list[Link]

    def place(self, link: Link) -> tuple[int, int, str]:
        """Digits in the same place have the same meaning. The 19 that a target puts before 87 is part of the place."""
        before = self.target[: link.target]
        return link.target, link.size, before[len(before.rstrip("0123456789")) :][-2:]


def _small(text: str) -> str:
    """In lower case, and of the same length."""
    return "".join(char.lower()[0] for char in text)


def _claims(first: str, second: str) -> Iterator[tuple[int, int, int]]:
    """Each field of `first` that stands in just one place of `second`."""
    fields = list(_FIELD.finditer(second))
    for field in _FIELD.finditer(first):
        text = field[0]
        if text.isdecimal() and len(text) <= 2:  # it may have been padded, or given its century
            ends = [other for other in fields if other[0].endswith(text) and len(other[0]) <= 2 * len(text)]
            starts = [other.end() - len(text) for other in ends if len(text) == 2 or int(other[0]) == int(text)]
        else:
            starts = [other.start() for other in fields if other[0] == text]
        if not starts and len(text) == 1 and text.isalpha():  # an initial
            starts = [other.start() for other in fields if other[0][0] == text]
        if not starts and len(text) > 1:
            starts = [match.start() for match in re.finditer(f"(?={re.escape(text)})", second)]
        if len(starts) == 1:
            yield field.start(), starts[0], len(text)


def _links(source: str, target: str) -> list[Link]:
    """Without those that contradict each other, as when a date's day and month are equal."""
    source, target = _small(source), _small(target)
    claimed = {Link(*claim) for claim in _claims(source, target)}
    claimed |= {Link(at, start, size) for start, at, size in _claims(target, source)}
    both = {(link.source + offset, link.target + offset) for link in claimed for offset in range(link.size)}
    in_source, in_target = Counter(first for first, _ in both), Counter(second for _, second in both)
    links: list[Link] = []
    for link in sorted(claimed, key=lambda link: (link.source, -link.size)):
        alone = all(in_source[link.source + i] == in_target[link.target + i] == 1 for i in range(link.size))
        if alone and (not links or link.source >= links[-1].source + links[-1].size):
            links.append(link)
    return links


def _case_of(text: str) -> int | None:
    return next((index for index, case in enumerate(_CASES) if case(text) == text), None)


def _cased_like(new: str, old: str) -> str:
    return new.upper() if old.isupper() else new


class _Variation:
    def __init__(self, templates: Sequence[Template], task: Task, rng: random.Random) -> None:
        self.rng, self.joiners = rng, [sign for sign in "'-" if sign not in task.drops]
        self.digits = defaultdict[tuple[int, int, str], list[str]](list)
        words, cases = [], Counter[int | None]()
        for template in templates:
            for link in template.links:
                text = template.target[link.target : link.target + link.size]
                if text.isdecimal():
                    self.digits[template.place(link)].append(text)
                else:
                    words.append(_small(text))
                    cases.update([_case_of(text)] if link.size > 2 else [])
        self.letters = Letters([*words, "abcdefghijklmnopqrstuvwxyz" if "".join(words).isascii() else ""], rng)
        # Where the targets have one letter case, that of the sources cannot be what decides it.
        usual = [case for case, count in cases.items() if case is not None and count >= 0.9 * cases.total()]
        self.target_case = usual[0] if usual else None
        self.case_is_free = bool(usual) or not cases

    def vary(self, template: Template) -> Pair:
        source, target = list(template.source), list(template.target)
        irregular = False
        for link in template.links:
            old = template.target[link.target : link.target + link.size]
            if old.isdecimal():
                new = self._new_digits(template.place(link))
                source[link.source : link.source + link.size] = target[link.target : link.target + link.size] = new
            else:
                irregular = irregular or (link.size > 2 and _case_of(old) != self.target_case)
                self._change_letters(source, target, link)
        text = "".join(source)
        if self.case_is_free and not irregular and self.rng.random() < _OTHER_CASE:
            case, every = self.rng.choice(_CASES), self.rng.random() < 0.5
            text = re.sub(
                r"[^\s,]+",
                lambda field: _recase(field[0], case) if every or self.rng.random() < 0.5 else field[0],
                text,
            )
        return Pair(text, "".join(target), template.tags)

    def _new_digits(self, place: tuple[int, int, str]) -> list[str]:
        _, size, before = place
        new = [self.rng.choice(self.digits[place])[offset] for offset in range(size)]
        for offset in range(size) if size > 2 or not before else ():
            if self.rng.random() < _ANY_DIGIT and (offset or size > 2):
                new[offset] = self.rng.choice("0123456789" if offset else "123456789")
        return new

    def _change_letters(self, source: list[str], target: list[str], link: Link) -> None:
        word = list(_small("".join(source[link.source : link.source + link.size])))
        firsts = source[link.source], target[link.target]
        joint = (
            self.rng.randrange(1, link.size - 2)
            if link.size > 3 and self.joiners and self.rng.random() < _JOINED
            else None
        )
        for offset in range(link.size):
            if not word[offset].isalpha():
                continue
            letter = self.letters.draw(word, offset)
            if offset == 0 or offset == joint:  # it must have a capital
                letter = letter if letter.isalpha() else word[offset]
            word[offset] = letter
            if offset and offset != joint and self.rng.random() < _LONGER:
                letter += self.letters.draw(word, offset) * 2
            sign = self.rng.choice(self.joiners) if offset == joint else ""  # O'Brien, Smith-Jones
            for side, at, first in ((source, link.source, firsts[0]), (target, link.target, firsts[1])):
                side[at + offset] = sign + _cased_like(letter, first if sign else side[at + offset])


def _recase(field: str, case: object) -> str:
    if case is str.capitalize:
        return _FIELD.sub(lambda word: word[0].capitalize(), field)
    return field.upper() if case is str.upper else field.lower()


def with_new_fields(sample: Sequence[Pair], task: Task, count: int, rng: random.Random) -> list[Pair]:
    templates = []
    for pair in sample:
        source, target = normalize("NFD", pair.source), normalize("NFD", pair.target)
        if max(len(source), len(target)) <= 250 and (links := _links(source, target)):
            templates.append(Template(source, target, pair.tags, links))
    variation = _Variation(templates, task, rng)
    return [variation.vary(template) for template in islice(cycle(templates), count)]
