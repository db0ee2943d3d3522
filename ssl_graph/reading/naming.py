"""Which labels name one class, and which mean that a row has none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.names import fold
from ssl_graph.reading.tables.numbers import MISSING

SKIP, NO_CLASS = "skip", "none of these"  # Answers that name no class.
KEEP = "not:"  # Before a mark in `unlabeled`, it makes that a class.
_NARROW = {ord("−"): ord("-")} | {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_UNLABELED = re.compile(
    r"[\W_]*((un|non?|not)[-_]?(label(l?ed|s)?|annotated)|unsup)([-_]?(data|images?|set))?[\W_]*"
)


@lru_cache(4096)
def spelling_key(label: str) -> str:
    """What spellings share that differ in case, spaces, width, a full stop or a trailing .0."""
    key = re.sub(r"(?<=[^\W\d]{2})\.$", "", fold(label).translate(_NARROW))
    if re.fullmatch(r"-?\d\.\d{6,}e[+-]\d\d", key):  # As numpy.savetxt writes numbers.
        key = f"{float(key):.15g}"
    whole_number = re.fullmatch(r"\+?(-?\d+)(?:[.,]00?)?", key)
    return whole_number[1] if whole_number else key


@dataclass(frozen=True)
class Naming:
    """A label names one class. `TagNaming` reads it as a set of tags."""

    has_tags: ClassVar[bool] = False

    marks: frozenset[str] = frozenset()  # Keys that mean no label, beside the usual ones,
    kept: frozenset[str] = frozenset()  # and usual ones that do not.
    exact: frozenset[str] = frozenset()  # Keys whose spellings are different classes,
    match_case: bool = False  # or all keys.

    @classmethod
    def of(cls, reading: Reading, distinct: Iterable[str] = ()) -> Self:
        """`distinct` are names of different classes, such as those of folders."""
        stated = (
            [reading.unlabeled] if isinstance(reading.unlabeled, str) else reading.unlabeled or []
        )
        marks = {spelling_key(mark) for mark in stated if not mark.startswith(KEEP)}
        kept = {spelling_key(mark.removeprefix(KEEP)) for mark in stated if mark.startswith(KEEP)}
        counts = Counter(map(spelling_key, {unicodedata.normalize("NFC", n) for n in distinct}))
        exact = {key for key, count in counts.items() if count > 1 and reading.match_case is None}
        return cls(frozenset(marks), frozenset(kept), frozenset(exact), bool(reading.match_case))

    def key(self, label: str) -> str:
        """The same for all spellings of a class, and "" for no label."""
        key = spelling_key(label)
        is_usual_mark = key in MISSING or _UNLABELED.fullmatch(key)
        if key in self.marks or (is_usual_mark and key not in self.kept):
            return ""
        is_exact = key in self.exact or (self.match_case and key != key.upper())
        return unicodedata.normalize("NFC", label.strip()) if is_exact else key

    @property
    def answers(self) -> list[str]:
        """Those of SKIP and NO_CLASS that are not kept as classes."""
        return [word for word in (SKIP, NO_CLASS) if spelling_key(word) not in self.kept]

    def answer(self, label: str) -> str | None:
        return next((a for a in self.answers if spelling_key(a) == spelling_key(label)), None)

    def among(self, classes: list[str], label: str) -> str | None:
        """The class or the answer that a label means, if there is one."""
        same = (name for name in classes if self.key(name) == self.key(label))
        return label if label in classes else self.answer(label) or next(same, None)

    def names_in(self, label: str) -> list[str]:
        """The classes that it speaks of."""
        return [label] if label else []

    def renamed(self, label: str, old: str, new: str) -> str:
        return new if self.key(label) == self.key(old) else label

    def agree(self, label: str, other: str) -> bool:
        return self.key(label) == self.key(other)

    def statements(self, label: str, tags: Iterable[str]) -> dict[str, Any]:
        """Its answer to each question that it answers. Here the one question is the row's class."""
        key = self.key(label)
        return {"class": key} if key and self.answer(label) != SKIP else {}

    def overlaid(self, earlier: str, label: str, plain: Collection[str] = ()) -> str:
        """A row's label once `label` is given after an `earlier` one."""
        return label

    def knowing(self, labels: Iterable[str]) -> Self:
        """With the classes of these labels, where those decide how another is read."""
        return self

    def matrix(self, labels: Sequence[str] | np.ndarray, tags: list[str]) -> np.ndarray:
        """Whether each label has each class, or UNLABELED. They must be spelled alike."""
        labels = np.asarray(labels, object)
        is_unknown = (labels == "") | ((labels == SKIP) & bool(self.answer(SKIP)))
        has = pd.Index(tags).get_indexer(labels)[:, None] == np.arange(len(tags))
        return np.where(is_unknown[:, None], np.int8(UNLABELED), has)

    def with_mark(self, key: str) -> Self:
        return replace(self, marks=self.marks | {key})

    def keeping(self, classes: Iterable[str]) -> Self:
        return replace(self, kept=self.kept | set(map(spelling_key, classes)))
