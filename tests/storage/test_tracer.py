import numpy as np
import onnx
import pytest
import torch
from torch import nn

from pairwright.config import Architecture
from pairwright.nn import layers
from pairwright.nn.build import build
from pairwright.storage.folder import ENCODER, STEP_INT8
from pairwright.storage.graphs.file import read_graph, write_graph
from pairwright.storage.graphs.running import open_session
from pairwright.storage.graphs.tracer import Tracer, Untranslatable
from pairwright.storage.graphs.tracing import trace_graphs


def trace(function):
    x = torch.rand(3, 4)
    with Tracer(nn.Module(), {"x": x}) as tracer:
        y = function(x)
    return tracer.finish({"y": y})


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[1:2],
        lambda x: x[:, :-1],
        lambda x: x[:, -1] * 2,
        lambda x: x.transpose(0, -1).softmax(-1),
        lambda x: torch.cat([x, x.tanh()], 1).sum(1, keepdim=True),
    ],
)
def test_a_traced_call_gives_what_torch_gives_at_another_size(function):
    x = torch.rand(5, 6)
    (found,) = open_session(trace(function)).run(None, {"x": x.numpy()})
    np.testing.assert_allclose(found, function(x), rtol=1e-5)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[::2],
        lambda x: x[1, 2],
        lambda x: x[1:, 2:],
        lambda x: x[..., 0],
        lambda x: x.add(x, alpha=2),
        lambda x: x.div(2, rounding_mode="floor"),
        lambda x: x.softmax(-1, dtype=torch.float64),
        lambda x: x[None].flatten(0, 1),
        lambda x: x.clone().add_(1),
        lambda x: x.add_(1),
        lambda x: 1 - x,
        lambda x: x // 2,
        lambda x: x.erf(),
        lambda x: x * x[0][0].item(),
        lambda x: x if x[0][0] >= 0 else x + 1,
    ],
)
def test_what_cannot_be_translated_is_refused(function):
    with pytest.raises(Untranslatable):
        trace(function)


def test_a_graph_that_disagrees_with_its_network_is_refused(monkeypatch):
    network = build(Architecture(arch="attention", classic=False, source_size=9, target_size=9, embedding=8, hidden=8))
    monkeypatch.setattr(layers.Readout, "forward", lambda self, x: self.fc(x) * float(x.shape[1]))  # a frozen size
    with pytest.raises(Untranslatable, match="disagree"):
        trace_graphs(network, [], [], [], None)


@pytest.mark.parametrize("part", [ENCODER, STEP_INT8])
def test_graph_files_are_what_the_onnx_package_reads_and_writes(reverse_model, part):
    content = reverse_model.stored.files[part]
    ours, theirs = read_graph(content), onnx.load_from_string(content)
    assert write_graph(read_graph(theirs.SerializeToString())) == write_graph(ours)
    for node, their_node in zip(ours.nodes, theirs.graph.node, strict=True):
        assert (node.operator, node.inputs, node.outputs) == (their_node.op_type, their_node.input, their_node.output)
        assert list(node.attributes) == [attribute.name for attribute in their_node.attribute]
    for tensor in theirs.graph.initializer:
        np.testing.assert_array_equal(ours.constants[tensor.name], onnx.numpy_helper.to_array(tensor), strict=True)
