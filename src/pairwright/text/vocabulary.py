"""Both sides' tokenisers, and the rules that turn an input into what the encoder reads."""

import re
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pairwright.config import END, PAD, START, UNKNOWN
from pairwright.text.marks import assign_marks, put_marks
from pairwright.text.tags import put_in_order, split_features
from pairwright.text.tokenizer import Tokenizer

SLACK_TOKENS = 10
_SIDES = ("source", "target")


class Source(NamedTuple):
    """An input as tokens."""

    ids: list[int]
    unknown: list[str]
    """The text of each unknown token, in order."""
    marked: dict[str, str]
    """The name or number that each mark stands for."""
    mid_word: bool = False
    """This part of a long input starts inside a word."""

    def spell(self, tokenizer: Tokenizer, ids: list[int]) -> list[str]:
        """The pieces of this input or of an output for it, with what the model could not read put back."""
        pieces = tokenizer.spell(ids, self.unknown)
        return list(map(self.marked.get, pieces, pieces)) if self.marked else pieces


@dataclass(frozen=True)
class Vocabulary:
    source: Tokenizer
    target: Tokenizer
    features: tuple[str, ...] = ()
    """Tags. Their ids follow the source's pieces."""
    feature_followers: tuple[str, ...] = ()
    """For each tag, those that came after it in training. Without them, tags are read in the order given."""
    features_required: bool = False
    shared: bool = False
    """Both sides have the same pieces."""
    copies: bool = False
    """The model was taught to pass the unknown token through, so unseen text can be put back in its place."""
    marks: str = ""
    """Those that the model was taught to pass through, in the place of names and numbers."""
    known_words: tuple[str, ...] = ()
    """Words, in lower case, and numbers that get no mark."""
    start_mark: bool = False
    reverse_source: bool = False
    sentences: bool = False
    """Targets are sentences, to be scored with BLEU, and not words."""
    whole_inputs: bool = False
    """Inputs are not split into sentences or words: sources often held several, or targets are labels of the whole."""
    longest_source: int = 250
    """Inputs of more tokens are answered in parts."""
    length_ratio: float = 2.0
    languages: tuple[str | None, str | None] = (None, None)

    @property
    def source_size(self) -> int:
        return self.source.size + len(self.features)

    @property
    def target_size(self) -> int:
        return self.source_size if self.shared else self.target.size

    @cached_property
    def feature_ids(self) -> dict[str, int]:
        """Tags as written, and in lower case."""
        exact = {tag: index for index, tag in enumerate(self.features, self.source.size)}
        return {tag.lower(): index for tag, index in exact.items()} | exact

    @cached_property
    def _feature_order(self) -> set[tuple[int, int]]:
        ids, followers = self.feature_ids, zip(self.features, self.feature_followers, strict=False)
        seen = {(ids[first], ids[second]) for first, cell in followers for second in split_features(cell)}
        return {pair for pair in seen if pair[::-1] not in seen}

    @cached_property
    def _known_words(self) -> set[str]:
        return set(self.known_words)

    @property
    def never_output(self) -> list[int]:
        return [PAD, START, *([] if self.copies else [UNKNOWN]), *range(self.target.size, self.target_size)]

    def encode_features(self, features: str) -> tuple[list[int], list[str]]:
        """The ids of the known tags in the order of training, and the unknown tags."""
        if not features:
            return [], []
        found = [
            (tag, self.feature_ids.get(tag) or self.feature_ids.get(tag.lower())) for tag in split_features(features)
        ]
        known = put_in_order([index for _, index in found if index], self._feature_order)
        return known, [tag for tag, index in found if not index]

    def encode_source(self, text: str) -> Source:
        """Like `source.encode`, but a run of unseen characters is one token, and an unseen kind of space is a space."""
        marked = {}
        if self.marks:
            text = self.source.normalise(text)
            marked = assign_marks(text, self.marks, self._known_words)
            text = put_marks(text, marked)
        ids = self.source.encode(text)
        if UNKNOWN not in ids:
            return Source(ids, [], marked)
        text = re.sub(r"[^\S ]", lambda space: space[0] if space[0] in self.source.ids else " ", text)
        source = Source([], [], marked)
        merge = self.source.kind in ("char", "subword")
        runs: list[list[str]] = []
        for token, piece in zip(self.source.encode(text), self.source.split(text), strict=True):
            if token == UNKNOWN and merge and source.ids[-1:] == [UNKNOWN]:
                runs[-1].append(piece)
                continue
            source.ids.append(token)
            if token == UNKNOWN:
                runs.append([piece])
        source.unknown.extend(map("".join, runs))
        return source

    def encode_target(self, text: str, source: Source) -> list[int]:
        """The ids that a model would write for `text`, in answer to `source`."""
        return self.target.encode(put_marks(self.target.normalise(text), source.marked)) if text else []

    def frame(self, ids: list[int], features: list[int]) -> list[int]:
        """What the encoder reads."""
        return [START] * self.start_mark + features + (ids[::-1] if self.reverse_source else ids) + [END]

    def output_limit(self, framed_length: int) -> int:
        return int(self.length_ratio * framed_length) + SLACK_TOKENS

    def to_stored(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """A JSON object and the files that go with it."""
        description = asdict(self)
        files = {f"{side}.spm": description[side].pop("subword_model") for side in _SIDES}
        return description, {name: content for name, content in files.items() if content}

    @classmethod
    def from_stored(cls, description: dict[str, Any], files: dict[str, bytes]) -> "Vocabulary":
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in description.items()
        }
        for side in _SIDES:
            rules = description[side] | {"pieces": tuple(description[side]["pieces"])}
            fields[side] = Tokenizer(**rules, subword_model=files.get(f"{side}.spm", b""))
        return cls(**fields)
