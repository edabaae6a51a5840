"""Unpaired text, teachers, and the held-out pairs: what is learnt from each, and what must stay unseen."""

import random

import pytest

import pairwright
from pairwright import PairwrightError
from pairwright.files import Pair
from pairwright.storage.folder import CHECKPOINT, WEIGHTS
from pairwright.training import finishing, held_out, run
from pairwright.training.invention import invent_sources
from pairwright.training.labelling import Stage


def weights(model):
    return model.stored.files[WEIGHTS]


@pytest.fixture
def labelled(monkeypatch):
    """The pairs that the stages of a run make."""
    made, label = [], Stage.label

    def noted(*arguments):
        made.extend(pairs := label(*arguments))
        return pairs

    monkeypatch.setattr(Stage, "label", noted)
    return made


def test_a_student_learns_from_its_teacher_what_its_pairs_cannot_teach(reversals, reverse_folder, labelled):
    pairs, unseen = reversals[:100], dict(reversals[1800:])
    options = {"embedding": 32, "hidden": 32, "layers": 1, "epochs": 9, "threads": 1, "batch_tokens": 200}
    alone, taught = pairwright.train(pairs, **options), pairwright.train(pairs, teacher=reverse_folder, **options)
    right = [sum(map(str.__eq__, model.predict(unseen), unseen.values(), strict=True)) for model in (alone, taught)]
    assert right[1] > right[0] + 40
    assert not {pair.source for pair in labelled} & set(dict(pairs))
    about = taught.info()
    assert (about["members"], about["memory"], about["data"]["pairs"]) == (1, 100, 100)
    assert about["data"]["model_labelled"] == len(labelled) > 500


def test_each_unpaired_text_keeps_its_side_and_none_gives_away_the_development_set(reversals, tiny, labelled):
    pairs, development = [(word, back.upper()) for word, back in reversals[:200]], [("abba", "ABBA")]
    sources = [word for word, _ in reversals[150:250]] + ["abba", ""]
    targets = [back.upper() for _, back in reversals[100:300]] + ["ABBA"]
    pairwright.train(
        pairs, dev=development, unpaired_sources=sources, unpaired_targets=iter(targets), **tiny | {"epochs": 4}
    )
    assert all(pair.source.islower() and pair.target.isupper() for pair in labelled)
    new_sources, new_targets = set(sources[50:100]), set(targets[100:200])
    assert len(labelled) > 100
    assert all(pair.source in new_sources or pair.target in new_targets for pair in labelled)


def test_a_run_resumes_bit_for_bit_in_every_stage(reversals, tmp_path, tiny, interrupt_at, labelled):
    options = tiny | {"unpaired_targets": [back for _, back in reversals[200:400]]}
    whole, folder = pairwright.train(reversals[:200], **options), tmp_path / "m"
    interrupt_at(3)
    with pytest.raises(KeyboardInterrupt):
        pairwright.train(reversals[:200], output=folder, **options)
    assert [path.name for path in folder.iterdir()] == [CHECKPOINT]  # never the model of the other direction
    assert not pairwright.train(reversals[:200], output=folder, resume=True, **options).info()["training"]["finished"]
    with pytest.raises(PairwrightError, match="--unpaired-targets data has changed"):
        pairwright.train(reversals[:200], output=folder, resume=True, **tiny)
    labelled.clear()
    assert weights(pairwright.train(reversals[:200], output=folder, resume=True, **options)) == weights(whole)
    assert not labelled


@pytest.mark.parametrize(
    ("pairs", "options", "message"),
    [
        ([("ab", "ba")], {"unpaired_sources": ["ab", " "]}, "no sources beyond those of the pairs"),
        ([("ab", "ba")], {"unpaired_sources": ["aa", "bb\tbb"]}, "line 2: there are 2 columns"),
        ([("ab", "ba")], {"unpaired_sources": [7]}, "line 1: expected a text"),
        ([("ab", "ba")], {"unpaired_targets": ["да", "нет"]}, "none of the pairs' targets"),
        ([("ab", "ba")], {"unpaired_targets": "no-such-file"}, "Cannot read no-such-file"),
        ([("ab", "ba")], {"unpaired_targets": ["b"], "task": "labels"}, "teach nothing"),
        ([("ab", "ba", "V")], {"unpaired_targets": ["aa\tV", "bb"]}, "line 2: the pairs have tags"),
        ([("ab", "ba", "V")], {"teacher": ...}, "Only one of the teacher"),
        ([("abc", "xy"), ("bcd", "yz")], {"teacher": ...}, "unlike the targets"),
    ],
)
def test_what_cannot_help_is_refused_before_training(pairs, options, message, reverse_model, monkeypatch):
    monkeypatch.delattr(run, "carry_out")
    with pytest.raises(PairwrightError, match=message):
        pairwright.train(pairs, **{name: reverse_model if value is ... else value for name, value in options.items()})


