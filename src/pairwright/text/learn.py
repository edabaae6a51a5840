"""Choosing and learning the tokens of each side from a sample of the pairs."""

import io
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from statistics import fmean

from pairwright.config import RESERVED, TokenKind, TrainOptions, parse_seconds
from pairwright.text.marks import learn_marks
from pairwright.text.segments import split_sentences
from pairwright.text.tokenizer import Tokenizer, capitalise
from pairwright.text.vocabulary import Vocabulary

_GLANCE = 2000  # texts enough to tell words from sentences
_LONGEST_LEARNT_WORD = 200
_LONG_RUN_SECONDS, _LONG_RUN_CHARACTERS = 600, 1_000_000


@dataclass(frozen=True)
class Side:
    """What is known of one side of the corpus."""

    sample: Sequence[str]
    alphabet: set[str]
    """Every character of that side, in the sample or not."""
    everything: Callable[[], Iterable[str]]
    """All the texts, read only for word and symbol tokens."""


def learn_vocabulary(source: Side, target: Side, options: TrainOptions) -> Vocabulary:
    classic = options.preset == "classic"
    shapes = _shape(source.sample), _shape(target.sample)
    automatic: TokenKind = "char" if "symbols" in shapes or "sentences" not in shapes else "subword"
    if classic and automatic == "subword":
        automatic = "word"
    kinds: list[TokenKind] = [
        choice if choice != "auto" else "symbol" if shape == "symbols" else automatic
        for choice, shape in zip((options.source_tokens, options.target_tokens), shapes, strict=True)
    ]
    if classic and options.source_tokens == options.target_tokens == "auto":
        sides = zip(kinds, (source, target), strict=True)
        kinds = ["char" if kind == "word" and _unspaced(side.sample) else kind for kind, side in sides]
    # Targets are normalised only where that can be undone.
    composed = all(unicodedata.is_normalized("NFC", text) for text in target.sample)
    rules = [
        Tokenizer(kind, form="NFD" if kind == "char" else "NFC", case="lower" if classic and kind == "word" else None)
        for kind in kinds
    ]
    if not composed:
        rules[1] = replace(rules[1], form=None)

    shared = options.shared_vocabulary
    if shared is None:
        shared = not classic and kinds[0] == kinds[1] != "word" and _alphabets_overlap(source.sample, target.sample)
    shared = shared and kinds[0] == kinds[1]
    if shared:
        both = Side(
            [*source.sample, *target.sample],
            source.alphabet | target.alphabet,
            lambda: chain(source.everything(), target.everything()),
        )
        learnt = _learn(rules[0], both, _size(both, kinds[0], options))
        tokenizers = [learnt, with_alphabet(replace(learnt, form=rules[1].form), target.alphabet)]
        tokenizers[0] = replace(learnt, pieces=tokenizers[1].pieces)
    else:
        tokenizers = [
            _learn(rule, side, _size(side, rule.kind, options))
            for rule, side in zip(rules, (source, target), strict=True)
        ]
    if not (shared and kinds[0] == "char") and not tokenizers[0].case:
        folded = fold_case(tokenizers[0], source.alphabet)
        names = kinds[0] == "char" and not folded.case and _are_capitalised(source.sample)
        tokenizers[0] = replace(folded, capitalised=names)
    tokenizers[0] = replace(tokenizers[0], plain_spaces=kinds[0] in ("subword", "word"))
    glance = source.sample[:_GLANCE]
    # Sentences in a script without spaces are as short as words.
    sentences = shapes[1] == "sentences" or (
        shapes == ("sentences", "words") and _unspaced(target.sample) and fmean(map(len, target.sample[:_GLANCE])) > 5
    )
    marking = sentences and not classic and kinds == ["subword", "subword"]
    marks, known = learn_marks(source.sample, target.sample) if marking else ("", set())
    tokenizers = [with_alphabet(tokenizer, set(marks)) for tokenizer in tokenizers]
    return Vocabulary(
        source=tokenizers[0],
        target=tokenizers[1],
        shared=shared,
        marks=marks,
        known_words=tuple(sorted(known)),
        start_mark=classic,
        reverse_source=options.reverse_source,
        sentences=sentences,
        whole_inputs=sentences and fmean(len(split_sentences(text, None)) > 1 for text in glance) > 0.2,
    )


def grow(old: Vocabulary, source: Side, target: Side) -> Vocabulary:
    """Add what new pairs need. Every old piece keeps its id."""
    first, second = old.source, old.target
    if first.case and first.kind != "word" and fold_case(first, source.alphabet).case != first.case:
        has_letters = any(char.lower() != char.upper() for char in source.alphabet)
        first = replace(first, case=None) if has_letters and first.case != second.case else first
    first = _extended(replace(first, capitalised=first.capitalised and _are_capitalised(source.sample)), source)
    second = _extended(replace(second, pieces=first.pieces) if old.shared else second, target)
    first = replace(first, pieces=second.pieces) if old.shared else first
    found, known = learn_marks(source.sample, target.sample, old.marks) if old.marks else ("", set())
    marks = "".join(mark for mark in old.marks if mark in found)
    return replace(old, source=first, target=second, marks=marks, known_words=tuple(sorted({*known, *old.known_words})))


