"""One side's tokens: how text is normalised, cut into pieces and joined again."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Literal

from pairwright.config import RESERVED, UNKNOWN, TokenKind
from pairwright.text.characters import normalize

_CACHED_WORDS = 200_000
_LONGEST_CACHED_WORD = 100
NAME_PART = re.compile(r"[^\s'’-]+")


@cache
def word_pattern() -> re.Pattern[str]:
    # \w leaves out combining characters, which would cut Hindi or Thai words apart.
    combining = "".join(chr(code) for code in range(0x300, 0x10000) if unicodedata.category(chr(code))[0] == "M")
    return re.compile(rf" ?(?:[\w{combining}]+|[^ ])| ")


def capitalise(text: str) -> str:
    """Write a text that is all in one letter case as a name. `str.title` would start a word at each accent."""
    return NAME_PART.sub(lambda part: part[0].capitalize(), text) if text.islower() or text.isupper() else text


@dataclass(frozen=True)
class Tokenizer:
    """Subword and word pieces keep the space before them, so joining pieces gives the text back exactly."""

    kind: TokenKind
    pieces: tuple[str, ...] = ()
    """The spelling of each id after the reserved ones."""
    form: Literal["NFC", "NFD"] | None = None
    """The Unicode form that pieces are in. Text in NFD is composed again when it is joined."""
    case: Literal["lower", "upper"] | None = None
    plain_spaces: bool = False
    """Any run of white space is read as one space."""
    subword_model: bytes = b""
    capitalised: bool = False
    """For characters: the texts are names, so `MARINA` and `marina` are read as `Marina`."""

    @property
    def size(self) -> int:
        return len(RESERVED) + len(self.pieces)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {piece: index for index, piece in enumerate(self.pieces, len(RESERVED))}

    @cached_property
    def spellings(self) -> tuple[str, ...]:
        return ("",) * len(RESERVED) + self.pieces

    def __getstate__(self) -> dict[str, object]:
        """For pickle: without the caches."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def normalise(self, text: str) -> str:
        if self.capitalised:
            text = capitalise(text)
        if self.case:
            text = text.lower() if self.case == "lower" else text.upper()
        return normalize(self.form, text) if self.form else text

    def split(self, text: str) -> list[str]:
        text = self.normalise(text)
        if self.kind == "label":
            return [text]
        if self.kind == "char":
            return list(text)
        if self.kind == "symbol":
            return text.split()
        return [piece for word in self._words(text) for piece in self._split_word(word)]

    def encode(self, text: str) -> list[int]:
        """The id of each piece of `split`."""
        if self.kind in ("char", "symbol", "label"):
            return self._look_up(self.split(text))
        ids: list[int] = []
        known = self._known_words
        for word in self._words(self.normalise(text)):
            ids += known.get(word) or self._encode_word(word)
        return ids

    def join(self, pieces: list[str]) -> str:
        if self.kind == "label":
            return "".join(pieces[:1])
        if self.kind == "symbol":
            return self.compose(" ".join(filter(None, pieces)))
        return self.compose("".join(pieces) if self.kind == "char" else "".join(pieces).removeprefix(" "))

    def compose(self, text: str) -> str:
        return normalize("NFC", text) if self.form == "NFD" else text

    def _words(self, text: str) -> list[str]:
        return text.split(None if self.plain_spaces else " ")

    def _look_up(self, pieces: list[str]) -> list[int]:
        find = self.ids.get
        return [find(piece, UNKNOWN) for piece in pieces]

    def _encode_word(self, word: str) -> list[int]:
        ids = self._look_up(self._split_word(word))
        if len(self._known_words) >= _CACHED_WORDS:
            self._known_words.clear()
        if len(word) <= _LONGEST_CACHED_WORD:
            self._known_words[word] = ids
        return ids

    @cached_property
    def _known_words(self) -> dict[str, list[int]]:
        return {}

    def _split_word(self, word: str) -> list[str]:
        if self.kind == "word":
            return word_pattern().findall(" " + word)
        pieces = [piece.replace("▁", " ") for piece in self._subwords(word)]
        if "".join(pieces) != " " + word:  # SentencePiece cannot spell its own sign for a space, among others
            return list(" " + word)
        return [part for piece in pieces for part in ((piece,) if piece in self.ids else piece)]

    @cached_property
    def _subwords(self) -> Callable[[str], list[str]]:
        if not self.subword_model:
            return lambda word: []
        import sentencepiece

        encode = sentencepiece.SentencePieceProcessor(model_proto=self.subword_model).encode
        return lambda word: encode(word, out_type=str)
