"""Which language codes mean the same, and how LibreTranslate's clients spell them."""

from functools import lru_cache
from typing import NamedTuple

from pairwright.files.languages import language_tag, written_form

UNDETERMINED = "und"  # ISO 639's code for a language that is not known
_LIBRETRANSLATE_CODES = {"zt": "zh-Hant", "pb": "pt-BR"}
_CHINESE_CODES = {"Hans": ("zh-Hans", "zh-CN"), "Hant": ("zh-Hant", "zh-TW")}  # LibreTranslate's, Mastodon's
# Weblate drops a script that is not listed, and would ask for zh in place of zh_Hant. Listed, it is refused.
_OTHER_SCRIPT = {"zh": "zh_Hant", "sr": "sr_Latn"}


class Variety(NamedTuple):
    language: str
    script: str
    region: str | None


@lru_cache(maxsize=256)
def _variety(code: str) -> Variety:
    """A code that names no script has the usual one: zh is Simplified, zh-TW Traditional."""
    tag = _LIBRETRANSLATE_CODES.get(code) or language_tag(code, declared=True)
    if not tag:
        return Variety(code.lower(), "", None)
    region = next((part for part in tag.split("-")[1:] if len(part) < 4), None)
    return Variety(*written_form(tag), region)


def fit(asked: str, offered: str) -> int:
    """2 for the same variety; 1 where only one names a region, as with pt-BR and pt; else 0."""
    first, second = _variety(asked), _variety(offered)
    if first == second:
        return 2
    same_writing = (first.language, first.script) == (second.language, second.script)
    return 1 if same_writing and None in (first.region, second.region) else 0


def spellings(code: str) -> list[str]:
    """The codes to offer a language by, the main one first."""
    language, script, _ = _variety(code)
    if language != "zh":
        return [code]
    # Never a bare zh, which a client may fall back on for a reader of zh-TW.
    codes = [code, *_CHINESE_CODES.get(script, ())]
    return [other for other in dict.fromkeys(codes) if other != "zh" and fit(other, code)]


def weblate_spellings(code: str) -> list[str]:
    """Weblate only asks for codes that are listed as it writes them: pt_BR, zh_Hant, and zh for zh_Hans."""
    own = "zh" if fit(code, "zh") else code.replace("-", "_")
    return [own, _OTHER_SCRIPT[own]] if own in _OTHER_SCRIPT else [own]
