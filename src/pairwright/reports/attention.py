"""The heat map of an answer's attention weights."""

import io
import logging
import math
import os
import unicodedata
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import Any, Protocol

from pairwright.answers import Answer, AttentionMap
from pairwright.errors import PairwrightError
from pairwright.evaluation.metrics import choose_tokenizer
from pairwright.files.writing import write_atomically
from pairwright.reports.fonts import find_fonts
from pairwright.reports.render import check_output, render, visible

log = logging.getLogger("pairwright")

SUFFIXES = (".png", ".svg", ".html")
MAX_CHARACTERS = 5000
MAX_TOKENS = 400
CELL = 26
INK, BRACKET = "#08457e", "#d55e00"


class Attends(Protocol):
    @property
    def has_attention(self) -> bool: ...

    def nbest(self, texts: list[str], n: int, *, beam: int | None, attention: bool) -> list[list[Answer]]: ...


def attention_map(model: Attends, text: str, *, beam: int | None = None) -> AttentionPicture:
    """Answer `text` (`source` or `source<TAB>tags`) and picture the attention. A notebook shows the result."""
    if not model.has_attention:
        raise PairwrightError(
            "This model has no attention: its decoder sees the source only through one fixed-size state. "
            "Train one with --arch attention."
        )
    if not text.strip():
        raise PairwrightError("The text is empty. Give a word or a sentence to draw the attention for.")
    if len(text) > MAX_CHARACTERS:
        raise PairwrightError(f"The text is over {MAX_CHARACTERS:,} characters, too long to draw. Give one sentence.")
    answer = model.nbest([text], 1, beam=beam, attention=True)[0][0]
    grid = answer.attention
    if grid is None or max(len(grid.source), len(grid.target)) > MAX_TOKENS:
        raise PairwrightError(f"The text or its answer is over {MAX_TOKENS} tokens, too long to draw. Give less.")
    return AttentionPicture(text, answer.text, grid)


@dataclass(frozen=True)
class AttentionPicture:
    """A column for each source token and a row for each output token."""

    text: str
    output: str
    attention: AttentionMap = field(repr=False)

    def save(self, path: str | os.PathLike) -> None:
        """Write PNG, SVG or HTML, as the name's ending says."""
        path = check_output(path, SUFFIXES)
        if path.suffix.lower() == ".png":
            write_atomically(path, self.png())
        else:
            write_atomically(path, (self.svg() if path.suffix.lower() == ".svg" else self.html()).encode())

    def svg(self) -> str:
        """Labels stay text, drawn with the viewer's fonts."""
        source, target = self._labels()
        missing = find_fonts("".join(source + target)).missing
        note = _font_note(missing, "may show as boxes")
        slanted = _slanted(source)
        reach = 0.72 * max(map(_width, source)) if any(slanted) else 0
        left, top = 48 + max(map(_width, target)), 54 + round(reach)
        right, bottom = left + CELL * len(source), top + CELL * len(target)
        return render(
            "attention.svg",
            source=source,
            target=target,
            weights=self.attention.weights,
            peak=self._peak(),
            note=note,
            slanted=slanted,
            cell=CELL,
            ink=INK,
            bracket=BRACKET,
            source_words=split_words(self.attention.source),
            target_words=split_words(self.attention.target),
            box={"left": left, "top": top, "right": right, "bottom": bottom},
            width=round(max(right + max(reach, 16), left + 340, 6 * len(note) + 20)),
            height=bottom + (64 if note else 44),
        )

    def html(self) -> str:
        return render("attention.html", picture=self)

    def _repr_html_(self) -> str:
        return f'<div style="overflow-x:auto">{self.svg()}</div>'

    def png(self) -> bytes:
        """A character that no installed font has is written as its code point."""
        from matplotlib.colors import LinearSegmentedColormap
        from matplotlib.figure import Figure

        source, target = self._labels()
        families, missing = find_fonts("".join(source + target))
        spelt = {ord(character): f"[{_code_point(character)}]" for character in missing}
        source, target = ([label.translate(spelt) for label in side] for side in (source, target))
        literal: dict[str, Any] = {"parse_math": False, "usetex": False, "fontfamily": families, "fontsize": 10}

        columns, rows, inches = len(source), len(target), 0.28
        figure = Figure(figsize=(columns * inches, rows * inches))
        axes = figure.add_axes((0, 0, 1, 1))
        shades = LinearSegmentedColormap.from_list("attention", ["white", INK])
        mesh = axes.pcolormesh(self.attention.weights, cmap=shades, vmin=0, vmax=self._peak())
        axes.invert_yaxis()
        axes.tick_params(labeltop=True, labelbottom=False, length=0, pad=8)
        axes.set_xticks([n + 0.5 for n in range(columns)], source, **literal)
        for text, slanted in zip(axes.get_xticklabels(), _slanted(source), strict=True):
            if slanted:
                text.set(rotation=45, ha="left", rotation_mode="anchor")
        axes.set_yticks([n + 0.5 for n in range(rows)], target, **literal)
        axes.xaxis.set_label_position("top")
        axes.set_xlabel("Source", color="#666")
        axes.set_ylabel("Output", color="#666")
        axes.spines[:].set_color("#bbb")
        bracket: dict[str, Any] = {"color": BRACKET, "linewidth": 2, "clip_on": False, "scalex": False, "scaley": False}
        source_words, target_words = split_words(self.attention.source), split_words(self.attention.target)
        for word in source_words:
            axes.plot([word.start + 0.2, word.stop - 0.2], [-0.17, -0.17], **bracket)
        for word in target_words:
            axes.plot([-0.17, -0.17], [word.start + 0.2, word.stop - 0.2], **bracket)
        if source_words or target_words:
            axes.plot([6.5, 7.3], [rows + 0.8, rows + 0.8], **bracket)
            axes.text(7.6, rows + 0.8, "pieces of one word", color="#666", fontsize=8, va="center")
        key = axes.inset_axes((0, rows + 0.6, 5.5, 0.35), transform=axes.transData)
        figure.colorbar(mesh, cax=key, orientation="horizontal", ticks=[0, self._peak()], format="%g")
        key.set_xlabel("Share of attention", color="#666", labelpad=-8, fontsize=8)
        if note := _font_note(missing, "are shown by number"):
            axes.text(0, rows + 2.5, note, color="#a33", fontsize=8)
        picture = io.BytesIO()
        dpi = min(150, 4800 / (inches * max(columns, rows)))
        figure.savefig(picture, format="png", dpi=dpi, bbox_inches="tight", facecolor="white")
        return picture.getvalue()

    def _peak(self) -> float:
        """The top of the colour scale. A mean over heads is often too flat to read against 1."""
        return min(1.0, math.ceil(10 * max(0.1, *map(max, self.attention.weights))) / 10)

    def _labels(self) -> tuple[list[str], list[str]]:
        return [*map(label, self.attention.source)], [*map(label, self.attention.target)]


