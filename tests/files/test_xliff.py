from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairwright.errors import PairwrightError

REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
INLINE = (
    'A <g id="1" ctype="bold">b <x id="2" equiv-text="a>b"/></g> &amp; <bpt id="3">&lt;i></bpt>&lt;c&gt;'
    '<ept id="3">&lt;/i></ept><ph id="4">&lt;br/></ph><![CDATA[ <&]]>'
)
SHOWN = 'A <g id="1">b <x id="2"/></g> & <bpt id="3"><c></bpt><ph id="4"/> <&'


def version_1(body, encoding="UTF-8"):
    return (
        f'<?xml version="1.0" encoding="{encoding}"?>\n'
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
        f'<file source-language="en" target-language="pt_BR"><body>\n{body}</body></file></xliff>\n'
    )


def unit(source, target=""):
    return f"<trans-unit id='a'><source>{source}</source>{target}</trans-unit>\n"


def test_finished_units_are_read_as_the_model_is_asked(corpus, fill_with):
    body = unit(INLINE, f"<target>{INLINE}</target><alt-trans><source>x</source><target>y</target></alt-trans>")
    body += unit("a", '<target state="needs-review-translation">b</target>') + unit("c")
    body += f'<group translate="no">{unit("d", "<target>d</target>")}</group>'
    opened = corpus("a.xlf", version_1(body))
    assert [pair[:4] for pair in opened] == [(SHOWN, SHOWN, "", 3)]
    assert opened.languages == ("en", "pt-BR")
    assert fill_with("a.xlf", version_1(unit(INLINE)), {SHOWN: SHOWN}.get)[1].network == 1


def test_columns_go_by_side_or_by_language(read):
    for columns in ("2,1", "target,source", "pt,English"):
        assert read("a.xlf", version_1(unit("a", "<target>b</target>")), columns=columns) == [("b", "a")]


@pytest.mark.parametrize(("encoding", "euro"), [("UTF-8", "€"), ("UTF-16", "€"), ("ISO-8859-1", "&#8364;")])
def test_version_1_changes_in_its_gaps_alone(fill_with, encoding, euro):
    before = """<trans-unit id = 'é'>
      <source xml:space="preserve"> unsure </source>
      <note>Old</note>
    </trans-unit><!-- <source> -->
    <trans-unit id="2"><source>known</source><target state='new' xml:lang="pt"/></trans-unit>
    <trans-unit id="3" translate="no"><source>c</source></trans-unit>
    <trans-unit id="4"><source>d</source><target state="new">d</target></trans-unit>"""
    after = f"""<trans-unit id = 'é'>
      <source xml:space="preserve"> unsure </source>
      <target xml:space="preserve" {REVIEW}> unsure{euro} </target>
      <note>Old</note>
      <note from="pairwright">low confidence</note>
    </trans-unit><!-- <source> -->
    <trans-unit id="2"><source>known</source><target xml:lang="pt" state="translated">known{euro}</target></trans-unit>
    <trans-unit id="3" translate="no"><source>c</source></trans-unit>
    <trans-unit id="4"><source>d</source><target state="new">d</target></trans-unit>"""
    content, _ = fill_with("a.xliff", version_1(before, encoding).encode(encoding), lambda text: text + "€")
    assert content == version_1(after, encoding).encode(encoding)


def test_version_2(fill_with, read):
    before = """<x:xliff xmlns:x="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"><x:file id="f">
    <x:unit id="1">
      <x:segment><x:source>known <x:pc id="1">b</x:pc></x:source></x:segment>
      <x:ignorable><x:source> </x:source></x:ignorable>
      <x:segment state="final"><x:source>unsure <x:mrk id="m" translate="no">c</x:mrk></x:source><x:target/></x:segment>
    </x:unit></x:file></x:xliff>"""
    content, _ = fill_with("a.xlf", before, languages=("en", "de"))
    root, space = ElementTree.fromstring(content), "{urn:oasis:names:tc:xliff:document:2.0}"
    assert root.get("trgLang") == "de"
    assert [child.tag.removeprefix(space) for child in root[0][0]] == ["notes", "segment", "ignorable", "segment"]
    assert [segment.get("state") for segment in root.iter(space + "segment")] == ["translated", "initial"]
    assert ["".join(target.itertext()) for target in root.iter(space + "target")] == ["known b!", "unsure c!"]
    assert read("b.xlf", content) == [('known <pc id="1">b</pc>', 'known <pc id="1">b</pc>!')]


TAGS = ['<g id="1">', '<x id="2"/>', "</g>", '<bpt id="3">', "</bpt>", '<ph id="4"/>']
NOISE = st.lists(st.sampled_from([*TAGS[:3], "<", ">", "&", "]]>", "&lt;", "<b>", "\r", "\x01", "a"]), max_size=3)


@settings(max_examples=60)
@given(st.one_of(st.just(TAGS), st.permutations(TAGS)), NOISE, st.integers(0, 6))
def test_any_answer_gives_well_formed_xml_with_the_sources_elements(fill_with, tags, noise, place):
    answer = "".join(["a", *tags[:place], *noise, *tags[place:], "z"])
    content, counts = fill_with("a.xlf", version_1(unit(INLINE)), lambda _: answer)
    source, other = ElementTree.fromstring(content)[0][0][0][:2]
    assert other.tag.endswith("note" if counts.empty else "target")
    if tags == TAGS and not {*TAGS, "\x01"} & set(noise):
        assert "".join(noise) in "".join(other.itertext())
    if not counts.empty:
        found, expected = ([(each.tag, each.items()) for each in side.iter()][1:] for side in (other, source))
        assert sorted(found) == sorted(expected)
        assert content.rindex(b"<bpt") < content.rindex(b"<ept")


@settings(max_examples=20)
@given(
    st.lists(st.sampled_from([INLINE, "é", "&#10;", "\r\n", "<!-- c -->", "<?pi?>"])),
    st.sampled_from(["UTF-8", "UTF-16", "cp1252"]),
)
def test_a_file_without_gaps_is_unchanged(fill_with, texts, encoding):
    content = version_1("".join(unit(text, f"<target >a{text}</target >") for text in texts), encoding).encode(encoding)
    assert fill_with("a.xlf", content)[0] == content


def test_nothing_outside_the_file_is_read(fill_with, read, write):
    other = write("other.dtd", '<!ENTITY e "private">')
    for doctype in (f'SYSTEM "{other}"', f'[<!ENTITY e SYSTEM "{other}">]', '[<!ENTITY e "<x/>">]'):
        content = version_1(unit("&e;", "<target/>")).replace("<xliff", f"<!DOCTYPE xliff {doctype}><xliff")
        for use in (read, fill_with):
            with pytest.raises(PairwrightError, match="line 3"):
                use("a.xlf", content)


def test_a_file_of_several_languages_is_refused(read):
    other = '</body></file><file source-language="en" target-language="fr"><body>'
    with pytest.raises(PairwrightError, match="'pt-BR' and 'fr'"):
        read("a.xlf", version_1(unit("a") + other + unit("b")))
