import json
import os
import subprocess
import sys

import pytest


@pytest.fixture
def lines(tmp_path):
    (tmp_path / "in.txt").write_bytes(b"\xef\xbb\xbfabc\r\n\r\ndefg")
    return tmp_path / "in.txt"


def test_each_line_gets_a_line(run, reverse_folder, lines):
    assert run("predict", reverse_folder, lines) == (0, "cba\n\ngfed\n", "")
    assert [len(line.split("\t")) for line in run("predict", reverse_folder, lines, "--nbest=3").out.splitlines()] == [
        3,
        1,
        3,
    ]
    assert run("predict", reverse_folder, lines, "--sample", "--top-p=0.1").out == "cba\n\ngfed\n"


def test_json_lines_and_moses_hold_the_same_lists(run, reverse_folder, lines):
    flags = "--nbest=2", "--alignments"
    records = [
        json.loads(line) for line in run("predict", reverse_folder, lines, *flags, "--format=jsonl").out.splitlines()
    ]
    moses = [
        line.split(" ||| ") for line in run("predict", reverse_folder, lines, *flags, "--format=moses").out.splitlines()
    ]
    assert [record["id"] for record in records] == [0, 1, 2]
    assert [(int(number), text, float(total), pairs) for number, text, _, total, pairs in moses] == [
        (record["id"], answer["text"], answer["log_probability"], answer["alignment"])
        for record in records
        for answer in record["answers"]
    ]
    assert len(records[0]["answers"][0]["alignment"].split()) == 3


def test_lines_before_a_bad_one_are_answered(run, reverse_folder, lines):
    lines.write_text("abc\n" + "a" * 1_000_001)
    code, out, err = run("predict", reverse_folder, lines)
    assert (code, out) == (1, "cba\n")
    assert "line 2" in err.lower()


def test_score_gives_a_line_for_each_row(run, reverse_folder, tmp_path):
    (tmp_path / "pairs.tsv").write_text("abc\tcba\nabc\thhh\n")
    good, bad = map(float, run("score", reverse_folder, tmp_path / "pairs.tsv").out.split())
    assert 0 > good > bad
    row = run("score", reverse_folder, tmp_path / "pairs.tsv", "--per-token", "--pairs").out.splitlines()[0].split("\t")
    assert (float(row[0]), *row[1:]) == (pytest.approx(good / 4, abs=1e-3), "abc", "cba")


def test_a_piped_line_is_answered_at_once_and_a_closed_pipe_ends_quietly(reverse_folder):
    command = [sys.executable, "-m", "pairwright", "predict", reverse_folder]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes, bufsize=0, env=os.environ | {"LC_ALL": "C"}) as process:
        process.stdin.write(b"abc\n")
        assert process.stdout.readline() == b"cba\n"
        process.stdout.close()
        process.stdin.write(b"abc\n")
        assert (process.wait(30), process.stderr.read()) == (0, b"")
