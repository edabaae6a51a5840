"""Models over HTTP: a JSON API, LibreTranslate's protocol and a page to try them in."""

from pairwright.server.app import create_app
from pairwright.server.options import ServeOptions

__all__ = ["ServeOptions", "create_app"]
