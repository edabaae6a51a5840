import csv
import io
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairwright.reports.card import model_files
from pairwright.reports.chart import BOTTOM, LEFT, RIGHT, TOP, Series, line_chart, ticks

SIDE = {"tokens": "char", "size": 30, "language": None}
INFO = {
    "arch": "gru",
    "preset": None,
    "parameters": 12345,
    "members": 1,
    "memory": 0,
    "source": SIDE,
    "target": SIDE | {"language": "en"},
    "features": ["V", "PST"],
    "data": {"name": "a`b\n# <script>.tsv", "pairs": 1200, "trained": 1100, "development": 100},
    "training": {"seconds": 3, "steps": 20, "epochs": 2, "threads": 2, "device": "cpu", "precision": "float32"}
    | {"seed": 1, "finished": False},
    "development": {"metric": "accuracy", "score": 100, "items": 12, "loss": 1.5},
}
HISTORY = [
    {"step": 10, "epoch": 1.0, "seconds": 1.5, "train_loss": 3.0, "dev_loss": None, "dev_accuracy": None},
    {"step": 20, "epoch": 2.0, "seconds": 3.0, "train_loss": 1.0, "dev_loss": 2.0, "dev_accuracy": 50.0},
]


def drawn(svg):
    lines = ElementTree.fromstring(svg).findall(".//{*}polyline")
    return [[tuple(map(float, point.split(","))) for point in line.get("points").split()] for line in lines]


def test_card_states_the_run_and_keeps_the_file_name_in_a_code_span():
    card = model_files(INFO, HISTORY)["README.md"].decode()
    for fact in (
        "12,345",
        "100.00% exactly right on 12 items",
        "75.8 to 100.0",
        "1,100 trained on",
        "stopped early",
        "`V PST`",
        "`` a`b # <script>.tsv ``",
    ):
        assert fact in card


def test_card_says_what_a_memory_gives_away():
    cards = [model_files(INFO | {"memory": entries}, HISTORY)["README.md"] for entries in (1200, 0)]
    assert [b"target to anyone" in card for card in cards] == [True, False]


def test_curve_is_kept_as_data_and_as_a_picture():
    files = model_files(INFO, HISTORY)
    rows = list(csv.DictReader(io.StringIO(files["history.csv"].decode())))
    assert [{key: float(value) if value else None for key, value in row.items()} for row in rows] == HISTORY
    assert drawn(files["curve.svg"]) == [[(LEFT, TOP), (RIGHT, BOTTOM)], [(RIGHT, (TOP + BOTTOM) / 2)]]


@pytest.mark.parametrize("history", [[], [HISTORY[0] | {"train_loss": float("nan")}]])
def test_a_run_with_nothing_to_show_still_gets_its_files(history):
    files = model_files(INFO | {"development": {}}, history)
    assert drawn(files["curve.svg"]) == []
    assert b"not been scored" in files["README.md"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(0, 1e9), min_size=1, max_size=4), st.text())
def test_any_values_fall_inside_a_well_formed_chart(values, name):
    assert 2 <= len(ticks(values)) <= 9
    (points,) = drawn(line_chart([Series(name, zip(values, values, strict=True))], "x", "y"))
    assert all(LEFT <= x <= RIGHT and TOP <= y <= BOTTOM for x, y in points)
