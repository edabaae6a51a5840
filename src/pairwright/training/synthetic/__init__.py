"""Made-up pairs that teach a model to copy: real pairs in which what both sides share is replaced on both."""

import random
from collections.abc import Sequence
from statistics import fmean

from pairwright.files import Pair
from pairwright.text.characters import normalize
from pairwright.text.transform import Transform
from pairwright.training.synthetic.records import with_new_fields
from pairwright.training.synthetic.sentences import with_placeholders
from pairwright.training.synthetic.stems import with_new_stems

_MOST_PAIRS, _MOST_CHARACTERS = 20_000, 1_500_000
_MOST_FROM_A_PAIR = 20
_CHARACTERS_A_SECOND = 5500  # of a budget for sentences: making more would cost a short run more than it gains


def synthesise(sample: Sequence[Pair], transform: Transform, seed: int, seconds: float | None = None) -> list[Pair]:
    """There are none where the task does not copy."""
    if not transform.vocabulary.word_placeholders:
        return []
    characters: float = _MOST_CHARACTERS
    if seconds and transform.task.kind == "sentences":
        characters = min(characters, _CHARACTERS_A_SECOND * seconds)
    most = max(1, min(_MOST_PAIRS, int(characters / fmean(len(pair.source) for pair in sample[:1000]))))
    # A frequent pair is one template like any other, or the made-up pairs would all resemble a few words.
    distinct = list({pair[:3]: pair for pair in sample}.values())
    templates, rng = distinct[:most], random.Random(seed)
    count = min(most, _MOST_FROM_A_PAIR * len(templates))
    if transform.task.kind == "sentences":
        return with_placeholders(templates, transform, count, rng)
    if transform.task.records:
        made_up = with_new_fields(templates, transform.task, count, rng)
    else:
        made_up = with_new_stems(templates, count, rng)
    # One that happens to spell a real source could contradict it.
    real = {(normalize("NFD", pair.source), pair.tags) for pair in distinct}
    return [pair for pair in made_up if (normalize("NFD", pair.source), pair.tags) not in real]
