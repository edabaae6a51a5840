import subprocess
import sys

import pytest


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
