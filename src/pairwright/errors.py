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
    except ModuleNotFoundError as error:
        raise PairwrightError(
            f"{purpose} needs the package {error.name}, which is not installed. Install it with pip."
        ) from error
