"""One ONNX file that needs no Pairwright: the stored encoder, then the stored step inside a greedy loop."""

import base64
import json
from dataclasses import asdict
from pathlib import Path

import onnx
from onnx import compose, helper, parser

from pairwright.config import END, PAD, START, UNKNOWN
from pairwright.errors import PairwrightError
from pairwright.files.writing import write_atomically
from pairwright.storage import IR_VERSION, OPSET
from pairwright.storage.folder import ENCODER, STEP, StoredModel, naming_damage
from pairwright.text.marks import markable
from pairwright.text.vocabulary import SLACK_TOKENS

# `source` is [B, S], padded on the right, and `target` is [B, T], padded after each end mark.
# The two `Splice` nodes stand for the stored graphs.
_FRAME = """
<ir_version: {ir_version}, opset_import: ["" : {opset}]>
pairwright (int64[batch, source_length] source) => (int64[batch, target_length] target)
<int64 pad = {{{pad}}}, int64 start = {{{start}}}, int64 end = {{{end}}}, int64 slack = {{{slack}}}, int64 one = {{1}},
 int64[1] axis0 = {{0}}, int64[1] axis1 = {{1}}, int64[1] two = {{2}}, double ratio = {{{ratio}}}, bool yes = {{1}}>
{{
    encoder_source = Transpose(source)
    is_real = Greater(source, pad)
    real = Cast<to = 7>(is_real)
    encoder_lengths = ReduceSum<keepdims = 0>(real, axis1)
    encoded = Splice()
    real_lengths = Cast<to = 11>(encoder_lengths)
    scaled = Mul(real_lengths, ratio)
    whole = Cast<to = 7>(scaled)
    limits = Add(whole, slack)
    longest = ReduceMax<keepdims = 0>(limits)
    batch = Shape(limits)
    starts = Expand(start, batch)
    all_last, {final_state}, by_time = Loop(longest, yes, starts, {first_state}) <body = step (
        int64 time, bool going, int64[batch] last, {state_in}
    ) => (bool go_on, int64[batch] chosen, {state_out}, int64[batch] written) {{
        step_tokens = Unsqueeze(last, axis0)
        step_k = Identity(two)
        {memory}
        stepped = Splice()
        candidates = Squeeze(step_best_ids, axis0)
        likeliest = Gather<axis = 1>(candidates, pad)
        second = Gather<axis = 1>(candidates, one)
        is_first = Less(time, one)
        would_end = Equal(likeliest, end)
        would_be_empty = And(is_first, would_end)
        token = Where(would_be_empty, second, likeliest)
        had_ended = Equal(last, end)
        was_over = Equal(last, pad)
        too_long = GreaterOrEqual(time, limits)
        ended_or_over = Or(had_ended, was_over)
        over = Or(ended_or_over, too_long)
        chosen = Where(over, pad, token)
        written = Identity(chosen)
        ends = Equal(chosen, end)
        done = Or(over, ends)
        live = Where(done, pad, one)
        any_live = ReduceMax<keepdims = 0>(live)
        go_on = Greater(any_live, pad)
    }}>
    target = Transpose(by_time)
}}
"""


def export(model: StoredModel, path: Path, overwrite: bool) -> None:
    if model.architecture.custom:
        raise PairwrightError("A network of your own has no ONNX graphs, so it cannot be exported.")
    if path.exists() and not overwrite:
        raise PairwrightError(f"{path} exists. Replace it with --overwrite, or choose another name.")
    with naming_damage("The model"):
        encoder, step = (
            compose.add_prefix_graph(onnx.load_from_string(model.files[part]).graph, prefix)
            for part, prefix in ((ENCODER, "encoder_"), (STEP, "step_"))
        )
    carried = [output.name.removeprefix("encoder_") for output in encoder.output]
    state = [name for name in carried if name.startswith("state")]
    whole = parser.parse_model(
        _FRAME.format(
            ir_version=IR_VERSION,
            opset=OPSET,
            pad=PAD,
            start=START,
            end=END,
            slack=SLACK_TOKENS,
            ratio=repr(float(model.vocabulary.length_ratio)),
            first_state=", ".join(f"encoder_{name}" for name in state),
            final_state=", ".join(f"final_{name}" for name in state),
            state_in=", ".join(f"float[] step_{name}" for name in state),
            state_out=", ".join(f"float[] step_next_{name}" for name in state),
            memory="\n".join(f"step_{name} = Identity(encoder_{name})" for name in carried if name not in state),
        )
    )
    _splice(next(node for node in whole.graph.node if node.op_type == "Loop").attribute[0].g, step)
    _splice(whole.graph, encoder)
    helper.set_model_props(whole, {"pairwright": json.dumps(_token_rules(model))})
    write_atomically(path, whole.SerializeToString())


def _splice(graph: onnx.GraphProto, inner: onnx.GraphProto) -> None:
    nodes = [new for node in graph.node for new in (inner.node if node.op_type == "Splice" else [node])]
    del graph.node[:]
    graph.node.extend(nodes)
    graph.initializer.extend(inner.initializer)


def _token_rules(model: StoredModel) -> dict[str, object]:
    vocabulary = model.vocabulary
    sides = {
        name: asdict(side) | {"pieces": side.spellings, "subword_model": base64.b64encode(side.subword_model).decode()}
        for name, side in (("source", vocabulary.source), ("target", vocabulary.target))
    }
    return sides | {
        "ids": {"pad": PAD, "unknown": UNKNOWN, "start": START, "end": END},
        "features": {tag: vocabulary.feature_ids[tag] for tag in vocabulary.features},
        "start_mark": vocabulary.start_mark,
        "reverse_source": vocabulary.reverse_source,
        "copies": vocabulary.copies,
        "marks": vocabulary.marks,
        "markable": markable().pattern if vocabulary.marks else None,
        "known_words": vocabulary.known_words,
    }
