"""Gettext catalogues and templates."""

import gettext
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import BinaryIO

from pairwright.answers import Answer
from pairwright.config import ReadOptions
from pairwright.files.gaps import Answerer, Gap, Wishes, answer_in_batches
from pairwright.files.languages import language_tag
from pairwright.files.layout import choose
from pairwright.files.lines import File
from pairwright.files.messages import AUTHOR, doubts_of, is_final, refuse_columns, rejected, spliced, with_edges_of
from pairwright.files.pairs import Pair, Reader, Tally, log
from pairwright.files.po_directives import formats_of, may_stand_for, same_directives
from pairwright.files.po_entries import (
    Entry,
    declared_charset,
    header_field,
    in_its_charset,
    read_entries,
    read_header,
    write_string,
)
from pairwright.files.sequences import refuse_features

_SIDES = ("msgid", "msgstr")
_TWO_FORMS = "nplurals=2; plural=(n != 1);"


@dataclass(frozen=True)
class _Plurals:
    count: int
    singular: int
    """The form for 1."""
    plural: int
    """The form for 5, as 2 may have a dual."""
    singular_is_rare: bool
    """False for Russian, whose form for 1 is that for 21 too, and so must show the number."""


def _plurals(rule: str) -> _Plurals | None:
    count, formula = re.search(r"\bnplurals\s*=\s*([1-9]\d?)\b", rule), re.search(r"\bplural\s*=([^;]+)", rule)
    if count and formula:
        with suppress(ValueError, ArithmeticError, SyntaxError):
            form = gettext.c2py(formula[1].strip())
            forms = [int(form(number)) for number in range(1001)]  # as many as msgfmt tries
            return _Plurals(int(count[1]), forms[1], forms[5], forms.count(forms[1]) < 5)
    return None


def _plurals_of(header: str) -> _Plurals:
    return _plurals(header_field(header, "Plural-Forms")) or _Plurals(2, 0, 1, True)


def read_po(file: File, options: ReadOptions) -> Reader:
    refuse_features(file.name, options)
    file = in_its_charset(file)
    header = read_header(file)
    plurals = _plurals_of(header)
    names = header_field(header, "X-Source-Language") or "en", header_field(header, "Language")
    languages = [language_tag(name, declared=True) for name in names]
    columns, _ = choose(file.name, options, _SIDES, 2)
    source, target = columns or (0, 1)

    def pairs(tally: Tally) -> Iterator[Pair]:
        for entry in read_entries(file):
            forms = {"msgid": "msgstr"}
            if "msgid_plural" in entry.strings:
                forms = {"msgid": f"msgstr[{plurals.singular}]", "msgid_plural": f"msgstr[{plurals.plural}]"}
            for original, translation in forms.items():
                sides = entry.text(original).strip(), entry.text(translation).strip()
                if sides[0] and ("fuzzy" in entry.flags or not sides[1]):
                    tally.add("left out: fuzzy" if sides[1] else "left out: untranslated", entry.line)
                elif sides[0]:
                    yield Pair(sides[source], sides[target], "", entry.line)

    description = f"gettext PO, source in {_SIDES[source]}, target in {_SIDES[target]}"
    return Reader(description, pairs, languages=(languages[source], languages[target]), task="sentences")


def fill_po(file: File, options: ReadOptions, answer: Answerer, output: BinaryIO, wishes: Wishes) -> None:
    refuse_columns(file, options)
    file = in_its_charset(file)
    old_header = read_header(file)
    plurals = _plurals_of(old_header)
    wanting = ["msgid_plural" in entry.strings for entry in read_entries(file) if _missing(entry, plurals)]
    header = _completed(old_header, file, wishes.language, needs_plurals=any(wanting)) if wanting else old_header
    plurals = _plurals_of(header)
    charset = file.encoding or "utf-8"
    newline = "\r\n" if next(file.lines(keep_ends=True), "").endswith("\r\n") else "\n"

    write, header_is_due = file.writer(output), header != old_header
    for entry, answers in answer_in_batches(read_entries(file), partial(_gaps, plurals, charset), answer):
        text = _filled(entry, _missing(entry, plurals), answers, charset, newline) if answers else entry.raw
        if header_is_due and entry.strings:
            text, header_is_due = _with_header(entry, text, header, newline), False
        write(text)


def _missing(entry: Entry, plurals: _Plurals) -> dict[str, str]:
    """For each translation that is empty, the keyword of the text to translate."""
    singular, plural = entry.text("msgid"), entry.text("msgid_plural")
    if not singular.strip():
        return {}
    forms = {"msgstr": "msgid"}
    if "msgid_plural" in entry.strings:
        forms = {f"msgstr[{form}]": "msgid_plural" for form in range(plurals.count)}
        formats = formats_of(entry.flags)
        fits = may_stand_for if plurals.singular_is_rare else same_directives
        if plurals.singular != plurals.plural and fits(singular, plural, formats):
            forms[f"msgstr[{plurals.singular}]"] = "msgid"
    return {translation: original for translation, original in forms.items() if not entry.text(translation)}


