import pytest

from pairwright.text.accelerators import take_accelerator, with_accelerator, without_accelerator


@pytest.mark.parametrize(
    ("text", "label", "accelerator"),
    [
        ("&Open", "Open", "&O"),
        ("E&xit", "Exit", "&x"),
        ("Save _As...", "Save As...", "_A"),
        ("_Öffnen", "Öffnen", "_Ö"),
    ],
)
def test_a_labels_mark_is_taken_out(text, label, accelerator):
    assert take_accelerator(text) == (label, accelerator)


@pytest.mark.parametrize(
    "text",
    [
        *("R&D costs", "Tom & Jerry", "Drag && drop", "Fish &amp; chips", "See https://a.org/?a=1&b=2", "&A or &B"),
        *("Cannot find _start", "Set max_size", "_exit failed", "_Very_ good", "rock&roll", "Use `a&b` here"),
        "They played rock&roll at the beach for most of that long night.",
    ],
)
def test_other_ampersands_and_underscores_are_text(text):
    assert take_accelerator(text) == (text, "")


@pytest.mark.parametrize(
    ("output", "accelerator", "marked"),
    [
        ("Zweig löschen", "&D", "&Zweig löschen"),
        ("Datei als Anhang", "_N", "Datei als A_nhang"),
        ("Datei als Bild", "_A", "Datei _als Bild"),
        ("%s <b>senden</b>", "&s", "%s <b>&senden</b>"),
        ("另存为...", "&a", "另存为(&A)..."),
    ],
)
def test_the_mark_goes_before_a_letter_of_the_words(output, accelerator, marked):
    assert with_accelerator(output, accelerator) == marked
    assert without_accelerator(marked, accelerator) == output
