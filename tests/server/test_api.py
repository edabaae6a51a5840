import html
import json
import re
import shlex
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import pairwise
from random import Random

import pytest
from fastapi import FastAPI
from hypothesis import given, settings
from hypothesis import strategies as st

from pairwright.errors import PairwrightError
from pairwright.server import create_app, messages


def test_concurrent_answers_are_those_of_predict(serve, reverse_model):
    client, random = serve(reverse_model), Random(1)
    texts = ["", *("".join(random.choices("abcdefgh", k=random.randint(3, 6))) for _ in range(60))]
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda text: client.post("/predict", json={"texts": [text]}).json(), texts)
    assert [reply["answers"][0][0]["text"] for reply in replies] == reverse_model.predict(texts)


def test_nbest_and_attention_are_those_of_the_python_api(serve, reverse_model):
    question = {"texts": ["abcd", "hgf"], "nbest": 3, "beam": 8, "attention": True}
    served = serve(reverse_model).post("/predict", json=question).json()["answers"]
    expected = reverse_model.nbest(question["texts"], 3, beam=8)
    assert served == json.loads(json.dumps(expected, default=asdict))
    assert served[0][0]["attention"]["source"][:4] == list("abcd")


def test_models_are_chosen_by_name(serve, shouter):
    client = serve({"a": shouter(mark="a"), "b": shouter("de", "en", mark="b", has_attention=False)})
    answer = {"text": "Xb", "log_probability": -1, "confidence": 0.5, "alignment": None, "attention": None}
    answer |= {"origin": "network", "doubts": []}
    assert client.post("/predict", json={"texts": ["x"], "model": "b"}).json() == {"model": "b", "answers": [[answer]]}
    for fields, message in [
        ({}, "one of: a, b"),
        ({"model": "c"}, "no model named 'c'"),
        ({"model": "b", "attention": True}, "has no attention"),
    ]:
        reply = client.post("/predict", json={"texts": ["x"], **fields})
        assert reply.status_code == 400 and message in reply.json()["error"]
    offer = client.get("/models").json()
    assert [(entry["name"], entry["source_language"]) for entry in offer["models"]] == [("a", None), ("b", "de")]
    assert offer["limits"]["max_beam"] == 100


def test_doubts_and_origin_come_with_each_answer(serve):
    question = {"texts": ["known", "odd", "refuse"], "strict": False}
    answers = [group[0] for group in serve().post("/predict", json=question).json()["answers"]]
    assert [(answer["text"], answer["origin"], answer["doubts"]) for answer in answers] == [
        ("KNOWN", "memory", []),
        ("ODD", "network", ["an odd word"]),
        ("", "network", ["no known tags"]),
    ]


def test_a_text_that_is_too_long_is_named(serve):
    reply = serve(max_length=5).post("/predict", json={"texts": ["a", "b" * 6, "c"]})
    assert reply.json()["error"].startswith("Characters in text 2: 6 is over")


@pytest.mark.parametrize("languages", [("ja", "pt-BR"), ()])
def test_the_references_examples_work_for_any_model(serve, shouter, languages):
    client = serve({"it's": shouter(*languages, features=["N"]), "other": shouter("fr", "ru")})
    shown = re.findall(r'<pre class="(command|reply)"[^>]*>(.*?)</pre>', client.get("/docs").text, re.DOTALL)
    replies = 0
    for (_, command), (kind, reply) in pairwise(shown):
        if kind == "reply":
            _, url, *body = shlex.split(html.unescape(command))
            real = client.post(url, content=body[1]) if body else client.get(url)
            assert (real.status_code, real.json()) == (200, json.loads(html.unescape(reply)))
            replies += 1
    assert replies == 6


def test_malformed_requests_say_what_is_wrong(serve):
    client = serve()
    for body, message in [
        (b"", "Invalid JSON"),
        (b"{}", "texts: Field required"),
        (b'{"texts": "abc"}', "texts: Input should be a valid array"),
        (b'{"texts": ["a", 1]}', "texts.1"),
        (b'{"texts": [], "beam": 0}', "beam"),
        (b'{"texts": [], "n_best": 2}', "n_best"),
        (b'{"texts": ["\\ud800"]}', "Invalid JSON"),
        (b'{"texts": ["\xff"]}', "Invalid JSON"),
        (b"[" * 100_000, "Invalid JSON"),
    ]:
        reply = client.post("/predict", content=body)
        assert reply.status_code == 400 and message in reply.json()["error"]
    assert client.post("/predict", json={"texts": []}).json()["answers"] == []
    assert client.get("/predict").json() == {"error": "Method Not Allowed"}


