"""What a format's writer asks of a model, and what it gets back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched
from typing import BinaryIO, NamedTuple

from pairwright.answers import Answer
from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.lines import File
from pairwright.files.pairs import Style

GAPS_AT_ONCE = 2048
"""A writer that streams asks for this many together: enough to batch well, and its memory stays flat."""


class Gap(NamedTuple):
    """A source whose target is missing."""

    source: str
    tags: str = ""
    line: int = 0
    review: Callable[[Answer], Answer] | None = None
    """Fits an answer to its place in the file, or empties it with a doubt. `fill` applies it before it counts."""


class Wishes(NamedTuple):
    """What a filler is told about the model."""

    tagged: bool = False
    nbest: int = 1
    style: Style | None = None
    """That of the lexicon which it was trained on."""
    language: str | None = None
    """That of its answers, for a catalogue that names none."""

    def refuse_nbest(self, name: str) -> None:
        if self.nbest > 1:
            raise PairwrightError(
                f"{name} has room for one answer a gap, so --nbest has no effect. It is for word lists and lexicons."
            )


Answerer = Callable[[Sequence[Gap]], list[list[Answer]]]
"""For each gap, its answers, best first. There is always one; where nothing can be said it is empty, with a doubt."""

Filler = Callable[[File, ReadOptions, Answerer, BinaryIO], None]
"""Writes the file again with its gaps filled, and all else as it was."""


def answer_in_batches[Item](
    items: Iterable[Item], gaps_of: Callable[[Item], list[Gap]], answer: Answerer
) -> Iterator[tuple[Item, list[Answer]]]:
    """Each item of a file, in order, with the best answer for each of its gaps."""
    return ((item, [group[0] for group in groups]) for item, groups in all_answers_in_batches(items, gaps_of, answer))


def all_answers_in_batches[Item](
    items: Iterable[Item], gaps_of: Callable[[Item], list[Gap]], answer: Answerer
) -> Iterator[tuple[Item, list[list[Answer]]]]:
    for batch in batched(((item, gaps_of(item)) for item in items), GAPS_AT_ONCE, strict=False):
        gaps = [gap for _, own in batch for gap in own]
        answers = iter(answer(gaps) if gaps else ())
        for item, own in batch:
            yield item, [next(answers) for _ in own]
