"""Toy tasks that a working model must learn."""

import logging
import random

import pytest
import torch
from torch import nn

import pairwright
from pairwright import PairwrightError
from pairwright.nn import Attention, AttentionDecoder, Seq2Seq
from pairwright.training import held_out

SMALL = {"embedding": 32, "hidden": 64, "layers": 1, "ensemble": 1, "threads": 1}


@pytest.mark.parametrize("preset", [None, "classic"])
@pytest.mark.parametrize("arch", ["lstm", "gru", "attention"])
def test_each_architecture_learns_to_reverse_strings(arch, preset, reversals):
    short = [pair for pair in reversals if len(pair[0]) <= 4]
    options = {"epochs": 30, "learning_rate": 0.01, "dropout": 0.0, "batch_tokens": 200}
    model = pairwright.train(short[:-100], arch=arch, preset=preset, **SMALL | options)
    assert model.evaluate(short[-100:]).accuracy >= 75


def inflections(count, letters="bdgklmnprst"):
    rng = random.Random(len(letters))
    stems = {"".join(rng.choice(letters) + rng.choice("aeiou") for _ in range(rng.randint(2, 4))) for _ in range(count)}
    forms = {"N;PL": "{}lar", "V;PST": "ge{}t"}
    return [(stem, forms[tags].format(stem), tags) for stem in sorted(stems) for tags in [rng.choice(list(forms))]]


@pytest.fixture(scope="module")
def inflector():
    return pairwright.train(inflections(400), epochs=15, dropout=0.0, **SMALL)


def test_features_choose_the_output(inflector):
    assert inflector.predict(["bodima\tN;PL", ("bodima", "V;PST"), "bodima\tn;pl"]) == [
        "bodimalar",
        "gebodimat",
        "bodimalar",
    ]
    assert inflector.score([("bodima", "bodimalar", "N;PL")]) > inflector.score([("bodima", "bodimalar", "V;PST")])
    with pytest.raises(PairwrightError, match="Line 2 has no tags"):
        inflector.predict(["bodima\tN;PL", "bodima"])


def test_unseen_characters_are_copied_and_counted(inflector, caplog):
    assert inflector.predict(["boжima\tN;PL", "ta中文ripo\tV;PST"]) == ["boжimalar", "geta中文ripot"]
    assert [record.message for record in caplog.records if record.levelno == logging.WARNING] == [
        "Unknown character (ж 中 文) in 2 lines: 1, 2"
    ]


def test_fine_tuning_grows_the_vocabulary_and_keeps_what_was_learnt(inflector):
    new = [(stem, f"{stem}ñ", "ADJ") for stem, _, _ in inflections(150, "bdgkxz")]
    model = pairwright.train(new + inflections(100), from_model=inflector, epochs=15, learning_rate=0.004, threads=1)
    assert model.predict(["xozi\tADJ", "bodima\tV;PST"]) == ["xoziñ", "gebodimat"]
    untouched = pairwright.train(new, from_model=inflector, epochs=1, learning_rate=1e-9, threads=1)
    assert untouched.predict(["bodima\tN;PL", "bodima\tV;PST"]) == ["bodimalar", "gebodimat"]
    with pytest.raises(PairwrightError, match="--hidden comes from the model"):
        pairwright.train(new, from_model=inflector, hidden=128)


def test_names_and_numbers_come_through_a_translation():
    rng = random.Random(0)
    names = ["".join(rng.choice("bdklmnrst") + rng.choice("aeiou") for _ in range(3)).title() for _ in range(20)]
    things = {"dogs": "Hunde", "cats": "Katzen", "books": "Bücher"}
    rows = [(rng.choice(names), rng.randint(2, 40), rng.choice(list(things))) for _ in range(1000)]
    pairs = [(f"{name} has {count} {thing}.", f"{name} hat {count} {things[thing]}.") for name, count, thing in rows]
    couples = [rng.sample(names, 2) for _ in range(300)]
    pairs += [(f"{first} likes {second} a lot.", f"{second} gefällt {first} sehr.") for first, second in couples]
    model = pairwright.train(pairs, epochs=15, **SMALL)
    for name in ("Lorima", "Ouagadougou", "McAllister", "Иван", "Ёж"):
        assert model.predict([f"{name} has 80055513 cats."]) == [f"{name} hat 80055513 Katzen."]
    source, target = "Xavier likes Wojciech a lot.", "Wojciech gefällt Xavier sehr."
    ((answer,),) = model.nbest([source], 1)
    assert answer.text == target
    assert "Xavier" in set(answer.attention.source) & set(answer.attention.target)
    right, swapped = model.score([(source, target), (source, "Xavier gefällt Wojciech sehr.")])
    assert right == pytest.approx(answer.log_probability, abs=0.1)
    assert swapped < right - 2


