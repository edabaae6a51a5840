import pytest

from pairwright.errors import PairwrightError
from pairwright.files import Pair


def tmx(*units, source="en-US", encoding="UTF-8"):
    body = "".join(
        "<tu><note>n</note>"
        + "".join(f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in unit.items())
        + "</tu>\n"
        for unit in units
    )
    head = f'<?xml version="1.0" encoding="{encoding}"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">'
    return f'{head}<tmx><header srclang="{source}"/><body>\n{body}</body></tmx>'.encode(encoding)


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "ISO-8859-1"])
def test_the_declared_source_comes_first_and_regions_merge(corpus, encoding):
    units = {"FR-ca": "été", "en-us": "summer"}, {"en-GB": "cat", "fr": "chat"}, {"en-US": "alone"}
    opened = corpus("a.tmx", tmx(*units, encoding=encoding))
    assert list(opened) == [Pair("summer", "été", "", 2), Pair("cat", "chat", "", 3)]
    assert opened.languages == ("en", "fr")
    assert "1 left out: no text in fr-ca/fr (line 4)" in opened.summary()[-1]


def test_an_encoding_that_the_xml_parser_lacks(read):
    content = tmx({"en": "cat", "ja": "猫"}, encoding="Shift_JIS")
    with pytest.raises(PairwrightError, match="--encoding"):
        read("a.tmx", content)
    assert read("a.tmx", content, encoding="shift_jis") == [("cat", "猫")]


def test_inline_codes_go_and_their_text_stays(read):
    text = 'A <bpt i="1">&lt;a title="<sub>tip</sub>"></bpt>big<ept i="1">&lt;/a></ept> <hi>cat</hi><ph>{1}</ph> &amp;c'
    assert read("a.tmx", tmx({"en": text, "fr": "<it>x</it>chat<ut>y</ut>"})) == [("A big cat &c", "chat")]


def test_several_languages(read):
    content = tmx({"de": "Farbe", "en-GB": "colour", "en-US": "color"})
    assert read("a.tmx", content, columns="en_US,en-gb") == read("a.tmx", content, columns="1,2")
    assert read("a.tmx", content, columns="en-us,en") == [("color", "colour")]
    assert read("a.tmx", content, columns="German,en") == [("Farbe", "colour"), ("Farbe", "color")]
    for columns in (None, "de,de", "de,fr", "de"):
        with pytest.raises(PairwrightError, match=r"'en-us', 'en-gb', 'de'.*--columns"):
            read("a.tmx", content, columns=columns)


@pytest.mark.parametrize(("text", "message"), [("a & b", "not well-formed"), ("a&nbsp;b", "no &nbsp;")])
def test_broken_xml_names_its_line(read, text, message):
    with pytest.raises(PairwrightError, match=f"line 2: .*{message}"):
        read("a.tmx", tmx({"en": text, "fr": "x"}))


def test_an_external_entity_is_refused(read, write):
    other = write("other.txt", "private")
    entity = f'[<!ENTITY e SYSTEM "{other}">]'.encode()
    with pytest.raises(PairwrightError, match="line 2"):
        read("a.tmx", tmx({"en": "a &e;", "fr": "x"}).replace(b'SYSTEM "tmx14.dtd"', entity))


@pytest.mark.parametrize("header", ["*all*", "fr"])
def test_units_may_name_their_own_source(corpus, header):
    content = tmx({"fr": "chat", "en": "cat"}, source=header).replace(b"<tu>", b'<tu srclang="EN">')
    assert [pair[:2] for pair in corpus("a.tmx", content)] == [("cat", "chat")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("one<ph>&lt;br/></ph>two", "one two"),
        ("One.<ph/><ph/>Two<ph/>.", "One. Two."),
        ("one <ph/>two", "one two"),
        ("one<ept>&lt;/td></ept><bpt>&lt;td></bpt>two", "one two"),
        ("H<bpt>&lt;sub></bpt>2<ept>&lt;/sub></ept>O", "H2O"),
        ("E<ph>&amp;</ph>xit", "Exit"),
        ("你好<ph/>世界", "你好世界"),
    ],
)
def test_a_code_may_be_all_that_parts_two_words(read, text, expected):
    assert read("a.tmx", tmx({"en": text, "fr": "x"})) == [(expected, "x")]


def test_scripts_of_one_language_are_not_merged(corpus):
    content = tmx({"en-US": "dragon", "zh-CN": "龙"}, {"en-US": "dragon", "zh-TW": "龍"})
    with pytest.raises(PairwrightError, match="--columns"):
        corpus("a.tmx", content)
    assert corpus("a.tmx", content, columns="en,zh_TW").languages == ("en-US", "zh-TW")
