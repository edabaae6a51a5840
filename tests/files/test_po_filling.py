"""Filled catalogues, checked by gettext's own compiler where it is installed."""

import gettext
import random
import re
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairwright.errors import PairwrightError

needs_msgfmt = pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
TWO = "nplurals=2; plural=(n != 1);"
RUSSIAN = "nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2);"
TEMPLATE = r"""#, fuzzy
msgid ""
msgstr ""
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#, c-format
msgid "one file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""
"""


def header(plurals=TWO, charset="UTF-8", language="de"):
    fields = f"Language: {language}\\nContent-Type: text/plain; charset={charset}\\nPlural-Forms: {plurals}\\n"
    return f'msgid ""\nmsgstr "{fields}"\n\n'


@pytest.fixture
def compiled(tmp_path):
    def compiled(content):
        (tmp_path / "a.po").write_bytes(content)
        done = subprocess.run(["msgfmt", "-c", "--use-fuzzy", "-o", "a.mo", "a.po"], cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        with (tmp_path / "a.mo").open("rb") as stream:
            return gettext.GNUTranslations(stream)

    return compiled


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_gaps_change(fill_with, newline):
    before = r"""#~ msgid "old"
#~ msgstr ""

# pairwright: an earlier doubt
#: a.c:1
#, c-format
#| msgid "earlier"
msgid "\n  unsure %s\n"
msgstr ""

#| msgid "earlier"
msgctxt "menu"
msgid "say \"hi\""   msgstr ""

msgid  "done"
msgstr "fer" "tig"

msgid "known"
msgstr ""
"""
    after = r"""#~ msgid "old"
#~ msgstr ""

# pairwright: low confidence
#: a.c:1
#, fuzzy, c-format
#| msgid "earlier"
msgid "\n  unsure %s\n"
msgstr ""
"\n"
"  unsure %s!\n"

#, fuzzy
#| msgid "earlier"
msgctxt "menu"
msgid "say \"hi\""   msgstr "say \"hi\"!"

msgid  "done"
msgstr "fer" "tig"

msgid "known"
msgstr "known!"
"""
    content, counts = fill_with("a.po", (header() + before).replace("\n", newline))
    assert content.decode() == (header() + after).replace("\n", newline)
    assert (counts.memory, counts.network, counts.doubtful) == (1, 2, 1)


@needs_msgfmt
@pytest.mark.parametrize(
    ("language", "forms"),
    [("de", ["one file!", "%d files!"]), ("ru", ["%d files!"] * 2), ("zh-TW", ["%d files!"] * 2)],
)
def test_a_template_gets_a_header_and_every_plural_form(fill_with, compiled, language, forms):
    content, counts = fill_with("a.pot", TEMPLATE, languages=("en", language))
    catalogue = compiled(content)
    assert [catalogue.ngettext("one file", "%d files", n) for n in (1, 3)] == forms
    assert catalogue.info()["language"] == language.replace("-", "_")
    assert counts.doubtful == (2 if language == "ru" else 0)


@needs_msgfmt
def test_a_catalogue_with_no_header_gets_one(fill_with, compiled):
    content, _ = fill_with("a.po", TEMPLATE[TEMPLATE.index("#, c-format") :], lambda text: f"{text} ü")
    assert compiled(content).ngettext("one file", "%d files", 2) == "%d files ü"


def test_answers_are_written_in_the_charset_or_not_at_all(fill_with):
    before = (header(charset="ISO-8859-1") + 'msgid "é"\nmsgstr ""\n\nmsgid "b"\nmsgstr ""\n').encode("latin-1")
    content, counts = fill_with("a.po", before, {"é": "ü", "b": "€"}.get)
    assert b'msgid "\xe9"\nmsgstr "\xfc"' in content
    assert content.endswith(b'U+20AC (convert the file to UTF-8)\nmsgid "b"\nmsgstr ""\n')
    assert (counts.network, counts.empty, counts.doubtful) == (1, 1, 1)


def test_half_a_plural_is_completed_and_numbered_arguments_may_move(fill_with):
    entry = '#, c-format\nmsgid "%s has %d"\nmsgid_plural "%s have %d"\nmsgstr[0] "%s hat %d"\nmsgstr[1] ""\n'
    content, _ = fill_with("a.po", header() + entry, lambda _: "%2$d: %1$s")
    assert content.decode().endswith('msgstr[0] "%s hat %d"\nmsgstr[1] "%2$d: %1$s"\n')


DIRECTIVES = {
    "c": ["%s", "%d", "%.*s", "%lu", "%<PRIuMAX>", "%m", "%%"],
    "python": ["%(a)s", "%(b)d", "%%"],
    "python ": ["%s", "%d"],
    "python-brace": ["{a}", "{b:>3}", "{0}", "{{"],
    "sh": ["$a", "${b}"],
    "perl": ["%s", "%d"],
    "perl-brace": ["{a}", "{b}"],
    "php": ["%s", "%d"],
    "java": ["{0}", "{1,number}", "''"],
    "csharp": ["{0}", "{1:d}"],
    "javascript": ["%s", "%d"],
    "qt": ["%1", "%2", "%L3"],
    "kde": ["%1", "%2"],
    "boost": ["%1%", "%2%"],
    "lisp": ["~a", "~d"],
    "ruby": ["%<a>s", "%{b}"],
}


def hostile_catalogue(rng, size):
    """Entries of each format, and for each text an answer that has been tampered with more often than not."""
    entries, answers = [], {}
    for number in range(size):
        name, directives = rng.choice(list(DIRECTIVES.items()))
        words = [f"m{number}", *rng.choices(directives, k=rng.randint(0, 3))]
        texts = [" ".join(words[: rng.randint(1, 4)]), " ".join([*words, "s"])]
        for text in texts:
            pieces = text.split()
            for _ in range(rng.randint(0, 2)):
                extra = rng.choice([*directives, *"%{}$~'\n\\\"\0s1", "%1$s", "%2$d", ""])
                place = rng.randint(0, len(pieces))
                pieces[place : place + rng.randint(0, 1)] = [extra]
            answers[text] = rng.choice([" ", " ", ""]).join(rng.sample(pieces, len(pieces)))
        ends = rng.choices(["", "", "", "\\n"], k=2)
        forms = f'msgid_plural "{texts[1]}{ends[1]}"\nmsgstr[0] ""\nmsgstr[1] ""' if number % 2 else 'msgstr ""'
        entries.append(f'#, {name.strip()}-format\nmsgid "{texts[0]}{ends[0]}"\n{forms}\n\n')
    return "".join(entries), answers


@needs_msgfmt
@pytest.mark.parametrize("plurals", [TWO, RUSSIAN, "nplurals=1; plural=0;", "nplurals=2; plural=(n > 1);"])
def test_msgfmt_passes_whatever_the_model_answers(fill_with, compiled, plurals):
    entries, answers = hostile_catalogue(random.Random(plurals), 600)
    content, counts = fill_with("a.po", header(plurals) + entries, answers.get)
    assert counts.network > 150 < counts.empty
    compiled(content)


@settings(max_examples=30)
@given(
    st.lists(
        st.tuples(st.text('aé"\\\n\r\u2028# ', min_size=1), st.sampled_from(["\n", "\r\n", "\n\n", " ", "\n#~ x\n"])),
        max_size=4,
    )
)
def test_a_catalogue_without_gaps_is_unchanged(fill_with, entries):
    def quoted(text):
        return re.sub(r'["\\\n\r]', lambda match: f"\\{ord(match[0]):03o}", text)

    content = "".join(f'msgid "a{quoted(text)}"{gap}msgstr "{quoted(text)}"{gap}' for text, gap in entries).encode()
    assert fill_with("a.po", content)[0] == content


@pytest.mark.parametrize(
    ("languages", "fits"), [(("en", "zh-Hant"), 1), ((None, "zh"), 1), (("en", "zh-CN"), 0), (("de", "zh-TW"), 0)]
)
def test_the_model_must_have_the_catalogues_languages(fill_with, languages, fits):
    content = header(language="zh_TW") + 'msgid "a"\nmsgstr ""\n'
    if fits:
        assert fill_with("a.po", content, languages=languages)[1].network == 1
    else:
        with pytest.raises(PairwrightError, match=r"into Chinese \(Taiwan\), but .*China|from English, but .*German"):
            fill_with("a.po", content, languages=languages)
