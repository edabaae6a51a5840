import json
import os
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest

from pairwright.config import END, LoadOptions
from pairwright.decoding.search.engine import pad
from pairwright.model import Model


def test_the_file_holds_standard_operators_and_gives_the_answers_of_predict(random_model, tmp_path):
    model, vocabulary = Model(random_model, LoadOptions()), random_model.vocabulary
    model.export(tmp_path / "model.onnx")
    graph = onnx.load(tmp_path / "model.onnx")
    onnx.checker.check_model(graph, full_check=True)
    assert [opset.domain for opset in graph.opset_import] == [""]
    words = ["abc", "p", "ponmlkjihg", "deaf"]
    source = pad([vocabulary.frame(vocabulary.source.encode(word), []) for word in words])[0].T
    (target,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"source": source})
    assert ["".join(vocabulary.target.spellings[token] for token in row) for row in target] == model.predict(words)
    assert not target[np.cumsum(target == END, 1) > (target == END)].any()


def test_only_an_earlier_export_is_replaced_and_only_if_asked(run, reverse_folder, tmp_path):
    path = tmp_path / "model.onnx"
    assert run("export", reverse_folder, "-o", path).code == 0
    assert json.loads((tmp_path / "model.rules.json").read_text("utf-8"))["ids"]["end"] == END
    assert "--overwrite" in run("export", reverse_folder, "-o", path).err
    assert run("export", reverse_folder, "-o", path, "--overwrite").code == 0


@pytest.mark.parametrize(
    ("mine", "output"),
    [("pairs.tsv", "pairs.tsv"), ("pairs.onnx", "pairs.onnx"), ("my.rules.json", "my.onnx"), ("step.*", "step.*")],
)
def test_data_and_a_models_own_files_are_never_replaced(run, reverse_folder, tmp_path, mine, output):
    folder = shutil.copytree(reverse_folder, tmp_path / "model")
    if "*" in mine:
        (output,) = folder.glob(mine)
    else:
        (folder / mine).write_text("cat\tk a t\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert run("export", folder, "-o", folder / output, "--overwrite").code == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_exports_into_one_folder_may_overlap(reverse_model, tmp_path, monkeypatch):
    def export_another(_):
        monkeypatch.undo()
        reverse_model.export(tmp_path / "second.onnx")

    monkeypatch.setattr(os, "fsync", export_another)
    reverse_model.export(tmp_path / "first.onnx")
    assert sorted(path.name for path in tmp_path.glob("*.onnx")) == ["first.onnx", "second.onnx"]
    assert (tmp_path / "first.onnx").read_bytes() == (tmp_path / "second.onnx").read_bytes()
