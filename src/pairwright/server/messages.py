"""Reading requests and writing replies, with little work for each: a model call can take under a millisecond."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

BODY_SECONDS = 30
JSON = "application/json"
FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")

Schema = TypeVar("Schema", bound=BaseModel)


class Error(BaseModel):
    error: str


class DirectRoute(APIRoute):
    """A `documented` route takes the request and gives the response, so it can skip FastAPI's argument handling."""

    def get_route_handler(self) -> Callable[..., Any]:
        return self.endpoint if self.openapi_extra else super().get_route_handler()


def reply(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, headers, JSON)


def too_much(what: str, amount: int, limit: int, option: str) -> HTTPException:
    return HTTPException(413, f"{what}: {amount:,} is over the limit of {limit:,} (the server's {option}).")


def documented(schema: type[BaseModel], *media_types: str) -> dict[str, Any]:
    """The OpenAPI description of a route that reads its own body with `parse`."""
    content = {media_type: {"schema": schema.model_json_schema()} for media_type in media_types}
    errors = {
        400: "The request is malformed, or the model cannot answer it.",
        413: "The request is over a limit.",
        503: "The queue is full. Try again after the seconds in Retry-After.",
    }
    return {
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
        "responses": {status: {"model": Error, "description": text} for status, text in errors.items()},
    }


async def parse(request: Request, schema: type[Schema], max_body: int, *, forms: bool = False) -> Schema:
    body = await _read_body(request, max_body)
    try:
        # `curl -d '{...}'` labels JSON as a form.
        if forms and request.headers.get("content-type", "").startswith(FORMS) and not body.startswith(b"{"):
            return schema.model_validate(await _form_fields(request, body))
        return schema.model_validate_json(body)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"]))[:80] or "The body"
        raise HTTPException(400, f"{place}: {first['msg']}. See /docs for the fields.") from None


async def _read_body(request: Request, limit: int) -> bytes:
    size = int(request.headers.get("content-length", 0))
    body = bytearray()
    try:
        if size <= limit:
            # Without a deadline, a stalled client would hold up shutdown.
            async with asyncio.timeout(BODY_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    if (size := len(body)) > limit:
                        break
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The body did not arrive within {BODY_SECONDS} seconds.") from None
    if size > limit:
        raise too_much("Bytes in the request", size, limit, "--max-body")
    return bytes(body)


async def _form_fields(request: Request, body: bytes) -> dict[str, Any]:
    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": body}

    async with Request(request.scope, receive).form(max_files=0, max_fields=20, max_part_size=len(body)) as form:
        if len(form.getlist("q")) > 1:
            raise HTTPException(400, "A form can hold one q. Send several texts as a list in JSON.")
        return dict(form)
