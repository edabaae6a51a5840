from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pairwright
from pairwright.text.tags import Tags


def reader(cells, earlier=()):
    tags = Tags().extended(earlier).extended(cells)
    return lambda cell: ";".join(tags.names[place] for place in tags.read(cell)[0])


def test_any_order_is_read_as_that_of_training_even_in_a_new_combination():
    read = reader(["V;PST;3;SG", "V;PRS;1;PL", "V;PRS;3;PL", "V;PST;1;PL", "N;SG;DAT"])
    for cell in ("V;PST;3;SG", "V;PST;3;PL", "N;SG;DAT"):
        assert {read(";".join(order)) for order in permutations(cell.lower().split(";"))} == {cell}


def test_an_order_that_carries_meaning_is_kept_after_fine_tuning_too():
    read = reader(["de;en"], earlier=["de;en", "en;de"])
    assert (read("en;de"), read("de;en")) == ("en;de", "de;en")


@given(st.lists(st.lists(st.sampled_from("ABCDE"), min_size=1, max_size=5).map(";".join), min_size=1, max_size=6))
def test_training_cells_are_never_changed_and_no_tag_is_ever_lost(cells):
    read = reader(cells)
    assert [read(cell) for cell in cells] == cells
    assert [sorted(read(cell[::-1])) for cell in cells] == [sorted(cell) for cell in cells]


def test_a_saved_model_reorders_tags_and_refuses_a_row_with_its_target(reversals, tmp_path):
    pairs = [(source, target, ("V;PST;SG", "N;PL")[len(source) % 2]) for source, target in reversals[:100]]
    pairwright.train(pairs, output=tmp_path, epochs=1, embedding=8, hidden=8, threads=1)
    model = pairwright.load(tmp_path)
    assert model.nbest(["abc\tSG;V;PST"]) == model.nbest(["abc\tV;PST;SG"]) == model.nbest(["abc\t\tV;PST;SG"])
    with pytest.raises(pairwright.PairwrightError, match="Line 1 has more than a source and tags"):
        model.predict(["abc\tcba\tN;PL"])
