"""The checks that every request passes first."""

import ipaddress
import socket
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.requests import Request

from ssl_graph.errors import refusing

M = TypeVar("M", bound=BaseModel)
_MAX_BODY = 2_000_000
# An empty list or object takes two bytes to send, and a hundred to hold.
_MOST_BRACKETS = 200_000


class Refusal(Exception):
    """Its arguments are a status and a message."""


@dataclass(frozen=True)
class Place:
    """Where the server is found."""

    host: str
    scheme: str = "http"
    public_url: str | None = None  # That of a proxy in front of it, or the certificate's name.
    advice: str = "See --public-url"  # For a request that is refused.

    @property
    def is_local(self) -> bool:
        return self.host in ("127.0.0.1", "::1", "localhost")

    def address(self, port: int) -> str:
        if self.public_url:
            return f"{self.public_url.rstrip('/')}/"
        name = socket.gethostname() if self._is_everywhere else self.host
        return f"{self.scheme}://{f'[{name}]' if ':' in name else name}:{port}/"

    def check(self, request: Request) -> None:
        """Another site's page can send requests here, or give its name this machine's address."""
        named, public = request.headers.get("host", ""), urlsplit(self.public_url or "")
        name = named.rpartition(":")[0] if ":" in named and not named.endswith("]") else named
        if name.lower() != public.hostname and not self._is_ours(name):
            raise Refusal(403, f"This server does not answer to {named!r}. {self.advice}")
        origins = [f"{self.scheme}://{named}", f"{public.scheme}://{public.netloc.lower()}"]
        if request.headers.get("origin", origins[0]) not in origins:
            raise Refusal(403, f"Requests from another site are refused. {self.advice}")

    @property
    def _is_everywhere(self) -> bool:
        return self.host in ("0.0.0.0", "::")

    def _is_ours(self, name: str) -> bool:
        try:
            return ipaddress.ip_address(name.strip("[]")).is_loopback or not self.is_local
        except ValueError:
            own = socket.gethostname() if self._is_everywhere else self.host
            return name.lower() in ("localhost", own.lower())


def listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    problem = f"cannot listen on {host}, port {port} (--port 0 takes a free one)"
    with refusing(problem, OSError, OverflowError):
        listener = socket.create_server((host, port), family=family)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or a small reply waits 40 ms.
    return listener


async def parsed(request: Request, kind: type[M], most: int = _MAX_BODY) -> M:
    """From the body of a POST, or the query of a GET."""
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > most:
            raise Refusal(413, f"A request may hold {most:,} bytes")
    if content.count(b"[") + content.count(b"{") > _MOST_BRACKETS:
        raise Refusal(413, f"A request may hold {_MOST_BRACKETS:,} opening brackets")
    try:
        # `model_validate_json` would hold all values twice.
        values = from_json(content) if request.method == "POST" else dict(request.query_params)
    except ValueError as error:
        raise Refusal(400, f"the request: Invalid JSON: {error}") from None
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the request"
        raise Refusal(400, f"{where}: {first['msg']}") from None
