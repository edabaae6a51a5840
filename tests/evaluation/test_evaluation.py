import json
import subprocess
import sys

import pytest

from pairwright.answers import Answer
from pairwright.errors import PairwrightError
from pairwright.evaluation.cases import read_cases
from pairwright.evaluation.results import score_answers
from pairwright.files import open_corpus


def run_on(data, table, target=None, tokens="char", tokenize=None, lowercase=False, **reading):
    cases = read_cases(open_corpus(data, target), **reading)
    answers = [Answer(table.get(case.input, ""), -1.0, 0.5) for case in cases.items]
    return score_answers(cases, answers, target_tokens=tokens, tokenize=tokenize, lowercase=lowercase)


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
    ours = run_on(lines("src", sources), table, files[0], "subword", references=files[1:], **options).as_dict()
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


def test_features_keep_sources_apart_and_reach_the_model():
    result = run_on([("go", "went", "V;PST"), ("go", "goes", "V;PRS")], {"go\tV;PST": "went", "go\tV;PRS": "went"})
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
    assert str(good.against(bad)).count("significantly better") == 3
    assert str(bad.against(good)).count("significantly worse") == 3
    assert str(good.against(good)).count("no significant difference") == 3
