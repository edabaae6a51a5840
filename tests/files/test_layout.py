import pytest

from pairwright.errors import PairwrightError

BODY = "cat\tchat\ndog\tchien\n"
PAIRS = [("cat", "chat"), ("dog", "chien")]
ATTRIBUTION = "CC-BY 2.0 (France) Attribution: tatoeba.org #1 (a) & #2 (b)"


@pytest.mark.parametrize(
    ("header", "languages"),
    [
        ("Input\tOutput", (None, None)),
        ("source_text\ttarget_text", (None, None)),
        ("form\tlemma", (None, None)),
        ("EN\tfr-CA", ("en", "fr")),
        ("en_US\ten_GB", ("en", "en")),
        ("eng\tFrench (Canada)", ("en", "fr")),
        ("Source (English)\tTarget (fr)", ("en", "fr")),
        ("Animals\t\nEnglish\tFrançais", ("en", "fr")),
    ],
)
def test_headers(corpus, header, languages):
    opened = corpus("a.tsv", f"{header}\n{BODY}")
    assert [pair[:2] for pair in opened] == PAIRS
    assert opened.languages == languages


@pytest.mark.parametrize("row", ["de\tof", "no\tno", "French\tfrançais", "source\tsource", "it\tI T"])
def test_words_that_only_resemble_a_header_are_kept(read, row):
    assert read("a.tsv", f"{row}\n{BODY}") == [tuple(row.split("\t")), *PAIRS]


def test_a_header_that_may_be_a_pair_is_announced(read, notices):
    assert read("a.tsv", "no\tit\n" + BODY) == PAIRS
    assert [record.levelname for record in notices.records if "'no' | 'it'" in record.message][:1] == ["WARNING"]
    assert read("a.tsv", "source\ttarget\nno\tit\n") == [("no", "it")]
    assert read("a.tsv", BODY + "\nno\tit\ninput\toutput\n") == [*PAIRS, ("no", "it"), ("input", "output")]


@pytest.mark.parametrize("columns", ["3,2", "English, FRENCH", "en,fr"])
def test_columns_by_number_name_or_language(read, columns):
    assert read("a.tsv", "n\tFrench\tEnglish\n1\tchat\tcat\n2\tchien\tdog\n", columns=columns) == PAIRS


def test_any_header_can_be_named(read):
    assert read("a.csv", "Quiz\nFrage,Antwort\nchat,cat\n", columns="antwort,frage") == PAIRS[:1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "1,1"}, "same column twice"),
        ({"columns": "1,source"}, "same column twice"),
        ({"columns": "1,2", "features": "2"}, "same column twice"),
        ({"columns": "0,1"}, "from 1 to 2"),
        ({"columns": "1,3"}, "no column '3'"),
        ({"columns": "en,fr"}, "'source', 'target'"),
        ({"columns": "1"}, "source and the target"),
        ({"features": "3"}, "no column '3'"),
    ],
)
def test_wrong_columns(read, options, message):
    with pytest.raises(PairwrightError, match=message):
        read("a.tsv", "source\ttarget\n" + BODY, **options)


def test_attribution_is_ignored_with_a_notice(read, notices):
    content = BODY.replace("\n", f"\t{ATTRIBUTION}\n")
    assert read("a.txt", content) == PAIRS
    assert "attribution" in notices.text
    assert read("a.txt", content, columns="2,1") == [pair[::-1] for pair in PAIRS]


def test_tags_are_features_with_a_notice(read, notices):
    content = "go\twent\tV;PST;2;PL\nsee\tseen\tV.PTCP\n"
    assert read("a.tsv", content) == [("go", "went", "V;PST;2;PL"), ("see", "seen", "V.PTCP")]
    assert "source<TAB>tags" in notices.text
    assert read("a.tsv", content, columns="2,1") == [("went", "go"), ("seen", "see")]
    assert "--features 3" in notices.text


def test_a_column_of_language_tags(read):
    content = "fr\tno\tnon\nde\tno\tnein\nfr\tyes\toui\n"
    assert read("a.tsv", content, features="1") == [("no", "non", "fr"), ("no", "nein", "de"), ("yes", "oui", "fr")]
    assert read("a.tsv", "src\ttgt\tlang\nno\tnon\tfr\n", features="lang") == [("no", "non", "fr")]


@pytest.mark.parametrize("third", ["0.9", "a note", "A1", "fr"])
def test_other_columns_are_refused(read, third):
    with pytest.raises(PairwrightError, match=f"line 1: .*'cat' . 'chat' . '{third}'.*--columns"):
        read("a.tsv", BODY.replace("\n", f"\t{third}\n"))


@pytest.mark.parametrize("before", [1, 500])
def test_a_stray_tab_is_refused_wherever_it_is(read, before):
    with pytest.raises(PairwrightError, match=f"line {2 * before + 1}: .*'big' . 'dog'"):
        read("a.tsv", BODY * before + "big\tdog\tchien\n")


@pytest.mark.parametrize("before", [1, 500])
def test_a_stray_tab_is_reported_with_chosen_columns(corpus, before):
    opened = corpus("a.tsv", BODY * before + "big\tdog\tchien\n", columns="1,2")
    assert len(list(opened)) == 2 * before + 1
    assert f"more cells than the others (line {2 * before + 1})" in opened.summary()[-1]
