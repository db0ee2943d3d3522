"""How the data is read. What the user does not state carries over from the last round."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ssl_graph.errors import InputError
from ssl_graph.inputs.source import Source
from ssl_graph.labeling.labels import Labels
from ssl_graph.reading.naming import KEEP, NO_CLASS, SKIP, Naming, spelling_key
from ssl_graph.reading.options import NO_TARGET, Reading, TableFormat
from ssl_graph.reading.tables.names import find_column, listing


def reading_from(
    stated: Mapping[str, Any], earlier: Mapping[str, Any], path: Path, has_columns: bool
) -> Reading:
    """The `stated` options, with the last round's `earlier` ones for all the others."""
    if not has_columns and earlier.get("target_column") is not None:
        earlier = {}  # They were a table's, and the data is none now.
    carried = set(Reading.model_fields)
    if earlier.get("path") != str(path) or not has_columns:  # A format belongs to one file.
        carried -= set(TableFormat.model_fields) - {"encoding"}
    if not stated.keys().isdisjoint(Reading.TASK_KEYS):  # Each of them names the task anew.
        carried -= set(Reading.TASK_KEYS)
    kept = {key: earlier[key] for key in carried if earlier.get(key) is not None}
    reading = Reading.of({**kept, **stated})
    naming_before = Naming.of(Reading(unlabeled=earlier.get("unlabeled")))
    return reading.but(unlabeled=with_kept_classes(reading.unlabeled, naming_before))


def without_lost_key(reading: Reading, stated: Mapping[str, Any], source: Source) -> Reading:
    """Drop a key column that only carried over from the last round, if the data now lacks it."""
    key = reading.id_column
    if key is None or "id_column" in stated or find_column(source.cells([]), [key]) is not None:
        return reading
    return reading.but(id_column=None)


def require_target(source: Source, earlier: Mapping[str, Any], columns: list[str]) -> None:
    """Refuse a table whose column of labels may have been renamed, and would become a feature.

    `earlier` and `columns` are the last round's options and columns.
    """
    target = earlier.get("target_column")
    new = [name for name in source.columns if name not in columns]
    is_meant = NO_TARGET in (target, source.reading.target_column)
    if target and source.target is None and columns and new and not is_meant:
        raise InputError(
            f"{source.path} no longer has the column {target!r}, but has {listing(new)}. Name the "
            f"column of labels with --target, or put an empty {target!r} back"
        )


def options_to_keep(reading: Reading, source: Source, labels: Labels) -> dict[str, Any]:
    """The options for the next round, with this round's guesses, which it must not overturn."""
    options = reading.model_dump() | {"path": str(source.path)}
    options["target_column"] = source.target
    if (source.target and reading.target_column) or reading.target_column == NO_TARGET:
        options["target_column"] = reading.target_column
    key = source.reading.id_column
    if key is not None:  # Only a column of the data holds for later files too.
        options["id_column"] = find_column(source.cells([]), [key])
    if labels.from_data.folders_are_classes:
        options["folders_are_classes"] = True
    answers = set(labels.names) - set(labels.from_data.own)
    if any(spelling_key(answer) == "-1" for answer in answers):
        options["minus_one_is_class"] = True
    options["numbers_are_classes"] = source.reading.numbers_are_classes
    options["unlabeled"] = with_kept_classes(reading.unlabeled, labels.parser)
    return options


def with_kept_classes(unlabeled: list[str] | str | None, naming: Naming) -> list[str] | str | None:
    """Extend the value of --unlabeled, so that a class with a name like "skip" stays a class."""
    kept = [KEEP + word for word in (SKIP, NO_CLASS) if spelling_key(word) in naming.kept]
    if not kept:
        return unlabeled
    if isinstance(unlabeled, str):
        unlabeled = [unlabeled]
    return list(dict.fromkeys([*(unlabeled or []), *kept]))
