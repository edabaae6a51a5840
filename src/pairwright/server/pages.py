"""The page to try models in, and the API reference. Both work with no network."""

import json
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response

FOLDER = files("pairwright.server") / "page"
FILES = {
    "/": ("index.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
    "/page.css": ("page.css", "text/css"),
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def add_routes(app: FastAPI) -> None:
    for path, (name, media_type) in FILES.items():
        _add_file(app, path, (FOLDER / name).read_bytes(), media_type)

    @app.get("/docs", include_in_schema=False)
    def docs(request: Request) -> Response:
        import jinja2

        template = jinja2.Template((FOLDER / "docs.html").read_text("utf-8"), autoescape=True)
        url = str(request.url.replace(query="")).removesuffix("/docs")
        page = template.render(api=app.openapi(), url=url, type_of=_type_of, as_json=json.dumps)
        return Response(page, headers=HEADERS, media_type="text/html")


def _add_file(app: FastAPI, path: str, content: bytes, media_type: str) -> None:
    @app.get(path, include_in_schema=False)
    async def file() -> Response:
        return Response(content, headers=HEADERS, media_type=media_type)


def _type_of(schema: dict[str, Any]) -> str:
    """A JSON schema in a few words."""
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "anyOf" in schema:
        return " or ".join(map(_type_of, schema["anyOf"]))
    if "enum" in schema:
        return " or ".join(map(json.dumps, schema["enum"]))
    if schema.get("type") == "array":
        return f"[{', '.join(map(_type_of, schema.get('prefixItems') or [schema['items']]))}]"
    return schema.get("type", "any")
