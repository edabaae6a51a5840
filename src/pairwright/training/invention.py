"""Making up sources for a teacher to answer, from an n-gram model of the real ones."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pairwright.files import Pair
from pairwright.text.characters import is_unspaced
from pairwright.text.task import GLANCE, shape_of
from pairwright.training.survey import source_key
from pairwright.training.unpaired import Item

_MOST_TEMPLATES = 30_000
_TRIES_FOR_EACH = 4


def invent_sources(sample: Sequence[Pair], known: set[str], count: int, seed: int) -> Iterator[Item]:
    """Up to `count` different ones, none of whose keys is `known`. Each has the tags of a pair that ends as it does."""
    pairs = list(dict.fromkeys((pair.source, pair.tags) for pair in sample[:_MOST_TEMPLATES]))
    texts = [source for source, _ in pairs]
    shape = shape_of(texts)
    separator = "" if shape == "word" or is_unspaced(texts[:GLANCE]) else " "
    order = 2 if shape == "sentence" else 3

    # What came after each context, and in a pair with which tags. An empty unit is the start or the end.
    followers: dict[tuple[str, ...], list[Item]] = defaultdict(list)
    longest = 0
    for text, tags in pairs:
        units = [""] * order + (text.split() if separator else list(text)) + [""]
        longest = max(longest, len(units))
        for end in range(order, len(units)):
            follower = units[end], tags
            followers[tuple(units[end - order : end])].append(follower)
            followers[tuple(units[end - order + 1 : end])].append(follower)

    draw, made = random.Random(seed), set[Item]()
    for attempt in range(_TRIES_FOR_EACH * count):
        # Few pairs give little but themselves. The more attempts fail, the more draws go by one unit less.
        looseness = 1 - (len(made) + 1) / (attempt + 1)
        units = [""] * order
        while len(units) < longest:
            context = tuple(units[-order:])
            if context not in followers or draw.random() < looseness:
                context = context[1:]
            unit, tags = draw.choice(followers[context])
            if not unit:
                break
            units.append(unit)
        item = separator.join(units[order:]).strip(), tags
        if len(units) < longest and item[0] and item not in made and source_key(item[0]) not in known:
            made.add(item)
            yield item
            if len(made) == count:
                return
