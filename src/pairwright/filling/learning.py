"""A model of the rows that a file has done already."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import pairwright
from pairwright.answers import Answer
from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files import Corpus, open_corpus
from pairwright.files.formats import find_filler, read_file
from pairwright.files.gaps import Filler, Gap
from pairwright.files.lines import File, PathLike
from pairwright.model import Model
from pairwright.storage.folder import claim

FEWEST_PAIRS = 10
"""With fewer to learn from, every answer would be a guess."""
_NEEDS = f"Without --model, fill learns from the rows that have a target, and needs {FEWEST_PAIRS} or more"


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
    if glossary:
        list(open_corpus(glossary))
    with _saying_what_is_needed():
        corpus = Corpus(file.name, read_file(file, reading), gaps_expected=True)
    if not _has_gaps(file, reading, find_filler(file, tagged=corpus.has_tags, nbest=nbest)) and not save_model:
        return None
    with _saying_what_is_needed():
        done = len(list(islice(corpus, FEWEST_PAIRS)))
    if done < FEWEST_PAIRS:
        raise PairwrightError(f"{_NEEDS}, but {file.name} has {done}. Do more by hand: a few hundred are best.")
    from pairwright.training import train

    with claim(Path(save_model), replace=overwrite) if save_model else nullcontext():
        model = train(corpus, **training, **asdict(reading))
        if not model.info()["training"]["finished"]:
            raise KeyboardInterrupt
        if save_model:
            model.write_into(Path(save_model))
    if not glossary:
        return model
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        return pairwright.load(folder, glossary=glossary, threads=training.get("threads"))


@contextmanager
def _saying_what_is_needed() -> Iterator[None]:
    try:
        yield
    except PairwrightError as error:
        raise PairwrightError(f"{error} {_NEEDS}.") from None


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
