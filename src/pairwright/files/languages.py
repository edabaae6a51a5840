"""Language names and codes, as they appear in headers and file names, and their BCP 47 tags."""

import re

# The ISO 639-1 code where there is one, then three-letter codes and names. This is a choice, since a heading is guessed
# from it: in Babel's full lists `src` is Sardinian, `run` Rundi and `Fang` a language.
_NAMED = """
af afr afrikaans, am amh amharic, ar ara arabic العربية, as asm assamese, az aze azerbaijani, ba bak bashkir,
be bel belarusian, bg bul bulgarian български, bn ben bengali bangla, bo bod tibetan, br bre breton, bs bos bosnian,
ca cat catalan català, cs ces cze czech čeština, cy cym welsh cymraeg, da dan danish dansk,
de deu ger german deutsch allemand alemán tedesco, el ell gre greek ελληνικά,
en eng english englisch anglais inglés inglese inglês engels английский 英语 英文 英語, eo epo esperanto,
es spa spanish español spanisch espagnol, et est estonian eesti, eu eus basque euskara, fa fas pes persian farsi فارسی,
fi fin finnish suomi, fo fao faroese, fr fra fre french français francais französisch francés francese, fy fry frisian,
ga gle irish gaeilge, gd gla gaelic, gl glg galician galego, gn grn guarani, gu guj gujarati, ha hau hausa,
he heb hebrew עברית, hi hin hindi हिन्दी हिंदी, hr hrv croatian hrvatski, ht hat haitian, hu hun hungarian magyar,
hy hye armenian, id ind indonesian, ig ibo igbo, is isl icelandic íslenska, it ita italian italiano italienisch italien,
iu iku inuktitut, ja jpn jp japanese 日本語, jv jav javanese, ka kat georgian, kk kaz kazakh, km khm khmer,
kn kan kannada, ko kor korean 한국어, ku kur kurdish, ky kir kyrgyz, la lat latin, lb ltz luxembourgish,
lg lug luganda, ln lin lingala, lo lao, lt lit lithuanian, lv lav latvian, mg mlg malagasy,
mi mri maori māori, mk mkd macedonian, ml mal malayalam, mn mon mongolian, mr mar marathi,
ms msa malay, mt mlt maltese, my mya burmese, nb nob bokmål, ne nep nepali,
nl nld dut dutch nederlands, nn nno nynorsk, no nor norwegian norsk, nv nav navajo, oc oci occitan, om orm oromo,
or ori odia, pa pan punjabi, pl pol polish polski, ps pus pashto, pt por portuguese português, qu que quechua,
ro ron rum romanian română, ru rus russian русский russisch russe, rw kin kinyarwanda, sa san sanskrit, sd snd sindhi,
si sin sinhala, sk slk slovak, sl slv slovenian slovene, sn sna shona, so som somali, sq sqi albanian, sr srp serbian,
st sot sesotho, su sundanese, sv swe swedish svenska, sw swa swahili kiswahili, ta tam tamil, te tel telugu,
tg tgk tajik, th tha thai ไทย, ti tir tigrinya, tk tuk turkmen, tl tgl tagalog filipino, tn tsn tswana,
tr tur turkish türkçe, tt tat tatar, ug uig uyghur, uk ukr ukrainian українська, ur urd urdu, uz uzb uzbek,
vi vie vietnamese, wo wol wolof, xh xho xhosa, yi yid yiddish, yo yor yoruba, zh zho chi cmn chinese mandarin 中文 汉语,
zu zul zulu, yue cantonese, ceb cebuano, haw hawaiian, kab kabyle, chr cherokee, hmn hmong
"""
_OTHER_CODES = """
aa ab ae ak an av ay bi bm ce ch co cr cu cv dv dz ee ff fj gv ho hz ia ie ii ik io kg ki kj kl kr ks kv kw li lu mh na
nd ng nr ny oj os pi rm rn sc se sg sm ss to ts tw ty ve vo wa za
"""
_CODES = {name: entry.split()[0] for entry in _NAMED.split(",") + _OTHER_CODES.split() for name in entry.split()}
_SCRIPTS = "latn|cyrl|arab|deva|hans|hant|guru|mong"
# As in BCP 47 (zh-Hans-CN), a POSIX locale (sr_RS.UTF-8@latin), or a heading (Portuguese (Brazil)).
_NAME = re.compile(
    rf"(?P<language>.*?)([-_](?P<script>{_SCRIPTS}))?([-_](?P<region>[a-z]{{2}}|\d{{3}}))?"
    r"(\.(utf|iso)[\d-]+)?(@(?P<modifier>[a-z]+)| ?\((?P<remark>[^()]*)\))?"
)
_SCRIPT_NAMES = {"latin": "latn", "cyrillic": "cyrl", "devanagari": "deva", "simplified": "hans", "traditional": "hant"}
_ANY_CODE = re.compile(r"(?!und|mul|zxx)[a-z]{2,3}(?=$|[-_](valencia|\d|[a-z]{1,2}[-_]))")
_FORMER_CODES = {"iw": "he", "in": "id", "ji": "yi"}


def _parts(name: str) -> re.Match[str] | None:
    return _NAME.fullmatch(name.strip().lower()) if len(name) < 50 else None


def language_code(name: str) -> str | None:
    """`de` for German, deu, Deutsch, de-AT or German (Austria); None for what names no language."""
    parts = _parts(name)
    return _CODES.get(parts["language"]) if parts else None


def language_tag(name: str, *, declared: bool = False) -> str | None:
    """As `language_code`, with the script and region: `pt-BR` for pt_br, `sr-Latn` for sr@latin.

    A name that is `declared` to be a language, as in a catalogue's header, may have any code of two or three letters.
    """
    parts = _parts(name)
    if not parts:
        return None
    language = _CODES.get(parts["language"])
    if declared and not language and (code := _ANY_CODE.match(parts["language"])):
        language = _FORMER_CODES.get(code[0], code[0])
    if not language:
        return None
    script, region = parts["script"], parts["region"]
    for remark in re.findall(r"\w[^,]*", parts["modifier"] or parts["remark"] or ""):
        if remark in _SCRIPT_NAMES:
            script = _SCRIPT_NAMES[remark]
        else:
            region = region or _region_named(remark)
    return "-".join(filter(None, [language, script and script.title(), region and region.upper()]))


def _region_named(name: str) -> str | None:
    from babel import Locale

    regions = Locale("en").territories
    return next((code for code, known in regions.items() if name in (known.lower(), code.lower())), None)


def english_name(tag: str) -> str:
    """`Portuguese (Brazil)` for pt-BR. A tag that is not known is its own name."""
    from babel import Locale

    english = Locale("en")
    language, *varieties = (language_tag(tag, declared=True) or "").split("-")
    if language not in english.languages:
        return tag
    details = [english.scripts.get(part) or english.territories.get(part) or part for part in varieties]
    name = english.languages[language]
    return f"{name} ({', '.join(details)})" if details else name


def written_form(tag: str) -> tuple[str, str]:
    """The language and the script that a tag has or implies: zh-TW and zh-Hant are one form, and zh-CN another."""
    from babel.core import get_global

    language, *varieties = tag.split("-")
    language = {"no": "nb", "tl": "fil"}.get(language, language)
    usual = get_global("likely_subtags")
    implied = usual.get("_".join([language, *varieties[-1:]])) or usual.get(language, "")
    return language, next((part for part in varieties + implied.split("_") if len(part) == 4), "")
