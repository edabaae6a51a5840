"""The one exception that users are meant to see."""

import re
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
        raise PairwrightError(f"{purpose} needs the package {package}. {_how_to_install(package)}") from error


def _how_to_install(package: str) -> str:
    if package in ("pyarrow", "tensorboard"):
        return f"Install it with: pip install {package}"
    whole = "In a clone of Pairwright, `pip install .` installs the whole product"
    if package == "torch":
        return f"{whole}."
    return f"{whole}, and `pip install './packaging/predict[tools]'` all but training."


@contextmanager
def naming_full_memory(activity: str, advice: str) -> Iterator[None]:
    """torch has a class for its own allocator's failures, but those of CUDA, cuBLAS and cuDNN are known by text."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        on_gpu = re.search("CUDA.* out of memory|ALLOC(ATION)?_FAILED", str(error))
        if not (on_gpu or isinstance(error, MemoryError) or re.search("out of memory|allocate memory", str(error))):
            raise
        raise PairwrightError(f"{activity} ran out of {'GPU ' * bool(on_gpu)}memory. {advice}") from None
