"""What the page may send."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from ssl_graph.reading.options import MOST_THEMES

Token = Annotated[str, Field(max_length=64)]
_Pattern = Annotated[str, Field(max_length=2000)]
ThemeCount = Annotated[int, Field(ge=0, le=MOST_THEMES)]  # 0 is the usual number.
Only = Literal[
    "labeled",
    "unlabeled",
    "safe",
    "random",
    "doubtful",
    "strangers",
    "disputed",
    "shared",
    "agreed",
]


class RowsQuery(BaseModel):
    """Asks for one page of the rows that pass all of these filters. An empty one lets all pass."""

    given: str = ""
    predicted: str = ""
    person: str = ""
    only: Only | None = None
    rule: Annotated[str, Field(max_length=10_000)] = ""
    column: str = ""
    value: str = ""  # What that column holds.
    theme: Annotated[int, Field(ge=0)] = 0  # Its number,
    themes: ThemeCount = 0  # and among how many.
    words: str = ""
    meaning: Annotated[str, Field(max_length=1000)] = ""  # A text that they resemble.
    like: str = ""  # The id of a row that they resemble.
    without: Sequence[str] = ()  # The ids of rows that the page has already.
    first: Annotated[Sequence[str], Field(max_length=1000)] = ()  # They lead, even if not listed.


class RuleQuery(BaseModel):
    """Asks which rows a rule would match."""

    contains: _Pattern = ""
    regex: _Pattern = ""
    column: str = ""


class Leaving(BaseModel):
    """Says that a tab is being closed."""

    tab: Token = ""


class Change(BaseModel):
    """What every request that changes something carries."""

    model_config = ConfigDict(extra="forbid")

    instance: str  # Names the start of the server from which the page has its rows.
    tab: Token = ""
    request: Token = ""  # A retry has the same, and so is not made twice.
    confirmed: bool = False  # Whether it may make or merge classes without asking.
    checks: dict[str, str] = {}  # The checksums of the rows as the page showed them, by id.


class Answer(Change):
    id: str
    label: str


class Review(Change):
    labels: Annotated[dict[str, str], Field(min_length=1)]
    shown: dict[str, str | None] = {}  # The labels that the rows had on the page.
    disputes: list[str] = []  # The ids of the rows that the page showed as disputed.


class ClassEdit(Change):
    name: str
    old: str | None = None
    description: str | None = None
    remove: bool = False


class ClassSplit(Change):
    name: str
    halves: tuple[str, str]


class QuestionEdit(Change):
    question: str


class RuleEdit(Change, RuleQuery):
    label: str = ""
    remove: str | None = None  # A rule's key.


class Undo(Change):
    change: int  # The number of the change that the page offered to undo or redo.


class Revert(Change):
    name: str


class Invitation(Change):
    name: str
    withdraw: bool = False
