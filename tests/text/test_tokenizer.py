import random
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pairwright import PairwrightError
from pairwright.config import UNKNOWN
from pairwright.text.characters import normalize
from pairwright.text.restoration import spell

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
MORPHEMES = [" @@".join([word[:3], word[3:], word[1:4], word[2:]]) for word in WORDS]
SNAKES = ["_".join(rng.choices(LEXICON, k=12)) for _ in range(99)]
CAMELS = [name.title().replace("_", "") for name in SNAKES]
DIGITS = [str(rng.randrange(10_000, 99_999)) for _ in range(99)]
SPOKEN = [" ".join(LEXICON[int(digit)] for digit in number) for number in DIGITS]
DAYS = [
    (day, style)
    for day in range(10, 20)
    for style in ("{}/3/2024", "{}.3.2024", "{} March 2024", "3-{}-2024", "{}.03.24", "Mar {}, 2024")
]


@pytest.mark.parametrize(
    ("sources", "targets", "expected"),
    [
        (ENGLISH, ENGLISH, ("sentences", "subword", "subword", True)),
        (ENGLISH, CHINESE, ("sentences", "subword", "subword", False)),
        (ENGLISH, SPACED_CHINESE, ("sentences", "subword", "subword", False)),
        (CHINESE, CHINESE, ("sentences", "subword", "subword", True)),
        (CHINESE, ENGLISH, ("sentences", "subword", "subword", False)),
        (WORDS, PHONES, ("words", "char", "symbol", False)),
        (IPA, WORDS, ("words", "symbol", "char", False)),
        (WORDS, WORDS, ("words", "char", "char", True)),
        (WORDS, RUSSIAN, ("words", "char", "char", False)),
        (WORDS, MORPHEMES, ("words", "char", "char", True)),
        (SNAKES, CAMELS, ("words", "char", "char", True)),
        (SPOKEN, DIGITS, ("words", "char", "char", False)),
        (ENGLISH, ["ok", "needs_review"], ("labels", "subword", "label", False)),
        (ENGLISH, ["this one is about a dog", "this is not about a dog"], ("labels", "subword", "label", False)),
        (WORDS, ["NOUN", "VERB"], ("labels", "char", "label", False)),
        # Few targets, but made of their sources: the next lemma or date will be a new one.
        (
            [word + end for word in WORDS[:12] for end in "stuvwxyz"],
            [word for word in WORDS[:12] for _ in range(8)],
            ("words", "char", "char", True),
        ),
        (
            [style.format(day) for day, style in DAYS],
            [f"2024-03-{day}" for day, _ in DAYS],
            ("words", "char", "char", True),
        ),
    ],
)
def test_the_task_and_its_tokens_follow_from_the_data(learn, sources, targets, expected):
    transform = learn(sources, targets)
    vocabulary = transform.vocabulary
    assert (transform.task.kind, vocabulary.source.kind, vocabulary.target.kind, vocabulary.shared) == expected


def test_the_task_can_be_chosen(learn):
    assert learn(ENGLISH, ["yes", "no"], task="words").vocabulary.target.kind != "label"
    assert learn(WORDS, WORDS, task="sentences").vocabulary.source.kind == "subword"
    assert learn(WORDS, WORDS, task="labels").vocabulary.target.size == 4 + len(WORDS)


def test_a_pair_that_is_left_out_has_no_say(learn):
    paragraph = "A stray paragraph, which goes on. " * 600
    assert learn([*WORDS, paragraph], [*PHONES, paragraph]) == learn(WORDS, PHONES)


@pytest.mark.parametrize(
    ("options", "message"), [({"vocab": 100}, "--vocab"), ({"shared_vocabulary": True}, "char and symbol")]
)
def test_an_option_that_these_tokens_would_ignore_is_refused(learn, options, message):
    with pytest.raises(PairwrightError, match=message):
        learn(WORDS, PHONES, **options)


TRICKY = st.sampled_from(
    ["▁", "<unk>", "<s>", " ", "  ", "\t", "\0", "\u200c", "，", "é", "e\u0301", "dog", "\u2028", "▅"]
)
TEXTS = st.lists(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\uffff"), max_size=5) | TRICKY, max_size=6)
    .map("".join)
    .map(str.strip)
    .filter(bool),
    min_size=1,
    max_size=5,
)


