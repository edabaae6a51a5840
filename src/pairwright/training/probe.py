"""Measuring the machine at hand, so that a run under a time budget plans for what it can really do."""

import time
from dataclasses import replace

import torch

from pairwright.nn.build import build
from pairwright.training.cluster import Cluster
from pairwright.training.costs import Machine, epoch_seconds
from pairwright.training.job import Job
from pairwright.training.planning import plan
from pairwright.training.preparation import TrainingData
from pairwright.training.trainer import Trainer

_LEAST_BUDGET_SECONDS = 10
_MOST_STEPS, _BUDGET_SHARE = 8, 0.005
_USUAL_SLOWNESS = (0.6, 1.3)  # within the cost model's own error, where noise should not change the plan


def measured(machine: Machine, job: Job, data: TrainingData, dtype: torch.dtype, cluster: Cluster) -> Machine:
    """`machine` with its start-up time and its speed, wherever they bear on the plan."""
    options, slowness = job.options, 1.0
    if options.seconds is None or options.preset or job.factory:
        return machine
    # A GPU's first steps capture graphs, and say nothing of the later ones.
    if not machine.gpu and options.seconds >= _LEAST_BUDGET_SECONDS:
        alone = replace(machine, processes=1)
        shape, recipe = plan(data, options, alone, job.base.architecture if job.base else None)
        network = build(shape, recipe.dropout, recipe.seed, None, recipe.context_dropout)
        slowness = _slowness(Trainer(network, data, shape, recipe, dtype, Cluster(cluster.device)), alone)
    slowness, start_up = cluster.combine([slowness, time.monotonic() - job.started], "MAX")
    return replace(machine, slowness=slowness, start_up=start_up)


def _slowness(trainer: Trainer, machine: Machine) -> float:
    """How many times longer `trainer`'s steps take than the cost model says."""
    budget = (trainer.recipe.seconds or 0) * _BUDGET_SHARE
    with trainer.start_workers(machine) as workers:
        # The first time that a shape is seen, its kernels are compiled. So the same steps are taken twice.
        steps, began = 0, time.monotonic()
        while steps == 0 or (steps < _MOST_STEPS and time.monotonic() - began < budget):
            trainer.take_step(workers)
            steps += 1
        for member in trainer.members:
            member.stream.position = 0
        tokens, began = trainer.progress.tokens, time.monotonic()
        for _ in range(steps):
            trainer.take_step(workers)
        seconds, tokens = time.monotonic() - began, trainer.progress.tokens - tokens

    data, shape = trainer.data, trainer.shape
    epoch_tokens = int(data.dataset.lengths[: data.real_pairs, 1].sum()) - data.real_pairs
    slowness = seconds / (epoch_seconds(data, shape, 0, machine) * tokens / shape.members / epoch_tokens)
    return 1 if _USUAL_SLOWNESS[0] < slowness < _USUAL_SLOWNESS[1] else slowness
