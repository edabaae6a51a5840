"""Names that training never showed. A model that spells one out often goes wrong, so it is given a mark to pass on."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Sequence
from functools import partial
from itertools import chain

MARKS = "\ufdd0\ufdd1\ufdd2\ufdd3"  # not characters, so no text has them
_WORD = re.compile(r"[^\W\d_]{3,}")
_STEM_LETTERS = 6  # so that `Giraffes` is no name to a model that knows `giraffe`
_LEAST_NAMES = 10
# Of the words that only occur capitalised: 0.07 in German, 0.4 to 0.7 in English and French. It can be low, since an
# unseen word that should not be copied would seldom be translated well.
_LEAST_COPIED_SHARE = 0.25
_FAMILIAR = 10  # sentences, from which a model knows a name and its gender


def _stem(word: str) -> str:
    return word[:_STEM_LETTERS].lower()


def learn_stems(sources: Sequence[str], targets: Sequence[str], known: Sequence[str] = ()) -> tuple[str, ...]:
    """The stems of the words that a model should read for itself, `known` among them.

    None where a capital is no sign that a word is copied, as in German, or where names are transliterated.
    """
    compose = partial(unicodedata.normalize, "NFC")
    pairs = dict(zip(map(compose, sources), map(compose, targets), strict=True))
    counts = Counter(chain.from_iterable(map(_WORD.findall, pairs)))
    common = {_stem(word) for word in counts if not word[0].isupper()}
    capitalised = {word for word in counts if _stem(word) not in common}
    changed = {
        word
        for source, target in pairs.items()
        if (words := capitalised.intersection(_WORD.findall(source)))
        for word in words.difference(_WORD.findall(target))
    }
    copied = len(capitalised) - len(changed)
    if (copied < _LEAST_COPIED_SHARE * len(capitalised)) if len(capitalised) >= _LEAST_NAMES else not known:
        return ()
    read = {_stem(word) for word in capitalised if word in changed or counts[word] >= _FAMILIAR}
    return tuple(sorted(common.union(read, known)))


def find_names(text: str, known_stems: Container[str]) -> dict[str, str]:
    """What each mark stands for in `text`, which may be nothing. Names beyond the marks are left to the model."""
    names = iter({word: None for word in _WORD.findall(text) if word[0].isupper() and _stem(word) not in known_stems})
    return {mark: mark if mark in text else next(names, "") for mark in MARKS}


def hide_names(text: str, names: dict[str, str]) -> str:
    marks = {name: mark for mark, name in names.items() if name}
    return _WORD.sub(lambda word: marks.get(word[0], word[0]), text) if marks else text
