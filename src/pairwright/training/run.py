"""A run from surveyed data to a saved model: plan, train, keep checkpoints, finish."""

import json
import logging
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

from pairwright.config import Architecture, LoadOptions, TrainOptions, parse_seconds, thread_count
from pairwright.corpus import Pair
from pairwright.errors import PairwrightError
from pairwright.nn.build import NetworkFactory, build, load_weights, pick_device
from pairwright.predictor import Model
from pairwright.storage import (
    CHECKPOINT,
    StoredModel,
    holds_model,
    naming_damage,
    read_model,
    read_plain_file,
    write_atomically,
)
from pairwright.training.checkpoint import read_checkpoint, write_checkpoint
from pairwright.training.cluster import Cluster, join_cluster, start_workers
from pairwright.training.display import duration, show_progress
from pairwright.training.finish import assemble, tune
from pairwright.training.preparation import TrainingData, choose_vocabulary, prepare
from pairwright.training.recipe import Machine, Recipe, estimate_seconds, plan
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
        with join_cluster(pick_device(self.options.device)) as cluster:
            try:
                return self._carry_out(cluster)
            except (MemoryError, torch.OutOfMemoryError):
                raise PairwrightError(
                    "Training ran out of memory. What was saved before is intact. "
                    "Lower --batch-tokens, --max-length or --hidden."
                ) from None

    def _carry_out(self, cluster: Cluster) -> Model:
        options = self.options
        threads = options.threads or max(1, thread_count(None) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
        dtype = _precision(options.precision, cluster.device)
        trainer, shape, machine = self._set_up(cluster, threads, dtype)
        progress, recipe = trainer.progress, trainer.recipe
        _announce(trainer, shape, machine, dtype)

        interval, saved = parse_seconds(options.checkpoint_every), time.monotonic()
        first_step_seconds = saved - self.started

        def save_checkpoint() -> None:
            nonlocal saved
            if self.folder:
                write_atomically(self.folder / CHECKPOINT, write_checkpoint(trainer, shape, self.settings))
            saved = time.monotonic()

        workers = machine.workers if cluster.device.type == "cpu" else 1
        with _catching_signals() as caught, start_workers(workers, threads) as pool:
            with show_progress(progress, options.tensorboard if cluster.rank == 0 else None) as show:

                def after_step() -> None:
                    show()
                    if time.monotonic() - saved > interval and progress.share < 1:
                        save_checkpoint()

                trainer.run(
                    pool,
                    self.started,
                    _finishing_seconds(trainer.data, shape, recipe, machine),
                    after_step,
                    lambda: bool(caught),
                )
            if progress.share < 1 and not progress.diverged:
                save_checkpoint()
            figures = {
                "first_step_seconds": round(first_step_seconds, 2),
                "threads": threads,
                "processes": cluster.size,
                "device": cluster.device.type,
                "precision": str(dtype).removeprefix("torch."),
            }
            model = self._finish(trainer, shape, figures)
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
        machine = Machine(int(least_threads) if cluster.device.type == "cpu" else 1, cluster.size, bool(all_fast))
        if checkpoint:
            shape, recipe = checkpoint.architecture, checkpoint.recipe
        else:
            shape, recipe = plan(data, options, machine, base.architecture if base else None)
            if self.factory:
                shape = replace(shape, custom=True, members=options.ensemble or 1)
        cluster.require_same(json.dumps([self.settings, asdict(recipe), data.vocabulary.to_stored()[0]]).encode())
        network = build(shape, recipe.dropout, recipe.seed, self.factory)
        if base:
            inherit_weights(network, base, data.vocabulary)
        trainer = Trainer(network, data, recipe, dtype, cluster)
        if checkpoint:
            checkpoint.restore(trainer)
        return trainer, shape, machine

    def _finish(self, trainer: Trainer, shape: Architecture, figures: dict[str, Any]) -> Model:
        progress, data, folder = trainer.progress, trainer.data, self.folder
        finished = progress.share >= 1 and not progress.diverged
        began = time.monotonic()
        network = build(shape, factory=self.factory)
        load_weights(network, trainer.best_weights())
        development = data.development if finished else []
        stored = assemble(network, shape, data.vocabulary, self.found.sample if development else [])
        score: dict[str, Any] = {}
        if development:
            stored, score = tune(stored, development, figures["threads"], self.factory)
            score["loss"] = min(point["dev_loss"] for point in progress.history)
        training = {
            "seconds": round(progress.seconds + time.monotonic() - began, 2),
            "step_seconds": round(progress.step_seconds, 2),
            "steps": progress.steps,
            "epochs": round(trainer.streams[0].epochs_done, 2),
            "pairs_per_second": round(progress.pairs / progress.step_seconds, 1),
            "tokens_per_second": round(progress.tokens / progress.step_seconds, 1),
            "seed": trainer.recipe.seed,
            "finished": finished,
        }
        about = {
            "data": data.about,
            "training": training | figures,
            "development": score,
            "recipe": asdict(trainer.recipe),
        }
        stored = replace(stored, about=about, history=progress.history)
        model = Model(stored, LoadOptions(threads=self.options.threads), self.factory)

        # An unfinished model never takes the place of a finished one.
        worth_saving = finished or (bool(progress.history or not progress.diverged) and not _holds_finished(folder))
        if folder and worth_saving:
            model.write_into(folder)
        if progress.diverged:
            kept = f" The last good weights are saved in {folder}." if folder and worth_saving else ""
            raise PairwrightError(
                f"The loss diverged at step {progress.steps:,}.{kept} Train again with a --learning-rate below "
                f"{trainer.recipe.learning_rate:g}."
            )
        if finished:
            if folder:
                (folder / CHECKPOINT).unlink(missing_ok=True)
            result = (
                f" Development {'BLEU' if data.vocabulary.sentences else 'accuracy'} {score['score']:.1f}."
                if score
                else ""
            )
            log.info(f"Done in {duration(training['seconds'])}.{result}" + f" The model is in {folder}." * bool(folder))
        elif folder:
            state = "the model so far" if worth_saving else "the earlier model, unchanged,"
            log.warning(
                f"Stopped at {progress.share:.0%}. {folder} holds {state} and a checkpoint. Add --resume to go on."
            )
        return model


def _holds_finished(folder: Path | None) -> bool:
    if not folder or not holds_model(folder):
        return False
    try:
        return read_model(folder).about["training"]["finished"]
    except PairwrightError:  # perhaps from a newer release
        return True


def _finishing_seconds(data: TrainingData, shape: Architecture, recipe: Recipe, machine: Machine) -> float:
    return 3.0


def _precision(choice: str, device: torch.device) -> torch.dtype:
    if choice != "auto":
        return getattr(torch, choice)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # Without these instructions bfloat16 is emulated, and slower than float32.
        has = torch.cpu.get_capabilities()
        allowed = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
        native = allowed and bool(has.get("avx512_bf16") or has.get("amx_bf16"))
    return torch.bfloat16 if native else torch.float32


def _announce(trainer: Trainer, shape: Architecture, machine: Machine, dtype: torch.dtype) -> None:
    vocabulary, recipe = trainer.data.vocabulary, trainer.recipe
    sides = [f"{side.kind} ({side.size:,})" for side in (vocabulary.source, vocabulary.target)]
    tags = f", {len(vocabulary.features)} tags" * bool(vocabulary.features)
    log.info(f"Tokens: {sides[0]} to {sides[1]}{', shared' * vocabulary.shared}{tags}")
    parameters = sum(len(learner.weights) for learner in trainer.learners)
    name = "your own network" if shape.custom else f"{'classic ' * shape.classic}{shape.arch}, hidden {shape.hidden}"
    log.info(f"Model: {f'{shape.members} x ' * (shape.members > 1)}{name}, {parameters:,} parameters")
    budget = (
        duration(recipe.seconds)
        if recipe.seconds
        else f"{recipe.epochs} epochs, roughly {duration(estimate_seconds(trainer.data, shape, recipe, machine))},"
    )
    where = (
        f"{machine.threads} thread{'s' * (machine.threads > 1)}"
        if trainer.cluster.device.type == "cpu"
        else trainer.cluster.device.type
    )
    where += f" in each of {machine.processes} processes" * (machine.processes > 1)
    resumed = f", resuming at {trainer.progress.share:.0%}" * bool(trainer.progress.steps)
    log.info(f"Training for {budget} on {where}, in {str(dtype).removeprefix('torch.')}{resumed}")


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
