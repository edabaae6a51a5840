"""Language names and codes, as they appear in headers and file names."""

import re

# The ISO 639-1 code where there is one, then three-letter codes and names.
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
# A script, a region or both (zh-Hans-CN, es_419), or any remark in brackets.
_VARIETY = re.compile(r"([-_](latn|cyrl|arab|deva|hans|hant))?([-_]([a-z]{2}|\d{3}))?$| ?\([^()]*\)$")


def language_code(name: str) -> str | None:
    """`de` for German, deu, Deutsch, de-AT or German (Austria); None for what names no language."""
    return _CODES.get(_VARIETY.sub("", name.strip().lower())) if len(name) < 50 else None
