"""A run is never lost, and never destroys an earlier one."""

import errno
import os
import signal

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import pairwright
from pairwright import PairwrightError
from pairwright.storage.folder import CHECKPOINT, WEIGHTS
from pairwright.training.trainer import Trainer


def weights(model):
    return model.stored.files[WEIGHTS]


@pytest.fixture
def interrupt_at(monkeypatch):
    """Press Ctrl-C during each of the given steps."""
    take_step = Trainer._take_step

    def arrange(*steps):
        def interrupted(self, workers):
            if self.progress.steps in steps:
                signal.raise_signal(signal.SIGINT)
            return take_step(self, workers)

        monkeypatch.setattr(Trainer, "_take_step", interrupted)

    return arrange


@pytest.mark.parametrize(
    "options", [{}, {"threads": 2}, {"threads": 2, "ensemble": 2}, {"preset": "classic"}, {"precision": "float32"}]
)
def test_a_resumed_run_ends_with_the_same_weights_bit_for_bit(options, pairs_file, tmp_path, tiny, interrupt_at):
    options = tiny | {"epochs": 5} | options
    whole = pairwright.train(pairs_file, **options)
    interrupt_at(3, 16)
    for resume in (False, True):
        assert not pairwright.train(pairs_file, output=tmp_path / "m", resume=resume, **options).info()["training"][
            "finished"
        ]
        assert len(pairwright.load(tmp_path / "m").predict(["abc"])) == 1
    resumed = pairwright.train(pairs_file, output=tmp_path / "m", resume=True, **options)
    assert weights(resumed) == weights(whole) == weights(pairwright.load(tmp_path / "m"))
    assert not (tmp_path / "m" / CHECKPOINT).exists()


def test_a_run_with_muon_resumes_bit_for_bit(tmp_path, tiny, interrupt_at):
    pairs = [(str(number), str(number)[::-1]) for number in range(10_000, 12_500)]
    options = tiny | {"epochs": 1, "threads": 2, "ensemble": 2}
    whole = pairwright.train(pairs, **options)
    assert whole.info()["recipe"]["optimiser"] == "muon"
    interrupt_at(3)
    assert weights(pairwright.train(pairs, output=tmp_path / "m", **options)) != weights(whole)
    assert weights(pairwright.train(pairs, output=tmp_path / "m", resume=True, **options)) == weights(whole)


def test_another_seed_gives_other_weights(pairs_file, tiny):
    assert weights(pairwright.train(pairs_file, **tiny)) != weights(pairwright.train(pairs_file, seed=2, **tiny))


def test_resuming_refuses_what_has_changed(pairs_file, tmp_path, tiny, interrupt_at):
    interrupt_at(2)
    folder = tmp_path / "m"
    pairwright.train(pairs_file, output=folder, **tiny)
    with pytest.raises(PairwrightError, match="unfinished run"):
        pairwright.train(pairs_file, output=folder, **tiny)
    with pytest.raises(PairwrightError, match="--epochs was 2 and is now 3"):
        pairwright.train(pairs_file, output=folder, resume=True, **tiny | {"epochs": 3})
    pairs_file.write_text(pairs_file.read_text() + "ab\tba\n")
    with pytest.raises(PairwrightError, match="training data has changed"):
        pairwright.train(pairs_file, output=folder, resume=True, **tiny)
    content = (folder / CHECKPOINT).read_bytes()
    (folder / CHECKPOINT).write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    with pytest.raises(PairwrightError, match=r"checkpoint in .* is damaged"):
        pairwright.train(pairs_file, output=folder, resume=True, **tiny)


def test_an_interrupted_overwrite_keeps_the_finished_model(pairs_file, tmp_path, tiny, interrupt_at):
    first = pairwright.train(pairs_file, output=tmp_path / "m", **tiny)
    interrupt_at(2)
    pairwright.train(pairs_file, output=tmp_path / "m", overwrite=True, seed=2, **tiny)
    assert weights(pairwright.load(tmp_path / "m")) == weights(first)
    second = pairwright.train(pairs_file, output=tmp_path / "m", resume=True, seed=2, **tiny)
    assert weights(pairwright.load(tmp_path / "m")) == weights(second) != weights(first)
    assert len(list((tmp_path / "m").glob("weights.*"))) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_a_run_that_resumes_and_a_live_run_is_not_joined(
    number, start_training, run, pairs_file, tmp_path
):
    flags = ["-o", tmp_path / "m", "--epochs=6", "--threads=1", "--checkpoint-every=0.001s"]
    process = start_training(*flags)
    process.send_signal(signal.SIGSTOP)
    assert "Another run is writing" in run("train", pairs_file, *flags, "--overwrite").err
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    assert process.wait() == (-number if number == signal.SIGKILL else 128 + number)
    assert run("info", tmp_path / "m").code == (number == signal.SIGKILL)
    outcome = run("train", pairs_file, "--hidden=16", "--embedding=16", *flags, "--resume")
    assert (outcome.code, "resuming at" in outcome.err) == (0, True)


def test_divergence_is_named_and_harms_nothing(pairs_file, tmp_path, tiny):
    first = pairwright.train(pairs_file, output=tmp_path / "m", **tiny)
    with pytest.raises(PairwrightError, match=r"diverged .* --learning-rate"):
        pairwright.train(pairs_file, output=tmp_path / "m", overwrite=True, learning_rate=1e6, **tiny)
    assert weights(pairwright.load(tmp_path / "m")) == weights(first)


@pytest.mark.parametrize("writes_left", [1, 3, 5])
def test_a_full_disk_is_named_and_harms_nothing(writes_left, pairs_file, tmp_path, tiny, monkeypatch):
    first = pairwright.train(pairs_file, output=tmp_path / "m", **tiny)
    room = iter(range(writes_left))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(PairwrightError, match="No space left on device"):
        pairwright.train(pairs_file, output=tmp_path / "m", overwrite=True, seed=2, **tiny)
    assert weights(pairwright.load(tmp_path / "m")) == weights(first)


def test_a_run_leaves_its_curve_card_and_logs(pairs_file, tmp_path, tiny):
    model = pairwright.train(pairs_file, output=tmp_path / "m", tensorboard=str(tmp_path / "logs"), **tiny)
    assert {"README.md", "curve.svg", "history.csv", "model.json"} <= {path.name for path in (tmp_path / "m").iterdir()}
    logged = [event.value for event in EventAccumulator(str(tmp_path / "logs")).Reload().Scalars("dev_loss")]
    assert logged == pytest.approx([point["dev_loss"] for point in model.history])


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (MemoryError(), "out of memory"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes"), "out of memory"),
        (RuntimeError("CUDA error: out of memory"), "out of GPU memory"),
        (
            RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
            "out of GPU memory",
        ),
    ],
)
def test_full_memory_is_named(error, message, pairs_file, tiny, monkeypatch):
    def fail(*_):
        raise error

    monkeypatch.setattr(Trainer, "_take_step", fail)
    with pytest.raises(pairwright.PairwrightError, match=message):
        pairwright.train(pairs_file, **tiny)
