import random
from typing import NamedTuple

import pytest
from hypothesis import settings

import pairwright
from pairwright.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reversals():
    """2,000 different strings with their reversals. `reverse_model` is trained on the first 1,800."""
    rng = random.Random(0)
    words = dict.fromkeys("".join(rng.choices("abcdefgh", k=rng.randint(2, 6))) for _ in range(4000))
    return [(word, word[::-1]) for word in words][:2000]


@pytest.fixture(scope="session")
def reverse_folder(tmp_path_factory, reversals):
    folder = tmp_path_factory.mktemp("models") / "reverse"
    pairwright.train(
        reversals[:1800], output=folder, epochs=12, embedding=32, hidden=64, layers=1, ensemble=1, threads=1
    )
    return folder


@pytest.fixture(scope="session")
def reverse_model(reverse_folder):
    return pairwright.load(reverse_folder)


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run(capsys):
    """Run the command in this process."""

    def run(*arguments):
        capsys.readouterr()
        try:
            main([str(argument) for argument in arguments])
            code = 0
        except SystemExit as stop:
            code = stop.code or 0
        return Outcome(code, *capsys.readouterr())

    return run
