import gzip
import os
import shlex
import subprocess
import sys

import pytest

import pairwright
from pairwright.errors import PairwrightError


def treebank(pairs):
    return "".join(f"1\t{form}\t{lemma or '_'}" + "\t_" * 7 + "\n\n" for form, lemma in pairs)


@pytest.fixture
def file(tmp_path, reversals):
    """Thirty words that are done, and three that are not."""
    path = tmp_path / "a.conllu"
    path.write_text(treebank([*reversals[:30], *((word, "") for word, _ in reversals[-3:])]))
    return path


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr("pairwright.training.train", lambda *_, **__: pytest.fail("It trained."))


def test_a_model_fills_the_gaps(file, reverse_model, reversals):
    words = [word for word, _ in reversals[-3:]]
    counts = pairwright.fill(file, output=file.with_name("b.conllu.gz"), model=reverse_model)
    expected = treebank([*reversals[:30], *zip(words, reverse_model.predict(words), strict=True)])
    assert gzip.decompress(file.with_name("b.conllu.gz").read_bytes()).decode() == expected
    assert (counts.memory, counts.network, counts.empty) == (0, 3, 0)


def test_the_command_imports_no_torch_and_ends_with_the_counts(file, reverse_folder):
    script = "import sys; sys.modules['torch'] = None; from pairwright.cli import main; main()"
    arguments = ["fill", file, "-o", file.with_name("b.conllu"), "--model", reverse_folder, "--threads", "1"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    assert done.stderr.splitlines()[-1].startswith("Filled 3: 0 from memory, 3 from the network. Doubtful: ")


def test_without_a_model_it_learns_from_the_rows_that_are_done(file, run, reversals):
    output = file.with_name("b.conllu")
    small = "--epochs=1", "--threads=1", "--hidden=16", "--ensemble=1"
    terms = file.with_name("terms.tsv")
    terms.write_text(f"{reversals[-1][0]}\tmine\n")
    file.write_text(file.read_text() + treebank([(reversals[0][0], "")]))
    outcome = run("fill", file, "-o", output, "--save-model", file.with_name("kept"), "--glossary", terms, *small)
    assert outcome.code == 0, outcome.err
    assert "1 from memory, 2 from the network, 1 from the glossary" in outcome.err
    assert output.read_text().startswith(treebank(reversals[:30]))
    assert output.read_text().endswith(treebank([(reversals[-1][0], "mine"), reversals[0]]))
    pairwright.fill(file, file.with_name("c.conllu"), file.with_name("kept"), glossary=terms)
    assert file.with_name("c.conllu").read_text() == output.read_text()


def test_a_model_of_phonemes_writes_no_lemmas(file, reversals):
    lexicon = [(word, " ".join(backwards.upper())) for word, backwards in reversals[:50]]
    model = pairwright.train(lexicon, epochs=1, threads=1, hidden=16, ensemble=1)
    with pytest.raises(PairwrightError, match="writes symbols, such as phonemes"):
        pairwright.fill(file, file.with_name("b.conllu"), model)
    assert not file.with_name("b.conllu").exists()


def test_a_new_column_is_announced(tmp_path, reverse_model, caplog):
    (tmp_path / "a.csv").write_text("source,target\nabc,cba\nabd,\n")
    pairwright.fill(tmp_path / "a.csv", tmp_path / "b.csv", reverse_model, columns="source,targett")
    assert "has no column 'targett', so one was added" in caplog.text


def test_a_row_that_cannot_be_answered_stops_nothing(tmp_path, reverse_model):
    (tmp_path / "a.csv").write_text("source,target\n语言,\nabc,\n", "utf-8")
    counts = pairwright.fill(tmp_path / "a.csv", tmp_path / "b.csv", reverse_model)
    _, unreadable, plain = (tmp_path / "b.csv").read_text("utf-8").splitlines()
    assert "unknown" in unreadable
    assert plain.startswith("abc,cba,")
    assert counts.doubtful >= 1


def test_an_interrupted_training_writes_nothing(file, run, monkeypatch):
    class Unfinished:
        def info(self):
            return {"training": {"finished": False}}

    monkeypatch.setattr("pairwright.training.train", lambda *_, **__: Unfinished())
    assert run("fill", file, "-o", file.with_name("b.conllu"), "--save-model", file.with_name("kept")).code == 130
    assert list(file.parent.iterdir()) == [file]


def test_a_file_without_gaps_needs_no_training(file, no_training):
    file.write_text(treebank([("a", "b")]))
    assert str(pairwright.fill(file, file.with_name("b.conllu"))) == "There were no gaps to fill."
    assert file.with_name("b.conllu").read_bytes() == file.read_bytes()


@pytest.mark.parametrize("done", [0, 3])
def test_too_few_rows_to_learn_from(file, no_training, done):
    file.write_text(treebank([("a", "b")] * done + [("c", "")]))
    with pytest.raises(PairwrightError, match=f"needs 10 or more, but .* has {done} "):
        pairwright.fill(file, file.with_name("b.conllu"))


def test_no_input_is_written_over(file, no_training, reverse_folder, monkeypatch):
    monkeypatch.chdir(file.parent)
    file.with_name("link").symlink_to(file)
    file.with_name("into-model").symlink_to(reverse_folder / "model.json")
    os.link(file, "hard")
    file.with_name("terms").write_text("a\tb\n")
    for output in (file, "link", "hard", "terms", reverse_folder / "model.json", "into-model"):
        with pytest.raises(PairwrightError, match=r"never written over|one of the inputs"):
            pairwright.fill(file, output, glossary="terms", overwrite=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "old.conllu"], "--overwrite"),
        (["-o", "."], "is a folder"),
        (["-o", "missing/b.conllu"], "Cannot write"),
        (["-o", "b.xlsx"], "keeps a file's format"),
        (["-o", "b.conllu", "--glossary", "missing.tsv"], "Cannot read missing.tsv"),
        (["-o", "b.conllu", "--model", "m", "--time", "1m"], "--time has no effect with --model"),
        (["-o", "b.conllu", "--nbest", "2"], "--nbest has no effect"),
        (["-o", "b.conllu", "--save-model", "."], "holds other files"),
        (["-o", "b.conllu", "--full-precision"], "needs --model"),
    ],
)
def test_mistakes_are_found_before_training(file, run, no_training, monkeypatch, arguments, message):
    monkeypatch.chdir(file.parent)
    file.with_name("old.conllu").write_text("earlier")
    outcome = run("fill", file, *arguments)
    assert (outcome.code, message in outcome.err) == (1, True), outcome.err
    assert sorted(path.name for path in file.parent.iterdir()) == ["a.conllu", "old.conllu"]


def test_a_fault_late_in_the_file_leaves_the_earlier_output(file, reverse_model):
    output = file.with_name("b.conllu")
    output.write_text("earlier")
    file.write_text(file.read_text() + "\n" * 3000 + "broken")
    with pytest.raises(PairwrightError, match="line 3067"):
        pairwright.fill(file, output, reverse_model, overwrite=True)
    assert (output.read_text(), len(list(file.parent.iterdir()))) == ("earlier", 2)


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.tsv", "\t")])
def test_predict_points_to_a_command_that_fills_the_file(run, reverse_folder, tmp_path, monkeypatch, name, separator):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text("source|target\nabc|\n".replace("|", separator))
    refused = run("predict", reverse_folder, name)
    assert refused.code and not refused.out
    assert run(*shlex.split(refused.err.partition("Use: pairwright")[2])).code == 0
    assert f"abc{separator}cba" in (tmp_path / name).with_stem("filled").read_text()