def fold_case(tokenizer: Tokenizer, alphabet: set[str]) -> Tokenizer:
    """A model that has seen one letter case reads the other as that one."""
    letters = "".join(alphabet)
    return replace(tokenizer, case="lower" if letters.islower() else "upper" if letters.isupper() else None)


def _are_capitalised(sample: Sequence[str]) -> bool:
    """Too few are all in one letter case to teach what that means."""
    return any(map(str.istitle, sample)) and fmean(capitalise(text) != text for text in sample) <= 0.001


def with_alphabet(tokenizer: Tokenizer, alphabet: set[str]) -> Tokenizer:
    if tokenizer.kind in ("word", "symbol"):
        return tokenizer
    needed = {part for char in alphabet for part in tokenizer.normalise(char)}
    needed |= {" "} if tokenizer.kind == "subword" else set()
    return replace(tokenizer, pieces=(*tokenizer.pieces, *sorted(needed - set(tokenizer.pieces))))


def _shape(sample: Sequence[str]) -> str:
    texts = sample[:_GLANCE]
    words = [word for text in texts for word in text.split()]
    words_each = len(words) / len(texts)
    letters_each = fmean(sum(char.isalnum() and unicodedata.category(char) != "Lm" for char in word) for word in words)
    kinds = len(set(words))  # Chinese with spaces between its words has short words too, but thousands of them
    if words_each >= 2 and kinds <= 500 and letters_each < (2.7 if kinds <= len(words) / 3 else 1.4):
        return "symbols"
    finished = fmean(text[-1] in ".!?。！？।؟" for text in texts)
    long = words_each >= 3.5 or fmean(map(len, texts)) >= 40
    return "sentences" if long or (finished > 0.5 and (words_each >= 2 or _unspaced(texts))) else "words"


def _unspaced(sample: Sequence[str]) -> bool:
    """Whether this is a script such as Chinese or Thai, that puts no spaces between words."""
    text = "".join(sample[:_GLANCE])
    wide = sum(unicodedata.east_asian_width(char) == "W" or "\u0e00" <= char <= "\u17ff" for char in text)
    return wide > len(text) / 2 and text.count(" ") < len(text) / 10


def _alphabets_overlap(sources: Sequence[str], targets: Sequence[str]) -> bool:
    texts = [unicodedata.normalize("NFD", "".join(side[:_GLANCE])).replace(" ", "") for side in (sources, targets)]
    counts = [Counter(text) for text in texts]
    return (counts[0] & counts[1]).total() > 0.5 * min(map(len, texts))


def _size(side: Side, kind: TokenKind, options: TrainOptions) -> int:
    """Subwords grow with the text and the time, so that each is seen often enough to be learnt."""
    if options.vocab or kind != "subword":
        return options.vocab or 50_000
    characters, seconds = sum(map(len, side.sample)), parse_seconds(options.time) if options.time else 0
    long_run = seconds >= _LONG_RUN_SECONDS and characters >= _LONG_RUN_CHARACTERS
    return len(side.alphabet) + min(8000, int((4 if long_run else 2.2) * characters**0.5))


def _learn(rules: Tokenizer, side: Side, size: int) -> Tokenizer:
    if rules.kind == "subword":
        rules = _learn_subwords(rules, side, size)
    return _extended(rules, side, size)


def _extended(tokenizer: Tokenizer, side: Side, size: int = 500_000) -> Tokenizer:
    if tokenizer.kind in ("char", "subword"):
        return with_alphabet(tokenizer, side.alphabet)
    counts = Counter(piece for text in side.everything() for piece in tokenizer.split(text))
    seen_enough = 2 if tokenizer.kind == "word" else 1
    new = [piece for piece, count in counts.most_common() if count >= seen_enough and piece not in tokenizer.ids]
    room = max(0, size - tokenizer.size) if tokenizer.kind == "word" else None
    return replace(tokenizer, pieces=(*tokenizer.pieces, *new[:room]))


def _learn_subwords(rules: Tokenizer, side: Side, size: int) -> Tokenizer:
    """Byte-pair encoding. With no room for a merge, the pieces are characters."""
    import sentencepiece

    counts = Counter(rules.normalise(" ".join(side.sample)).split())
    words = {word: count for word, count in counts.items() if len(word) <= _LONGEST_LEARNT_WORD and word.isprintable()}
    words = {word: count for word, count in words.items() if not {"▁", "▅", "<"} & set(word)}  # marks of its own
    size -= len(RESERVED)
    if not words or size <= len(side.alphabet) + 2:
        return rules
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(f"{word}\t{count}" for word, count in words.items()),
        input_format="tsv",
        model_writer=model,
        model_type="bpe",
        vocab_size=size + 1,  # its own unknown piece is dropped
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        split_digits=True,
        bos_id=-1,
        eos_id=-1,
        minloglevel=2,
        num_threads=1,
    )
    learnt = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = tuple(learnt.id_to_piece(index).replace("▁", " ") for index in range(1, len(learnt)))
    return replace(rules, pieces=pieces, subword_model=model.getvalue())
