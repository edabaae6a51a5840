import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

import pairwright
from pairwright import PairwrightError
from pairwright.storage import folder as storage

FIXTURES = Path(__file__).parent.parent / "fixtures"


@pytest.fixture(params=range(1, storage.FORMAT + 1))
def saved(request):
    """A model and a checkpoint of each format, as the release of that format wrote them."""
    return FIXTURES / f"format-{request.param}"


@pytest.fixture
def folder(reverse_folder, tmp_path):
    return shutil.copytree(reverse_folder, tmp_path / "copy")


@pytest.mark.parametrize("options", [{}, {"full_precision": True}, {"engine": "torch"}])
def test_a_model_of_each_format_gives_its_stored_answers(saved, options):
    model = pairwright.load(saved / "model", **options)
    expected = json.loads((saved / "answers.json").read_text("utf-8"))
    found = [best for (best,) in model.nbest(expected, 1)]
    assert [answer.text for answer in found] == [text for text, _ in expected.values()]
    assert [answer.log_probability for answer in found] == pytest.approx(
        [value for _, value in expected.values()], abs=0.1
    )


def test_a_checkpoint_of_each_format_resumes(saved, tmp_path):
    (tmp_path / "m").mkdir()
    shutil.copy(saved / storage.CHECKPOINT, tmp_path / "m")
    options = json.loads((saved / "options.json").read_text())
    model = pairwright.train(saved / "pairs.tsv", output=tmp_path / "m", resume=True, **options)
    stored = pairwright.load(saved / "model")
    assert model.history[:5] == stored.history[:5]  # their times too, which no fresh run would have
    assert pairwright.load(tmp_path / "m", memory=False).evaluate(saved / "pairs.tsv").accuracy > 90


@pytest.mark.parametrize("pattern", ["model.json", "weights.*", "encoder.*", "step.*"])
@pytest.mark.parametrize("harm", ["truncate", "flip", "delete", "link"])
def test_damage_is_named(folder, pattern, harm, run):
    (path,) = folder.glob(pattern)
    content = path.read_bytes()
    path.rename(folder.parent / "outside")
    if harm == "link":
        path.symlink_to(folder.parent / "outside")
    elif harm != "delete":
        path.write_bytes(content[:200] if harm == "truncate" else content.replace(content[150:151], b"7"))
    outcome = run("info", folder)
    assert (outcome.code, outcome.err.count("\n")) == (1, 1)
    assert "damaged" in outcome.err or "has no model.json" in outcome.err


def rewrite(folder, change):
    """Edit the description as someone would who also mends its checksum."""
    description = json.loads((folder / "model.json").read_text())
    del description["checksum"]
    change(description)
    description["checksum"] = storage._checksum(storage._canonical(description))
    (folder / "model.json").write_text(json.dumps(description))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(format=3), "newer Pairwright"),
        (lambda d: d["files"].update({"../outside": "00000000"}), "unknown file"),
        (lambda d: d["files"].update({"step.onnx": "/../../x"}), "unknown file"),
        (lambda d: d["transform"]["vocabulary"]["target"]["pieces"].pop(), "inconsistent"),
        (lambda d: d["transform"]["vocabulary"]["source"].update(pieces=list(range(8))), "inconsistent"),
        (lambda d: d["architecture"].update(hidden=4096, members=32), "inconsistent"),
        (lambda d: d["architecture"].update(arch="transformer"), "inconsistent"),
        (lambda d: d.update(length_penalty="long"), "inconsistent"),
        (lambda d: d.update(about={}), "inconsistent"),
        (lambda d: d.pop("history"), "lacks 'history'"),
    ],
)
def test_an_inconsistent_or_newer_model_is_named(folder, change, message):
    rewrite(folder, change)
    with pytest.raises(PairwrightError, match=message):
        pairwright.load(folder)


@pytest.mark.parametrize("absolute", [False, True])
def test_a_graph_cannot_take_its_weights_from_another_file(reverse_model, tmp_path, monkeypatch, absolute):
    monkeypatch.chdir(tmp_path)
    graph = onnx.load_from_string(reverse_model.stored.files[storage.ENCODER_INT8])
    table = graph.graph.initializer[0]
    (tmp_path / "outside").write_bytes(np.asarray(onnx.numpy_helper.to_array(table)).tobytes())
    onnx.external_data_helper.set_external_data(table, "outside")
    table.external_data[0].value = str(tmp_path / "outside") if absolute else "outside"
    table.ClearField("raw_data")
    files = reverse_model.stored.files | {storage.ENCODER_INT8: graph.SerializeToString()}
    (tmp_path / "m").mkdir()
    storage.write_model(replace(reverse_model.stored, files=files), tmp_path / "m", {})
    with pytest.raises(PairwrightError, match="damaged"):
        pairwright.load(tmp_path / "m")


def test_saving_never_replaces_a_model_unasked_nor_touches_other_files(reverse_model, folder, tmp_path):
    with pytest.raises(PairwrightError, match="--overwrite"):
        reverse_model.save(folder)
    (folder / "notes.txt").write_text("mine")
    reverse_model.save(folder, overwrite=True)
    assert (folder / "notes.txt").read_text() == "mine"
    (other := tmp_path / "other").mkdir()
    (other / "model.json").write_text('{"format": "layers-model"}')
    with pytest.raises(PairwrightError, match="is not a model"):
        reverse_model.save(other, overwrite=True)
    assert [path.name for path in other.iterdir()] == ["model.json"]
