import random
import unicodedata
from dataclasses import replace
from itertools import cycle, islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairwright.config import UNKNOWN, TrainOptions
from pairwright.text.learn import Side, grow, learn_vocabulary
from pairwright.text.segments import segment
from pairwright.text.vocabulary import Vocabulary

rng = random.Random(0)
LEXICON = ["the", "a", "dog", "cat", "runs", "sleeps", "under", "over", "green", "house"]
ENGLISH = [" ".join(rng.choices(LEXICON, k=6)) + "." for _ in range(99)]
CHINESE = [
    "".join(rng.choices("我你他是不在有人这中大来上国个到说们为", k=7)) + rng.choice("。？！") for _ in range(99)
]
SPACED_CHINESE = [" ".join(chr(0x4E00 + rng.randrange(3000)) for _ in range(9)) + " 。" for _ in range(99)]
WORDS = ["".join(rng.choices("abcdefghij", k=6)) for _ in range(99)]
RUSSIAN = ["".join(rng.choices("абвгдежз", k=6)) for _ in range(99)]
PHONES = [" ".join(rng.choices(["AH0", "K", "T", "IY1", "SH"], k=5)) for _ in range(99)]
IPA = [" ".join(rng.choices(["ɑ̃", "t͡ʃʰ", "aː", "˧˦"], k=5)) for _ in range(99)]


def side(texts):
    return Side(texts, set("".join(texts) + unicodedata.normalize("NFC", "".join(texts))), lambda: texts)


def learn(sources, targets, **options):
    count = max(len(sources), len(targets))
    return learn_vocabulary(*(side([*islice(cycle(s), count)]) for s in (sources, targets)), TrainOptions(**options))


@pytest.mark.parametrize(
    ("sources", "targets", "expected"),
    [
        (ENGLISH, ENGLISH, ("subword", "subword", True)),
        (ENGLISH, CHINESE, ("subword", "subword", False)),
        (ENGLISH, SPACED_CHINESE, ("subword", "subword", False)),
        (CHINESE, CHINESE, ("subword", "subword", True)),
        (WORDS, PHONES, ("char", "symbol", False)),
        (IPA, WORDS, ("symbol", "char", False)),
        (WORDS, WORDS, ("char", "char", True)),
        (WORDS, RUSSIAN, ("char", "char", False)),
    ],
)
def test_tokens_follow_from_the_data(sources, targets, expected):
    vocabulary = learn(sources, targets)
    assert (vocabulary.source.kind, vocabulary.target.kind, vocabulary.shared) == expected


TRICKY = st.sampled_from(
    ["▁", "<unk>", "<s>", " ", "  ", "\t", "\0", "\u200c", "，", "é", "e\u0301", "dog", "\u2028", "▅"]
)
TEXTS = st.lists(
    st.lists(st.text(max_size=5) | TRICKY, max_size=6).map("".join).filter(str.strip), min_size=1, max_size=5
)


@settings(max_examples=60)
@given(TEXTS, st.sampled_from(["subword", "word", "char"]), st.booleans())
def test_any_target_survives_tokenising_storing_and_joining(texts, kind, shared):
    options = {"source_tokens": kind, "target_tokens": kind, "shared_vocabulary": shared, "vocab": 300}
    tokenizer = Vocabulary.from_stored(*learn(texts * 2, texts * 2 + ENGLISH, **options).to_stored()).target
    for text in texts:
        assert tokenizer.join(tokenizer.spell(tokenizer.encode(text))) == text


def test_subwords_merge_and_digits_stay_apart():
    tokenizer = learn(ENGLISH, [f"{text} 2024" for text in ENGLISH], vocab=100).target
    assert tokenizer.split("the house 2024") == [" the", " house", " ", "2", "0", "2", "4"]


def test_classic_words_are_lower_cased_with_punctuation_split_and_rare_ones_unknown():
    tokenizer = learn([*ENGLISH, "one zebra in a house."], ENGLISH, preset="classic").source
    assert tokenizer.split("The DOG, नमस्ते.") == [" the", " dog", ",", " नमस्ते", "."]
    assert tokenizer.encode("zebra dog")[0] == UNKNOWN != tokenizer.encode("zebra dog")[1]


def test_spellings_that_mean_the_same_get_the_same_tokens():
    source = learn([f"{word}é".upper() for word in WORDS], PHONES).source
    assert source.encode("ABÉ") == source.encode("ABE\u0301") == source.encode("abé")
    assert UNKNOWN not in source.encode("abé")


@pytest.mark.parametrize("name", ["Marina", "Jean-Luc O'Brien", "Éloïse", "Мари\u0301на", "Οδυσσεύς"])
def test_a_model_of_capitalised_names_reads_them_in_either_case(name):
    source = learn([name, *map(str.capitalize, WORDS)], PHONES).source
    assert source.split(name.upper()) == source.split(name.lower()) == list(unicodedata.normalize("NFD", name))


def test_letter_case_that_may_mean_something_is_kept():
    names, russian = [word.capitalize() for word in WORDS], [word.capitalize() for word in RUSSIAN]
    of_names = learn(names, russian)
    assert of_names.source.split("de McGee") == list("de McGee")
    with_acronyms = learn([*names, "ABC"], [*russian, "АБВ"])
    copying = learn(names, names)
    for vocabulary in with_acronyms, copying, grow(of_names, side(["ABC"]), side(["АБВ"])):
        assert vocabulary.source.split("ABC") == list("ABC")


def test_a_run_of_unseen_characters_is_one_token_that_can_be_put_back():
    vocabulary = learn(ENGLISH, ENGLISH)
    source = vocabulary.encode_source("the\tМОСКВА dog 🐕")
    assert source.unknown == ["москва", "🐕"]
    assert vocabulary.target.join(vocabulary.target.spell(source.ids, source.unknown)) == "the москва dog 🐕"


@given(st.lists(st.sampled_from(["the", "dog", "house.", "Green", "ж", "a" * 90]), min_size=1, max_size=200))
def test_segments_are_short_and_lose_nothing(words):
    vocabulary = replace(SENTENCES, longest_source=20)
    parts = segment(" ".join(words), vocabulary)
    assert all(0 < len(part.ids) <= 20 for part in parts)
    spelt = "".join(piece for part in parts for piece in vocabulary.source.spell(part.ids, part.unknown))
    assert spelt.replace(" ", "") == "".join(words).lower()


SENTENCES = learn(ENGLISH, ENGLISH)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("The dog runs. The cat sleeps! A house?", 3),
        ("Er trägt die Nummer 12. Eine Frau singt.", 2),
        ("Ein Hund rennt. eine frau singt . ein mann auch .", 3),
        ("Am 3. Oktober usw. und so fort, z. B. hier.", 1),
    ],
)
def test_sentences_are_split_but_not_at_ordinals_or_abbreviations(text, count):
    assert len(segment(text, replace(SENTENCES, languages=("de", "en")))) == count


def test_any_white_space_between_words_is_one_space():
    vocabulary = learn([*ENGLISH, "a\tdog\xa0runs  fast."], ENGLISH)
    assert vocabulary.encode_source("the\tdog\xa0runs   over") == vocabulary.encode_source("the dog runs over")


def test_growing_keeps_every_id():
    grown = grow(SENTENCES, side(["Жук runs"]), side(["ß"]))
    assert grown.source.pieces == grown.target.pieces
    assert grown.target.pieces[: len(SENTENCES.target.pieces)] == SENTENCES.target.pieces
    assert UNKNOWN not in grown.source.encode("Жук runs") + grown.target.encode("ß")
