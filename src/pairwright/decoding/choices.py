"""From the candidates for each part of an input to the answers for the whole of it."""

import heapq
import math
from collections.abc import Sequence
from statistics import fmean
from typing import get_args

from pairwright.answers import Answer, Origin
from pairwright.decoding.inputs import Candidate, Item
from pairwright.text.accelerators import with_accelerator
from pairwright.text.segments import Segment
from pairwright.text.transform import Transform

Choice = Sequence[Candidate]
"""One candidate for each part."""
_ORIGINS = get_args(Origin)
_MOST_DOUBTS = 20


def best_choices(by_part: list[Sequence[Candidate]], n: int) -> list[Choice]:
    """The best candidate for every part, then the choices that differ from that in one part, up to `n` in all."""
    best = [candidates[0] for candidates in by_part]
    if n == 1:
        return [best]
    by_part = [distinct(candidates) for candidates in by_part]
    changes = []
    for index, candidates in enumerate(by_part):
        loss = 0.0
        for rank, other in enumerate(candidates[1:], 1):
            loss = max(loss, candidates[0].confidence - other.confidence)  # a part's own order stands
            changes.append((other.origin == "network", loss, index, rank))
    choices: list[Choice] = [best]
    for *_, index, rank in heapq.nsmallest(n - 1, changes):
        choices.append([*best[:index], by_part[index][rank], *best[index + 1 :]])
    return choices


def drawn_choices(by_part: list[Sequence[Candidate]], n: int) -> list[Choice]:
    """Each draw of every part. A part that needs no network has one candidate."""
    return [[candidates[draw % len(candidates)] for candidates in by_part] for draw in range(n)]


def distinct[Written: (Answer, Candidate)](answers: Sequence[Written]) -> list[Written]:
    first: dict[str, Written] = {}
    for answer in answers:
        first.setdefault(answer.text, answer)
    return list(first.values())


def join(item: Item, choice: Choice, transform: Transform) -> Answer:
    if len(choice) == 1:
        text, origin, log_probability, confidence, doubts, _ = choice[0]
        return Answer(_framed(text, item), log_probability, confidence, origin=origin, doubts=item.doubts + doubts)
    segments = [Segment(part.separator, each.text) for part, each in zip(item.parts, choice, strict=True)]
    confidences = [each.confidence for each in choice]
    if choice and transform.task.kind == "sentences":
        confidence = fmean(confidences, weights=[len(part.text) for part in item.parts])
    else:
        confidence = float(math.prod(confidences))
    all_doubts = dict.fromkeys([*item.doubts, *(doubt for each in choice for doubt in each.doubts)])
    return Answer(
        _framed(transform.join(segments), item),
        math.fsum(each.log_probability for each in choice),
        confidence,
        origin=max((each.origin for each in choice), key=_ORIGINS.index, default="unchanged"),
        doubts=tuple(all_doubts)[:_MOST_DOUBTS],
    )


def _framed(text: str, item: Item) -> str:
    """With what was taken off the input as a whole."""
    before, after = item.margins
    return before + (with_accelerator(text, item.accelerator) if item.accelerator else text) + after
