"""Writing a file so that a crash or a full disk leaves the earlier one whole."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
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


def check_place(path: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse, before the work is done, a name that cannot be written, or that stands for one of the inputs."""
    if not path.parent.is_dir():
        raise PairwrightError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    if path.exists() and not path.is_file():
        kind = "a folder" if path.is_dir() else "a device or a pipe"
        raise PairwrightError(f"Cannot write {path}: it is {kind}. Give the name of a file.")
    if any(_are_one(path, other) for other in inputs if other):
        raise PairwrightError(f"Cannot write {path}: it is one of the inputs. Choose another name.")
    check_writable(path.parent)


def _are_one(first: Path, second: Path) -> bool:
    return first.samefile(second) if first.exists() and second.exists() else first.resolve() == second.resolve()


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
