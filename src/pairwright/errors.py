"""The one exception that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class PairwrightError(Exception):
    """A mistake that the user can mend. The message says what is wrong, where, and how to fix it."""


@contextmanager
def needing(purpose: str) -> Iterator[None]:
    """Name the package that an import lacks: an installation for prediction alone has few."""
    try:
        yield
    except ImportError as error:
        missing = error.__cause__ or error  # cyclopts wraps the errors of a command's imports
        if not isinstance(missing, ModuleNotFoundError):
            raise
        package = (missing.name or "").partition(".")[0]
        raise PairwrightError(f"{purpose} needs the package {package}, which is not installed.") from error
