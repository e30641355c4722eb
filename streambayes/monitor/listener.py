"""A small read-only HTTP server. Its threads and their time are bounded, so no client can wear the service down."""

import contextlib
import ipaddress
import logging
import socket
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from streambayes.errors import InputError

MOST_CONNECTIONS = 64
_TIMEOUT = 10
_PIECE = 1 << 16

log = logging.getLogger("streambayes.monitor")


class Reply(NamedTuple):
    code: int
    body: bytes
    kind: str = "text/plain; charset=utf-8"
    age: int = 0


def host_and_port(address: str) -> tuple[str, int]:
    """
    >>> host_and_port("8000"), host_and_port("http://[::1]:80/")
    (('127.0.0.1', 8000), ('::1', 80))
    """
    host, _, port = address.strip().removeprefix("http://").removesuffix("/").rpartition(":")
    if not (port.isdecimal() and len(port) <= 5 and int(port) < 65536):
        raise InputError(f"cannot serve at {address!r}: give --http as HOST:PORT, such as 127.0.0.1:8000")
    return host.strip("[]") or "127.0.0.1", int(port)


class Listener(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = MOST_CONNECTIONS

    def __init__(self, address: str, reply: Callable[[str, str], Reply]) -> None:
        host, port = host_and_port(address)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.reply = reply
        self._connections: dict[Any, None] = {}
        self._lock = threading.Lock()
        try:
            super().__init__((host, port), _Handler)
        except (OSError, TypeError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"cannot serve at {address!r}: {cause}. Give --http another host or port") from None
        bound = ipaddress.ip_address(self.socket.getsockname()[0])
        self.local_names = {"localhost", str(bound), host.lower()} if bound.is_loopback else None
        shown = "localhost" if bound.is_unspecified else f"[{bound}]" if bound.version == 6 else bound
        self.url = f"http://{shown}:{self.server_address[1]}/"

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """When there are too many connections the oldest goes, so that idle clients cannot shut the probes out."""
        with self._lock:
            self._connections[request] = None
            if len(self._connections) > MOST_CONNECTIONS:
                oldest = next(iter(self._connections))
                del self._connections[oldest]
                with contextlib.suppress(OSError):
                    oldest.shutdown(socket.SHUT_RDWR)
        return True

    def shutdown_request(self, request: Any) -> None:
        with self._lock:
            self._connections.pop(request, None)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("A request from %s failed.", client_address, exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: Listener
    timeout = _TIMEOUT

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        self._send(self.server.reply(path, query) if self._is_for_us() else _WRONG_HOST)

    do_HEAD = do_GET

    def do_POST(self) -> None:
        self._send(Reply(405, b"this server is read-only\n"))

    do_PUT = do_PATCH = do_DELETE = do_POST

    def _is_for_us(self) -> bool:
        """A web site could otherwise point its own name at loopback, and read the status through the browser."""
        names = self.server.local_names
        return names is None or urlsplit(f"//{self.headers.get('Host', 'localhost')}").hostname in names

    def _send(self, reply: Reply) -> None:
        self.send_response_only(reply.code)
        headers = {
            "Content-Type": reply.kind,
            "Content-Length": len(reply.body),
            "Age": reply.age,
            "Allow": "GET, HEAD",
            "Cache-Control": "no-store",
            "X-Content-Type-Options": "nosniff",
        }
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            for start in range(0, len(reply.body), _PIECE):  # The time-out is for each write.
                self.wfile.write(memoryview(reply.body)[start : start + _PIECE])

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)


_WRONG_HOST = Reply(403, b"this server listens on loopback: ask for it as localhost, or set --http 0.0.0.0:PORT\n")
