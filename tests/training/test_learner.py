"""The flat, threaded optimiser against a plain loop over torch's own."""

import copy
import subprocess
import sys
import textwrap
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

import pairwright
from pairwright.config import PAD
from pairwright.nn.loss import output_loss
from pairwright.training import muon
from pairwright.training.batches import Shard
from pairwright.training.candidates import find_candidates
from pairwright.training.cluster import Cluster
from pairwright.training.dataset import Dataset
from pairwright.training.learner import Learner
from pairwright.training.recipe import Recipe
from pairwright.training.workers import start_workers

RECIPE = Recipe(
    seed=1, seconds=None, epochs=1, shards=3, learning_rate=0.01, weight_decay=0.1, dropout=0, smoothing=0.1
)
rng = np.random.default_rng(0)
LENGTHS = rng.integers(3, 9, (12, 2))
DATASET = Dataset(rng.integers(4, 20, LENGTHS.sum()), LENGTHS)
SHARDS = [Shard(DATASET, rows) for rows in np.split(np.arange(12), [2, 7])]


def workers_of(learner, count):
    return start_workers(count, count, [learner, learner.optimiser])


def plain_loss(network):
    src, trg = (torch.from_numpy(DATASET.padded(np.arange(12), side)) for side in (0, 1))
    logits = network(src, trg, torch.from_numpy(LENGTHS[:, 0]))
    return F.cross_entropy(logits.flatten(0, 1), trg[1:].flatten(), ignore_index=PAD, label_smoothing=0.1)


def test_steps_on_shards_are_adamw_steps_on_the_joined_batch(random_network):
    network = random_network.members[0]
    learner = Learner(copy.deepcopy(network), RECIPE, torch.float32, Cluster(torch.device("cpu")))
    optimiser = torch.optim.AdamW(network.parameters(), 0.01, weight_decay=0.1)
    with workers_of(learner, 2) as workers:
        for step in range(3):
            learner.take_step(SHARDS, step, 0.01, workers)
            optimiser.zero_grad()
            plain_loss(network).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
    expected = dict(network.named_parameters())
    assert_close(learner.optimiser.views(learner.optimiser.weights), expected, atol=2e-3, rtol=0)
    assert_close(
        learner.optimiser.views(learner.optimiser.mean),
        {k: optimiser.state[p]["exp_avg"] for k, p in expected.items()},
        atol=1e-4,
        rtol=0,
    )


