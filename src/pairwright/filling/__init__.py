"""A file with gaps goes in, and the same file comes out filled."""

import gzip
import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pairwright
from pairwright.config import (
    MAX_BEAM,
    LoadOptions,
    LookupOptions,
    ReadOptions,
    TrainOptions,
    check_number,
    take_options,
)
from pairwright.errors import PairwrightError, needing
from pairwright.files.formats import can_hold, find_filler
from pairwright.files.gaps import Wishes
from pairwright.files.lines import File, PathLike
from pairwright.files.pairs import log
from pairwright.files.writing import check_place, replacing
from pairwright.filling.answering import Filled, fill_stream
from pairwright.filling.learning import learn_from
from pairwright.model import Model
from pairwright.storage.folder import holds_model

__all__ = ["Filled", "fill", "fill_stream"]

_SETTINGS = {option.name for option in fields(TrainOptions)}
_OPTIONS_OF_LOAD = {option.name for options in (LoadOptions, LookupOptions) for option in fields(options)} | {"network"}


@needing("Filling this file")
def fill(
    file: PathLike,
    output: PathLike,
    model: Model | PathLike | None = None,
    *,
    nbest: int = 1,
    overwrite: bool = False,
    started: float | None = None,
    **options: Any,
) -> Filled:
    """Write `file` again as `output`, with its missing targets filled in and all else as it was.

    `model` is a folder or a loaded model. Without one, a model is first trained on the rows that have a target, and
    the options of `train` apply. Every flag of `pairwright fill` is a keyword. Ctrl-C writes nothing.
    """
    check_number("nbest", nbest, 1, MAX_BEAM)
    reading = take_options(ReadOptions, options)
    opened, path = File(file, reading.encoding), Path(output)
    find_filler(opened, Wishes(nbest=nbest))
    _check_output(path, opened, [value for name, value in options.items() if name not in _SETTINGS], overwrite)
    if model is None:
        ready = learn_from(opened, reading, nbest, overwrite, started=started, **options)
    else:
        ready = _load(model, options)
    with replacing(path.resolve() if path.is_symlink() else path) as stream, _packing(path, stream) as packed:
        if ready:
            ask = partial(ready.nbest, n=nbest, attention=False, strict=False)
            filled = fill_stream(opened, packed, ready.info(), ask, reading, nbest)
        else:
            filled = Filled()
            opened.copy_to(packed)
    filled.notices.report()
    log.info(str(filled))
    return filled


def _load(model: Model | PathLike, options: dict[str, Any]) -> Model:
    if idle := [name for name in options if name not in _OPTIONS_OF_LOAD]:
        flag = idle[0].removesuffix("_model").replace("_", "-")
        raise PairwrightError(f"--{flag} has no effect with --model, since nothing is trained. Drop one of them.")
    if not isinstance(model, Model):
        return pairwright.load(model, **options)
    if options:
        raise PairwrightError(f"This model is loaded already. Give {next(iter(options))}= to pairwright.load.")
    return model


def _check_output(output: Path, file: File, others: list[Any], overwrite: bool) -> None:
    """All that can go wrong with the output is found before any training."""
    check_place(output, [Path(path) for path in (file.path, *others) if isinstance(path, str | os.PathLike)])
    if output.exists() and holds_model(output.resolve().parent):
        raise PairwrightError(f"{output} lies in a model's folder, and is never written over. Give -o another name.")
    if os.path.lexists(output) and not overwrite:
        raise PairwrightError(f"{output} exists. Give -o another name, or --overwrite to replace it.")
    if not can_hold(output, file):
        raise PairwrightError(
            f"fill keeps a file's format, so give -o a name that ends like {file.name}, not {output}."
        )


def _packing(path: Path, stream: BinaryIO) -> AbstractContextManager[Any]:
    return gzip.GzipFile(path.stem, "wb", fileobj=stream) if path.suffix.lower() == ".gz" else nullcontext(stream)
