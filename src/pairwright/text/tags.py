"""Tags, such as V;PST;PL. They are a set to users, but the encoder reads them in the order that it was trained on."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

TAG = r"[^;\s]+"
MOST_TAGS_ORDERED = 32


def split_tags(cell: str) -> list[str]:
    return re.findall(TAG, cell)


@dataclass(frozen=True)
class Tags:
    names: tuple[str, ...] = ()
    followers: tuple[str, ...] = ()
    """For each tag, a cell of all that came after it in training."""
    required: bool = False

    def extended(self, cells: Collection[str]) -> Tags:
        """With the tags and orders of further pairs. Every earlier tag keeps its place."""
        followers = {name: set(split_tags(cell)) for name, cell in zip(self.names, self.followers, strict=True)}
        for tags in map(split_tags, sorted(cells)):
            for tag in tags:
                followers.setdefault(tag, set())
            for first, second in combinations(tags[:MOST_TAGS_ORDERED], 2):
                followers[first].add(second)
        required = "" not in cells and (self.required or not self.names)
        return Tags(tuple(followers), tuple(";".join(sorted(tags)) for tags in followers.values()), required)

    def read(self, cell: str) -> tuple[list[int], list[str]]:
        """The places in `names` of the known tags, in the order of training, and the unknown tags."""
        known, unknown = [], []
        for tag in split_tags(cell):
            place = self.places.get(tag, self.places.get(tag.lower()))
            if place is None:
                unknown.append(tag)
            else:
                known.append(place)
        return self._in_order(known), unknown

    def _in_order(self, places: list[int]) -> list[int]:
        """A tag moves only behind those that it always followed. Where both orders were seen, order may matter."""
        precedes = self.precedes
        if len(places) > MOST_TAGS_ORDERED or precedes.isdisjoint(combinations(places[::-1], 2)):
            return places
        left, ordered = list(places), []
        while left:
            free = (tag for tag in left if not any((other, tag) in precedes for other in left))
            ordered.append(next(free, left[0]))
            left.remove(ordered[-1])
        return ordered

    @cached_property
    def places(self) -> dict[str, int]:
        """Tags as written, and in lower case."""
        exact = {name: place for place, name in enumerate(self.names)}
        return {name.lower(): place for name, place in exact.items()} | exact

    @cached_property
    def precedes(self) -> set[tuple[int, int]]:
        seen = {(first, self.places[tag]) for first, cell in enumerate(self.followers) for tag in split_tags(cell)}
        return {pair for pair in seen if pair[::-1] not in seen}
