"""The one place that understands earlier formats. It turns their parts into today's as they are read."""

from typing import Any

import numpy as np
import safetensors.numpy

from pairwright.storage.graphs.builder import Builder
from pairwright.storage.graphs.file import read_graph, write_graph
from pairwright.storage.graphs.shortlist import Shortlist, shortlist_graph
from pairwright.text.spans import NUMBERS
from pairwright.text.vocabulary import NUMBER_PLACEHOLDERS, UNSEEN, WORD_PLACEHOLDERS

OLD_SHORTLIST = "shortlist.safetensors"


def migrate_model(description: dict[str, Any]) -> dict[str, Any]:
    """`description` is that of model.json."""
    if description["format"] > 1:
        return description
    transform = _transform_of_format_1(description["vocabulary"])
    source, target = transform["task"]["languages"]
    if description["about"]["data"]["name"].lower().removesuffix(".gz").endswith(".po") and target and not source:
        transform["task"]["languages"] = ["en", target]  # as gettext's sources are
    return description | {"transform": transform, "calibration": []}


def migrate_checkpoint(description: dict[str, Any], version: int) -> dict[str, Any]:
    if version > 1:
        return description
    return description | {"transform": _transform_of_format_1(description["vocabulary"])}


def migrate_graphs(files: dict[str, bytes]) -> dict[str, bytes]:
    """Those of format 1 hold their own weights. One encoder serves both precisions, and the shortlist is tables."""
    files = dict(files)
    if "step-int8.onnx" in files:
        files.setdefault("encoder-int8.onnx", files["encoder.onnx"])
    if OLD_SHORTLIST in files:
        tables, builder = safetensors.numpy.load(files.pop(OLD_SHORTLIST)), Builder()
        layers = [table for member in zip(tables["weights"], tables["biases"], strict=True) for table in member]
        names = list(read_graph(files["step-short.onnx"]).inputs)[-len(layers) :]  # the tails come last
        tails = {name: builder.constant(table) for name, table in zip(names, layers, strict=True)}
        shortlist = Shortlist(tables["head"], tables["links"])
        files["shortlist.onnx"] = write_graph(
            shortlist_graph(builder, builder.input("source", np.int64), shortlist, tails)
        )
    return files


def _transform_of_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """Its vocabulary held the task and the rules too. A key that it may lack is read with `get`."""
    source, sentences, whole = old["source"], old["sentences"], old["whole_inputs"]
    alphabet = "".join(sorted(set("".join(source["pieces"]))))
    spelt = not sentences and not whole and source["kind"] == "char"
    task = {
        "kind": "sentences" if sentences else "words",
        "languages": old["languages"],
        "copies": old["copies"] and not sentences,
        "needs_letters": any(map(str.isalpha, alphabet)) and not set("0123456789") <= set(alphabet),
        "splits_sentences": sentences and not whole,
        "splits_at": "".join(char for char in " -" if spelt and char not in alphabet),
        "joins_parts": sentences or not whole,
        "longest_source": old["longest_source"],
        "length_ratio": old["length_ratio"],
    }
    marks, tags = old.get("marks", ""), old["features"]
    has_names, has_numbers = WORD_PLACEHOLDERS in marks, NUMBER_PLACEHOLDERS in marks
    vocabulary = {
        "source": source,
        "target": old["target"],
        # Where no order was stored, tags were read as given, as they are if every order was seen.
        "tags": {
            "names": tags,
            "followers": old.get("feature_followers") or [";".join(tags)] * len(tags),
            "required": old["features_required"],
        },
        "shared": old["shared"],
        "word_placeholders": WORD_PLACEHOLDERS if has_names else UNSEEN if old["copies"] else "",
        "number_placeholders": NUMBER_PLACEHOLDERS if has_numbers else "",
        "start_token": old["start_mark"],
        "reverse_source": old["reverse_source"],
    }
    protection = {
        "alphabet": alphabet,
        "rewritten": [] if has_numbers else [*NUMBERS, "serial"],
        "spelling": _spelling_of_format_1(old, has_names) if sentences else {},
    }
    return {"task": task, "vocabulary": vocabulary, "protection": protection, "patterns": {}}


def _spelling_of_format_1(old: dict[str, Any], has_names: bool) -> dict[str, Any]:
    """Words were stored in lower case, and the network read numbers of one or two digits itself."""
    known, source = old.get("known_words", []), old["source"]
    numbers = [*map(str, range(100)), *(f"0{digit}" for digit in range(10))]
    return {
        "words": " ".join([*known, *(word.capitalize() for word in known if word.isalpha()), *numbers]),
        "names": ["new", "recased", "related"] if has_names else [],
        "unusual": {None: ["upper", "lower", "title"], "lower": ["upper"], "upper": []}[source["case"]],
        "starts_with_capital": source["case"] is None,
    }
