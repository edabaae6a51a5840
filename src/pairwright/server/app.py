"""Puts the routes and guards together."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from pairwright.server import api, libretranslate, pages, uploads
from pairwright.server.batcher import Batcher
from pairwright.server.catalogue import Catalogue
from pairwright.server.guard import Guard
from pairwright.server.messages import DirectRoute, reply
from pairwright.server.options import ServeOptions

if TYPE_CHECKING:
    from pairwright.model import Model


def create_app(models: "Model | Mapping[str, Model]", **options: Any) -> FastAPI:
    """An ASGI application for one model, or for several by name. `options` are the fields of `ServeOptions`."""
    settings = ServeOptions(**options)
    catalogue = Catalogue(models if isinstance(models, Mapping) else {"model": models}, settings.languages)
    app = FastAPI(
        title="Pairwright",
        version=version("pairwright"),
        # FastAPI's own documentation pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        # It would hand requests, query strings included, to any OpenTelemetry exporter that the environment sets up.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.router.route_class = DirectRoute
    app.state.batcher = batcher = Batcher(settings)
    api.add_routes(app, catalogue, batcher, settings)
    uploads.add_routes(app, catalogue, batcher, settings)
    libretranslate.add_routes(app, catalogue, batcher, settings)
    pages.add_routes(app, catalogue)

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> Response:
        return reply({"error": error.detail}, error.status_code, error.headers)

    if settings.allow_origin:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allow_origin,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
            expose_headers=["Retry-After", uploads.SUMMARY],
        )
    app.add_middleware(Guard, options=settings)
    return app
