"""Tags, such as V;PST;PL. They are a set to users, but the encoder reads them in the order that it was trained on."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations

_MOST_TAGS_ORDERED = 32


def split_features(features: str) -> list[str]:
    return re.findall(r"[^;\s]+", features)


def learn_followers(tags: Sequence[str], cells: Iterable[str], known: Sequence[str]) -> tuple[str, ...]:
    """For each tag, all that come after it in some cell. `known` is an earlier result for the first tags."""
    followers = {tag: set[str]() for tag in tags}
    for tag, cell in zip(tags, known, strict=False):
        followers[tag].update(split_features(cell))
    for cell in cells:
        for first, second in combinations(split_features(cell)[:_MOST_TAGS_ORDERED], 2):
            followers[first].add(second)
    return tuple(";".join(sorted(followers[tag])) for tag in tags)


def put_in_order(ids: list[int], precedes: Collection[tuple[int, int]]) -> list[int]:
    """Move a tag only behind those that it always followed. Where both orders were seen, order may mean something."""
    if len(ids) > _MOST_TAGS_ORDERED or not any((second, first) in precedes for first, second in combinations(ids, 2)):
        return ids
    left, ordered = list(ids), []
    while left:
        free = (tag for tag in left if not any((other, tag) in precedes for other in left))
        ordered.append(next(free, left[0]))
        left.remove(ordered[-1])
    return ordered
