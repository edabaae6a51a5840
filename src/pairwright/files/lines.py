"""Files as streams of lines."""

import codecs
import gzip
import io
import logging
import os
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from pairwright.config import MAX_LINE_BYTES
from pairwright.errors import PairwrightError
from pairwright.files.pairs import log

PathLike = str | os.PathLike[str]
_BOM = "\ufeff"


@contextmanager
def _open_bytes(path: PathLike | None, name: str) -> Iterator[Any]:
    try:
        if path is None:
            yield _standard_input()
        else:
            with gzip.open(path) if name.lower().endswith(".gz") else Path(path).open("rb") as stream:
                yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise PairwrightError(f"{name} is not a whole gzip file ({error}). Fetch or compress it again.") from None
    except OSError as error:
        raise PairwrightError(f"Cannot read {name}: {error.strerror or error}. Check the path.") from None


def _standard_input() -> IO[bytes]:
    if sys.stdin is None or sys.stdin.closed:
        raise PairwrightError("Standard input is closed. Name a file to read, or pipe the text in.")
    # A stream of our own, as Python aborts at exit if a thread is still waiting on sys.stdin's.
    with suppress(io.UnsupportedOperation):
        return open(sys.stdin.fileno(), "rb", closefd=False)
    return sys.stdin.buffer


def _decode(stream: IO[bytes], encoding: str | None) -> io.TextIOWrapper:
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        # Only LF ends a line: the default would also split at a lone CR, and shift pairs.
        return io.TextIOWrapper(stream, "utf-8-sig" if codec == "utf-8" else codec, newline="\n")
    except LookupError, ValueError:
        raise PairwrightError(f"--encoding {encoding} is not a text encoding. Try utf-8, utf-16 or cp1252.") from None


def _not_valid(name: str, line: int, encoding: str | None) -> PairwrightError:
    return PairwrightError(
        f"{name}, line {line}: the text is not valid {encoding or 'UTF-8'}. Save the file as UTF-8, "
        "or name its encoding, as in --encoding cp1252 or --encoding utf-16."
    )


def _printable(path: PathLike) -> str:
    """Python keeps the bytes of a name that are not UTF-8 as surrogates, which cannot be printed or stored."""
    return os.fspath(path).encode(errors="surrogateescape").decode(errors="replace")


def _lines(path: PathLike | None, name: str, encoding: str | None, keep_ends: bool = False) -> Iterator[str]:
    surely_short = MAX_LINE_BYTES // 4  # characters, of at most 4 bytes each
    with _open_bytes(path, name) as stream:
        text, number = _decode(stream, encoding), 0
        try:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE_BYTES + 2), ""), 1):
                if number == 1:
                    line = line.removeprefix(_BOM)  # which a codec such as utf-16-le leaves in
                bare = line.removesuffix("\n").removesuffix("\r")
                if len(bare) > surely_short and len(bare.encode(errors="replace")) > MAX_LINE_BYTES:
                    raise PairwrightError(
                        f"{name}, line {number}: the line is over the limit of {MAX_LINE_BYTES:,} bytes. "
                        "Split it, or check that the file is text with one item a line."
                    )
                yield line if keep_ends else bare
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # decoding runs a block ahead of the lines given out
                number += error.object[: error.start].decode(error.encoding, "replace").count("\n")
            raise _not_valid(name, number + 1, encoding) from None
        finally:
            with suppress(ValueError):  # already closed, at interpreter exit
                text.detach()


def read_lines(path: PathLike | None, encoding: str | None = None) -> Iterator[str]:
    """Stream the lines of a file, or of standard input for None, without their line ends."""
    return _lines(path, "standard input" if path is None else _printable(path), encoding)


