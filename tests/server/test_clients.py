"""The requests of Weblate and Mastodon, and their rules for choosing codes, as their source has them."""


def weblate_asks(client, texts, source, target):
    return client.post("/translate", json={"api_key": "", "q": texts, "source": source, "target": target})


def weblate_translates(client, text, target):
    """It asks for the longest start of its own code that is listed. None where it offers or gets nothing."""
    listed = {language["code"] for language in client.get("/languages").json()}
    parts = target.split("_")
    codes = ("_".join(parts[:size]) for size in range(len(parts), 0, -1))
    code = next((code for code in ("zh" if code == "zh_Hans" else code for code in codes) if code in listed), None)
    return code and weblate_asks(client, [text], "en", code).json().get("translatedText", [None])[0]


def mastodon_asks(client, texts, source, target):
    return client.post(
        "/translate", json={"q": texts, "source": source, "target": target, "format": "html", "api_key": None}
    )


def test_weblates_settings_check_passes_without_english_to_german(serve, shouter):
    model = shouter("en", "fr")
    client = serve(model)
    assert weblate_asks(client, ["test"], "en", "de").json()["translatedText"] == ["Test"]
    older = client.post("/translate", data={"api_key": "", "q": "test", "source": "en", "target": "de"})
    assert older.json()["translatedText"] == "Test"
    for texts, target in [(["tests"], "de"), (["test", "dog"], "de"), (["test"], "ru")]:
        assert weblate_asks(client, texts, "en", target).status_code == 400
    assert not model.calls
    assert "de" not in {language["code"] for language in client.get("/languages").json()}
    assert weblate_asks(serve(shouter("en", "de")), ["test"], "en", "de").json()["translatedText"] == ["TEST"]


def test_weblate_finds_each_variety_and_never_another(serve, shouter):
    def answers(*offered):
        client = serve({code: shouter("en", code, mark=" " + code) for code in offered})
        asked = ["zh_Hans", "zh_Hant", "zh_Hant_HK", "pt_BR", "pt_PT", "sr", "sr_Latn"]
        return {code: text[2:] for code in asked if (text := weblate_translates(client, "x", code))}

    assert answers("zh-CN", "pt-BR", "sr") == {"zh_Hans": "zh-CN", "pt_BR": "pt-BR", "sr": "sr"}
    assert answers("zh-TW", "sr-Latn") == {"zh_Hant": "zh-TW", "zh_Hant_HK": "zh-TW", "sr_Latn": "sr-Latn"}


def test_mastodon_finds_its_own_codes_and_can_use_all_that_is_listed(serve, shouter):
    client = serve({"a": shouter("en", "zh-Hant"), "b": shouter("zh", "en"), "c": shouter("de", "zh")})
    targets = {language["code"]: language["targets"] for language in client.get("/languages").json()}
    assert targets["en"] == ["zh-Hant", "zh-TW"] and targets["de"] == ["zh-Hans", "zh-CN"]
    assert targets["zh"] == targets["zh-CN"] == ["en"] and targets["zh-TW"] == []
    for source, own in targets.items():
        assert all(mastodon_asks(client, ["x"], source, target).status_code == 200 for target in own)


def test_a_post_of_mastodon(serve, shouter):
    mention = (
        '<span class="h-card" translate="no"><a href="https://social.example/@anna" class="u-url mention">'
        "@<span>anna</span></a></span>"
    )
    emoji = '<span translate="no">:blobcat:</span>'
    hashtag = '<a href="https://social.example/tags/hund" class="mention hashtag" rel="tag">#<span>hund</span></a>'
    post = f"<p>{mention} {{}} {emoji} {{}}<br />{{}} {hashtag}</p><p>{{}}</p>"
    model = shouter("de", "en")
    texts = [post.format("ein Hund", "rennt", "wie geht&#39;s", "a &amp; b"), "Achtung &lt;3", ""]
    reply = mastodon_asks(serve(model), texts, "auto", "en").json()
    assert reply["translatedText"] == [post.format("EIN HUND", "RENNT", "WIE GEHT'S", "A &amp; B"), "ACHTUNG &lt;3", ""]
    assert reply["detectedLanguage"][2]["language"] == "de"
    assert model.calls == [
        ['<x id="1"/> ein Hund <x id="2"/> rennt', """wie geht's <x id="1"/>""", "a & b", "Achtung <3"]
    ]


def test_mentions_and_addresses_of_a_post_from_another_server_stay(serve, shouter):
    mention = '<span class="h-card"><a href="https://social.example/@anna">@<span>anna</span></a></span>'
    address = '<a href="https://example.org/hund"><span class="invisible">https://</span>example.org/hund</a>'
    post = f'<p>{{}} {mention} {address} <a href="/">{{}}</a></p>'
    reply = mastodon_asks(serve(shouter("de", "en")), [post.format("für", "#1 ist gut")], "de", "en").json()
    assert reply["translatedText"] == [post.format("FÜR", "#1 IST GUT")]
