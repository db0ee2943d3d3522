"""Labels that are sets of tags. Each tag is a question of its own, answered with yes or no."""

import json
import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.errors import InputError
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.reading.labels.columns import LABEL_COLUMNS, VERSION, label_column, without_labels
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.naming import KEEP, NO_CLASS, SKIP, Naming, spelling_key
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.names import find_column, fold
from ssl_graph.reading.tables.nested import JOINER
from ssl_graph.reading.tags.cells import tag_labels, united
from ssl_graph.reading.tags.flags import flag_columns, labels_of_columns, named_columns
from ssl_graph.reading.tags.sets import OPEN, TagSet


@dataclass(frozen=True)
class TagParser(LabelParser):
    noun, nouns = "tag", "tags"
    least_classes = 1
    column_names = (*LABEL_COLUMNS, "tags", "labels", "tag")

    known: frozenset[str] = frozenset()  # The keys of the tags that exist.

    # Reading labels

    def take_from_data(
        self, table: pd.DataFrame, target: str | None, path: Path, reading: Reading, is_export: bool
    ) -> tuple[str | None, list[str]]:
        """The target may name a column for each tag, and a row may have a line for each tag."""
        if flags := named_columns(table, target) if target else []:
            columns = pd.DataFrame({name: table.pop(name) for name in flags})
            return target, labels_of_columns(columns, str(path))
        if not target or target not in table:
            return None, [""] * len(table)
        column = table.pop(target)
        cells = label_text(column)
        if {*cells} <= {"0", "1", "0.0", "1.0", ""} and any(cells):
            return target, labels_of_columns(column.to_frame(), str(path))
        separator = JOINER if is_export else reading.tag_separator
        labels = tag_labels(cells, f"the column {target!r} of {path}", separator)
        if not len(table.columns) or any(JOINER in label for label in labels):
            return target, labels
        contents = pd.util.hash_pandas_object(table.astype("string"), index=False)
        return target, self.united(labels, contents.tolist)

    def in_file(
        self, table: pd.DataFrame, source: Catalog, path: Path, stated: str | None, is_export: bool
    ) -> tuple[list[str], list[str]]:
        """A file with a column for each tag says nothing of other tags."""
        column, others = label_column(table, source, stated, self.column_names)
        has_usual_name = column is not None and fold(column) in self.column_names
        if not stated and not has_usual_name:
            flags = named_columns(table, source.reading.target_column or "")
            flags = flags or _likely_flags(table[others])
            if flags:
                return flags, labels_of_columns(table[flags], str(path), are_open=True)
        if column is None:
            raise without_labels(table, path)
        is_joined_by_us = is_export or find_column(table, [VERSION])
        separator = JOINER if is_joined_by_us else source.reading.tag_separator
        where = f"the column {column!r} of {path}"
        return [column], tag_labels(label_text(table[column]), where, separator, self.known)

    def in_our_file(
        self, table: pd.DataFrame, source: Catalog, path: Path, is_export: bool
    ) -> list[str]:
        return self.in_file(table, source, path, "label", is_export)[1]

    def in_folders(self, names: list[str], path: Path, reading: Reading) -> list[str]:
        """Spaces are common in a folder's name, and so part no tags unless that is stated."""
        if reading.tag_separator or any({*name} & {*",|"} for name in set(names)):
            return tag_labels(names, f"the folders of {path}", reading.tag_separator)
        return names

    def in_columns(self, cells: pd.DataFrame, path: Path) -> pd.Series:
        rows = zip(*(label_text(column) for _, column in cells.items()), strict=True)
        return pd.Series([JOINER.join(filter(self.key, row)) for row in rows], dtype="string")

    def in_votes(
        self, columns: dict[str, np.ndarray], title: str, reading: Reading
    ) -> dict[str, np.ndarray]:
        """A column votes for each of its tags apart, and never against one."""
        voters = {}
        for name, column in columns.items():
            where = f"the column {name!r} of {title}"
            labels = tag_labels([*column], where, reading.tag_separator, self.known)
            given = [TagSet.of(label).given for label in labels]
            for tag in sorted({tag for each in given for tag in each}):
                votes = [tag if tag in each else "" for each in given]
                voters[f"{name}: {tag}"] = np.array(votes, object)
        return voters or columns

    def as_cell(self, value: Any) -> Any:
        """Whoever passes an empty list for a row means that it has no tag."""
        if not pd.api.types.is_list_like(value) or isinstance(value, Mapping):
            return value
        return json.dumps(list(map(str, value))) if len(value) else NO_CLASS

    def united(self, labels: list[str], rows: Callable[[], Sequence[Hashable]]) -> list[str]:
        """Where a row has a line for each of its tags, every such line gets them all."""
        if not any(labels):
            return labels
        lines, by_row = list(zip(rows(), labels, strict=True)), defaultdict(list)
        for row, label in lines:
            if label:
                by_row[row].append(label)
        return [united(by_row[row]) if label else "" for row, label in lines]

    def advice_on_target(self, cells: pd.DataFrame) -> str:
        flags = flag_columns(cells)
        if len(flags) < 2:
            return ""
        return f"If each of its 0/1 columns is a tag, add --target {shlex.quote(','.join(flags))}"

    def require_name(self, name: str) -> None:
        if self.key(name) and self.names_in(name) != [name]:
            raise InputError(f"“{name}” cannot be a tag's name: it has ; or not:, or is an answer")

    # What a label says

    def key(self, label: str) -> str:
        if JOINER not in label and not label.casefold().startswith(KEEP):
            return super().key(label)
        said, is_open = self._by_key(label)
        if not (said or spelling_key(NO_CLASS) in spelling_key(label)):
            return ""
        found = TagSet({key: has for key, has in said.items() if has or is_open}, is_open)
        return spelling_key(NO_CLASS) if found.label == NO_CLASS else found.label

    @property
    def answers(self) -> list[str]:
        """NO_CLASS is a label like any other here."""
        return [word for word in super().answers if word == SKIP]

    def among(self, classes: list[str], label: str) -> str | None:
        if label in classes or self.answer(label) or not self.key(label):
            return super().among(classes, label)
        spelled = {name: Naming.among(self, classes, name) for name in self.names_in(label)}
        if None in spelled.values():
            return None
        said, is_open = TagSet.of(label)
        return TagSet({new: said[old] for old, new in spelled.items() if new}, is_open).label

    def names_in(self, label: str) -> list[str]:
        return [name for name in TagSet.of(label).said if self.key(name) and not self.answer(name)]

    def given_in(self, label: str) -> list[str]:
        return TagSet.of(label).given

    def in_brief(self, label: str) -> str:
        return label.removesuffix(JOINER + OPEN)

    def in_words(self, label: str) -> str:
        if not self.key(label) or self.answer(label):
            return label
        said, _ = TagSet.of(label)
        return ", ".join(name if has else f"not {name}" for name, has in said.items())

    def questions(self, names: Iterable[str]) -> dict[str, str]:
        return {self.key(name): name for name in names}

    def statements(self, label: str, questions: Iterable[str]) -> dict[str, Any]:
        """A closed label denies the tags that it does not name."""
        if not self.key(label) or self.answer(label):
            return {}
        said, is_open = self._by_key(label)
        return dict(said) if is_open else dict.fromkeys(questions, False) | dict(said)

    def is_partial(self, label: str) -> bool:
        return bool(label) and TagSet.of(label).is_open

    def can_age(self, label: str) -> bool:
        return bool(label)

    def matrix(
        self, labels: Sequence[str] | np.ndarray, classes: list[str], unnamed: int = 0
    ) -> np.ndarray:
        codes, distinct = pd.factorize(np.asarray(labels, object))
        columns = {self.key(name): column for column, name in enumerate(classes)}
        found = np.full((len(distinct), len(classes)), UNLABELED, np.int8)
        for line, label in zip(found, distinct, strict=True):
            if self.key(label) and not self.answer(label):
                said, is_open = self._by_key(label)
                line[:] = UNLABELED if is_open else unnamed
                for key in said.keys() & columns.keys():
                    line[columns[key]] = said[key]
        return found[codes]

    # Combining labels

    def agree(self, label: str, other: str) -> bool:
        """An open label agrees with any that it does not contradict."""
        if not (self._by_key(label).is_open or self._by_key(other).is_open):
            return super().agree(label, other)
        if self.answer(label) or self.answer(other) or not self.key(label) or not self.key(other):
            return super().agree(label, other)
        named = {*self._by_key(label).said, *self._by_key(other).said}
        one, two = self.statements(label, named), self.statements(other, named)
        return all(one[tag] == two[tag] for tag in one.keys() & two.keys())

    def consensus(
        self, agreed: Mapping[str, Any], names: Mapping[str, str], late: Collection[str]
    ) -> str | None:
        """The tags on which people differ are unknown, and the others count."""
        if len(agreed) < len(names):
            return TagSet({names[key]: has for key, has in agreed.items()}, is_open=True).label
        # A closed label has to name the later tags that it denies.
        return TagSet({names[key]: has for key, has in agreed.items() if has or key in late}).label

    def overlaid(self, earlier: str, label: str, implied: Collection[str] = ()) -> str:
        """An open label adds to the earlier one, and is closed once every tag is answered."""
        new = TagSet.of(label)
        if not new.is_open or self.answer(label):
            return label
        old = TagSet.of("" if self.answer(earlier) else earlier)
        keys = set(map(self.key, new.said))
        said = {n: has for n, has in old.said.items() if self.key(n) not in keys} | dict(new.said)
        if old.is_open and not self.known <= set(map(self.key, said)):
            return TagSet(said, is_open=True).label
        return TagSet(
            {n: has for n, has in said.items() if has or self.key(n) not in implied}
        ).label

    def completed(self, label: str, earlier: str, unknown: Iterable[str]) -> str:
        """The row keeps the time of its first label, so this one must name the tags it denies."""
        said, is_open = TagSet.of(label)
        if is_open or self.answer(label):
            return label
        denied = dict.fromkeys([*unknown, *TagSet.of(earlier).said], False)
        return TagSet(denied | dict(said)).label

    def renamed(self, label: str, old: str, new: str) -> str:
        if self.key(old) not in map(self.key, self.names_in(label)):
            return label
        said, is_open = TagSet.of(label)
        same = {self.key(old), self.key(new)}
        others = {name: has for name, has in said.items() if self.key(name) not in same}
        answers = [has for name, has in said.items() if name not in others]
        if is_open and not any(answers) and len(answers) < len(same & self.known):
            return TagSet(others, is_open=True).label  # Only one of two merged tags was denied.
        return TagSet(others | {new: any(answers)}, is_open).label

    def divided(self, label: str, old: str, unsorted: str, halves: Sequence[str]) -> str:
        """A row that lacked the tag lacks both of its halves."""
        said, is_open = TagSet.of(label)
        if self._by_key(label).said.get(self.key(old), True):
            return self.renamed(label, old, unsorted)
        others = {name: has for name, has in said.items() if self.key(name) != self.key(old)}
        return TagSet(dict.fromkeys(halves, False) | others, is_open).label

    def sorted_into(self, earlier: str, unsorted: str, halves: str) -> str:
        (said, is_open), chosen = TagSet.of(earlier), TagSet.of(halves).said
        replaced = {self.key(unsorted), *map(self.key, chosen)}
        others = {name: has for name, has in said.items() if self.key(name) not in replaced}
        return TagSet(others | dict(chosen), is_open).label

    def knowing(self, labels: Iterable[str]) -> Self:
        names = {name for label in set(labels) for name in self.names_in(label)}
        return replace(self, known=self.known.union(map(self.key, names)))

    def _by_key(self, label: str) -> TagSet:
        said, is_open = TagSet.of(label)
        keyed = {Naming.key(self, name): has for name, has in said.items()}
        return TagSet({key: has for key, has in keyed.items() if key}, is_open)


def _likely_flags(candidates: pd.DataFrame) -> list[str]:
    """Those with only 1 and 0. A lone other one among several is meant so too, and has a slip."""
    flags, count = flag_columns(candidates), len(candidates.columns)
    return list(candidates.columns) if count > 2 and len(flags) >= count - 1 else flags
