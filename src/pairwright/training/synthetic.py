"""Made-up pairs that teach a model to copy: real pairs in which what both sides share is replaced on both."""

import random
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, cycle, islice
from statistics import fmean

from rapidfuzz.distance import LCSseq

from pairwright.files import Pair
from pairwright.text.marks import NAME_MARKS, NUMBER_MARKS, WORD_OR_NUMBER
from pairwright.text.vocabulary import Vocabulary

UNSEEN = "\uffff"  # not a character, so no vocabulary has it
_MOST_PAIRS, _MOST_CHARACTERS = 20_000, 1_500_000
_DIGIT = re.compile(r"\d")
_LEAST_LESSONS = 20  # for each mark


def most_pairs(sample: Sequence[Pair]) -> int:
    """Fewer where pairs are long."""
    return max(1, min(_MOST_PAIRS, int(_MOST_CHARACTERS / fmean(len(pair.source) for pair in sample[:1000]))))


def synthesise(sample: Sequence[Pair], vocabulary: Vocabulary, seed: int) -> list[Pair]:
    """None where the task does not copy."""
    # A frequent pair is one template like any other, or the made-up pairs would all resemble a few words.
    distinct = list({pair[:3]: pair for pair in sample}.values())
    rng, templates, made_up = random.Random(seed), distinct[: most_pairs(sample)], []
    if vocabulary.shared and vocabulary.source.kind == "char":
        made_up = _with_new_stems(templates, rng)
    elif vocabulary.sentences and "symbol" not in (vocabulary.source.kind, vocabulary.target.kind):
        numbered = [pair for pair in distinct[len(templates) :] if _DIGIT.search(pair.source)]
        made_up = _with_new_names(templates, numbered[: len(templates) // 10], vocabulary.marks, rng)
    # One that happens to spell a real source could contradict it.
    real = {(unicodedata.normalize("NFD", pair.source), pair.tags) for pair in distinct}
    return [pair for pair in made_up if (unicodedata.normalize("NFD", pair.source), pair.tags) not in real]


def taught_marks(made_up: Sequence[Pair], marks: str) -> str:
    """Those of `marks` that `made_up` shows often enough."""
    text = "".join(pair.source for pair in made_up)
    kinds = (kind for kind in (NAME_MARKS, NUMBER_MARKS) if kind in marks)
    return "".join(kind for kind in kinds if min(map(text.count, kind)) >= _LEAST_LESSONS)


def _letter_changer(words: Sequence[str], rng: random.Random) -> Callable[[list[str], int], str]:
    """Draws a letter that stands between the same neighbours somewhere, which mostly keeps vowels vowels."""
    between = defaultdict(set)
    for word in words:
        for before, letter, after in zip(" " + word, word, word[1:] + " ", strict=False):
            if letter != " ":
                between[before, after].add(letter)
    choices = {neighbours: sorted(letters) for neighbours, letters in between.items()}

    def change(word: list[str], at: int) -> str:
        neighbours = word[at - 1] if at else " ", word[at + 1] if at + 1 < len(word) else " "
        return rng.choice(choices.get(neighbours, word[at])) if word[at] != " " else " "

    return change


def _with_new_stems(sample: Sequence[Pair], rng: random.Random) -> list[Pair]:
    """After Anastasopoulos and Neubig 2019. The ends of a stem, which decide its affixes, are left as they are."""
    templates = []
    for pair in sample:
        source, target = (unicodedata.normalize("NFD", text) for text in (pair.source, pair.target))
        if max(len(source), len(target)) > 250:
            continue
        places = [
            (block.a + offset, block.b + offset)
            for block in LCSseq.opcodes(source, target).as_matching_blocks()
            if block.size >= 3
            for offset in range(block.a > 0, block.size - 2)
        ]
        if places:
            templates.append((source, target, pair.tags, places))
    if len(templates) < len(sample) / 3:
        return []
    change = _letter_changer([source for source, *_ in templates], rng)
    alphabet = sorted({letter for source, *_ in templates for letter in source} - {" "})
    pairs = []
    for source, target, features, places in islice(cycle(templates), min(most_pairs(sample), 20 * len(templates))):
        new_source, new_target = list(source), list(target)
        for source_at, target_at in places:
            if (draw := rng.random()) < 0.7:
                letter = (
                    UNSEEN if draw < 0.015 else rng.choice(alphabet) if draw < 0.06 else change(new_source, source_at)
                )
                new_source[source_at] = new_target[target_at] = letter
        pairs.append(Pair("".join(new_source), "".join(new_target), features))
    return pairs


def _with_new_names(sample: list[Pair], numbered: list[Pair], marks: str, rng: random.Random) -> list[Pair]:
    """`numbered` are further pairs with digits. Numbers get a share of their own, or names would take it all."""
    cased = any(pair.target != pair.target.lower() for pair in sample[:100])

    def shared_words(pair: Pair) -> set[str]:
        return set(WORD_OR_NUMBER.findall(pair.source)) & set(WORD_OR_NUMBER.findall(pair.target))

    common = list(map(shared_words, sample))
    counts = Counter(chain.from_iterable(common))

    def is_name(word: str) -> bool:
        """Without capitals to go by, it is long and rare: a frequent one, such as `person`, is a shared word."""
        return not word.islower() or (not cased and len(word) > 5 and counts[word] <= 2)

    found = zip(sample, (sorted(filter(is_name, words)) for words in common), strict=True)
    templates = [(pair, names) for pair, names in found if names]
    if len(templates) < max(10, len(sample) / 500):
        return []
    words = sorted({word.lower() for pair in sample[:2000] for word in WORD_OR_NUMBER.findall(" ".join(pair[:2]))})
    words = [word for word in words if not word.isdecimal()] or [UNSEEN]
    change = _letter_changer(words, rng)

    def invent(old: str) -> str:
        if old.isdecimal():
            return "".join(
                chr(ord(old[0]) - int(old[0]) + int(digit)) for digit in str(rng.randrange(10 ** rng.randint(1, 5)))
            )
        if rng.random() < 0.1:
            return UNSEEN
        letters = list(rng.choice(words)[: rng.randint(4, 10)])
        for at in range(len(letters)):
            letters[at] = UNSEEN if rng.random() < 0.02 else change(letters, at)
        name = "".join(letters)
        return name if old.islower() else name.upper() if old.isupper() else name.capitalize()

    def vary(pair: Pair, names: list[str]) -> Pair:
        if rng.random() < 0.1:  # as an emoji would stand
            pair = rng.choice(sample)
            return Pair(f"{pair.source} {UNSEEN}", f"{pair.target} {UNSEEN}", pair.tags)
        new = {old: invent(old) for old in names}
        for kind, belongs in (NAME_MARKS, str.isalpha), (NUMBER_MARKS, str.isdecimal):
            if kind in marks and rng.random() < 0.6:
                new |= zip(filter(belongs, names), rng.sample(kind, len(kind)), strict=False)
        source, target = (WORD_OR_NUMBER.sub(lambda word: new.get(word[0], word[0]), text) for text in pair[:2])
        return Pair(source, target, pair.tags)

    count = min(most_pairs(sample), 20 * len(templates))
    candidates = chain(templates, ((pair, sorted(filter(is_name, shared_words(pair)))) for pair in numbered))
    with_numbers = [(pair, names) for pair, names in candidates if any(map(str.isdecimal, names))]
    chosen = chain(islice(cycle(with_numbers), min(count // 4, 20 * len(with_numbers))), cycle(templates))
    return [vary(*template) for template in islice(chosen, count)]
