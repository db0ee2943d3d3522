"""How the data is read, from round to round."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ssl_graph.errors import InputError
from ssl_graph.inputs.source import Source
from ssl_graph.labeling.labels import Labels
from ssl_graph.reading.naming import KEEP, NO_CLASS, SKIP, Naming, spelling_key
from ssl_graph.reading.options import FORMAT_KEYS, Reading
from ssl_graph.reading.tables.names import find_column, listing


def reading_from(
    stated: Mapping[str, Any], earlier: Mapping[str, Any], path: Path, has_columns: bool
) -> Reading:
    """What the user has not stated is as in the last round, but for another file's format."""
    if not has_columns and earlier.get("target_column") is not None:
        earlier = {}
    names = set(Reading.model_fields)
    if earlier.get("path") != str(path) or not has_columns:
        names -= {*FORMAT_KEYS} - {"encoding"}
    kept = {key: earlier[key] for key in names if earlier.get(key) is not None}
    reading = Reading.of({**kept, **stated})
    before = Naming.of(Reading(unlabeled=earlier.get("unlabeled")))
    return reading.but(unlabeled=keeping(reading.unlabeled, before))


def without_lost_key(reading: Reading, stated: Mapping[str, Any], source: Source) -> Reading:
    """A key that only carries over from the last round may have been renamed since."""
    key = reading.id_column
    is_lost = key is not None and find_column(source.cells([]), [key]) is None
    return reading.but(id_column=None) if is_lost and "id_column" not in stated else reading


def require_target(source: Source, earlier: Mapping[str, Any], columns: list[str]) -> None:
    """Under a new name, the data's labels would be lost, and become a feature."""
    target = earlier.get("target_column")
    new = [name for name in source.columns if name not in columns]
    if target and source.target is None and columns and new:
        raise InputError(
            f"{source.path} no longer has the column {target!r}, but has {listing(new)}. Name the "
            f"column of labels with --target, or put an empty {target!r} back"
        )


def settled(reading: Reading, source: Source, labels: Labels) -> dict[str, Any]:
    """With the guesses that later labels must not overturn."""
    keys = reading.model_dump() | {"path": str(source.path)}
    keys["target_column"] = source.target and (reading.target_column or source.target)
    if (key := source.reading.id_column) is not None:  # Only a key holds for later files too.
        keys["id_column"] = find_column(source.cells([]), [key])
    if labels.from_data.folders_are_classes:
        keys["folders_are_classes"] = True
    if "-1" in map(spelling_key, set(labels.names) - set(labels.from_data.own)):
        keys["minus_one_is_class"] = True
    keys["numbers_are_classes"] = source.reading.numbers_are_classes
    return keys | {"unlabeled": keeping(reading.unlabeled, labels.parser)}


def keeping(marks: list[str] | str | None, naming: Naming) -> list[str] | str | None:
    """A class that is called like an answer stays a class."""
    kept = [KEEP + word for word in (SKIP, NO_CLASS) if spelling_key(word) in naming.kept]
    listed = [marks] if isinstance(marks, str) else marks or []
    return list(dict.fromkeys([*listed, *kept])) if kept else marks
