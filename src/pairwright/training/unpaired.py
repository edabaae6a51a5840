"""Text with only one side, and a teacher: reading them, and refusing those that cannot help."""

import heapq
import logging
import os
import zlib
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import NamedTuple

from pairwright.config import Decoding, ReadOptions, TrainOptions
from pairwright.errors import PairwrightError, needing
from pairwright.files import Pair
from pairwright.files.lines import File, PathLike
from pairwright.model import Model
from pairwright.text.characters import normalize
from pairwright.text.task import GLANCE, infer_kind
from pairwright.training.survey import Survey, source_key

log = logging.getLogger("pairwright")

Item = tuple[str, str]
"""A text and its tags."""
Texts = PathLike | Iterable[str | Item]
_MOST_FOR_EACH_PAIR, _MOST_ITEMS = 20, 500_000
_TRIAL_PAIRS = 100


class Unpaired(NamedTuple):
    sources: tuple[Item, ...] = ()
    targets: tuple[Item, ...] = ()
    """Both are in random order."""
    teacher: Model | None = None


def most_items(found: Survey) -> int:
    return min(_MOST_ITEMS, _MOST_FOR_EACH_PAIR * found.count)


def known_keys(found: Survey, development: list[Pair] | None, side: int) -> set[str]:
    """These have a true other side. And to label one of the development set would make its score too good."""
    return {source_key(str(pair[side])) for pair in (*found.sample, *found.held_out, *(development or ()))}


def read_unpaired(
    sources: Texts | None,
    targets: Texts | None,
    teacher: Model | None,
    found: Survey,
    development: list[Pair] | None,
    reading: ReadOptions,
    options: TrainOptions,
) -> Unpaired:
    if targets is not None:
        kind = options.task or found.corpus.task or infer_kind(found.side(0).sample, found.side(1).sample)
        if kind == "labels":
            raise PairwrightError("Labels without their sources teach nothing; leave out --unpaired-targets.")
    if teacher:
        _try_out(teacher, found)
    first, second = (
        () if texts is None else _read_side(texts, side, found, development, reading.encoding)
        for side, texts in enumerate((sources, targets))
    )
    return Unpaired(first, second, teacher)


def _read_side(
    texts: Texts, side: int, found: Survey, development: list[Pair] | None, encoding: str | None
) -> tuple[Item, ...]:
    noun = ("sources", "targets")[side]
    name, lines = f"unpaired_{noun}=", texts
    if isinstance(lines, str | os.PathLike):
        file = File(lines, encoding)
        file.require_text()
        name, lines = file.name, file.lines()
    known, tagged, count = known_keys(found, development, side), found.corpus.has_tags, 0

    def new_items() -> Iterator[Item]:
        nonlocal count
        for number, line in enumerate(lines, 1):
            text, tags = _item_of(line, f"{name}, line {number}", may_have_tags=tagged, needs_tags=tagged and side == 1)
            count += bool(text)
            if text and source_key(text) not in known:
                # A source without tags is asked for with those of some pair.
                yield text, tags or found.sample[number % len(found.sample)].tags

    items = tuple(dict.fromkeys(heapq.nsmallest(most_items(found), new_items(), key=_rank)))
    if not items:
        raise PairwrightError(f"{name} has no {noun} beyond those of the pairs. Leave out --unpaired-{noun}.")
    alphabet = set(normalize("NFD", "".join(found.alphabets[side]).lower()))
    characters = normalize("NFD", "".join(text[:100] for text, _ in items[:GLANCE]).lower())
    if fmean(char in alphabet for char in characters if not char.isspace()) < 0.5:
        raise PairwrightError(
            f"Most characters of {name} are in none of the pairs' {noun}. "
            f"Give --unpaired-{noun} text in the script and the spelling of those."
        )
    log.info(f"Read {count:,} unpaired {noun} from {name.rstrip('=')}, and took {len(items):,} that the pairs lack")
    return items


def _rank(item: Item) -> int:
    return zlib.crc32("\t".join(item).encode(errors="replace")) * 0x9E3779B1 & 0xFFFFFFFF


def _item_of(line: str | Item, place: str, *, may_have_tags: bool, needs_tags: bool) -> Item:
    cells = line.strip().split("\t") if isinstance(line, str) else line
    if not isinstance(cells, list | tuple) or not cells or not all(isinstance(cell, str) for cell in cells):
        raise PairwrightError(f"{place}: expected a text, or a text and its tags, not {type(line).__name__}.")
    text, *tags = (cell.strip() for cell in cells)
    if len(tags) > may_have_tags:
        expected = "a text, a tab and its tags" if may_have_tags else "one text and no tab"
        raise PairwrightError(f"{place}: there are {len(cells)} columns. A line of unpaired text has {expected}.")
    if text and needs_tags and not any(tags):
        raise PairwrightError(f"{place}: the pairs have tags, so a target needs its own, after a tab.")
    return text, "".join(tags)


def _try_out(teacher: Model, found: Survey) -> None:
    """A model of another language, or of the other direction, would fill the run with wrong pairs."""
    with needing("--teacher"):
        from pairwright.evaluation.metrics import item_chrf

    if bool(teacher.stored.transform.vocabulary.tags.names) != found.corpus.has_tags:
        raise PairwrightError(f"Only one of the teacher and {found.corpus.name} has tags. Give a model of these pairs.")
    pairs = found.sample[:_TRIAL_PAIRS]
    (answers,) = teacher.stream([[(pair.source, pair.tags) for pair in pairs]], Decoding(beam=1, strict=False))
    outputs, targets = [best.text for best, *_ in answers], [[pair.target] for pair in pairs]
    own, by_chance = (fmean(item_chrf(outputs, references)) for references in (targets, targets[::-1]))
    if own < 0.5 and own <= 1.3 * by_chance:
        raise PairwrightError(
            f"The teacher's answers are unlike the targets of {found.corpus.name}. "
            "Give --teacher a model of the same job, in the same direction."
        )
