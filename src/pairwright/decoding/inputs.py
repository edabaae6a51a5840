"""Reading an input: checking it, cutting it into parts, and looking each part up before the network gets it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from typing import TYPE_CHECKING, NamedTuple

from pairwright.answers import Origin
from pairwright.config import MAX_LINE_BYTES
from pairwright.decoding.memory import Memory, source_key, tags_key
from pairwright.errors import PairwrightError
from pairwright.text.accelerators import take_accelerator
from pairwright.text.characters import has_letters, name_character, normalize
from pairwright.text.protection import Source
from pairwright.text.restoration import upper
from pairwright.text.segments import Segment
from pairwright.text.transform import MOST_CHARACTERS_A_TOKEN, Splitter, Transform

if TYPE_CHECKING:
    from pairwright.decoding.glossary import Lexicon, Terms

Input = str | tuple[str, str]
"""A source, or for a model with tags `source<TAB>tags` or `(source, tags)`."""
MOST_NAMED = 8


class Candidate(NamedTuple):
    """One answer to one part."""

    text: str
    origin: Origin
    log_probability: float = 0.0
    confidence: float = 1.0
    doubts: tuple[str, ...] = ()
    tokens: list[int] | None = None
    """What the network wrote, if it did."""


class Part(NamedTuple):
    """A piece of an input that is answered on its own."""

    separator: str
    text: str
    known: Sequence[Candidate] = ()
    """Its answers that need no network."""
    source: Source | None = None
    """What the network reads, if it has anything to add."""


class Item(NamedTuple):
    """An input that has been read."""

    parts: list[Part]
    tags: list[int] = []  # noqa: RUF012
    doubts: tuple[str, ...] = ()
    margins: tuple[str, str] = ("", "")
    """The white space at its ends."""
    accelerator: str = ""
    """The mark and the letter of a label's shortcut key, which its parts lack."""


class Refusal(PairwrightError):
    """An input that the model cannot take."""

    def __init__(self, doubt: str, message: str = "") -> None:
        super().__init__(message or doubt)
        self.doubt = doubt


def naming(kind: str, names: Sequence[str]) -> tuple[str, ...]:
    """A doubt that names the first few, such as `unknown tag: PRES`; none if there are none."""
    first = list(dict.fromkeys(names))[:MOST_NAMED]
    return (f"{kind}: {' '.join(map(name_character, first))}",) if first else ()


