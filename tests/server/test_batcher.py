import json
import socket

import httpx
import pytest

from pairwright.server.batcher import BATCH_WORK


def ask(client, *texts, **fields):
    return client.post("/predict", json={"texts": texts, **fields})


def best(reply):
    return [answers[0]["text"] for answers in reply.json()["answers"]]


@pytest.fixture
def model(shouter, serve, background):
    model = shouter()
    yield model
    model.release.set()


@pytest.fixture
def line_up(background, until):
    """Sends requests so that the server admits them in order, and gives the futures of their replies."""

    def send(client, model, held, *questions):
        replies = [background(ask, client, *held)]
        assert model.holding.wait(20)
        for question in questions:
            replies.append(background(client.post, "/predict", json=question))
            until(lambda: client.batcher.requests == len(replies))
        return replies

    return send


def test_waiting_requests_with_the_same_settings_share_a_call(serve, model, line_up):
    questions = {"texts": ["a"]}, {"texts": ["wide"], "beam": 9}, {"texts": ["b", "c"]}
    replies = line_up(serve(model), model, ["hold"], *questions)
    model.release.set()
    assert [best(reply.result()) for reply in replies] == [["HOLD"], ["A"], ["WIDE"], ["B", "C"]]
    assert model.calls == [["hold"], ["a", "b", "c"], ["wide"]]


def test_a_bad_request_fails_alone(serve, model, line_up, caplog):
    questions = ({"texts": [text]} for text in ["a", "refuse", "b", "crash", "c"])
    _, *replies = line_up(serve(model), model, ["hold"], *questions)
    model.release.set()
    a, refused, b, crashed, c = (reply.result() for reply in replies)
    assert model.calls[1] == ["a", "refuse", "b", "crash", "c"]
    assert best(a) + best(b) + best(c) == ["A", "B", "C"]
    assert (refused.status_code, refused.json()) == (400, {"error": "Line 1 has no tags."})
    assert crashed.status_code == 500 and "private detail" not in crashed.text
    assert "private detail" in caplog.text


def test_a_refusal_counts_lines_from_the_start_of_the_request(serve):
    assert ask(serve(), *["a"] * 4999, "refuse").json() == {"error": "Line 5000 has no tags."}


def test_a_small_request_is_answered_while_a_huge_one_runs(serve, model, line_up):
    client, texts = serve(model), ["hold", *(f"text {number}" for number in range(5000))]
    (huge,) = line_up(client, model, texts)
    assert best(ask(client, "small")) == ["SMALL"] and not huge.done()
    model.release.set()
    assert best(huge.result()) == [text.upper() for text in texts]
    assert max(sum(len(text) + 10 for text in call) * 5 for call in model.calls) <= BATCH_WORK


def test_large_requests_take_turns(serve, model, line_up):
    replies = line_up(serve(model), model, ["hold", *["first"] * 5000], {"texts": ["second"] * 500})
    model.release.set()
    assert [reply.result().status_code for reply in replies] == [200, 200]
    assert "second" in model.calls[1] and "first" in model.calls[-1]


def test_a_full_queue_is_refused_at_once_and_recovers(serve, model, line_up):
    client = serve(model, max_queue=2)
    replies = line_up(client, model, ["hold"], {"texts": ["a"]})
    refused = ask(client, "b")
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert client.get("/health").status_code == 200
    model.release.set()
    assert [reply.result().status_code for reply in replies] == [200, 200]
    assert best(ask(client, "b")) == ["B"]


def test_queued_work_is_limited_without_shutting_out_small_requests(serve, model, line_up):
    client, large = serve(model, max_work=10_000), "x" * 1990
    line_up(client, model, ["hold" + large[4:]], *[{"texts": [large]}] * 9)
    assert ask(client, large).status_code == 503
    assert best(ask(client, "small")) == ["SMALL"]
    model.release.set()


def post_and_stay(client, path, fields):
    body = json.dumps(fields).encode()
    connection = socket.create_connection(("127.0.0.1", client.base_url.port))
    connection.sendall(b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % (path, len(body)) + body)
    return connection


def test_work_stops_when_the_client_leaves(serve, model, until):
    client = serve(model)
    with post_and_stay(client, b"/predict", {"texts": ["hold", *["more"] * 9000]}):
        assert model.holding.wait(20)
    until(lambda: client.batcher.requests == 0)
    model.release.set()
    assert ask(client, *["next"] * 100).status_code == 200
    assert model.calls[1:] == [["next"] * 100]


@pytest.mark.parametrize("count", [1, 250])
def test_waiting_requests_whose_clients_left_are_dropped(serve, model, line_up, until, count):
    client, texts = serve(model), ["left"] * count
    (held,) = line_up(client, model, ["hold"] * count)
    connections = [post_and_stay(client, b"/predict", {"texts": texts}) for _ in range(3)]
    connections.append(post_and_stay(client, b"/translate", {"q": texts, "target": "en"}))
    until(lambda: client.batcher.requests == 5)
    for connection in connections:
        connection.close()
    until(lambda: client.batcher.requests == 1)
    model.release.set()
    assert held.result().status_code == ask(client, *["next"] * count).status_code == 200
    assert not any("left" in call for call in model.calls)


def test_shutdown_finishes_what_is_in_flight(serve, model, line_up, until):
    client = serve(model)
    replies = line_up(client, model, ["hold"], {"texts": ["queued"]})
    client.server.should_exit = True
    until(lambda: not client.server.servers[0].is_serving())
    with pytest.raises(httpx.TransportError):
        client.get("/health")
    model.release.set()
    assert [best(reply.result()) for reply in replies] == [["HOLD"], ["QUEUED"]]
