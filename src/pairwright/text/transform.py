"""From text to tokens and back. Training, tuning and prediction all go through here."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from pairwright.config import UNKNOWN
from pairwright.text.accelerators import take_accelerator, without_accelerator
from pairwright.text.characters import has_letters
from pairwright.text.patterns import Patterns
from pairwright.text.protection import Found, Protection, Source, protect_target
from pairwright.text.restoration import (
    fill_placeholders,
    has_placeholders,
    restore_sentence,
    restore_word,
    separate,
    spell,
)
from pairwright.text.segments import Segment, cut_evenly, split_at, split_lines, split_sentences
from pairwright.text.spans import NUMBERS, find_spans
from pairwright.text.spelling import Spelling
from pairwright.text.tags import Tags
from pairwright.text.task import Task
from pairwright.text.tokenizer import Tokenizer
from pairwright.text.vocabulary import Vocabulary

Splitter = Callable[[str], list[Segment]]
MOST_CHARACTERS_A_TOKEN = 20
"""A text with more than this for each token allowed is too long, without its being encoded to find out."""
_SIDES = ("source", "target")


@dataclass(frozen=True)
class Transform:
    task: Task
    vocabulary: Vocabulary
    protection: Protection
    patterns: Patterns = Patterns()

    @cached_property
    def splitters(self) -> list[Splitter]:
        """The ways in which an input falls into parts, the coarsest first."""
        task = self.task
        if task.kind != "sentences":
            return [partial(split_at, separator) for separator in task.splits_at]
        return [split_lines, partial(split_sentences, task.languages[0])] if task.splits_sentences else [split_lines]

    def cut(self, text: str, tokens: int) -> list[Segment]:
        """A text of too many `tokens`, in parts of about half the most."""
        count = -(-2 * tokens // self.task.longest_source)
        return cut_evenly(text, count, keep_spans=self.task.kind == "sentences")

    def encode(self, text: str, find_terms: Callable[[str], Found] | None = None) -> Source:
        if self.task.kind == "sentences":
            return self.protection.protect_sentence(text, self.vocabulary, find_terms, None)
        return self.protection.protect_word(text, self.vocabulary)

    def encode_pair(self, text: str, target: str) -> tuple[Source, list[int]]:
        """The source, and the ids that the network would have to write for `target`."""
        if self.task.kind == "sentences":
            text, accelerator = take_accelerator(text)
            target = without_accelerator(target, accelerator) if accelerator else target
            source = self.protection.protect_sentence(text, self.vocabulary, None, target)
            target = protect_target(target, source, self.protection.rewritten)
        else:
            source = self.protection.protect_word(text, self.vocabulary)
            for span in source.spans:
                target = self.vocabulary.target.normalise(target).replace(span.text, span.placeholder, 1)
        return source, self.vocabulary.target.encode(target) if target else []

    def decode(self, source: Source, ids: Sequence[int], weights: np.ndarray | None = None) -> str:
        """`weights` [output tokens, source tokens] are the network's attention, which places tags and emoji."""
        pieces = spell(ids, self.vocabulary.target)
        if self.task.kind == "sentences":
            return restore_sentence(source, pieces, self.vocabulary, self.protection.rewritten, weights)
        return restore_word(source, pieces, self.vocabulary)

    def is_faithful(self, source: Source, ids: Sequence[int]) -> bool:
        """Whether this output of a sentence has the source's placeholders, with no help from `decode`."""
        if not source.spans or self.task.kind != "sentences":
            return True
        return has_placeholders(source, spell(ids, self.vocabulary.target))

    def needs_attention(self, source: Source, ids: Sequence[int]) -> bool:
        """Whether `decode` has spans to place that this output has no placeholder for."""
        return self.task.kind == "sentences" and bool(fill_placeholders(source, spell(ids, self.vocabulary.target))[1])

    def join(self, segments: Sequence[Segment]) -> str:
        """Put the answers to an input's parts together."""
        joined: list[str] = []
        for separator, text in segments:
            if self.task.kind == "sentences":
                joined += separate(joined[-1], separator) if joined else "", text
            elif text:
                joined += self._between_words(separator) if joined else "", text
        return "".join(joined)

    def _between_words(self, separator: str) -> str:
        if self.vocabulary.target.kind == "symbol":
            return " "
        separator = " " if separator.isspace() else separator.strip()
        return "" if separator in self.task.drops else separator

    def has_nothing_to_translate(self, text: str, source: Source) -> bool:
        """Whether a sentence has no letter outside its spans, and no number of a kind that the pairs rewrite."""
        if has_letters(source.text):
            return False
        rewritten = self.protection.rewritten
        return not any(match.lastgroup in rewritten and match.lastgroup in NUMBERS for match in find_spans(text))

    def is_unreadable(self, source: Source) -> bool:
        """Whether nothing is left of a word or a label's source that the network could go by, or copy."""
        if self.vocabulary.word_placeholders:
            return not source.ids
        return set(source.ids) <= {UNKNOWN} or (self.task.needs_letters and not has_letters(source.text))

    def to_stored(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """A JSON object and the files that go with it."""
        description = asdict(self)
        files = {f"{side}.spm": description["vocabulary"][side].pop("subword_model") for side in _SIDES}
        return description, {name: content for name, content in files.items() if content}

    @classmethod
    def from_stored(cls, description: dict[str, Any], files: dict[str, bytes]) -> Transform:
        vocabulary, protection = description["vocabulary"], description["protection"]
        sides = {
            side: _build(Tokenizer, vocabulary[side], subword_model=files.get(f"{side}.spm", b"")) for side in _SIDES
        }
        return cls(
            _build(Task, description["task"]),
            _build(Vocabulary, vocabulary, tags=_build(Tags, vocabulary["tags"]), **sides),
            _build(Protection, protection, spelling=_build(Spelling, protection["spelling"])),
            _build(Patterns, description["patterns"]),
        )


def _build(kind: Callable[..., Any], fields: dict[str, Any], **built: Any) -> Any:
    """JSON has no tuples."""
    return kind(**{name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()} | built)