def _gaps(plurals: _Plurals, charset: str, entry: Entry) -> list[Gap]:
    gaps = []
    for translation, original in _missing(entry, plurals).items():
        # A model knows two forms: that of the msgid, and that of msgid_plural with 5.
        is_guess = original == "msgid_plural" and translation != f"msgstr[{plurals.plural}]"
        review = partial(_review, entry, entry.text(original), charset, translation if is_guess else "")
        gaps.append(Gap(entry.text(original).strip(), "", entry.line, review))
    return gaps


def _review(entry: Entry, source: str, charset: str, guessed_form: str, answer: Answer) -> Answer:
    text = with_edges_of(source, answer.text)
    if not same_directives(source, text, formats_of(entry.flags)):
        return rejected(answer, "the answer's placeholders are not those of the source")
    if _end_newlines(text) != _end_newlines(entry.text("msgid")):
        return rejected(answer, "msgid and msgid_plural differ in their first or last newline")
    if re.search("[\0\4]", text):  # in a compiled catalogue these end a string and a context
        return rejected(answer, "the answer holds a control code")
    try:
        text.encode(charset)
    except UnicodeEncodeError as error:
        return rejected(answer, f"{charset} has no U+{ord(text[error.start]):04X} (convert the file to UTF-8)")
    guess = [f"guessed plural form: {guessed_form} is a copy of the form for 5"] if guessed_form else []
    return replace(answer, text=text, doubts=(*answer.doubts, *guess))


def _end_newlines(text: str) -> tuple[bool, bool]:
    return text.startswith("\n"), text.endswith("\n")


def _filled(entry: Entry, missing: dict[str, str], answers: list[Answer], charset: str, newline: str) -> str:
    comments, strings_start = entry.comments, min(entry.spans.values())[0]
    edits = []  # start, end and new text, by place in entry.raw
    if doubts := doubts_of(answers):
        top = min([strings_start] + [place for place, _ in comments])
        edits.append((top, top, f"# {AUTHOR}: {doubts.encode(charset, 'backslashreplace').decode(charset)}{newline}"))
    edits += [
        (place, place + len(text + newline), "")
        for place, text in comments
        if text.startswith(f"# {AUTHOR}: ") and entry.raw.startswith(text + newline, place)
    ]
    if all(answer.text for answer in answers):  # msgfmt refuses half of a plural
        texts = {keyword: answer.text for keyword, answer in zip(missing, answers, strict=True)}
        edits += _translations(entry, texts, newline)
        if "fuzzy" not in entry.flags and not all(map(is_final, answers)):
            flags = [place + len("#,") for place, text in comments if text.startswith("#,")]
            above = min([strings_start] + [place for place, text in comments if text.startswith("#|")])
            edits.append((flags[-1], flags[-1], " fuzzy,") if flags else (above, above, f"#, fuzzy{newline}"))
    return "".join(spliced(entry.raw, sorted(edits, key=lambda edit: edit[:2])))


def _translations(entry: Entry, texts: dict[str, str], newline: str) -> Iterator[tuple[int, int, str]]:
    """A template has two plural forms, whatever the language has: the others are added, or the second goes."""
    previous_end = 0
    for keyword, (start, end) in entry.spans.items():
        if keyword in texts:
            yield start, end, write_string(keyword, texts[keyword], newline)
        elif keyword.startswith("msgstr") and not entry.text(keyword):
            yield previous_end, end, ""
        previous_end = end
    added = [newline + write_string(key, text, newline) for key, text in texts.items() if key not in entry.spans]
    yield previous_end, previous_end, "".join(added)


def _completed(header: str, file: File, language: str | None, needs_plurals: bool) -> str:
    """With what msgfmt needs in place of a template's CHARSET, INTEGER and EXPRESSION."""
    fields, named = {}, header_field(header, "Language")
    if not declared_charset(header):
        fields["Content-Type"] = f"text/plain; charset={(file.encoding or 'UTF-8').upper()}"
    rule = header_field(header, "Plural-Forms")
    if (rule or needs_plurals) and not _plurals(rule):
        fields["Plural-Forms"] = _plural_rule(file, language_tag(named, declared=True) or language)
    if language and not named and (fields or file.suffix == "pot"):
        fields["Language"] = language.replace("-", "_")
    for name, value in fields.items():
        line = f"{name}: {value}\n"
        header, found = re.subn(rf"(?im)^{name}:.*\n?", line, header, count=1)
        if not found:
            header = "".join(f"{kept}\n" for kept in header.split("\n") if kept) + line
    return header


def _plural_rule(file: File, language: str | None) -> str:
    from babel import UnknownLocaleError
    from babel.messages.plurals import get_plural

    if language:
        with suppress(UnknownLocaleError):
            return str(get_plural(language.replace("-", "_")))
    log.warning(f"{file.name} names no language whose plurals are known, so its header gets {_TWO_FORMS}")
    return _TWO_FORMS


def _with_header(entry: Entry, text: str, header: str, newline: str) -> str:
    """The text of the file's first entry, with the new header in it or above it."""
    written = write_string("msgstr", header, newline)
    if entry.is_header:
        start, end = entry.spans["msgstr"]
        return text[:start] + written + text[end:]
    return f'msgid ""{newline}{written}{newline}{newline}{text}'
