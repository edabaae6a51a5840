"""Reading requests and writing replies, with little work for each: a model call can take under a millisecond."""

import asyncio
import io
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import Any
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from python_multipart.exceptions import FormParserError
from starlette.datastructures import FormData, UploadFile
from starlette.requests import ClientDisconnect

BODY_SECONDS = 30
UPLOAD_SECONDS = 120
FORM_OVERHEAD = 10_000  # bytes of a form besides its file
JSON = "application/json"
MULTIPART = "multipart/form-data"
FORMS = ("application/x-www-form-urlencoded", MULTIPART)
MAX_FIELDS = 20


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


def queue_is_full() -> HTTPException:
    return HTTPException(503, "The server's queue is full. Try again shortly.", {"Retry-After": "1"})


def documented(schema: type[BaseModel], example: dict[str, Any] | None, *media_types: str) -> dict[str, Any]:
    """The OpenAPI description of a route that reads its own body with `parse`."""
    body = {"schema": schema.model_json_schema(), "example": example}
    content = dict.fromkeys(media_types, body)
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
def departure(request: Request) -> Iterator[asyncio.Future[Any]]:
    """A future that is done once the client has left: after a request's body, nothing else can arrive."""
    watcher = asyncio.ensure_future(request.receive())
    try:
        yield watcher
    finally:
        watcher.cancel()


async def parse[Schema: BaseModel](
    request: Request, schema: type[Schema], max_body: int, *, forms: bool = False
) -> Schema:
    """With `forms`, the fields may also come as a form, in the query string, or some in each."""
    body = await _read_body(request, max_body, "--max-body", BODY_SECONDS)
    media_type = request.headers.get("content-type", "")
    # `curl -d '{...}'` labels JSON as a form.
    is_form = media_type.startswith(FORMS) and not body.lstrip().startswith(b"{")
    try:
        if not forms or (body and not is_form):
            return schema.model_validate_json(body)
        fields = _urlencoded_fields(request.scope["query_string"])
        if media_type.startswith(MULTIPART):
            async with _multipart(request, body, files=0) as form:
                return schema.model_validate(fields | _by_name(form.multi_items()))
        return schema.model_validate(fields | _urlencoded_fields(body))
    except ValidationError as error:
        raise _malformed(error) from None


async def parse_upload[Schema: BaseModel](
    request: Request, schema: type[Schema], max_upload: int
) -> tuple[str, Schema]:
    """The name of the form's `file`, and its fields with that file's bytes. A blank field is left out."""
    body = await _read_body(request, max_upload, "--max-upload", UPLOAD_SECONDS, spare=FORM_OVERHEAD)
    async with _multipart(request, body, files=1) as form:
        file = form.get("file")
        if not isinstance(file, UploadFile) or not file.filename:
            raise HTTPException(400, "Send the file as the field `file` of a multipart form: curl -F file=@words.csv.")
        content = await file.read()
        fields = {name: value for name, value in form.items() if value} | {"file": content}
    if len(content) > max_upload:
        raise too_much("Bytes in the file", len(content), max_upload, "--max-upload")
    try:
        return file.filename, schema.model_validate(fields)
    except ValidationError as error:
        raise _malformed(error) from None


def _malformed(error: ValidationError) -> HTTPException:
    first = error.errors(include_input=False)[0]
    place = ".".join(map(str, first["loc"]))[:80] or "The body"
    return HTTPException(400, f"{place}: {first['msg']}. See /docs for the fields.")


async def _read_body(request: Request, limit: int, option: str, seconds: float, spare: int = 0) -> bytes:
    size = int(request.headers.get("content-length", 0))
    body = bytearray()
    try:
        if size <= limit + spare:
            # Without a deadline, a stalled client would hold up shutdown.
            async with asyncio.timeout(seconds):
                async for chunk in request.stream():
                    body += chunk
                    if (size := len(body)) > limit + spare:
                        break
    except TimeoutError, ClientDisconnect:
        raise HTTPException(408, f"The body did not arrive within {seconds} seconds.") from None
    if size > limit + spare:
        raise too_much("Bytes in the request", size, limit, option)
    return bytes(body)


@asynccontextmanager
async def _multipart(request: Request, body: bytes, files: int) -> AsyncIterator[FormData]:
    stream = io.BytesIO(body)

    async def receive() -> dict[str, Any]:
        await asyncio.sleep(0)  # other requests get a turn between the blocks of a large form
        block = stream.read(2**16)
        return {"type": "http.request", "body": block, "more_body": bool(block)}

    limits = {"max_files": files, "max_fields": MAX_FIELDS, "max_part_size": len(body)}
    try:
        async with Request(request.scope, receive).form(**limits) as form:
            yield form
    except FormParserError:  # which Starlette 0.44 lets through
        raise HTTPException(400, "The body is not a multipart form.") from None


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
