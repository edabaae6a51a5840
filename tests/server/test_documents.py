from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairwright.answers import Answer
from pairwright.server.documents import TAG_LIKE, read_html, read_text


def translated(document, model=lambda text: text):
    return document.translate([Answer(model(text), 0, 1)] for text in document.inputs).versions[0]


@given(st.text("ab \t\r\n\u2028"))
def test_a_copying_model_returns_any_text_unchanged(text):
    document = read_text(text)
    assert not any("\n" in line or not line.strip() for line in document.inputs)
    assert translated(document) == text


@pytest.mark.parametrize(
    ("html", "inputs"),
    [
        ("<p>a <b>b <i>c</i></b> d</p><p>e<br>f</p>", ["a <b>b <i>c</i></b> d", "e", "f"]),
        ('<li> <a href="x" title="a > b"><b> a </b></a> </li>', ["a"]),
        ('a <A HREF="x">b</A> <img alt="c">', ['a <a id="1">b</a> <x id="3"/>']),
        ("<a href=/>a</a> b", ['<a id="1">a</a> b']),
        ("<b>a</b> or <b>b</b>", ["<b>a</b> or <b>b</b>"]),
        ("run <code>ls<br><b>-l</b></code> at <time>noon</time>", ['run <x id="1"/> at <x id="2"/>']),
        ("a <span translate=NO><span>b</span> c</span> d", ['a <x id="1"/> d']),
        ("a <i class='x notranslate'>b</i>", ['a <x id="1"/>']),
        ('<p title="translate=no">a</p><address>b</address><pre>c\n d</pre>', ["a"]),
        ('<div><p translate="no">a<p>b</div><p><span translate="no">c</p>d', ["b", "d"]),
        ("a<!-- b --><script>if (c<d) e()</script>f<style>g{}</style>", ["a", "f"]),
        ("<a href=x><h1>a</h1></a><b>b<br>c</b>", ["a", "b", "c"]),
        ("a <b>b <i>c</b> d</i>", ["a", "b", "c", "d"]),
        ("use &lt;b&gt; or <b>1 &lt; 2</b>", ['use <x id="1"/> or <b>1 < 2</b>']),
        ("<p><code>a</code> </p>&nbsp;", []),
    ],
)
def test_what_a_model_of_sentences_reads(html, inputs):
    document = read_html(html, inline_tags=True)
    assert document.inputs == inputs
    assert translated(document) == html


def test_a_model_of_words_reads_the_text_between_tags():
    document = read_html("one\n <b>two\n more</b> <code>three</code> &lt;i&gt;", inline_tags=False)
    assert document.inputs == ["one", "two more", "<i>"]
    assert translated(document, str.upper) == "ONE\n <b>TWO MORE</b> <code>three</code> &lt;I&gt;"


def test_tags_go_where_the_model_puts_them_and_its_own_stay_text():
    document = read_html('a <a href="1">b</a> <a href="2">c</a>', inline_tags=True)
    output = '<a id="3">C</a> <script>&</script> <a id="1">B</a>'
    expected = '<a href="2">C</a> &lt;script&gt;&amp;&lt;/script&gt; <a href="1">B</a>'
    assert translated(document, lambda _: output) == expected


def _element(inner):
    tags = st.sampled_from(["b", "i", 'a href="x"', "p", "code", 'span translate="no"'])
    return st.builds(
        lambda tag, parts: f"<{tag}>{''.join(parts)}</{tag.split()[0]}>", tags, st.lists(inner, max_size=3)
    )


LEAVES = st.sampled_from(["a", "b c", "&lt;b&gt;", "&lt;/b&gt;", "&amp;lt;", "&lt;", "&gt;", "<br/>", "<img/>"])


@given(st.lists(st.recursive(LEAVES, _element, max_leaves=6), max_size=3).map("".join), st.randoms())
def test_the_reply_is_well_formed_whatever_the_model_does(html, random):
    def garble(text):
        pieces = [*TAG_LIKE.split(text), "<u>", "</b>", "&", "<"]
        return "".join(random.choices(pieces, k=len(pieces)))

    document = read_html(html, inline_tags=True)
    assert translated(document) == html
    tree = ElementTree.fromstring(f"<div>{translated(document, garble)}</div>")
    assert (len(tree.findall(".//img")), len(tree.findall(".//u"))) == (html.count("<img"), 0)
