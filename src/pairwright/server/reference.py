"""The API reference, with examples for the first model on offer and the replies that they really get."""

import asyncio
import json
import shlex
from typing import Any, NamedTuple

from fastapi import FastAPI
from starlette.types import Message, Scope

from pairwright.server.catalogue import Catalogue
from pairwright.server.messages import JSON

REPLY_SECONDS = 5


class Example(NamedTuple):
    command: str
    reply: str | None


async def render(app: FastAPI, catalogue: Catalogue, url: str, template: str) -> str:
    import jinja2

    api, examples = app.openapi(), {}
    for path, methods in api["paths"].items():
        content = methods.get("post", {}).get("requestBody", {}).get("content", {})
        command = ["curl", url + path]
        if content and JSON not in content:
            command += ["-F", "file=@-;filename=words.txt", "--form-string", f"model={catalogue.entries[0].name}"]
            examples[path] = Example(
                f"echo {shlex.quote(catalogue.entries[0].example())} | {shlex.join(command)}", None
            )
            continue
        body = json.dumps(content[JSON]["example"], ensure_ascii=False) if content else ""
        command += ["--json", body] if body else []
        examples[path] = Example(shlex.join(command), await _reply(app, path, body))
    page = jinja2.Template(template, autoescape=True)
    return page.render(api=api, examples=examples, type_of=_type_of, as_json=json.dumps)


async def _reply(app: FastAPI, path: str, body: str) -> str | None:
    """What the application answers, asked within this process. None if it is too busy."""
    incoming, parts = asyncio.Queue[Message](), []
    incoming.put_nowait({"type": "http.request", "body": body.encode()})

    async def send(message: Message) -> None:
        parts.append(message.get("body", b""))

    method = "POST" if body else "GET"
    scope: Scope = {"type": "http", "method": method, "path": path, "query_string": b"", "headers": []}
    try:
        await asyncio.wait_for(app(scope, incoming.get, send), REPLY_SECONDS)
    except TimeoutError:
        return None
    return json.dumps(json.loads(b"".join(parts)), ensure_ascii=False, indent=2)


def _type_of(schema: dict[str, Any]) -> str:
    """A JSON schema in a few words."""
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "anyOf" in schema:
        return " or ".join(map(_type_of, schema["anyOf"]))
    if "contentMediaType" in schema or schema.get("format") == "binary":
        return "file"
    if "enum" in schema:
        return " or ".join(map(json.dumps, schema["enum"]))
    if schema.get("type") == "array":
        return f"[{', '.join(map(_type_of, schema.get('prefixItems') or [schema['items']]))}]"
    return schema.get("type", "any")
