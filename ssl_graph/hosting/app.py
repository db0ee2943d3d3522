"""The host's routes, and what they refuse."""

import logging
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ssl_graph.errors import InputError
from ssl_graph.hosting.batches import Batches, Overloaded
from ssl_graph.hosting.messages import MAX_FILES, Error, Health, Predictions, Rows, Uploads
from ssl_graph.hosting.service import Service
from ssl_graph.page.guards import Place, private_app, read_body

_MAX_JSON = 8_000_000  # bytes
_MAX_UPLOAD = 64_000_000  # bytes
_FORM = "multipart/form-data"
_BUSY = "Too many rows are waiting. Try again"
_BEARER = HTTPBearer(scheme_name="token", auto_error=False)
# /predict reads its body itself, so FastAPI must be told what that may hold.
_BODIES = {
    "application/json": {"schema": Rows.model_json_schema()},
    _FORM: {"schema": Uploads.model_json_schema()},
}

log = logging.getLogger(__name__)


@dataclass
class _Slots:
    """Bounds how many requests are open at once, so that their bodies cannot fill the memory."""

    free: int

    @contextmanager
    def taken(self) -> Iterator[None]:
        if not self.free:
            raise Overloaded
        self.free -= 1
        try:
            yield
        finally:
            self.free += 1


def make_app(service: Service, place: Place, token: str) -> FastAPI:
    """With a token, the host serves whoever sends it. Without, it serves only this machine."""
    app = private_app(
        title="ssl-graph host", version="1", exception_handlers={HTTPException: _error_reply}
    )
    batches = Batches(service.predict)
    request_slots, upload_slots = _Slots(512), _Slots(32)
    service.metrics.waiting.set_function(lambda: batches.waiting)
    documented_security = [Depends(_BEARER)] if token else []

    async def check_access(request: Request) -> None:
        if not token:
            place.check(request)
            return
        sent = await _BEARER(request)
        if not sent or not secrets.compare_digest(sent.credentials.encode(), token.encode()):
            message = "Send the token in the header Authorization: Bearer TOKEN"
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    async def predict_rows(request: Request) -> list[Any]:
        # Without a name for the whole body, its unused keys are freed while the rows wait.
        rows = service.without_unused_keys((await read_body(request, Rows, _MAX_JSON)).rows)
        if not rows:
            return []
        return await batches.answers(rows, service.kind_of(rows))

    async def predict_uploads(request: Request) -> list[Any]:
        length = request.headers.get("content-length", "")
        if not length.isdigit():
            raise HTTPException(411, "An upload needs the header Content-Length")
        if int(length) > _MAX_UPLOAD:
            raise HTTPException(413, f"An upload may hold {_MAX_UPLOAD:,} bytes")
        with upload_slots.taken(), TemporaryDirectory(prefix="ssl-graph-") as scratch:
            names = await _save_uploads(request, Path(scratch), service.model.encoder.suffix)
            try:
                return await batches.answers(list(names), kind=Path)
            except InputError as error:
                raise InputError(_with_uploaded_names(str(error), names)) from None

    @app.post(
        "/predict",
        summary="Label rows, or uploaded images, clips or text files",
        dependencies=documented_security,
        openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
        response_model=Predictions,
        response_model_exclude_unset=True,
        response_description="One prediction for each row, in their order",
        responses={
            "4XX": {"model": Error, "description": "Malformed, too large, or without the token"},
            503: {"model": Error, "description": _BUSY},
        },
    )
    async def predict(request: Request) -> Predictions | Response:
        try:
            await check_access(request)
            with request_slots.taken(), service.metrics.seconds.time():
                if request.headers.get("content-type", "").startswith(_FORM):
                    reply = Predictions(predictions=await predict_uploads(request))
                else:
                    reply = Predictions(predictions=await predict_rows(request))
        except Exception as error:
            response = await _error_reply(request, _as_http_error(error))
            service.metrics.requests.labels(response.status_code).inc()
            return response
        service.metrics.requests.labels(200).inc()
        return reply

    @app.get("/health")
    async def health(request: Request) -> Health:
        """A caller without the token, such as a load balancer, learns only the status."""
        try:
            await check_access(request)
        except HTTPException:
            return Health(status="ok", classes=[], warnings=[])
        warnings = list(service.warnings.values())
        return Health(status="ok", classes=service.model.classes, warnings=warnings)

    @app.get("/metrics", dependencies=documented_security, response_class=PlainTextResponse)
    async def metrics(request: Request) -> Response:
        """Metrics in Prometheus's text format."""
        await check_access(request)
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app


async def _save_uploads(request: Request, folder: Path, suffix: str) -> dict[Path, str]:
    """Save a form's files in the folder. Return their paths, with the client's names for them."""
    names: dict[Path, str] = {}
    async with request.form(max_files=MAX_FILES) as form:
        for number, (field, upload) in enumerate(form.multi_items()):
            if not isinstance(upload, UploadFile):
                raise InputError(f"the field {field!r} is no file. With curl, write -F files=@FILE")
            path = folder / f"{number:03}{suffix}"
            names[path] = upload.filename or field
            with path.open("wb") as file:
                shutil.copyfileobj(upload.file, file)
    if not names:
        raise InputError("the form has no file")
    return names


def _with_uploaded_names(message: str, names: dict[Path, str]) -> str:
    """Make a message name the files as the client did, and not by their temporary paths."""
    for path, name in names.items():
        message = message.replace(str(path), name)
    first_name = next(iter(names.values()))
    return message.replace("The first:", f"{first_name}:")


def _as_http_error(error: Exception) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, InputError | ClientDisconnect):
        return HTTPException(422, str(error))
    if isinstance(error, Overloaded):
        return HTTPException(503, _BUSY, {"Retry-After": "1"})
    log.error(f"Error: a request failed with {type(error).__name__}")  # Its text may quote a row.
    return HTTPException(500, "The model failed")


async def _error_reply(_: Request, error: HTTPException) -> Response:
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
