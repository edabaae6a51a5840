"""The training loop."""

import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from pairwright.config import Architecture
from pairwright.nn import Ensemble
from pairwright.training.batches import Shard, Stream, cut_into_shards
from pairwright.training.candidates import find_candidates
from pairwright.training.clock import Clock
from pairwright.training.cluster import Cluster
from pairwright.training.costs import Machine
from pairwright.training.gpu_learner import DeviceDataset, GpuLearner
from pairwright.training.learner import Learner
from pairwright.training.preparation import TrainingData
from pairwright.training.progress import Progress
from pairwright.training.recipe import Recipe
from pairwright.training.rules import rules_for
from pairwright.training.workers import Workers, start_workers

_ASSESSMENTS = 10


@dataclass
class Member:
    """One network of the ensemble, its place in the data, and the best weights that it has had."""

    learner: Learner
    stream: Stream
    best: Tensor
    least_error: float = math.inf

    def keep_unless_worse(self, error: float, noise: float) -> None:
        """Later weights are the best unless their error is over the least so far by more than the share `noise`."""
        self.least_error = min(self.least_error, error)
        if error <= self.least_error * (1 + noise):
            self.best.copy_(self.learner.optimiser.average)

    def release(self) -> None:
        """Go on from the best weights, with the held-out pairs too. `best` stays as it is, to be scored on those."""
        optimiser = self.learner.optimiser
        if not self.best.equal(optimiser.average):
            for vector in (optimiser.weights, optimiser.average, optimiser.working):
                vector.copy_(self.best)
        self.stream.released_after = self.stream.epoch


