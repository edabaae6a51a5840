"""The page to try models in, and the API reference. Both work with no network."""

from importlib.resources import files

from fastapi import FastAPI, Request, Response

from pairwright.server import reference
from pairwright.server.catalogue import Catalogue

FOLDER = files("pairwright.server") / "page"
MEDIA_TYPES = {"js": "text/javascript", "css": "text/css"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def add_routes(app: FastAPI, catalogue: Catalogue) -> None:
    _add_file(app, "/", (FOLDER / "index.html").read_bytes(), "text/html")
    for file in FOLDER.iterdir():
        if media_type := MEDIA_TYPES.get(file.name.rpartition(".")[2]):
            _add_file(app, f"/{file.name}", file.read_bytes(), media_type)

    @app.get("/docs", include_in_schema=False)
    async def docs(request: Request) -> Response:
        url = str(request.url.replace(query="")).removesuffix("/docs")
        page = await reference.render(app, catalogue, url, (FOLDER / "docs.html").read_text("utf-8"))
        return Response(page, headers=HEADERS, media_type="text/html")


def _add_file(app: FastAPI, path: str, content: bytes, media_type: str) -> None:
    @app.get(path, include_in_schema=False)
    async def file() -> Response:
        return Response(content, headers=HEADERS, media_type=media_type)
