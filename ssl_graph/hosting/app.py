"""The host's routes, and what they refuse."""

import logging
import secrets
import shutil
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ssl_graph.errors import InputError
from ssl_graph.hosting.batches import Batches, Overloaded
from ssl_graph.hosting.messages import MOST_FILES, MOST_JSON, MOST_UPLOAD, Rows, description
from ssl_graph.hosting.service import Service
from ssl_graph.page.guards import Place, Refusal, parsed

# Further ones get 503, so that their bodies cannot fill the memory.
_OPEN_REQUESTS, _OPEN_UPLOADS = 512, 32

log = logging.getLogger(__name__)


@dataclass
class _Places:
    free: int

    @contextmanager
    def one(self) -> Iterator[None]:
        if not self.free:
            raise Overloaded
        self.free -= 1
        try:
            yield
        finally:
            self.free += 1


def make_app(service: Service, place: Place, token: str | None) -> Starlette:
    batches = Batches(service.predict)
    requests, uploads = _Places(_OPEN_REQUESTS), _Places(_OPEN_UPLOADS)
    service.waiting.set_function(lambda: batches.waiting)

    def check(request: Request) -> None:
        if not token:
            return place.check(request)
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        is_right = secrets.compare_digest(given.strip().encode(), token.encode())
        if not (is_right and scheme.lower() == "bearer"):
            raise Refusal(401, "Send the token in the header Authorization: Bearer TOKEN")

    async def of_json(request: Request) -> list[Any]:
        rows = service.without_unused_keys((await parsed(request, Rows, MOST_JSON)).rows)
        return await batches.answers(rows, service.kind_of(rows)) if rows else []

    async def of_uploads(request: Request) -> list[Any]:
        if not (length := request.headers.get("content-length", "")).isdigit():
            raise Refusal(411, "An upload needs the header Content-Length")
        if int(length) > MOST_UPLOAD:
            raise Refusal(413, f"An upload may hold {MOST_UPLOAD:,} bytes")
        with uploads.one(), TemporaryDirectory(prefix="ssl-graph-") as scratch:
            names = await _saved(request, Path(scratch), service.model.encoder.suffix)
            try:
                return await batches.answers([*names], Path)
            except InputError as error:
                raise InputError(_as_uploaded(str(error), names)) from None

    async def predict(request: Request) -> Response:
        check(request)
        is_form = request.headers.get("content-type", "").startswith("multipart/form-data")
        with requests.one(), service.seconds.time():
            return JSONResponse(
                {"predictions": await (of_uploads if is_form else of_json)(request)}
            )

    async def health(request: Request) -> Response:
        """A load balancer has no token, and learns only that the model is ready."""
        try:
            check(request)
        except Refusal:
            return JSONResponse({"status": "ok", "classes": [], "warnings": []})
        warnings = list(service.warnings.values())
        return JSONResponse(
            {"status": "ok", "classes": service.model.classes, "warnings": warnings}
        )

    async def metrics(request: Request) -> Response:
        check(request)
        return Response(generate_latest(service.registry), media_type=CONTENT_TYPE_LATEST)

    async def openapi(_: Request) -> Response:
        return JSONResponse(description(bool(token)))

    def guarded(action: Callable[[Request], Awaitable[Response]]) -> Any:
        async def endpoint(request: Request) -> Response:
            try:
                response = await action(request)
            except Exception as error:
                response = _refused(request, error)
            if action is predict:
                service.requests.labels(response.status_code).inc()
            return response

        return endpoint

    routes = [Route("/predict", guarded(predict), methods=["POST"])]
    named = {"/health": health, "/metrics": metrics, "/openapi.json": openapi}
    routes += [Route(path, guarded(action)) for path, action in named.items()]
    return Starlette(routes=routes, exception_handlers={HTTPException: _refused})


async def _saved(request: Request, folder: Path, suffix: str) -> dict[Path, str]:
    """Each file's place, with the name that it was sent under."""
    names: dict[Path, str] = {}
    async with request.form(max_files=MOST_FILES) as form:
        for field, upload in form.multi_items():
            if not isinstance(upload, UploadFile):
                raise InputError(f"the field {field!r} is no file. With curl, write -F files=@FILE")
            names[path := folder / f"{len(names):03}{suffix}"] = upload.filename or field
            with path.open("wb") as file:
                shutil.copyfileobj(upload.file, file)
    if not names:
        raise InputError("the form has no file")
    return names


def _as_uploaded(message: str, names: dict[Path, str]) -> str:
    for path, name in names.items():
        message = message.replace(str(path), name)
    return message.replace("The first:", f"{next(iter(names.values()))}:")


def _refused(_: Request, error: Exception) -> Response:
    status, message, headers = 500, "The model failed", {}
    if isinstance(error, Refusal):
        status, message = error.args
        headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    elif isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, dict(error.headers or {})
    elif isinstance(error, InputError | ClientDisconnect):
        status, message = 422, str(error)
    elif isinstance(error, Overloaded):
        status, message, headers = 503, "Too many rows are waiting. Try again", {"Retry-After": "1"}
    else:  # Its message may quote a row.
        log.error(f"Error: a request failed with {type(error).__name__}")
    return JSONResponse({"error": message}, status, headers)