@pytest.mark.parametrize("threads", [1, 3, 8])  # the last leaves some with no matrix to update
def test_muon_steps_are_torchs_muon_on_the_matrices_and_adamw_on_the_rest(random_network, monkeypatch, threads):
    monkeypatch.setattr(muon, "_ITERATIONS", [(3.4445, -4.775, 2.0315)] * 2)
    monkeypatch.setattr(muon, "_STEP_SIZE", 0.2)
    network, recipe = random_network.members[0], replace(RECIPE, optimiser="muon", averaging=0.01)
    learner = Learner(copy.deepcopy(network), recipe, torch.float32, Cluster(torch.device("cpu")))
    expected = dict(network.named_parameters())
    first = {name: p.detach().clone() for name, p in expected.items()}
    tables = ("embedding.weight", "decoder.output.weight")
    matrices = [
        name for name, p in expected.items() if p.dim() == 2 and min(p.shape) >= 8 and not name.endswith(tables)
    ]
    optimisers = [
        torch.optim.Muon([expected[k] for k in matrices], 0.01, 0.1, 0.9, ns_steps=2, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([p for name, p in expected.items() if name not in matrices], 0.01, weight_decay=0.1),
    ]
    with workers_of(learner, threads) as workers:
        for step in range(3):
            learner.take_step(SHARDS, step, 0.01, workers)
            network.zero_grad()
            plain_loss(network).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            for optimiser in optimisers:
                optimiser.step()
    ours = learner.optimiser.views(learner.optimiser.weights)
    for name in matrices:  # torch iterates in bfloat16
        assert (ours[name] - expected[name]).norm() < 0.05 * (first[name] - expected[name]).norm()
    assert_close(ours, expected, atol=5e-3, rtol=0)
    assert_close(learner.optimiser.average, learner.optimiser.weights)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", [(48, 16), (16, 48), (32, 32)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_out_their_values(shape, dtype):
    left, _, right = torch.linalg.svd(torch.randn(4, *shape, generator=torch.Generator().manual_seed(0)), False)
    values = torch.logspace(0, -1.5, min(shape)) * torch.tensor([[1e-6], [1], [1e3], [0]])
    result = left.mT @ muon.orthogonalise((left * values[:, None] @ right).to(dtype)).float() @ right.mT
    evened = result.diagonal(dim1=1, dim2=2)
    assert 0.65 < evened[:3].min() <= evened.max() < 1.35
    assert (result - evened.diag_embed()).abs().max() < (1e-3 if dtype == torch.float32 else 0.15)
    assert not result[3].any()


def test_the_gradient_in_bfloat16_is_close(random_network, variant):
    network = random_network.members[0]
    learner = Learner(copy.deepcopy(network), RECIPE, torch.bfloat16, Cluster(torch.device("cpu")))
    with workers_of(learner, 2) as workers:
        learner.find_gradient(SHARDS, 0, workers)
    expected = torch.autograd.grad(
        plain_loss(network), [dict(network.named_parameters())[k] for k in learner.optimiser.names]
    )
    expected = torch.cat([part.flatten() for part in expected])
    tolerance = 0.16 if variant.feed_forward else 0.08  # rounding switches some ReLUs on or off
    assert (learner.optimiser.gradient - expected).norm() < tolerance * expected.norm()


def torchrun(*arguments):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    return subprocess.run([*launch, *map(str, arguments)], capture_output=True, text=True, timeout=120, check=True)


def test_two_processes_give_the_gradient_of_one_on_the_joined_batch(tmp_path):
    script = f"""
        import runpy, torch
        from pairwright.config import Architecture
        from pairwright.nn.build import build
        from pairwright.training.cluster import join_cluster
        from pairwright.training.launch import read_launch
        from pairwright.training.workers import Workers
        from pairwright.training.learner import Learner

        test = runpy.run_path({__file__!r})
        shape = Architecture(arch="attention", classic=False, source_size=20, target_size=20, embedding=8, hidden=8)
        with join_cluster(torch.device("cpu"), read_launch()) as cluster:
            learner = Learner(build(shape).members[0], test["RECIPE"], torch.float32, cluster)
            learner.find_gradient(test["SHARDS"], 0, Workers())
        expected = torch.autograd.grad(test["plain_loss"](learner.network), learner.optimiser.parameters)
        torch.testing.assert_close(learner.optimiser.gradient, torch.cat([part.flatten() for part in expected]))
        print(f"agreed{{cluster.rank}}of{{cluster.size}}")
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    output = torchrun(tmp_path / "script.py").stdout
    assert "agreed0of2" in output
    assert "agreed1of2" in output


def test_two_processes_resume_a_timed_run_and_one_writes(pairs_file, tmp_path, start_training):
    flags = ["-o", tmp_path / "model", "--time=9s"]
    first = start_training(*flags)
    first.terminate()
    first.wait()
    outcome = torchrun("-m", "pairwright", "train", pairs_file, "--hidden=16", "--embedding=16", *flags, "--resume")
    assert outcome.stderr.count("resuming at") == 1
    training = pairwright.load(tmp_path / "model").info()["training"]
    assert (training["processes"], training["finished"]) == (2, True)


def test_a_step_among_candidates_is_that_of_an_output_layer_of_those_alone():
    draw = np.random.default_rng(0)
    sides = [draw.integers(low, high, (400, 5)) for low, high in ((500, 3000), (4, 500))]
    dataset = Dataset(np.hstack(sides).ravel(), np.full((400, 2), 5))
    source, target = (dataset.padded(np.arange(8), side) for side in (0, 1))
    among = find_candidates(dataset, 3000).draw(source, target, draw)
    assert {PAD, *source.ravel(), *sides[1].ravel()} <= set(among)
    assert len(among) == 768

    output, activations = torch.nn.Linear(6, 3000), torch.randn(5, 8, 6, requires_grad=True)
    places = torch.tensor([among.tolist().index(token) for token in target.ravel()])
    plain = F.cross_entropy(output(activations)[..., among].flatten(0, 1), places, reduction="sum", label_smoothing=0.1)
    fused = output_loss(activations, output, torch.from_numpy(target), 0.1, torch.from_numpy(among))
    assert_close(*(torch.autograd.grad(loss, [activations, *output.parameters()]) for loss in (fused, plain)))
