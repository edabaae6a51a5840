"""Writing a file so that a crash or a full disk leaves the earlier one whole."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pairwright.errors import PairwrightError

UNFINISHED = ".pairwright.tmp"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` when the block ends without an error."""
    unfinished = path.with_name(f"{UNFINISHED}.{secrets.token_hex(8)}")
    with naming_write_errors(path):
        try:
            with unfinished.open("xb") as file:
                if path.is_file():
                    shutil.copymode(path, unfinished)  # a private file stays private
                yield file
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def check_writable(folder: Path) -> None:
    """Find out now, and not after the work, that `folder` takes no files."""
    probe = folder / f"{UNFINISHED}.{secrets.token_hex(8)}"
    with naming_write_errors(folder):
        probe.touch()
        probe.unlink()


@contextmanager
def naming_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        comfort = " What was saved before is intact." if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
        raise PairwrightError(f"Cannot write {path}: {error.strerror}.{comfort}") from error
