"""Learning the transform from a sample of the pairs: the task, each side's tokens, and what to protect."""

import io
import string
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from statistics import fmean, median
from typing import Literal

from pairwright.config import RESERVED, TaskKind, TokenKind, TrainOptions
from pairwright.errors import PairwrightError
from pairwright.text.characters import is_unspaced, nearest_form, normalize
from pairwright.text.patterns import are_records, learn_patterns
from pairwright.text.protection import Protection
from pairwright.text.spans import NUMBERS, learn_rewritten
from pairwright.text.spelling import learn_spelling
from pairwright.text.task import GLANCE, Task, always_have_letters, shape_of, targets_copy
from pairwright.text.tokenizer import Tokenizer, capitalise
from pairwright.text.transform import Transform
from pairwright.text.vocabulary import NUMBER_PLACEHOLDERS, UNSEEN, WORD_PLACEHOLDERS, Vocabulary

_LONGEST_LEARNT_WORD = 200
_LONGEST_SPELT_SOURCE = 60  # characters; longer sources are read by the subword
_MOST_WORDS = 50_000
_SEPARATORS = " _-/,;.'"
_RARE_SIGN = 10


@dataclass(frozen=True)
class Side:
    """What is known of one side of the corpus."""

    sample: Sequence[str]
    alphabet: set[str]
    """Every character of that side, in the sample or not."""
    everything: Callable[[], Iterable[str]]
    """All the texts, read only for tokens that are whole words, symbols or labels."""


def choose_token_kinds(kind: TaskKind, source: Side, target: Side, options: TrainOptions) -> list[TokenKind]:
    shapes = shape_of(source.sample), shape_of(target.sample)
    long_sources = shapes[0] == "sentence" and (
        kind == "labels" or median(map(len, source.sample[:GLANCE])) > _LONGEST_SPELT_SOURCE
    )
    usual: TokenKind = "char"
    if (kind == "sentences" or long_sources) and (kind == "labels" or "symbols" not in shapes):
        usual = "word" if options.preset else "subword"

    def choose(side: Side, shape: str) -> TokenKind:
        if shape == "symbols":
            return "symbol"
        return "char" if usual == "word" and is_unspaced(side.sample[:GLANCE]) else usual

    automatic = [choose(source, shapes[0]), "label" if kind == "labels" else choose(target, shapes[1])]
    given = options.source_tokens, options.target_tokens
    return [chosen if choice == "auto" else choice for choice, chosen in zip(given, automatic, strict=True)]


def learn_transform(
    kind: TaskKind, source: Side, target: Side, options: TrainOptions, count_subwords: Callable[[Side], int]
) -> Transform:
    """`count_subwords` says how many to learn for a side, unless the options do."""
    vocabulary = _learn_vocabulary(kind, source, target, options, count_subwords)
    kinds = {vocabulary.source.kind, vocabulary.target.kind}
    copies = kind == "words" and vocabulary.shared and kinds == {"char"} and targets_copy(source.sample, target.sample)
    if copies:
        vocabulary = replace(vocabulary, word_placeholders=UNSEEN)
    elif kind == "sentences" and not options.preset and kinds <= {"subword", "char"}:
        placeholders = set(WORD_PLACEHOLDERS + NUMBER_PLACEHOLDERS)
        vocabulary = replace(
            vocabulary,
            source=_with_alphabet(vocabulary.source, placeholders),
            target=_with_alphabet(vocabulary.target, placeholders),
            word_placeholders=WORD_PLACEHOLDERS,
            number_placeholders=NUMBER_PLACEHOLDERS,
        )
    return _with_rules(
        Task(kind=kind, copies=copies, records=copies and are_records(source.sample)), vocabulary, source, target, None
    )


def grow_transform(old: Transform, source: Side, target: Side) -> Transform:
    """Add what the pairs of a fine-tuning need. Every old piece keeps its id."""
    first, second = old.vocabulary.source, old.vocabulary.target
    has_cased_letters = any(char.lower() != char.upper() for char in source.alphabet)
    new_case = has_cased_letters and _only_case(source.alphabet) != first.case
    if new_case and first.kind != "word" and first.case != second.case:
        first = replace(first, case=None)
    first = _extended(replace(first, capitalised=first.capitalised and _are_capitalised(source.sample)), source)
    if old.vocabulary.shared:
        second = _extended(replace(second, pieces=first.pieces), target)
        first = replace(first, pieces=second.pieces)
    else:
        second = _extended(second, target)
    return _with_rules(old.task, replace(old.vocabulary, source=first, target=second), source, target, old)


