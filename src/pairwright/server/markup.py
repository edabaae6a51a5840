"""HTML as a flat list of tokens that keep their spelling, which a parser's tree would not."""

import re
from collections import Counter
from enum import Enum, auto
from typing import NamedTuple

# Comments, scripts, styles and tags. No branch scans the same text twice, so unclosed markup takes linear time.
MARKUP = re.compile(
    r"""(<!--.*?(?:-->|\Z)|<script(?=[\s>]).*?(?:</script\s*>|\Z)|<style(?=[\s>]).*?(?:</style\s*>|\Z)"""
    r"""|<[a-z/!?](?:"[^"<]*"|'[^'<]*'|[^<>])*+>)""",
    re.DOTALL | re.IGNORECASE | re.ASCII,
)
TAG_NAME = re.compile(r"<(/?)([a-z][^\s/>]*)", re.IGNORECASE)
ATTRIBUTE = re.compile(r"""([^\s=/>]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")
UNQUOTED_SLASH = re.compile(r"""=[^\s"'=]*+(?<=/>)\Z""")  # as in <a href=/>, which is no empty element

_INLINE = """a abbr acronym b bdi bdo big cite code data del dfn em font i img ins kbd mark math nobr q s samp small
span strike strong sub sup svg time tt u var wbr"""
_UNTRANSLATABLE = "address applet audio canvas code kbd math pre samp svg textarea time var video"
_WITHOUT_END_TAG = "area base br col embed hr img input link meta source track wbr"
INLINE, UNTRANSLATABLE, VOID = (frozenset(names.split()) for names in (_INLINE, _UNTRANSLATABLE, _WITHOUT_END_TAG))
ENDED_BY_THE_NEXT = frozenset({"p", "li", "dt", "dd", "td", "th", "tr", "option"})
LEAVE_ALONE = {"translate": "no", "class": "notranslate"}  # the standard's way, and that of translation services
NAME_OR_ADDRESS = re.compile(r"([@#]|https?://|www\.)\S+")
MOST_LINK_TOKENS = 20


class Kind(Enum):
    TEXT = auto()
    START = auto()
    END = auto()
    WHOLE = auto()
    """An inline element with nothing to translate, such as an image or code."""
    BLOCK = auto()
    """Any markup that ends a sentence."""


class Token(NamedTuple):
    kind: Kind
    text: str
    name: str = ""
    span: int = 0
    """For a start tag, how many tokens later its end tag comes."""


def tokenize(html: str) -> list[Token]:
    """Between two blocks, start and end tags are always paired and well nested."""
    tokens = [
        _tag(text) if index % 2 else Token(Kind.TEXT, text) for index, text in enumerate(MARKUP.split(html)) if text
    ]
    return _pair_inline_tags(_join_untranslatable(tokens))


def _tag(text: str) -> Token:
    match = TAG_NAME.match(text)
    name = match[2].lower() if match else ""
    if not match or name in ("script", "style"):
        return Token(Kind.BLOCK, text)
    if match[1]:
        return Token(Kind.END, text, name)
    if name in VOID or (text.endswith("/>") and not UNQUOTED_SLASH.search(text)):
        return _whole(text, name)
    return Token(Kind.START, text, name)


def _whole(text: str, name: str) -> Token:
    return Token(Kind.WHOLE if name in INLINE else Kind.BLOCK, text)


def _is_untranslatable(tag: Token) -> bool:
    return tag.name in UNTRANSLATABLE or any(
        LEAVE_ALONE.get(name) in value.strip("\"'").split() for name, value in ATTRIBUTE.findall(tag.text.lower())
    )


def _is_link_to_itself(element: list[Token]) -> bool:
    """A mention, a hashtag or an address. Posts from other servers come to Mastodon without `translate="no"`."""
    text = "".join(token.text for token in element if token.kind is Kind.TEXT)
    return element[0].name == "a" and bool(NAME_OR_ADDRESS.fullmatch(text))


def _join_untranslatable(tokens: list[Token]) -> list[Token]:
    """Each untranslatable element becomes one token."""
    ends = _element_ends(tokens)
    joined, index = [], 0
    while index < len(tokens):
        token, end = tokens[index], index + 1
        start = tokens[index : min(ends.get(index, end), index + MOST_LINK_TOKENS)]
        if token.kind is Kind.START and (_is_untranslatable(token) or _is_link_to_itself(start)):
            end = ends.get(index, len(tokens))
            text = "".join(inner.text for inner in tokens[index:end])
            closed = tokens[end - 1].kind is Kind.END and tokens[end - 1].name == token.name
            token = _whole(text, token.name) if closed else Token(Kind.BLOCK, text)
        joined.append(token)
        index = end
    return joined


def _element_ends(tokens: list[Token]) -> dict[int, int]:
    """For each start tag, the index after its element. One that is left open ends with its parent."""
    ends, starts, open_names = {}, list[int](), Counter[str]()
    for index, token in enumerate(tokens):
        follows_its_like = bool(starts) and tokens[starts[-1]].name == token.name and token.name in ENDED_BY_THE_NEXT
        if open_names[token.name] and (token.kind is Kind.END or follows_its_like):
            name = None
            while name != token.name:
                start = starts.pop()
                name = tokens[start].name
                open_names[name] -= 1
                ends[start] = index + 1 if token.kind is Kind.END and name == token.name else index
        if token.kind is Kind.START:
            starts.append(index)
            open_names[token.name] += 1
    return ends


def _pair_inline_tags(tokens: list[Token]) -> list[Token]:
    """A start or end tag becomes a block unless it is inline and has its partner before the next block."""
    paired = [token._replace(kind=Kind.BLOCK) if token.name else token for token in tokens]
    starts: list[int] = []
    for index, token in enumerate(tokens):
        if token.kind is Kind.START and token.name in INLINE:
            starts.append(index)
        elif token.kind is Kind.END and starts and tokens[starts[-1]].name == token.name:
            start = starts.pop()
            paired[start], paired[index] = tokens[start]._replace(span=index - start), token
        elif token.kind not in (Kind.TEXT, Kind.WHOLE):
            starts.clear()
    return paired
