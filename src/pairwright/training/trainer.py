"""The training loop."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import torch

from pairwright.nn import Ensemble
from pairwright.training.batches import Stream, cut_into_shards
from pairwright.training.cluster import Cluster, Workers
from pairwright.training.gpu_learner import DeviceDataset, GpuLearner
from pairwright.training.learner import Learner
from pairwright.training.preparation import TrainingData
from pairwright.training.recipe import Recipe

_ASSESSMENTS, _ASSESSING_SHARE = 10, 0.05
_DIVERGED_LOSS = 100.0  # guessing among a million tokens costs 14
_DIVERGED_STEPS = 10


@dataclass
class Progress:
    """How far a run has come."""

    share: float = 0
    steps: int = 0
    pairs: int = 0
    tokens: int = 0
    seconds: float = 0
    step_seconds: float = 0
    loss: float = 0
    """A running mean."""
    bad_steps: int = 0
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def finished(self) -> bool:
        return self.share >= 1 and not self.diverged

    @property
    def diverged(self) -> bool:
        return self.bad_steps >= _DIVERGED_STEPS or (self.share >= 1 and self.bad_steps > 0)


class Trainer:
    def __init__(
        self,
        network: Ensemble,
        data: TrainingData,
        recipe: Recipe,
        dtype: torch.dtype,
        cluster: Cluster,
        *,
        custom: bool = False,
    ) -> None:
        self.data, self.recipe, self.cluster = data, recipe, cluster
        on_gpu = cluster.device.type == "cuda"
        make: Callable[..., Learner] = Learner
        if on_gpu and recipe.optimiser == "adamw":  # only that update is written to be replayed
            make = partial(GpuLearner, dataset=DeviceDataset(data.dataset, cluster.device), replay=not custom)
        self.learners = [make(member, recipe, dtype, cluster, i) for i, member in enumerate(network.members)]
        self.streams = [Stream(data, recipe, member) for member in range(len(self.learners))]
        self.progress = Progress()
        development = data.development_dataset
        shards = cut_into_shards(development, np.arange(len(development)), max(1024, 4 * recipe.batch_tokens * on_gpu))
        self._development = shards[::2] + shards[1::2]  # long and short ones for every thread

    def run(
        self,
        workers: Workers,
        started: float,
        reserve: float,
        after_step: Callable[[], None],
        should_stop: Callable[[], bool],
    ) -> None:
        """Train until the budget is spent, less `reserve` seconds. `started` is when the command began."""
        progress, recipe = self.progress, self.recipe
        origin, first_step, share_before = started - progress.seconds, time.monotonic(), progress.share
        # However slow the start was, a quarter of the time goes to training.
        window = recipe.seconds and max(
            origin + recipe.seconds - reserve - first_step, recipe.seconds * (1 - share_before) / 4, 1e-3
        )
        stop, assessing = False, 0.0
        while progress.share < 1 and not stop and not progress.diverged:
            before = time.monotonic()
            loss = self._take_step(workers)
            now = time.monotonic()
            progress.step_seconds += now - before
            progress.seconds = now - origin
            if window:
                share = share_before + (1 - share_before) * (now - first_step) / window
            else:
                share = min(stream.epochs_done for stream in self.streams) / (recipe.epochs or 1)
            # All processes go by the first one's clock, and stop when any is told to.
            loss, share, stops = self.cluster.combine([loss, share * (self.cluster.rank == 0), should_stop()])
            progress.share, stop = min(1, share), stops > 0
            if loss < _DIVERGED_LOSS:
                progress.loss += (loss - progress.loss) / min(progress.steps, 50)
            progress.bad_steps = 0 if loss < _DIVERGED_LOSS else progress.bad_steps + 1
            if not progress.bad_steps:
                # Under a clock, assessing waits while it has taken more than its share of the time.
                affordable = not window or assessing <= _ASSESSING_SHARE * (now - first_step)
                if progress.share >= 1 or (affordable and int(progress.share * _ASSESSMENTS) > len(progress.history)):
                    self._assess(workers)
                    assessing += time.monotonic() - now
                after_step()

    def _take_step(self, workers: Workers) -> float:
        progress = self.progress
        learning_rate = self.recipe.learning_rate_at(progress.share, progress.steps)
        jobs = [(learner, stream.next_step()) for learner, stream in zip(self.learners, self.streams, strict=True)]
        # Threads take a member each where steps are not split, and otherwise a shard each.
        by_member = self.recipe.shards == 1 and self.cluster.size == 1 and len(jobs) > 1
        outer, inner = (workers, Workers()) if by_member else (Workers(), workers)
        losses = outer.map(lambda job: job[0].take_step(job[1], progress.steps, learning_rate, inner), jobs)
        progress.steps += 1
        progress.pairs += sum(len(shard.rows) for _, shards in jobs for shard in shards)
        progress.tokens += sum(shard.target_tokens for _, shards in jobs for shard in shards)
        return sum(losses) / len(losses)

    def _assess(self, workers: Workers) -> None:
        progress = self.progress
        self.wait()
        results = [learner.assess(self._development, workers) for learner in self.learners if self._development]
        # On words the loss rises again long before accuracy stops rising.
        sentences = self.data.vocabulary.sentences
        errors = [result.loss if sentences else 100.1 - result.accuracy for result in results]
        noise = (0.3 if sentences else 3) / math.sqrt(len(self.data.development) or 1)
        for learner, error in zip(self.learners, errors or [0] * len(self.learners), strict=True):
            learner.keep_unless_worse(error, noise)
        progress.history.append(
            {
                "step": progress.steps,
                "epoch": round(self.streams[0].epochs_done, 3),
                "seconds": round(progress.seconds, 2),
                "train_loss": round(progress.loss, 4),
                "dev_loss": round(fmean(result.loss for result in results), 4) if results else None,
                "dev_accuracy": round(fmean(result.accuracy for result in results), 3) if results else None,
            }
        )

    def wait(self) -> None:
        for learner in self.learners:
            learner.wait()

    def best_weights(self) -> dict[str, torch.Tensor]:
        """By the names that an `Ensemble` gives them. A run that was stopped early gives its latest."""
        self.wait()
        latest = self.progress.share < 1 and not self.progress.diverged
        return {
            f"members.{learner.member}.{name}": view.cpu().clone()
            for learner in self.learners
            for name, view in learner.views(learner.average if latest else learner.best).items()
        }
