"""What the fillers of PO and XLIFF catalogues share."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import AnyStr

from pairwright.answers import Answer
from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.lines import File

AUTHOR = "pairwright"
"""Signs the comments that hold doubts."""


def refuse_columns(file: File, options: ReadOptions) -> None:
    if options.columns is not None or options.features is not None:
        raise PairwrightError(f"{file.name} is filled from its sources to its targets. Drop --columns and --features.")


def with_edges_of(source: str, text: str) -> str:
    """`text` with the white space that `source` has at either end."""
    return source[: len(source) - len(source.lstrip())] + text.strip() + source[len(source.rstrip()) :]


def rejected(answer: Answer, reason: str) -> Answer:
    return replace(answer, text="", doubts=(f"left empty: {reason}",))


def is_final(answer: Answer) -> bool:
    """Whether a person has given this translation before, so that it needs no review."""
    return answer.origin == "memory" and not answer.doubts


def doubts_of(answers: list[Answer]) -> str:
    """All of them, on one line that any file can hold."""
    doubts = "; ".join(dict.fromkeys(doubt for answer in answers for doubt in answer.doubts))
    return "".join(character if character.isprintable() else f"U+{ord(character):04X}" for character in doubts)


def spliced[AnyStr: (bytes, str)](original: AnyStr, edits: Iterable[tuple[int, int, AnyStr]]) -> Iterator[AnyStr]:
    """The pieces of `original` with each edit's span, from start to end, replaced. The edits come in order."""
    position = 0
    for start, end, text in edits:
        yield original[position:start]
        yield text
        position = end
    yield original[position:]
