import gzip

import pytest

from pairwright.errors import PairwrightError

CLEAN = [("cat", "chat"), ("big dog", "gros chien")]


@pytest.mark.parametrize(("name", "separator"), [("a.tsv", "\t"), ("a.txt", "\t"), ("a.CSV", ","), ("a.csv", ";")])
@pytest.mark.parametrize(
    "content",
    [
        "cat|chat\nbig dog|gros chien",
        "\ufeffcat|chat\r\n\r\n|\r\nbig dog|gros chien\r\n\r\n",
        "  cat | chat \nbig dog\u00a0| gros chien\n",
        "|cat|chat||\n|big dog|gros chien||\n",
        '"cat"|"chat"\n "big dog" | "gros chien" \n',
        "My words\n\nSource|TARGET\ncat|chat\nSource|TARGET\nbig dog|gros chien\n",
        "Exported|today\n\nsrc|tgt\ncat|chat\nbig dog|gros chien\n",
        "Exported|today\nsource|target\ncat|chat\nbig dog|gros chien\n",
        "target|source\nchat|cat\ngros chien|big dog\n",
    ],
)
def test_untidy_files_equal_the_clean_one(read, name, separator, content):
    content = content.replace("|", separator)
    assert read(name, content) == read(name + ".gz", gzip.compress(content.encode())) == CLEAN


@pytest.mark.parametrize(("name", "separator"), [("a.tsv", "\t"), ("a.csv", ",")])
def test_odd_text_is_text(read, name, separator):
    pairs = [("a\rb", "c\u2028d"), ("e\x85f", "g\fh"), ("null", "nan"), ("NA", "<s>"), ("<unk>", "007"), ('5"', "x")]
    assert read(name, "".join(separator.join(pair) + "\n" for pair in pairs)) == pairs


@pytest.mark.parametrize(
    "pairs",
    [
        [('"Hello', "Salut"), ("cat", "chat")],
        [('"Hello', "Salut"), ("cat", "chat"), ('bye"', "adieu")],
        [("Hello", '"Salut'), ('bye"', "adieu")],
        [('"Hello', 'Salut"'), ("cat", "chat")],
        [('"Hello"', '"Salut"'), ("cat", "chat")],
        [('"a ""b"" c"', "x"), ('"Who?" "Me."', "y")],
    ],
)
def test_quotes_that_no_spreadsheet_wrote_are_text(read, pairs):
    assert read("a.tsv", "".join("\t".join(pair) + "\n" for pair in pairs)) == pairs


@pytest.mark.parametrize(
    ("row", "pair"),
    [
        ('"say ""hi"""\tx', ('say "hi"', "x")),
        ('"a\r\nb"\t"c\nd"', ("a\nb", "c\nd")),
        ('"a\tb"\tx', ("a\tb", "x")),
        ('"yes, sir"\tx', ("yes, sir", "x")),
    ],
)
def test_tsv_as_a_spreadsheet_quotes_it(read, row, pair):
    assert read("a.tsv", "cat\tchat\n" * 300 + row + "\ncat\tchat")[299:] == [CLEAN[0], pair, CLEAN[0]]


def test_csv_separators(read):
    assert read("a.csv", "Hallo, Welt;Hello, world\nKatze;cat\n") == [("Hallo, Welt", "Hello, world"), ("Katze", "cat")]
    assert read("a.csv", "go,went,V;PST\nsee,saw,V;PST\n") == [("go", "went", "V;PST"), ("see", "saw", "V;PST")]
    assert read("a.csv", "sep=;\r\n1,5;x\r\n") == read("a.csv", "src;tgt\n1,5;x\n") == [("1,5", "x")]
    with pytest.raises(PairwrightError, match="commas or by semicolons"):
        read("a.csv", "1,5;x\n2,5;y\n")


@pytest.mark.parametrize("row", ['"never,closes', '"Yes" he said,x'])
def test_broken_csv_quoting_names_its_line(read, row):
    with pytest.raises(PairwrightError, match="line 3: a cell that opens"):
        read("a.csv", f'"a\nb",c\n{row}\nd,e\n')


@pytest.mark.parametrize("name", ["a.dict", "cmudict-0.7b"])
@pytest.mark.parametrize("gap", [" ", "  "])
def test_lexicons(read, name, gap):
    content = ";;; about\r\nread|R IY1 D\r\nread(2)|R EH1 D # past\r\n#hash|HH AE1 SH\r\n;semi|S EH1 M IY0\r\n"
    assert read(name, content.replace("|", gap)) == [
        ("read", "R IY1 D"),
        ("read", "R EH1 D"),
        ("#hash", "HH AE1 SH"),
        (";semi", "S EH1 M IY0"),
    ]


def test_lexicon_words_are_never_a_header(read):
    assert read("a.dict", "de  ni\nnew york  n u j\n") == [("de", "ni"), ("new york", "n u j")]
    assert read("a.dict", "word\tipa\nde(2)\td ə\n", columns="2,1") == [("d ə", "de")]


@pytest.mark.parametrize("content", ["A dog runs.\nA cat sleeps.\n", "K AE T\nD AO G\n"])
def test_one_of_two_parallel_files_is_refused(read, content):
    with pytest.raises(PairwrightError, match="give both"):
        read("train.en", content)
