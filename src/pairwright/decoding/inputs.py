"""Users' inputs, checked and turned into what the encoder reads."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from pairwright.config import MAX_LINE_BYTES, UNKNOWN
from pairwright.errors import PairwrightError
from pairwright.text.segments import segment
from pairwright.text.vocabulary import Source, Vocabulary

log = logging.getLogger("pairwright")
Input = str | tuple[str, str]
"""A source, or for a model with features `source<TAB>tags` or `(source, tags)`."""
_MOST_KINDS_COUNTED = 1000


class Part(NamedTuple):
    """A piece of an input that is answered on its own."""

    source: Source
    features: list[int]
    framed: list[int]


def _shown(item: str) -> str:
    return f"U+{ord(item):04X}" if len(item) == 1 and unicodedata.combining(item) else repr(item[:20])


def _require_tags(vocabulary: Vocabulary, known: list[int], unknown: list[str], line: int) -> None:
    if not known:
        raise PairwrightError(
            f"Line {line} has no {'known ' * bool(unknown)}tags, and this model needs them. "
            f"End it with a tab and tags such as {';'.join(vocabulary.features[:3])}. "
            "In a file of pairs they follow the target, or are in the column that --features names."
        )


@dataclass
class Inputs:
    """Reads the inputs of one call, and counts what the user should hear of at its end."""

    vocabulary: Vocabulary
    count: int = 0
    unseen: Counter[str] = field(default_factory=Counter)
    unknown_tags: Counter[str] = field(default_factory=Counter)
    stopped: int = 0
    """Outputs that reached their length limit."""

    def read(self, item: Input, *, whole: bool = False, line: int = 0) -> list[Part]:
        """None for a blank input. With `whole`, exactly one. `line` is its number, where that is not the next."""
        self.count = line or self.count + 1
        vocabulary = self.vocabulary
        text, tags = self._text_and_tags(item)
        features, unknown = vocabulary.encode_features(tags) if tags else ([], [])
        if unknown:
            self._count(self.unknown_tags, unknown)
        if text and vocabulary.features_required:
            _require_tags(vocabulary, features, unknown, self.count)
        features = features[: vocabulary.longest_source]
        parts = []
        for source in [vocabulary.encode_source(text)] if whole else segment(text, vocabulary):
            if source.unknown and vocabulary.source.kind in ("char", "subword"):
                self._count(self.unseen, "".join(source.unknown))
                if not vocabulary.copies:  # the network has never met the unknown token
                    source = source._replace(ids=[token for token in source.ids if token != UNKNOWN] or [UNKNOWN])
            elif source.unknown:
                self._count(self.unseen, map(str.strip, source.unknown))
            parts.append(Part(source, features, vocabulary.frame(source.ids, features)))
        return parts

    def report(self) -> None:
        unit = {"word": "word", "symbol": "symbol"}.get(self.vocabulary.source.kind, "character")
        for counts, what in ((self.unseen, unit), (self.unknown_tags, "tag")):
            if total := counts.total():
                examples = " ".join(_shown(item) for item, _ in counts.most_common(8))
                log.warning(f"{total:,} {what}{'s' * (total > 1)} in the input never seen in training: {examples}")
        if self.stopped:
            log.warning(f"Outputs stopped at the length limit for their input: {self.stopped:,}")

    def _text_and_tags(self, item: Input) -> tuple[str, str]:
        if isinstance(item, str):
            text, tags = item.rsplit("\t", 1) if self.vocabulary.features and "\t" in item else (item, "")
            if (
                tags
                and "\t" in text.strip()
                and not self.vocabulary.sentences
                and "\t" not in self.vocabulary.source.ids
            ):
                raise PairwrightError(
                    f"Line {self.count} has more than a source and tags. Leave out the target's column."
                )
        elif isinstance(item, tuple | list) and len(item) == 2 and all(isinstance(part, str) for part in item):
            text, tags = item
        else:
            raise PairwrightError(
                f"Input {self.count} is {type(item).__name__}, not a string or two strings, (source, tags)."
            )
        try:
            size = len(text.encode()) + len(tags.encode())
        except UnicodeEncodeError:
            raise PairwrightError(f"Line {self.count} holds half of a surrogate pair, which is not text.") from None
        if size > MAX_LINE_BYTES:
            raise PairwrightError(f"Line {self.count} is over the limit of {MAX_LINE_BYTES:,} bytes. Split it.")
        return text.strip(), tags

    @staticmethod
    def _count(counts: Counter[str], items: Iterable[str]) -> None:
        for item in items:
            counts[item if item in counts or len(counts) < _MOST_KINDS_COUNTED else "..."] += 1
