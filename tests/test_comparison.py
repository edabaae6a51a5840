import itertools

import pytest

import pairwright
from pairwright import training
from pairwright.comparison import compare
from pairwright.errors import PairwrightError
from pairwright.reports import attention_map

PAIRS = [("".join(letters), "".join(letters)[::-1]) for letters in itertools.product("abcde", repeat=4)]
TINY = {"epochs": 1, "embedding": 8, "hidden": 8}


def write(path, pairs):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs))
    return path


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    return compare(iter(PAIRS), output=tmp_path_factory.mktemp("compared"), seed=3, **TINY)


def test_three_models_are_kept_and_scored_on_the_pairs_that_training_held_out(compared):
    held = [pair.source for pair in training.held_out(PAIRS, None, seed=3)]
    for arch in ("lstm", "gru", "attention"):
        entry = compared.entries[arch]
        model = pairwright.load(compared.report.parent / arch)
        assert (model.info()["arch"], model.info()["data"]["trained"]) == (arch, len(PAIRS) - len(held))
        assert [case.source for case in entry.evaluation.cases.items] == held
        assert entry.evaluation.outputs == model.predict(held)


def test_table_and_report_hold_every_model(compared):
    page = compared.report.read_text("utf-8")
    for entry in compared.entries.values():
        assert f"{entry.info['parameters']:,}" in str(compared)
        assert f"{entry.info['parameters']:,}" in page
    assert (page.count('"figure diagram"'), page.count('"figure chart"')) == (3, 3)


@pytest.mark.parametrize(
    ("budget", "epochs"), [({}, [None, 7, 7]), ({"time": "9s"}, [None] * 3), ({"epochs": 2}, [2] * 3)]
)
def test_every_budget_gives_each_model_one_network_and_no_memory(compared, tmp_path, monkeypatch, budget, epochs):
    model, calls = pairwright.load(compared.entries["gru"].folder), []
    info = model.info()
    info["training"]["epochs"] = 7.0
    monkeypatch.setattr(type(model), "info", lambda self: info)
    monkeypatch.setattr(training, "train", lambda *_, **options: calls.append(options) or model)
    notes = compare(PAIRS[:100], output=tmp_path, test=PAIRS[-3:], **budget).notes
    assert [(call["ensemble"], call["memory"], call["time"]) for call in calls] == [(1, False, budget.get("time"))] * 3
    assert [call["epochs"] for call in calls] == epochs
    assert "1 network" in notes[0]


def test_a_model_without_attention_says_so(compared):
    with pytest.raises(PairwrightError, match="no attention"):
        attention_map(pairwright.load(compared.entries["gru"].folder), "abcd")


def test_development_pairs_may_come_from_an_iterator(tmp_path):
    compared = compare(PAIRS[:50], output=tmp_path, dev=iter(PAIRS[-9:]), preset="classic", **TINY)
    for entry in compared.entries.values():
        assert entry.info["data"]["development"] == entry.evaluation.items == 9


def test_command_leaves_out_test_pairs_that_were_trained_on(run, tmp_path):
    data, test = write(tmp_path / "a.tsv", PAIRS[:200]), write(tmp_path / "b.tsv", PAIRS[195:215])
    flags = [part for key, value in TINY.items() for part in (f"--{key}", str(value))]
    result = run("compare", data, "-o", tmp_path / "out", "--test", test, "--preset", "classic", *flags)
    for words in ("Each model had 1 epoch", "on 15 items", "also in the training data: 5"):
        assert words in result.out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"output": "taken"}, "already holds attention"),
        ({"output": "taken", "overwrite": True}, "not a model"),
        ({"output": "file"}, "is a file"),
        ({"test": PAIRS[:5]}, "Every pair"),
        ({"test": "missing.tsv"}, "missing.tsv"),
        ({"test": [("a", "b", "V;PST")]}, "tags"),
        ({"test_target": "file"}, "needs --test"),
        ({"arch": "gru"}, "every architecture"),
        ({"memory": True}, "networks alone"),
        ({"output": "old", "overwrite": True, "test": "old/report.html"}, "where the input"),
        ({"tokenize": "spm"}, "--tokenize"),
        ({"resume": True}, "resume"),
    ],
)
def test_mistakes_are_refused_before_any_training(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(training, "train", lambda *_, **__: pytest.fail("trained"))
    (tmp_path / "taken" / "attention").mkdir(parents=True)
    (tmp_path / "taken" / "attention" / "notes.txt").touch()
    (tmp_path / "file").touch()
    (tmp_path / "old").mkdir()
    write(tmp_path / "old" / "report.html", [("x", "y")])
    with pytest.raises(PairwrightError, match=cause):
        compare(PAIRS, **{"output": "new"} | options)
