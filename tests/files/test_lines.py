import gzip
import io
import os
import subprocess
import sys
import threading

import pytest

from pairwright.config import MAX_LINE_BYTES
from pairwright.errors import PairwrightError
from pairwright.files import Pair, open_corpus, read_lines
from pairwright.files.lines import File


def test_only_a_line_feed_ends_a_line(write):
    path = write("a.txt", "\ufeffa\rb\r\nc\u2028d\x85e\ff\n\n g ")
    assert list(read_lines(path)) == ["a\rb", "c\u2028d\x85e\ff", "", " g "]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "cp1252", "UTF8"])
def test_named_encodings_and_gzip(write, encoding):
    assert list(read_lines(write("a.GZ", gzip.compress("é\r\nü".encode(encoding))), encoding)) == ["é", "ü"]


@pytest.mark.parametrize("line", [1, 2, 4097, 20000])
def test_a_decoding_error_names_file_line_and_flag(write, line):
    with pytest.raises(PairwrightError, match=rf"a\.txt, line {line}: .*--encoding"):
        list(read_lines(write("a.txt", "é\n".encode() * (line - 1) + b"caf\xe9\nmore\n")))


@pytest.mark.parametrize("encoding", ["nonsense", "base64"])
def test_an_unknown_encoding(write, encoding):
    with pytest.raises(PairwrightError, match="not a text encoding"):
        list(read_lines(write("a.txt", "a"), encoding))


def test_the_line_limit_counts_bytes(write):
    longest = "é" * (MAX_LINE_BYTES // 2)
    lines = read_lines(write("a.txt", f"{longest}\r\n{longest}x\n"))
    assert next(lines) == longest
    with pytest.raises(PairwrightError, match=r"line 2: .* limit"):
        next(lines)


def test_unreadable_files(write, tmp_path):
    for path in (tmp_path / "missing.tsv", tmp_path):
        with pytest.raises(PairwrightError, match="Cannot read"):
            open_corpus(path)
    for content in (b"plain", gzip.compress(b"a\tb\n" * 100)[:-10]):
        with pytest.raises(PairwrightError, match="gzip"):
            list(open_corpus(write("a.tsv.gz", content)))


def test_files_that_decode_but_are_not_lines(read):
    with pytest.raises(PairwrightError, match="utf-16"):
        read("a.tsv", "cat\tchat\n".encode("utf-16-le"))
    with pytest.raises(PairwrightError, match="lone CR"):
        read("a.tsv", "a\tb\rc\td\re\tf\r")


def test_standard_input_is_answered_line_by_line():
    echo = "from pairwright.files import read_lines\nfor line in read_lines(None): print(len(line), flush=True)"
    with subprocess.Popen([sys.executable, "-c", echo], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        for line in ("é", "a\rb"):
            child.stdin.write(f"{line}\n".encode())
            child.stdin.flush()
            assert int(child.stdout.readline()) == len(line)
    assert child.returncode == 0


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
@pytest.mark.parametrize(("name", "pack"), [("pipe", bytes), ("pipe.gz", gzip.compress)])
def test_a_pipe_can_be_read_twice(tmp_path, name, pack):
    os.mkfifo(tmp_path / name)
    threading.Thread(target=(tmp_path / name).write_bytes, args=[pack(b"cat\tchat\n")], daemon=True).start()
    corpus = open_corpus(tmp_path / name)
    assert list(corpus) == list(corpus) == [Pair("cat", "chat", "", 1)]


@pytest.mark.parametrize(
    ("written", "named"),
    [("utf-8", None), ("utf-16-le", "utf-16"), ("utf-16-be", "utf-16"), ("utf-16-le", "utf-16-le")],
)
def test_text_is_written_back_as_it_was(write, written, named):
    content, output = "\ufeffé\r\nb\rc\nd".encode(written), io.BytesIO()
    file = File(write("a.txt", content), named)
    assert list(file.lines(keep_ends=True)) == ["é\r\n", "b\rc\n", "d"]
    file.writer(output)("".join(file.lines(keep_ends=True)))
    assert output.getvalue() == content


def test_a_closed_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    with pytest.raises(PairwrightError, match="Standard input is closed"):
        list(read_lines(None))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf_8_can_be_printed(corpus):
    assert corpus(os.fsdecode(b"caf\xe9.tsv"), "cat\tchat\n").name.endswith("caf\ufffd.tsv")