class Trainer:
    def __init__(
        self,
        network: Ensemble,
        data: TrainingData,
        shape: Architecture,
        recipe: Recipe,
        dtype: torch.dtype,
        cluster: Cluster,
    ) -> None:
        self.data, self.shape, self.recipe, self.dtype, self.cluster = data, shape, recipe, dtype, cluster
        on_gpu = cluster.device.type == "cuda"
        candidates = find_candidates(data.dataset, shape.target_size) if shape.copy else None
        make: Callable[..., Learner] = partial(Learner, candidates=candidates)
        if on_gpu and recipe.optimiser == "adamw":  # only that update is written to be replayed
            replay = not shape.custom and not recipe.ctc_weight  # CTC is worked out on the CPU
            make = partial(GpuLearner, dataset=DeviceDataset(data.dataset, cluster.device), replay=replay)
        learners = [make(member, recipe, dtype, cluster, index) for index, member in enumerate(network.members)]
        self.members = [
            Member(learner, Stream(data, recipe, learner.member), learner.optimiser.weights.clone())
            for learner in learners
        ]
        self.progress = Progress()
        self.guessing_loss = math.log(shape.target_size)
        development = data.development_dataset
        tokens = max(1024, 4 * recipe.batch_tokens) if on_gpu else 1024
        shards = cut_into_shards(development, np.arange(len(development)), tokens)
        self._development = shards[::2] + shards[1::2]  # long and short ones for every worker

    @property
    def epochs_done(self) -> float:
        return min(member.stream.epochs_done for member in self.members)

    @property
    def failure(self) -> str | None:
        return self.progress.failure(self.guessing_loss)

    def start_workers(self, machine: Machine) -> AbstractContextManager[Workers]:
        learners = [member.learner for member in self.members]
        optimisers = [learner.optimiser for learner in learners]
        inherited = [*learners, *optimisers, self.data.dataset, self.data.development_dataset]
        return start_workers(machine.workers, machine.threads, inherited)

    def run(
        self,
        workers: Workers,
        clock: Clock,
        keep: Callable[[], None],
        show: Callable[[], None],
        should_stop: Callable[[], bool],
    ) -> None:
        """`keep` is called after each sound step and before it is assessed, so a resumed run may begin by assessing."""
        progress, stop = self.progress, False
        while True:
            if self._assessment_is_due(clock):
                before = time.monotonic()
                self._assess(workers)
                clock.note_assessment(time.monotonic() - before)
            if self._release_is_due:
                for member in self.members:
                    member.release()
                progress.released = True
            show()
            if stop or progress.finished:
                return

            before = time.monotonic()
            loss = self.take_step(workers)
            progress.step_seconds += time.monotonic() - before
            progress.seconds = clock.seconds
            if self.recipe.epochs:
                share = self.epochs_done / self.recipe.epochs
            else:
                clock.note_speed(progress.step_seconds / self.epochs_done)
                share = clock.advance(progress.share, progress.step_seconds / progress.steps)
            # All processes go by the first one's clock, and stop when any is told to.
            loss, share, stops = self.cluster.combine([loss, share if self.cluster.rank == 0 else 0, should_stop()])
            progress.share, stop = min(1, share), stops > 0
            progress.note_loss(loss)
            if self.failure:
                return
            if not progress.bad_steps:
                keep()

    def take_step(self, workers: Workers) -> float:
        progress = self.progress
        learning_rate = self.recipe.learning_rate_at(progress.share, progress.steps)
        steps = [(member.learner, member.stream.next_step()) for member in self.members]
        # Workers take a member each where steps are not split, and otherwise a shard each.
        if self.recipe.shards == 1 and self.cluster.size == 1 and len(steps) > 1:
            losses = workers.map(partial(_step_alone, progress.steps, learning_rate), steps)
        else:
            losses = [learner.take_step(shards, progress.steps, learning_rate, workers) for learner, shards in steps]
        progress.steps += 1
        progress.pairs += sum(len(shard.rows) for _, shards in steps for shard in shards)
        progress.tokens += sum(shard.target_tokens for _, shards in steps for shard in shards)
        return sum(losses) / len(losses)

    @property
    def _release_is_due(self) -> bool:
        progress = self.progress
        return self.recipe.release <= progress.share < 1 and not progress.released and not progress.bad_steps

    def _assessment_is_due(self, clock: Clock) -> bool:
        progress = self.progress
        if progress.bad_steps or (progress.history and progress.history[-1]["step"] == progress.steps):
            return False
        behind = int(progress.share * _ASSESSMENTS) > len(progress.history)
        return progress.finished or self._release_is_due or (behind and clock.can_afford_assessment)

    def _assess(self, workers: Workers) -> None:
        self.wait()
        progress, rules, results = self.progress, rules_for(self.data), []
        for member in () if progress.released else self.members:
            if not self._development:
                member.keep_unless_worse(0, 0)
                continue
            result = member.learner.assess(member.learner.optimiser.average, self._development, workers)
            error = result.loss if rules.judged_by_loss else 100.1 - result.accuracy
            member.keep_unless_worse(error, rules.assessment_noise / math.sqrt(len(self.data.development)))
            results.append(result)
        progress.history.append(
            {
                "step": progress.steps,
                "epoch": round(self.members[0].stream.epochs_done, 3),
                "seconds": round(progress.seconds, 2),
                "train_loss": round(progress.loss, 4),
                "dev_loss": round(fmean(result.loss for result in results), 4) if results else None,
                "dev_accuracy": round(fmean(result.accuracy for result in results), 3) if results else None,
            }
        )

    def best_loss(self, workers: Workers) -> float:
        """The development loss of the best weights, as a mean over the members."""
        latest = self.progress.history[-1]["dev_loss"]
        if latest is not None and all(member.best.equal(member.learner.optimiser.average) for member in self.members):
            return latest
        losses = [member.learner.assess(member.best, self._development, workers).loss for member in self.members]
        return round(fmean(losses), 4)

    def named_weights(self, *, best: bool) -> dict[str, Tensor]:
        """The best weights or the latest, by the names that an `Ensemble` gives them."""
        self.wait()
        weights = {}
        for index, member in enumerate(self.members):
            optimiser = member.learner.optimiser
            for name, view in optimiser.views(member.best if best else optimiser.average).items():
                weights[f"members.{index}.{name}"] = view.cpu()
        return weights

    def wait(self) -> None:
        for member in self.members:
            member.learner.wait()


def _step_alone(step: int, learning_rate: float, work: tuple[Learner, list[Shard]]) -> float:
    learner, shards = work
    return learner.take_step(shards, step, learning_rate, Workers())
