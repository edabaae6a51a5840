"""The install for prediction alone, and that no install sends anything off the machine."""

import inspect
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import pairwright.reports
import pairwright.server

ROOT = Path(__file__).parent.parent
WHOLE, SMALL = (
    tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
    for folder in (ROOT, ROOT / "packaging/predict")
)
(TOOLS,) = SMALL["optional-dependencies"].values()
PRELUDE = """
import os, sys

def watch(event, arguments):
    too_early = event == "import" and arguments[0] == "onnxruntime" and not os.environ.get("ORT_DISABLE_TELEMETRY")
    if too_early or event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print(event, arguments[0], file=sys.stderr)
        os._exit(3)

class Lacking:
    def find_spec(name, *_):
        if name in lacking:
            raise ModuleNotFoundError(name=name)

model, old_model, pairs, *lacking = sys.argv[1:]
sys.addaudithook(watch)
sys.meta_path.insert(0, Lacking)
"""


@pytest.fixture
def run_script(reverse_folder, tmp_path, fresh_home):
    """Runs a program that cannot import torch, nor the `lacking` requirements. It ends at any use of the network."""

    def run_script(script, lacking):
        (tmp_path / "pairs.tsv").write_text("abc\tcba\n")
        (tmp_path / "words.txt").write_text("abc\n")
        modules = ["torch", *(re.split("[<>;]", requirement)[0].replace("-", "_") for requirement in lacking)]
        arguments = [reverse_folder, ROOT / "tests/fixtures/format-1/model", "pairs.tsv", *modules]
        done = subprocess.run([sys.executable, "-c", PRELUDE + script, *arguments], cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode(), done.stderr.decode()

    return run_script


def test_the_two_installs_differ_only_in_torch_and_in_what_is_optional():
    (torch,) = set(WHOLE["dependencies"]) ^ {*SMALL["dependencies"], *TOOLS}
    assert torch.startswith("torch")
    assert SMALL["version"] == WHOLE["version"] + "+predict"
    assert all(SMALL[key] == WHOLE[key] for key in ("name", "license", "requires-python", "scripts"))


def test_the_command_predicts_and_exports_alone_and_says_what_the_rest_needs(run_script):
    script = """
from contextlib import suppress
from pairwright.cli import main
for command in (["predict", model, "words.txt"], ["score", model, pairs], ["info", model], ["info", old_model]):
    main(command)
main(["export", model, "-o", "model.onnx"])
main(["export", old_model, "--web", "site"])
for command in (["train", pairs, "-o", "new"], ["serve", model], ["evaluate", model, pairs]):
    with suppress(SystemExit):
        main(command)
"""
    out, err = run_script(script, TOOLS)
    assert out.count("Parameters") == 2
    assert all(re.match(r"pairwright: .* needs the package .*`pip install \.`", line) for line in err.splitlines()[-3:])


def test_the_library_predicts_alone_and_says_what_the_rest_needs(run_script, reverse_model):
    script = """
import pairwright
loaded = pairwright.load(model)
print(*loaded.predict(["abc"]), len(pairwright.load(old_model).predict([("Ein Hund. Ein Mann.", "V")])))
for call in (lambda: pairwright.train(pairs), lambda: pairwright.compare, lambda: loaded.save("copy")):
    try:
        call()
    except pairwright.PairwrightError as error:
        print(error)
"""
    answers, *refusals = run_script(script, TOOLS)[0].splitlines()
    assert answers == f"{reverse_model.predict(['abc'])[0]} 1"
    assert ["pip install" in refusal for refusal in refusals] == [True] * 3


def test_only_training_needs_torch(run_script):
    script = """
from contextlib import suppress
from pairwright.cli import main
import pairwright.server
pairwright.server.create_app(pairwright.load(model))
main(["evaluate", model, pairs, "--report", "report.html"])
with suppress(SystemExit):
    main(["train", pairs, "-o", "new"])
"""
    assert run_script(script, [])[1].splitlines()[-1].startswith("pairwright: Training needs the package torch")


def test_public_signatures_can_be_inspected():
    """Python evaluates annotations when they are asked for, and some of their names are imported for mypy alone."""
    public = [
        getattr(module, name)
        for module in (pairwright, pairwright.reports, pairwright.server)
        for name in module.__all__
    ]
    methods = [member for each in public if inspect.isclass(each) for member in vars(each).values()]
    signatures = [inspect.signature(each) for each in public + methods if inspect.isfunction(each)]
    assert inspect.signature(pairwright.Model.evaluate) in signatures
