"""Catalogues in XLIFF 1.2 and 2."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import BinaryIO, NamedTuple
from xml.sax.saxutils import escape, quoteattr

from pairwright.answers import Answer
from pairwright.config import ReadOptions
from pairwright.errors import PairwrightError
from pairwright.files.gaps import Answerer, Gap, Wishes, answer_in_batches
from pairwright.files.languages import language_tag, written_form
from pairwright.files.layout import choose
from pairwright.files.lines import File
from pairwright.files.messages import AUTHOR, doubts_of, is_final, refuse_columns, rejected, spliced, with_edges_of
from pairwright.files.pairs import Languages, Pair, Reader, Tally, show
from pairwright.files.sequences import refuse_features
from pairwright.files.xliff_elements import Document, Element
from pairwright.files.xliff_inline import InlineText

_SIDES = ("source", "target")
_SOURCE_LANGUAGE, _TARGET_LANGUAGE = ("source-language", "srcLang"), ("target-language", "trgLang")
_UNFINISHED = re.compile("new|initial|needs-.*")
# Version 2 has no state of its own for this, and tools take its `translated` for done.
_TO_REVIEW = {
    "trans-unit": {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"},
    "segment": {"state": "initial", "subState": f"{AUTHOR}:needs-review"},
}
_ATTRIBUTE = re.compile(r"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
Edit = tuple[int, int, str]  # start, end and new text


class _Message(NamedTuple):
    holder: Element
    """A trans-unit of version 1, or a segment of version 2."""
    source: Element
    target: Element | None

    @property
    def is_open(self) -> bool:
        return self.target is None or _is_blank(self.target)


def _is_blank(element: Element) -> bool:
    """A tool that has cut the source into sentences leaves their empty markers in the target."""
    return all(
        not child.strip() if isinstance(child, str) else child.attributes.get("mtype") == "seg" and _is_blank(child)
        for child in element.children
    )


def _messages(unit: Element) -> list[_Message]:
    if unit.inherited("translate") == "no":
        return []
    holders = unit.all("segment") if unit.name == "unit" else [unit]
    sources = [holder.first("seg-source") or holder.first("source") for holder in holders]
    return [
        _Message(holder, source, holder.first("target"))
        for holder, source in zip(holders, sources, strict=True)
        if source and not _is_blank(source)
    ]


def _languages(document: Document) -> Languages:
    """Each <file> of version 1 names its own. A model has one pair, so they must agree."""
    named = dict.fromkeys(
        (unit.inherited(*_SOURCE_LANGUAGE), unit.inherited(*_TARGET_LANGUAGE)) for unit in document.units()
    )
    found = [[language_tag(names[side] or "", declared=True) for names in named] for side in (0, 1)]
    sides = [list(dict.fromkeys(filter(None, tags))) for tags in found]
    for tags in sides:
        if len(set(map(written_form, tags))) > 1:
            raise PairwrightError(
                f"{document.file.name} mixes the languages {show(tags, ' and ')}. Export a file for each."
            )
    source, target = (tags[0] if tags else None for tags in sides)
    return source, target


def read_xliff(file: File, options: ReadOptions) -> Reader:
    refuse_features(file.name, options)
    document = Document(file)
    languages = _languages(document)
    by_language = options.columns and not set(_SIDES) & set(str(options.columns).lower().split(","))
    columns, _ = choose(file.name, options, [tag or "" for tag in languages] if by_language else _SIDES, 2)
    source, target = columns or (0, 1)

    def pairs(tally: Tally) -> Iterator[Pair]:
        for message in (message for unit in document.units() for message in _messages(unit)):
            line = message.source.line
            if message.target is None or message.is_open:
                tally.add("left out: untranslated", line)
            elif _UNFINISHED.fullmatch(message.target.inherited("state") or ""):
                tally.add("left out: not finished or not reviewed", line)
            else:
                sides = [InlineText(document, side).text.strip() for side in (message.source, message.target)]
                yield Pair(sides[source], sides[target], "", line)

    description = f"XLIFF, source in <{_SIDES[source]}>, target in <{_SIDES[target]}>"
    return Reader(description, pairs, languages=(languages[source], languages[target]), task="sentences")


def fill_xliff(file: File, options: ReadOptions, answer: Answerer, output: BinaryIO, wishes: Wishes) -> None:
    refuse_columns(file, options)
    document = Document(file)

    def open_messages(unit: Element) -> list[_Message]:
        return [message for message in _messages(unit) if message.is_open]

    def gaps_of(unit: Element) -> list[Gap]:
        sources = [(InlineText(document, message.source), message.source.line) for message in open_messages(unit)]
        return [Gap(source.text.strip(), "", line, partial(_review, source)) for source, line in sources]

    edits: list[Edit] = []
    unnamed: dict[int, Edit] = {}  # by place, as many units share a <file>
    for unit, answers in answer_in_batches(document.units(), gaps_of, answer):
        messages = open_messages(unit)
        for message, best in zip(messages, answers, strict=True):
            edits += _target(document, message, best) if best.text else []
        if doubts := doubts_of(answers):
            edits += _note(document, unit, messages[0], doubts)
        if wishes.language and any(best.text for best in answers) and not unit.inherited(*_TARGET_LANGUAGE):
            unnamed |= {edit[0]: edit for edit in _language(document, unit, wishes.language)}
    ordered = sorted([*edits, *unnamed.values()], key=lambda edit: edit[:2])
    for piece in spliced(document.data, ((start, end, text.encode()) for start, end, text in ordered)):
        output.write(piece.decode().encode(document.encoding, "xmlcharrefreplace"))


def _review(source: InlineText, answer: Answer) -> Answer:
    """The answer's text becomes XML."""
    content = source.as_xml(with_edges_of(source.text, answer.text))
    if content is None:
        return rejected(answer, "the answer's inline elements are not those of the source, or it holds a control code")
    return replace(answer, text=content)


