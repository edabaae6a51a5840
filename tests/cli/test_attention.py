import pytest


@pytest.mark.parametrize(("name", "start"), [("m.png", b"\x89PNG"), ("m.SVG", b"<svg"), ("m.html", b"<!doctype")])
def test_prints_the_answer_and_writes_the_format_named(run, reverse_folder, reverse_model, tmp_path, name, start):
    result = run("attention", reverse_folder, "abcd", "-o", tmp_path / name)
    assert result.out.splitlines() == reverse_model.predict(["abcd"])
    assert (tmp_path / name).read_bytes().startswith(start)


def test_another_format_is_refused(run, reverse_folder, tmp_path):
    result = run("attention", reverse_folder, "abcd", "-o", tmp_path / "m.gif")
    assert result.code == 1
    assert ".png or .svg or .html" in result.err


def test_a_file_of_the_model_is_never_replaced(run, reverse_folder):
    before = (reverse_folder / "curve.svg").read_bytes()
    result = run("attention", reverse_folder, "abcd", "-o", reverse_folder / "curve.svg")
    assert (result.code, (reverse_folder / "curve.svg").read_bytes()) == (1, before)