@dataclass(frozen=True)
class Reader:
    transform: Transform
    memory: Memory | None = None
    lexicon: Lexicon | None = None
    terms: Terms | None = None

    def read(self, given: Input, line: int, wanted: int = 1) -> Item:
        """`wanted` is the number of answers, which what is known may not make up."""
        text, cell = self.text_and_tags(given, line)
        bare, margins = text.strip(), ("", "")
        if self.transform.task.kind == "sentences" and len(bare) < len(text):
            margins = text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :] if bare else ""
        if not bare:
            return Item([], margins=margins)
        key = tags_key(cell, self.transform.vocabulary.tags)
        label, accelerator = take_accelerator(bare) if self.transform.task.kind == "sentences" else (bare, "")
        if accelerator and self._look_up(bare, key):
            label, accelerator = bare, ""
        parts = self._parts(Segment("", label), key, self.transform.splitters, wanted)
        if all(part.known for part in parts):
            return Item(parts, self.transform.vocabulary.encode_tags(cell)[0], (), margins, accelerator)
        tags, doubts = self.read_tags(cell, line)
        if len(parts) > 1 and self.transform.task.kind != "sentences" and not self.transform.task.joins_parts:
            parts, doubts = parts[:1], (*doubts, "length limit: only the start of the input was read")
        return Item(parts, tags, doubts, margins, accelerator)

    def read_tags(self, cell: str, line: int) -> tuple[list[int], tuple[str, ...]]:
        """Their ids, and a doubt for each unknown one."""
        vocabulary = self.transform.vocabulary
        tags, unknown = vocabulary.encode_tags(cell)
        doubts = naming("unknown tag", unknown)
        if vocabulary.tags.required and not tags:
            raise Refusal(
                doubts[0] if doubts else "no known tags",
                f"Line {line} has no {'known tags' if unknown else 'tags'}, and this model needs them. "
                f"End it with a tab and tags such as {';'.join(vocabulary.tags.names[:3])}. "
                "In a file of pairs they follow the target, or are in the column that --features names.",
            )
        return tags[: self.transform.task.longest_source], doubts

    def text_and_tags(self, given: Input, line: int) -> tuple[str, str]:
        vocabulary = self.transform.vocabulary
        if isinstance(given, str):
            text, tags = given.rsplit("\t", 1) if vocabulary.tags.names and "\t" in given else (given, "")
            may_hold_tabs = self.transform.task.kind == "sentences" or "\t" in vocabulary.source.ids
            if tags and "\t" in text.strip() and not may_hold_tabs:
                advice = f"Line {line} has more than a source and tags. Leave out the target's column."
                raise Refusal("more than a source and tags", advice)
        elif isinstance(given, tuple | list) and len(given) == 2 and all(isinstance(part, str) for part in given):
            text, tags = given
        else:
            raise PairwrightError(
                f"Input {line} is {type(given).__name__}, not a string or two strings, (source, tags)."
            )
        try:
            size = len(text.encode()) + len(tags.encode())
        except UnicodeEncodeError:
            raise Refusal("not text", f"Line {line} holds half of a surrogate pair, which is not text.") from None
        if size > MAX_LINE_BYTES:
            advice = f"Line {line} is over the limit of {MAX_LINE_BYTES:,} bytes. Split it."
            raise Refusal(f"length limit: over {MAX_LINE_BYTES:,} bytes", advice)
        return text, tags

    def _parts(self, segment: Segment, tags: str, splitters: Sequence[Splitter], wanted: int) -> list[Part]:
        """The largest pieces that are known, and else the smallest that the task has."""
        transform, text = self.transform, segment.text
        known = self._look_up(text, tags)
        if len(known) >= wanted:
            return [Part(*segment, known)]
        for index, split in enumerate(() if known else splitters):
            if len(pieces := split(text)) > 1:
                return self._all_parts(segment, pieces, tags, splitters[index + 1 :], wanted)

        longest, source = transform.task.longest_source, None
        if len(text) <= MOST_CHARACTERS_A_TOKEN * longest:
            source = transform.encode(text, self.terms.find if self.terms else None)
        if source is None or len(source.ids) > longest:
            if known:
                return [Part(*segment, known)]
            if len(pieces := transform.cut(text, len(source.ids) if source else len(text) // 4)) > 1:
                return self._all_parts(segment, pieces, tags, (), wanted)
            source = source or transform.encode(text)  # one long span
            source = source._replace(ids=source.ids[: 2 * longest])
        as_read = source.text if source.text == text else " ".join(normalize("NFC", source.text).split())
        if as_read != text and not (source.spans or source.unknown):
            known += self._look_up(as_read, tags)
            if source.capitals:
                known = [candidate._replace(text=upper(candidate.text, transform.vocabulary)) for candidate in known]
        if without_network := self._without_network(text, source):
            return [Part(*segment, known or [without_network])]
        return [Part(*segment, known, source if len(known) < wanted else None)]

    def _all_parts(
        self, whole: Segment, pieces: list[Segment], tags: str, splitters: Sequence[Splitter], wanted: int
    ) -> list[Part]:
        pieces[0] = Segment(whole.separator + pieces[0].separator, pieces[0].text)
        return [part for piece in pieces for part in self._parts(piece, tags, splitters, wanted)]

    def _look_up(self, text: str, tags: str) -> list[Candidate]:
        known = [Candidate(target, "glossary") for target in self.lexicon.look_up(text, tags)] if self.lexicon else []
        for target, share in self.memory.look_up(source_key(text, tags)) if self.memory else ():
            if not self.terms or self.terms.are_in(text, target):
                known.append(Candidate(target, "memory", log(share), share))
        return known

    def _without_network(self, text: str, source: Source) -> Candidate | None:
        transform = self.transform
        if transform.task.kind != "sentences":
            if transform.is_unreadable(source):
                doubts = ("nothing to read", *self.unknown_pieces(source))
                return Candidate("", "network", confidence=0.0, doubts=doubts)
            return None
        if not transform.has_nothing_to_translate(text, source):
            return None
        if self.terms and any(span.kind == "term" for span in source.spans):
            output = self.terms.replace(text)
            return Candidate(
                upper(output, transform.vocabulary) if source.capitals and len(source.spans) == 1 else output,
                "glossary",
            )
        unknown = [span.text for span in source.spans if span.kind in ("name", "unseen") and has_letters(span.text)]
        return Candidate(text, "unchanged", confidence=0.5 if unknown else 1.0, doubts=naming("unknown word", unknown))

    def unknown_pieces(self, source: Source) -> tuple[str, ...]:
        kind = self.transform.vocabulary.source.kind
        return naming(f"unknown {kind if kind in ('word', 'symbol') else 'character'}", source.unknown)
