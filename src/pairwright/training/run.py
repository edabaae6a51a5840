"""A run from surveyed data to a saved model: plan, train, keep checkpoints, finish."""

import json
import logging
import math
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch

from pairwright.config import Architecture, LoadOptions, TrainOptions, parse_seconds
from pairwright.cores import thread_count
from pairwright.errors import PairwrightError, naming_full_memory
from pairwright.files import Pair
from pairwright.files.writing import write_atomically
from pairwright.model import Model
from pairwright.nn.build import NetworkFactory, build, load_weights, pick_device
from pairwright.storage.folder import (
    CHECKPOINT,
    StoredModel,
    holds_model,
    naming_damage,
    read_model,
    read_plain_file,
)
from pairwright.training.checkpoint import read_checkpoint, write_checkpoint
from pairwright.training.cluster import Cluster, join_cluster, pick_precision, start_workers
from pairwright.training.costs import Machine, finishing_seconds, wants_shortlist
from pairwright.training.display import announce, duration, show_progress
from pairwright.training.finish import assemble, tune
from pairwright.training.planning import plan
from pairwright.training.preparation import choose_vocabulary, prepare
from pairwright.training.survey import Survey
from pairwright.training.trainer import Trainer
from pairwright.training.transfer import inherit_weights

log = logging.getLogger("pairwright")


