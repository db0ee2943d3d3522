"""The page's routes, and how their errors become replies."""

import os
from asyncio import CancelledError
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import ExitStack
from html import escape
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Protocol

from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from ssl_graph.errors import InputError, Unreadable
from ssl_graph.labeling.class_names import Unconfirmed
from ssl_graph.labeling.steps import Author
from ssl_graph.page import changes, requests, rows, voters
from ssl_graph.page.api import Api
from ssl_graph.page.guards import Place, describe_invalid, private_app, read_body
from ssl_graph.page.people import People
from ssl_graph.page.requests import Invitation, Leaving, RowsQuery, RuleQuery, ThemeCount, Token

_FOLDER = files("ssl_graph.page") / "static"
_STATIC = {  # By their paths in the page's addresses.
    prefix + file.name: file.read_bytes()
    for prefix, folder in {"": _FOLDER, "tasks/": _FOLDER / "tasks"}.items()
    for file in folder.iterdir()
    if file.is_file()
}
_MAX_BODY = 2_000_000  # bytes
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
    """What the routes need of the running server."""

    api: Api | None  # None while the data is being read.
    people: People
    place: Place

    def progress(self) -> dict[str, Any]: ...

    def address_of(self, token: str) -> str: ...


def make_app(site: Site) -> FastAPI:
    app = private_app(openapi_url=None)
    app.state.site = site
    app.include_router(_with_token)
    app.include_router(_without_token)
    return app


class _CheckedRoute(APIRoute):
    """A route that refuses other sites, turns errors into replies, and adds our headers."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def respond(request: Request) -> Response:
            try:
                request.app.state.site.place.check(request)
                response = await handle(request)
            except HTTPException as error:
                response = _refusal(request, error.status_code, error.detail)
            except RequestValidationError as error:
                response = _refusal(request, 400, describe_invalid(error.errors()[0]))
            except changes.Stale as error:
                response = _refusal(request, 409, str(error))
            except Unconfirmed as error:
                response = _refusal(request, 422, str(error))
            except (InputError, Unreadable) as error:
                response = _refusal(request, 400, str(error))
            except OSError as error:
                response = _refusal(request, 507, f"Nothing was saved: {error}")
            except (CancelledError, ClientDisconnect):
                response = _refusal(request, 503, "The server is stopping")
            response.headers.update(_HEADERS)
            return response

        return respond


def _refusal(request: Request, status: int, message: str) -> Response:
    if request.url.path == "/" and "text/html" in request.headers.get("accept", ""):
        page = _STATIC["refused.html"].decode()
        return HTMLResponse(page.replace("{message}", escape(message)), status)
    return JSONResponse({"error": message}, status)


async def _site(request: Request) -> Site:
    return request.app.state.site


TheSite = Annotated[Site, Depends(_site)]


async def _author(
    site: TheSite, x_token: Annotated[str, Header()] = "", token: str = "", tab: Token = ""
) -> Author:
    person = site.people.person(x_token or token)
    if person is None:
        raise HTTPException(403, _NO_TOKEN)
    return Author(person, tab)


async def _api(site: TheSite) -> Api:
    if site.api is None:
        raise HTTPException(503, "The data is still being read")
    return site.api


async def _until_sent() -> AsyncIterator[ExitStack]:
    """Give a route a stack that is closed once its reply has been sent."""
    with ExitStack() as stack:
        yield stack


def _body(kind: type[BaseModel]) -> Any:
    async def read(request: Request) -> BaseModel:
        return await read_body(request, kind, _MAX_BODY)

    return Depends(read)


TheApi = Annotated[Api, Depends(_api)]
TheAuthor = Annotated[Author, Depends(_author)]
_with_token = APIRouter(route_class=_CheckedRoute, dependencies=[Depends(_author)])
_without_token = APIRouter(route_class=_CheckedRoute)


@_with_token.get("/")
async def index() -> Response:
    return HTMLResponse(_STATIC["index.html"])


@_without_token.get("/{name}")
@_without_token.get("/tasks/{name}")
async def script_or_style(request: Request) -> Response:
    """These need no token, since a script's import cannot carry one."""
    name = request.url.path.removeprefix("/")
    media_type = {".css": "text/css", ".js": "text/javascript"}.get(Path(name).suffix)
    if name not in _STATIC or media_type is None:
        raise HTTPException(404)
    return Response(_STATIC[name], media_type=media_type)


@_with_token.get("/api/state")
def state(site: TheSite, author: TheAuthor) -> Response:
    return JSONResponse(site.api.state(author) if site.api else site.progress())


@_with_token.get("/api/rows")
def list_rows(api: TheApi, asked: Annotated[RowsQuery, Query()]) -> Response:
    return JSONResponse(rows.listed(api, asked))


@_with_token.post("/api/rows")
def more_rows(api: TheApi, asked: Annotated[RowsQuery, _body(RowsQuery)]) -> Response:
    """The ids of the rows that the page has already can be too many for an address."""
    return JSONResponse(rows.listed(api, asked))


