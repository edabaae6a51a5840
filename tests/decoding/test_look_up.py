"""Memory, glossaries and doubts."""

import json
import logging
import pickle
import random
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pairwright
from pairwright.decoding import memory
from pairwright.decoding.confidence import calibrate
from pairwright.decoding.glossary import Terms
from pairwright.files import Pair
from pairwright.text.tokenizer import Tokenizer

TINY = {"embedding": 8, "hidden": 8, "epochs": 1, "threads": 1}
rng = random.Random(0)
WORDS = list(dict.fromkeys("".join(rng.choices("abcdefgh", k=5)) for _ in range(100)))
LEXICON = [(word, " ".join(rng.choices(["AA", "K", "T"], k=4))) for word in WORDS]
LEXICON += [
    ("we're", "W IH R"),
    ("read", "R EH D"),
    ("read", "R IY D"),
    ("read", "R IY D"),
    ("a", "AH"),
    ("a", "EY"),
    ("c1", "S W"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lexicon")
    pairwright.train(LEXICON, output=folder, **TINY)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return pairwright.load(folder)


def test_every_known_source_is_answered_from_memory_held_out_ones_too(model):
    assert model.info()["data"]["development"] > 0
    answers = [best for best, *_ in model.nbest(WORDS, 1)]
    assert [(answer.text, answer.origin, answer.doubts) for answer in answers] == [
        (phones, "memory", ()) for _, phones in LEXICON[: len(WORDS)]
    ]
    assert all(len(answer.alignment) == 4 for answer in answers)


def test_known_targets_come_first_the_commonest_and_then_the_first_listed(model):
    (read, a) = model.nbest(["read", "a"], 3)
    assert [(answer.text, answer.origin) for answer in read[:2]] == [("R IY D", "memory"), ("R EH D", "memory")]
    assert ([answer.text for answer in a[:2]], read[2].origin, read[0].confidence) == (["AH", "EY"], "network", 2 / 3)


def test_other_spellings_and_the_parts_of_an_input_are_looked_up(model):
    assert model.predict(["WE’RE", "re\xadad", "a read", "a-read"]) == ["W IH R", "R IY D", "AH R IY D", "AH R IY D"]
    assert model.nbest(["read hhhh"], 1)[0][0].origin == "network"


def test_the_folder_does_not_publish_the_pairs(tmp_path):
    pairs = [
        (f"Patient {name} has the flu.", f"secret-{name[::-1]} hat Grippe.") for name in map(str.capitalize, WORDS)
    ]
    model = pairwright.train(pairs, output=tmp_path, **TINY)
    stored = next(tmp_path.glob("memory.*")).read_bytes()
    assert not any(word.encode() in stored for word in ("Patient", "secret", "Grippe"))
    text = f"  {pairs[0][0]} {pairs[1][0]}\n{pairs[2][0]}\n"
    assert model.predict([text]) == [f"  {pairs[0][1]} {pairs[1][1]}\n{pairs[2][1]}\n"]


@given(
    st.dictionaries(
        st.text(max_size=5),
        st.dictionaries(
            st.sampled_from(["A", "A B", "A  B", "ж"]) | st.text(min_size=1), st.integers(1, 10**9), min_size=1
        ),
        min_size=1,
    )
)
def test_any_entries_come_back_and_no_others(entries):
    symbols = Tokenizer("symbol", ("A", "B"))
    stored = memory.Memory(memory.Memory(b"", symbols).extended(entries, bytes(16)), symbols)
    for key, targets in entries.items():
        assert [text for text, _ in stored.look_up(key)] == sorted(targets, key=lambda text: -targets[text])
    assert (len(stored), stored.look_up("no such source")) == (len(entries), [])


def test_memory_can_be_left_out_and_is_never_sampled(folder, model, run, tmp_path):
    without = pairwright.load(folder, memory=False), pairwright.train(LEXICON, memory=False, **TINY)
    for other in (*without, pairwright.train(LEXICON, preset="classic", **TINY)):
        assert other.nbest(["read"], 1)[0][0].origin == "network"
    assert model.sample(["read"])[0][0].origin == "network"
    (tmp_path / "in.txt").write_text("read\n")
    lines = (
        run("predict", folder, tmp_path / "in.txt", "--format=jsonl", *flags).out for flags in ([], ["--no-memory"])
    )
    assert [json.loads(line)["answers"][0]["origin"] for line in lines] == ["memory", "network"]


def test_a_huge_corpus_keeps_its_commonest_sources(monkeypatch):
    monkeypatch.setattr(memory, "MAX_SOURCES", 4)
    model = pairwright.train(LEXICON, **TINY)
    origins = [best.origin for best, *_ in model.nbest(["read", "a", *WORDS[:3]], 1)]
    assert origins == ["memory"] * 4 + ["network"]


def test_fine_tuning_keeps_the_memory_and_its_new_pairs_win(model):
    tuned = pairwright.train([("read", "R AA D"), ("hhh", "ZH")], from_model=model, epochs=1, threads=1)
    assert tuned.predict(["read", "hhh", "we're"]) == ["R AA D", "ZH", "W IH R"]


def test_memory_goes_by_the_tags_in_any_order_and_a_rare_tag_is_trained_on():
    pairs = [(word, word + "te", "V;PST") for word in WORDS] + [(word, word + "e", f"V;PRS;T{word}") for word in WORDS]
    model = pairwright.train(pairs, **TINY)
    assert len(model.info()["features"]) == 3 + len(WORDS)
    known, unknown, refused = (
        best for best, *_ in model.nbest([(WORDS[0], tags) for tags in ("pst;v", "V;PRES", "X")], 1, strict=False)
    )
    assert (known.text, known.origin) == (WORDS[0] + "te", "memory")
    assert (unknown.origin, unknown.doubts[0]) == ("network", "unknown tag: PRES")
    assert (refused.text, refused.doubts) == ("", ("unknown tag: X",))


def test_a_glossary_of_words_comes_before_memory(folder, tmp_path):
    (tmp_path / "own.tsv").write_text("read\tR EY D\nZoë\tZ OW IY\n")
    model = pairwright.load(folder, glossary=tmp_path / "own.tsv")
    assert [(answer.text, answer.origin) for answer in model.nbest(["Read"], 2)[0]] == [
        ("R EY D", "glossary"),
        ("R IY D", "memory"),
    ]
    assert model.predict(["a zoë"]) == ["AH Z OW IY"]


def test_terms_are_whole_words_in_any_case_and_the_longest_wins():
    terms = Terms(
        [
            Pair(*pair)
            for pair in [
                ("rote", "red"),
                ("Straße", "street"),
                ("die rote", "x"),
                ("rote Straße entlang", "y"),
                ("狗", "dog"),
                ("US", "USA"),
                ("us", "uns"),
            ]
        ]
    )
    assert (
        terms.replace("die ROTE STRASSE entlang, Karotte Straße 小狗 US Us us")
        == "die y, Karotte street 小dog USA USA uns"
    )


def test_what_cannot_be_read_gets_no_answer_and_a_notice_names_the_lines(model, caplog):
    caplog.set_level(logging.WARNING)
    assert model.predict(["read", "123", "жж", "-"]) == ["R IY D", "", "", ""]
    assert caplog.messages == ["Nothing to read in 3 lines: 2, 3, 4", "Unknown character (2 3 ж -) in 3 lines: 2, 3, 4"]


def test_calibration_finds_the_true_curve_and_few_items_move_it_little():
    draw = np.random.default_rng(0)
    log_odds = draw.normal(1, 2, 20_000)
    outcomes = draw.random(20_000) < 1 / (1 + np.exp(0.7 - 0.5 * log_odds))
    assert calibrate(1 / (1 + np.exp(-log_odds)), outcomes) == pytest.approx((-0.7, 0.5), abs=0.05)
    assert calibrate([0.9] * 4, [1] * 4) == pytest.approx((0, 1), abs=0.5)
    assert calibrate([], []) == (0, 1)


def test_a_model_and_its_answers_can_be_sent_to_other_processes(folder):
    model = pairwright.load(folder, glossary={"hhh": "ZH"})
    expected = model.nbest(["hhh", "read", "abc"])
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert pool.submit(model.nbest, ["hhh", "read", "abc"]).result() == expected
    assert pickle.loads(pickle.dumps(model)).info() == model.info()
