"""Keeps other sites' pages, open in a user's browser, away from the server."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from pairwright.server.messages import reply
from pairwright.server.options import ServeOptions


class Guard:
    def __init__(self, app: ASGIApp, options: ServeOptions) -> None:
        self.app = app
        self.hosts = {host.lower() for host in options.allow_host}
        self.origins = set(options.allow_origin)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (reply({"error": refusal}, 403) if refusal else self.app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "localhost").lower()
        # A site can point its own name at 127.0.0.1 (DNS rebinding), and its pages then count as the server's own.
        local = _address((scope.get("server") or [""])[0])
        if (self.hosts or (local and local.is_loopback)) and not self._known(host):
            return f"This server does not answer to the name in {host[:80]!r}. Start it with --allow-host NAME."
        # Without CORS headers a page cannot read answers, but it could still make the server work.
        origin = headers.get("origin")
        if (
            origin is None
            or origin.partition("://")[2] == host
            or headers.get("sec-fetch-site") == "same-origin"  # the server's page, behind a proxy that rewrites Host
            or self.origins & {origin, "*"}
        ):
            return None
        return f"Pages of {origin[:80]!r} may not call this server. Start it with --allow-origin ORIGIN."

    def _known(self, host: str) -> bool:
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        return name == "localhost" or bool(self.hosts & {name, "*"}) or _address(name) is not None


@lru_cache(maxsize=64)
def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
