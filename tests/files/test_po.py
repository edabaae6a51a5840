import pytest

from pairwright.errors import PairwrightError
from pairwright.files import Pair

CATALOGUE = r"""# A comment
#, fuzzy
msgid ""
msgstr "Language: pt_BR\n"

#, c-format
msgctxt "menu"
msgid ""
"Say \"hi\"\n"
"to C:\\new"
msgstr "Diga oi"
#, fuzzy, c-format
msgid "Guess"
msgstr "Palpite"

msgid "Later"
msgstr ""

#, fuzzy
#~ msgid "Old"
#~ msgstr "Velho"

msgid "Cat"
msgstr "Gato"
"""


def test_entries(corpus, notices):
    opened = corpus("a.po", CATALOGUE)
    assert list(opened) == [Pair('Say "hi"\nto C:\\new', "Diga oi", "", 8), Pair("Cat", "Gato", "", 23)]
    assert opened.summary()[-2:] == ["  1 left out: fuzzy (line 13)", "  1 left out: untranslated (line 16)"]
    assert opened.languages == ("en", "pt-BR")
    assert len(list(opened.rows())) == 2
    assert "fuzzy" in notices.text


def test_a_catalogue_may_be_mostly_untranslated(read):
    assert read("a.po", CATALOGUE + 'msgid "x"\nmsgstr ""\n' * 9, columns="2,1")[1] == ("Gato", "Cat")
    with pytest.raises(PairwrightError, match="no usable pair: 1 left out: untranslated"):
        read("a.pot", 'msgid "x"\nmsgstr ""\n')


@pytest.mark.parametrize(
    ("formula", "forms"),
    [("(n != 1)", "01"), ("0", "00"), ("n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : 3", "13"), ("EXPRESSION", "01")],
)
def test_plurals_follow_the_header(read, formula, forms):
    content = f'msgid ""\nmsgstr "Plural-Forms: nplurals=4; plural={formula};\\n"\nmsgid "cat"\nmsgid_plural "cats"\n'
    content += "".join(f'msgstr[{form}] "{form}"\n' for form in range(4))
    assert read("a.po", content) == [("cat", forms[0]), ("cats", forms[1])]


@pytest.mark.parametrize("line", ['msgid "again"', 'msgstr "open', "words"])
def test_a_broken_entry_names_its_line(read, line):
    with pytest.raises(PairwrightError, match="line 2"):
        read("a.po", f'msgid "a"\n{line}\n')


@pytest.mark.parametrize(("charset", "word"), [("ISO-8859-2", "żółw"), ("Shift_JIS", "ソ表"), ("UTF-8", "é")])
def test_the_header_names_the_encoding_of_text_and_escapes(read, charset, word):
    octal, hexadecimal = ("".join(map(form.format, word.encode(charset))) for form in ("\\{:o}", '\\x{:x}" "'))
    content = f'# {word}\nmsgid ""\nmsgstr "Content-Type: text/plain; charset={charset}\\n"\n'
    content += f'msgid "a" "b" msgstr "{word}"\nmsgid "c"\nmsgstr "{octal}"\nmsgid "d"\nmsgstr "{hexadecimal}e"\n'
    assert read("a.po", content.encode(charset)) == [("ab", word), ("c", word), ("d", word + "e")]


def test_the_header_may_name_another_source_language(corpus):
    content = 'msgid ""\nmsgstr "Language: sr@latin\\nX-Source-Language: de_AT\\n"\n'
    assert corpus("a.po", content).languages == ("de-AT", "sr-Latn")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('msgid ""\nmsgstr "Content-Type: text/plain; charset=elvish\\n"', "charset=elvish"),
        ('msgid "a"\nmsgstr "\\377"', "line 1: the escapes"),
        ('msgid "a"\nmsgstr "b"\nmsgid "c"\n', "line 3: the entry is cut short"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(PairwrightError, match=message):
        read("a.po", content)
