import io
import logging
import math

import pytest

from pairwright.answers import Answer
from pairwright.config import ReadOptions
from pairwright.files import open_corpus
from pairwright.files.formats import find_filler
from pairwright.files.gaps import Wishes
from pairwright.files.lines import File
from pairwright.filling import fill_stream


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


@pytest.fixture(scope="session")
def fill_with(write):
    """The filled bytes and the counts. The model adds a `!`, remembers what is `known`, and doubts what is `unsure`."""

    def fill_with(name, content, translate="{}!".format, languages=(None, None)):
        def answer(source):
            origin = "memory" if "known" in source else "network"
            doubts = ("low confidence",) if "unsure" in source else ()
            return [Answer(translate(source), 0.0, 1.0, origin=origin, doubts=doubts)]

        info = {"source": {"language": languages[0]}, "target": {"language": languages[1]}, "features": ["X"]}
        output = io.BytesIO()
        counts = fill_stream(
            File(write(name, content), None), output, info, lambda asked: [answer(s) for s, _ in asked]
        )
        return output.getvalue(), counts

    return fill_with


def _shout(gap, nbest):
    """Capitals, and then the tags. A source with a question mark is doubtful; one with an @ is its own answer."""
    text = gap.source.removeprefix("@") if "@" in gap.source else gap.source.upper() + gap.tags
    doubts = ("low confidence",) if "?" in text else ()
    return [Answer(text + " x" * rank, math.log(0.5) * (rank + 1), 0.5, doubts=doubts) for rank in range(nbest)]


@pytest.fixture(scope="session")
def shouted(write):
    """The file, filled by a made-up model: as text if it was given as text."""

    def shouted(name, content, *, style=None, tagged=False, nbest=1, **options):
        file, output = File(write(name, content), options.get("encoding")), io.BytesIO()

        def answer(gaps):
            return [[(gap.review or (lambda same: same))(each) for each in _shout(gap, nbest)] for gap in gaps]

        find_filler(file, Wishes(tagged, nbest, style))(file, ReadOptions(**options), answer, output)
        return output.getvalue().decode() if isinstance(content, str) else output.getvalue()

    return shouted
