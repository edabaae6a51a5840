"""The models on offer, and which of them a request means."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fastapi import HTTPException

from pairwright.errors import PairwrightError

if TYPE_CHECKING:
    from pairwright.model import Model

UNDETERMINED = "und"  # ISO 639's code for a language that is not known


@dataclass(frozen=True)
class Entry:
    """A served model. Its training files and scores stay private."""

    name: str
    source_language: str | None
    target_language: str | None
    arch: str
    parameters: int
    attention: bool
    features: list[str]

    @property
    def codes(self) -> tuple[str, str]:
        """Source and target for LibreTranslate clients, which can only choose among codes."""
        return self.source_language or UNDETERMINED, self.target_language or self.name


class Catalogue:
    def __init__(self, models: Mapping[str, "Model"], languages: Sequence[str]) -> None:
        if not models:
            raise PairwrightError("There is no model to serve. Give at least one.")
        self.models = dict(models)
        stated = _stated_languages(languages, list(models))
        self.entries = []
        for name, model in models.items():
            info = model.info()
            source, target = stated.get(name, (info["source"]["language"], info["target"]["language"]))
            self.entries.append(
                Entry(name, source, target, info["arch"], info["parameters"], model.has_attention, info["features"])
            )

    def by_name(self, name: str | None) -> Entry:
        if name is None and len(self.entries) == 1:
            return self.entries[0]
        for entry in self.entries:
            if entry.name == name:
                return entry
        problem = "This server has several models" if name is None else f"There is no model named {name[:80]!r}"
        raise HTTPException(400, f'{problem}. Set "model" to one of: {", ".join(self.models)}.')

    def by_languages(self, source: str, target: str) -> Entry:
        """The model that fits best; of several for the same languages, the first."""
        # An unknown language stands for any only on a server with one model, where no other can have been meant.
        alone = len(self.entries) == 1
        fits = []
        for entry in self.entries:
            source_fit = (
                1 if source == "auto" or (alone and not entry.source_language) else _fit(source, entry.codes[0])
            )
            target_fit = 1 if alone and not entry.target_language else _fit(target, entry.codes[1])
            fits.append(source_fit * (3 if target == entry.name else target_fit))
        best = [entry for entry, fit in zip(self.entries, fits, strict=True) if fit == max(fits) > 0]
        if len({entry.codes[0] for entry in best}) == 1:
            return best[0]
        problem = (
            "Several models fit, and this server does not detect languages"
            if best
            else f"No model translates {source[:40]!r} to {target[:40]!r}"
        )
        pairs = ", ".join(dict.fromkeys(" to ".join(entry.codes) for entry in self.entries))
        raise HTTPException(400, f"{problem}. Set source and target to one of: {pairs}.")


def _fit(asked: str, offered: str) -> int:
    """2 for the same code; 1 where one only adds a region or script, as pt-BR does to pt; else 0."""
    shorter, longer = sorted((code.lower().replace("_", "-") + "-" for code in (asked, offered)), key=len)
    return (shorter == longer) + longer.startswith(shorter)


def _stated_languages(statements: Sequence[str], names: list[str]) -> dict[str, tuple[str, str]]:
    stated = {}
    for statement in statements:
        match = re.fullmatch(r"(?:(.+)=)?([\w-]+):([\w-]+)", statement)
        if not match or not (match[1] in names if match[1] else len(names) == 1):
            raise PairwrightError(
                f"--languages {statement} is not understood. Write de:en for a single model, or NAME=de:en "
                f"with one of these names: {', '.join(names)}."
            )
        stated[match[1] or names[0]] = match[2], match[3]
    return stated
