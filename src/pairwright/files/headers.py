"""Which row of a table is its header."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile

from pairwright.config import ReadOptions
from pairwright.files.columns import DOUBTS_PREFIX, Row, are_sentences, column, likeness, share
from pairwright.files.names import (
    CHECK,
    TIDY_WORDS,
    UNTIDY_WORDS,
    find_named,
    language,
    requested_names,
    role,
    words_of,
)

SURE, DOUBTFUL = 3, 2
"""Points of `evidence` from which a row is a header, and from which the user is asked."""

_MAX_TITLE_ROWS = 20
_NOT_IN_HEADINGS = re.compile(r'[;="]|(?<!no|nr)[.!?。]$|^(nan|n/a|null)$', re.IGNORECASE)
_HEADING_WORDS = f"""
address amount category city class code company country customer date description email item name number order phone
price product sentiment sku status telephone time title type unit value
after before canonical correct expected full iso modern new old result right spelling spoken standard
from to written wrong {TIDY_WORDS} {UNTIDY_WORDS}
""".split()


def _script(cell: str) -> str:
    return next((unicodedata.name(letter, "").partition(" ")[0] for letter in cell if letter.isalpha()), "")


Trait = Callable[[str], object]
# A heading lacks what nearly all of its column has. So does the odd real row, but for these traits hardly ever.
_FIRM_TRAITS: list[Trait] = [
    re.compile(r"\d").search,
    re.compile(r"[-+/@_,:(]").search,
    lambda cell: cell == cell.upper(),
    lambda cell: max(map(len, cell.split())) <= 4 and (" " in cell or len(cell) <= 3),  # phonemes
]
_LOOSE_TRAITS: list[Trait] = [
    lambda cell: not cell[0].isupper(),
    lambda cell: len(cell.split()) > 3 or unicodedata.category(cell[-1]) == "Po",  # sentences
    lambda cell: " " in cell or len(cell) <= 3,  # several words, as names have
]


def _unlikeness(cell: str, values: Sequence[str]) -> int:
    """From 0 to 2."""
    if len(values) < 5:
        return 0
    script = Counter(map(_script, values)).most_common(1)[0][0]
    firm = [*_FIRM_TRAITS, lambda value: not script or script in map(_script, value[:60])]
    firmest = max((share(values, trait) for trait in firm if not trait(cell)), default=0)
    if firmest == 1 and len(values) >= 10:
        return 2
    if firmest >= 0.9:
        return 1
    if len(values) < 20:
        return 0
    few_labels = min(Counter(values).values()) >= 3
    return int(few_labels or any(not trait(cell) and all(map(trait, values)) for trait in _LOOSE_TRAITS))


def _unrelatedness(cells: list[str], below: Sequence[Row]) -> int:
    """From 0 to 2. Where targets are made from their sources, as tidied names are, a heading is not."""
    sides = [index for index, cell in enumerate(cells) if cell][:2]
    pairs = [[others[index] for index in sides] for _, others in below if len(sides) == 2 and sides[1] < len(others)]
    alike = sorted(likeness(*pair) for pair in pairs if all(pair))
    if len(alike) < 10 or (usual := alike[len(alike) // 20]) < 0.4:
        return 0
    own = likeness(*(cells[index] for index in sides))
    return 0 if own > usual / 2 else 2 if own < alike[0] else 1


def _heading_words(cell: str) -> int:
    words = words_of(cell)
    known = sum(word in _HEADING_WORDS or role(word) is not None for word in words)
    return min(known, 2) if known >= len(words) / 2 else 0


def _could_be_heading(cell: str, values: Sequence[str]) -> bool:
    if len(cell) > 60 or len(cell.split()) > 8 or _NOT_IN_HEADINGS.search(cell):
        return False
    return bool(_script(cell)) and cell not in values


def evidence(row: Row, head: Sequence[Row]) -> int:
    """Points for this row's being a header: cells that are unlike their columns, and words that headings use."""
    line, cells = row
    below = [other for other in head if other[0] > line and other[1] != cells]
    if sum(other[1] == cells for other in head) > max(3, len(head) / 20):  # too often for files that were joined
        return 0
    if any(cell.startswith(DOUBTS_PREFIX) for cell in cells):
        return 0
    if cells == [str(index) for index in range(max(2, len(cells)))]:  # as pandas names columns that have no names
        return SURE if below and not any(cell.isdecimal() for _, others in below for cell in others[:2]) else 0
    filled = [(cell, column(below, index)) for index, cell in enumerate(cells) if cell]
    headings = [(cell, values) for cell, values in filled if _could_be_heading(cell, values)]
    if len(headings) < 0.7 * len(filled) or len({cell.casefold() for cell, _ in headings}) < min(2, len(filled)):
        return 0
    unlike = sum(_unlikeness(cell, values) for cell, values in headings) + _unrelatedness(cells, below)
    unlike += any(not values for _, values in headings) and len(below) >= 5  # a column that waits to be filled
    named = [points for cell, _ in headings if (points := _heading_words(cell))]
    if not unlike and len(named) < min(2, len(filled)):  # `Phone number<TAB>Telefonnummer` is a pair
        return 0
    return unlike + sum(named)


