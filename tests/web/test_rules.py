"""Python and JavaScript are held to the same generated cases. With a made-up network, they agree exactly."""

import hashlib
import json
import random
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from pairwright.config import UNKNOWN, Decoding, TrainOptions
from pairwright.decoding.expressions import to_javascript
from pairwright.decoding.inputs import Reader
from pairwright.decoding.memory import Memory, source_key, tags_key
from pairwright.decoding.pipeline import Pipeline
from pairwright.decoding.rules import all_rules
from pairwright.decoding.search.beam import Settings
from pairwright.decoding.search.engine import Hypothesis
from pairwright.decoding.web import SITE
from pairwright.files import open_corpus
from pairwright.text.patterns import Patterns
from pairwright.text.spans import KINDS
from pairwright.training.preparation import choose_transform
from pairwright.training.survey import take_survey

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js on PATH")

ODD = [
    *" -‐\t\n\xa0\x1c\x85\ufeff\xad\u200b\u200d\u0301’'.,_/;7٣éÉßøæİıǆΣςაﬁＡ한中😀𝐚▁\uffff\ufdd0\U000f0001",
    "  ",
    "\u0301" * 70,
]
SPANS = [
    "%s",
    "%d",
    "%1$s",
    "%(n)s",
    "{0}",
    "{{a.b}}",
    "${x}",
    "--flag",
    "-v",
    "`a",
    "b`",
    "<file>",
    "<x/>",
    "&amp;",
    "a_b",
    "XK-48-B",
    "$5",
    "3.5",
    "-4",
    "1/2/2020",
    "7",
    "4711",
]
SPANS += ["https://a.org/b", "a@b.org", "Zorblax", "Jean-Luc", "Hundevogel", "Ærø", "中", "<code>a</code>", "%%"]
TAGS = ["V;PST;SG", "V;PRS;PL", "N;PL", "N;SG"]


def word(rng, letters="abcdeéfghilmnoprstu"):
    return "".join(rng.choices(letters, k=rng.randint(3, 8)))


def sentence(rng):
    nouns, verbs = ["Hund", "Mann", "Vogel", "Bär", word(rng).title()], ["rennt", "isst", "singt", "schläft"]
    words = [rng.choice(choices) for choices in (["Ein", "Der"], nouns, verbs, ["neben", "unter"], ["dem"], nouns)]
    return " ".join(words) + ".", " ".join(each if each.istitle() else each[::-1] for each in words) + "."


def spoken(text):
    return text, " ".join(text.upper().replace("-", "").replace(" ", ""))


def inflected(text, tags):
    return text, text + tags[-2:].lower(), tags


def date(rng):
    day, month, year = rng.randint(1, 28), rng.randint(1, 3), rng.randint(1990, 2030)
    return f"{day} {['Jan', 'Feb', 'März'][month - 1]} {year}", f"{year}-{month:02}-{day:02}"


TASKS = {
    "pronunciation": (lambda rng: spoken(word(rng)), {}),
    "capitals": (lambda rng: spoken(f"{word(rng)}{rng.choice(['-', ' ', ''])}{word(rng)}".upper()), {}),
    "inflection": (lambda rng: inflected(word(rng), rng.choice(TAGS)), {}),
    "names": (lambda rng: ((name := word(rng)).title(), "".join(chr(ord(char) + 975) for char in name)), {}),
    "korean": (lambda rng: (word(rng, "한국어말글"), word(rng)), {"reverse_source": True}),
    "spelling": (lambda rng: spoken(word(rng))[::-1], {}),
    "dates": (date, {}),
    "labels": (lambda rng: (sentence(rng)[0], rng.choice(["yes", "no"])), {}),
    "classic": (lambda rng: (sentence(rng)[0], rng.choice(["yes", "no"])), {"preset": "classic"}),
    "sentences": (sentence, {}),
}


