"""A text or an HTML fragment, cut into what the model answers and what stays as it is."""

import html
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, get_args

from pairwright.answers import Answer, Origin
from pairwright.server.markup import Kind, Token, tokenize

LINE_BREAKS = re.compile(r"(\r?\n)")
HTML_SPACES = re.compile(r"[ \t\n\r\f]+")
TAG_LIKE = re.compile(r"(</?[a-zA-Z][^<>]*>)")


class Translated(NamedTuple):
    versions: list[str]
    """Best first: version k has the kth answer of each passage that has so many."""
    origin: Origin
    doubts: list[str]


class Line:
    """A passage of plain text."""

    def __init__(self, text: str) -> None:
        self.input = text

    def write(self, output: str) -> str:
        return output


class HtmlText(Line):
    """The text between two tags, for a model that cannot keep tags."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        super().__init__(_collapse(html.unescape("".join(token.text for token in tokens))))

    def write(self, output: str) -> str:
        return _escape(output)


class HtmlSentence(Line):
    """Text with inline tags. The model reads a short stand-in for each, and all else that it writes is escaped."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self._tokens: list[tuple[str, Token]] = []  # each with its stand-in
        pieces = []
        for token in tokens:
            if token.kind is Kind.TEXT:
                # Escaped text that reads as a tag gets a stand-in too, so that the two are never confused.
                for index, text in enumerate(TAG_LIKE.split(html.unescape(token.text))):
                    pieces.append(self._stand_in(Token(Kind.WHOLE, _escape(text))) if index % 2 else text)
            else:
                pieces.append(self._stand_in(token))
        super().__init__(_collapse("".join(pieces)))

    def _stand_in(self, token: Token) -> str:
        number = len(self._tokens) + 1
        if token.kind is Kind.WHOLE:
            stand_in = f'<x id="{number}"/>'
        elif token.kind is Kind.END:
            stand_in = f"</{token.name}>"
        elif token.text.lower() == f"<{token.name}>":  # as the training pairs would have it
            stand_in = f"<{token.name}>"
        else:
            stand_in = f'<{token.name} id="{number}">'
        self._tokens.append((stand_in, token))
        return stand_in

    def write(self, output: str) -> str:
        """Well nested whatever the model wrote: a target from memory need not have its source's tags."""
        unused: dict[str, deque[Token]] = defaultdict(deque)
        for stand_in, token in self._tokens:
            unused[stand_in].append(token)
        written, open_names = [], list[str]()
        for piece in TAG_LIKE.split(output):
            tokens = unused.get(piece)
            if not tokens or (tokens[0].kind is Kind.END and open_names[-1:] != [tokens[0].name]):
                written.append(_escape(piece))
                continue
            token = tokens.popleft()
            written.append(token.text)
            if token.kind is Kind.START:
                open_names.append(token.name)
            elif token.kind is Kind.END:
                open_names.pop()
        written += [f"</{name}>" for name in reversed(open_names)]
        written += [token.text for tokens in unused.values() for token in tokens if token.kind is Kind.WHOLE]
        return "".join(written)


class Document:
    def __init__(self, parts: Sequence[str | Line]) -> None:
        self._parts = parts
        self.inputs = [part.input for part in parts if not isinstance(part, str)]

    def translate(self, answers: Iterator[list[Answer]]) -> Translated:
        """Takes the answers for its own inputs from `answers`."""
        own = [next(answers) for _ in self.inputs]
        versions = []
        for rank in range(max(map(len, own), default=1)):
            outputs = (choices[rank if rank < len(choices) else 0].text for choices in own)
            texts = (part if isinstance(part, str) else part.write(next(outputs)) for part in self._parts)
            versions.append("".join(texts))
        best = [choices[0] for choices in own]
        origin: Origin = max((answer.origin for answer in best), key=get_args(Origin).index, default="unchanged")
        return Translated(versions, origin, list(dict.fromkeys(doubt for answer in best for doubt in answer.doubts)))


def read_text(text: str) -> Document:
    parts: list[str | Line] = []
    for line in LINE_BREAKS.split(text):
        before, after = _margins(line)
        parts += [before, Line(line.strip()), after] if line.strip() else [line]
    return Document(parts)


def read_html(text: str, *, inline_tags: bool) -> Document:
    """With `inline_tags`, for a model that keeps tags, only blocks part the text. Without, every tag does."""
    parts: list[str | Line] = []
    passage = HtmlSentence if inline_tags else HtmlText
    inside = {Kind.TEXT, Kind.START, Kind.END, Kind.WHOLE} if inline_tags else {Kind.TEXT}
    for is_passage, group in groupby(tokenize(text), key=lambda token: token.kind in inside):
        tokens = list(group)
        if is_passage and any(token.kind is Kind.TEXT and html.unescape(token.text).strip() for token in tokens):
            before, inner, after = _trim(tokens)
            parts += [before, passage(inner), after]
        else:
            parts += [token.text for token in tokens]
    return Document(parts)


def _trim(tokens: list[Token]) -> tuple[str, list[Token], str]:
    """White space at either end stays outside, and so do elements that enclose everything."""
    first, last = 0, len(tokens) - 1
    while True:
        if tokens[first].text.isspace():
            first += 1
        elif tokens[last].text.isspace():
            last -= 1
        elif tokens[first].kind is Kind.START and first + tokens[first].span == last:
            first, last = first + 1, last - 1
        else:
            break
    before = "".join(token.text for token in tokens[:first])
    after = "".join(token.text for token in tokens[last + 1 :])
    inner = tokens[first : last + 1]
    left, right = _margins(inner[0].text)[0], _margins(inner[-1].text)[1]
    inner[0] = inner[0]._replace(text=inner[0].text.lstrip())
    inner[-1] = inner[-1]._replace(text=inner[-1].text.rstrip())
    return before + left, inner, right + after


def _margins(text: str) -> tuple[str, str]:
    return text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]


def _collapse(text: str) -> str:
    return HTML_SPACES.sub(" ", text).strip(" ")


def _escape(text: str) -> str:
    return html.escape(text, quote=False)
