"""LibreTranslate's protocol, which many translation tools and plug-ins speak."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from pairwright.answers import Answer
from pairwright.server.batcher import Batcher, Search
from pairwright.server.catalogue import UNDETERMINED, Catalogue
from pairwright.server.messages import FORMS, JSON, documented, parse, reply, too_much
from pairwright.server.options import ServeOptions

LINE_BREAKS = re.compile(r"(\r?\n)")
# Comments, scripts, styles and tags. No branch scans the same text twice, so unclosed markup takes linear time.
MARKUP = re.compile(
    r"""(<!--.*?(?:-->|\Z)|<script\b.*?(?:</script>|\Z)|<style\b.*?(?:</style>|\Z)"""
    r"""|<[a-z/!?](?:"[^"<]*"|'[^'<]*'|[^<>])*+>)""",
    re.DOTALL | re.IGNORECASE,
)


class Translate(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"q": "Ein Hund rennt.", "source": "de", "target": "en"}]}
    )

    q: str | Annotated[list[str], Field(fail_fast=True)] = Field(
        description="A text, or in JSON a list of texts. Line breaks are kept."
    )
    source: str = Field("auto", description="A code from /languages, or auto where the target settles the model.")
    target: str = Field(description="A code from /languages, or a model's name.")
    format: Literal["text", "html"] = Field("text", description="With html, only the text between tags changes.")
    alternatives: int = Field(0, ge=0, description="Most further translations to give.")
    api_key: str | None = Field(None, description="Ignored.")


class Translation(BaseModel):
    translatedText: str | list[str] = Field(description="Shaped like q.")
    alternatives: list[str] | list[list[str]] = Field([], description="On request. The best is left out.")
    detectedLanguage: dict[str, Any] | list[dict[str, Any]] = Field(
        {}, description="With source auto: the model's source language, at confidence 0 since nothing is detected."
    )


@dataclass
class Language:
    code: str
    name: str
    targets: list[str]


class Document:
    """A text cut into what the model answers, and the line breaks, margins and markup that stay as they are."""

    def __init__(self, text: str, is_html: bool) -> None:
        self.is_html = is_html
        self.inputs: list[str] = []
        kept: list[list[str]] = [[]]  # before each input, and after the last
        for index, part in enumerate((MARKUP if is_html else LINE_BREAKS).split(text)):
            content = " ".join(html.unescape(part).split()) if is_html else part.strip()
            if index % 2 or not content:
                kept[-1].append(part)
            else:
                self.inputs.append(content)
                kept[-1].append(part[: len(part) - len(part.lstrip())])
                kept.append([part[len(part.rstrip()) :]])
        self.kept = ["".join(parts) for parts in kept]

    def versions(self, answers: Iterator[list[Answer]]) -> list[str]:
        """Whole translations, best first: version k has the kth answer of each input that has so many."""
        own = [next(answers) for _ in self.inputs]
        versions = []
        for rank in range(max(map(len, own), default=1)):
            outputs = [choices[rank if rank < len(choices) else 0].text for choices in own]
            if self.is_html:
                outputs = [html.escape(output, quote=False) for output in outputs]
            versions.append("".join(kept + output for kept, output in zip(self.kept, [*outputs, ""], strict=True)))
        return versions


def add_routes(app: FastAPI, catalogue: Catalogue, batcher: Batcher, options: ServeOptions) -> None:
    @app.post("/translate", response_model=Translation, tags=["LibreTranslate"], **documented(Translate, JSON, *FORMS))
    async def translate(request: Request) -> Response:
        """Translate a text or a list of texts."""
        asked = await parse(request, Translate, options.max_body, forms=True)
        entry = catalogue.by_languages(asked.source, asked.target)
        texts = [asked.q] if isinstance(asked.q, str) else asked.q
        is_html = asked.format == "html"
        # Counted before the texts are cut up, which holds up every other request while it lasts.
        parts = len(texts) + "".join(texts).count("<" if is_html else "\n")
        if parts > options.max_items:
            raise too_much("Lines or tags in the request", parts, options.max_items, "--max-items")
        documents = [Document(text, is_html) for text in texts]
        inputs = [line for document in documents for line in document.inputs]
        search = Search(catalogue.models[entry.name], nbest=asked.alternatives + 1)
        answers = iter(await batcher.answer(search, inputs, request.is_disconnected))
        versions = [document.versions(answers) for document in documents]
        fields: dict[str, list[Any]] = {"translatedText": [best for best, *_ in versions]}
        if asked.alternatives:
            fields["alternatives"] = [others for _, *others in versions]
        if asked.source == "auto":
            fields["detectedLanguage"] = [{"language": entry.codes[0], "confidence": 0}] * len(texts)
        return reply({name: values[0] for name, values in fields.items()} if isinstance(asked.q, str) else fields)

    @app.get("/languages", tags=["LibreTranslate"])
    async def languages() -> list[Language]:
        """List each language with those it can be translated to."""
        pairs = dict.fromkeys(entry.codes for entry in catalogue.entries)
        codes = dict.fromkeys(code for pair in pairs for code in pair)
        return [Language(code, _name(code), [target for source, target in pairs if source == code]) for code in codes]

    @app.get("/health", tags=["LibreTranslate"])
    async def health() -> dict[str, str]:
        """Say that the server is up."""
        return {"status": "ok"}


def _name(code: str) -> str:
    return "Undetermined" if code == UNDETERMINED else code
