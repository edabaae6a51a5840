"""Messages for tables that could be read in more than one way. An option is spelt out only where it is surely right."""

import shlex
from collections.abc import Sequence
from itertools import permutations

from pairwright.errors import PairwrightError
from pairwright.files.columns import (
    Row,
    are_ids,
    are_row_numbers,
    are_scores,
    are_tags,
    are_whole_numbers,
    column,
    likeness,
)
from pairwright.files.names import are_backwards, language, role, words_of
from pairwright.files.pairs import show


def header_or_pair(place: str, cells: list[str]) -> PairwrightError:
    names = [cell for cell in cells if cell]
    can_be_named = len(names) == 2 and "," not in "".join(names)
    option = f", or add --columns {shlex.quote(','.join(names))}" if can_be_named else ""
    return PairwrightError(
        f"{place}: {show(cells)} is unlike the rows below it. If it is a header, call its columns source and target"
        f"{option}. If it is a pair, put a header above it, with the names source and target."
    )


def stray_cells(place: str, cells: list[str], source: int, target: int) -> PairwrightError:
    return PairwrightError(
        f"{place}: there are more columns here than in most rows: {show(cells)}. Remove the stray separator, or put "
        "its cell in quotes. Only if the further cells are notes to be ignored, "
        f"add --columns {source + 1},{target + 1}."
    )


def too_many_columns(
    place: str, first: list[str], names: Sequence[str], body: Sequence[Row], columns: list[int], tags: list[int]
) -> PairwrightError:
    """`names` has one for each column, if only an empty one."""

    def label(index: int) -> str:
        return f"{index + 1} for {show([names[index]] if names[index] else column(body, index)[:1])}"

    found_tags = [index for index in columns if role(names[index]) == "tags" or are_tags(column(body, index))]
    others = [index for index in columns if index not in found_tags]
    sides = _by_name(names, others) or _by_content(names, body, others) or _by_relation(names, body, others)
    if not sides and (sides := _by_content(names, body, columns)):  # the tags are what is to be learnt
        found_tags = []
    if sides:
        features = f" --features {found_tags[0] + 1}" if len(found_tags) == 1 and not tags else ""
        choice = f"--columns {sides[0] + 1},{sides[1] + 1}{features} ({label(sides[0])}, {label(sides[1])})"
    else:
        choice = f"--columns SOURCE,TARGET ({', '.join(map(label, columns[:12]))}), and any tags with --features"
    return PairwrightError(
        f"{place}: there are more columns than a source and a target: {show(first)}. Choose two with {choice}."
    )


def _by_name(names: Sequence[str], columns: list[int]) -> list[int]:
    sources, targets = ([index for index in columns if role(names[index]) == side] for side in ("source", "target"))
    if len(sources) == len(targets) == 1:
        return sources + targets
    languages = [index for index in columns if language(names[index])]
    return languages if len(languages) == 2 else []


def _by_content(names: Sequence[str], body: Sequence[Row], columns: list[int]) -> list[int]:
    """The two columns that are left without ids, notes and scores. Other numbers could be the target."""
    cells = {index: column(body, index) for index in columns}
    if [are_whole_numbers(cells[index]) for index in columns] == [True, False, True, False]:
        return columns[1::2]  # each text after its id, as Tatoeba exports them
    left = [index for index in columns if role(names[index]) not in ("other", "counts")]
    if left and left[0] == columns[0] and are_row_numbers(cells[columns[0]]):
        left.remove(columns[0])
    if len(left) > 2:
        left = [index for index in left if names[index] or not are_scores(cells[index])]
    if len(left) != 2 or (are_ids(cells[left[0]]) and not names[left[0]]):
        return []
    return left[::-1] if are_backwards(names[left[0]], names[left[1]]) else left


def _by_relation(names: Sequence[str], body: Sequence[Row], columns: list[int]) -> list[int]:
    """The one pair of columns of which the second has gaps, and looks made from the first."""
    points = {}
    sizes = {index: len(column(body, index)) for index in columns[:50]}
    for source, target in permutations(sizes, 2):
        if sizes[target] < sizes[source] and role(names[target]) != "other":
            share_a_word = bool(set(words_of(names[source])) & set(words_of(names[target])))
            points[source, target] = 2 * _share_characters(body, source, target) + share_a_word
    best = [pair for pair, earned in points.items() if earned and earned == max(points.values())]
    return list(best[0]) if len(best) == 1 else []


def _share_characters(body: Sequence[Row], source: int, target: int) -> bool:
    """Whether a target has clearly more in common with its own source than with the next row's."""
    done = [cells for _, cells in body if max(source, target) < len(cells) and cells[source] and cells[target]][:40]
    sources, targets = ([cells[index] for cells in done] for index in (source, target))
    own, shifted = (sum(map(likeness, others, targets, strict=True)) for others in (sources, sources[1:] + sources[:1]))
    return len(done) >= 3 and own - shifted > 0.15 * len(done)
