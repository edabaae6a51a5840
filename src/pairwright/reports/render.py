"""Fill templates, and check where the result is to go."""

import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pairwright.errors import PairwrightError
from pairwright.files.writing import check_place
from pairwright.storage.folder import holds_model

if TYPE_CHECKING:
    from jinja2 import Environment

CURVE = "curve.svg"
"""The one file of a model that is named as a picture or a page is."""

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


def check_output(path: str | os.PathLike, suffixes: Sequence[str], inputs: Iterable[Path | None] = ()) -> Path:
    """Refuse, before the work is done, a name that cannot be written, or whose file must not be replaced."""
    path = Path(path)
    if path.suffix.lower() not in suffixes:
        raise PairwrightError(f"Cannot write {path}: give a name that ends in {' or '.join(suffixes)}.")
    if path.name.lower() == CURVE and holds_model(path.parent):
        raise PairwrightError(f"Cannot write {path}: it is a file of the model. Choose another name.")
    check_place(path, inputs)
    return path
