import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import pairwright
from pairwright.config import END, PAD, START, TrainOptions
from pairwright.files import Pair, open_corpus
from pairwright.text.restoration import spell
from pairwright.training import dataset as dataset_module
from pairwright.training import survey as survey_module
from pairwright.training.batches import Stream, bucket, cut_into_shards, drop_tokens
from pairwright.training.dataset import Dataset, encode_pairs
from pairwright.training.gpu_learner import DeviceDataset
from pairwright.training.preparation import choose_transform, prepare
from pairwright.training.recipe import Recipe
from pairwright.training.synthetic import synthesise

SENTENCES = [
    Pair(
        f"the house {chr(97 + i % 26) * (1 + i // 26)} is green.",
        f"das Haus {chr(97 + i % 26) * (2 + i // 26)} ist grün.",
    )
    for i in range(200)
]


@pytest.fixture(scope="module")
def transform():
    found = survey_module.take_survey(open_corpus([pair[:2] for pair in SENTENCES]), 1, hold_out=False)
    return choose_transform(found, TrainOptions(), None)


def texts(dataset, vocabulary):
    sides = [dataset.padded(np.arange(len(dataset)), side).T for side in (0, 1)]
    return [
        tuple(vocabulary.target.join(spell(row, vocabulary.target)) for row in pair)
        for pair in zip(*sides, strict=True)
    ]


def test_a_large_corpus_is_mapped_from_a_file_with_the_same_content(transform, monkeypatch, tmp_path):
    monkeypatch.setattr(dataset_module, "_TOKENS_IN_MEMORY", 100)
    dataset = encode_pairs(SENTENCES, transform, 250, scratch=tmp_path)
    assert isinstance(dataset.tokens.base, np.memmap)
    assert texts(dataset, transform.vocabulary) == [pair[:2] for pair in SENTENCES]
    assert list(dataset.padded(np.array([0]), 1)[[0, -1], 0]) == [START, END]
    assert not list(tmp_path.iterdir())


def test_a_sample_stands_for_a_large_corpus_but_the_alphabet_is_whole(monkeypatch):
    pairs = [(f"w{i}", f"{i}{chr(0x4E00 + i % 9000)}") for i in range(25_000)]
    whole = survey_module.take_survey(open_corpus(pairs), 1, hold_out=True)
    monkeypatch.setattr(survey_module, "SAMPLE_PAIRS", 2000)
    sampled = survey_module.take_survey(open_corpus(pairs), 1, hold_out=True)
    assert len(sampled.sample) < 3000
    assert (sampled.held_out, sampled.alphabets, sampled.digest) == (whole.held_out, whole.alphabets, whole.digest)


@given(st.lists(st.tuples(st.integers(1, 250), st.integers(3, 250)), min_size=1, max_size=300), st.integers(1, 2000))
def test_shards_hold_each_pair_once_and_stay_near_their_size(lengths, tokens):
    dataset = Dataset(np.zeros(1), np.array(lengths))
    shards = cut_into_shards(dataset, np.arange(len(lengths)), tokens)
    assert sorted(row for shard in shards for row in shard.rows) == list(range(len(lengths)))
    assert all(
        len(rows) == 1 or len(rows) * (dataset.lengths[rows] - [0, 1]).max() <= 1.5 * tokens for _, rows in shards
    )


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(3, 40)), min_size=1, max_size=300), st.integers(1, 2000))
def test_batches_gathered_on_a_device_are_the_hosts_with_more_padding(lengths, tokens):
    lengths = np.array(lengths, np.int32)
    dataset = Dataset(np.arange(lengths.sum()).astype(np.uint16) + 40_000, lengths)
    shards, on_device = (
        cut_into_shards(dataset, np.arange(len(lengths)), tokens, bucketed=True),
        DeviceDataset(dataset, "cpu"),
    )
    assert sorted(row for shard in shards for row in shard.rows) == list(range(len(lengths)))
    *sides, source_lengths = shards[0].arrays(rounded=False)
    sizes = bucket(np.array([len(side) for side in sides])).tolist()
    *gathered, gathered_lengths = on_device.tensors(torch.tensor([*shards[0].rows, -1]), *sizes)
    for side, size, found in zip(sides, sizes, gathered, strict=True):
        assert np.array_equal(found[:, :-1], np.pad(side, [(0, size - len(side)), (0, 0)]))
    assert gathered_lengths.tolist() == [*source_lengths, 1]
    assert not gathered[1][:, -1].any()


def prepared(pairs):
    found, options = survey_module.take_survey(open_corpus(pairs), 1, hold_out=False), TrainOptions()
    return prepare(found, None, choose_transform(found, options, None), options)


