import json
import re

import pytest

WORDS = ["abc", "hgfe", "bad", "cafe", "deaf", "head", "fade", "each", "chef", "badge", "egg", "beach"]


@pytest.fixture
def pairs(tmp_path, reverse_model):
    """The model's own answers as references, but for the first three, which it cannot give."""
    targets = ["zz"] * 3 + reverse_model.predict(WORDS)[3:]
    (tmp_path / "test.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in zip(WORDS, targets, strict=True)))
    return tmp_path / "test.tsv"


def test_json_holds_the_scores_and_a_model_does_not_differ_from_itself(run, reverse_folder, pairs):
    result = json.loads(run("evaluate", reverse_folder, pairs, "--json", "--against", reverse_folder).out)
    assert (result["items"], result["accuracy"], result["error_unit"]) == (12, 75, "character")
    assert 0 <= result["confidence_auroc"] <= 1
    assert result["against"]["accuracy"] == {"score": 75, "difference": 0, "p_value": 1, "significant": False}


def test_report_against_a_file_of_outputs(run, reverse_folder, pairs, tmp_path):
    (tmp_path / "other.txt").write_text("q\n" * 12)
    result = run(
        "evaluate", reverse_folder, pairs, "--against", tmp_path / "other.txt", "--report", tmp_path / "r.html"
    )
    assert "significantly better" in result.out
    assert "significantly better" in (tmp_path / "r.html").read_text("utf-8")


def test_further_references_and_lowercase(run, reverse_folder, reverse_model, pairs, tmp_path):
    (tmp_path / "more").write_text("\n".join(reverse_model.predict(WORDS)).upper())
    result = run("evaluate", reverse_folder, pairs, "--references", tmp_path / "more", "--lowercase", "--json")
    assert json.loads(result.out)["accuracy"] == 100


@pytest.mark.parametrize("name", ["test.tsv", "test.html"])
def test_a_report_never_replaces_the_test_set(run, reverse_folder, pairs, name):
    pairs = pairs.rename(pairs.with_name(name))
    before = pairs.read_bytes()
    result = run("evaluate", reverse_folder, pairs, "--report", pairs)
    assert (result.code, result.out, pairs.read_bytes()) == (1, "", before)


def test_tags_are_kept_from_a_model_that_was_trained_without_them(reverse_model):
    result = reverse_model.evaluate([(word, word[::-1], "V;PST") for word in WORDS])
    assert result.against(reverse_model).second.outputs == reverse_model.predict(WORDS)


def test_memory_and_glossary_are_counted_and_memory_can_be_turned_off(run, remembering_folder, reversals, tmp_path):
    rows = [f"{source}\t{target}\n" for source, target in reversals[45:60]]
    (tmp_path / "test.tsv").write_text("".join(rows))
    (tmp_path / "terms.tsv").write_text("".join(rows[-2:]))

    def counts(*flags):
        result = json.loads(run("evaluate", remembering_folder, tmp_path / "test.tsv", "--json", *flags).out)
        return result["from_memory"], result["from_glossary"], result["others"]["items"]

    assert counts() == (5, 0, 10)
    assert counts("--no-memory", "--glossary", tmp_path / "terms.tsv") == (0, 2, 13)


def test_doubts_are_told_by_their_line_in_the_test_file(run, reverse_folder, tmp_path):
    (tmp_path / "test.tsv").write_text("source\ttarget\nabc\tcba\nab☃\t☃ba\n", "utf-8")
    assert re.search(r"☃.*line: 3", run("evaluate", reverse_folder, tmp_path / "test.tsv").err)
