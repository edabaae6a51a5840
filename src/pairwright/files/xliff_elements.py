"""An XLIFF file's units as small trees that know their places in it, so that targets can be put in between."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pairwright.errors import PairwrightError
from pairwright.files.lines import File
from pairwright.files.xml_parsing import make_parser, parse_blocks

_UNITS = ("trans-unit", "unit")  # of versions 1 and 2
_TAG = re.compile(rb"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")
_BLOCK = 1 << 16
_MAX_DEPTH = 200


@dataclass
class Element:
    """Places are byte offsets in `Document.data`."""

    prefix: str
    """With its colon, or empty."""
    name: str
    attributes: dict[str, str]
    parent: Element | None
    line: int
    start: int
    content_start: int
    content_end: int = 0
    end: int = 0
    children: list[Element | str] = field(default_factory=list)

    def all(self, name: str) -> list[Element]:
        return [child for child in self.children if isinstance(child, Element) and child.name == name]

    def first(self, name: str) -> Element | None:
        return next(iter(self.all(name)), None)

    def lineage(self) -> Iterator[Element]:
        """This element, then each that holds it."""
        element: Element | None = self
        while element:
            yield element
            element = element.parent

    def inherited(self, *names: str) -> str | None:
        """The nearest value of an attribute that has any of these names."""
        values = (element.attributes.get(name) for element in self.lineage() for name in names)
        return next(filter(None, values), None)


class Document:
    """`data` is the whole file as UTF-8, and `encoding` turns it back into the same bytes."""

    def __init__(self, file: File) -> None:
        self.file, content = file, b"".join(file.blocks())
        self.encoding = _encoding(content, file.encoding)
        try:
            self.data = content.decode(self.encoding).encode()
        except LookupError:
            raise PairwrightError(f"{file.name}: {self.encoding} is not a text encoding. Give --encoding.") from None
        except UnicodeError as error:
            line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise file.error(
                line, f"the text is not valid {self.encoding}. Name its encoding with --encoding."
            ) from None

    def text(self, start: int, end: int) -> str:
        return self.data[start:end].decode()

    def indent(self, element: Element) -> str:
        """The line break and indentation before an element; nothing where it does not start a line."""
        found = re.search(rb"\r?\n[ \t]*\Z", self.data[max(0, element.start - 200) : element.start])
        return found[0].decode() if found else ""

    def units(self) -> Iterator[Element]:
        """A pass over the file. Only a unit and what it holds have children."""
        parser, finished = make_parser(self.file, "utf-8"), list[Element]()
        opened: list[Element] = []
        units_open = 0

        def tag_end() -> int:
            tag = _TAG.match(self.data, parser.CurrentByteIndex)
            if not tag:
                raise self.file.error(parser.CurrentLineNumber, "an entity stands for an element. Write it out.")
            return tag.end()

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal units_open
            prefix, colon, name = tag.rpartition(":")
            parent, line = opened[-1] if opened else None, parser.CurrentLineNumber
            if not parent and name != "xliff":
                raise self.file.error(line, f"this is <{tag[:40]}>, not <xliff>. Export the file as XLIFF 1.2 or 2.0.")
            if len(opened) > _MAX_DEPTH:
                raise self.file.error(line, f"elements lie over {_MAX_DEPTH} deep. Export the file again.")
            element = Element(prefix + colon, name, attributes, parent, line, parser.CurrentByteIndex, tag_end())
            if parent and units_open:
                parent.children.append(element)
            opened.append(element)
            units_open += name in _UNITS

        def end(tag: str) -> None:
            nonlocal units_open
            element = opened.pop()
            if self.data.endswith(b"/>", 0, element.content_start):
                element.content_end = element.end = element.content_start
            else:
                element.content_end, element.end = parser.CurrentByteIndex, tag_end()
            if element.name in _UNITS:
                units_open -= 1
                if not units_open:
                    finished.append(element)

        def add_text(text: str) -> None:
            if units_open:
                opened[-1].children.append(text)

        parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, add_text
        blocks = (self.data[place : place + _BLOCK] for place in range(0, len(self.data), _BLOCK))
        return parse_blocks(self.file, parser, blocks, finished)


def _encoding(content: bytes, given: str | None) -> str:
    """As the XML standard finds it, but named so that a byte-order mark stays in the text."""
    marks = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    declared = _DECLARED_ENCODING.match(content)
    named = given or (declared[1].decode() if declared else "utf-8")
    return next((encoding for mark, encoding in marks.items() if content.startswith(mark)), named)
