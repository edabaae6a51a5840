"""The fused scan and the written-out cells, against torch's own layers."""

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.testing import assert_close

from pairwright.nn.kernels.cudnn_scan import cudnn_scan
from pairwright.nn.kernels.fused_moves import fused_moves
from pairwright.nn.recurrence import GRUState, LSTMState, layer_weights, scan, step

STATES = {nn.GRU: GRUState, nn.LSTM: LSTMState}


def results_and_gradients(run, rnn, x, first):
    outputs, last = run()
    torch.manual_seed(1)
    total = sum((part * torch.randn(part.shape).to(part.dtype)).sum() for part in (outputs, *last))
    return [outputs, *last, *torch.autograd.grad(total, [x, *first, *rnn.parameters()])]


def both_ways(kind, bidirectional, lengths, dtype, scan=scan):
    torch.manual_seed(0)
    rnn = kind(5, 8, bidirectional=bidirectional).double()
    x = torch.randn(6, 4, 5).double().requires_grad_()
    first = tuple(torch.randn(1 + bidirectional, 4, 8).double().requires_grad_() for _ in range(1 + (kind is nn.LSTM)))

    def plain():
        packed = pack_padded_sequence(x, lengths or [6] * 4, enforce_sorted=False)
        outputs, last = rnn(packed, first if kind is nn.LSTM else first[0])
        return pad_packed_sequence(outputs, total_length=6)[0], last if kind is nn.LSTM else (last,)

    def fused():
        return scan(
            rnn, 0, x.to(dtype), STATES[kind]._make(part.to(dtype) for part in first), lengths and torch.tensor(lengths)
        )

    expected = results_and_gradients(plain, rnn, x, first)
    rnn.to(dtype)
    return zip(results_and_gradients(fused, rnn, x, first), expected, strict=True)


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize("lengths", [None, [6, 1, 3, 5], [2, 2, 4, 1]])
def test_scan_has_the_values_and_gradients_of_torch(kind, bidirectional, lengths):
    for ours, theirs in both_ways(kind, bidirectional, lengths, torch.float64):
        assert_close(ours, theirs)


@pytest.mark.parametrize(("kind", "bidirectional"), [(nn.GRU, False), (nn.GRU, True), (nn.LSTM, False)])
@pytest.mark.parametrize("lengths", [None, [6, 1, 3, 5]])
def test_flagged_padding_gives_what_packing_gives(kind, bidirectional, lengths):
    def flagged(rnn, layer, *arguments):
        return cudnn_scan(layer_weights(rnn, layer), *arguments)

    for ours, theirs in both_ways(kind, bidirectional, lengths, torch.float64, flagged):
        assert_close(ours, theirs)


def test_fused_moves_have_the_values_and_gradients_of_the_equation():
    torch.manual_seed(0)
    inputs = [torch.rand(shape).double().requires_grad_() for shape in [(5, 2, 3, 4), (2, 3, 4), (2, 4, 4)]]
    contents, last, moves = inputs
    steps = []
    for content in contents:
        last = nn.functional.normalize(content * (last @ moves), p=1, dim=-1)
        steps.append(last)
    direction = torch.randn_like(contents)
    ours, theirs = (
        [weights, *torch.autograd.grad(weights, inputs, direction)]
        for weights in (fused_moves(*inputs), torch.stack(steps))
    )
    assert_close(ours, theirs)


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_scan_in_bfloat16_is_close(kind):
    for ours, theirs in both_ways(kind, True, [6, 1, 3, 5], torch.bfloat16):
        assert (ours.double() - theirs).norm() < 0.03 * theirs.norm()


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_step_is_one_step_of_torch(kind):
    rnn, x = kind(5, 8), torch.randn(1, 3, 5)
    first = tuple(torch.randn(1, 3, 8) for _ in range(1 + (kind is nn.LSTM)))
    _, last = rnn(x, first if kind is nn.LSTM else first[0])
    assert_close(tuple(step(rnn, 0, x, STATES[kind](*first))), last if kind is nn.LSTM else (last,))
