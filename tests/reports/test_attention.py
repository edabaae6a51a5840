import io
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from pairwright.answers import AttentionMap
from pairwright.errors import PairwrightError
from pairwright.reports import AttentionPicture, attention_map, fonts
from pairwright.reports.attention import BRACKET, INK, label, split_words

# Matplotlib warns when it draws an empty box.
pytestmark = pytest.mark.filterwarnings("error:Glyph")


def picture(source, target=("x",), weights=None):
    weights = weights or [[1 / len(source)] * len(source) for _ in target]
    return AttentionPicture(" ".join(source), " ".join(target), AttentionMap(list(source), list(target), weights))


def test_svg_puts_each_weight_at_its_source_column_and_output_row():
    svg = ElementTree.fromstring(picture("abc", "xy", [[0, 0, 1], [0.25, 0.75, 0]]).svg())
    cells = {cell[0].text: cell for cell in svg.findall("{*}rect") if len(cell)}
    assert list(cells) == ["c → x: 1.00", "a → y: 0.25", "b → y: 0.75"]
    (cx, cy), (ax, ay), (bx, by) = ((float(cell.get("x")), float(cell.get("y"))) for cell in cells.values())
    assert ax < bx < cx
    assert cy < ay == by
    assert [float(cell.get("fill-opacity")) for cell in cells.values()] == [1, 0.25, 0.75]


def test_png_puts_the_first_output_on_top():
    image = Image.open(io.BytesIO(picture("ab", "xy", [[0, 1], [1, 0]]).png())).convert("RGB")
    ink = tuple(bytes.fromhex(INK[1:]))
    inked = [(x, y) for y in range(image.height) for x in range(image.width) if image.getpixel((x, y)) == ink]
    row_starts = [min(x for x, y in inked if y == inked[n * len(inked) // 4][1]) for n in (1, 3)]
    assert row_starts[0] > row_starts[1]


@pytest.mark.parametrize(
    ("tokens", "words"),
    [
        ([" Ein", " Schnee", "mo", "bil", " f", "ährt", ".", "⟨end⟩"], [range(1, 4), range(4, 6)]),
        (["V", "PST", " (", "T", "-", "Shirt", ")", " da", "⟨end⟩"], [range(3, 6)]),
        ([" 我", "喜欢", "狗", "。", "⟨end⟩"], []),
        ([*"ab cd", "⟨end⟩"], []),
    ],
)
def test_pieces_of_one_word_are_found(tokens, words):
    assert split_words(tokens) == words


def test_pieces_of_one_word_are_joined_by_a_bar():
    split, whole = picture([" Schnee", "mobil"], [" snow", "mobile"]), picture([" Schnee", " fällt"])
    bars = ElementTree.fromstring(split.svg()).findall(".//{*}path/{*}title")
    assert [bar.text for bar in bars] == ["Schneemobil", "snowmobile"]
    colours = [Image.open(io.BytesIO(it.png())).convert("RGB").getcolors(10**6) for it in (split, whole)]
    assert [tuple(bytes.fromhex(BRACKET[1:])) in dict(map(reversed, found)) for found in colours] == [True, False]


def test_markup_and_mathematics_stay_text():
    tokens = ["<script>", "$x$", r"$\nonsense{$"]
    drawn = picture(tokens, tokens)
    labels = [text.text for text in ElementTree.fromstring(drawn._repr_html_()).findall(".//{*}text")]
    assert [labels.count(token) for token in tokens] == [2, 2, 2]
    assert "<script>" not in drawn.html()
    assert drawn.png().startswith(b"\x89PNG")  # read as mathematics, the last token would raise


def test_a_missing_font_is_named_and_leaves_no_empty_box(monkeypatch, caplog):
    monkeypatch.setattr(fonts, "_system_fonts", list)
    drawn = picture(["狗", "كلب", "ʃɔ̃"])
    assert fonts.find_fonts("狗كلبʃɔ̃").missing == {"狗"}
    drawn.png()
    assert "U+72D7" in caplog.text
    assert "no font installed" in drawn.svg()


def test_an_installed_font_is_found_and_a_damaged_one_passed_over(monkeypatch, tmp_path, caplog):
    import matplotlib

    (tmp_path / "bad.ttf").write_bytes(b"not a font")
    stix = f"{matplotlib.get_data_path()}/fonts/ttf/STIXGeneral.ttf"
    monkeypatch.setattr(fonts, "_system_fonts", lambda: [str(tmp_path / "bad.ttf"), stix])
    assert fonts.find_fonts("aの") == (["DejaVu Sans", "STIXGeneral"], set())
    picture(["aの"]).png()
    assert not caplog.text


def test_tokens_that_cannot_be_seen_alone_get_a_visible_form():
    assert [*map(label, [" ", "\u0301", "\u200c", "\x00", " dog"])] == ["␣", "◌\u0301", "U+200C", "␀", "dog"]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.text(st.characters(max_codepoint=127)), min_size=1, max_size=4))
def test_any_tokens_give_well_formed_svg(tokens):
    assert len(ElementTree.fromstring(picture(tokens).svg()).findall("{*}rect/{*}title")) == len(tokens)


@pytest.mark.parametrize(
    ("has_attention", "text", "cause"), [(False, "a", "no attention"), (True, " ", "empty"), (True, "a" * 6000, "long")]
)
def test_what_cannot_be_drawn_is_refused_before_any_search(has_attention, text, cause):
    with pytest.raises(PairwrightError, match=cause):
        attention_map(SimpleNamespace(has_attention=has_attention), text)