@settings(max_examples=40)
@given(TEXTS, st.sampled_from(["subword", "word", "char"]), st.booleans())
def test_any_target_survives_tokenising_storing_and_joining(learn, texts, kind, shared):
    options = {"source_tokens": kind, "target_tokens": kind, "shared_vocabulary": shared}
    tokenizer = learn(texts * 2, texts * 2 + ENGLISH, **options).vocabulary.target
    for text in texts:
        assert tokenizer.join(spell(tokenizer.encode(text), tokenizer)) == text


def test_subwords_merge_and_digits_stay_apart(learn):
    tokenizer = learn(ENGLISH, [f"{text} 2024" for text in ENGLISH], vocab=100).vocabulary.target
    assert tokenizer.split("the house 2024") == [" the", " house", " ", "2", "0", "2", "4"]


def test_classic_words_are_lower_cased_with_punctuation_split_and_rare_ones_unknown(learn):
    transform = learn([*ENGLISH, "one zebra in a house."], ENGLISH, preset="classic")
    assert transform.vocabulary.source.split("The DOG, नमस्ते.") == [" the", " dog", ",", " नमस्ते", "."]
    source = transform.encode("zebra dog")
    assert (source.ids[0], source.unknown) == (UNKNOWN, ("zebra",))


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("ABE\u0301", "abé"),
        ("we’re", "we're"),
        ("ca\xadb\u200b", "cab"),
        ("càb", "cab"),
        ("ｃａｂ", "cab"),
        ("ﬁ", "fi"),
        ("æ", "ae"),
    ],
)
def test_a_character_never_seen_is_read_as_its_nearest_form(learn, typed, plain):
    transform = learn([*WORDS, "we're", "é"], PHONES)
    assert transform.encode(typed) == transform.encode(plain)
    assert not transform.encode(typed).unknown


@pytest.mark.parametrize("name", ["Marina", "Jean-Luc O'Brien", "Éloïse", "Мари\u0301на", "Οδυσσεύς"])
def test_a_model_of_capitalised_names_reads_them_in_either_case(learn, name):
    transform = learn([name, *map(str.capitalize, WORDS)], PHONES)
    assert (
        transform.encode(name.upper()).text == transform.encode(name.lower()).text == unicodedata.normalize("NFD", name)
    )


def test_letter_case_that_may_mean_something_is_kept(learn):
    names, russian = [word.capitalize() for word in WORDS], [word.capitalize() for word in RUSSIAN]
    of_names = learn(names, russian)
    assert of_names.vocabulary.source.split("de McGee") == list("de McGee")
    for transform in learn([*names, "ABC"], [*russian, "АБВ"]), learn(names, names), learn(["ABC"], ["АБВ"], of_names):
        assert transform.encode("ABC").text == "ABC"


def test_a_model_that_copies_passes_on_what_it_has_never_seen(learn):
    transform = learn(WORDS, [word + "a" for word in WORDS])
    source = transform.encode("abжжcé")
    assert (len(source.ids), source.unknown) == (6, ("ж", "\u0301"))
    assert transform.decode(source, source.ids) == "abжжcé"


def test_any_white_space_between_words_is_one_space(learn):
    transform = learn([*ENGLISH, "a\tdog\xa0runs  fast."], ENGLISH)
    assert transform.encode("the\tdog\xa0runs   over").ids == transform.encode("the dog runs over").ids


def test_growing_keeps_every_id(learn):
    old = learn(ENGLISH, ENGLISH)
    grown = learn(["Жук runs"], ["ß"], old).vocabulary
    assert grown.source.pieces == grown.target.pieces
    assert grown.target.pieces[: len(old.vocabulary.target.pieces)] == old.vocabulary.target.pieces
    assert UNKNOWN not in grown.source.encode("Жук runs") + grown.target.encode("ß")


@given(st.text("ae\u0301\u0323\u1100\u1161é. ", max_size=40), st.sampled_from(["NFC", "NFD"]))
def test_long_texts_are_normalised_as_unicode_says(text, form):
    assert normalize(form, (text + "x") * 300) == unicodedata.normalize(form, (text + "x") * 300)