@dataclass(frozen=True)
class Run:
    found: Survey
    given_development: list[Pair] | None
    options: TrainOptions
    settings: dict[str, Any]
    """What a checkpoint must agree with."""
    folder: Path | None
    """None where this process writes nothing."""
    resume: bool
    base: StoredModel | None
    factory: NetworkFactory | None
    started: float

    def carry_out(self) -> Model:
        advice = (
            "What was saved before is intact: free some memory and add --resume, "
            "or start again with a lower --batch-tokens, --max-length or --hidden."
        )
        with naming_full_memory("Training", advice), join_cluster(pick_device(self.options.device)) as cluster:
            return self._carry_out(cluster)

    def _carry_out(self, cluster: Cluster) -> Model:
        options = self.options
        threads = options.threads or max(1, thread_count(None) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
        dtype = pick_precision(options.precision, cluster.device)
        trainer, shape, machine = self._set_up(cluster, threads, dtype)
        progress, recipe = trainer.progress, trainer.recipe
        announce(trainer, shape, machine, dtype, self.base.vocabulary if self.base else None)

        interval, saved = parse_seconds(options.checkpoint_every), time.monotonic()
        first_step_seconds = saved - self.started

        def save_checkpoint() -> None:
            nonlocal saved
            if self.folder:
                write_atomically(self.folder / CHECKPOINT, write_checkpoint(trainer, shape, self.settings))
            saved = time.monotonic()

        reserve = finishing_seconds(trainer.data, shape, recipe.seconds or 0, machine)
        with _catching_signals() as caught, start_workers(machine.workers, threads) as pool:
            with show_progress(progress, options.tensorboard if cluster.rank == 0 else None) as show:

                def after_step() -> None:
                    show()
                    if time.monotonic() - saved > interval and progress.share < 1:
                        save_checkpoint()

                trainer.run(pool, self.started, reserve, after_step, lambda: bool(caught))
            if progress.share < 1 and not progress.diverged:
                save_checkpoint()
            figures = {
                "first_step_seconds": round(first_step_seconds, 2),
                "threads": threads,
                "processes": cluster.size,
                "device": cluster.device.type,
                "precision": str(dtype).removeprefix("torch."),
            }
            model = self._finish(trainer, shape, figures, reserve)
            self._save(model, trainer)
        if signal.SIGTERM in caught:
            raise SystemExit(128 + signal.SIGTERM)
        return model

    def _set_up(self, cluster: Cluster, threads: int, dtype: torch.dtype) -> tuple[Trainer, Architecture, Machine]:
        options, base = self.options, self.base
        checkpoint = None
        if self.resume:
            what = f"The checkpoint in {self.folder}"
            with naming_damage(what):
                path = self.folder and self.folder / CHECKPOINT
                content = read_plain_file(path) if path and os.path.lexists(path) else b""
            if content := cluster.share(content):
                checkpoint = read_checkpoint(content, what)
                checkpoint.require_settings(self.settings)
        vocabulary = (
            checkpoint.vocabulary
            if checkpoint
            else choose_vocabulary(self.found, options, base.vocabulary if base else None)
        )
        data = prepare(self.found, self.given_development, vocabulary, options, self.folder, fine_tuning=bool(base))
        least_threads, all_fast = cluster.combine([threads, dtype == torch.bfloat16], "MIN")
        machine = Machine(int(least_threads), cluster.size, bool(all_fast), gpu=cluster.device.type == "cuda")
        if checkpoint:
            shape, recipe = checkpoint.architecture, checkpoint.recipe
        else:
            base_shape = base.architecture if base else None
            shape, recipe = plan(data, options, machine, base_shape, custom=self.factory is not None)
        cluster.require_same(json.dumps([self.settings, asdict(recipe), data.vocabulary.to_stored()[0]]).encode())
        network = build(shape, recipe.dropout, recipe.seed, self.factory, recipe.context_dropout)
        if base:
            inherit_weights(network, base, data.vocabulary)
        trainer = Trainer(network, data, recipe, dtype, cluster, custom=shape.custom)
        if checkpoint:
            checkpoint.restore(trainer)
        return trainer, shape, machine

    def _finish(self, trainer: Trainer, shape: Architecture, figures: dict[str, Any], reserve: float) -> Model:
        progress, data = trainer.progress, trainer.data
        began = time.monotonic()
        network = build(shape, factory=self.factory)
        load_weights(network, trainer.best_weights())
        development = data.development if progress.finished else []
        # A fine-tuned model knows words that this run's pairs lack, and a shortlist of these would hide them.
        shortlist = wants_shortlist(data, shape) and not self.base
        stored = assemble(
            network, shape, data.vocabulary, self.found.sample if development else [], shortlist=shortlist
        )
        score: dict[str, Any] = {}
        if development:
            deadline = began + reserve if trainer.recipe.seconds else math.inf
            stored, score = tune(stored, development, figures["threads"], self.factory, deadline)
            score["loss"] = min(point["dev_loss"] for point in progress.history)
        training = {
            "seconds": round(progress.seconds + time.monotonic() - began, 2),
            "step_seconds": round(progress.step_seconds, 2),
            "steps": progress.steps,
            "epochs": round(trainer.streams[0].epochs_done, 2),
            "pairs_per_second": round(progress.pairs / progress.step_seconds, 1),
            "tokens_per_second": round(progress.tokens / progress.step_seconds, 1),
            "seed": trainer.recipe.seed,
            "finished": progress.finished,
        }
        about = {
            "data": data.about,
            "training": training | figures,
            "development": score,
            "recipe": asdict(trainer.recipe),
        }
        stored = replace(stored, about=about, history=progress.history)
        return Model(stored, LoadOptions(threads=self.options.threads), self.factory)

    def _save(self, model: Model, trainer: Trainer) -> None:
        """Write the model, and say how the run ended."""
        progress, folder = trainer.progress, self.folder
        usable = bool(progress.history) or not progress.diverged
        # An unfinished model never takes the place of a finished one.
        saving = folder is not None and (progress.finished or (usable and not _holds_finished(folder)))
        if folder and saving:
            model.write_into(folder)
        if progress.diverged:
            kept = f" The last good weights are saved in {folder}." * saving
            raise PairwrightError(
                f"The loss diverged at step {progress.steps:,}.{kept} "
                f"Train again with a --learning-rate below {trainer.recipe.learning_rate:g}."
            )
        if progress.finished:
            if folder:
                (folder / CHECKPOINT).unlink(missing_ok=True)
            about = model.stored.about
            score = about["development"] and " Development {metric} {score:.1f}.".format(**about["development"])
            place = f" The model is in {folder}." * saving
            took = duration(about["training"]["seconds"]) + " in all" * self.resume
            log.info(f"Done in {took}.{(score or '').replace('bleu', 'BLEU')}{place}")
        elif folder:
            held = "the model so far" if saving else "the earlier model, unchanged,"
            log.warning(
                f"Stopped at {progress.share:.0%}. {folder} holds {held} and a checkpoint. Add --resume to go on."
            )


def _holds_finished(folder: Path) -> bool:
    if not holds_model(folder):
        return False
    try:
        return read_model(folder).about["training"]["finished"]
    except PairwrightError:  # perhaps from a newer release
        return True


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
