"""The guarantees of a model of sentences hold whatever its network does, so they are tested on untrained ones."""

import random
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import pairwright
from pairwright.config import Architecture, LoadOptions, TrainOptions
from pairwright.files import Pair, open_corpus
from pairwright.model import Model
from pairwright.nn.build import build
from pairwright.training.assembly import assemble
from pairwright.training.preparation import choose_transform
from pairwright.training.survey import take_survey

WORDS = ["Ein", "Hund", "rennt", "im", "Park.", "sieht", "eine", "Katze!", "狗", "Berlin", "48213"]
PRINTF = ["%s", "%d", "%.2f", "%lu"]
OTHERS = [
    "%1$d",
    "%(n)s",
    "%3",
    "{0}",
    "{name}",
    "{{user.name}}",
    "${x}",
    "--flag",
    "`code`",
    "a@b.org",
    "https://b.org/c",
    "👍",
    "🇩🇪",
]


@pytest.fixture(scope="module", params=["attention", "gru", "no placeholders"])
def untrained(request):
    """Its vocabulary has the signs that placeholders are made of, so it writes them at random."""
    rng = random.Random(0)
    pairs = [
        (
            " ".join(rng.choices(WORDS[:8], k=5)),
            " ".join(rng.choices(["s", "d", "0", "%", "{", "}", "<", "b", ">", "-", "@"], k=5)) + " the end.",
        )
        for _ in range(60)
    ]
    transform = choose_transform(
        take_survey(open_corpus(pairs), 1, hold_out=False),
        TrainOptions(task="sentences", target_tokens="subword", source_tokens="subword"),
        None,
    )
    transform = replace(
        transform,
        protection=replace(transform.protection, rewritten=()),
        task=replace(transform.task, length_ratio=0.5, longest_source=30, splits_sentences=True),
    )
    if request.param == "no placeholders":
        transform = replace(
            transform, vocabulary=replace(transform.vocabulary, word_placeholders="", number_placeholders="")
        )
    sizes = {"source_size": transform.vocabulary.source_size, "target_size": transform.vocabulary.target_size}
    shape = Architecture(
        arch="gru" if request.param == "gru" else "attention", classic=False, embedding=8, hidden=8, **sizes
    )
    network = build(shape).eval()
    torch.manual_seed(0)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.6)
    return Model(assemble(network, shape, transform, []), LoadOptions(threads=1), glossary=[Pair("katze", "tomcat")])


PLAIN = st.lists(st.sampled_from(WORDS * 2 + PRINTF + OTHERS + ['<x id="1"/>', "\n"]), min_size=1, max_size=5).map(
    " ".join
)
MARKED = st.recursive(
    PLAIN,
    lambda inner: st.lists(
        inner | st.builds("<{0}>{1}</{0}>".format, st.sampled_from(["b", "i", "g"]), inner), min_size=1, max_size=3
    ).map(" ".join),
    max_leaves=5,
)
MARGIN = st.text(" \n\t", max_size=2)


@settings(max_examples=40)
@given(MARGIN, MARKED, MARGIN)
def test_placeholders_tags_emoji_terms_and_white_space_come_through(untrained, before, body, after):
    text = before + body + after
    answers = untrained.nbest([text], 2)[0] + untrained.sample([text], temperature=3)[0]
    for output in (answer.text for answer in answers):
        assert re.findall(r"%[.\d]*l?[sdfu]", output) == re.findall(r"%[.\d]*l?[sdfu]", text)
        for whole in (*OTHERS, "48213", "\n"):
            assert output.count(whole) == text.count(whole)
        assert re.match(r"\s*", output)[0] == re.match(r"\s*", text)[0]
        assert output[len(output.rstrip()) :] == text[len(text.rstrip()) :]
        tags = re.findall(r"</?[big]>|<x id=\"1\"/>", output)
        assert sorted(tags) == sorted(re.findall("<[^<>]*>", text))
        ElementTree.fromstring(f"<all>{''.join(tags)}</all>")
    assert answers[0].text.lower().count("tomcat") == text.count("Katze")


@pytest.mark.parametrize("text", ["42", "-", "3,50 €", " %s: %d\n", "<b>{0}</b>", "👍"])
def test_a_text_without_letters_is_unchanged(untrained, text):
    ((answer,),) = untrained.nbest([text])
    assert (answer.text, answer.origin, answer.doubts) == (text, "unchanged", ())


@pytest.mark.parametrize("text", ["&Ein Hund", "Ein H&und %s", "Ein _Hund rennt...", "_Katze"])
def test_a_label_keeps_its_one_shortcut_key(untrained, text):
    mark = "&" if "&" in text else "_"
    output, plain = untrained.predict([text, text.replace(mark, "")])
    assert len(re.findall(rf"{mark}[^\W\d_]", output)) == output.count(mark) == 1
    assert re.sub(rf"\({mark}.\)|{mark}", "", output) == plain


def test_capitals_give_capitals_but_leave_placeholders_alone(untrained):
    (output,) = untrained.predict(["EIN HUND SIEHT {name} IM PARK."])
    assert "{name}" in output
    assert output.replace("{name}", "") == output.replace("{name}", "").upper()


def test_a_line_of_the_command_gives_one_line(untrained, run, tmp_path):
    about = pairwright.load(Path(__file__).parent.parent / "fixtures/format-1/model").stored.about
    Model(replace(untrained.stored, about=about), LoadOptions()).save(tmp_path / "m")
    (tmp_path / "in.txt").write_text("Ein Hund\u2028rennt.\r Ein Hund.\x0c\n\n", newline="")
    assert len(run("predict", tmp_path / "m", tmp_path / "in.txt").out.splitlines()) == 2
