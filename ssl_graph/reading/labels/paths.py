"""Joining a label file to a folder: finding the file that a path, a name or a stem means."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.reading.labels.keys import Join, JoinBy, JoinMethod, is_id_name, loosely, only_join
from ssl_graph.reading.layout import split_named
from ssl_graph.reading.tables.names import INDEX_NAMES, find_column, listing

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-[0-9a-f]{4}){0,3}(-[0-9a-f]{12})?[-_]")
_Parts = tuple[str, ...]  # A path's folders, followed by the file's name.


class FileFinder:
    """Finds the data's files by what a label file calls them."""

    def __init__(self, source: Catalog, label_file: Path) -> None:
        self.source, self.label_file = source, label_file
        self.root = source.path.absolute()
        self.exact = {name: row for row, name in enumerate(source.ids)}
        self.paths = [_parts(name) for name in source.ids]
        self.by_path = {parts: row for row, parts in enumerate(self.paths)}
        self.by_stem = defaultdict(list)
        for row, parts in enumerate(self.paths):
            self.by_stem[loosely(self._stem(parts[-1]))].append(row)

    def rows_of(self, name: str) -> list[int]:
        """The rows that fit the name best. If there are several, the name is ambiguous."""
        if name in self.exact:
            return [self.exact[name]]
        # A relative path may start at the label file, at the data or above it, or where we run.
        root = _parts(self.root.as_posix())
        for start in (self.label_file.absolute().parent, self.root, self.root.parent, Path.cwd()):
            whole = _parts(posixpath.join(start.as_posix(), name.replace("\\", "/")))
            above, within = whole[: len(root)], whole[len(root) :]
            if above == root and within in self.by_path:
                return [self.by_path[within]]
        for parts in _spellings(name):
            if rows := self._by_ending(parts):
                return rows
        return []

    def join(self, ids: list[str], column: str) -> Join:
        """Refuse a name that fits several files, and two paths that could be the same file."""
        rows: list[int | None] = []
        first_paths: dict[int, _Parts] = {}  # By row, the first path that led to it.
        for name in ids:
            found = self.rows_of(name)
            if len(found) > 1:
                raise InputError(
                    f"{self.label_file}: {name!r} could be "
                    f"{listing(self.source.ids[row] for row in found)}. Write its path within "
                    f"{self.source.path}, or give that file's folder as the data"
                )
            if not found:
                rows.append(None)
                continue
            row, parts = found[0], _parts(name)
            other = first_paths.setdefault(row, parts)
            if _folders_differ(parts, other):
                raise InputError(
                    f"{self.label_file}: both {name!r} and {'/'.join(other)!r} could be "
                    f"{self.source.ids[row]!r}. Write their paths within {self.source.path}"
                )
            rows.append(row)
        return Join(ids, rows, JoinMethod(JoinBy.FILE_NAMES, (column,)))

    def _by_ending(self, parts: _Parts) -> list[int]:
        """One path must end in the other. The closest spelling wins, then the longest ending."""
        stem = self._stem(parts[-1])
        ranked = defaultdict(list)
        for row in self.by_stem.get(loosely(stem), ()):
            own = self.paths[row]
            depth = min(len(parts), len(own))
            folders, own_folders = "/".join(parts[-depth:-1]), "/".join(own[-depth:-1])
            if folders.casefold() != own_folders.casefold() or self._lies_elsewhere(parts[:-depth]):
                continue
            is_same_path = own[-depth:] == parts[-depth:]
            is_same_name = own[-1] == parts[-1]
            is_same_stem = self._stem(own[-1]) == stem
            ranked[is_same_path, is_same_name, is_same_stem, depth].append(row)
        return ranked[max(ranked)] if ranked else []

    def _lies_elsewhere(self, above: _Parts) -> bool:
        """Whether a path goes through another split, or a neighbour of the data's folder."""
        if not above or above[-1] == self.root.name:
            return False
        split, own_split = split_named(above[-1]), split_named(self.root.name)
        if split is not None and own_split is not None and split != own_split:
            return True
        return above[-1] != ".." and (self.root.parent / above[-1]).is_dir()

    def _stem(self, name: str) -> str:
        stem, suffix = posixpath.splitext(name)
        return stem if suffix.lower() in self.source.suffixes else name


class _Merit(NamedTuple):
    """The signs that a column names files, the strongest first. A tool's ids may fit stems too."""

    has_suffix: bool
    mostly_fits: bool
    is_no_index: bool
    has_id_name: bool


def join_to_files(file: pd.DataFrame, source: Catalog, path: Path) -> Join:
    """Join on the column of `--id`, or else on the one that looks most like the files' names."""
    finder, stated = FileFinder(source, path), source.reading.id_column
    if stated is not None:
        column = find_column(file, [stated])
        if column is None:
            raise InputError(f"--id {stated}: {path} has no such column, only {listing(file, 20)}")
        return finder.join(label_text(file[column]), column)

    columns = {name: label_text(file[name]) for name in file.columns}
    merits = {name: _merit(name, cells[:100], finder) for name, cells in columns.items()}
    joins = []
    for name, merit in merits.items():
        is_plausible = merit.has_suffix or merit.mostly_fits or merit.has_id_name
        if merit == max(merits.values()) and (is_plausible or len(columns) == 1):
            joins.append(finder.join(columns[name], name))
    return only_join(joins, path, columns, source)


def _merit(column: str, sample: list[str], finder: FileFinder) -> _Merit:
    suffixes = {posixpath.splitext(name)[1].lower() for name in sample}
    fitting = [name for name in sample if finder.rows_of(name)]
    return _Merit(
        has_suffix=any(suffix in finder.source.suffixes for suffix in suffixes),
        mostly_fits=len(fitting) >= len(sample) / 2,
        is_no_index=column not in INDEX_NAMES,
        has_id_name=is_id_name(column),
    )


def _folders_differ(one: _Parts, other: _Parts) -> bool:
    """Compare the folders of two paths from the innermost out, as far as both paths go."""
    pairs = zip(reversed(one[:-1]), reversed(other[:-1]), strict=False)
    return any(folder != other_folder for folder, other_folder in pairs)


def _parts(name: str) -> _Parts:
    plain = posixpath.normpath(unicodedata.normalize("NFC", name).replace("\\", "/").strip())
    return tuple(plain.split("/"))


def _spellings(name: str) -> Iterator[_Parts]:
    """Yield the path as it stands, read as a web address, and without the prefix of an upload."""
    yield _parts(name)
    address = re.sub(r"^.*\?d=|\?.*$", "", name)  # Label Studio puts a local path after ?d=.
    parts = _parts(unquote(address))
    yield parts
    bare = _UPLOAD_PREFIX.sub("", parts[-1])
    if bare != parts[-1]:
        yield (bare,)
