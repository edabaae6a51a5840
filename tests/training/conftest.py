import signal
import subprocess
import sys

import pytest

from pairwright.training.trainer import Trainer


@pytest.fixture
def tiny():
    """Options for a network that trains in a moment."""
    return {"embedding": 16, "hidden": 16, "layers": 1, "ensemble": 1, "epochs": 2, "threads": 1}


@pytest.fixture
def pairs_file(tmp_path, reversals):
    path = tmp_path / "pairs.tsv"
    path.write_text("".join(f"{source}\t{target}\n" for source, target in reversals[:500]))
    return path


@pytest.fixture
def start_training(pairs_file):
    """Start the command in another process, and wait until it has said that it is training."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "pairwright", "train", pairs_file, "--hidden=16", "--embedding=16", *arguments]
        process = subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True)
        started.append(process)
        assert any("loss" in line for line in process.stderr)
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def interrupt_at(monkeypatch):
    """Press Ctrl-C during each of the given steps."""
    take_step = Trainer.take_step

    def arrange(*steps):
        def interrupted(self, workers):
            if self.progress.steps in steps:
                signal.raise_signal(signal.SIGINT)
            return take_step(self, workers)

        monkeypatch.setattr(Trainer, "take_step", interrupted)

    return arrange
