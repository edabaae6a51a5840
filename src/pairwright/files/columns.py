"""What the cells of a column say about it."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from pairwright.files.names import CHECK, is_number

Row = tuple[int, list[str]]  # line number and cells

DOUBTS_PREFIX = f"{CHECK}: "
"""In a table with no header, each doubt names its column itself."""

_TAG = r"[A-Z0-9][A-Z0-9.+/:(),_{}-]*"
_FEATURE = r"[A-Z][\w\[\]]*=[\w,]+"
_TAGS = re.compile(rf"(?=.*[A-Z]){_TAG}(;{_TAG})*|{_FEATURE}([|;]{_FEATURE})*")
_PLAIN_TAG = re.compile(r"(?!(OK|TODO|DONE|YES|NO|TRUE|FALSE|TRAIN|DEV|TEST)$)[A-Z][A-Z._$-]{0,9}")
# Those of Universal Dependencies, UniMorph and the Penn Treebank, and their everyday names.
_PARTS_OF_SPEECH = re.compile(
    "N|V|NOUN|PROPN|VERB|AUX|ADJ(ECTIVE)?|ADV(ERB)?|ADP|PRON(OUN)?|DET|NUM|PART|[CS]?CONJ|INTJ|PUNCT|SYM"
    "|NNP?S?|VB[DGNPZ]?|JJ[RS]?|RB[RS]?",
    re.IGNORECASE,
)
_COUNT = re.compile(r"(0|[1-9][0-9]{0,14}|[1-9][0-9]{0,2}(,[0-9]{3}){1,4})(\.0+)?")
_DECIMAL = re.compile(r"-?[0-9]*[.,][0-9]+(e-?[0-9]+)?|[01]", re.IGNORECASE)


def column(rows: Sequence[Row], index: int) -> list[str]:
    """Its cells that are not empty."""
    return [cells[index] for _, cells in rows if index < len(cells) and cells[index]]


def share(cells: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(bool(test(cell)) for cell in cells) / len(cells) if cells else 0.0


def likeness(source: str, target: str) -> float:
    """The share of the target's pairs of letters that the source has too."""
    theirs, own = (set(pairwise(text[:100].casefold())) for text in (source, target))
    return len(own & theirs) / len(own) if own else 0.0


def are_sentences(rows: Sequence[Row]) -> bool:
    return sum(all(len(cell) > 12 or " " in cell for cell in cells if cell) for _, cells in rows) > len(rows) / 2


def are_tags(cells: Sequence[str]) -> bool:
    """Such as V;PST;3 or Case=Nom, or parts of speech."""
    if share(cells, _TAGS.fullmatch) >= 0.9 and any(";" in cell or "=" in cell for cell in cells):
        return True
    return share(cells, _PARTS_OF_SPEECH.fullmatch) > 0.6 and share(cells, _PLAIN_TAG.fullmatch) in (0, 1)


def may_be_tags(cells: Sequence[str]) -> bool:
    """A few codes in capitals, such as SG and PL. They could also be labels."""
    return share(cells, _PLAIN_TAG.fullmatch) >= 0.9 and 1 < len(set(cells)) <= len(cells) / 2


def are_attributions(cells: Sequence[str]) -> bool:
    return share(cells, lambda cell: cell.startswith(("CC-BY", "CC0")) or "tatoeba.org #" in cell) > 0.5


def are_doubts(cells: Sequence[str]) -> bool:
    return share(cells, lambda cell: cell.startswith(DOUBTS_PREFIX)) > 0.5


def are_whole_numbers(cells: Sequence[str]) -> bool:
    return share(cells, str.isdecimal) == 1


def are_ids(cells: Sequence[str]) -> bool:
    """Such as 17 or doc-17."""
    stems = {cell.rstrip("0123456789") for cell in cells}
    return len(stems) == 1 and all(cell[-1].isdigit() for cell in cells)


def are_prose(cells: Sequence[str]) -> bool:
    """Several words, and not the short symbols of a pronunciation."""
    return share(cells, lambda cell: cell.count(" ") > 1 and max(map(len, cell.split())) > 4 and "@@" not in cell) > 0.5


def are_scores(cells: Sequence[str]) -> bool:
    return share(cells, _DECIMAL.fullmatch) == 1 and not are_whole_numbers(cells)


def are_row_numbers(cells: Sequence[str]) -> bool:
    """Rising, though not always by one. A sentence's number comes again with each of its translations."""
    if not all(map(is_number, cells)):
        return False
    numbers = [int(cell) for cell in cells]
    return numbers == sorted(numbers) and len(set(numbers)) > max(1, len(numbers) / 2)


def count_in(cell: str) -> int | None:
    """1200 for 1200, 1,200 or 1200.0."""
    found = _COUNT.fullmatch(cell)
    return int(found[1].replace(",", "")) if found else None


def are_counts(cells: Sequence[str]) -> bool:
    """Counts repeat or come largest first, which numbers that name things do not."""
    numbers = [number for cell in cells if (number := count_in(cell))]
    if len(numbers) <= 0.9 * len(cells):
        return False
    falling = all(first >= second for first, second in pairwise(numbers))
    return falling or min(numbers) < 10 or len(set(numbers)) < 0.9 * len(numbers)
