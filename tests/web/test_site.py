import ast
import json
import re
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import pairwright
from pairwright.config import LoadOptions
from pairwright.model import Model

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
GUIDE = Path(__file__).parents[2] / "docs" / "guides" / "deployment.md"
NODE_MODULES = Path(sys.prefix) / "web" / "node_modules"
needs_runtime = pytest.mark.skipif(
    not (NODE_MODULES.exists() and shutil.which("node")), reason="needs onnxruntime-web, which make test gets with npm"
)


def install(site):
    """What `npm install` does, without the download."""
    (site / "node_modules").symlink_to(NODE_MODULES)
    subprocess.run(
        json.loads((site / "package.json").read_text())["scripts"]["postinstall"].split(), cwd=site, check=True
    )
    (site / "node_modules").unlink()


def in_node(site, expression):
    script = f"const model = await (await import('./pairwright.js')).load(); console.log(JSON.stringify({expression}));"
    return subprocess.run(["node", "--input-type=module", "-e", script], cwd=site, capture_output=True, text=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def tagged_model():
    words = [first + second + third for first in "bdg" for second in "aeiou" for third in "lmnr"]
    pairs = [(word, word + ending, tags) for word in words for ending, tags in [("s", "N;PL"), ("ed", "V;PST")]]
    pairs.append(("bad", "<b>worse</b>", "N;PL"))
    return pairwright.train(pairs, epochs=2, threads=1, embedding=16, hidden=16, ensemble=2)


@needs_runtime
def test_node_gives_the_answers_of_predict(reverse_model, reversals, tmp_path):
    reverse_model.export(web=tmp_path)
    assert "npm install" in in_node(tmp_path, "0").stderr
    install(tmp_path)
    words = [word for word, _ in reversals[-40:]] + ["ab-cd éf", "", "中"]
    done = in_node(tmp_path, f"await Promise.all([model.predict({words}), model.nbest({words}, 3)])")
    assert done.stderr == ""
    texts, lists = json.loads(done.stdout)
    assert texts == reverse_model.predict(words)
    expected = reverse_model.nbest(words, 3, attention=False)
    assert [len(found) for found in lists] == [len(answers) for answers in expected]
    # 8-bit rounding may swap two runners-up that are about as likely.
    assert [each["logProbability"] for found in lists for each in found] == pytest.approx(
        [each.log_probability for answers in expected for each in answers], abs=0.2
    )


@needs_runtime
@pytest.mark.parametrize("variant", ["lstm"], indirect=True)
def test_the_guides_program_runs_another_kind_of_network(random_model, tmp_path):
    model = Model(random_model, LoadOptions())
    model.export(web=tmp_path / "site")
    install(tmp_path / "site")
    (program,) = re.findall(r"```js\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)
    (tmp_path / "say.mjs").write_text(program)
    printed = subprocess.check_output(["node", tmp_path / "say.mjs"], text=True)
    assert ast.literal_eval(printed.splitlines()[0]) == model.predict(["bonjour", "chef"])


@needs_runtime
@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
def test_the_page_answers_with_nothing_from_elsewhere(tagged_model, tmp_path):
    tagged_model.export(web=tmp_path / "site")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url, requested, errors = f"http://127.0.0.1:{server.server_port}/site/", [], []
    with server, sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page = browser.new_page()
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        expect(page.get_by_role("status")).to_contain_text("npm install", timeout=15_000)
        install(tmp_path / "site")
        page.reload()
        page.get_by_label("Input").fill("bad")
        expect(page.get_by_role("status")).to_contain_text("has no tags", timeout=60_000)
        page.get_by_label("Tags").fill("pl;n")
        best = page.locator("td").first
        expect(best).to_have_text("<b>worse</b>", timeout=15_000)
        page.get_by_label("Input").fill("gumd")
        expect(best).to_have_text(tagged_model.predict([("gumd", "N;PL")])[0], timeout=15_000)
        server.shutdown()
    assert not errors
    assert all(address.startswith(url) for address in requested)


def test_a_later_export_keeps_what_the_user_added_or_changed(run, reverse_folder, tagged_model, tmp_path):
    tagged_model.export(web=tmp_path)
    assert len(list(tmp_path.glob("memory.*.bin"))) == 1
    mine = {tmp_path / name: b"mine" for name in ("index.html", "notes.txt", "search.0123456789ab.onnx")}
    for path, content in mine.items():
        path.write_bytes(content)
    assert "--overwrite" in run("export", reverse_folder, "--web", tmp_path).err
    outcome = run("export", reverse_folder, "--web", tmp_path, "--overwrite")
    assert (outcome.code, "Kept" in outcome.err) == (0, True)
    assert mine.items() <= contents(tmp_path).items()
    graph = json.loads((tmp_path / "rules.json").read_text("utf-8"))["files"]["graph"]
    assert {path.name for path in tmp_path.glob("*.*.*")} == {graph, "search.0123456789ab.onnx"}

    (tmp_path / "rules.json").write_text("{}")
    before = contents(tmp_path)
    assert (
        "rules.json is not as an export wrote it" in run("export", reverse_folder, "--web", tmp_path, "--overwrite").err
    )
    assert contents(tmp_path) == before


@pytest.mark.parametrize("destination", [".", "model", "model/model.json", "index.html", "index.html/site"])
def test_other_files_are_never_replaced(run, reverse_folder, tmp_path, destination):
    shutil.copytree(reverse_folder, tmp_path / "model")
    (tmp_path / "index.html").write_text("mine")
    before = contents(tmp_path)
    assert run("export", tmp_path / "model", "--web", tmp_path / destination, "--overwrite").code == 1
    assert contents(tmp_path) == before


def test_memory_can_be_left_out_and_a_glossary_is_not_lost_in_silence(run, tagged_model, tmp_path):
    tagged_model.save(tmp_path / "model")
    assert run("export", tmp_path / "model", "--web", tmp_path / "site", "--no-memory").code == 0
    assert not list(tmp_path.glob("site/memory*"))
    with pytest.raises(pairwright.PairwrightError, match="glossary"):
        pairwright.load(tmp_path / "model", glossary={"a": "b"}).export(web=tmp_path / "other")


@pytest.mark.parametrize("options", [[], ["-o", "a.onnx", "--web", "site"], ["-o", "a.onnx", "--no-memory"]])
def test_options_that_do_not_go_together_are_refused(run, reverse_folder, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    outcome = run("export", reverse_folder, *options)
    assert (outcome.code, "--web" in outcome.err, list(tmp_path.iterdir())) == (1, True, [])