class MadeUpNetwork:
    """Stands in for a `Runner`, and keeps what it was asked."""

    def __init__(self, vocabulary):
        self.vocabulary, self.searches = vocabulary, {}

    def in_blocks(self, work, sizes):
        return work(self, list(range(len(sizes))))

    def search(self, sources, limits, beam, n, *_):
        return [self._one(source, limit, beam, n) for source, limit in zip(sources, limits, strict=True)]

    def _one(self, source, *settings):
        key, vocabulary = json.dumps([source, *settings], separators=(",", ":")), self.vocabulary
        rng, spellings = random.Random(key), vocabulary.source.spellings
        placeholders = vocabulary.word_placeholders + vocabulary.number_placeholders
        pieces = [spellings[token] if token != UNKNOWN else "\uffff" for token in source if token < len(spellings)]
        copied = [vocabulary.target.ids.get(piece, UNKNOWN) for piece in pieces if piece and piece in placeholders]
        free = sorted(set(range(4, vocabulary.target.size)) - set(vocabulary.placeholder_ids))
        self.searches[key] = []
        for _ in range(settings[-1]):
            tokens = rng.choices(free, k=rng.randint(1, 6)) + copied + copied[: rng.random() < 0.2]
            rng.shuffle(tokens)
            self.searches[key].append(Hypothesis(tokens, -rng.expovariate(1), rng.random() < 0.9))
        return self.searches[key]


def spoilt(rng, text, extras):
    text = rng.choice([str, str, str, str.upper, str.lower, str.title])(text)
    for _ in range(rng.choice([0, 1, 1, 2, 4])):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(extras) + text[at:]
    return text


def generate(rng, make, pairs, tagged):
    text, _, *tags = rng.choice(pairs) if rng.random() < 0.4 else make(rng)
    if rng.random() < 0.25:
        text = rng.choice([" ", "-", "", "_"]).join(
            [text, *(rng.choice(pairs)[0] for _ in range(rng.choice([1, 2, 30])))]
        )
    text = spoilt(rng, text if rng.random() < 0.95 else "", ODD)
    if not tagged:
        return text
    cell = tags[0].split(";")
    cell = rng.choice([cell, cell, cell[::-1], [tag.lower() for tag in cell], [*cell, "X\xad"], ["constructor"], []])
    return rng.choice([(text, ";".join(cell)), f"{text}\t{' '.join(cell)}"])


def generate_sentence(rng, pairs):
    """One to a line, with tags and emoji only at its ends: JavaScript does the rest in a way of its own."""
    text = (rng.choice(pairs) if rng.random() < 0.3 else sentence(rng))[0][:-1]
    words = spoilt(rng, text if rng.random() < 0.9 else "", [*"\xa0\xad\u200b\u200d\u0301éÉßøİǆﬁＡ𝐚ж", "  "]).split(" ")
    for _ in range(rng.choice([0, 1, 1, 3])):
        words.insert(rng.randint(0, len(words)), rng.choice(SPANS))
    text = rng.choice(["{}", "{}.", "{}.", " {}.\t", "<b>{}.</b>", "😀 {}.", "{}. 👍🏽", "{}.\n\nEin Hund."]).format(
        " ".join(words)
    )
    return " ".join([text.strip(".")] * 8) if rng.random() < 0.03 and text[-1:].isalpha() else text


