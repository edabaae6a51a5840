"""The training pairs, stored so that each can be read only by giving its source.

SHAKE-256 of a salt and the source gives the entry's fingerprint, and then the key stream that hides its targets.
A table is its salt, its count, the sorted fingerprints, the end of each entry, and the entries.
"""

import hashlib
import struct
from bisect import bisect_left
from collections.abc import Mapping

import numpy as np

from pairwright.text.characters import normalize
from pairwright.text.tags import Tags
from pairwright.text.tokenizer import Tokenizer

MAX_SOURCES = 500_000
_HEADER = struct.Struct("<16sQ")
_FINGERPRINT = 8
# UTF-8 never has these bytes.
_NEXT_TARGET, _COUNT, _AS_IDS = b"\xff", b"\xfe", b"\xfd"

Targets = Mapping[str, int]
"""A source's targets in the order that they were listed, and how often each was."""


def tags_key(cell: str, tags: Tags) -> str:
    """The same for all the ways of writing a cell that the model reads alike."""
    if not cell:
        return ""
    known, unknown = tags.read(cell)
    return ";".join([*(tags.names[place] for place in known), *unknown])


def source_key(source: str, tags: str) -> str:
    return f"{tags}\t{normalize('NFC', source)}"


class _Table:
    def __init__(self, content: memoryview) -> None:
        self.salt, self.count = _HEADER.unpack_from(content)
        ends_at = _HEADER.size + _FINGERPRINT * self.count
        self._fingerprints = content[_HEADER.size : ends_at].cast("Q")
        self._ends = content[ends_at : ends_at + 4 * self.count].cast("I")
        self._entries = content[ends_at + 4 * self.count :]
        self.content = content[: ends_at + 4 * self.count + self._ends[self.count - 1]]

    def find(self, key: str) -> bytes | None:
        stream = hashlib.shake_256(self.salt + key.encode())
        fingerprint = int.from_bytes(stream.digest(_FINGERPRINT), "little")
        index = bisect_left(self._fingerprints, fingerprint)
        if index == self.count or self._fingerprints[index] != fingerprint:
            return None
        hidden = self._entries[self._ends[index - 1] if index else 0 : self._ends[index]]
        return _xor(bytes(hidden), stream.digest(_FINGERPRINT + len(hidden))[_FINGERPRINT:])


class Memory:
    """A table for each run that trained the model, the latest first."""

    def __init__(self, content: bytes, target: Tokenizer) -> None:
        self._target, self._tables = target, list[_Table]()
        rest = memoryview(content)
        while rest:
            self._tables.append(_Table(rest))
            rest = rest[len(self._tables[-1].content) :]

    def __len__(self) -> int:
        return sum(table.count for table in self._tables)

    def look_up(self, key: str) -> list[tuple[str, float]]:
        """The targets for a `source_key`, the commonest first, each with its share."""
        for table in self._tables:
            if (entry := table.find(key)) is not None:
                parts = [part.partition(_COUNT) for part in entry.split(_NEXT_TARGET)]
                counts = [int(count or 1) for _, _, count in parts]
                return [
                    (self._unpack(text), count / sum(counts)) for (text, _, _), count in zip(parts, counts, strict=True)
                ]
        return []

    def extended(self, entries: Mapping[str, Targets], salt: bytes) -> bytes:
        """The content of a memory that has `entries` too. The oldest tables go if there is no room for them."""
        tables, room = [self._write_table(entries, salt)] if entries else [], MAX_SOURCES - len(entries)
        for table in self._tables:
            room -= table.count
            if room >= 0 and table.salt != salt[:16]:
                tables.append(bytes(table.content))
        return b"".join(tables)

    def _write_table(self, entries: Mapping[str, Targets], salt: bytes) -> bytes:
        salt, rows = salt[:16], []
        for key, targets in entries.items():
            entry = self._pack_all(targets)
            stream = hashlib.shake_256(salt + key.encode()).digest(_FINGERPRINT + len(entry))
            rows.append((int.from_bytes(stream[:_FINGERPRINT], "little"), _xor(entry, stream[_FINGERPRINT:])))
        rows.sort()
        fingerprints = np.array([fingerprint for fingerprint, _ in rows], "<u8")
        ends = np.cumsum([len(hidden) for _, hidden in rows]).astype("<u4")
        return b"".join(
            [_HEADER.pack(salt, len(rows)), fingerprints.tobytes(), ends.tobytes(), *(row[1] for row in rows)]
        )

    def _pack_all(self, targets: Targets) -> bytes:
        if len(targets) == 1:
            return self._pack(next(iter(targets)))
        ranked = sorted(targets.items(), key=lambda entry: -entry[1])
        return _NEXT_TARGET.join(self._pack(text) + _COUNT + b"%d" % count for text, count in ranked)

    def _pack(self, text: str) -> bytes:
        """A symbol takes one byte as its id, and three spelt out."""
        if self._target.kind == "symbol":
            ids = [self._target.ids.get(symbol, 0xD800) for symbol in text.split(" ")]
            if max(ids) < 0xD800:
                return _AS_IDS + "".join(map(chr, ids)).encode()
        return text.encode()

    def _unpack(self, packed: bytes) -> str:
        if packed.startswith(_AS_IDS):
            return " ".join(self._target.spellings[ord(char)] for char in packed[1:].decode())
        return packed.decode()


def _xor(first: bytes, second: bytes) -> bytes:
    return (int.from_bytes(first) ^ int.from_bytes(second)).to_bytes(len(first))
