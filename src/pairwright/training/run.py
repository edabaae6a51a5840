"""A run, stage by stage: set up or resume, train, finish."""

import json
import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace

import torch

from pairwright.config import parse_seconds
from pairwright.cores import thread_count
from pairwright.errors import naming_full_memory
from pairwright.model import Model
from pairwright.nn.build import build, pick_device
from pairwright.storage.folder import CHECKPOINT, naming_damage, read_plain_file
from pairwright.training.checkpoint import (
    Checkpoint,
    Checkpointer,
    Place,
    decode_labelled,
    encode_labelled,
    read_checkpoint,
)
from pairwright.training.clock import Clock
from pairwright.training.cluster import Cluster, join_cluster, pick_precision
from pairwright.training.costs import Machine, estimate
from pairwright.training.display import announce, show_progress
from pairwright.training.finishing import Finishing
from pairwright.training.forks import can_fork
from pairwright.training.job import Job
from pairwright.training.labelling import stages_of
from pairwright.training.planning import plan
from pairwright.training.preparation import choose_transform, prepare
from pairwright.training.probe import measured
from pairwright.training.trainer import Trainer
from pairwright.training.transfer import inherit_weights

log = logging.getLogger("pairwright")
_ON_FULL_MEMORY = (
    "What was saved before is intact: free some memory and add --resume, "
    "or start again with a lower --batch-tokens, --max-length or --hidden."
)


def carry_out(job: Job) -> Model:
    device = pick_device(job.options.device)
    with naming_full_memory("Training", _ON_FULL_MEMORY), join_cluster(device, job.launch) as cluster:
        checkpoint = _find_checkpoint(job, cluster) if job.resume else None
        place = checkpoint.place if checkpoint else Place(job.settings)
        if checkpoint:
            job = replace(job, started=job.started - checkpoint.progress.seconds)
        for stage in stages_of(job)[place.stage :]:
            model = stage.teacher
            if model is None:
                (spent,) = cluster.combine([time.monotonic() - job.started], "MAX")
                model = _run(stage.helper_job(job, spent), place, checkpoint, cluster)
            made = stage.label(model, job) if cluster.rank == 0 else ()
            labelled = place.labelled + decode_labelled(cluster.share(encode_labelled(made)))
            place, checkpoint = Place(job.settings, place.stage + 1, labelled), None
        return _run(job, place, checkpoint, cluster)


def _run(job: Job, place: Place, checkpoint: Checkpoint | None, cluster: Cluster) -> Model:
    job = replace(job, labelled=place.labelled)
    threads = job.options.threads or max(1, thread_count(None) // job.launch.local_size)
    with _silence() if job.is_helper else nullcontext():
        trainer, machine = _set_up(job, checkpoint, cluster, threads)
    announce(trainer, machine, job)
    with _catching_signals() as caught:
        model = _train_and_finish(job, place, trainer, machine, threads, caught)
    if signal.SIGTERM in caught:
        raise SystemExit(128 + signal.SIGTERM)
    if model is None or (caught and job.is_helper):
        if job.folder:
            log.warning(f"Stopped before there was a model. Add --resume to go on from the checkpoint in {job.folder}.")
        raise KeyboardInterrupt
    return model


def _set_up(job: Job, checkpoint: Checkpoint | None, cluster: Cluster, threads: int) -> tuple[Trainer, Machine]:
    options, base = job.options, job.base
    if checkpoint:
        transform = checkpoint.transform
    else:
        transform = choose_transform(job.found, options, base.transform if base else None)
    data = prepare(job.found, job.given_development, transform, options, job.folder, base, job.labelled)

    dtype = pick_precision(options.precision, cluster.device)
    least_threads, all_fast, all_fork = cluster.combine([threads, dtype == torch.bfloat16, can_fork()], "MIN")
    machine = Machine(int(least_threads), cluster.size, bool(all_fast), cluster.device.type == "cuda", bool(all_fork))
    if checkpoint:
        shape, recipe = checkpoint.architecture, checkpoint.recipe
    else:
        machine = measured(machine, job, data, dtype, cluster)
        shape, recipe = plan(data, options, machine, base.architecture if base else None, custom=bool(job.factory))
    cluster.require_same(json.dumps([job.settings, asdict(recipe), data.transform.to_stored()[0]]).encode())

    network = build(shape, recipe.dropout, recipe.seed, job.factory, recipe.context_dropout)
    if base:
        inherit_weights(network, base, data.vocabulary)
    trainer = Trainer(network, data, shape, recipe, dtype, cluster)
    if checkpoint:
        checkpoint.restore(trainer)
    return trainer, machine


def _find_checkpoint(job: Job, cluster: Cluster) -> Checkpoint | None:
    """Only the first process needs to have the file."""
    what, content = f"The checkpoint in {job.folder}", b""
    if job.folder and os.path.lexists(job.folder / CHECKPOINT):
        with naming_damage(what):
            content = read_plain_file(job.folder / CHECKPOINT)
    content = cluster.share(content)
    if not content:
        return None
    checkpoint = read_checkpoint(content, what)
    checkpoint.require_settings(job.settings)
    return checkpoint


def _train_and_finish(
    job: Job, place: Place, trainer: Trainer, machine: Machine, threads: int, caught: list[int]
) -> Model | None:
    """A helper that is stopped has no model."""
    progress = trainer.progress
    checkpointer = Checkpointer(trainer, place, job.folder, parse_seconds(job.options.checkpoint_every))
    estimates = estimate(trainer.data, trainer.shape, trainer.recipe, machine)
    clock = Clock(trainer.recipe.seconds, job.started, progress.share, estimates)
    figures = {"first_step_seconds": round(clock.seconds - progress.seconds, 2)}
    finishing = Finishing(job, trainer, checkpointer, threads, clock, figures)
    stopped = False
    try:
        with trainer.start_workers(machine) as workers:
            with show_progress(progress, job.options.tensorboard if job.launch.rank == 0 else None) as show:
                trainer.run(workers, clock, checkpointer.write_if_due, show, lambda: bool(caught))
            if job.is_helper and not trainer.failure:
                checkpointer.try_to_write()
                return finishing.helper() if progress.finished else None
            if not trainer.failure:
                stopped = not progress.finished
                return finishing.stop() if stopped else finishing.complete(workers)
    except Exception as error:
        if (stopped or progress.finished) and not job.is_helper:
            raise finishing.rescue(error) from error
        raise  # a step was cut short, so the weights in memory cannot be trusted
    raise finishing.give_up()


@contextmanager
def _silence() -> Iterator[None]:
    """What is said of the pairs is said once, for the model that is kept."""

    def drop(record: logging.LogRecord) -> bool:
        return False

    log.addFilter(drop)
    try:
        yield
    finally:
        log.removeFilter(drop)


@contextmanager
def _catching_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM, so that the run can stop between steps. A third signal is not waited for."""
    caught: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield caught
        return

    def note(number: int, frame: object) -> None:
        caught.append(number)
        if len(caught) > 2:  # torchrun passes on a signal that the terminal has already sent
            raise KeyboardInterrupt

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
