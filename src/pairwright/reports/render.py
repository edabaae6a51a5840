"""Fill templates and write the results."""

import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pairwright.errors import PairwrightError

if TYPE_CHECKING:
    from jinja2 import Environment

# XML forbids these even when escaped, and no font draws them.
_VISIBLE = {code: 0x2400 + code for code in range(32) if code not in (9, 10)} | dict.fromkeys(
    (*range(0xD800, 0xE000), 0xFFFE, 0xFFFF), 0xFFFD
)


def visible(text: str) -> str:
    """Control characters as their pictures, such as ␌ for a form feed."""
    return text.translate(_VISIBLE)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

    return Environment(
        loader=PackageLoader("pairwright.reports"),
        autoescape=select_autoescape(disabled_extensions=["md"], default=True),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, /, **values: Any) -> str:
    return visible(_environment().get_template(template).render(values))


def check_output(path: str | os.PathLike, *suffixes: str) -> Path:
    """Refuse, before the work is done, a name that cannot be written or that looks like a file of data."""
    path = Path(path)
    if path.suffix.lower() not in suffixes:
        raise PairwrightError(f"Cannot write {path}: give a name that ends in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise PairwrightError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    return path


def write(path: Path, content: str | bytes) -> None:
    try:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise PairwrightError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
