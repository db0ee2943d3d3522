"""What a label says of a row, and how tables hold labels. Each task has a subclass of its own.

A label is always text. It answers one or more *questions* about its row. By default there is one
question, "which class?", and the label is that class's name. A task may make each class a question
of its own instead, and then a label can answer some questions and leave others open. It may also
have no classes at all.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.errors import InputError
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.classes import label_text, read_minus_one
from ssl_graph.reading.labels.columns import LABEL_COLUMNS, label_column, without_labels
from ssl_graph.reading.naming import NO_CLASS, SKIP, Naming
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.nested import plain_labels


@dataclass(frozen=True)
class LabelParser(Naming):
    noun: ClassVar[str] = "class"
    nouns: ClassVar[str] = "classes"
    least_classes: ClassVar[int] = 2  # A model needs so many of the `values_in` its labels.
    column_names: ClassVar[tuple[str, ...]] = LABEL_COLUMNS  # What people call a column of labels.
    other_answers: ClassVar[tuple[str, ...]] = SKIP, NO_CLASS  # Offered beside the `choices`.
    for_several_labels: ClassVar[str] = ""  # What to do if a row may have more than one.

    # Reading labels

    def take_from_data(
        self, table: pd.DataFrame, target: str | None, path: Path, reading: Reading, is_export: bool
    ) -> tuple[str | None, list[str]]:
        """Remove `target` from the table, and return it with each row's label.

        The target is None if the table lacks it. `is_export` says that a labeling tool wrote it.
        """
        if target is None or target not in table:
            return None, [""] * len(table)
        cells = label_text(table.pop(target))
        return target, plain_labels(cells, f"the column {target!r} of {path}")

    def in_file(
        self, table: pd.DataFrame, source: Catalog, path: Path, stated: str | None, is_export: bool
    ) -> tuple[list[str], list[str]]:
        """The columns of a label file that hold its labels, and each line's label."""
        column, _ = label_column(table, source, stated, self.column_names)
        if column is None:
            raise without_labels(table, path)
        return [column], plain_labels(label_text(table[column]), f"the column {column!r} of {path}")

    def in_our_file(
        self, table: pd.DataFrame, source: Catalog, path: Path, is_export: bool
    ) -> list[str]:
        """Each line's label, in a file that a round has written."""
        return label_text(table[label_column(table, source, "label", ())[0]])

    def in_folders(self, names: list[str], path: Path, reading: Reading) -> list[str]:
        """Each file's label, from the name of its folder."""
        return names

    def in_columns(self, cells: pd.DataFrame, path: Path) -> pd.Series:
        """One column of labels, from several that have the target's name."""
        problem = f"{path} has {cells.shape[1]} columns called {cells.columns[0]!r}"
        raise InputError(f"{problem}: rename all but that of the labels{self.for_several_labels}")

    def in_votes(
        self, columns: dict[str, np.ndarray], title: str, reading: Reading
    ) -> dict[str, np.ndarray]:
        """From the columns of a file of votes to each voter's class for each line."""
        return columns

    def as_cell(self, value: Any) -> Any:
        """A label that a program has passed, as a table would hold it."""
        return value

    def united(self, labels: list[str], rows: Callable[[], Sequence[Hashable]]) -> list[str]:
        """These lines' labels, once those about one row are joined. `rows` gives each one's row."""
        return labels

    def advice_on_target(self, cells: pd.DataFrame) -> str:
        """A sentence on which --target these columns may call for, or ""."""
        return ""

    def require_labels(self, labels: list[str], numbers_are_classes: bool | None) -> None:
        """Refuse labels that look as if they were meant for another task."""

    def keeps_minus_one(self, labels: Iterable[str], setting: bool | None) -> bool:
        """Whether −1 is a label among these, and no mark for a row without one."""
        return read_minus_one(labels, self, setting)

    def require_answer(self, label: str) -> None:
        """Refuse a typed label that no row can have, whichever classes there are."""

    def require_name(self, name: str) -> None:
        """Refuse a name that no class can have."""

    # What a label says

    def names_in(self, label: str) -> list[str]:
        """The classes that the label speaks of, whether it gives or denies them."""
        return [label] if label else []

    def given_in(self, label: str) -> list[str]:
        """The classes that the label gives its row."""
        return self.names_in(label)

    def values_in(self, label: str) -> list[str]:
        """What a model can learn from the label to tell its row from others."""
        return self.given_in(label)

    def can_teach(self, labels: Iterable[str], further: Iterable[str] = ()) -> bool:
        """Whether these labels, with some `further` classes, suffice for a model."""
        values = {value for label in set(labels) for value in self.values_in(label)}
        return len(values.union(further)) >= self.least_classes

    def choices(self, classes: list[str], labels: np.ndarray) -> list[str]:
        """The labels to offer a person, when these are the rows' labels."""
        return classes

    def in_summary(self, labels: Sequence[str]) -> str:
        """What to tell of the labels in place of their classes, or ""."""
        return ""

    def in_brief(self, label: str) -> str:
        """The label for a caption."""
        return label

    def in_words(self, label: str) -> str:
        """The label for a message, without the notation of files."""
        return label

    def questions(self, names: Iterable[str]) -> dict[str, str]:
        """Those of these classes that are a question of their own, by their keys."""
        return {}

    def statements(self, label: str, questions: Iterable[str]) -> dict[str, Any]:
        """The label's answer to each question that it answers. `questions` were open at the time.

        Two labels conflict if they answer one question differently.
        """
        key = self.key(label)
        return {"class": key} if key and self.answer(label) != SKIP else {}

    def is_partial(self, label: str) -> bool:
        """Whether the label answers only the questions that it names."""
        return False

    def can_age(self, label: str) -> bool:
        """Whether a class that is made after the label is unknown for its row."""
        return False

    def matrix(
        self, labels: Sequence[str] | np.ndarray, classes: list[str], unnamed: int = 0
    ) -> np.ndarray:
        """(labels, classes): 1 for yes, 0 for no, or UNLABELED. Both must be spelled alike.

        `unnamed` is the value for a class that a whole label does not name.
        """
        labels = np.asarray(labels, object)
        is_unknown = labels == ""
        if self.answer(SKIP):
            is_unknown |= labels == SKIP
        is_named = pd.Index(classes).get_indexer(labels)[:, None] == np.arange(len(classes))
        found = np.where(is_named, np.int8(1), np.int8(unnamed))
        found[is_unknown] = UNLABELED
        return found

    # Combining labels

    def agree(self, label: str, other: str) -> bool:
        """Whether a row can have both labels."""
        return self.key(label) == self.key(other)

    def disagreement(self, answers: Counter[Any]) -> float:
        """How far these answers to one question differ, summed over all their ordered pairs."""
        return answers.total() ** 2 - sum(count**2 for count in answers.values())

    def compromise(self, labels: list[str], all_labels: Callable[[], Iterable[str]]) -> str | None:
        """The label of a row whose annotators give these, if they differ too little to matter."""
        return None

    def consensus(
        self, agreed: Mapping[str, Any], names: Mapping[str, str], late: Collection[str]
    ) -> str | None:
        """The label of a row whose annotators differ, or None if it gets none.

        `agreed` has the answers on which they do not differ. `names` has every question's class,
        and `late` the questions that came after the first labels.
        """
        return None

    def overlaid(self, earlier: str, label: str, implied: Collection[str] = ()) -> str:
        """A row's label once `label` is given after an `earlier` one.

        A whole label need not name the `implied` questions to answer them.
        """
        return label

    def completed(self, label: str, earlier: str, unknown: Iterable[str]) -> str:
        """A whole label that replaces an `earlier` one, made to answer for `unknown` classes."""
        return label

    def renamed(self, label: str, old: str, new: str) -> str:
        return new if self.key(label) == self.key(old) else label

    def divided(self, label: str, old: str, unsorted: str, halves: Sequence[str]) -> str:
        """The label once `old` is split in `halves`. A row that had it now has `unsorted`."""
        return self.renamed(label, old, unsorted)

    def sorted_into(self, earlier: str, unsorted: str, halves: str) -> str:
        """The `earlier` label, with what the label `halves` says in place of `unsorted`."""
        return halves

    def following(self, label: str, aliases: Mapping[str, str]) -> str:
        """The label with its classes' present names, which `aliases` has by their old keys.

        It is "" if one of those names is, since that class has no one successor.
        """
        for name in self.names_in(label):
            present = aliases.get(self.key(name), name)
            if present != name:
                label = self.renamed(label, name, present) if present else ""
        return label

    def knowing(self, labels: Iterable[str]) -> Self:
        """The parser with the classes of these labels, where those decide how another is read."""
        return self
