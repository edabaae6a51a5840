"""What the plan follows from: the data, the budget and the machine."""

import random

import pytest

from pairwright.config import TrainOptions
from pairwright.files import open_corpus
from pairwright.training.costs import Machine
from pairwright.training.planning import plan
from pairwright.training.preparation import choose_vocabulary, prepare
from pairwright.training.survey import take_survey

CPU, GPU = Machine(2, 1, bfloat16=True), Machine(8, 1, bfloat16=True, gpu=True)


def planner(pairs):
    found = take_survey(open_corpus(pairs), 1, hold_out=True)
    data = prepare(found, None, choose_vocabulary(found, TrainOptions(), None), TrainOptions(), None, fine_tuning=False)
    return lambda machine, base=None, custom=False, **options: plan(
        data, TrainOptions(**options), machine, base, custom=custom
    )


def words(count, length=10):
    draw = random.Random(0)
    return ["".join(draw.choices("abcdefgh", k=length)) for _ in range(count)]


@pytest.fixture(scope="module")
def planned():
    return planner([(word, word.upper()) for word in words(9000)])


@pytest.fixture(scope="module")
def sentences():
    draw, known = random.Random(0), words(20_000, 6)
    lines = [" ".join(draw.choices(known, k=4)) for _ in range(22_000)]
    return [(line, line[::-1]) for line in lines]


def test_more_time_buys_a_larger_network_then_more_of_them(planned):
    (short, hurried), (middle, patient), (long, _) = (planned(CPU, time=time) for time in ("10s", "80s", "1h"))
    assert (short.hidden, short.feed_forward, short.members) == (128, False, 1)
    assert (middle.hidden, middle.feed_forward, middle.members) == (192, True, 1)
    assert (long.hidden, long.members) == (192, 4)
    assert hurried.dropout < patient.dropout


def test_a_gpu_gets_a_larger_network_and_larger_batches_of_few_shapes(planned):
    (small, on_cpu), (large, on_gpu) = (planned(machine, time="20s") for machine in (CPU, GPU))
    assert small.hidden < large.hidden
    assert 2 * on_cpu.batch_tokens < on_gpu.batch_tokens
    assert (on_cpu.bucketed, on_gpu.bucketed, on_gpu.shards) == (False, True, 1)


def test_muon_is_for_a_cpu_with_large_batches_and_new_weights(planned):
    shape, recipe = planned(CPU)
    assert (recipe.optimiser, recipe.batch_tokens >= 8 * shape.hidden) == ("muon", True)
    others = [planned(GPU), planned(CPU, batch_tokens=300), planned(CPU, base=shape), planned(CPU, preset="classic")]
    others += [
        planned(CPU, arch="lstm"),
        planned(CPU, custom=True),
        planner([(word, word.upper()) for word in words(1000)])(CPU),
    ]
    assert {recipe.optimiser for _, recipe in others} == {"adamw"}


def test_a_small_lexicon_gets_up_to_eight_networks_and_hidden_letters_unless_it_copies():
    shape, recipe = planner([(word, word.upper()) for word in words(3000)])(CPU, time="1h")
    assert (shape.members, recipe.hidden_shares[0] > 0, recipe.hidden_shares[1]) == (8, True, 0)
    assert planner([(word, word + "ed") for word in words(3000)])(CPU, time="1h")[1].hidden_shares == (0, 0)


def test_paradigms_get_a_longer_run_with_less_noise():
    tagged = [(word, f"{word}{index % 10}", f"T{index % 10}") for index, word in enumerate(words(3000))]
    paradigms = [(word, f"{word}{tag}", f"T{tag}") for word in words(300) for tag in range(10)]
    (_, scattered), (_, whole) = (planner(pairs)(CPU, ensemble=1) for pairs in (tagged, paradigms))
    assert whole.epochs > 1.5 * scattered.epochs
    assert whole.dropout < scattered.dropout
    assert 0 < whole.synthetic < scattered.synthetic / 2


def test_a_long_run_on_sentences_gets_a_deeper_network_and_more_subwords(sentences):
    planned = planner(sentences)
    (short, hurried), (long, patient) = (planned(CPU, time=time) for time in ("1m", "15m"))
    assert (short.encoder_layers, hurried.optimiser, hurried.context_dropout) == (1, "adamw", 0)
    assert (long.encoder_layers, patient.optimiser, patient.context_dropout > 0) == (2, "muon", True)
    assert planned(CPU, time="15m", dropout=0)[1].context_dropout == 0
    found = take_survey(open_corpus(sentences), 1, hold_out=True)
    few, many = (choose_vocabulary(found, TrainOptions(time=time), None).target_size for time in ("1m", "15m"))
    assert many > 1.5 * few


def test_dropout_on_sentences_starts_late_and_levels_off(sentences):
    planned = planner(sentences[:3000])
    assert [planned(CPU, epochs=epochs)[1].dropout for epochs in (2, 8, 40, 100)] == [0, 0.07, 0.3, 0.3]


def test_options_override_the_plan(planned):
    shape, recipe = planned(GPU, time="1h", hidden=64, layers=1, ensemble=3, dropout=0.05, batch_tokens=500)
    assert (shape.hidden, shape.decoder_layers, shape.feed_forward, shape.members) == (64, 1, False, 3)
    assert (recipe.dropout, recipe.batch_tokens) == (0.05, 500)
