from urllib.error import HTTPError

import pytest
from libretranslatepy import LibreTranslateAPI

FORM = {"content-type": "application/x-www-form-urlencoded"}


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
    plain = {"translatedText": "A", "origin": "network", "doubts": []}
    assert translate(client, q="a") == translate(client, q="a", format=None, alternatives="") == plain
    assert translate(client, q="a", alternatives=2) == plain | {"alternatives": ["A!", "A!!"]}
    assert translate(client, q=["known", "", "known\nodd\nodd"], alternatives=1) == {
        "translatedText": ["KNOWN", "", "KNOWN\nODD\nODD"],
        "alternatives": [["KNOWN!"], [], ["KNOWN!\nODD!\nODD!"]],
        "origin": ["memory", "unchanged", "network"],
        "doubts": [[], [], ["an odd word"]],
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
        {"content": b"q=H\xfcnd&target=en", "headers": FORM},
        {"content": b"q=H%FCnd&target=en", "headers": FORM},
        {"content": b"q=a&target=en" + b"&x" * 30, "headers": FORM},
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


def test_fields_as_curl_sends_them(serve):
    client = serve()
    for path, body in [
        ("/translate", "q=Hünd+好&source=de&target=en&format="),
        ("/translate", "q=H%C3%BCnd%20好&target=en"),
        ("/translate?source=de&target=en", "q=Hünd 好"),
        ("/translate?q=Hünd+好&target=en", ""),
    ]:
        reply = client.post(path, content=body.encode(), headers=FORM if body else {})
        assert reply.json()["translatedText"] == "HÜND 好"


def test_names_and_settings(serve, shouter):
    client = serve(shouter("en", "pt-BR"), max_length=500)
    english, brazilian = {"code": "en", "name": "English"}, {"code": "pt-BR", "name": "Portuguese (Brazil)"}
    assert client.get("/languages").json()[:2] == [english | {"targets": ["pt-BR"]}, brazilian | {"targets": []}]
    settings = client.get("/frontend/settings").json()
    assert (settings["charLimit"], settings["keyRequired"]) == (500, False)
    assert settings["language"] == {"source": english, "target": brazilian}


@pytest.mark.parametrize(
    ("offered", "answered", "refused"),
    [
        ("zh", "zh zh-Hans zh_CN zh_Hans zh-SG", "zh-TW zh_Hant zh-HK zt zh_Hant_HK"),
        ("zh-TW", "zh-TW zh_tw zh-Hant zt", "zh zh-CN zh-Hans"),
        ("sr", "sr sr-Cyrl sr_RS", "sr-Latn sr@latin"),
        ("pt-BR", "pt pb pt_BR", "pt-PT es"),
    ],
)
def test_no_answer_comes_in_another_script_or_region(serve, shouter, offered, answered, refused):
    client = serve(shouter("en", offered))
    codes = (answered + " " + refused).split()
    assert [code for code in codes if "error" in translate(client, q="x", source="en", target=code)] == refused.split()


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
