"""Labels that come in a table of their own: an id and a label in each row."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.inputs.labels.classes import label_key, label_text
from ssl_graph.inputs.source import Source
from ssl_graph.inputs.tabular.files import find_column, listing, read_table

ID_COLUMNS = ("path", "file", "filename", "file_name", "filepath", "image", "id", "row")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelFile:
    path: Path
    labels: dict[int, str]  # By row of the source.
    suggestions: list[str]  # The classes of the run that asked for these labels.


def read_label_file(
    path: Path, source: Source, target: str | None, skip_absent: bool = False
) -> LabelFile:
    table = read_table(path, [*ID_COLUMNS, *_label_columns(target)], may_be_empty=True)
    return labels_in(table, path, source, target, skip_absent)


def _label_columns(target: str | None) -> list[str]:
    return list(filter(None, ["label", target, "class"]))


def labels_in(
    table: pd.DataFrame, path: Path, source: Source, target: str | None, skip_absent: bool = False
) -> LabelFile:
    """`path` names the table in messages."""
    # What label_next.csv shows of a table's own columns comes after ours, and must not be taken.
    id_column = find_column(table.iloc[:, :1], ID_COLUMNS) or find_column(table, ID_COLUMNS)
    label_column = find_column(table, _label_columns(target))
    if len(table.columns) == 2 and (id_column or label_column):
        id_column = id_column or table.columns.drop(label_column)[0]
        label_column = label_column or table.columns.drop(id_column)[0]
    if id_column is None or label_column is None:
        raise InputError(
            f"{path} needs the columns id (or path) and label, but has {listing(table, 20)}"
        )

    def cells(name: str) -> list[str]:
        column = find_column(table, [name])
        return [""] * len(table) if column is None else label_text(table[column])

    ids, labels, checks = cells(id_column), cells(label_column), cells("check")
    typed = [i for i, label in enumerate(labels) if label_key(label)]
    if markers := sorted({label for label in labels if label and not label_key(label)}):
        log.info(f"{path.name}: read {listing(markers)} as unlabeled")
    if find_column(table, ["confidence"]) and "predicted" in (origins := cells("source")):
        typed = [i for i in typed if origins[i] != "predicted"]
        log.warning(f"{path.name}: passed over the rows whose source is 'predicted', not 'given'")
    if typed and not any(checks) and find_column(source.cells([]), [id_column]):
        log.warning(
            f"{path.name}: {id_column} is read as the row's number, counted from 1 (in a "
            "DataFrame, as its index), and not as the table's own column of that name"
        )

    rows = _Rows(source).find([ids[i] for i in typed], [checks[i] for i in typed], path)
    if absent := [ids[i] for i, row in zip(typed, rows, strict=True) if row is None]:
        problem = f"{path} labels {len(absent)} that {source.path} does not have: {listing(absent)}"
        if not skip_absent:
            raise InputError(problem)
        log.warning(f"{problem}. They stay in the earlier round's folder")
    found: dict[int, str] = {}
    for i, row in zip(typed, rows, strict=True):
        if row is not None and label_key(found.setdefault(row, labels[i])) != label_key(labels[i]):
            raise two_labels(source.ids[row], found[row], labels[i], f"both in {path}")
    if found or not skip_absent:
        log.info(f"Read {len(found):,} label(s) from the column {label_column!r} of {path}")
    return LabelFile(path, found, cells("suggestion"))


def two_labels(name: str, first: str, second: str, where: str) -> InputError:
    row = f"row {name}" if name.isdigit() else name
    return InputError(f"{row} is given two labels, {first!r} and {second!r}, {where}")


def names_folders(source: Source, files: Sequence[LabelFile]) -> bool:
    """Whether the classes in `files` are mostly the names of the source's folders."""
    words = {label_key(w) for file in files for w in (*file.labels.values(), *file.suggestions)}
    words -= {"", "-1"}
    return 2 * len(words & set(map(label_key, set(source.labels)))) >= len(words)


class _Rows:
    """Finds the row that an id means, and holds it to its checksum where there is one."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.by_id = {source.spelling(name): row for row, name in enumerate(source.ids)}
        self.by_id |= {name: row for row, name in enumerate(source.ids)}

    def find(self, ids: list[str], checks: list[str], path: Path) -> list[int | None]:
        rows = [self._by_name(name) for name in ids]
        pairs = list(zip(rows, checks, strict=True))
        checked = sorted({row for row, check in pairs if check and row is not None})
        present = dict(zip(checked, self.source.checksums(checked), strict=True)) if checked else {}
        moved = {i: r for i, (r, c) in enumerate(pairs) if c and (r is None or present[r] != c)}
        taken = {row for i, row in enumerate(rows) if i not in moved}
        for i in moved:
            # Copies of a row may each have had a label, and each needs a row of its own.
            copies = self.by_content.get(checks[i], [])
            rows[i] = min(
                copies, key=lambda row: (row in taken, self.source.labels[row] != ""), default=None
            )
            taken.add(rows[i])
        if changed := [ids[i] for i, row in moved.items() if row is not None and rows[i] is None]:
            raise InputError(
                f"{path}: the id(s) {listing(changed)} had other content when labeled than in "
                f"{self.source.path}, or another target column. Where the label holds for what "
                "has that id now, empty its cell in the column check; otherwise delete the label"
            )
        return rows

    @cached_property
    def by_content(self) -> dict[str, list[int]]:
        copies: dict[str, list[int]] = {}
        for row, check in enumerate(self.source.checksums(range(len(self.source.ids)))):
            copies.setdefault(check, []).append(row)
        return copies

    def _by_name(self, name: str) -> int | None:
        spelling, root = self.source.spelling(name), self.source.path
        places = root.absolute(), root, root.absolute().name
        prefixes = (self.source.spelling(str(place)) + "/" for place in places)
        forms = (name, spelling, *map(spelling.removeprefix, prefixes))
        return next((self.by_id[form] for form in forms if form in self.by_id), None)