def test_fill_takes_a_teacher_and_unpaired_text(run, reversals, reverse_folder, tmp_path):
    (rows := tmp_path / "rows.tsv").write_text("".join(map("%s\t%s\n".__mod__, reversals[:40])) + "abba\t\n")
    (words := tmp_path / "words.txt").write_text("\n".join(word for word, _ in reversals[:70]))
    flags = ["--teacher", reverse_folder, "--unpaired-sources", words, "--epochs=1", "--hidden=16", "--threads=1"]
    outcome = run("fill", rows, "-o", tmp_path / "out.tsv", *flags)
    assert (outcome.code, "30 model-labelled pairs" in outcome.err) == (0, True)


@pytest.mark.parametrize("separator", ["", " "])
def test_made_up_sources_are_new_and_follow_the_real_ones(separator):
    draw, syllables = random.Random(0), [first + second for first in "ptkmn" for second in "aiu"]
    words = {separator.join("".join(draw.choices(syllables, k=draw.randint(2, 4)))) for _ in range(300)}
    pairs = [Pair(word, "x", word[-1].upper()) for word in sorted(words)]
    made = list(invent_sources(pairs, words, 500, 1))
    assert len(set(made)) == 500
    for text, tags in made:
        letters = text.split() if separator else text
        assert text not in words
        assert tags == text[-1].upper()
        assert set(map(str.__add__, letters[::2], letters[1::2], strict=False)) <= set(syllables)


@pytest.fixture
def arbitrary():
    """Pairs that can only be learnt by heart."""
    draw = random.Random(0)
    return [("".join(draw.choices("abcdefghijklmnop", k=4)), "".join(draw.choices("WXYZ", k=3))) for _ in range(100)]


def test_few_held_out_pairs_are_learnt_after_they_were_scored(arbitrary, tiny, monkeypatch):
    tuned, tune = [], finishing.tune
    monkeypatch.setattr(finishing, "tune", lambda stored, *rest: tuned.append(stored) or tune(stored, *rest))
    options, held = tiny | {"epochs": 20, "memory": False, "hidden": 32}, [pair[:2] for pair in held_out(arbitrary)]
    learnt, kept = (pairwright.train(arbitrary, keep_held_out=keep, **options) for keep in (False, True))
    assert [model.info()["data"]["trained"] for model in (learnt, kept)] == [100, 96]
    assert sum(learnt.score(held)) > sum(kept.score(held))
    assert tuned[0].files[WEIGHTS] != weights(learnt)

    # The score does not change with what is learnt from those pairs.
    monkeypatch.setattr("pairwright.training.batches._RELEASED_REPEATS", 50)
    drilled = pairwright.train(arbitrary, **options)
    assert weights(drilled) != weights(learnt)
    assert drilled.info()["development"] == learnt.info()["development"]
    assert drilled.stored.calibration == learnt.stored.calibration


def test_a_run_that_is_learning_its_held_out_pairs_resumes_bit_for_bit(arbitrary, tmp_path, tiny, interrupt_at):
    options = tiny | {"epochs": 14}
    whole = pairwright.train(arbitrary, **options)
    interrupt_at(whole.info()["training"]["steps"] - 3)
    assert not pairwright.train(arbitrary, output=tmp_path / "m", **options).info()["training"]["finished"]
    resumed = pairwright.train(arbitrary, output=tmp_path / "m", resume=True, **options)
    assert (weights(resumed), resumed.info()["development"]) == (weights(whole), whole.info()["development"])
    assert resumed.info()["data"]["trained"] == 100
