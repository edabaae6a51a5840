"""Showing a run's progress: a bar on a terminal, plain lines elsewhere, and TensorBoard logs on request."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import torch

from pairwright.config import Architecture
from pairwright.errors import needing
from pairwright.text.vocabulary import Vocabulary
from pairwright.training.costs import Machine, epoch_seconds
from pairwright.training.trainer import Progress, Trainer

log = logging.getLogger("pairwright")


def duration(seconds: float) -> str:
    seconds = round(seconds)
    if seconds >= 3600:
        return f"{seconds // 3600}h{seconds % 3600 // 60:02}m"
    return f"{seconds // 60}m{seconds % 60:02}s" if seconds >= 60 else f"{seconds}s"


def announce(
    trainer: Trainer, shape: Architecture, machine: Machine, dtype: torch.dtype, base: Vocabulary | None
) -> None:
    """Say what was picked, and how long it will take. `base` is the vocabulary of a model being fine-tuned."""
    vocabulary, recipe, device = trainer.data.vocabulary, trainer.recipe, trainer.cluster.device.type
    source, target = (f"{side.kind} ({side.size:,})" for side in (vocabulary.source, vocabulary.target))
    tags = f", and {len(vocabulary.features)} tags" * bool(vocabulary.features)
    log.info(f"Tokens: {source} to {target}{', in one vocabulary' * vocabulary.shared}{tags}")
    if base:
        added = vocabulary.source_size - base.source_size, vocabulary.target.size - base.target.size
        log.info(f"Fine-tuning, with {added[0]:,} source and {added[1]:,} target tokens added")

    name = "your own network" if shape.custom else f"{'classic ' * shape.classic}{shape.arch}, hidden {shape.hidden}"
    parameters = sum(len(learner.weights) for learner in trainer.learners)
    log.info(f"Model: {f'{shape.members} x ' * (shape.members > 1)}{name}, {parameters:,} parameters")

    if recipe.epochs:
        estimate = recipe.epochs * epoch_seconds(trainer.data, shape, recipe.synthetic, machine)
        budget = f"{_count(recipe.epochs, 'epoch')}, roughly {duration(max(estimate, 1))},"
    else:
        budget = duration(recipe.seconds or 0)
    where = _count(machine.threads, "thread") if device == "cpu" else device
    where += f" in each of {machine.processes} processes" * (machine.processes > 1)
    resumed = f", resuming at {trainer.progress.share:.0%}" * bool(trainer.progress.steps)
    log.info(f"Training for {budget} on {where}, in {str(dtype).removeprefix('torch.')}{resumed}")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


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

            writer = stack.enter_context(SummaryWriter(tensorboard))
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
            if bar and (time.monotonic() - drawn > 0.25 or progress.share >= 1):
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
