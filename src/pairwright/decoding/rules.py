"""All that a model does to text, as data for a program in another language. web/site/lib reads it."""

import base64
import re
import unicodedata
from dataclasses import asdict
from functools import cache
from itertools import chain
from typing import Any, Literal, get_args

from pairwright.answers import Origin
from pairwright.config import DEFAULT_BEAM, END, MAX_BEAM, MAX_LINE_BYTES, PAD, START, UNKNOWN
from pairwright.decoding.confidence import LOW, USUAL
from pairwright.decoding.expressions import SPACES, to_javascript
from pairwright.decoding.inputs import MOST_NAMED
from pairwright.decoding.pipeline import WIDE_BEAM
from pairwright.decoding.search.beam import Settings
from pairwright.storage.folder import StoredModel
from pairwright.text import characters, patterns, protection, restoration, segments, spans, spelling, tags, tokenizer
from pairwright.text.task import SLACK_TOKENS
from pairwright.text.transform import MOST_CHARACTERS_A_TOKEN, Transform
from pairwright.text.vocabulary import NUMBER_PLACEHOLDERS, UNSEEN, WORD_PLACEHOLDERS, Vocabulary


def all_rules(model: StoredModel) -> dict[str, Any]:
    transform, vocabulary, kind = model.transform, model.vocabulary, model.transform.task.kind
    curve = (*USUAL[kind], *(model.calibration or (0, 1)), LOW[kind])
    rules = token_rules(vocabulary) | {
        "task": asdict(transform.task),
        "tags": {
            "names": vocabulary.tags.names,
            "required": vocabulary.tags.required,
            "places": list(vocabulary.tags.places.items()),
            "precedes": sorted(vocabulary.tags.precedes),
            "most_ordered": tags.MOST_TAGS_ORDERED,
        },
        "placeholders": {
            "word": vocabulary.word_placeholders,
            "number": vocabulary.number_placeholders,
            "unseen": UNSEEN,
            "all": list(WORD_PLACEHOLDERS + NUMBER_PLACEHOLDERS + UNSEEN),
        },
        "characters": _character_tables(transform),
        "patterns": {name: to_javascript(pattern) for name, pattern in _patterns(transform).items()},
        "records": asdict(transform.patterns),
        "search": {
            "beam": DEFAULT_BEAM,
            "wide_beam": WIDE_BEAM,
            "widest_margin": Settings.choose(2, 2, 1).margin,
            "length_penalty": model.length_penalty,
            "slack_tokens": SLACK_TOKENS,
        },
        "confidence": dict(zip(("base", "by_loss", "by_length", "shift", "scale", "low"), curve, strict=True)),
        "origins": get_args(Origin),
        "limits": {
            "bytes": MAX_LINE_BYTES,
            "beam": MAX_BEAM,
            "characters_a_token": MOST_CHARACTERS_A_TOKEN,
            "named": MOST_NAMED,
        },
    }
    return rules | _sentence_rules(transform) if kind == "sentences" else rules


def token_rules(vocabulary: Vocabulary) -> dict[str, Any]:
    """Enough for clean input."""
    sides = {
        name: asdict(side) | {"pieces": side.spellings, "subword_model": base64.b64encode(side.subword_model).decode()}
        for name, side in (("source", vocabulary.source), ("target", vocabulary.target))
    }
    return sides | {
        "ids": {"pad": PAD, "unknown": UNKNOWN, "start": START, "end": END},
        "features": {tag: index for index, tag in enumerate(vocabulary.tags.names, vocabulary.source.size)},
        "start_mark": vocabulary.start_token,
        "reverse_source": vocabulary.reverse_source,
        "copies": UNKNOWN in vocabulary.placeholder_ids,
    }


def _sentence_rules(transform: Transform) -> dict[str, Any]:
    rewritten_numbers = set(transform.protection.rewritten) & set(spans.NUMBERS)
    return {
        "spelling": asdict(transform.protection.spelling) | {"before_a_capital": spelling.BEFORE_A_CAPITAL},
        "kinds": {
            name: {"role": kind.role, "exact": kind.exact, "is_rewritten_number": name in rewritten_numbers}
            for name, kind in spans.KINDS.items()
        },
        "dotted_capital_i": restoration.upper("i", transform.vocabulary) != "I",
    }


def _patterns(transform: Transform) -> dict[str, str]:
    found = {
        "spaces": segments.SEPARATORS[" "].pattern,
        "hyphen": segments.SEPARATORS["-"].pattern,
        "may_start_a_part": segments.MAY_START_A_PART,
        "long_run": characters.LONG_RUN,
        "name_part": tokenizer.NAME_PART.pattern,
        "tag": tags.TAG,
        "letters": patterns.LETTERS.pattern,
        "date": patterns.DATE.pattern,
        "aside": protection.ASIDE,
        "line_breaks": restoration.LINE_BREAKS.pattern,
    }
    if transform.vocabulary.source.kind == "word":
        found["word_token"] = tokenizer.word_pattern().pattern
    if transform.task.kind != "sentences":
        return found
    invisible = "".join(char for char in _changeable() if characters.is_invisible(char) and char < "\U000e0000")
    return found | {
        "word": characters.WORD,
        "cjk_end": f"[{characters.CJK}]$",
        "invisible": f"[{re.escape(invisible)}]",
        "capitalised": spelling.CAPITALISED,
        "first_letter": spelling.FIRST_LETTER,
        "sign_of_a_span": spans.SIGN_OF_A_SPAN.pattern,
        "span": spans.span_pattern(transform.protection.rewritten).pattern,
        "any_span": spans.span_pattern(()).pattern,
        "integer": spans.KINDS["integer"].pattern,
        "unnumbered_printf": f"^{spans.UNNUMBERED_PRINTF}$",
        "emoji": spans.EMOJI_PARTS,
        "signs": spans.SIGNS.pattern,
    }


def _character_tables(transform: Transform) -> dict[str, Any]:
    vocabulary, is_sentences = transform.vocabulary, transform.task.kind == "sentences"
    form: Literal["NFC", "NFD"] = "NFC" if is_sentences else vocabulary.source.form or "NFC"
    letters = is_sentences or not vocabulary.word_placeholders
    possible = (char for char in _changeable() if unicodedata.is_normalized(form, char) or not vocabulary.source.form)
    nearest = ((char, transform.protection.plain(char, letters=letters)) for char in possible)
    return {
        "known": transform.protection.alphabet + " ",
        "nearest": {char: plain for char, plain in nearest if plain != char},
        "spaces": SPACES,
        "cut_at": segments.CUT_AT,
        "surely_quick": characters.SURELY_QUICK,
        # JavaScript has only lower and upper case.
        "folds": {char: char.casefold() for char in _changeable() if char.casefold() != char.lower()},
        "titles": {char: char.title() for char in _changeable() if char.title() != char.upper()},
    }


@cache
def _changeable() -> list[str]:
    """The characters that may have another form or case. Most ideographs and pictures have none."""
    alike = "".join(characters.ALIKE)
    return [
        char
        for char in map(chr, chain(range(0x30000), range(0xE0000, 0xE0200)))
        if unicodedata.category(char) not in ("Lo", "So", "Cn", "Co", "Cs")
        or not unicodedata.is_normalized("NFKD", char)
        or char in alike
    ]
