"""A model of the rows that a file has done already."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from pairwright.answers import Answer
from pairwright.config import LoadOptions, ReadOptions
from pairwright.decoding.opening import read_glossary
from pairwright.errors import PairwrightError
from pairwright.files import Corpus
from pairwright.files.formats import find_filler, read_file
from pairwright.files.gaps import Filler, Gap, Wishes
from pairwright.files.lines import File, PathLike
from pairwright.files.pairs import Tally
from pairwright.model import Model
from pairwright.storage.folder import claim

FEWEST_PAIRS = 10
"""With fewer to learn from, every answer would be a guess."""


def learn_from(
    file: File,
    reading: ReadOptions,
    nbest: int,
    overwrite: bool,
    *,
    glossary: Any = None,
    save_model: PathLike | None = None,
    **training: Any,
) -> Model | None:
    """None where no model is needed. Whatever can be refused is refused before the training."""
    if idle := [name for name in ("full_precision", "engine") if name in training]:
        raise PairwrightError(f"--{idle[0].replace('_', '-')} needs --model.")
    terms = read_glossary(glossary)
    try:
        reader = read_file(file, reading)
    except PairwrightError as error:
        raise PairwrightError(f"{error} If the file has no targets yet, give a model with --model.") from None
    if not _has_gaps(file, reading, find_filler(file, Wishes(reader.has_tags, nbest))) and not save_model:
        return None
    done = (pair for pair in reader.pairs(Tally(reader.unit)) if pair.source and pair.target)
    if (count := len(list(islice(done, FEWEST_PAIRS)))) < FEWEST_PAIRS:
        raise PairwrightError(
            f"Without --model, fill learns from the rows that have a target. It needs {FEWEST_PAIRS} or more, but "
            f"{file.name} has {count} (read as {reader.description}). Give a model, or do more rows by hand."
        )
    from pairwright.training import train

    with claim(Path(save_model), replace=overwrite) if save_model else nullcontext():
        model = train(Corpus(file.name, reader, gaps_expected=True), **training, **asdict(reading))
        if not model.info()["training"]["finished"]:
            raise KeyboardInterrupt
        if save_model:
            model.write_into(Path(save_model))
    if not terms:
        return model
    return Model(model.stored, LoadOptions(threads=training.get("threads")), training.get("network"), glossary=terms)


def _has_gaps(file: File, reading: ReadOptions, filler: Filler) -> bool:
    class GapFound(Exception):
        pass

    def stop(gaps: Sequence[Gap]) -> list[list[Answer]]:
        if gaps:
            raise GapFound
        return []

    try:
        with Path(os.devnull).open("wb") as nowhere:
            filler(file, reading, stop, nowhere)
    except GapFound:
        return True
    return False
