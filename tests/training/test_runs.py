"""A run is never lost, and never destroys an earlier one."""

import errno
import logging
import os
import re
import shutil
import signal
import socket
import tempfile
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import Mock

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import pairwright
from pairwright import PairwrightError
from pairwright.files import open_corpus
from pairwright.files.writing import UNFINISHED
from pairwright.storage.folder import CHECKPOINT, WEIGHTS
from pairwright.training import checkpoint, finishing
from pairwright.training.trainer import Member, Trainer


def weights(model):
    return model.stored.files[WEIGHTS]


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


@pytest.fixture
def good(reverse_folder, tmp_path):
    """A folder with a good model in it."""
    return shutil.copytree(reverse_folder, tmp_path / "m")


@pytest.fixture
def spare(tmp_path, monkeypatch):
    """Where temporary folders are made."""
    monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(dir=tmp_path))
    return Path(tempfile.gettempdir())


@pytest.mark.parametrize(("rate", "epochs"), [(1e6, 2), (4, 1), (4, 20), (1e-9, 6)])
def test_a_run_no_better_than_guessing_fails_and_harms_nothing(rate, epochs, pairs_file, good, reverse_model, tiny):
    with pytest.raises(PairwrightError, match=r"(diverged|guessing).* unchanged.* without --learning-rate"):
        pairwright.train(pairs_file, output=good, overwrite=True, **tiny | {"learning_rate": rate, "epochs": epochs})
    assert weights(pairwright.load(good)) == weights(reverse_model)


def test_an_honest_run_that_is_too_short_to_learn_finishes_with_a_warning(tiny, caplog):
    model = pairwright.train([("ab", "ba"), ("cd", "dc"), ("ef", "fe")], **tiny | {"epochs": 1})
    assert model.info()["training"]["finished"]
    assert "too short" in caplog.text


@pytest.mark.parametrize("writes_left", [0, 1, 3, 5])
def test_a_full_disk_harms_nothing_and_loses_nothing(
    writes_left, pairs_file, good, reverse_model, tiny, spare, monkeypatch
):
    room, fsync = iter(range(writes_left)), os.fsync

    def fill_up(descriptor):
        if any(good.glob(f"{UNFINISHED}*")) and next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(PairwrightError, match=r"No space left.* --resume") as failure:
        patch.setattr(os, "fsync", fill_up)
        pairwright.train(pairs_file, output=good, overwrite=True, **tiny)
    assert weights(pairwright.load(good)) == weights(reverse_model)
    (folder,) = [good] if writes_left else spare.iterdir()
    assert str(folder) in str(failure.value).partition("safe")[2]
    monkeypatch.delattr(Trainer, "take_step")
    assert weights(pairwright.train(pairs_file, output=folder, resume=True, **tiny)) == weights(failure.value.model)


def test_a_checkpoint_that_cannot_be_written_does_not_end_the_run(pairs_file, tmp_path, tiny, monkeypatch, caplog):
    monkeypatch.setattr(checkpoint, "write_atomically", Mock(side_effect=PairwrightError("Cannot write.")))
    pairwright.train(pairs_file, output=tmp_path / "m", checkpoint_every="0.001s", **tiny)
    assert pairwright.load(tmp_path / "m").info()["training"]["finished"]
    assert caplog.text.count("Cannot write.") == 1


@pytest.mark.parametrize(
    ("stage", "error", "saved"),
    [
        ("tune", ValueError("odd"), True),
        ("tune", ValueError("odd"), False),
        ("assemble", MemoryError(), True),
        ("assemble", SystemExit(), True),  # as sudden as a kill
    ],
)
def test_a_failure_while_finishing_is_resumed_without_another_step(
    stage, error, saved, pairs_file, tmp_path, tiny, spare, monkeypatch
):
    whole, folder = pairwright.train(pairs_file, **tiny), tmp_path / "m"
    with monkeypatch.context() as patch, pytest.raises((PairwrightError, SystemExit)) as failure:
        patch.setattr(finishing, stage, Mock(side_effect=error))
        pairwright.train(pairs_file, output=folder if saved else None, **tiny)
    if not saved:
        (folder,) = spare.iterdir()
        assert f"output='{folder}', resume=True" in str(failure.value)
    if stage == "tune":
        assert weights(pairwright.load(folder) if saved else failure.value.model) == weights(whole)
    monkeypatch.delattr(Trainer, "take_step")
    resumed = pairwright.train(pairs_file, output=folder, resume=True, memory=False, **tiny)
    assert (weights(resumed), len(resumed.history)) == (weights(whole), len(whole.history))
    assert resumed.info()["development"]["loss"] == whole.info()["development"]["loss"]
    assert not (folder / CHECKPOINT).exists()


@pytest.mark.parametrize("kept", [0, -1])
def test_the_reported_loss_is_that_of_the_kept_weights(kept, pairs_file, tiny, monkeypatch, caplog):
    keep = Member.keep_unless_worse
    errors = iter(range(100, 1000, 50)[:: 1 if kept == 0 else -1])
    monkeypatch.setattr(Member, "keep_unless_worse", lambda member, *_: keep(member, next(errors), 0))
    caplog.set_level(logging.INFO)
    model = pairwright.train(pairs_file, **tiny)
    assert model.info()["development"]["loss"] == model.history[kept]["dev_loss"]
    assert re.search(r"Development accuracy [\d.]+ on 20 items \(95% interval [\d.]+ to [\d.]+\)", caplog.text)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ("RANK=1", None),
        ("RANK=junk LOCAL_WORLD_SIZE=0", None),
        ("WORLD_SIZE=2", None),
        ("RANK=3 WORLD_SIZE=1", None),
        ("RANK=1 WORLD_SIZE=2", "MASTER_ADDR is not set"),
        ("RANK=0 WORLD_SIZE=2 MASTER_ADDR=127.0.0.1", "MASTER_PORT is ''"),
        ("RANK=2 WORLD_SIZE=2", "RANK is '2'"),
        ("RANK=0 WORLD_SIZE=two", "WORLD_SIZE is 'two'"),
        ("RANK=0 WORLD_SIZE=2 LOCAL_WORLD_SIZE=0", "LOCAL_WORLD_SIZE is '0'"),
    ],
)
def test_stray_variables_of_torchrun_give_a_normal_run_or_a_message(variables, message, tmp_path, tiny, monkeypatch):
    for variable in variables.split():
        monkeypatch.setenv(*variable.split("="))
    with pytest.raises(PairwrightError, match=message) if message else nullcontext():
        pairwright.train([("ab", "ba"), ("cd", "dc")], output=tmp_path / "m", **tiny)
    assert (tmp_path / "m" / "model.json").exists() == (message is None)


@pytest.mark.parametrize(
    "option",
    [{"dropout": 0.0}, {"hidden": 8}, {"embedding": 8}, {"layers": 2}, {"attention": "dot"}, {"arch": "gru"}],
    ids=str,
)
def test_an_option_that_a_users_own_network_would_ignore_is_refused(option):
    with pytest.raises(PairwrightError, match=f"{next(iter(option))}= has no effect"):
        pairwright.train([("a", "b")], network=Mock(), **option)


def test_a_run_leaves_its_curve_card_and_logs_and_connects_to_nothing(pairs_file, tmp_path, tiny, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket.socket, "connect", connect := Mock(side_effect=OSError))
    model = pairwright.train(open_corpus(pairs_file), output="m", tensorboard="logs", **tiny)
    connect.assert_not_called()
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

    monkeypatch.setattr(Trainer, "take_step", fail)
    with pytest.raises(pairwright.PairwrightError, match=message):
        pairwright.train(pairs_file, **tiny)
