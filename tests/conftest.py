import random
from typing import NamedTuple

import pytest
import torch
from hypothesis import settings

import pairwright
from pairwright.cli import main
from pairwright.config import Architecture
from pairwright.files import Pair
from pairwright.nn.build import build
from pairwright.text.protection import Protection
from pairwright.text.task import Task
from pairwright.text.tokenizer import Tokenizer
from pairwright.text.transform import Transform
from pairwright.text.vocabulary import Vocabulary
from pairwright.training.assembly import assemble

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reversals():
    """2,000 different strings with their reversals. `reverse_model` is trained on the first 1,800, with no memory."""
    rng = random.Random(0)
    words = dict.fromkeys("".join(rng.choices("abcdefgh", k=rng.randint(2, 6))) for _ in range(4000))
    return [(word, word[::-1]) for word in words][:2000]


@pytest.fixture(scope="session")
def reverse_folder(tmp_path_factory, reversals):
    folder = tmp_path_factory.mktemp("models") / "reverse"
    size = {"embedding": 32, "hidden": 64, "layers": 1, "ensemble": 1}
    pairwright.train(reversals[:1800], output=folder, epochs=12, threads=1, memory=False, **size)
    return folder


@pytest.fixture(scope="session")
def reverse_model(reverse_folder):
    return pairwright.load(reverse_folder)


@pytest.fixture(scope="session")
def remembering_folder(tmp_path_factory, reversals):
    """A barely trained model with a memory of the first 50 reversals."""
    folder = tmp_path_factory.mktemp("models") / "remembering"
    pairwright.train(reversals[:50], output=folder, epochs=1, threads=1, hidden=16, ensemble=1)
    return folder


@pytest.fixture
def fresh_home(tmp_path_factory, monkeypatch):
    """Programs that the test starts have a new user's environment, and must leave no device id in the home folder."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    # ONNX Runtime also stays quiet where it sees signs of continuous integration.
    for name in ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME", "CI", "GITHUB_ACTIONS", "TF_BUILD"):
        monkeypatch.delenv(name, raising=False)
    yield home
    assert [path for path in home.rglob("*") if "matplotlib" not in path.parts and not path.is_dir()] == []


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


VARIANTS = {
    "lstm": {"arch": "lstm", "encoder_layers": 2, "decoder_layers": 2},
    "gru": {"arch": "gru"},
    "attention": {"arch": "attention"},
    "deep-copy": {"arch": "attention", "encoder_layers": 2, "decoder_layers": 2, "copy": True, "feed_forward": True},
    "monotonic": {"arch": "attention", "attention": "monotonic", "decoder_layers": 2, "copy": True, "members": 2},
    "additive": {"arch": "attention", "attention": "additive", "copy": True, "embedding": 12},
    "ensemble": {"arch": "attention", "members": 2},
    "classic-lstm": {"arch": "lstm", "classic": True, "encoder_layers": 2, "decoder_layers": 2},
    "classic-gru": {"arch": "gru", "classic": True},
    "classic-attention": {"arch": "attention", "classic": True, "attention": "additive"},
}


@pytest.fixture(params=VARIANTS)
def variant(request):
    """Each kind of network, with 20 tokens a side."""
    defaults = {"classic": False, "source_size": 20, "target_size": 20, "embedding": 16, "hidden": 16}
    return Architecture(**defaults | VARIANTS[request.param])


@pytest.fixture
def random_network(variant):
    """With weights large enough that every part of it matters."""
    torch.manual_seed(0)
    network = build(variant).eval()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return network


@pytest.fixture
def random_model(variant, random_network):
    """The stored form of `random_network`, over the letters a to p."""
    letters = Tokenizer("char", tuple("abcdefghijklmnop"))
    vocabulary = Vocabulary(letters, letters, shared=variant.copy, start_token=variant.classic)
    transform = Transform(Task(kind="words", length_ratio=0.5), vocabulary, Protection("abcdefghijklmnop"))
    return assemble(random_network, variant, transform, [Pair("abcdefgh", "ponmlkji"), Pair("ijklmnop", "hgfedcba")])
