"""One label for each row, from a source's own folders or column and from label files."""

import logging
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.inputs.labels.classes import label_key, read_minus_one
from ssl_graph.inputs.labels.files import LabelFile, names_folders, two_labels
from ssl_graph.inputs.source import Source
from ssl_graph.inputs.tabular.files import find_column, listing

LabelFiles = list[LabelFile]

log = logging.getLogger(__name__)


class Merged(NamedTuple):
    names: list[str]  # A label for each row, or "".
    typed: dict[int, str]  # Those that came from files, by row.
    nothing: set[str]  # The keys that were read as no label.
    folders_are_classes: bool


def merge_labels(
    source: Source,
    files: LabelFiles,
    earlier: LabelFiles,
    target: str | None,
    minus_one_is_class: bool | None,
    folders_are_classes: bool | None,
) -> Merged:
    """`earlier` are files from earlier rounds, oldest first. Any newer label prevails."""
    own = source.labels
    if source.has_folders:
        folders_are_classes = _read_folders(source, [*earlier, *files], folders_are_classes)
        own = own if folders_are_classes else [""] * len(own)
        if minus_one_is_class is None and "-1" in own:
            minus_one_is_class = True  # Nobody makes a folder of that name for no class.
    filed = [label for file in (*earlier, *files) for label in file.labels.values()]
    if source.has_columns and target is None:
        _require_no_target(source.cells([]), filed, source.path)
    # A column's own cells say what its −1 means, whatever labels join it later.
    evidence = own if "-1" in map(label_key, set(own)) else [*filter(None, own), *filed]
    nothing = {""} if read_minus_one(evidence, minus_one_is_class) else {"", "-1"}
    names, typed = _merged(source.ids, own, files, earlier, nothing)
    return Merged(names, typed, nothing, bool(folders_are_classes))


def _require_no_target(table: pd.DataFrame, filed: list[str], path: Path) -> None:
    """A table can do without a target column only if label files stand in for it."""
    if not filed or find_column(table, ["label"]):
        raise InputError(
            "say which column holds the labels, with --target or dataset.target_column. "
            f"{path} has {listing(table, 50)}"
        )


def _read_folders(source: Source, files: LabelFiles, setting: bool | None) -> bool:
    """Whether the folders' names are labels."""
    if setting is None:
        setting = names_folders(source, files)
        if any(source.labels) and any(file.labels for file in files):
            log.info(
                f"The folders' names are {'' if setting else 'not '}read as classes. For the "
                f"other reading, add dataset.folders_are_classes={str(not setting).lower()}"
            )
    rows = zip(source.ids, source.labels, strict=True)
    tops = {name.partition("/")[0]: label for name, label in rows}
    if setting and any(top == label for top, label in tops.items()):
        for top in (top for top in tops if top.lower() in ("train", "val", "test")):
            log.warning(f"{top}/ is read as a split. If it is a class, rename it")
    return setting


def _merged(
    ids: list[str], own: list[str], files: LabelFiles, earlier: LabelFiles, nothing: set[str]
) -> tuple[list[str], dict[int, str]]:
    """A label for each row, and those that came from files."""
    blank = {label for label in set(own) if label_key(label) in nothing}
    if markers := sorted(label for label in blank if label and not label_key(label)):
        log.info(f"Read {listing(markers)} as unlabeled")
    names = ["" if label in blank else label for label in own]
    typed: dict[int, str] = {}
    spelling = {label_key(label): label for label in dict.fromkeys(own)}  # The data's own stays.
    for file in (*files, *reversed(earlier)):
        for row, label in file.labels.items():
            if label_key(label) in nothing:
                continue
            if not names[row] or label_key(names[row]) == label_key(label):
                names[row] = names[row] or spelling.get(label_key(label), label)
                typed.setdefault(row, label)
            elif file in files:
                raise two_labels(ids[row], names[row], label, f"the second in {file.path}")
            else:
                log.info(f"{ids[row]}: {names[row]!r} replaces the earlier {label!r}")
    for label in sorted({label for row, label in typed.items() if label != names[row]}):
        log.info(f"Merged {label!r} into the class of the same name")
    return names, typed
