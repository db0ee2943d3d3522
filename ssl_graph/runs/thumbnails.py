"""thumbnails.json: a few of a run's examples, so that its report needs no data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ssl_graph.errors import refusing
from ssl_graph.runs.atomic import write_json
from ssl_graph.runs.formats import FORMAT, read_json


class Thumbnail(NamedTuple):
    id: str
    predicted: str
    confidence: float
    jpeg: str = ""  # in Base64
    mp3: str = ""  # in Base64
    text: str = ""


class ShownTheme(NamedTuple):
    size: int
    words: list[str]
    classes: dict[str, int]  # The commonest among its labels.
    ids: list[str]  # Of its typical rows.
    typical: list[Thumbnail]  # Those rows, if they can be shown.


class Thumbnails(NamedTuple):
    by_class: dict[str, tuple[list[Thumbnail], list[Thumbnail]]]  # the surest, and the least sure
    label_next: list[Thumbnail]
    doubtful: Sequence[Thumbnail] = ()
    strangers: Sequence[Thumbnail] = ()
    themes: Sequence[ShownTheme] = ()


def write_thumbnails(path: Path, thumbnails: Thumbnails) -> None:
    write_json(path, {"format": FORMAT, **thumbnails._asdict()})


def read_thumbnails(path: Path) -> Thumbnails:
    def restored(rows: Sequence[Sequence[Any]]) -> list[Thumbnail]:
        return [Thumbnail(name, label, float(sure), *rest) for name, label, sure, *rest in rows]

    stored = read_json(path, Thumbnails._fields[:2])
    with refusing(f"{path} is corrupt", AttributeError, TypeError, ValueError):
        by_class = {name: (restored(a), restored(b)) for name, (a, b) in stored["by_class"].items()}
        lists = {key: restored(stored.get(key, [])) for key in Thumbnails._fields[1:-1]}
        themes = [ShownTheme(*theme) for theme in stored.get("themes", [])]
        themes = [theme._replace(typical=restored(theme.typical)) for theme in themes]
        return Thumbnails(by_class, **lists, themes=themes)
