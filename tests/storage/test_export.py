import os

import numpy as np
import onnx
import onnxruntime

from pairwright.config import END, LoadOptions
from pairwright.decoding.search.engine import pad
from pairwright.model import Model


def test_the_file_holds_standard_operators_and_gives_the_greedy_answers(random_model, tmp_path):
    model, vocabulary = Model(random_model, LoadOptions(full_precision=True)), random_model.vocabulary
    model.export(tmp_path / "model.onnx")
    graph = onnx.load(tmp_path / "model.onnx")
    onnx.checker.check_model(graph, full_check=True)
    assert [opset.domain for opset in graph.opset_import] == [""]
    words = ["abc", "p", "ponmlkjihg", "deaf"]
    source = pad([vocabulary.frame(vocabulary.source.encode(word), []) for word in words])[0].T
    (target,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"source": source})
    assert ["".join(vocabulary.target.spell(row)) for row in target] == model.predict(words, beam=1)
    assert not target[np.cumsum(target == END, 1) > (target == END)].any()


def test_an_existing_file_is_kept(run, reverse_folder, tmp_path):
    (path := tmp_path / "model.onnx").write_text("mine")
    assert "--overwrite" in run("export", reverse_folder, "-o", path).err
    assert path.read_text() == "mine"
    assert run("export", reverse_folder, "-o", path, "--overwrite").code == 0
    onnx.checker.check_model(path)


def test_exports_into_one_folder_may_overlap(reverse_model, tmp_path, monkeypatch):
    def export_another(_):
        monkeypatch.undo()
        reverse_model.export(tmp_path / "second.onnx")

    monkeypatch.setattr(os, "fsync", export_another)
    reverse_model.export(tmp_path / "first.onnx")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first.onnx", "second.onnx"]
    assert (tmp_path / "first.onnx").read_bytes() == (tmp_path / "second.onnx").read_bytes()
