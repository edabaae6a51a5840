import shlex

import pytest

from pairwright.errors import PairwrightError
from pairwright.files import open_corpus

BODY = "cat\tchat\ndog\tchien\n"
PAIRS = [("cat", "chat"), ("dog", "chien")]
ATTRIBUTION = "CC-BY 2.0 (France) Attribution: tatoeba.org #1 (a) & #2 (b)"


@pytest.mark.parametrize(
    ("header", "languages"),
    [
        ("Input\tOutput", (None, None)),
        ("source_text\ttarget_text", (None, None)),
        ("form\tlemma", (None, None)),
        ("EN\tfr-CA", ("en", "fr-CA")),
        ("en_US\ten_GB", ("en-US", "en-GB")),
        ("eng\tFrench (Canada)", ("en", "fr-CA")),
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


LAST_NAMES = ["Weber", "Kunze", "Lang", "Nowak", "Yilmaz", "Roth"]
DAYS = range(1, 26)
DATES = [(f"{day} June 1999" if day % 9 else "see notes", f"1999-06-{day:02}") for day in DAYS]
NAMES = [(f"O'BRIEN{'s' * day}, Mary", f"Mary O'Brien{'s' * day}") for day in DAYS]
SOUNDS = [(f"hau{'s' * day}", f"h aʊ{' s' * day}") for day in DAYS]
SENTENCES = [(f"Es {'sehr ' * day}regnet.", f"It {'really ' * day}rains.") for day in DAYS]
PEOPLE = [(f"{last} {first}", f"{first} {last}") for first in ("Anna", "Jörg", "Mia", "Ole") for last in LAST_NAMES]
CODES = [(last.lower(), last) for last in LAST_NAMES * 2]


def tsv(*rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("title", [(), ("Orders",), ("Exported", "today\n")])
@pytest.mark.parametrize(
    ("header", "rows"),
    [
        (("Date as typed", "Clean date"), DATES),
        (("Date as typed", "Clean date"), DATES[:3]),
        (("raw_name", "cleanName"), NAMES),
        (("Name", "Full name"), NAMES),
        (("Kunde", "Anzeigename"), PEOPLE),
        (("Part no.", "Clean part no."), DATES),
    ],
)
def test_a_first_row_unlike_its_columns_is_a_header(read, title, header, rows):
    assert read("a.tsv", tsv(title, header, *rows)) == rows


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        (("Wort", "Aussprache"), SOUNDS),
        (("Datum", "Bereinigt"), DATES),
        (("Satz", "Übersetzung"), SENTENCES),
        (("Kunde", "Anzeige"), CODES),
        (("Nom saisi", "Texte affiché"), PEOPLE),
    ],
)
def test_a_header_in_any_language_is_never_a_pair(read, header, rows):
    try:
        assert read("a.tsv", tsv(header, *rows)) == rows
    except PairwrightError as error:
        assert f"--columns {shlex.quote(','.join(header))}." in str(error)
        assert read("a.tsv", tsv(header, *rows), columns=",".join(header)) == rows
    assert read("a.tsv", tsv(("source", "target"), header, *rows)) == [header, *rows]


@pytest.mark.parametrize(
    ("first", "rows"),
    [
        (("first of June", "1999-06-01"), DATES),
        (("see notes", "unknown"), [*DATES, ("n/a", "unknown")]),
        (("Eau", "o"), SOUNDS),
        (("Geh!", "Go!"), SENTENCES),
        (("Phone number", "Telefonnummer"), [(f"Cat{'s' * day}", f"Katze{'n' * day}") for day in DAYS]),
    ],
)
def test_an_odd_first_pair_is_kept(read, first, rows):
    assert read("a.tsv", tsv(first, *rows)) == [first, *rows]


@pytest.mark.parametrize(
    ("rows", "advice"),
    [
        ([(day, a, 900 - day**2, b) for day, (a, b) in enumerate(SENTENCES)], "2,4"),
        ([(day, a, b) for day, (a, b) in enumerate(SENTENCES)], "2,3"),
        ([(day, a, 56018) for day, (a, _) in enumerate(SENTENCES)], "2,3"),
        ([(day, a, "NOUN") for day, (a, _) in enumerate(SOUNDS)], "2,3"),
        ([(a, 0.25, b) for a, b in SENTENCES], "1,3"),
        ([("id", "target", "source", "notes"), (1, "b", "a", "")], "3,2"),
        ([(f"u{day}", a, day % 5 + 1) for day, (a, _) in enumerate(SOUNDS)], "SOURCE,TARGET"),
        ([("de", a, ["POS", "NEG"][day % 2]) for day, (a, _) in enumerate(SENTENCES)], "SOURCE,TARGET"),
        ([(a, b, ["OK", "TODO"][day % 2]) for day, (a, b) in enumerate(SOUNDS)], "SOURCE,TARGET"),
        ([(a, 56018, "a note") for a, _ in SENTENCES], "SOURCE,TARGET"),
        ([(a, b, b.upper()) for a, b in SENTENCES], "SOURCE,TARGET"),
        (
            [
                ("Order", "Customer", "Typed", "Amount", "ISO", "Remark"),
                *((n, NAMES[n][0], f"1 May {n**3 + 1000}", 9.5, f"{n**3 + 1000}-05" * (n < 9), "") for n in range(20)),
            ],
            "3,5",
        ),
    ],
)
def test_advice_names_the_right_columns_or_none(read, rows, advice):
    with pytest.raises(PairwrightError, match=f"--columns {advice} "):
        read("a.tsv", tsv(*rows))


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (2, 0, 1)])
@pytest.mark.parametrize("tags", [("V;PST", "V;PRS;3"), ("NOUN", "VERB"), ("noun", "adj"), ("Case=Nom", "Case=Acc")])
def test_tags_may_be_in_any_column(read, order, tags):
    rows = [(f"{word}en", f"{word}te", tags[len(word) % 2]) for word, _ in SOUNDS]
    assert read("a.tsv", tsv(*([row[index] for index in order] for row in rows))) == rows


def test_tags_of_the_users_own_and_tags_as_the_target(read):
    rows = [(word, f"{word}s", ["SG", "PL"][len(word) % 2]) for word, _ in SOUNDS]
    assert read("a.tsv", tsv(*rows)) == rows
    assert read("a.tsv", "went\tV;PST\ngoes\tV;PRS\n") == [("went", "V;PST"), ("goes", "V;PRS")]


@pytest.mark.parametrize("header", ["", "source\ttarget\tCount\n"])
def test_counts_become_weights(corpus, header):
    content = header + "ankan\tअंकन\t3.0\nankan\tआंकन\t40000000\nangira\tअंगिरा\t1\n"
    assert [(pair.target, pair.weight) for pair in corpus("a.tsv", content)] == [
        ("अंकन", 3),
        ("आंकन", 40_000_000),
        ("अंगिरा", 1),
    ]
    assert [pair.weight for pair in corpus("a.tsv", content, columns="2,1")] == [3, 40_000_000, 1]


def test_a_tidy_column_before_an_untidy_one_is_the_target(read):
    assert read("a.tsv", tsv(("Clean date", "Date as typed"), *(row[::-1] for row in DATES))) == DATES


@pytest.mark.parametrize("tags", ["", "\tV;PST"])
def test_a_file_that_starts_with_gaps(write, tags):
    path = write("a.tsv", f"go\t{tags}\n" * 900 + f"see\tsaw{tags}\n")
    assert [pair[:3] for pair in open_corpus(path, gaps_expected=True)] == [("see", "saw", tags.strip())]
    with pytest.raises(PairwrightError, match="900 left out: empty target"):
        list(open_corpus(path))
