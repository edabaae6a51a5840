"""Listening on a port until told to stop."""

import errno
import gc
import logging
import socket
import sys
from contextlib import suppress
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI

from pairwright.errors import PairwrightError

log = logging.getLogger("pairwright")


def listen(host: str, port: int) -> socket.socket:
    """Take the port. Done before models load, so that a mistake shows at once."""
    if not 0 <= port <= 65535:
        raise PairwrightError(f"--port must be from 1 to 65535, or 0 for any free port, not {port}.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise PairwrightError(
                f"Port {port} on {host} is already in use. Stop the program that uses it, or choose another with "
                "--port (0 takes any free one)."
            ) from None
        raise PairwrightError(f"Cannot listen on {host}, port {port}: {error}. Check --host and --port.") from None
    # Connections inherit this. asyncio does not set it on sockets made here, and each reply would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def http_server(app: FastAPI) -> uvicorn.Server:
    # No access log: it would cost more than the rest of a request's handling.
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, server_header=False, ws="none"))


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve until Ctrl-C or SIGTERM, then finish the requests in flight."""
    host, port = listener.getsockname()[:2]
    address = ip_address(host)
    if not address.is_loopback:
        log.warning("Anyone who can reach this machine can use the models: the server has no passwords and no TLS.")
    shown = "localhost" if address.is_unspecified else f"[{host}]" if address.version == 6 else host
    gc.freeze()  # or full collections would walk every loaded module, and stall all requests meanwhile
    # A search gives up the interpreter at each step, and would wait 5 ms for it each time while a file is being parsed.
    sys.setswitchinterval(0.0002)
    with suppress(KeyboardInterrupt):  # uvicorn raises it again once it has shut down
        log.info("Serving at http://%s:%d/ (API reference at /docs). Ctrl-C stops.", shown, port)
        http_server(app).run([listener])