def _with_rules(task: Task, vocabulary: Vocabulary, source: Side, target: Side, old: Transform | None) -> Transform:
    alphabet = {
        part for char in source.alphabet for part in replace(vocabulary.source, capitalised=False).normalise(char)
    }
    if task.kind == "sentences":
        alphabet = (alphabet | source.alphabet) - _rare_variants(source)
    if task.records:
        alphabet = {piece for piece in vocabulary.source.pieces if piece.isalnum() or piece in "'-"} | alphabet
    if old:
        alphabet |= set(old.protection.alphabet)
    protection = Protection("".join(sorted(alphabet)))
    if task.kind == "sentences":
        protection = _protecting_spans(protection, vocabulary, source, target, old.protection if old else None)
        transform = Transform(replace(task, splits_sentences=True), vocabulary, protection)
        several = (len(transform.splitters[-1](text)) > 1 for text in source.sample[:GLANCE])
        return replace(transform, task=replace(task, splits_sentences=fmean(several) <= 0.2))

    spelt = task.kind == "words" and vocabulary.source.kind == "char"
    dropped = {char for char in _SEPARATORS if char in source.alphabet and char not in target.alphabet}
    task = replace(
        task,
        needs_letters=always_have_letters(source.sample) and (old is None or old.task.needs_letters),
        splits_at="".join(char for char in " -" if spelt and not task.records and char not in alphabet),
        drops="".join(sorted(dropped & set(old.task.drops) if old else dropped)),
    )
    transform = Transform(task, vocabulary, protection)
    if spelt and old is None and vocabulary.target.kind == "char" and are_records(source.sample):
        return replace(transform, patterns=learn_patterns(source.sample, target.sample))
    return transform


def _protecting_spans(
    protection: Protection, vocabulary: Vocabulary, source: Side, target: Side, old: Protection | None
) -> Protection:
    both = zip(source.sample, target.sample, strict=True)
    pairs = list(dict.fromkeys((normalize("NFC", first), normalize("NFC", second)) for first, second in both))
    spelling = learn_spelling(pairs, old.spelling if old else None)
    rewritten = learn_rewritten(pairs, spelling.known, old.rewritten if old else ())
    if not vocabulary.word_placeholders:  # the network does better with these than placing them afterwards would
        spelling, rewritten = replace(spelling, names=()), tuple(dict.fromkeys(rewritten + NUMBERS))
    if vocabulary.source.case:  # the tokeniser folds the case already
        spelling = replace(
            spelling, unusual=("upper",) if "upper" in spelling.unusual else (), starts_with_capital=False
        )
    return replace(protection, rewritten=rewritten, spelling=spelling)


def _rare_variants(source: Side) -> set[str]:
    """Signs that the network would hardly learn, such as a few curly apostrophes among straight ones."""
    counts = Counter(chain.from_iterable(text for text in source.sample if not text.isascii()))
    signs = {char for char in source.alphabet if not char.isalnum() and not char.isascii()}
    rare = {char for char in signs if counts[char] < min(_RARE_SIGN, len(source.sample) / 100)}
    return {char for char in rare if nearest_form(char, source.alphabet - rare, letters=False) is not None}


