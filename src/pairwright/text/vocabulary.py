"""The token ids of both sides, and the sequence that the encoder reads."""

from dataclasses import dataclass

from pairwright.config import END, PAD, START, UNKNOWN
from pairwright.text.tags import Tags
from pairwright.text.tokenizer import Tokenizer

# Unicode sets these aside as no characters, so text seldom has them.
WORD_PLACEHOLDERS, NUMBER_PLACEHOLDERS = "\ufdd0\ufdd1\ufdd2\ufdd3", "\ufdd4\ufdd5\ufdd6\ufdd7"
UNSEEN = "\uffff"
"""No tokeniser has this piece, so as a placeholder it is the unknown token."""


@dataclass(frozen=True)
class Vocabulary:
    source: Tokenizer
    target: Tokenizer
    tags: Tags = Tags()
    """Their ids follow the source's pieces."""
    shared: bool = False
    """Both sides have the same pieces."""
    word_placeholders: str = ""
    number_placeholders: str = ""
    """The pieces that the network was taught to pass from the source to the target."""
    start_token: bool = False
    reverse_source: bool = False

    @property
    def source_size(self) -> int:
        return self.source.size + len(self.tags.names)

    @property
    def target_size(self) -> int:
        return self.source_size if self.shared else self.target.size

    @property
    def placeholder_ids(self) -> list[int]:
        """In the target."""
        pieces = self.word_placeholders + self.number_placeholders
        return sorted({self.target.ids.get(piece, UNKNOWN) for piece in pieces})

    @property
    def never_output(self) -> list[int]:
        reserved = {PAD, START, UNKNOWN} - set(self.placeholder_ids)
        return [*sorted(reserved), *range(self.target.size, self.target_size)]

    def encode_tags(self, cell: str) -> tuple[list[int], list[str]]:
        """The ids of the known tags, and the unknown tags."""
        if not cell:
            return [], []
        known, unknown = self.tags.read(cell)
        return [self.source.size + place for place in known], unknown

    def frame(self, ids: list[int], tags: list[int]) -> list[int]:
        """What the encoder reads."""
        start = [START] if self.start_token else []
        return [*start, *tags, *(ids[::-1] if self.reverse_source else ids), END]
