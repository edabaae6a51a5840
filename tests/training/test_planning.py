"""What the plan follows from: the data, the budget and the machine."""

import random
from dataclasses import replace

import numpy as np
import pytest

from pairwright.config import TrainOptions
from pairwright.files import open_corpus
from pairwright.training.costs import Machine, inner_weights
from pairwright.training.dataset import Dataset
from pairwright.training.planning import plan
from pairwright.training.preparation import choose_transform, prepare
from pairwright.training.rules import subword_merges
from pairwright.training.survey import take_survey

CPU, GPU = Machine(2, 1, bfloat16=True), Machine(8, 1, bfloat16=True, gpu=True)


def prepared(pairs):
    found = take_survey(open_corpus(pairs), 1, hold_out=True)
    return prepare(found, None, choose_transform(found, TrainOptions(), None), TrainOptions())


def planner(pairs):
    data = prepared(pairs)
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
def any_data():
    """Stands for a corpus of any size, since a plan needs only its figures."""
    small = {"words": [(word, word.upper()) for word in words(50)]}
    small["sentences"] = [(" ".join(words(9, size)), " ".join(words(8, size))) for size in range(4, 30)]
    samples = {kind: prepared(pairs) for kind, pairs in small.items()}

    def scaled(kind, pairs):
        lengths = np.broadcast_to(np.int32([11, 12]), (pairs, 2))
        return replace(samples[kind], dataset=Dataset(np.zeros(0), lengths), real_pairs=pairs)

    return scaled


@pytest.mark.parametrize("kind", ["words", "sentences"])
@pytest.mark.parametrize("machine", [CPU, Machine(1, 1, bfloat16=False), Machine(8, 2, bfloat16=False), GPU])
def test_more_time_buys_a_larger_network_then_more_of_them(any_data, kind, machine):
    for pairs in (30, 900, 25_000, 200_000):
        data, times = any_data(kind, pairs), ("2s", "20s", "3m", "30m", "30h")
        shapes, recipes = zip(*(plan(data, TrainOptions(time=time), machine, None) for time in times), strict=True)
        sizes = [(inner_weights(shape), shape.members) for shape in shapes]
        assert sizes == sorted(sizes)
        assert sizes[-1][1] > 1
        for recipe in recipes:
            assert 0 <= recipe.dropout <= 0.5
            assert recipe.shards % machine.processes == 0 < recipe.batch_tokens // recipe.shards
            assert recipe.shards <= machine.threads * machine.processes


@pytest.mark.parametrize("kind", ["words", "sentences"])
def test_more_pairs_earn_a_larger_network_that_forgets_more_slowly(any_data, kind):
    plans = [plan(any_data(kind, 4**power), TrainOptions(epochs=50), CPU, None) for power in range(2, 11)]
    sizes, decays = zip(*((inner_weights(shape), recipe.weight_decay) for shape, recipe in plans), strict=True)
    assert list(sizes) == sorted(sizes)
    assert sizes[0] < sizes[-1] / 10
    assert decays[0] > decays[-1]


@pytest.mark.parametrize("kind", ["words", "sentences"])
def test_dropout_starts_late_grows_with_the_passes_and_levels_off(any_data, kind):
    data, passes = any_data(kind, 3000), (1, 2, 4, 8, 16, 100, 1000)
    dropouts = [plan(data, TrainOptions(epochs=epochs), CPU, None)[1].dropout for epochs in passes]
    assert dropouts == sorted(dropouts)
    assert 0 == dropouts[1] < dropouts[3] < dropouts[-2] == dropouts[-1]


def test_a_deep_network_on_sentences_drops_no_more_than_is_asked(any_data):
    data = any_data("sentences", 30_000)
    shape, recipe = plan(data, TrainOptions(time="1h"), CPU, None)
    assert (shape.encoder_layers > 1, recipe.optimiser, recipe.context_dropout > 0) == (True, "muon", True)
    assert plan(data, TrainOptions(time="1h", dropout=0), CPU, None)[1].context_dropout == 0