def _start_tag(document: Document, element: Element, changes: dict[str, str | None]) -> str:
    """As it stands, without these attributes, and then with those that have a value."""
    tag = document.text(element.start, element.content_start).removesuffix(">").removesuffix("/")
    kept = _ATTRIBUTE.sub(lambda attribute: "" if attribute[1] in changes else attribute[0], tag)
    return f"{kept.rstrip()}{_attributes(changes)}>"


def _attributes(values: dict[str, str | None]) -> str:
    return "".join(f" {name}={quoteattr(value)}" for name, value in values.items() if value is not None)


def _target(document: Document, message: _Message, answer: Answer) -> Iterator[Edit]:
    holder, source, target = message
    state: dict[str, str | None] = {**_TO_REVIEW[holder.name]}
    if is_final(answer):
        state = dict.fromkeys(state) | {"state": "translated"}
    if holder.name == "segment":
        yield holder.start, holder.content_start, _start_tag(document, holder, state)
        state = {}
    # The inline elements may use a namespace that the source declares.
    shared = {name: value for name, value in source.attributes.items() if re.match("xmlns|xml:space", name)}
    if target:
        opening = _start_tag(document, target, shared | state)
        yield target.start, target.end, f"{opening}{answer.text}</{target.prefix}target>"
    else:
        element = f"<{source.prefix}target{_attributes(shared | state)}>{answer.text}</{source.prefix}target>"
        yield source.end, source.end, document.indent(source) + element


def _note(document: Document, unit: Element, message: _Message, doubts: str) -> Iterator[Edit]:
    """Version 1 has notes after the target, and version 2 in one <notes> above a unit's segments."""
    notes = unit.first("notes")
    earlier = (notes or unit).all("note")
    signature = "category" if unit.name == "unit" else "from"
    note = f'<{unit.prefix}note {signature}="{AUTHOR}">{escape(doubts)}</{unit.prefix}note>'
    own = [element for element in earlier if element.attributes.get(signature) == AUTHOR]
    if own:
        yield own[0].start, own[0].end, note
    elif unit.name == "trans-unit":
        last = max([*earlier, message.target or message.source], key=lambda each: each.end)
        yield last.end, last.end, document.indent(last) + note
    elif earlier:
        yield earlier[-1].end, earlier[-1].end, document.indent(earlier[-1]) + note
    elif notes:
        yield notes.start, notes.end, f"<{unit.prefix}notes>{note}</{unit.prefix}notes>"
    else:
        below = [*unit.all("originalData"), *unit.all("ignorable"), *unit.all("segment")]
        first = min(below, key=lambda each: each.start)
        yield first.start, first.start, f"<{unit.prefix}notes>{note}</{unit.prefix}notes>{document.indent(first)}"


def _language(document: Document, unit: Element, language: str) -> Iterator[Edit]:
    """Version 2 demands the targets' language once there are any."""
    for element in unit.lineage():
        for source, target in zip(_SOURCE_LANGUAGE, _TARGET_LANGUAGE, strict=True):
            if source in element.attributes:
                yield element.start, element.content_start, _start_tag(document, element, {target: language})
