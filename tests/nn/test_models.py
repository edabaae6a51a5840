import random

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from pairwright.config import PAD, Architecture
from pairwright.nn import (
    AdditiveAttention,
    AttentionDecoder,
    AttentionEncoder,
    DotProductAttention,
    GRUEncoder,
    LSTMEncoder,
    Seq2Seq,
    noise,
)
from pairwright.nn.build import build
from pairwright.storage.graphs.tracing import output_layers


def classic(arch, **sizes):
    layers = 2 if arch == "lstm" else 1
    shape = Architecture(
        arch=arch, classic=True, encoder_layers=layers, decoder_layers=layers, attention="additive", **sizes
    )
    return build(shape).members[0]


@pytest.mark.parametrize(("arch", "count"), [("lstm", 13_898_501), ("gru", 14_219_781), ("attention", 20_518_405)])
def test_classic_models_have_the_published_sizes_and_first_weights(arch, count):
    network = classic(arch, source_size=7853, target_size=5893, embedding=256, hidden=512)
    assert sum(parameter.numel() for parameter in network.parameters()) == count
    output = network.decoder.output
    assert output.weight.std().item() == pytest.approx(0.08 / 3**0.5 if arch == "lstm" else 0.01, rel=0.01)
    assert (output.bias == 0).all() == (arch == "attention")


def hand_written(rnn, **more):
    return nn.ModuleDict({"embedding": nn.Embedding(11, 6), "rnn": rnn, **more}).eval()


def test_encoders_take_the_weights_of_hand_written_ones():
    src = torch.randint(11, (7, 3))

    def loaded(encoder, theirs):
        encoder.load_state_dict(theirs.state_dict(), strict=True)
        return encoder.eval()(src)

    theirs = hand_written(nn.LSTM(6, 8, 2, dropout=0.5))
    assert_close(loaded(LSTMEncoder(11, 6, 8, 2, 0.5), theirs), theirs.rnn(theirs.embedding(src))[1])
    theirs = hand_written(nn.GRU(6, 8))
    assert_close(loaded(GRUEncoder(11, 6, 8, 0.5), theirs), theirs.rnn(theirs.embedding(src))[1])
    theirs = hand_written(nn.GRU(6, 8, bidirectional=True), fc=nn.Linear(16, 5))
    outputs, last = theirs.rnn(theirs.embedding(src))
    expected = outputs, torch.tanh(theirs.fc(torch.cat([last[0], last[1]], 1)))
    assert_close(loaded(AttentionEncoder(11, 6, 8, 5, 0.5), theirs), expected)


def test_dot_product_attention_matches_torch():
    attention, outputs, query = DotProductAttention(8, 6, heads=2), torch.randn(5, 3, 8), torch.randn(4, 3, 6)
    padding = torch.arange(5)[:, None] >= torch.tensor([5, 2, 3])
    heads = [
        x.unflatten(2, (2, 4)).permute(1, 2, 0, 3) for x in (attention.query(query), attention.key(outputs), outputs)
    ]
    expected = F.scaled_dot_product_attention(*heads, ~padding.T[:, None, None]).permute(2, 0, 1, 3).flatten(2)
    assert_close(attention(query, attention.prepare(outputs, padding))[0], expected)


def test_bahdanau_decoder_follows_its_equations():
    torch.manual_seed(0)
    attention = AdditiveAttention(10, 7)
    network = Seq2Seq(AttentionEncoder(9, 4, 5, 7, 0), AttentionDecoder(12, 4, 5, 7, 0, attention))
    src, trg, decoder = torch.randint(9, (6, 2)), torch.randint(12, (4, 2)), network.decoder
    outputs, s = network.encoder(src)
    weight, expected = torch.cat([attention.query.weight, attention.key.weight], 1), []
    for e in decoder.embedding(trg[:-1]):
        scores = attention.v(
            torch.tanh(F.linear(torch.cat([s.expand(6, 2, 7), outputs], 2), weight, attention.key.bias))
        )
        c = (scores.softmax(0) * outputs).sum(0)
        s = decoder.rnn(torch.cat([e, c], 1)[None], s[None])[1][0]
        expected.append(decoder.output(torch.cat([s, c, e], 1)))
    assert_close(network(src, trg), torch.stack(expected))


def test_padding_changes_nothing(random_network):
    network = random_network.members[0]
    src, trg, lengths = torch.randint(4, 20, (7, 3)), torch.randint(4, 20, (5, 3)), torch.tensor([7, 2, 4])
    src[torch.arange(7)[:, None] >= lengths] = PAD
    together = network(src, trg, lengths)
    for column, length in enumerate(lengths):
        assert_close(together[:, [column]], network(src[:length, [column]], trg[:, [column]]), atol=1e-4, rtol=1e-4)


def test_plain_steps_have_the_values_and_gradients_of_the_kernels(random_network, monkeypatch):
    network = random_network.members[0].double()
    src, trg = torch.randint(4, 20, (6, 3)), torch.randint(4, 20, (5, 3))
    scanned = network(src, trg)
    for module in ("recurrence", "attention"):
        monkeypatch.setattr(f"pairwright.nn.{module}.is_lone_step", lambda steps: True)
    (state, memory), stepped = network.start(src), []
    for tokens in trg[:-1].split(1):
        activations, state, _ = network.decoder(tokens, state, memory)
        stepped.append(network.decoder.output(activations))
    assert_close(torch.cat(stepped), scanned)
    gradients = [torch.autograd.grad(x.sin().sum(), [*network.parameters()]) for x in (torch.cat(stepped), scanned)]
    assert_close(*gradients)


@pytest.mark.parametrize("chance", [0, 0.5])
def test_teacher_forcing_tosses_one_coin_a_step(random_network, chance):
    network = random_network.members[0].double()
    src, trg = torch.randint(4, 20, (6, 3)), torch.randint(4, 20, (9, 3))
    with noise.drawn_from(random.Random(1)):
        logits = network(src, trg, teacher_forcing=chance)
    fed = trg.clone()
    coins = random.Random(1)
    for t in range(1, 8):
        if coins.random() >= chance:
            fed[t] = network(src, fed)[t - 1].argmax(-1)
    assert not torch.equal(fed, trg)
    assert_close(logits, network(src, fed))


def test_an_ensemble_is_the_mean_of_its_members():
    shape = Architecture(
        arch="attention", classic=False, source_size=9, target_size=9, embedding=8, hidden=8, members=3
    )
    network, src, trg = build(shape).eval(), torch.randint(9, (4, 2)), torch.randint(9, (2, 2))
    log_probs = network.step(trg[:1], *network.start(src, torch.tensor([4, 4])), output_layers(network, [])).log_probs
    assert_close(log_probs.exp(), sum(member(src, trg).softmax(-1) for member in network.members) / 3)
