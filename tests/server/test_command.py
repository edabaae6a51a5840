import re
import signal
import socket
import subprocess
import sys

import httpx
from fastapi.testclient import TestClient


def test_the_command_serves_named_models_and_stops_on_ctrl_c(reverse_folder, reverse_model):
    models = [reverse_folder, f"second={reverse_folder}"]
    command = [sys.executable, "-m", "pairwright", "serve", *models, "--port", "0", "--languages", "second=de:en"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            with httpx.Client(base_url=url, trust_env=False, timeout=20) as client:
                names = [entry["name"] for entry in client.get("/models").json()["models"]]
                reply = client.post("/translate", json={"q": "abcd", "source": "de", "target": "en"}).json()
                assert client.post("/predict", json={"texts": ["abЖ"], "model": "second"}).status_code == 200
            server.send_signal(signal.SIGINT)
            assert (server.wait(20), server.stderr.read()) == (0, "")
        finally:
            server.kill()
    assert names == [reverse_folder.name, "second"]
    assert [reply["translatedText"]] == reverse_model.predict(["abcd"])


def test_each_model_gets_its_own_glossary_and_memory_can_be_off(
    run, remembering_folder, reversals, tmp_path, monkeypatch
):
    apps, known = [], reversals[0][0]
    monkeypatch.setattr("pairwright.cli.serve.run", lambda app, _: apps.append(app))
    (glossary := tmp_path / "own.tsv").write_text("abcdefgh\tmine\n")

    def origins(model, *arguments):
        assert run("serve", "--port", "0", *arguments).code == 0
        with TestClient(apps.pop()) as client:
            reply = client.post("/predict", json={"texts": ["abcdefgh", known], "model": model})
        return [best["origin"] for best, *_ in reply.json()["answers"]]

    two = [f"a={remembering_folder}", f"b={remembering_folder}", "--glossary", f"b={glossary}"]
    assert origins("a", *two) == ["network", "memory"]
    assert origins("b", *two) == ["glossary", "memory"]
    assert origins(None, remembering_folder, "--glossary", glossary, "--no-memory") == ["glossary", "network"]


def test_a_port_in_use_is_explained(run, reverse_folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", reverse_folder, "--port", str(taken.getsockname()[1]))
    assert result.code == 1 and "already in use" in result.err and "--port" in result.err


def test_other_mistakes_are_explained(run, reverse_folder, tmp_path):
    for arguments, message in [
        ([reverse_folder, reverse_folder], "would both be served as"),
        ([reverse_folder, f"b={reverse_folder}", "--glossary", "terms.csv"], "does not say which model it is for"),
        ([f"a={reverse_folder}", "--glossary", "a=one.csv", "--glossary", "two.csv"], "a has two glossaries"),
        ([reverse_folder, "--port", "70000"], "--port must be"),
        ([tmp_path / "missing", "--port", "0"], "missing"),
        (["--port", "0"], "MODEL"),
    ]:
        result = run("serve", *arguments)
        assert result.code != 0 and message in result.err
