"""The models on offer, and which of them a request means."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from babel import Locale, UnknownLocaleError
from fastapi import HTTPException

from pairwright.config import TaskKind
from pairwright.errors import PairwrightError
from pairwright.server.languages import UNDETERMINED, fit

if TYPE_CHECKING:
    from pairwright.model import Model

MAX_CODE_LENGTH = 100  # codes are cached


@dataclass(frozen=True)
class Entry:
    """A served model. Its training files and scores stay private."""

    name: str
    task: TaskKind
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

    def example(self) -> str:
        """An input to show, since the training data is private: the source language's word for a day of the week."""
        try:
            days = Locale.parse(self.source_language or "en", sep="-").days["format"]["wide"]
        except ValueError, UnknownLocaleError:
            days = Locale("en").days["format"]["wide"]
        word = days[0] if self.task == "sentences" else days[0].lower()
        return f"{word}\t{self.features[0]}" if self.features else word


class Catalogue:
    def __init__(self, models: Mapping[str, Model], languages: Sequence[str]) -> None:
        if not models:
            raise PairwrightError("There is no model to serve. Give at least one.")
        self.models = dict(models)
        stated = _stated_languages(languages, list(models))
        self.entries = []
        for name, model in models.items():
            info = model.info()
            source, target = stated.get(name, (info["source"]["language"], info["target"]["language"]))
            facts = info["arch"], info["parameters"], model.has_attention, info["features"]
            self.entries.append(Entry(name, info["task"]["kind"], source, target, *facts))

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
        best = self.fitting(source, target)
        if len({entry.codes[0] for entry in best}) == 1:
            return best[0]
        problem = (
            "Several models fit, and this server does not detect languages"
            if best
            else f"No model translates {source[:40]!r} to {target[:40]!r}"
        )
        pairs = ", ".join(dict.fromkeys(" to ".join(entry.codes) for entry in self.entries))
        raise HTTPException(400, f"{problem}. Set source and target to one of: {pairs}.")

    def fitting(self, source: str, target: str) -> list[Entry]:
        fits = []
        for entry in self.entries:
            source_fit = 1 if source == "auto" else self._fit(source, entry.source_language, UNDETERMINED)
            target_fit = 3 if target == entry.name else self._fit(target, entry.target_language, entry.name)
            fits.append(source_fit * target_fit)
        best = max(fits)
        return [entry for entry, own in zip(self.entries, fits, strict=True) if own == best > 0]

    def _fit(self, asked: str, offered: str | None, listed_as: str) -> int:
        if offered:
            return fit(asked[:MAX_CODE_LENGTH], offered)
        # An unknown language stands for any only on a server with one model, where no other can have been meant.
        return 1 if len(self.entries) == 1 or asked.lower() == listed_as.lower() else 0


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
