from urllib.error import HTTPError

import pytest
from hypothesis import given
from hypothesis import strategies as st
from libretranslatepy import LibreTranslateAPI

from pairwright.answers import Answer
from pairwright.server.libretranslate import Document


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def translate(client, **fields):
    return client.post("/translate", json={"source": "de", "target": "en"} | fields).json()


def test_the_real_client_with_a_real_model(serve, reverse_model):
    client = LibreTranslateAPI(serve(reverse_model, languages=["de:en"]).url)
    assert client.translate("abcd\nhgf", "de", "en") == "\n".join(reverse_model.predict(["abcd", "hgf"]))


def test_the_real_client(serve, shouter):
    models = {"a": shouter("de", "en"), "b": shouter("de", "fr", mark="fr")}
    client = LibreTranslateAPI(serve(models).url, api_key="ignored")
    assert client.translate("schön & 好 + 1%", "de", "en") == "SCHÖN & 好 + 1%"
    assert client.translate("x", "auto", "fr") == "Xfr"
    assert client.translate("", "de", "en") == ""
    targets = {language["code"]: language["targets"] for language in client.languages()}
    assert targets == {"de": ["en", "fr"], "en": [], "fr": []}
    with pytest.raises(HTTPError) as refusal:
        client.translate("x", "en", "de")
    with refusal.value as reply:
        assert reply.code == 400 and b"de to en, de to fr" in reply.read()


def test_replies_are_shaped_like_q(serve):
    client = serve()
    assert translate(client, q="a") == {"translatedText": "A"}
    assert translate(client, q="a", alternatives=2) == {"translatedText": "A", "alternatives": ["A!", "A!!"]}
    assert translate(client, q=["a", "", "b\nc"], alternatives=1) == {
        "translatedText": ["A", "", "B\nC"],
        "alternatives": [["A!"], [], ["B!\nC!"]],
    }
    assert translate(client, q=["a"], source="auto")["detectedLanguage"] == [{"language": "de", "confidence": 0}]
    assert client.get("/health").json() == {"status": "ok"}


def test_forms(serve):
    client, fields = serve(), {"q": "é", "target": "en", "alternatives": "1"}
    multipart = {name: (None, value) for name, value in fields.items()}
    assert client.post("/translate", files=multipart).json()["alternatives"] == ["É!"]
    assert client.post("/translate", data=fields).json()["alternatives"] == ["É!"]
    for bad in (
        {"data": {"target": "en"}},
        {"data": fields | {"q": ["a", "b"]}},
        {"data": fields | {"format": "pdf"}},
        {"files": {"q": ("a.txt", b"a")}},
        {"content": b"junk", "headers": {"content-type": "multipart/form-data; boundary=x"}},
    ):
        reply = client.post("/translate", **bad)
        assert reply.status_code == 400 and reply.json()["error"]


def test_lines_count_as_texts(serve):
    client = serve(max_items=2)
    assert "--max-items" in translate(client, q="a\nb\nc")["error"]
    assert "--max-items" in translate(client, q=["", "", ""])["error"]


def test_html_keeps_its_markup_and_answers_stay_text(serve):
    markup = '<p title="a > b">{} <b>{}</b></p>\n<!-- note --><script>if (a<b) c()</script>'
    reply = translate(serve(), q=markup.format("one\n &lt;script&gt;", "1 < 2 &amp; x"), format="html")
    assert reply["translatedText"] == markup.format("ONE &lt;SCRIPT&gt;", "1 &lt; 2 &amp; X")


@given(st.text("ab \t\r\n\u2028"))
def test_a_copying_model_returns_any_text_unchanged(text):
    document = Document(text, is_html=False)
    assert not any("\n" in line or not line.strip() for line in document.inputs)
    assert document.versions([Answer(line, 0, 1)] for line in document.inputs) == [text]


def test_choosing_by_languages(serve, shouter):
    languages = {"a": ("de", "en"), "b": ("fr", "en"), "c": ("en", "pt"), "d": ("en", "pt-BR"), "e": (), "f": ()}
    models = {name: shouter(*pair, mark=name) for name, pair in (languages | {"g": ("de", "en")}).items()}
    client = serve(models, languages=["f=nl:it"])
    for source, target, name in [
        ("de", "en", "a"),
        ("FR", "en-GB", "b"),
        ("en", "pt", "c"),
        ("en", "pt_br", "d"),
        ("und", "e", "e"),
        ("auto", "it", "f"),
        ("de", "g", "g"),
    ]:
        assert translate(client, q="x", source=source, target=target)["translatedText"] == "X" + name
    assert "does not detect" in translate(client, q="x", source="auto")["error"]
    assert "No model translates" in translate(client, q="x", source="es", target="ru")["error"]


def test_a_lone_model_of_unknown_languages_answers_for_any(serve, shouter):
    client = serve({"names": shouter()})
    assert LibreTranslateAPI(client.url).translate("x") == "X"
    assert client.get("/languages").json()[0] == {"code": "und", "name": "Undetermined", "targets": ["names"]}
