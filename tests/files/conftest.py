import logging

import pytest

from pairwright.config import ReadOptions
from pairwright.files import open_corpus


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")

    def write(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


@pytest.fixture(scope="session")
def corpus(write):
    return lambda name, content, **options: open_corpus(write(name, content), options=ReadOptions(**options))


@pytest.fixture(scope="session")
def read(corpus):
    """The pairs of a file with this name and content, as (source, target) or (source, target, features)."""
    return lambda *file, **options: [pair[: 3 if pair.tags else 2] for pair in corpus(*file, **options)]


@pytest.fixture
def notices(caplog, monkeypatch):
    """The log, even after a command run in this process has taken over the logger."""
    monkeypatch.setattr(logging.getLogger("pairwright"), "propagate", True)
    caplog.set_level("INFO", "pairwright")
    return caplog
