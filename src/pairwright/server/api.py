"""The JSON API."""

from dataclasses import dataclass

from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from pairwright.answers import Answer
from pairwright.config import DEFAULT_BEAM
from pairwright.server.batcher import Batcher, Search
from pairwright.server.catalogue import Catalogue, Entry
from pairwright.server.messages import JSON, departure, documented, parse, reply
from pairwright.server.options import ServeOptions


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    texts: list[str] = Field(fail_fast=True, description="Inputs. For a model with tags: source, a tab, the tags.")
    model: str | None = Field(None, description="A name from /models; needed when there are several.")
    nbest: int = Field(1, ge=1, description="Most answers for each text.")
    beam: int | None = Field(None, ge=1, description=f"Beam width: {DEFAULT_BEAM} unless given, and at least nbest.")
    attention: bool = Field(False, description="Whether to add each answer's alignment and attention map.")
    strict: bool = Field(True, description="If false, a text that the model refuses gets an empty answer and a doubt.")


@dataclass
class Prediction:
    """`answers[i]` holds the answers for `texts[i]`, best first."""

    model: str
    answers: list[list[Answer]]


@dataclass
class Offer:
    models: list[Entry]
    limits: dict[str, int]


def add_routes(app: FastAPI, catalogue: Catalogue, batcher: Batcher, options: ServeOptions) -> None:
    first = catalogue.entries[0]
    example = {"model": first.name, "texts": [first.example()], "nbest": min(2, options.max_nbest)}

    @app.post("/predict", response_model=Prediction, tags=["Pairwright"], **documented(Question, example, JSON))
    async def predict(request: Request) -> Response:
        """Answer each text, with alternatives, confidence, origin, doubts and attention."""
        question = await parse(request, Question, options.max_body)
        entry = catalogue.by_name(question.model)
        if question.attention and not entry.attention:
            raise HTTPException(400, f'The model {entry.name} ({entry.arch}) has no attention. Leave "attention" out.')
        model = catalogue.models[entry.name]
        search = Search(model, question.beam, question.nbest, question.attention, question.strict)
        with departure(request) as client_left:
            return reply(Prediction(entry.name, await batcher.answer(search, question.texts, client_left)))

    @app.get("/models", tags=["Pairwright"])
    async def models() -> Offer:
        """List the models and the server's limits."""
        return Offer(catalogue.entries, options.limits())