def test_the_copies_of_a_frequent_pair_are_spread_over_the_steps_of_an_epoch():
    data = prepared([(str(number), str(number)[::-1]) for number in range(10_000, 10_300)] * 9 + [("1", "2")] * 900)
    stream = Stream(data, Recipe(seed=1, seconds=None, epochs=1, batch_tokens=200, learning_rate=1, dropout=0), 0)
    steps = []
    while stream.epochs_done < 1:
        steps.append(stream.next_step()[0].rows)
    assert sum(map(len, steps)) == 3600
    assert sum((rows >= 2700).any() for rows in steps) >= 6
    stream.position = len(steps) + 20  # as in a checkpoint whose epochs were planned otherwise
    assert (len(stream.next_step()), stream.epoch, stream.position) == (1, 1, 1)


def test_no_made_up_pair_contradicts_a_real_one_or_follows_the_counts():
    words = [first + end for first in "bcdfghjklmnp" for end in ("at", "ot", "it")]
    pairs = [Pair(word, word) for word in words] + [Pair("tat", "x")] + [Pair("pit", "pit")] * 500
    made_up = synthesise(pairs, prepared([pair[:2] for pair in pairs]).transform, 1)
    assert made_up
    assert not {pair.source for pair in made_up} & {pair.source for pair in pairs}
    assert sum(pair.source.endswith("it") for pair in made_up) < 0.7 * len(made_up)


def test_sentences_get_placeholders_for_words_that_translate_each_other():
    nouns = {"Hund": "dog", "Katze": "cat", "Vogel": "bird", "Pferd": "horse", "Maus": "mouse", "Fisch": "fish"}
    pairs = [Pair(f"Ein {a} ist am {b}.", f"A {nouns[b]} is by a {nouns[a]}.") for a in nouns for b in nouns if a != b]
    made_up = synthesise(pairs, prepared(pairs).transform, 1)
    assert len(made_up) > 300 > len(synthesise(pairs, prepared(pairs).transform, 1, seconds=1))
    for source, target, *_ in made_up:
        first, second = ([word.strip(".") for word in text.split()] for text in (source, target))
        if len(first) == 1:
            assert nouns[source] == target
        else:
            assert [nouns.get(word, word) for word in (first[1], first[4])] == [second[5], second[1]]


def test_made_up_records_follow_the_rule_of_the_real_ones():
    rng = random.Random(0)
    days = [(rng.randint(1, 28), rng.randint(1, 12), rng.randint(1950, 2029)) for _ in range(100)]
    pairs = [Pair(f"{day}/{month}/{year % 100:02}", f"{year}-{month:02}-{day:02}") for day, month, year in days]
    made_up = synthesise(pairs, prepared(pairs).transform, 1)

    def follows(source, target):
        day, month, year = map(int, source.split("/"))
        return target == f"{year + (1900 if year >= 50 else 2000)}-{month:02}-{day:02}"

    assert len({pair.source for pair in made_up}) > 1000
    assert sum(follows(*pair[:2]) for pair in made_up) > 0.99 * len(made_up)
    names = [(first + "anna", last + "ower") for first in "BDHJLM" for last in "BLMPT"]
    pairs = [Pair(f"{last}, {first}", f"{first} {last}") for first, last in names]
    made_up = synthesise(pairs, prepared(pairs).transform, 1)
    assert all(" ".join(source.lower().split(", ")[::-1]) == target.lower() for source, target, *_ in made_up)
    assert any(source.isupper() and "'" in source and target.istitle() for source, target, *_ in made_up)


def test_each_side_has_its_own_share_of_tokens_hidden_and_keeps_its_start_and_end():
    side = np.concatenate([[START], np.full(10_000, 9), [END]])
    source, target = drop_tokens((side, side), (0.3, 0), np.random.default_rng(0).random)
    assert ((source == PAD).mean(), source[0], source[-1]) == (pytest.approx(0.3, abs=0.02), START, END)
    assert np.array_equal(target, side)


def test_the_summary_counts_long_pairs_and_overlap(run, tmp_path, pairs_file):
    with pairs_file.open("a") as file:
        file.write("a" * 300 + "\tb\nlonely\t\n")
    (tmp_path / "dev.tsv").write_text("".join(pairs_file.read_text().splitlines(True)[:3]) + "zz\tzz\n")
    outcome = run("train", pairs_file, "-o", tmp_path / "m", "--dev", tmp_path / "dev.tsv", "--epochs=1", "--hidden=8")
    assert "1 left out: longer than 250 tokens, the --max-length (line 501)" in outcome.err
    assert "1 left out: empty target (line 502)" in outcome.err
    assert "3 of 4 development pairs have a source that is trained on too" in outcome.err
    assert "\x1b" not in outcome.err
    assert pairwright.load(tmp_path / "m").info()["data"]["pairs"] == 500