def test_a_model_of_labels_gives_one_label_and_is_scored_by_accuracy():
    rng = random.Random(0)
    labels = {"dog": "animal", "car": "not alive"}
    rows = [
        (word, " ".join(rng.choices(["very", "big", "old", "red"], k=rng.randint(1, 7)))) for word in [*labels] * 200
    ]
    model = pairwright.train(
        [(f"Here is a {filler} {word}.", labels[word]) for word, filler in rows], epochs=8, **SMALL
    )
    assert model.predict(["Here is a big dog. Here is a red dog."]) == ["animal"]
    assert model.info()["development"]["metric"] == "accuracy"


def test_an_ensemble_is_one_model(tiny, reversals, tmp_path):
    single = pairwright.train(reversals[:300], **tiny)
    pairwright.train(reversals[:300], output=tmp_path / "model", **tiny | {"ensemble": 3, "threads": 2})
    info = pairwright.load(tmp_path / "model").info()
    assert (info["members"], info["parameters"]) == (3, 3 * single.info()["parameters"])


class PositionEncoder(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.embedding, self.positions = nn.Embedding(size, 16), nn.Embedding(50, 16)

    def forward(self, src, lengths):
        from_end = (lengths - torch.arange(len(src))[:, None]).clamp(0, 49)
        outputs = torch.cat([self.embedding(src), self.positions(from_end)], -1)
        return outputs, torch.zeros_like(outputs[0])


class PlainAttention(Attention):
    def prepare(self, outputs, padding):
        return outputs.transpose(0, 1), padding.T[:, None]

    def forward(self, query, memory):
        values, padding = memory
        weights = (query.transpose(0, 1) @ values.mT).masked_fill(padding, -torch.inf).softmax(-1)
        return (weights @ values).transpose(0, 1), weights[:, None]


def test_a_users_own_encoder_and_attention_train_save_and_load(reversals, tmp_path):
    def network(source_size, target_size):
        return Seq2Seq(PositionEncoder(source_size), AttentionDecoder(target_size, 16, 16, 32, 0, PlainAttention()))

    pairwright.train(
        reversals[:1000], network=network, output=tmp_path / "own", epochs=15, learning_rate=0.01, threads=1
    )
    assert pairwright.load(tmp_path / "own", network=network).evaluate(reversals[-100:]).error_rate < 20
    with pytest.raises(PairwrightError, match="network="):
        pairwright.load(tmp_path / "own")


def test_held_out_sources_are_never_trained_on_nor_the_frequent_ones(reversals, tiny):
    pairs = reversals[:500] + [(source.upper(), "x") for source, _ in reversals[:500]] + [("the", "eht")] * 500
    held = held_out(pairs)
    sources = {pair.source.lower() for pair in held}
    assert len(held) == 60 == sum(source.lower() in sources for source, _ in pairs)
    assert all("the" not in {pair.source for pair in held_out(pairs, seed=seed)} for seed in range(60))
    data = pairwright.train(pairs, **tiny).info()["data"]
    assert (data["pairs"], data["trained"], data["development"]) == (1500, 1440, 60)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_small_lexicon_is_learnt_with_ctc(precision):
    sounds = {"sh": "ʃ", "x": "k s", "b": "b", "th": "θ", "a": "ɑ", "ee": "iː", "o": "ɔ"}
    rng = random.Random(0)
    words = dict.fromkeys(tuple(rng.choices(list(sounds), k=4)) for _ in range(260))
    pairs = [("".join(word), " ".join(map(sounds.get, word))) for word in words]
    model = pairwright.train(pairs[40:], embedding=32, hidden=32, epochs=15, threads=1, precision=precision)
    assert model.info()["recipe"]["ctc_weight"] > 0
    assert model.evaluate(pairs[:40]).accuracy >= 85
