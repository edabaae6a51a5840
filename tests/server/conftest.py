import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import httpx
import pytest

from pairwright.answers import Answer, AttentionMap
from pairwright.errors import PairwrightError
from pairwright.server import create_app
from pairwright.server.listener import http_server, listen


class Shouter:
    """A scripted model: upper case outside tags, then `mark`, then one ! more for each lower rank.

    A call with a text that starts with "hold" lasts until `release` is set; "refuse" and "crash" make it fail.
    A text with "known" comes from memory, and one with "odd" has a doubt.
    """

    def __init__(self, source=None, target=None, *, mark="", features=(), has_attention=True, task="sentences"):
        self.task = task
        self.languages, self.mark, self.features, self.has_attention = (source, target), mark, features, has_attention
        self.calls = []
        self.holding, self.release = threading.Event(), threading.Event()

    def info(self):
        source, target = ({"language": language} for language in self.languages)
        facts = {"task": {"kind": self.task}, "arch": "gru", "parameters": 1234, "features": list(self.features)}
        return facts | {"source": source, "target": target}

    def nbest(self, texts, n=3, *, beam=None, attention=True, strict=True):
        texts = [text if isinstance(text, str) else "\t".join(filter(None, text)) for text in texts]
        self.calls.append(texts)
        if any(text.startswith("hold") for text in texts):
            self.holding.set()
            assert self.release.wait(20)
        if strict and "refuse" in texts:
            raise PairwrightError(f"Line {texts.index('refuse') + 1} has no tags.")
        if "crash" in texts:
            raise RuntimeError("private detail")
        return [[self._answer(text, rank, attention) for rank in range(n)] for text in texts]

    def _answer(self, text, rank, attention):
        if text == "refuse":
            return Answer("", 0.0, 0.0, doubts=("no known tags",))
        output = re.sub(r"(<[^<>]*>)|[^<]+", lambda match: match[1] or match[0].upper(), text) + self.mark + "!" * rank
        origin, doubts = "memory" if "known" in text else "network", ("an odd word",) if "odd" in text else ()
        answer = Answer(output, -1.0 - rank, 0.5 / (rank + 1), origin=origin, doubts=doubts)
        if not attention:
            return answer
        source, target = (re.findall(r" ?\S{1,5}", " " + side) for side in (text, output))  # subwords
        weights = [[float(i == j) for i in range(len(source))] for j in range(len(target))]
        alignment = [(i, i) for i in range(len(source))]
        return replace(answer, alignment=alignment, attention=AttentionMap(source, target, weights))


def _until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.002)


@pytest.fixture
def until():
    return _until


@pytest.fixture(scope="session")
def shouter():
    return Shouter


@pytest.fixture
def background():
    with ThreadPoolExecutor(16) as pool:
        yield pool.submit


@pytest.fixture(scope="session")
def start_server():
    """Starts a real server on loopback, and gives a client of it with `.url`, `.server`, `.thread` and `.batcher`."""
    clients = []

    def start(models=None, *, wrap=lambda app: app, port=0, **options):
        app = create_app(models or Shouter("de", "en"), **options)
        server, listener = http_server(wrap(app)), listen("127.0.0.1", port)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        _until(lambda: server.started)
        # Loading certificates, which plain HTTP never needs, would take longer than most tests.
        client = httpx.Client(base_url=url, trust_env=False, verify=False, timeout=20)
        client.url, client.server, client.thread, client.batcher = url, server, thread, app.state.batcher
        clients.append(client)
        return client

    yield start
    for client in clients:
        _stop(client)
    for client in clients:
        client.thread.join(20)


def _stop(client):
    """Does not wait: uvicorn takes 0.2 s to shut down."""
    client.close()
    client.server.should_exit = True


@pytest.fixture
def serve(start_server):
    """`start_server`, for one test."""
    with ExitStack() as stack:

        def start(*models, **options):
            client = start_server(*models, **options)
            stack.callback(_stop, client)
            return client

        yield start
