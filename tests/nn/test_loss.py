import random
from itertools import groupby, product

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from pairwright.config import PAD
from pairwright.nn import noise
from pairwright.nn.loss import ctc_loss, output_loss


@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.02)])
def test_fused_loss_matches_cross_entropy(smoothing, dtype, tolerance):
    torch.manual_seed(0)
    output, activations = nn.Linear(8, 30), torch.randn(5, 4, 8, requires_grad=True)
    targets = torch.randint(1, 30, (5, 4))
    targets[3:, 1] = PAD

    def plain(smoothing):
        logits = output(activations).flatten(0, 1)
        return F.cross_entropy(logits, targets.flatten(), ignore_index=PAD, reduction="sum", label_smoothing=smoothing)

    expected = [plain(0), *torch.autograd.grad(plain(smoothing) / 7, [activations, *output.parameters()])]
    loss = output_loss(activations.to(dtype), output.to(dtype), targets, smoothing)
    found = [loss, *torch.autograd.grad(loss / 7, [activations, *output.parameters()])]
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours - theirs).norm() < tolerance * theirs.norm()


def test_seeded_dropout_drops_its_share_and_repeats():
    dropout, x = noise.Dropout(0.25), torch.ones(300, 300, requires_grad=True)
    with noise.drawn_from(random.Random("a")):
        first, second = dropout(x), dropout(x)
    with noise.drawn_from(random.Random("a")):
        assert torch.equal(dropout(x), first)
        assert torch.equal(dropout.eval()(x), x)
    assert (first == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.25**2, abs=0.01)
    assert_close(first.unique(), torch.tensor([0, 4 / 3]))
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)


def test_ctc_loss_sums_over_every_way_to_spell_the_target():
    torch.manual_seed(0)
    output, encoded, lengths = nn.Linear(8, 4), torch.randn(2, 4, 8, requires_grad=True), torch.tensor([2, 1, 2, 1])
    targets = [[1, 2, 2, 3], [3, 1], [2], [1, 2, 3, 1]]  # one source token cannot spell the last

    def by_search(column):
        vectors = [vector.roll(shift) for vector in encoded[: lengths[column], column] for shift in (1, 2, 3)]
        chances = output(torch.stack(vectors)).softmax(-1)
        paths = [
            path
            for path in product(range(4), repeat=len(vectors))
            if [token for token, _ in groupby(path) if token != PAD] == targets[column]
        ]
        return -sum(chances[range(len(path)), path].prod() for path in paths).log()

    padded = nn.utils.rnn.pad_sequence(list(map(torch.tensor, targets)), padding_value=PAD)
    ours, theirs = ctc_loss(encoded, lengths, output, padded), sum(map(by_search, range(3)))
    assert_close(ours, theirs)
    assert_close(torch.autograd.grad(ours, encoded), torch.autograd.grad(theirs, encoded))
