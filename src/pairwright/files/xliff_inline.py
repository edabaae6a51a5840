"""XLIFF's inline elements as plain tags in the text that a model reads, and back.

A tag shows only an element's name and id: `<g id="1">bold</g>`, `<ph id="2"/>`. The rest of the text is unescaped, so
a model sees `&` and `<b>` as an application's user would. On the way back all but the source's own tags is escaped.
"""

import re
from collections import defaultdict, deque
from dataclasses import dataclass
from xml.sax.saxutils import escape

from pairwright.files.xliff_elements import Document, Element

_HOLD_TEXT = ("g", "pc", "mrk")  # the others hold the original document's code, or nothing
# Codes that come in two halves are shown as one pair where they nest, so that they stay in order around their words.
_FIRST_HALF = {"ept": "bpt", "ex": "bx", "ec": "sc", "em": "sm"}
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass
class _Code:
    name: str
    key: str
    opening: str
    """As written in the file; the whole element, if there is no `closing`."""
    closing: str | None = None

    @property
    def tag(self) -> str:
        attribute = f' id="{self.key}"' if self.key else ""
        return f"<{self.name}{attribute}{'/' if self.closing is None else ''}>"


class InlineText:
    """The content of a source or target."""

    def __init__(self, document: Document, element: Element) -> None:
        self._pieces: list[str | _Code] = []
        self._add(document, element)
        self.text = "".join(piece if isinstance(piece, str) else piece.tag for piece in self._pieces)

    def _add(self, document: Document, parent: Element) -> None:
        halves: list[_Code] = []
        for child in parent.children:
            if isinstance(child, str):
                self._pieces.append(child)
                continue
            attributes = child.attributes
            keys = (attributes[name] for name in ("rid", "startRef", "id", "mid") if name in attributes)
            code = _Code(child.name, re.sub(r"[^\w.:-]", "_", next(keys, "")), document.text(child.start, child.end))
            is_protected = attributes.get("translate") == "no" or attributes.get("mtype") == "protected"
            if child.name in _HOLD_TEXT and child.children and not is_protected:
                code.opening = document.text(child.start, child.content_start)
                code.closing = document.text(child.content_end, child.end)
                self._pieces.append(code)
                self._add(document, child)
                self._pieces.append(f"</{code.name}>")
            elif halves and (halves[-1].name, halves[-1].key) == (_FIRST_HALF.get(code.name), code.key):
                halves[-1].closing = code.opening
                self._pieces.append(f"</{halves.pop().name}>")
            else:
                self._pieces.append(code)
                if code.name in _FIRST_HALF.values():
                    halves.append(code)

    def as_xml(self, translation: str) -> str | None:
        """With the elements for their tags. None unless each is there once, well nested, and XML can hold the rest."""
        codes = [piece for piece in self._pieces if isinstance(piece, _Code)]
        unused: defaultdict[str, deque[_Code]] = defaultdict(deque)
        for code in codes:
            unused[code.tag].append(code)
        end_tags = {f"</{code.name}>" for code in codes if code.closing is not None}
        written, opened = [], list[_Code]()
        for piece in re.split(r"(<[^<>]*>)", translation):
            if piece in end_tags:
                if not opened or piece != f"</{opened[-1].name}>":
                    return None
                written.append(opened.pop().closing or "")
            elif piece in unused:
                if not unused[piece]:
                    return None
                code = unused[piece].popleft()
                written.append(code.opening)
                if code.closing is not None:
                    opened.append(code)
            else:
                written.append(escape(piece, {"\r": "&#13;"}))
        if opened or any(unused.values()) or _NOT_XML.search(translation):
            return None
        return "".join(written)
