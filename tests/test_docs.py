"""The guides' commands and programs are run as written, on small made-up files and with one epoch of training."""

import os
import random
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import pairwright
from pairwright.files import open_corpus

ROOT = Path(__file__).parent.parent
GUIDES = ["translation", "pronunciation", "inflection", "deployment", "own-modules"]  # later ones use earlier models
TAUGHT = ["few-pairs", "small-model"]
FILLED = {  # a file that each guide writes, and the pairs that it then holds
    "spreadsheet": ("filled.xlsx", 40),
    "catalogue": ("de.filled.po", 32),
    "lexicon": ("complete.dict", 43),
    "lemmas": ("lemmatised.conllu", 9),
}


@pytest.fixture(scope="module")
def workplace(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("guides"), random.Random(0)
    nouns = [("Hund", "dog", "狗"), ("Mann", "man", "人"), ("Vogel", "bird", "鸟"), ("Bär", "bear", "熊")]
    verbs = [("rennt", "runs", "在跑"), ("isst", "eats", "在吃"), ("singt", "sings", "在唱歌")]
    rows = [(rng.choice(nouns), rng.choice(verbs), rng.choice(nouns), rng.choice(verbs)) for _ in range(200)]
    de, en, zh = (
        [pattern.format(*(word[side] for word in row)) for row in rows]
        for side, pattern in enumerate(["Ein {} {}, ein {} {}.", "A {} {}, a {} {}.", "{}{}，{}{}。"])
    )
    words = ["".join(rng.choices("bonjurchiesafg", k=6)) for _ in range(200)]
    endings = {"te": "V;PST;3;SG", "e": "V;PRS;1;SG"}
    forms = [f"{word}en\t{word}{end}\t{tags}" for word in words for end, tags in endings.items()]
    files = {
        "train.de": de,
        "train.en": en,
        "test.de": de[:20],
        "test.en": en[:20],
        "text.de": [line.replace(",", " und") for line in de[:40]],
        "text.en": [line.replace(",", " and") for line in en[:40]],
        "words.txt": [word[::-1] for word in words[:40]],
        "manuals.tsv": list(map("{}\t{}".format, de, en, strict=True)),
        "cmn.txt": list(map("{}\t{}\tCC-BY 2.0 (France) Attribution: tatoeba.org #1".format, en, zh, strict=True)),
        "lexicon.tsv": [f"{word}\t{' '.join(word.upper())}" for word in words[:180]],
        "lexicon-test.tsv": [f"{word}\t{' '.join(word.upper())}" for word in words[180:]],
        "forms.tsv": forms[:100],
        "forms-test.tsv": forms[100:120],
        "languages.tsv": [f"{word}\t{word}s\t{rng.choice(['fr', 'de'])}" for word in words[:50]],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines), "utf-8")
    return folder


def shell(line):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.Popen(["bash", "-o", "pipefail", "-c", line], env=environment, stderr=subprocess.PIPE, text=True)


def run_command(line, run, *size):
    if re.match("pairwright (train|compare|fill|evaluate)", line) and not re.search("[|<>]", line):
        trains = not re.search("pairwright evaluate|--model", line)
        budget = ["--epochs=1", "--threads=1", *size] if trains else []
        outcome = run(*shlex.split(re.sub(r" --time \w+", "", line))[1:], *budget)
        assert outcome.code == 0, outcome.err
    elif line.startswith("pairwright serve"):
        with shell("exec " + line.replace("5000", "0")) as server:
            assert any("http://127.0.0.1" in said for said in server.stderr)
            server.terminate()
    else:
        with shell(line) as process:
            said = process.stderr.read()
            assert process.wait() == 0, said


def blocks_of(guide):
    text = (ROOT / "docs" / "guides" / f"{guide}.md").read_text("utf-8")
    return re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)


def test_every_guide_is_run():
    assert {page.stem for page in ROOT.glob("docs/guides/*.md")} == {*GUIDES, *TAUGHT, *FILLED}


@pytest.mark.parametrize("guide", FILLED)
def test_a_guide_to_filling_leaves_no_gap(guide, tmp_path, run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(ROOT / "tests" / "guides" / f"{guide}.py")["write_files"](tmp_path)
    for language, block in blocks_of(guide):
        if language == "python":
            exec(block, {})
        else:
            for line in block.splitlines():
                run_command(line, run, "--hidden=32", "--ensemble=1")
    name, rows = FILLED[guide]
    Path(name).write_bytes(Path(name).read_bytes().replace(b"#, fuzzy,", b"#,"))  # as a translator accepts them
    assert len(list(open_corpus(name))) == rows


@pytest.mark.parametrize(("guide", "model"), list(zip(TAUGHT, ["few", "small"], strict=True)))
def test_a_guide_to_unpaired_text_learns_from_it(guide, model, workplace, run, monkeypatch):
    monkeypatch.chdir(workplace)
    for language, block in blocks_of(guide):
        if language == "python":
            exec(block, {})
        else:
            for line in block.splitlines():
                run_command(line, run, *([] if "--hidden" in line else ["--hidden=32", "--embedding=32"]))
    assert pairwright.load(model).info()["data"]["model_labelled"] > 0


def test_the_guides_run(workplace, run, monkeypatch, fresh_home):
    monkeypatch.chdir(workplace)
    printed = []
    for guide in GUIDES:
        for language, block in blocks_of(guide):
            if language == "sh":
                for line in block.splitlines():
                    run_command(line, run)
            elif guide == "deployment":
                alone = "import sys; sys.modules['pairwright'] = sys.modules['torch'] = None\n" + block
                assert block.index('["ORT_DISABLE_TELEMETRY"] = "1"') < block.index("import onnxruntime")
                printed.append(subprocess.check_output([sys.executable, "-X", "utf8", "-c", alone], encoding="utf-8"))
            else:
                exec(block, {})
    exported = [("sounds", "bonjour"), ("de-en", "Ein Hund rennt.")]
    assert [text.strip() for text in printed] == [pairwright.load(name).predict([text])[0] for name, text in exported]
    assert " " not in pairwright.load("en-zh").predict(["A dog runs. A man eats."])[0]


@pytest.mark.parametrize("page", [ROOT / "README.md", *ROOT.glob("docs/**/*.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
