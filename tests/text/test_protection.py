"""What a model of sentences sets aside, and how it is put back."""

import unicodedata

import numpy as np
import pytest

NAMES = [f"{first}{second}ndo" for first in "BDKLM" for second in "aeiou"]
SOURCES = [f"{name} saw a giraffe there." for name in NAMES] + [
    f"Then Mary saw {count} in Scotland." for count in range(12)
]
TARGETS = [f"{name} a vu une girafe." for name in NAMES] + [
    f"Puis Mary en a vu {count} en Écosse." for count in range(12)
]


@pytest.fixture(scope="module")
def transform(learn):
    return learn([*SOURCES, "A well-known zebra's, there."], [*TARGETS, "Un zèbre."])


def spans(transform, text):
    return [span.text for span in transform.encode(text).spans]


def test_names_are_the_capitalised_words_that_are_new_or_were_rare_and_copied(transform):
    assert spans(transform, "Giraffe saw Mary, Bando and Wojciech's zebra in Scotland.") == ["Bando", "Wojciech"]
    assert spans(transform, unicodedata.normalize("NFD", "Then there saw Éloïse")) == ["Éloïse"]


@pytest.mark.parametrize(
    "span",
    [
        *("Jean-Baptiste", "O'Brien", "Dvořák", "-273", "$19.99", "1,234,567", "0.75", "14/03/1987", "2024-11-05"),
        *("XK-4821-B", "saw@giraffe.there", "www.example.com", "https://example.com/a?b=1", "file_name", "&amp;"),
        *("%s", "%1$d", "%(n)s", "%1", "%-*s", "%.2f", "%lu", "%<PRIuMAX>", "%@", "%L1", "%%", "{0}", "{name}"),
        *("{{user.name}}", "${x}", "%{count}", "{ $name }", "$HOME", "--no-edit", "-f", "`git add`", "[X12X]"),
        *('<x id="1"/>', "<code>a b</code>", "<path>", " 👩‍👩‍👧", " 👍🏽", " 🇩🇪", " ❤️"),
    ],
)
def test_each_of_these_is_one_span(transform, span):
    assert spans(transform, f"Then there saw {span.strip()}, a well-known giraffe.") == [span]


def test_a_percentage_is_no_directive(transform):
    assert "printf" not in str(transform.encode("Then a 50%ige giraffe saw 50% there.").spans)


def test_capitals_that_are_not_copied_are_no_names(learn):
    nouns = learn(
        [f"Er sah den {name} dort." for name in NAMES], [f"He saw the {name[::-1].lower()} there." for name in NAMES]
    )
    assert spans(nouns, "Er sah den Dirta dort.") == []


def test_among_capitalised_nouns_a_name_is_a_word_that_is_made_of_no_known_ones(learn):
    nouns = {"Fahrrad": "bike", "Garten": "garden", "Kinder": "child", "Wasser": "water"}
    pairs = [(f"Er sah den {noun} dort.", f"He saw the {word} there.") for noun, word in nouns.items()] * 2
    pairs += [(f"Er sah {noun} da.", f"He saw {word}.") for noun, word in nouns.items()]
    pairs += [
        (f"Er sah den {a}{b.lower()} dort.", f"He saw the {nouns[a]} {nouns[b]} there.")
        for a in nouns
        for b in nouns
        if a != b
    ]
    pairs += [(f"Er sah den {name} dort.", f"He saw {name} there.") for name in NAMES]
    assert spans(learn(*zip(*pairs, strict=True)), "Er sah den Regenwasser und den Gartens in Berlin.") == ["Berlin"]


def test_what_the_pairs_rewrite_is_left_to_the_network(learn):
    amounts = [(f"{n},{n * 37:03}.{n + 10}", f"{n}.{n * 37:03},{n + 10}") for n in range(1, 25)]
    rewriting = learn([f"It costs {a} in all." for a, _ in amounts], [f"Es kostet {b} im Ganzen." for _, b in amounts])
    source, target = rewriting.encode_pair("It costs 7,654.32 in all.", "Es kostet 7.654,32 im Ganzen.")
    assert [span.text for span in source.spans] == ["7", "654", "32"]
    assert rewriting.decode(rewriting.encode("It costs 1,234.56 in all."), target) == "Es kostet 1.234,56 im Ganzen."
    years = [f"It was {year} back then." for year in range(1900, 1912)]
    assert spans(learn(years, [f"It was nineteen {'oh ' * n}back then." for n in range(12)]), years[0]) == []
    arguments = learn([f"add the <file> to {name}" for name in NAMES], [f"die <Datei> zu {name} tun" for name in NAMES])
    assert spans(arguments, "add the <file> to <b>it</b>") == ["<b>", "</b>"]


