"""Workers are processes that come and go with the run."""

import os
import signal
import time
from pathlib import Path

import pytest
import torch

import pairwright
from pairwright import PairwrightError
from pairwright.storage.folder import WEIGHTS
from pairwright.training import workers as workers_module
from pairwright.training.forks import can_fork, shared
from pairwright.training.workers import start_workers

pytestmark = pytest.mark.skipif(not can_fork(), reason="workers are threads here")


def children(process):
    return Path(f"/proc/{process}/task/{process}/children").read_text().split()


class Tasks:
    def __init__(self):
        self.vector, self.parent = shared(torch.zeros(6)), os.getpid()
        self.unpicklable = lambda: None

    def mark(self, index):
        self.vector[index] = index
        return os.getpid()

    def fail(self, how):
        if os.getpid() != self.parent:
            os.kill(os.getpid(), how) if how else int("odd")


def test_six_workers_are_six_processes_that_write_to_one_vector():
    tasks, before = Tasks(), children(os.getpid())
    with start_workers(6, 6, [tasks]) as workers:
        assert len(set(workers.map(tasks.mark, range(6)))) == 6
        workers.map(tasks.fail, [signal.SIGINT, signal.SIGTERM] * 3)  # these are for the parent to act on
    assert tasks.vector.tolist() == list(range(6))
    assert children(os.getpid()) == before


@pytest.mark.parametrize(
    ("how", "error", "message"), [(0, RuntimeError, "ValueError.*odd"), (signal.SIGKILL, PairwrightError, "was killed")]
)
def test_a_workers_failure_is_raised_and_leaves_no_process(how, error, message):
    tasks, before = Tasks(), children(os.getpid())
    with pytest.raises(error, match=message), start_workers(3, 3, [tasks]) as workers:
        workers.map(tasks.fail, [how] * 3)
    assert children(os.getpid()) == before


@pytest.mark.parametrize("options", [{"batch_tokens": 1200}, {"ensemble": 3}], ids=str)
def test_processes_and_threads_give_the_same_weights_and_assessments(options, pairs_file, tiny, monkeypatch):
    options = tiny | {"threads": 3, "dropout": 0.3, "epochs": 1, "precision": "float32"} | options
    forked = pairwright.train(pairs_file, **options)
    monkeypatch.setattr(workers_module, "can_fork", lambda: False)
    threaded = pairwright.train(pairs_file, **options)
    assert forked.stored.files[WEIGHTS] == threaded.stored.files[WEIGHTS]
    assert [point["dev_loss"] for point in forked.history] == [point["dev_loss"] for point in threaded.history]


def test_the_workers_of_a_killed_run_end_by_themselves(start_training, tmp_path):
    def alive(worker):
        try:
            return Path(f"/proc/{worker}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False

    process = start_training("-o", tmp_path / "m", "--epochs=10", "--threads=3")
    workers = children(process.pid)
    assert len(workers) == 2
    process.kill()
    deadline = time.monotonic() + 30
    while any(map(alive, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.01)
