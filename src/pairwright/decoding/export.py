"""One ONNX file that needs no Pairwright: the network and its search, from token ids to token ids."""

import json
from pathlib import Path

import numpy as np

from pairwright.config import DEFAULT_BEAM, PAD
from pairwright.decoding.engines.graph_network import GraphNetwork, Graphs
from pairwright.decoding.rules import all_rules, token_rules
from pairwright.decoding.search.beam import Settings, Sources, beam_search
from pairwright.errors import PairwrightError
from pairwright.files.writing import naming_write_errors, write_atomically
from pairwright.storage.folder import StoredModel, is_part, naming_damage
from pairwright.storage.graphs.builder import Builder
from pairwright.storage.graphs.file import is_onnx, write_graph
from pairwright.text.task import SLACK_TOKENS


def export(model: StoredModel, path: Path, overwrite: bool) -> None:
    """Write the graph to `path`, and the rules for text to `rules_path(path)`."""
    with naming_write_errors(path):
        _check_destination(path, overwrite)
    graph = exported_graph(model)
    write_atomically(path, graph)
    write_atomically(rules_path(path), json.dumps(all_rules(model), ensure_ascii=False).encode())


def rules_path(path: Path) -> Path:
    return path.with_suffix(".rules.json")


def exported_graph(model: StoredModel) -> bytes:
    """From `source` [B, S], padded on the right, to `target` [B, T], padded after each end token."""
    network = portable_network(model)
    builder = network.builder
    source = builder.input("source", np.int64, ("batch", "source_length"))
    lengths = (source > PAD).sum(1)
    limits = (lengths.to(np.float64) * model.transform.task.length_ratio).to(np.int64) + SLACK_TOKENS
    no_ceilings = lengths.float() + np.inf
    settings = Settings._make(map(builder.constant, Settings.choose(DEFAULT_BEAM, 1, model.length_penalty)))
    found = beam_search(builder, network, Sources(source.permute(1, 0), lengths, limits, no_ceilings), settings)
    graph = builder.finish({"target": found.outputs[:, 0]}, {"target": ("batch", "target_length")})
    return write_graph(graph, {"pairwright": json.dumps(token_rules(model.vocabulary))})


def portable_network(model: StoredModel) -> GraphNetwork:
    """In ONNX's standard operators alone."""
    if model.architecture.custom:
        raise PairwrightError("A network of your own has no ONNX graphs, so it cannot be exported.")
    with naming_damage("The model"):
        return GraphNetwork(Builder(), Graphs.read(model, full_precision=False, shortlist=True), portable=True)


def _check_destination(path: Path, overwrite: bool) -> None:
    """Even `overwrite` replaces only an earlier export: never data, nor a part of a model."""
    if path.suffix.lower() != ".onnx":
        raise PairwrightError(f"An export is an ONNX file, so its name must end in .onnx, unlike {path}.")
    if is_part(path):
        raise PairwrightError(f"{path} is named like one of a model's own files. Choose another name.")
    for file, is_ours in ((path, is_onnx), (rules_path(path), _is_rules)):
        if not file.exists():
            continue
        if not file.is_file() or (file.stat().st_size and not is_ours(file.read_bytes())):
            raise PairwrightError(f"{file} exists, and is not from an export. Choose another name.")
        if not overwrite:
            raise PairwrightError(f"{file} exists. Replace it with --overwrite, or choose another name.")


def _is_rules(content: bytes) -> bool:
    try:
        rules = json.loads(content)
    except ValueError:
        return False
    return isinstance(rules, dict) and {"source", "target", "ids"} <= rules.keys()
