"""Pairs that come with no table around them: two parallel files, or Python objects."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import Any

from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.languages import language_tag
from pairwright.files.layout import choose
from pairwright.files.lines import File
from pairwright.files.pairs import Pair, Reader, Tally, make_pair


def _language_of(file: File) -> str | None:
    suffixes = [suffix for suffix in file.suffixes if suffix not in ("txt", "tok")]
    return language_tag(suffixes[-1]) if suffixes else None


def refuse_features(name: str, options: ReadOptions) -> None:
    if options.features is not None:
        raise PairwrightError(f"There is no column for --features in {name}. Put the pairs and tags in one TSV file.")


def read_parallel(files: list[File], options: ReadOptions) -> Reader:
    name = " and ".join(file.name for file in files)
    refuse_features(name, options)
    columns, _ = choose(f"The pair of files {name}", options, [_language_of(file) or "" for file in files], 2)
    sources, targets = (files[index] for index in columns or (0, 1))

    def pairs(tally: Tally) -> Iterator[Pair]:
        lines = enumerate(zip_longest(sources.lines(), targets.lines()), 1)
        for number, (source, target) in lines:
            if source is not None and target is not None:
                yield make_pair((source.strip(), target.strip(), "", number, 1))
            elif (source or target or "").strip():  # blank lines at the end shift nothing
                counts = [sum(1 for _ in file.lines()) for file in files]
                raise PairwrightError(
                    f"Parallel files must have the same number of lines, but {files[0].name} has {counts[0]} and "
                    f"{files[1].name} has {counts[1]}. Line N of one must go with line N of the other."
                )

    description = f"parallel files, source in {sources.name}, target in {targets.name}"
    return Reader(description, pairs, languages=(_language_of(sources), _language_of(targets)))


def is_unicode(text: str) -> bool:
    """False for a string with half of a surrogate pair, which no file or tokeniser can hold."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _checked(item: Any, number: int) -> tuple[str, ...]:
    cells = item[:3] if isinstance(item, Pair) else item
    if not isinstance(cells, tuple | list) or len(cells) not in (2, 3):
        fault = "Each item must be (source, target) or (source, target, features), as in [('cat', 'chat')]"
    elif not all(isinstance(cell, str) for cell in cells):
        fault = "Source, target and features must be strings: convert them, or drop the item"
    elif not all(map(is_unicode, cells)):
        fault = "It holds half of a surrogate pair: decode the text with its right encoding"
    else:
        return (*cells, "")[:3]
    raise PairwrightError(f"Item {number} of the pairs is {item!r:.100}. {fault}.")


def read_items(data: Iterable[Any], options: ReadOptions) -> Reader:
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable):
        hint = " For a dictionary, pass its .items()." if isinstance(data, Mapping) else ""
        raise PairwrightError(f"Expected a file name or (source, target) pairs, not {type(data).__name__}.{hint}")
    # Kept, because a generator can be read only once.
    items = [_checked(item, number) for number, item in enumerate(data, 1)]
    width = 3 if any(item[2].strip() for item in items) else 2
    columns, features = choose("The list of pairs", options, ["source", "target", "features"][:width], width)
    order = columns or [index for index in range(3) if index not in features][:2]
    source, target = order
    (tags,) = {0, 1, 2} - set(order)
    return Reader(
        "Python objects",
        lambda _: (
            make_pair((item[source].strip(), item[target].strip(), item[tags].strip(), number, 1))
            for number, item in enumerate(items, 1)
        ),
        has_tags=width == 3,
        unit="item",
    )
