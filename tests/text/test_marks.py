import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairwright.config import TrainOptions
from pairwright.text.learn import Side, grow, learn_vocabulary
from pairwright.text.marks import NAME_MARKS, NUMBER_MARKS, learn_marks
from pairwright.text.segments import segment

NAMES = [f"{first}{second}ndo" for first in "BDKLM" for second in "aeiou"]
PAIRS = [(f"{name} saw a giraffe there.", f"{name} a vu une girafe.") for name in NAMES]
PAIRS += [(f"Then Mary saw {count} in Scotland.", f"Puis Mary en a vu {count} en Écosse.") for count in range(12)]


def sides(pairs):
    return [Side(texts, set("".join(texts)), lambda texts=texts: texts) for texts in zip(*pairs, strict=True)]


VOCABULARY = learn_vocabulary(*sides(PAIRS), TrainOptions())


def names_in(text, vocabulary=VOCABULARY):
    return list(filter(None, vocabulary.encode_source(text).marked.values()))


def test_names_are_the_capitalised_words_that_are_new_or_were_rare_and_copied():
    assert names_in("Giraffe SAW Mary, Bando and Wojciech's zebra in Scotland with Bando.") == ["Bando", "Wojciech"]
    assert names_in(unicodedata.normalize("NFD", "Then Éloïse")) == ["Éloïse"]


@pytest.mark.parametrize(
    "unit",
    [
        *("Jean-Baptiste", "O'Brien", "Maryam", "-273", "$19.99", "1,234,567", "0.75", "14/03/1987", "2024-11-05"),
        *("XK-4821-B", "AB1234CD", "saw@giraffe.there", "www.example.com", "https://example.com/a?b=1"),
    ],
)
def test_one_mark_stands_for_all_of_a_name_number_code_or_address(unit):
    assert names_in(f"Then {unit}, a 20-year-old, saw {unit}'s 3rd at 7:30.") == [unit]


def test_capitals_that_are_not_copied_mark_no_names():
    nouns = [(f"Er sah den {name} dort.", f"He saw the {name[::-1].lower()} there.") for name in NAMES]
    assert learn_marks(*zip(*nouns, strict=True)) == ("", set())
    assert names_in("Wojciech", grow(VOCABULARY, *sides(nouns))) == []


def test_long_numbers_get_marks_unless_they_are_familiar_or_the_task_rewords_them():
    years = [(f"It was {year} in 2020.", f"C'était {year} en 2020.") for year in range(1900, 1912)]
    vocabulary = learn_vocabulary(*sides(years), TrainOptions())
    assert vocabulary.marks == NUMBER_MARKS
    assert names_in("Wojciech had 12 of 48213 in 2020 and 1901.", vocabulary) == ["48213", "1901"]
    spoken = [(source, f"It was nineteen {'oh ' * index}in twenty twenty.") for index, (source, _) in enumerate(years)]
    assert learn_vocabulary(*sides(spoken), TrainOptions()).marks == ""


def test_fine_tuning_adds_the_words_that_it_teaches():
    grown = grow(VOCABULARY, *sides([(f"{a} zebra in Wales.", "un zèbre au pays de Galles.") for a in ("a", "one")]))
    assert names_in("Zebra Wales Scotland Wojciech", grown) == ["Wojciech"]


@given(
    st.lists(
        st.sampled_from([*NAMES[:7], "saw", "d'Anna", "Иван", "ж", "Mary.", "4,096", NAME_MARKS[1]]),
        min_size=1,
        max_size=60,
    )
)
def test_an_output_that_copies_every_token_spells_the_input(words):
    text, vocabulary = " ".join(words), replace(VOCABULARY, longest_source=20, whole_inputs=True)
    pieces = [piece for part in segment(text, vocabulary) for piece in part.spell(vocabulary.target, part.ids)]
    assert vocabulary.target.join(pieces) == text
