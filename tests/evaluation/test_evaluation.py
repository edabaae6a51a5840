import json
import re
import subprocess
import sys

import pytest

from pairwright.answers import Answer
from pairwright.errors import PairwrightError
from pairwright.evaluation.evaluate import evaluate


class Table:
    """A model that looks its answers up."""

    def __init__(self, answers, task="words", tags=(), languages=(None, None)):
        self.answers, self.task, self.tags, self.languages = answers, task, list(tags), languages

    def info(self):
        source, target = ({"tokens": "char", "language": language} for language in self.languages)
        return {"task": {"kind": self.task}, "features": self.tags, "source": source, "target": target}

    def nbest(self, texts, n, **options):
        found = [self.answers.get(text, "") for text in texts]
        return [[answer if isinstance(answer, Answer) else Answer(answer, -1.0, 0.5)] for answer in found]


def run_on(data, table, target=None, task="words", **options):
    return evaluate(Table(table, task), data, target, **options)


@pytest.fixture
def lines(tmp_path):
    def write(name, content):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in content), "utf-8")
        return tmp_path / name

    return write


ENGLISH = [
    ["The dog runs across a field.", "Two men, both old, sit on a bench.", "Nobody is here today.", ""],
    ["A dog runs across the field.", "Two old men sit on a bench.", "nobody is here today.", "It is empty."],
    ["the dog runs across a field.", "Two men, both old, are sitting on a bench.", "No one came.", "Empty."],
]
CHINESE = [["我很喜欢这只猫。", "他们明天去北京。"], ["我很喜欢这只狗。", "他们今天去北京。"]]


@pytest.mark.parametrize(
    ("texts", "options", "flags"),
    [
        (ENGLISH[:2], {}, []),
        (ENGLISH, {"tokenize": "none", "lowercase": True}, ["-tok", "none", "-lc", "--chrf-lowercase"]),
        (CHINESE, {}, ["-tok", "zh"]),
    ],
)
def test_scores_and_signatures_are_those_of_the_sacrebleu_command(lines, texts, options, flags):
    outputs, *references = texts
    sources = [f"source {number}" for number in range(len(outputs))]
    files = [lines(f"ref{number}", content) for number, content in enumerate(references)]
    table = dict(zip(sources, outputs, strict=True))
    ours = run_on(lines("src", sources), table, files[0], "sentences", references=files[1:], **options).as_dict()
    command = [sys.executable, "-m", "sacrebleu", *files, "-i", lines("out", outputs), "-m", "bleu", "chrf", "-w", "6"]
    theirs = json.loads(subprocess.run([*command, *flags], capture_output=True, check=True).stdout)
    for key, result in zip(("bleu", "chrf"), theirs, strict=True):
        assert 0 < ours[key] == pytest.approx(result["score"], abs=1e-5)
        assert ours["signatures"][key] == result["signature"]


PAIRS = [("café", "a"), ("tea", "b"), ("cafe\u0301", "c")]
TABLE = {"café": "c", "cafe\u0301": "c", "tea": "x"}


def test_targets_of_one_source_are_its_references_unless_by_row():
    grouped, by_row = run_on(PAIRS, TABLE), run_on(PAIRS, TABLE, by_row=True)
    assert (grouped.items, grouped.grouped, grouped.accuracy) == (2, 1, 50)
    assert "1 of 3 rows grouped" in str(grouped)
    assert (by_row.items, by_row.grouped, by_row.accuracy) == (3, 0, pytest.approx(100 / 3))


def test_tags_keep_sources_apart_and_reach_the_model():
    model = Table({("go", "V;PST"): "went", ("go", "V;PRS"): "went"}, tags=["V", "PST", "PRS"])
    with pytest.raises(PairwrightError, match="no tags that the model knows"):
        evaluate(model, [("go", "went")])
    result = evaluate(model, [("go", "went", "V;PST"), ("go", "goes", "V;PRS")])
    assert (result.items, result.accuracy) == (2, 50)


def test_parallel_files_are_scored_line_by_line_with_their_empty_lines(lines, caplog):
    result = run_on(lines("src", ["a", "a", "", "b"]), {"a": "x", "b": "y"}, lines("ref", ["x", "y", "z", ""]))
    assert (result.items, result.accuracy) == (4, 25)
    assert "2, the first on line 3" in caplog.text


def test_a_blank_further_reference_does_not_make_an_empty_output_right(lines):
    result = run_on([("a", "x"), ("b", "y")], {"b": "z"}, references=[lines("more", ["", "z"])])
    assert result.scores.right.tolist() == [False, True]


def test_references_of_another_length_are_refused_with_both_counts(lines):
    with pytest.raises(PairwrightError, match=r"more has 1 lines.* 3 rows"):
        run_on(PAIRS, TABLE, references=lines("more", ["x"]))


