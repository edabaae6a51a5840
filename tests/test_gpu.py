"""The GPU against the CPU. These tests are skipped where torch sees no CUDA GPU."""

import copy
import os
import random
import signal
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import pairwright
from pairwright.config import LoadOptions
from pairwright.model import Model
from pairwright.nn import AdditiveAttention, AttentionDecoder, AttentionEncoder, Seq2Seq, noise
from pairwright.storage.folder import CHECKPOINT
from pairwright.training.batches import Shard
from pairwright.training.cluster import Cluster
from pairwright.training.dataset import Dataset
from pairwright.training.gpu_learner import DeviceDataset, GpuLearner
from pairwright.training.learner import Learner
from pairwright.training.recipe import Recipe
from pairwright.training.trainer import Trainer
from pairwright.training.workers import Workers

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU"),
    pytest.mark.filterwarnings("error:RNN module weights"),  # cuDNN found them in another layout than its own
]
GPU = torch.device("cuda")
RECIPE = Recipe(
    seed=1, seconds=None, epochs=1, learning_rate=0.01, weight_decay=0.1, dropout=0, smoothing=0.1, averaging=0.9
)
rng = np.random.default_rng(0)
LENGTHS = np.concatenate([rng.integers(3, 8, (20, 2)), rng.integers(9, 12, (20, 2))]).astype(np.int32)
DATASET = Dataset(rng.integers(4, 20, LENGTHS.sum()).astype(np.uint16), LENGTHS)
# Two shapes in turn, each with new rows every time: run as written, then captured, then replayed.
STEPS = [[Shard(DATASET, np.arange(start, start + 5) + 20 * long)] for start in range(0, 20, 5) for long in (0, 1)]
SMALL = {"embedding": 32, "hidden": 64, "layers": 1, "ensemble": 2, "epochs": 12}


def gpu_learner(network, recipe=RECIPE, dtype=torch.float32, **options):
    return GpuLearner(copy.deepcopy(network), recipe, dtype, Cluster(GPU), 0, DeviceDataset(DATASET, GPU), **options)


def take_steps(learner, first=0):
    losses = [learner.take_step(STEPS[step], step, 0.01 / (1 + step), Workers()) for step in range(first, len(STEPS))]
    learner.wait()
    return losses


@pytest.mark.parametrize("teacher_forcing", [1, 0])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.1)])
def test_values_and_gradients_are_the_cpus(random_network, variant, dtype, tolerance, teacher_forcing):
    tolerance *= 1 + variant.feed_forward  # rounding switches some ReLUs on or off
    if dtype == torch.bfloat16 and not teacher_forcing:
        teacher_forcing = 1 - 1e-9  # a step at a time, without the guesses that rounding would change
    arrays = Shard(DATASET, np.arange(15, 25)).arrays(rounded=False)

    def results(device, dtype):
        network = copy.deepcopy(random_network.members[0]).to(device, dtype)
        logits = network(*(torch.from_numpy(array).to(device) for array in arrays), teacher_forcing)
        gradients = torch.autograd.grad(logits.float().log_softmax(-1)[..., 5].sum(), list(network.parameters()))
        return logits.cpu().double(), torch.cat([gradient.flatten() for gradient in gradients]).cpu().double()

    for ours, theirs in zip(results(GPU, dtype), results("cpu", torch.float64), strict=True):
        assert (ours - theirs).norm() < tolerance * theirs.norm()


def test_replayed_steps_are_the_cpus_steps(random_network):
    on_gpu = gpu_learner(random_network.members[0])
    on_cpu = Learner(random_network.members[0], RECIPE, torch.float32, Cluster(torch.device("cpu")))
    assert take_steps(on_gpu)[1:] == pytest.approx(take_steps(on_cpu)[:-1], rel=1e-3)
    for vector, tolerance in [("weights", 2e-3), ("average", 2e-3), ("mean", 1e-4)]:
        assert_close(getattr(on_gpu.optimiser, vector).cpu(), getattr(on_cpu.optimiser, vector), atol=tolerance, rtol=0)


@pytest.mark.parametrize("teacher_forcing", [1, 0.5])
def test_graphs_draw_the_noise_of_each_step_afresh(random_network, teacher_forcing):
    for module in random_network.modules():
        if isinstance(module, noise.Dropout):
            module.p = 0.3
    recipe = replace(RECIPE, token_dropout=0.2, teacher_forcing=teacher_forcing)
    replayed, as_written = (
        take_steps(gpu_learner(random_network.members[0], recipe, torch.bfloat16, replay=replay))
        for replay in (True, False)
    )
    assert replayed == pytest.approx(as_written, rel=2e-3)
    other_seed = take_steps(gpu_learner(random_network.members[0], replace(recipe, seed=2), torch.bfloat16))
    assert replayed != pytest.approx(other_seed, rel=2e-3)


