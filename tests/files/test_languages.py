import pytest

from pairwright.files.languages import english_name, language_code, language_tag, written_form


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("Deutsch", "de"),
        ("zh_TW", "zh-TW"),
        ("PT-br", "pt-BR"),
        ("zh-hant", "zh-Hant"),
        ("zho_Hans_CN", "zh-Hans-CN"),
        ("sr@latin", "sr-Latn"),
        ("sr_RS.UTF-8@latin", "sr-Latn-RS"),
        ("de_DE@euro", "de-DE"),
        ("es_419", "es-419"),
        ("Portuguese (Brazil)", "pt-BR"),
        ("Chinese (Traditional, Taiwan)", "zh-Hant-TW"),
        ("German (draft)", "de"),
        *((name, None) for name in ("src", "run", "Fang", "", "de_text")),
    ],
)
def test_tags_keep_script_and_region(name, tag):
    assert language_tag(name) == tag
    assert language_code(name) == (tag and tag.partition("-")[0])


def test_a_declared_language_may_be_rare():
    names = ["ast_ES", "iw", "ca-valencia", "und", "LANGUAGE", "x-none"]
    assert [language_tag(name, declared=True) for name in names] == ["ast-ES", "he", "ca", None, None, None]


def test_english_names():
    names = [english_name(tag) for tag in ("de", "pt_BR", "zh-Hant", "ast", "my-model", "sounds")]
    assert names == ["German", "Portuguese (Brazil)", "Chinese (Traditional)", "Asturian", "my-model", "sounds"]


def test_a_region_implies_a_script():
    assert written_form("zh-TW") == written_form("zh-Hant") != written_form("zh-CN") == written_form("zh")
    assert written_form("sr") != written_form("sr-Latn-RS")
    assert written_form("pt-BR") == written_form("pt")