def _learn_vocabulary(
    kind: TaskKind, source: Side, target: Side, options: TrainOptions, count_subwords: Callable[[Side], int]
) -> Vocabulary:
    kinds = choose_token_kinds(kind, source, target, options)
    if options.vocab and not {"subword", "word"} & set(kinds):
        raise PairwrightError(
            f"--vocab limits subwords or words, and these pairs are cut into {kinds[0]} and {kinds[1]} tokens. "
            "Leave it out, or add --source-tokens subword."
        )
    if options.shared_vocabulary and kinds[0] != kinds[1]:
        raise PairwrightError(
            f"--shared-vocabulary needs the same tokens on both sides, and these pairs have {kinds[0]} and {kinds[1]}. "
            "Leave it out, or choose one kind with --source-tokens and --target-tokens."
        )
    first, second = (
        Tokenizer(
            kind, form="NFD" if kind == "char" else "NFC", case="lower" if options.preset and kind == "word" else None
        )
        for kind in kinds
    )
    if any(normalize("NFC", text) != text for text in target.sample):  # targets must come back as they were
        second = replace(second, form=None)

    def learn(rules: Tokenizer, side: Side) -> Tokenizer:
        if rules.kind == "subword":
            rules = _learn_subwords(rules, side, options.vocab or count_subwords(side))
        return _extended(rules, side, options.vocab or _MOST_WORDS)

    shared = options.shared_vocabulary
    if shared is None:
        shared = not options.preset and kinds[0] == kinds[1] != "word" and _alphabets_overlap(source, target)
    if shared:
        alphabet = source.alphabet | target.alphabet
        if kinds[0] == "char" and are_records(source.sample):  # made-up pairs teach these too
            alphabet |= set("".join(alphabet).swapcase()) | set(string.digits + string.ascii_letters + "'-")
        both = Side([*source.sample, *target.sample], alphabet, lambda: chain(source.everything(), target.everything()))
        first = learn(first, both)
        second = _with_alphabet(replace(first, form=second.form), target.alphabet)
        first = replace(first, pieces=second.pieces)
    else:
        first, second = learn(first, source), learn(second, target)

    # A model that has seen one letter case reads the other as that one, unless it copies characters.
    if not (shared and first.kind == "char") and not first.case:
        case = _only_case(source.alphabet)
        first = replace(
            first, case=case, capitalised=first.kind == "char" and not case and _are_capitalised(source.sample)
        )
    first = replace(first, plain_spaces=first.kind in ("subword", "word"))
    return Vocabulary(
        first, second, shared=shared, start_token=bool(options.preset), reverse_source=options.reverse_source
    )


def _only_case(alphabet: set[str]) -> Literal["lower", "upper"] | None:
    letters = "".join(alphabet)
    if letters.islower():
        return "lower"
    return "upper" if letters.isupper() else None


def _are_capitalised(sample: Sequence[str]) -> bool:
    """Too few are all in one letter case to teach what that means."""
    return any(map(str.istitle, sample)) and fmean(capitalise(text) != text for text in sample) <= 0.001


def _alphabets_overlap(source: Side, target: Side) -> bool:
    texts = [normalize("NFD", "".join(side.sample[:GLANCE])).replace(" ", "") for side in (source, target)]
    if are_records(source.sample):
        texts = [text.lower() for text in texts]
    return (Counter(texts[0]) & Counter(texts[1])).total() > 0.5 * min(map(len, texts))


def _with_alphabet(tokenizer: Tokenizer, alphabet: set[str]) -> Tokenizer:
    if tokenizer.kind not in ("char", "subword"):
        return tokenizer
    needed = {part for char in alphabet for part in replace(tokenizer, capitalised=False).normalise(char)}
    if tokenizer.kind == "subword":
        needed.add(" ")
    return replace(tokenizer, pieces=(*tokenizer.pieces, *sorted(needed - set(tokenizer.pieces) - {UNSEEN})))


def _extended(tokenizer: Tokenizer, side: Side, most_words: int = 500_000) -> Tokenizer:
    if tokenizer.kind in ("char", "subword"):
        return _with_alphabet(tokenizer, side.alphabet)
    counts = Counter(piece for text in side.everything() for piece in tokenizer.split(text))
    new = [piece for piece, _ in counts.most_common() if piece not in tokenizer.ids]
    if tokenizer.kind == "word":
        new = [piece for piece in new if counts[piece] > 1][: max(0, most_words - tokenizer.size)]
    return replace(tokenizer, pieces=(*tokenizer.pieces, *new))


def _learn_subwords(rules: Tokenizer, side: Side, size: int) -> Tokenizer:
    """Byte-pair encoding. With no room for a merge, the pieces are characters."""
    import sentencepiece

    counts = Counter(rules.normalise(" ".join(side.sample)).split())
    words = {word: count for word, count in counts.items() if len(word) <= _LONGEST_LEARNT_WORD and word.isprintable()}
    words = {word: count for word, count in words.items() if not {"▁", "▅", "<"} & set(word)}  # it reserves these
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