def test_fine_tuning_adds_the_words_that_it_teaches(learn, transform):
    grown = learn(["a zebra in Wales.", "one zebra in Wales."], ["un zèbre au pays de Galles."], transform)
    assert spans(grown, "Zebra there in Wales there in Scotland there in Wojciech") == ["Wojciech"]


@pytest.mark.parametrize("style", [str.upper, str.lower, str.title])
def test_an_unusual_letter_case_is_read_as_the_usual_one(transform, style):
    text = "Then Mary saw a giraffe in Scotland."
    source = transform.encode(style(text))
    assert source.text == text
    output = transform.decode(source, transform.vocabulary.target.encode("Puis Mary"))
    assert output == ("PUIS MARY" if style is str.upper else "Puis Mary")


def test_a_letter_case_that_the_sources_have_is_left_alone(learn):
    restoring = learn([text.lower() for text in SOURCES], SOURCES)
    assert restoring.encode("then mary saw a giraffe.").text == "then mary saw a giraffe."


def decode(transform, text, words):
    """As a network that writes each (word, place) while it attends to the source word at that place."""
    source = transform.encode(text)
    word_of = np.cumsum([piece.startswith(" ") for piece in transform.vocabulary.source.split(source.text)]) - 1
    encoded = [(transform.vocabulary.target.encode(word), place) for word, place in words]
    weights = [(word_of == place) / (word_of == place).sum() for ids, place in encoded for _ in ids]
    return transform.decode(source, [token for ids, _ in encoded for token in ids], np.array(weights))


REVERSED = [("une", 2), ("girafe", 3), ("a", 1), ("vu", 1), ("Mary", 0)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mary saw <b>a giraffe</b>", "<b>une girafe</b> a vu Mary"),
        ("<i>Mary</i> <u>saw</u> a <b>giraffe</b>", "une <b>girafe</b> <u>a vu</u> <i>Mary</i>"),
        ('<p>Mary saw <a href="x">a <b>giraffe</b></a></p>', '<p><a href="x">une <b>girafe</b></a> a vu Mary</p>'),
        ("👍 Mary saw a giraffe ❤️", "👍 une girafe a vu Mary ❤️"),
    ],
)
def test_tags_go_around_the_matching_words(transform, text, expected):
    assert decode(transform, text, REVERSED) == expected


def test_a_placeholder_that_is_lost_doubled_or_out_of_turn_is_put_right(transform):
    first, second = transform.vocabulary.word_placeholders[:2]
    text = "Mary saw %s in %p there"
    assert decode(transform, text, [("Mary", 0), ("vu", 1), ("en", 3), (second, 4), (second, 4)]) == "Mary vu %s en %p"
    assert decode(transform, text, [(second, 4), ("vu", 1), (first, 2)]) == "%s vu %p"
    assert decode(transform, "Mary saw %1$s in %2$s", [(second, 4), ("vu", 1), (first, 2)]) == "%2$s vu %1$s"


@pytest.mark.parametrize(("copied", "expected"), [(True, ["Carpenter"]), (False, [])])
def test_a_known_word_with_a_new_capital_is_a_name_where_the_pairs_copy_such_words(learn, copied, expected):
    nouns = [f"{start}{end}" for start in ("bak", "tail", "min", "farm") for end in ("er", "ing", "ery")]
    pairs = [(f"I saw {article} {noun} there.", "Je l'ai vu.") for noun in [*nouns, "carpenter"] for article in "ab"]
    pairs += [(f"I met {noun.title()} there.", f"J'ai vu {noun.title() if copied else 'cela'}.") for noun in nouns]
    transform = learn(*zip(*pairs, strict=True), task="sentences")
    assert spans(transform, "I met Carpenter there.") == expected
