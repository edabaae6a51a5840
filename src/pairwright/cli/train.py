"""pairwright train"""

import logging
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import pairwright
from pairwright import cli
from pairwright.config import ReadOptions, TrainOptions
from pairwright.training.launch import read_launch


def train(
    data: Path,
    target: Path | None = None,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    dev: Path | None = None,
    dev_target: Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    from_model: Annotated[Path | None, Parameter(name="--from")] = None,
    unpaired_sources: Path | None = None,
    unpaired_targets: Path | None = None,
    teacher: Path | None = None,
    config: Path | None = None,
    reading: Annotated[ReadOptions, Parameter(name="*")] = ReadOptions(),
    options: Annotated[TrainOptions, Parameter(name="*")] = TrainOptions(),
) -> None:
    """Learn a model from a file of pairs, or from two parallel files.

    Parameters
    ----------
    data
        A file of pairs, or the sources of two parallel files.
    target
        The targets of two parallel files.
    output
        The folder to save the model in.
    dev
        Development pairs, or their sources. Default: some of the data is held out.
    dev_target
        The targets of two parallel development files.
    resume
        Go on from the checkpoint in the output folder.
    overwrite
        Replace the model in the output folder, once the new one is ready.
    from_model
        A model to fine-tune.
    unpaired_sources
        Sources without targets, one a line, to learn from too.
    unpaired_targets
        Targets without sources, one a line, to learn from too.
    teacher
        A model whose answers one network learns too: for the unpaired sources, or else for made-up ones.
    config
        A TOML file of options, named as the flags are. Flags override it.
    """
    # Under torchrun, the first process speaks for all.
    logging.getLogger("pairwright").setLevel(logging.INFO if read_launch().rank == 0 else logging.ERROR)
    model = pairwright.train(
        data,
        target,
        output=output,
        dev=dev,
        dev_target=dev_target,
        resume=resume,
        overwrite=overwrite,
        from_model=from_model,
        unpaired_sources=unpaired_sources,
        unpaired_targets=unpaired_targets,
        teacher=teacher,
        started=cli.started,
        **asdict(reading),
        **asdict(options),
    )
    if not model.info()["training"]["finished"]:
        sys.exit(130)
