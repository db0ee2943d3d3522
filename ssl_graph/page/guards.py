"""What the page's server and the host share: their socket, and the checks of every request."""

import ipaddress
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlsplit

from fastapi import FastAPI, HTTPException, Request
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from ssl_graph.errors import refusing

Body = TypeVar("Body", bound=BaseModel)
# An empty list or object takes two bytes to send, and a hundred to hold.
_MAX_BRACKETS = 200_000


@dataclass(frozen=True)
class Place:
    """Where a server is found."""

    host: str
    scheme: str = "http"
    public_url: str | None = None  # That of a proxy in front of it, or the certificate's name.
    advice: str = "See --public-url"  # Ends the message of a refused request.

    @property
    def is_local(self) -> bool:
        return self.host in ("127.0.0.1", "::1", "localhost")

    def address(self, port: int) -> str:
        if self.public_url:
            return f"{self.public_url.rstrip('/')}/"
        name = f"[{self._name}]" if ":" in self._name else self._name
        return f"{self.scheme}://{name}:{port}/"

    def check(self, request: Request) -> None:
        """Refuse a request whose header Host or Origin names another site.

        Another site's page can send requests here, or give its own name this machine's address.
        """
        public = urlsplit(self.public_url or "")
        host = name = request.headers.get("host", "")
        if ":" in host and not host.endswith("]"):
            name = host.rpartition(":")[0]
        if name.lower() != public.hostname and not self._answers_to(name):
            raise HTTPException(403, f"This server does not answer to {host!r}. {self.advice}")
        origin = request.headers.get("origin")
        own_origins = f"{self.scheme}://{host}", f"{public.scheme}://{public.netloc.lower()}"
        if origin is not None and origin not in own_origins:
            raise HTTPException(403, f"Requests from another site are refused. {self.advice}")

    @property
    def _name(self) -> str:
        return socket.gethostname() if self.host in ("0.0.0.0", "::") else self.host

    def _answers_to(self, name: str) -> bool:
        try:
            address = ipaddress.ip_address(name.strip("[]"))
        except ValueError:
            return name.lower() in ("localhost", self._name.lower())
        return address.is_loopback or not self.is_local


def listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    problem = f"cannot listen on {host}, port {port} (--port 0 takes a free one)"
    with refusing(problem, OSError, OverflowError):
        listener = socket.create_server((host, port), family=family)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or a small reply waits 40 ms.
    return listener


def private_app(**options: Any) -> FastAPI:
    """Return an app that involves no other site.

    FastAPI's pages of documentation load scripts from elsewhere. Its telemetry can be turned on
    from outside, and would pass on addresses with their tokens, and errors that quote a row.
    """
    return FastAPI(
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        **options,
    )


async def read_body(request: Request, kind: type[Body], max_bytes: int) -> Body:
    """Read a request's JSON within a bound on memory, and validate it.

    FastAPI's own reading comes before the check of the token and has no bound on nested values.
    It also takes only the type application/json, which neither `curl -d` nor a beacon sends.
    """
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > max_bytes:
            raise HTTPException(413, f"A request may hold {max_bytes:,} bytes")
    if content.count(b"[") + content.count(b"{") > _MAX_BRACKETS:
        raise HTTPException(413, f"A request may hold {_MAX_BRACKETS:,} opening brackets")
    try:
        # `model_validate_json` would hold all values twice.
        return kind.model_validate(from_json(content))
    except ValidationError as error:
        raise HTTPException(400, describe_invalid(error.errors()[0])) from None
    except ValueError as error:
        raise HTTPException(400, f"the request: Invalid JSON: {error}") from None


def describe_invalid(error: Mapping[str, Any]) -> str:
    """Put one of pydantic's errors into words, without the value, which may be private."""
    field = ".".join(map(str, error["loc"]))
    return f"{field or 'the request'}: {error['msg']}"
