"""Pairs as token ids, in one flat array."""

import tempfile
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from pairwright.config import END, PAD, START
from pairwright.files import Pair
from pairwright.files.writing import naming_write_errors
from pairwright.text.transform import MOST_CHARACTERS_A_TOKEN, Transform

_TOKENS_IN_MEMORY = 4_000_000


@dataclass(frozen=True)
class Dataset:
    tokens: np.ndarray
    """Source, target, source, target, ... Each target has a start and an end token."""
    lengths: np.ndarray  # [pairs, 2]

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        flat = self.lengths.ravel()
        return (flat.cumsum(dtype=np.int64) - flat).reshape(-1, 2)

    def padded(self, rows: np.ndarray, side: int, length: int = 0) -> np.ndarray:
        """[length, B]"""
        lengths = self.lengths[rows, side]
        positions = np.arange(length or lengths.max())[:, None]
        tokens = self.tokens.take(self.starts[rows, side] + positions, mode="clip")
        return np.where(positions < lengths, tokens, PAD).astype(np.int64)

    def without(self, token: int) -> Dataset:
        """Less the pairs whose targets have `token`."""
        if not len(self):
            return self
        kept = ~np.logical_or.reduceat(self.tokens == token, self.starts.ravel())[1::2]
        return Dataset(self.tokens[kept.repeat(self.lengths.sum(1))], self.lengths[kept])


def _encode(pair: Pair, transform: Transform, max_length: int) -> tuple[list[int], list[int]] | None:
    if max(len(pair.source), len(pair.target)) > MOST_CHARACTERS_A_TOKEN * max_length:
        return None
    source, target = transform.encode_pair(pair.source, pair.target)
    return (source.ids, target) if len(target) <= max_length else None


def encode_pairs(
    pairs: Iterable[Pair],
    transform: Transform,
    max_length: int,
    leave_out: Callable[[str, int], None] = lambda reason, line: None,
    scratch: Path | None = None,
    after: Iterable[Dataset] = (),
) -> Dataset:
    """Tokenise as the pairs stream by, and add those `after`. A large corpus is mapped from a file in `scratch`."""
    vocabulary = transform.vocabulary
    code = "H" if max(vocabulary.source_size, vocabulary.target_size) <= 2**16 else "I"
    tokens, lengths = array(code), array("i")
    encode_tags = lru_cache(10_000)(lambda cell: vocabulary.encode_tags(cell)[0])
    with naming_write_errors(scratch or Path(tempfile.gettempdir())), tempfile.TemporaryFile(dir=scratch) as file:
        for pair in pairs:
            tags = encode_tags(pair.tags)
            encoded = _encode(pair, transform, max_length)
            if not encoded or len(encoded[0]) + len(tags) > max_length:
                leave_out(f"longer than {max_length} tokens, the --max-length", pair.line)
                continue
            source, target = vocabulary.frame(encoded[0], tags), encoded[1]
            tokens.fromlist([*source, START, *target, END])
            lengths.fromlist([len(source), len(target) + 2])
            if len(tokens) > _TOKENS_IN_MEMORY:
                file.write(tokens)
                del tokens[:]
        for other in after:
            tokens.frombytes(other.tokens.tobytes())
            lengths.frombytes(other.lengths.tobytes())
        flat = np.frombuffer(tokens, code)
        if file.tell():
            file.write(tokens)
            file.flush()
            flat = np.asarray(np.memmap(file, code, "r"))
    return Dataset(flat, np.frombuffer(lengths, np.int32).reshape(-1, 2))
