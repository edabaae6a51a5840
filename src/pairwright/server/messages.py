"""Reading requests and writing replies, with little work for each: a model call can take under a millisecond."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

BODY_SECONDS = 30
JSON = "application/json"
MULTIPART = "multipart/form-data"
FORMS = ("application/x-www-form-urlencoded", MULTIPART)
MAX_FIELDS = 20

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


@contextmanager
def departure(request: Request) -> Iterator["asyncio.Future[Any]"]:
    """A future that is done once the client has left: after a request's body, nothing else can arrive."""
    watcher = asyncio.ensure_future(request.receive())
    try:
        yield watcher
    finally:
        watcher.cancel()


async def parse(request: Request, schema: type[Schema], max_body: int, *, forms: bool = False) -> Schema:
    """With `forms`, the fields may also come as a form, in the query string, or some in each."""
    body = await _read_body(request, max_body)
    try:
        # `curl -d '{...}'` labels JSON as a form.
        is_form = request.headers.get("content-type", "").startswith(FORMS) and not body.lstrip().startswith(b"{")
        if forms and (is_form or not body):
            query = _urlencoded_fields(request.scope["query_string"])
            return schema.model_validate(query | await _form_fields(request, body))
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
    if not request.headers.get("content-type", "").startswith(MULTIPART):
        return _urlencoded_fields(body)

    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": body}

    replayed = Request(request.scope, receive)
    async with replayed.form(max_files=0, max_fields=MAX_FIELDS, max_part_size=len(body)) as form:
        return _by_name(form.multi_items())


def _urlencoded_fields(encoded: bytes) -> dict[str, Any]:
    """Starlette would read bytes that are not percent-encoded as Latin-1, and `curl -d` sends them as UTF-8."""
    try:
        fields = parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS)
    except UnicodeDecodeError:
        raise HTTPException(400, "The form is not in UTF-8. Encode its fields as UTF-8.") from None
    except ValueError:
        raise HTTPException(400, f"The form has over {MAX_FIELDS} fields. Write a & in a text as %26.") from None
    return _by_name(fields)


def _by_name(fields: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    if sum(name == "q" for name, _ in fields) > 1:
        raise HTTPException(400, "A form can hold one q. Send several texts as a list in JSON.")
    return dict(fields)
