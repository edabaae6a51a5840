"""Showing a run's progress: a bar on a terminal, plain lines elsewhere, and TensorBoard logs on request."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pairwright.errors import needing
from pairwright.evaluation.metrics import wilson_interval
from pairwright.files.writing import naming_write_errors
from pairwright.text.vocabulary import Vocabulary
from pairwright.training.costs import Machine, epoch_seconds
from pairwright.training.job import Job
from pairwright.training.preparation import TrainingData
from pairwright.training.progress import Progress
from pairwright.training.trainer import Trainer
from pairwright.training.unpaired import Unpaired

log = logging.getLogger("pairwright")


def duration(seconds: float) -> str:
    seconds = round(seconds)
    if seconds >= 3600:
        return f"{seconds // 3600}h{seconds % 3600 // 60:02}m"
    return f"{seconds // 60}m{seconds % 60:02}s" if seconds >= 60 else f"{seconds}s"


def announce(trainer: Trainer, machine: Machine, job: Job) -> None:
    """Say what was picked, and how long it will take."""
    shape, recipe = trainer.shape, trainer.recipe
    if not job.is_helper:
        _announce_data(trainer.data, job.base.transform.vocabulary if job.base else None)
    family = f"classic {shape.arch}" if shape.classic else shape.arch
    name = "your own network" if shape.custom else f"{family}, hidden {shape.hidden}"
    if shape.members > 1:
        name = f"{shape.members} x {name}"
    log.info(f"Model: {name}, {sum(len(member.best) for member in trainer.members):,} parameters")

    budget = duration(recipe.seconds or 0)
    if recipe.seconds and job.unpaired != Unpaired():  # the stages share the time
        budget = duration(max(1, job.started + recipe.seconds - time.monotonic()))
    if recipe.epochs:
        estimate = recipe.epochs * epoch_seconds(trainer.data, shape, recipe.synthetic, machine)
        budget = f"{_count(recipe.epochs, 'epoch')}, roughly {duration(max(estimate, 1))},"
    device = trainer.cluster.device.type
    where = _count(machine.threads, "thread") if device == "cpu" else device
    if machine.processes > 1:
        where += f" in each of {machine.processes} processes"
    resumed = f", resuming at {trainer.progress.share:.0%}" if trainer.progress.steps else ""
    log.info(f"Training for {budget} on {where}, in {str(trainer.dtype).removeprefix('torch.')}{resumed}")


def _announce_data(data: TrainingData, base: Vocabulary | None) -> None:
    """`base` is the vocabulary of a model being fine-tuned."""
    vocabulary = data.vocabulary
    if labelled := data.about["model_labelled"]:
        log.info(f"  and {labelled:,} model-labelled pairs")
    log.info(f"Task: {data.task.describe()}. If that is wrong, choose another with --task.")
    tokens = [" to ".join(f"{side.kind} ({side.size:,})" for side in (vocabulary.source, vocabulary.target))]
    if vocabulary.shared:
        tokens.append("in one vocabulary")
    if vocabulary.tags.names:
        tokens.append(f"and {len(vocabulary.tags.names)} tags")
    log.info(f"Tokens: {', '.join(tokens)}")
    if base:
        added = vocabulary.source_size - base.source_size, vocabulary.target.size - base.target.size
        log.info(f"Fine-tuning, with {added[0]:,} source and {added[1]:,} target tokens added")


def describe_score(development: dict[str, Any]) -> str:
    score, items = development["score"], development["items"]
    if development["metric"] != "accuracy":
        return f"Development {development['metric'].replace('bleu', 'BLEU')} {score:.1f} on {_count(items, 'item')}."
    low, high = wilson_interval(round(score * items / 100), items)
    return f"Development accuracy {score:.1f} on {_count(items, 'item')} (95% interval {low:.1f} to {high:.1f})."


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


@contextmanager
def show_progress(progress: Progress, tensorboard: str | None) -> Iterator[Callable[[], None]]:
    """Yields the function to call after each step."""
    began, share_before, reported, drawn = time.monotonic(), progress.share, len(progress.history), 0.0
    with ExitStack() as stack:
        bar = writer = None
        if tensorboard:
            with needing("--tensorboard"):
                import tensorboard as _  # noqa: F401
                from torch.utils.tensorboard import SummaryWriter

            folder = Path(tensorboard).absolute()  # the library would upload to a name such as s3://logs
            with naming_write_errors(folder):
                writer = stack.enter_context(SummaryWriter(folder))
        if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
            from rich import console
            from rich import progress as bars

            columns = bars.BarColumn(24), bars.TextColumn("{task.description}")
            bar = stack.enter_context(bars.Progress(*columns, console=console.Console(stderr=True), auto_refresh=False))
            task = bar.add_task("", total=1)

        def status() -> str:
            left = (time.monotonic() - began) * (1 - progress.share) / max(progress.share - share_before, 1e-9)
            development = progress.history[-1]["dev_loss"] if progress.history else None
            return (
                f"{progress.share:4.0%}  loss {progress.loss:.2f}"
                + ("" if development is None else f"  development {development:.2f}")
                + f"  {progress.tokens / progress.step_seconds:,.0f} tokens/s  {duration(left)} left"
            )

        def update() -> None:
            nonlocal reported, drawn
            if progress.share == share_before:
                return
            if bar and (time.monotonic() - drawn > 0.25 or progress.finished):
                drawn = time.monotonic()
                bar.update(task, completed=progress.share, description=status(), refresh=True)
            for point in progress.history[reported:]:
                if not bar:
                    log.info(status())
                for name in ("train_loss", "dev_loss", "dev_accuracy"):
                    if writer and point[name] is not None:
                        writer.add_scalar(name, point[name], point["step"])
            reported = len(progress.history)

        yield update