def quote(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def is_quoted(cell: str) -> bool:
    return '"' in cell and cell.lstrip(" ")[0] == '"'


def unquote(cells: list[str]) -> list[str]:
    if '"' not in "".join(cells):
        return cells
    return [cell.strip()[1:-1].replace('""', '"').replace("\r\n", "\n") if is_quoted(cell) else cell for cell in cells]


def suffixes_of(path: PathLike) -> list[str]:
    """The extensions in lower case, without a last .gz."""
    return Path(path).name.lower().removesuffix(".gz").split(".")[1:]


class File:
    """A user's file that can be read any number of times. A pipe is first copied to a temporary file."""

    def __init__(self, path: PathLike, encoding: str | None) -> None:
        self.name, self.path, self.encoding = _printable(path), Path(path), encoding
        self.suffixes = suffixes_of(path)
        self.suffix = self.suffixes[-1] if self.suffixes else ""
        self._said: set[str] = set()
        with _open_bytes(path, self.name) as stream:
            if self.path.is_fifo():
                self._keep_copy(getattr(stream, "fileobj", stream))
            elif not self.path.is_file():
                raise PairwrightError(f"{self.name} is a device. Give a file or a pipe.")

    def _keep_copy(self, pipe: IO[bytes]) -> None:
        descriptor, copy = tempfile.mkstemp(prefix="pairwright-")
        self.path = Path(copy)
        weakref.finalize(self, self.path.unlink, missing_ok=True)
        with os.fdopen(descriptor, "wb") as stream:
            shutil.copyfileobj(pipe, stream)

    def lines(self, keep_ends: bool = False) -> Iterator[str]:
        return _lines(self.path, self.name, self.encoding, keep_ends)

    def pieces(self) -> Iterator[str]:
        """The text in pieces of bounded size, for a format whose lines may be of any length."""
        with _open_bytes(self.path, self.name) as stream, _decode(stream, self.encoding) as text:
            line = 1
            try:
                for piece in iter(partial(text.read, 1 << 16), ""):
                    yield piece
                    line += piece.count("\n")
            except UnicodeError:
                raise _not_valid(self.name, line, self.encoding) from None

    def writer(self, output: IO[bytes]) -> Callable[[str], None]:
        """A function that writes text as this file has it: in its encoding and byte order, after its BOM if any."""
        start = next(self.blocks(), b"")
        codec = codecs.lookup(self.encoding or "utf-8").name.removesuffix("-sig")
        if codec in ("utf-16", "utf-32"):
            codec += "-be" if start.startswith(_BOM.encode(codec + "-be")) else "-le"
        if codec.startswith("utf") and start.startswith(_BOM.encode(codec)):
            output.write(_BOM.encode(codec))

        def write(text: str) -> None:
            try:
                output.write(text.encode(codec))
            except UnicodeEncodeError as error:
                raise PairwrightError(
                    f"{self.name} is in {self.encoding}, which has no {error.object[error.start]!r} for an answer. "
                    "Save the file as UTF-8, and fill that."
                ) from None

        return write

    def copy_to(self, output: IO[bytes]) -> None:
        output.writelines(self.blocks())

    def blocks(self) -> Iterator[bytes]:
        with _open_bytes(self.path, self.name) as stream:
            yield from iter(partial(stream.read, 1 << 16), b"")

    def notify(self, message: str, level: int = logging.INFO) -> None:
        """Once only, however often the file is read."""
        if message not in self._said:
            self._said.add(message)
            log.log(level, f"{self.name}: {message}")

    def error(self, line: int, message: str) -> PairwrightError:
        return PairwrightError(f"{self.name}, line {line}: {message}")

    def require_text(self) -> None:
        """Refuse the two kinds of file that decode without an error, yet are not lines of text."""
        lines = self.lines()
        first = next(lines, "")
        if first.count("\0") > max(1, len(first) // 4):
            raise self.error(1, "the text is full of NUL bytes. If the file is UTF-16, pass --encoding utf-16-le.")
        if first.count("\r") > 1 and next(lines, None) is None:
            raise self.error(1, "lines end in a lone CR, as on old Macs. Save the file with LF or CRLF line ends.")