@_with_token.get("/api/filters")
def filters(api: TheApi) -> Response:
    return JSONResponse(rows.filter_choices(api))


@_with_token.get("/api/themes")
def themes(api: TheApi, count: Annotated[ThemeCount, Query()] = 0) -> Response:
    return JSONResponse(rows.themes(api, count))


@_with_token.get("/api/row")
def row(api: TheApi, id: str) -> Response:
    return JSONResponse(api.detail(id))


@_with_token.get("/api/words")
def words(api: TheApi, id: str, of: str = "") -> Response:
    return JSONResponse(api.words(id, of))


@_with_token.get("/api/names")
def names(api: TheApi, typed: Annotated[str, Query(max_length=1000)] = "") -> Response:
    return JSONResponse(api.names(typed))


@_with_token.get("/api/voters")
def list_voters(api: TheApi) -> Response:
    return JSONResponse(voters.voters(api))


@_with_token.get("/api/matches")
def matches(api: TheApi, asked: Annotated[RuleQuery, Query()]) -> Response:
    return JSONResponse(voters.matches(api, asked))


@_with_token.get("/api/media")
def media(
    api: TheApi,
    until_sent: Annotated[ExitStack, Depends(_until_sent)],
    id: str,
    side: Annotated[int, Query(ge=32, le=2048)] = 1280,
) -> Response:
    content, media_type = api.media(id, side)
    if media_type.startswith("image/"):
        return Response(content, media_type=media_type)
    # Safari plays a clip only from a server that answers byte ranges, as FileResponse does.
    clip = Path(until_sent.enter_context(TemporaryDirectory(prefix="ssl-graph-")), "clip")
    clip.write_bytes(content)
    os.utime(clip, (0, 0))  # Or each range would seem to be of a newer clip.
    return FileResponse(clip, media_type=media_type)


@_with_token.get("/api/predictions")
def predictions(api: TheApi, author: TheAuthor) -> Response:
    changes.require_owner(author, "download the results")
    return Response(api.predictions(), media_type="text/csv")


@_with_token.get("/api/table")
def table(api: TheApi, author: TheAuthor) -> Response:
    changes.require_owner(author, "download the results")
    return Response(api.table(), media_type="application/octet-stream")


@_with_token.get("/api/shares")
def shares(api: TheApi) -> Response:
    return JSONResponse(api.shares())


@_with_token.get("/api/shares.csv")
def shares_file(api: TheApi, author: TheAuthor) -> Response:
    changes.require_owner(author, "download the results")
    return Response(api.shares_file(), media_type="text/csv")


@_with_token.get("/api/model")
def model(api: TheApi, author: TheAuthor) -> Response:
    changes.require_owner(author, "download the results")
    return Response(api.model(), media_type="application/zip")


@_with_token.get("/api/team")
def team(site: TheSite, api: TheApi, author: TheAuthor) -> Response:
    addresses = {}
    if not author.person:  # Only the owner may see the others' tokens.
        addresses = {name: site.address_of(token) for name, token in site.people.team.items()}
    return JSONResponse(api.team(author, site.people.team) | {"addresses": addresses})


@_with_token.post("/api/invite")
def invite(
    site: TheSite, api: TheApi, author: TheAuthor, asked: Annotated[Invitation, _body(Invitation)]
) -> Response:
    changes.require_owner(author, "change the team")
    with api.live.changed:
        if asked.withdraw:
            site.people.withdraw(asked.name)
        elif asked.name not in site.people.team:  # A retry must not change the token.
            site.people.invite(asked.name)
        if site.people.team:
            api.answers.is_team = True
    return JSONResponse(api.state(Author(author.person, asked.tab)))


@_with_token.post("/api/leave")
def leave(api: TheApi, author: TheAuthor, asked: Annotated[Leaving, _body(Leaving)]) -> Response:
    with api.live.changed:
        api.live.queue.seats.leave(Author(author.person, asked.tab))
    return JSONResponse({})


def _add_change(path: str, action: Callable, kind: type[requests.Change]) -> None:
    @_with_token.post(path)
    def change(api: TheApi, author: TheAuthor, asked: Annotated[Any, _body(kind)]) -> Response:
        return JSONResponse(changes.made(action, api, asked, author.person))


_add_change("/api/answer", changes.answer, requests.Answer)
_add_change("/api/review", changes.review, requests.Review)
_add_change("/api/class", changes.edit_class, requests.ClassEdit)
_add_change("/api/split", changes.split_class, requests.ClassSplit)
_add_change("/api/question", changes.edit_question, requests.QuestionEdit)
_add_change("/api/rule", changes.edit_rule, requests.RuleEdit)
_add_change("/api/revert", changes.revert, requests.Revert)
_add_change("/api/undo", changes.undo, requests.Undo)
_add_change("/api/redo", changes.redo, requests.Undo)
