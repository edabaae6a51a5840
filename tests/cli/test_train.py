import json

import pytest


@pytest.fixture
def here(tmp_path, monkeypatch, reversals):
    monkeypatch.chdir(tmp_path)
    files = {
        "pairs.tsv": "".join(f"{source}\t{target}\n" for source, target in reversals[:100]),
        "two.txt": "a\nb\n",
        "three.txt": "a\nb\nc\n",
        "empty.tsv": "",
        "typo.toml": "epoks = 3",
        "broken.toml": "epochs =",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train missing.tsv -o m", "missing.tsv"),
        ("train two.txt three.txt -o m", "3"),
        ("train empty.tsv -o m", "empty.tsv"),
        ("train pairs.tsv", "--output"),
        ("train pairs.tsv -o m --arch cnn", "--arch"),
        ("train pairs.tsv -o m --epochs 0", "--epochs must be"),
        ("train pairs.tsv -o m --epochs 2 --time 1m", "not both"),
        ("train pairs.tsv -o m --colour", "--colour"),
        ("train pairs.tsv -o m --max-length 1", "longer than 1 tokens"),
        ("train pairs.tsv -o m --config typo.toml", "epoks"),
        ("train pairs.tsv -o m --config broken.toml", "broken.toml is not TOML"),
        ("train pairs.tsv -o m --config missing.toml", "missing.toml"),
        ("train pairs.tsv -o two.txt", "is a file"),
        ("train pairs.tsv -o two.txt/m", "Cannot write"),
        ("train pairs.tsv -o . --overwrite", "is not a model"),
        ("train pairs.tsv -o m --from nowhere", "no model folder"),
        ("predict nowhere", "no model folder"),
        ("info .", "not a Pairwright model"),
        ("translate", "translate"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(run, here, arguments, message):
    before = set(here.iterdir())
    code, out, err = run(*arguments.split())
    assert (bool(code), out, err.count("pairwright: ")) == (True, "", 1)
    assert message in err
    assert set(here.iterdir()) == before


def test_flags_override_the_config_file_and_a_model_is_not_overwritten(run, here):
    (here / "c.toml").write_text('arch = "gru"\nhidden = 8\ntime = "1h"\ntarget_tokens = "symbol"\ncolumns = [2, 1]')
    command = [
        "train",
        "pairs.tsv",
        "-o",
        "m",
        "--config",
        "c.toml",
        "--hidden=12",
        "--epochs=1",
        "--no-shared-vocabulary",
    ]
    assert run(*command)[:2] == (0, "")
    info = json.loads(run("info", "m", "--json").out)
    assert (info["arch"], info["network"]["hidden"], info["target"]["tokens"]) == ("gru", 12, "symbol")
    assert info["data"]["pairs"] == 100
    assert "--overwrite" in run(*command).err
    assert "no attention" in run("predict", "m", "two.txt", "--alignments").err


def test_the_demo_trains_scores_and_pronounces(run, here):
    code, out, _ = run("demo", "--time", "8s")
    assert code == 0
    assert "held-out words" in out
    assert any(line.split()[:2] == ["pairwright", "P"] for line in out.splitlines())