def label(token: str) -> str:
    """A token in a form that can be seen when it stands alone."""
    text = visible(unicodedata.normalize("NFC", token)).strip() or "␣"
    if all(unicodedata.category(character) == "Cf" for character in text):
        text = " ".join(map(_code_point, text))
    elif unicodedata.category(text[0]).startswith("M"):
        text = "◌" + text
    return text if len(text) <= 30 else text[:29] + "…"


def split_words(tokens: list[str]) -> list[range]:
    """The positions of each word that is cut into several pieces. A piece that starts a word begins with a space."""
    words = []
    starts = [position for position, token in enumerate(tokens) if token.startswith(" ")]
    for start, stop in pairwise([*starts, len(tokens)]):
        pieces = takewhile(lambda position: not tokens[position].startswith("⟨"), range(start, stop))  # to ⟨end⟩
        # Punctuation at either end is no part of the word.
        spelt = [position for position in pieces if any(unicodedata.category(c)[0] in "LMN" for c in tokens[position])]
        spaced = choose_tokenizer([["".join(tokens[position] for position in spelt)]]) == "13a"
        if len(spelt) > 1 and spaced:
            words.append(range(spelt[0], spelt[-1] + 1))
    # Where tokens are characters, a space is a token of its own and shows the words already.
    return words if any(len(tokens[start]) > 1 for start in starts) else []


def _code_point(character: str) -> str:
    return f"U+{ord(character):04X}"


def _width(text: str) -> int:
    """Pixels enough for the text at size 13, in whichever font the viewer has."""
    spacing = (character for character in text if unicodedata.category(character) != "Mn")
    return sum(13 if unicodedata.east_asian_width(c) in "WF" or c in "mwMW" else 9 for c in spacing)


def _slanted(labels: list[str]) -> list[bool]:
    """Which column labels lean. The last, the end token, has room to lean alone beside upright letters."""
    crowded = any(_width(text) > CELL for text in labels[:-1])
    return [crowded or _width(text) > CELL for text in labels]


def _font_note(missing: set[str], effect: str) -> str:
    """Warn of missing fonts, and return the words for the picture itself, which outlives the warning."""
    if not missing:
        return ""
    note = f"Characters with no font installed, such as {_code_point(min(missing))}, {effect}."
    log.warning("%s Install a font that has them, such as Noto (Debian: fonts-noto-cjk, fonts-noto-core).", note)
    return note
