"""What a page is made of. Any text in it may come from a user's data, and is escaped on output."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ssl_graph.runs.thumbnails import Thumbnail


class Chart(NamedTuple):
    name: str  # of its file
    caption: str
    svg: bytes


class Spread(NamedTuple):
    """A mean with its standard deviation, which a single value lacks."""

    mean: float
    deviation: float | None
    runs: int | None = None  # Only where a table's cells differ in that.
    is_best: bool = False


Cell = str | int | float | Spread | None


class Table(NamedTuple):
    name: str | None  # of its files, if it gets any
    caption: str
    header: list[str]
    rows: list[list[Cell]]
    is_for_print: bool = False  # Its Markdown and LaTeX then have the caption too.


class Gallery(NamedTuple):
    title: str
    groups: dict[str, list[Thumbnail]]


@dataclass
class Section:
    title: str
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    galleries: list[Gallery] = field(default_factory=list)
    note: str = ""

    def __bool__(self) -> bool:
        return bool(self.tables or self.charts or self.galleries or self.note)


class Page(NamedTuple):
    title: str
    headline: dict[str, str]
    sections: list[Section]