def test_subwords_grow_smoothly_with_the_text_and_the_time():
    steps = 1.1 ** np.arange(120)
    table = np.array([[subword_merges(int(1000 * text), seconds) for seconds in steps] for text in steps])
    for growth in (table[1:] / table[:-1], table[:, 1:] / table[:, :-1]):
        assert 1 <= growth.min() < growth.max() < 1.12
    assert subword_merges(10**6, None) == subword_merges(10**6, 60) < subword_merges(10**6, 900)


def test_a_gpu_gets_a_larger_network_and_larger_batches_of_few_shapes(planned):
    (small, on_cpu), (large, on_gpu) = (planned(machine, time="20s") for machine in (CPU, GPU))
    assert small.hidden < large.hidden
    assert 2 * on_cpu.batch_tokens < on_gpu.batch_tokens
    assert (on_cpu.bucketed, on_gpu.bucketed, on_gpu.shards) == (False, True, 1)


def test_muon_is_for_a_cpu_with_large_batches_and_new_weights(planned):
    shape, recipe = planned(CPU)
    assert recipe.optimiser == "muon"
    assert recipe.batch_tokens > planned(CPU, custom=True)[1].batch_tokens
    others = [planned(GPU), planned(CPU, batch_tokens=300), planned(CPU, base=shape), planned(CPU, preset="classic")]
    others += [
        planned(CPU, arch="lstm"),
        planned(CPU, custom=True),
        planner([(word, word.upper()) for word in words(1000)])(CPU),
    ]
    assert {recipe.optimiser for _, recipe in others} == {"adamw"}


def test_a_small_lexicon_gets_several_networks_and_hidden_letters_unless_it_copies():
    shape, recipe = planner([(word, word.upper()) for word in words(3000)])(CPU, time="1h")
    assert (shape.members > 2, min(recipe.hidden_shares) > 0, recipe.ctc_weight > 0) == (True, True, True)
    _, copying = planner([(word, word + "ed") for word in words(3000)])(CPU, time="1h")
    assert (copying.hidden_shares, copying.ctc_weight) == ((0, 0), 0)


def test_the_help_for_a_small_lexicon_fades_as_it_grows(any_data):
    recipes = [plan(any_data("words", pairs), TrainOptions(epochs=40), CPU, None)[1] for pairs in (500, 3000, 50_000)]
    assert [round(recipe.target_dropout, 1) for recipe in recipes] == [0.3, 0, 0]
    assert [recipe.ctc_weight > 0 for recipe in recipes] == [True, True, False]


def test_ctc_is_only_for_an_encoder_whose_outputs_the_output_layer_can_read():
    planned = planner([(word, word.upper()) for word in words(500)])
    others = [{"arch": "gru"}, {"arch": "lstm"}, {"embedding": 64}, {"custom": True}, {"preset": "classic"}]
    shape, recipe = planned(CPU)
    others += [{"base": shape}, {"reverse_source": True}]
    assert (shape.decoder_layers, recipe.ctc_weight > 0) == (1, True)
    assert {planned(CPU, **options)[1].ctc_weight for options in others} == {planned(GPU)[1].ctc_weight} == {0}


def test_paradigms_get_a_longer_run_with_less_noise():
    tagged = [(word, f"{word}{index % 10}", f"T{index % 10}") for index, word in enumerate(words(3000))]
    paradigms = [(word, f"{word}{tag}", f"T{tag}") for word in words(300) for tag in range(10)]
    (_, scattered), (_, whole) = (planner(pairs)(CPU, ensemble=1) for pairs in (tagged, paradigms))
    assert whole.epochs > 1.5 * scattered.epochs
    assert whole.dropout < scattered.dropout
    assert 0 < whole.synthetic < scattered.synthetic / 2


def test_options_override_the_plan(planned):
    shape, recipe = planned(GPU, time="1h", hidden=64, layers=1, ensemble=3, dropout=0.05, batch_tokens=500)
    assert (shape.hidden, shape.decoder_layers, shape.feed_forward, shape.members) == (64, 1, False, 3)
    assert (recipe.dropout, recipe.batch_tokens) == (0.05, 500)