def test_outputs_to_hold_against_may_follow_the_rows_or_the_distinct_inputs(lines):
    result = run_on(PAIRS, TABLE)
    assert result.against(["a", "b"]).second.accuracy == 100
    assert result.against(lines("rows", ["a", "b", "a"])).difference("accuracy") == -50
    with pytest.raises(PairwrightError, match=r"1 lines.* 3 rows \(2 distinct"):
        result.against(["a"])
    with pytest.raises(PairwrightError, match="different inputs"):
        result.against(run_on(PAIRS[1:], TABLE))


def test_verdict_knows_that_a_lower_error_rate_is_better():
    pairs = [(f"s{number}", "right") for number in range(20)]
    good, bad = run_on(pairs, dict(pairs)), run_on(pairs, {})
    assert good.against(bad).table("good", "bad").count("good is significantly better") == 3
    assert bad.against(good).table("bad", "good").count("good is significantly better") == 3
    assert str(good.against(good)).count("no significant difference") == 3


@pytest.mark.parametrize(
    "row", ["{0}\t{1}", "{1}\t{0}", "{0},{1}", '"{0}";"{1}"', "{0} {1}", '{{"a": "{0}", "b": "{1}"}}']
)
def test_a_file_of_pairs_is_refused_as_outputs_and_as_references(lines, row):
    pairs = [("cat", "K AE T"), ("dog", "D AO G"), ("ox", "AA K S")]
    file = lines("pairs", [row.format(*pair) for pair in pairs])
    with pytest.raises(PairwrightError, match="each output alone on its line"):
        run_on(pairs, {}).against(file)
    with pytest.raises(PairwrightError, match="each reference alone on its line"):
        run_on(pairs, {}, references=file)


def test_outputs_may_repeat_their_sources():
    result = run_on([("walk", "will walk"), ("run", "will run"), ("go", "went")], {})
    for outputs, right in [(["will walk", "will run", "will go"], 2), (["walk", "run.", "goed"], 0)]:
        assert result.against(outputs).second.scores.right.sum() == right


def test_labels_are_scored_by_accuracy_alone():
    result = run_on([("a long and happy sentence", "very good")], {}, task="labels")
    assert str(result).startswith("Accuracy")
    assert list(result.labels) == ["accuracy"]


def test_answers_from_memory_are_counted_and_the_others_scored_apart():
    table = {
        "a": Answer("x", 0, 1, origin="memory"),
        "b": Answer("x", 0, 1, origin="glossary"),
        "c": Answer("x", -1, 0.75),
        "d": Answer("y", -1, 0.25, doubts=("low confidence",)),
    }
    result = run_on([(source, "x") for source in table], table)
    figures = result.as_dict()
    assert [figures[key] for key in ("accuracy", "from_memory", "from_glossary", "doubtful")] == [75, 1, 1, 1]
    assert (figures["others"]["items"], figures["others"]["accuracy"], figures["calibration_error"]) == (2, 50, 0.125)
    assert re.search(r"From memory +1.*The other items +2.*Exact match +50.00", str(result), re.DOTALL)
    assert "answered 1 of the items from memory" in str(result.against(Table(table)))
    assert run_on([("a", "x")], table).as_dict()["others"] is None


FORMS = [(f"{stem}{vowel}t", f"ge{stem}{vowel}ten") for stem in "bdfgklmn" for vowel in "aeiou"]


@pytest.mark.parametrize("row", ["{form}\t{lemma}\tV;PST", "{form}\tV;PST\t{lemma}"])
def test_swapped_columns_are_refused_though_they_share_an_alphabet_and_the_advice_mends_it(lines, row):
    model = Table({(lemma, "V;PST"): form for lemma, form in FORMS}, tags=["V", "PST"])
    file = lines("test.tsv", [row.format(lemma=lemma, form=form) for lemma, form in FORMS])
    with pytest.raises(PairwrightError, match="other way") as refusal:
        evaluate(model, file)
    advised = dict(re.findall(r"--(\w+) ([\d,]+)", str(refusal.value)))
    assert evaluate(model, file, **advised).accuracy == 100


def test_files_that_name_the_languages_in_the_other_order_are_refused(lines):
    german, english = lines("test.de", ["Hund"]), lines("test.en", ["dog"])
    model = Table({"Hund": "dog"}, languages=("de-AT", "en"))
    with pytest.raises(PairwrightError, match="Swap the two files"):
        evaluate(model, english, german)
    assert evaluate(model, german, english).accuracy == 100


def test_too_few_swapped_pairs_to_be_sure_get_a_warning(caplog):
    run_on([pair[::-1] for pair in FORMS[:4]], dict(FORMS))
    assert "seem to run the other way" in caplog.text


@pytest.mark.parametrize(
    "table",
    [{}, {text: text for pair in FORMS for text in pair}, dict(FORMS) | {form: lemma for lemma, form in FORMS}],
    ids=["knows nothing", "copies", "knows both ways"],
)
def test_pairs_the_right_way_round_are_never_refused(table, caplog):
    assert run_on(FORMS, table).items == len(FORMS)
    assert "other way" not in caplog.text