def names_sides(cells: list[str]) -> bool:
    return {"source", "target"} <= set(map(role, cells))


def is_plain_header(cells: list[str]) -> bool:
    return any(cell.lower().startswith(("source", "src")) for cell in cells) and names_sides(cells)


def _names_languages(cells: list[str], head: Sequence[Row]) -> bool:
    # A code that comes again in its column is a value, as in a column of language tags.
    others = [row for row in head if row[1] != cells]
    unique = [cell for index, cell in enumerate(cells) if cell and cell not in column(others, index)]
    # `French<TAB>français` is an entry of a dictionary; en-US and en-GB are two columns.
    named = {tag for cell in unique if (tag := language(cell))}
    return len(named) + any(role(cell) in ("source", "target") for cell in unique) > 1


def _filled(row: Row) -> int:
    return sum(map(bool, row[1]))


def find_named_header(head: Sequence[Row], options: ReadOptions) -> Row | None:
    """The first row that names the sides, two languages or the columns asked for, if all above can be a title."""
    wanted = requested_names(options)
    widest_above = previous = 0
    for row in head[:_MAX_TITLE_ROWS]:
        line, cells = row
        under_title, under_gap = _filled(row) > widest_above, line > previous + 1
        if wanted and (_filled(row) > 1 or under_title or under_gap) and all(find_named(n, cells) for n in wanted):
            return row
        if (under_gap or line <= 4) and is_plain_header(cells):  # even under a title of several cells
            return row
        well_placed = under_title or (under_gap and are_sentences(head))
        if well_placed and (names_sides(cells) or _names_languages(cells, head)):
            return row
        widest_above, previous = max(widest_above, _filled(row)), line
    return None


def likeliest_header(head: Sequence[Row]) -> tuple[int, Row | None]:
    """The row with the most evidence among those placed as headers are, and that evidence."""
    best: tuple[int, Row | None] = 0, None
    one_column = all(_filled(row) == 1 for row in head)
    widest_above = previous = 0
    for place, row in enumerate(head[:_MAX_TITLE_ROWS]):
        under_title, under_gap = _filled(row) > widest_above, row[0] > previous + 1
        if (_filled(row) > 1 or one_column) and (under_title or (under_gap and place < 5)):
            points = evidence(row, head)
            if CHECK in row[1][2:] and under_title and points:  # as `fill` leaves it
                points += SURE
            # Rows that are as wide as this one could be pairs, so it takes more to call them a title.
            could_be_pairs = not under_title and best[0] < DOUBTFUL
            if points > max(best[0], SURE if could_be_pairs else 0):
                best = points, row
        widest_above, previous = max(widest_above, _filled(row)), row[0]
    return best


def find_title(head: Sequence[Row]) -> Sequence[Row]:
    """In a table with no header, the one-cell rows on top that are set apart from the pairs, and so are no gaps."""
    if not any(_filled(row) > 1 for row in head[:_MAX_TITLE_ROWS]):
        return []
    on_top = list(takewhile(lambda row: _filled(row) == 1, head))
    breaks = [
        place for place, (upper, lower) in enumerate(pairwise(head[:_MAX_TITLE_ROWS]), 1) if lower[0] > upper[0] + 1
    ]
    if breaks and breaks[-1] <= min(3, len(on_top)):  # by the only empty rows
        return head[: breaks[-1]]
    bare = list(takewhile(lambda row: len(row[1]) == 1, head))
    later_gaps = [cells for _, cells in head[len(bare) :] if not all(cells)]
    return bare if any(len(cells) > 1 for cells in later_gaps) else []  # by having no separator, as the gaps have


def find_header(head: Sequence[Row], options: ReadOptions) -> Row | None:
    if named := find_named_header(head, options):
        return named
    points, row = likeliest_header(head)
    if row and _filled(row) == 1:  # there is no pair to lose
        return row
    return row if points >= SURE else None
