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
