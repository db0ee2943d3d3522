"""What the page may send. The defaults keep the meaning of the first release's requests."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

_Token = Annotated[str, Field(max_length=64)]
_Pattern = Annotated[str, Field(max_length=2000)]


class Query(BaseModel):
    tab: _Token = ""
    id: str = ""
    of: str = ""  # A class.
    typed: Annotated[str, Field(max_length=1000)] = ""
    side: Annotated[int, Field(ge=32, le=2048)] = 1280


class RowsQuery(Query):
    list: str = "all"
    query: str = ""
    like: str = ""  # A row's id.
    phrase: Annotated[str, Field(max_length=1000)] = ""
    start: Annotated[int, Field(ge=0)] = 0
    without: Sequence[str] = ()  # Those that the page has already.
    first: Annotated[Sequence[str], Field(max_length=1000)] = ()  # Whether or not they are listed.


class RuleQuery(Query):
    contains: _Pattern = ""
    regex: _Pattern = ""
    column: str = ""


class Change(BaseModel):
    model_config = ConfigDict(extra="forbid")

    instance: str
    tab: _Token = ""
    request: _Token = ""
    confirmed: bool = True  # Whether it may make or merge classes without asking.
    checks: dict[str, str] = {}  # The checksums of the rows as the page showed them, by id.


class Answer(Change):
    id: str
    label: str


class Review(Change):
    labels: Annotated[dict[str, str], Field(min_length=1)]
    shown: dict[str, str | None] = {}  # The labels that the rows had on the page,
    disputes: list[str] | None = None  # and those that it showed as disputed.


class ClassEdit(Change):
    name: str
    old: str | None = None
    description: str | None = None
    remove: bool = False


class RuleEdit(Change):
    label: str = ""
    contains: _Pattern = ""
    regex: _Pattern = ""
    column: str = ""
    remove: str | None = None  # A rule's key.


class Undo(Change):
    change: int | None = None  # As the page named it.


class Revert(Change):
    name: str


class Invitation(Change):
    name: str
    withdraw: bool = False
