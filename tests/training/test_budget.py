"""Keeping to --time, on a clock that moves only when a stage of the run says so."""

import signal
import time

import pytest

import pairwright
from pairwright.training import finishing, run
from pairwright.training.clock import Estimates
from pairwright.training.learner import Learner
from pairwright.training.trainer import Trainer


class Planned(Exception):
    pass


class Clock:
    def __init__(self, monkeypatch):
        self.now, self._patch = 1000.0, monkeypatch.setattr
        self._patch(time, "monotonic", lambda: self.now)

    def charge(self, owner, name, seconds):
        function = getattr(owner, name)

        def timed(*arguments, **keywords):
            self.now += seconds() if callable(seconds) else seconds
            return function(*arguments, **keywords)

        self._patch(owner, name, timed)

    def train(self, *arguments, **keywords):
        began = self.now
        model = pairwright.train(*arguments, **keywords)
        return model, self.now - began


@pytest.fixture
def clock(monkeypatch):
    clock = Clock(monkeypatch)
    clock.charge(finishing, "assemble", 0.3)
    monkeypatch.setattr(
        run, "estimate", lambda *_: Estimates(epoch=16, finishing=1, saving=0.5, tuning=0)
    )  # steps of 0.5 s
    return clock


@pytest.fixture
def timed(tiny):
    return tiny | {"epochs": None, "time": "60s"}


@pytest.mark.parametrize(("start_up", "assessment"), [(0, 0), (20, 0), (0, 4)])
def test_a_run_ends_just_within_its_time(start_up, assessment, clock, pairs_file, timed):
    clock.charge(run, "prepare", start_up)
    clock.charge(Learner, "take_step", 0.5)
    clock.charge(Learner, "assess", assessment)
    model, taken = clock.train(pairs_file, **timed)
    assert 55 < taken <= 60
    assert model.info()["training"]["seconds"] == pytest.approx(taken, abs=0.1)
    assert model.info()["training"]["step_seconds"] > 0.75 * (60 - start_up)


def test_a_start_that_takes_the_whole_time_still_leaves_some_training(clock, pairs_file, timed):
    clock.charge(run, "prepare", 70)
    clock.charge(Learner, "take_step", 0.5)
    assert 5 < clock.train(pairs_file, **timed)[0].info()["training"]["step_seconds"] < 30


def test_a_resumed_run_takes_what_is_left_of_its_time(clock, pairs_file, tmp_path, timed):
    def interrupt():
        if 1025 <= clock.now < 1026:
            signal.raise_signal(signal.SIGINT)
        return 0

    clock.charge(Learner, "take_step", 1)
    clock.charge(Trainer, "take_step", interrupt)
    _, first = clock.train(pairs_file, output=tmp_path / "m", **timed)
    clock.now += 3600
    model, second = clock.train(pairs_file, output=tmp_path / "m", resume=True, **timed)
    assert 25 < first < 28
    assert 55 < first + second <= 61
    assert model.info()["training"]["finished"]


def test_a_slow_machine_keeps_more_time_for_finishing(clock, pairs_file, timed):
    clock.charge(Learner, "take_step", 2)
    clock.charge(finishing, "assemble", 3.5)
    assert clock.train(pairs_file, **timed)[1] <= 60


def test_the_plan_follows_the_measured_speed_only_under_a_time(clock, pairs_file, monkeypatch):
    def planned(step_seconds, **budget):
        monkeypatch.setattr(Learner, "take_step", lambda *_: 1.0)
        clock.charge(Learner, "take_step", step_seconds)
        with pytest.raises(Planned) as stop:
            pairwright.train(pairs_file, threads=1, **budget)
        return stop.value.args

    def announce(trainer, *_):
        raise Planned(trainer.shape, trainer.recipe)

    monkeypatch.setattr(run, "announce", announce)
    (fast, patient), (slow, hurried) = (planned(seconds, time="30s") for seconds in (0.003, 0.2))
    assert fast.members > slow.members == 1
    assert patient.dropout > hurried.dropout
    assert planned(0.003) == planned(0.2)


def test_the_stages_of_a_run_with_unpaired_text_share_its_time(clock, reversals, timed):
    clock.charge(Learner, "take_step", 0.5)
    clock.charge(pairwright.Model, "stream", 3)
    words = [word for word, _ in reversals[500:]]
    model, taken = clock.train(reversals[:500], unpaired_sources=words, unpaired_targets=words, **timed)
    assert 55 < taken <= 60
    assert model.info()["training"]["step_seconds"] > 25
    assert 0 < model.info()["data"]["model_labelled"] < len(words)
