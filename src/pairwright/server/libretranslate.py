"""LibreTranslate's protocol, which many translation tools and plug-ins speak."""

import html
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, Field, model_validator

from pairwright.answers import Origin
from pairwright.files.languages import english_name
from pairwright.server.batcher import Batcher, Search
from pairwright.server.catalogue import Catalogue
from pairwright.server.documents import Translated, read_html, read_text
from pairwright.server.languages import UNDETERMINED, fit, spellings, weblate_spellings
from pairwright.server.messages import FORMS, JSON, departure, documented, parse, reply, too_much
from pairwright.server.options import ServeOptions

# Weblate accepts a server only if it translates "test" from English to German. That one word needs no model.
SETTINGS_CHECK = (["test"], "en", "de")
SETTINGS_CHECK_REPLY = Translated(["Test"], "glossary", ["no model here translates English to German"])


class Translate(BaseModel):
    q: str | Annotated[list[str], Field(fail_fast=True)] = Field(
        description="A text, or in JSON a list of texts. Line breaks are kept."
    )
    source: str = Field("auto", description="A code from /languages, or auto where the target settles the model.")
    target: str = Field(description="A code from /languages, or a model's name.")
    format: Literal["text", "html"] = Field("text", description="With html, the markup is kept.")
    alternatives: int = Field(0, ge=0, description="Most further translations to give.")
    api_key: str | None = Field(None, description="Ignored.")

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if name == "q" or value not in (None, "")}


class Translation(BaseModel):
    translatedText: str | list[str] = Field(description="Shaped like q.")
    origin: Origin | list[Origin] = Field(description="Where each translation's least sure part comes from.")
    doubts: list[str] | list[list[str]] = Field(description="For each translation, short reasons to check it.")
    alternatives: list[str] | list[list[str]] = Field([], description="On request. The best is left out.")
    detectedLanguage: dict[str, Any] | list[dict[str, Any]] = Field(
        {}, description="With source auto: the model's source language, at confidence 0 since nothing is detected."
    )


@dataclass
class Language:
    code: str
    name: str
    targets: list[str]


def add_routes(app: FastAPI, catalogue: Catalogue, batcher: Batcher, options: ServeOptions) -> None:
    listed = _languages(catalogue)
    first = catalogue.entries[0]
    example = {"q": first.example(), "source": first.codes[0], "target": first.codes[1]}
    description = documented(Translate, example, JSON, *FORMS)

    @app.post("/translate", response_model=Translation, tags=["LibreTranslate"], **description)
    async def translate(request: Request) -> Response:
        """Translate a text or a list of texts."""
        asked = await parse(request, Translate, options.max_body, forms=True)
        texts = [asked.q] if isinstance(asked.q, str) else asked.q
        if (texts, asked.source, asked.target) == SETTINGS_CHECK and not catalogue.fitting("en", "de"):
            return _reply(asked, [SETTINGS_CHECK_REPLY], "en")
        entry = catalogue.by_languages(asked.source, asked.target)
        # Counted before the texts are cut up, which holds up every other request while it lasts.
        joined = "".join(texts)
        parts = len(texts) + (html.unescape(joined).count("<") if asked.format == "html" else joined.count("\n"))
        if parts > options.max_items:
            raise too_much("Lines or tags in the request", parts, options.max_items, "--max-items")
        if asked.format == "html":
            documents = [read_html(text, inline_tags=entry.task == "sentences") for text in texts]
        else:
            documents = [read_text(text) for text in texts]
        inputs = [line for document in documents for line in document.inputs]
        search = Search(catalogue.models[entry.name], nbest=asked.alternatives + 1)
        with departure(request) as client_left:
            answers = iter(await batcher.answer(search, inputs, client_left))
        return _reply(asked, [document.translate(answers) for document in documents], entry.codes[0])

    @app.get("/languages", tags=["LibreTranslate"])
    async def languages() -> list[Language]:
        """List each language with those it can be translated to."""
        return listed

    @app.get("/frontend/settings", tags=["LibreTranslate"])
    async def settings() -> dict[str, Any]:
        """Give the limit on a text's length and the first model's languages, as apps ask on starting."""
        source, target = (spellings(code)[0] for code in first.codes)
        names = {language.code: language.name for language in listed}
        return {
            "charLimit": options.max_length,
            "frontendTimeout": 500,  # milliseconds to wait after a key press
            "apiKeys": False,
            "keyRequired": False,
            "suggestions": False,
            "filesTranslation": False,
            "supportedFilesFormat": [],
            "language": {
                "source": {"code": source, "name": names[source]},
                "target": {"code": target, "name": names[target]},
            },
        }

    @app.get("/health", tags=["LibreTranslate"])
    async def health() -> dict[str, str]:
        """Say that the server is up."""
        return {"status": "ok"}


def _reply(asked: Translate, translations: list[Translated], source: str) -> Response:
    fields: dict[str, list[Any]] = {
        "translatedText": [translation.versions[0] for translation in translations],
        "origin": [translation.origin for translation in translations],
        "doubts": [translation.doubts for translation in translations],
    }
    if asked.alternatives:
        fields["alternatives"] = [translation.versions[1:] for translation in translations]
    if asked.source == "auto":
        fields["detectedLanguage"] = [{"language": source, "confidence": 0}] * len(translations)
    return reply({name: values[0] for name, values in fields.items()} if isinstance(asked.q, str) else fields)


def _languages(catalogue: Catalogue) -> list[Language]:
    """Clients offer only what is listed, each in its own spelling."""
    names = {UNDETERMINED: "Undetermined"} | {
        entry.name: entry.name for entry in catalogue.entries if not entry.target_language
    }
    offered = [spelling for entry in catalogue.entries for code in entry.codes for spelling in spellings(code)]
    for_weblate = [spelling for code in offered if code not in names for spelling in weblate_spellings(code)]
    languages = []
    for code in dict.fromkeys(offered + for_weblate):
        pairs = (entry.codes for entry in catalogue.entries)
        targets = [spelling for source, target in pairs if fit(code, source) for spelling in spellings(target)]
        languages.append(Language(code, names.get(code) or english_name(code) or code, list(dict.fromkeys(targets))))
    return languages