def test_no_json_causes_a_server_error(serve):
    client = serve()
    scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
    names = st.sampled_from(["texts", "beam", "nbest", "model", "attention", "q", "source", "format", "alternatives"])

    @settings(max_examples=60)
    @given(st.dictionaries(names, scalars | st.lists(scalars, max_size=2), max_size=2))
    def check(fields):
        for path, valid in [("/predict", {"texts": ["a"]}), ("/translate", {"q": "a", "target": "en"})]:
            assert client.post(path, content=json.dumps(valid | fields)).status_code in (200, 400, 413)

    check()


def test_each_limit_is_exact_and_refused_before_the_model_runs(serve, shouter):
    model = shouter()
    client = serve(model, max_items=3, max_length=20, max_beam=8, max_nbest=4, max_work=400)
    for option, at_limit, over in [
        ("--max-items", {"texts": ["a"] * 3}, {"texts": ["a"] * 4}),
        ("--max-length", {"texts": ["a" * 20]}, {"texts": ["a" * 21]}),
        ("--max-beam", {"beam": 8}, {"beam": 9}),
        ("--max-nbest", {"nbest": 4}, {"nbest": 5}),
        ("--max-work", {"texts": ["a" * 15] * 2, "beam": 8}, {"texts": ["a" * 15, "a" * 16], "beam": 8}),
    ]:
        model.calls.clear()
        reply = client.post("/predict", json={"texts": ["a"]} | over)
        assert reply.status_code == 413 and option in reply.json()["error"] and not model.calls
        assert client.post("/predict", json={"texts": ["a"]} | at_limit).status_code == 200


def test_attention_maps_are_limited(serve):
    client = serve()
    assert client.post("/predict", json={"texts": ["a" * 4000]}).status_code == 200
    assert client.post("/predict", json={"texts": ["a" * 4000], "attention": True}).status_code == 413


def test_body_size_is_limited_with_or_without_a_declared_length(serve):
    client = serve(max_body=100)
    body = b'{"texts": ["a"]}'.ljust(100)
    assert client.post("/predict", content=body).status_code == 200
    for content in (body + b" ", iter([body, b" "])):
        reply = client.post("/predict", content=content)
        assert reply.status_code == 413 and "--max-body" in reply.json()["error"]


@pytest.mark.parametrize(("length", "status"), [(10**12, b"413"), (10, b"408")])
def test_a_body_that_never_comes_is_not_waited_for(serve, monkeypatch, length, status):
    monkeypatch.setattr(messages, "BODY_SECONDS", 0.05)
    with socket.create_connection(("127.0.0.1", serve().base_url.port), timeout=20) as connection:
        connection.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % length)
        assert connection.recv(1000).split()[1] == status


def test_the_schema_describes_requests_and_replies(serve):
    schema = serve().get("/openapi.json").json()
    assert set(schema["paths"]) == {
        "/predict",
        "/models",
        "/fill",
        "/translate",
        "/languages",
        "/frontend/settings",
        "/health",
    }
    body = schema["paths"]["/predict"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert body["required"] == ["texts"]
    assert "confidence" in schema["components"]["schemas"]["Answer"]["properties"]


def test_requests_never_reach_an_opentelemetry_exporter(serve, monkeypatch):
    trace = pytest.importorskip("opentelemetry.trace")
    tracers = []

    class Exporter(trace.NoOpTracerProvider):
        def get_tracer(self, *arguments, **keywords):
            tracers.append(arguments)
            return trace.NoOpTracer()

    monkeypatch.setattr(trace, "get_tracer_provider", Exporter)
    assert serve().post("/translate?q=secret&target=en").json()["translatedText"] == "SECRET"
    assert not tracers


def test_the_app_can_be_mounted_in_another(serve):
    def mounted(app):
        site = FastAPI()
        site.mount("/mt", app)
        return site

    client = serve(wrap=mounted)
    assert client.post("/mt/predict", json={"texts": ["a"]}).json()["answers"][0][0]["text"] == "A"
    reference = client.get("/mt/docs").text
    assert f"curl {client.url}/mt/predict" in reference and "MONTAG" in reference


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_queue": 0}, "--max-queue must be 1 or more"),
        ({"max_beam": 10**6}, "at most"),
        ({"allow_origin": ["example.org"]}, "not an origin"),
        ({"allow_origin": "https://example.org/"}, "https://example.org/ is not an origin"),
        ({"allow_host": ["example.org:80"]}, "not a host name"),
        ({"languages": ["de"]}, "Write de:en"),
        ({"languages": ["other=de:en"]}, "these names: model"),
    ],
)
def test_wrong_options_are_explained(shouter, options, message):
    with pytest.raises(PairwrightError, match=message):
        create_app(shouter(), **options)
