"""Find installed fonts for a text. Matplotlib falls back only among the families it is given."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

BUNDLED = "DejaVu Sans"


class Fonts(NamedTuple):
    families: list[str]
    missing: set[str]


def find_fonts(text: str) -> Fonts:
    """The families that between them draw `text`, and the characters that none of them has."""
    families, missing = [BUNDLED], {character for character in text if not character.isascii()}
    if not missing:
        return Fonts(families, missing)
    from matplotlib import font_manager

    missing -= _covered(font_manager.findfont(font_manager.FontProperties(family=[BUNDLED])), missing)
    for path in _system_fonts() if missing else ():
        if found := _covered(path, missing):
            families.append(_register(path))
            if not (missing := missing - found):
                break
    return Fonts(families, missing)


def _system_fonts() -> list[str]:
    """Plain sans faces first. Matplotlib's own list is cached on disk, so it lacks fonts installed since."""
    from matplotlib import font_manager

    # A last-resort font has a box for every character.
    paths = [path for path in font_manager.findSystemFonts() if "lastresort" not in Path(path).name.lower()]
    return sorted(paths, key=lambda path: ("Regular" not in path, "Sans" not in path, path))


def _covered(path: str, characters: set[str]) -> set[str]:
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(path)
    except OSError, RuntimeError:  # damaged, or of a kind that FreeType cannot open
        return set()
    return {character for character in characters if font.scalable and font.get_char_index(ord(character))}


@cache
def _register(path: str) -> str:
    from matplotlib import font_manager

    font_manager.fontManager.addfont(path)
    return font_manager.get_font(path).family_name