def node(*arguments, given):
    done = subprocess.run(["node", *arguments], input=json.dumps(given), capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def evaluate(module, expression, given):
    """An expression of `given` and of `lib`, one of the exported modules."""
    script = f"""import * as lib from {json.dumps((SITE / "lib" / module).as_uri())}; import fs from "node:fs";
        const given = JSON.parse(fs.readFileSync(0, "utf8")); console.log(JSON.stringify({expression}));"""
    return node("--input-type=module", "--eval", script, given=given)


@pytest.mark.parametrize("task", TASKS)
def test_both_languages_give_the_same_answers(task):
    rng, (make, options) = random.Random(task), TASKS[task]
    pairs = [make(rng) for _ in range(300)]
    transform = choose_transform(take_survey(open_corpus(pairs), 1, hold_out=False), TrainOptions(**options), None)
    transform = replace(transform, task=replace(transform.task, longest_source=40, joins_parts=task != "labels"))
    vocabulary, content = transform.vocabulary, b""
    for salt, rows in ((b"a" * 16, pairs[:200]), (b"b" * 16, pairs[150:])):
        entries = {
            source_key(source, tags_key("".join(tags), vocabulary.tags)): {target: 1}
            | {rng.choice(pairs)[1]: rng.randint(1, 12) for _ in range(rng.choice([0, 0, 1, 3]))}
            for source, target, *tags in rows
        }
        content = Memory(content, vocabulary.target).extended(entries, salt)

    network, calibration = MadeUpNetwork(vocabulary), (0.3, 0.8)
    pipeline = Pipeline(Reader(transform, Memory(content, vocabulary.target)), network, False, 1.0, calibration)
    cases = [
        (generate_sentence(rng, pairs) if task == "sentences" else generate(rng, make, pairs, vocabulary.tags.names), n)
        for n in [1, 1, 3, 7] * 75
    ]
    cases += [("a\ud800", 1), ("a" * 1_000_001, 1), ("", 2)]
    expected = [next(pipeline.stream([[given]], Decoding(n=n, strict=False)))[0] for given, n in cases]
    model = SimpleNamespace(transform=transform, vocabulary=vocabulary, calibration=calibration, length_penalty=1.0)
    given = {"rules": all_rules(model), "memory": content.hex(), "searches": network.searches, "cases": cases}
    results = node(Path(__file__).with_name("replay.mjs"), SITE, given=given)

    is_moved = ["was moved to the end" in str(found) for found in results]  # where Python would go by attention
    assert sum(is_moved) < len(cases) / 8
    for case, found, answers, moved in zip(cases, results, expected, is_moved, strict=True):
        wanted = [
            {"text": each.text, "origin": each.origin, "doubts": list(each.doubts)}
            | {"confidence": pytest.approx(each.confidence), "logProbability": pytest.approx(each.log_probability)}
            for each in answers
        ]
        assert found == wanted or moved, ascii(case)
    assert {"memory", "network", "unchanged"} == {answers[0].origin for answers in expected}


def test_patterns_match_the_same_text():
    rng = random.Random(0)
    patterns = [f"(?:{kind.pattern})" for kind in KINDS.values()] + [r"[^\W\d_]+$", r"[\s\S]\S.", r"(?>a+)a|\D\W"]
    pieces = [*ODD, *SPANS, "<b>", "</b>", "<br/>\n", "<bx/>", "aa", "\r", "1️⃣", "%1", "²"]
    texts = ["".join(rng.choices(pieces, k=6)) for _ in range(300)]
    expression = "given.patterns.map((each) => given.texts.map((text) => text.match(new RegExp(each, 'gu')) ?? []))"
    found = evaluate("characters.js", expression, {"patterns": list(map(to_javascript, patterns)), "texts": texts})
    assert found == [[[match[0] for match in re.finditer(each, text)] for text in texts] for each in patterns]
    with pytest.raises(ValueError, match="no translation"):
        to_javascript(r"\bword")


def test_shake_agrees_with_the_standard_library():
    messages = [random.Random(size).randbytes(size) for size in (0, 1, 134, 135, 136, 137, 272, 1000)]
    expression = "given.map((hex) => Buffer.from(lib.shake256(Buffer.from(hex, 'hex'))(300)).toString('hex'))"
    found = evaluate("shake.js", expression, [message.hex() for message in messages])
    assert found == [hashlib.shake_256(message).hexdigest(300) for message in messages]


def test_searches_have_the_same_settings(reverse_model):
    cases = [(1, 1), (2, 1), (5, 1), (5, 3), (40, 40)]
    given = {"rules": all_rules(reverse_model.stored), "cases": cases}
    found = evaluate("network.js", "given.cases.map((each) => lib.settings(given.rules, ...each))", given)
    penalty = reverse_model.stored.length_penalty
    assert found == [pytest.approx(Settings.choose(*case, penalty)._asdict()) for case in cases]


def test_both_languages_know_the_same_dates(reverse_model):
    transform = replace(reverse_model.stored.transform, patterns=Patterns(date_order="dmy"))
    years, rules = ("00", "1900", "2000", "2023", "2024"), all_rules(replace(reverse_model.stored, transform=transform))
    texts = [f"{day}.{month}.{year}" for day in (0, 1, 29, 30, 31, 32) for month in (0, 2, 4, 12, 13) for year in years]
    expression = "given.texts.map((text) => new lib.Words(given.rules).unlike('', text))"
    found = evaluate("words.js", expression, {"rules": rules, "texts": [*texts, "1.1.2020x"]})
    assert found == [transform.patterns.doubt("", text) for text in [*texts, "1.1.2020x"]]