def test_a_step_never_waits_for_its_own_result(random_network):
    learner = gpu_learner(random_network.members[0], replace(RECIPE, teacher_forcing=0.5), torch.bfloat16)
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = [learner.take_step(shards, step, 0.01, Workers()) for step, shards in enumerate(STEPS)]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert np.isfinite(losses).all()


def test_divergence_is_reported(reversals):
    with pytest.raises(pairwright.PairwrightError, match="diverged"):
        pairwright.train(reversals, learning_rate=1e8, **SMALL)


@pytest.mark.parametrize("beam", [1, 4])
def test_answers_are_the_cpus(random_model, beam):
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefghijklmnop", k=draw.randint(1, 12))) for _ in range(30)]
    on_gpu, on_cpu = Model(random_model, LoadOptions(device="cuda")), Model(random_model, LoadOptions(engine="torch"))
    assert on_gpu.predict(words, beam=beam) == on_cpu.predict(words, beam=beam)
    for ask in (lambda model: model.nbest(words, beam), lambda model: model.sample(words, beam)):
        ours, theirs = ([answer for group in ask(model) for answer in group] for model in (on_gpu, on_cpu))
        assert [answer.text for answer in ours] == [answer.text for answer in theirs]
        assert [a.log_probability for a in ours] == pytest.approx([a.log_probability for a in theirs], abs=1e-3)


def at_step(monkeypatch, step, action):
    take_step = Trainer.take_step

    def watched(trainer, workers):
        if trainer.progress.steps == step:
            action()
        return take_step(trainer, workers)

    monkeypatch.setattr(Trainer, "take_step", watched)


def accuracy(folder, device, reversals):
    return pairwright.load(folder, device=device).evaluate(reversals[1800:]).accuracy


@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "auto")])
def test_a_run_resumes_and_predicts_on_the_other_device(reversals, tmp_path, monkeypatch, first, second):
    at_step(monkeypatch, 200, lambda: os.kill(os.getpid(), signal.SIGINT))
    stopped = pairwright.train(reversals[:1800], output=tmp_path, device=first, **SMALL)
    assert not stopped.info()["training"]["finished"]
    training = pairwright.train(reversals[:1800], output=tmp_path, device=second, resume=True, **SMALL).info()[
        "training"
    ]
    assert (training["finished"], training["device"]) == (True, second.replace("auto", "cuda"))
    assert min(accuracy(tmp_path, device, reversals) for device in ("cpu", "cuda")) > 90


def test_a_network_that_waits_for_the_gpu_still_trains(reversals):
    class Waiting(AttentionEncoder):
        def forward(self, src, lengths):
            assert lengths.min().item() > 0
            return super().forward(src, lengths)

    def network(source_size, target_size):
        decoder = AttentionDecoder(target_size, 32, 32, 64, 0, AdditiveAttention(64, 64))
        return Seq2Seq(Waiting(source_size, 32, 32, 64, 0), decoder)

    model = pairwright.train(reversals[:1800], network=network, epochs=8)
    assert model.evaluate(reversals[1800:]).accuracy > 80


@pytest.fixture
def fill_memory():
    """Lets torch take no more of the GPU than it is using."""

    def fill():
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(1e-9)

    yield fill
    torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.parametrize("step", [1, 3])
def test_full_memory_is_named_and_the_checkpoint_resumes(reversals, tmp_path, monkeypatch, fill_memory, step):
    options = SMALL | {"output": tmp_path, "checkpoint_every": "0.000001s"}
    with monkeypatch.context() as patch, pytest.raises(pairwright.PairwrightError, match="out of GPU memory"):
        at_step(patch, step, fill_memory)
        pairwright.train(reversals[:1800], **options)
    assert (tmp_path / CHECKPOINT).exists()
    torch.cuda.set_per_process_memory_fraction(1.0)
    pairwright.train(reversals[:1800], resume=True, **options | {"checkpoint_every": "1m"})
    assert accuracy(tmp_path, "cpu", reversals) > 90


def test_full_memory_in_prediction_is_named(reverse_folder, fill_memory):
    model = pairwright.load(reverse_folder, device="cuda")
    fill_memory()
    with pytest.raises(pairwright.PairwrightError, match=r"out of GPU memory.*--batch-size"):
        model.predict(["abcdef"] * 10_000)
