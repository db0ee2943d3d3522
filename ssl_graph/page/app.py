"""The page's routes."""

import re
from asyncio import CancelledError
from collections.abc import Callable
from functools import partial
from html import escape
from importlib.resources import files
from typing import Any, Protocol

from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from ssl_graph.errors import InputError, Unreadable
from ssl_graph.labeling.class_names import Unconfirmed
from ssl_graph.labeling.steps import Author
from ssl_graph.page import changes, requests, voters
from ssl_graph.page.api import Api
from ssl_graph.page.guards import Place, Refusal, parsed
from ssl_graph.page.people import People
from ssl_graph.page.requests import Query, RowsQuery, RuleQuery

_STATIC = files("ssl_graph.page") / "static"
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_STATUSES: dict[type, int] = {changes.Stale: 409, Unconfirmed: 422}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_NO_TOKEN = (
    "This address lacks its token, or the token has been withdrawn. Open the whole address that "
    "ssl-graph serve printed, or ask whoever started it for a new one."
)


class Site(Protocol):
    api: Api | None  # None while the data is being read.
    people: People
    place: Place

    def progress(self) -> dict[str, Any]: ...

    def address_of(self, token: str) -> str: ...


def make_app(site: Site) -> Starlette:
    def api() -> Api:
        if site.api is None:
            raise Refusal(503, "The data is still being read")
        return site.api

    def route(
        path: str,
        action: Callable[[Any, Author], Any],
        kind: type[BaseModel] = Query,
        methods: str = "GET",
        is_open: bool = False,
    ) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                site.place.check(request)
                token = request.headers.get("x-token") or request.query_params.get("token", "")
                if (person := site.people.person(token)) is None and not is_open:
                    raise Refusal(403, _NO_TOKEN)
                asked: Any = await parsed(request, kind)
                result = await run_in_threadpool(action, asked, Author(person or "", asked.tab))
                response = result if isinstance(result, Response) else JSONResponse(result)
                response = _in_range(response, request) if path == "/api/media" else response
            except Refusal as refusal:
                response = _refused(request, *refusal.args)
            except (InputError, Unreadable) as error:
                response = _refused(request, _STATUSES.get(type(error), 400), str(error))
            except OSError as error:
                response = _refused(request, 507, f"Nothing was saved: {error}")
            except (CancelledError, ClientDisconnect):
                response = _refused(request, 503, "The server is stopping")
            response.headers.update(_HEADERS)
            return response

        return Route(path, endpoint, methods=methods.split())

    def static(name: str, path: str = "") -> Route:
        """But for the page itself, these are open, since an import cannot carry the token."""
        content, kind = (_STATIC / name).read_bytes(), _TYPES[name.rpartition(".")[2]]
        return route(
            path or f"/{name}", lambda *_: Response(content, media_type=kind), is_open=not path
        )

    def change(name: str, action: Callable, kind: type[requests.Change]) -> Route:
        make = partial(changes.made, action)
        return route(f"/api/{name}", lambda asked, by: make(api(), asked, by.person), kind, "POST")

    def download(name: str, kind: str, content: Callable[[Api], bytes]) -> Route:
        def file(_: Query, author: Author) -> Response:
            changes.require_owner(author, "download the results")
            return Response(content(api()), media_type=kind)

        return route(f"/api/{name}", file)

    def media(asked: Query, _: Author) -> Response:
        content, kind = api().media(asked.id, asked.side)
        return Response(content, media_type=kind, headers={"Accept-Ranges": "bytes"})

    def leave(_: Query, author: Author) -> dict:
        with api().live.changed:
            api().live.queue.seats.leave(author)
        return {}

    def team(_: Any, author: Author) -> dict[str, Any]:
        tokens = {} if author.person else site.people.team
        return api().team(author) | {
            "addresses": {n: site.address_of(t) for n, t in tokens.items()}
        }

    def invite(asked: requests.Invitation, author: Author) -> dict[str, Any]:
        changes.require_owner(author, "change the team")
        with api().live.changed:
            if asked.withdraw:
                site.people.withdraw(asked.name)
            elif asked.name not in site.people.team:  # Or it is a second try.
                site.people.invite(asked.name)
            api().answers.is_team |= bool(site.people.team)
        return api().state(author)

    return Starlette(
        routes=[
            static("index.html", "/"),
            *(static(f.name) for f in _STATIC.iterdir() if f.name.endswith((".js", ".css"))),
            *(static(f"tasks/{f.name}") for f in (_STATIC / "tasks").iterdir()),
            route("/api/state", lambda _, by: site.api.state(by) if site.api else site.progress()),
            route("/api/rows", lambda asked, by: api().rows(asked, by), RowsQuery, "GET POST"),
            route("/api/row", lambda asked, _: api().detail(asked.id)),
            route("/api/words", lambda asked, _: api().words(asked.id, asked.of)),
            route("/api/names", lambda asked, _: api().names(asked.typed)),
            route("/api/voters", lambda *_: voters.voters(api())),
            route("/api/matches", lambda asked, _: voters.matches(api(), asked), RuleQuery),
            route("/api/media", media),
            route("/api/team", team),
            route("/api/leave", leave, methods="POST"),
            route("/api/invite", invite, requests.Invitation, "POST"),
            download("predictions", "text/csv", Api.predictions),
            download("model", "application/zip", Api.model),
            change("answer", changes.answer, requests.Answer),
            change("review", changes.review, requests.Review),
            change("class", changes.edit_class, requests.ClassEdit),
            change("rule", changes.edit_rule, requests.RuleEdit),
            change("revert", changes.revert, requests.Revert),
            change("undo", changes.undo, requests.Undo),
            change("redo", changes.redo, requests.Undo),
        ]
    )


def _refused(request: Request, status: int, message: str) -> Response:
    if request.url.path == "/" and "text/html" in request.headers.get("accept", ""):
        page = (_STATIC / "refused.html").read_text("utf-8")
        return HTMLResponse(page.replace("{message}", escape(message)), status)
    return JSONResponse({"error": message}, status)


def _in_range(response: Response, request: Request) -> Response:
    """Safari plays no clip from a server that ignores ranges. Starlette has them only for files."""
    wanted = re.fullmatch(r"bytes=(\d{0,15})-(\d{0,15})", request.headers.get("range", ""))
    if not wanted or not any(wanted.groups()):
        return response
    size, (first, last) = len(response.body), wanted.groups()
    start = int(first) if first else max(0, size - int(last))
    end = min(size, int(last) + 1) if first and last else size
    if start >= end:
        return Response(status_code=416, headers={"Content-Range": f"bytes */{size}"})
    headers = {"Content-Range": f"bytes {start}-{end - 1}/{size}", "Accept-Ranges": "bytes"}
    return Response(response.body[start:end], 206, headers, response.media_type)
