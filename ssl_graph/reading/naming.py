"""Which spellings name one class, and which mean that a row has none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.names import fold
from ssl_graph.reading.tables.numbers import MISSING

SKIP, NO_CLASS = "skip", "none of these"  # Answers that name no class.
KEEP = "not:"  # Before a mark in `unlabeled`, it makes that a class.
NO_LABEL = (*MISSING, ".", "#null!")  # The last two are what Stata, SAS and SPSS export.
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
    """Turns a name into a key, which all its spellings share."""

    marks: frozenset[str] = frozenset()  # Keys that mean no label, beside the usual ones.
    kept: frozenset[str] = frozenset()  # Usual marks and answers that are classes here.
    exact: frozenset[str] = frozenset()  # Keys whose spellings are different classes.
    match_case: bool = False  # Whether that holds for every key with a letter.

    @classmethod
    def of(cls, reading: Reading, distinct: Iterable[str] = ()) -> Self:
        """`distinct` are names that are known to be different classes, such as those of folders."""
        stated = reading.unlabeled or []
        if isinstance(stated, str):
            stated = [stated]
        marks = {spelling_key(mark) for mark in stated if not mark.startswith(KEEP)}
        kept = {spelling_key(mark.removeprefix(KEEP)) for mark in stated if mark.startswith(KEEP)}
        counts = Counter(map(spelling_key, {unicodedata.normalize("NFC", n) for n in distinct}))
        exact = {key for key, count in counts.items() if count > 1 and reading.match_case is None}
        return cls(frozenset(marks), frozenset(kept), frozenset(exact), bool(reading.match_case))

    def key(self, label: str) -> str:
        """The same for all spellings of a class, and "" for no label."""
        key = spelling_key(label)
        is_usual_mark = key in NO_LABEL or _UNLABELED.fullmatch(key)
        if key in self.marks or (is_usual_mark and key not in self.kept):
            return ""
        is_exact = key in self.exact or (self.match_case and key != key.upper())
        return unicodedata.normalize("NFC", label.strip()) if is_exact else key

    @property
    def answers(self) -> list[str]:
        """Those of SKIP and NO_CLASS that are not kept as classes."""
        return [word for word in (SKIP, NO_CLASS) if spelling_key(word) not in self.kept]

    def answer(self, label: str) -> str | None:
        """SKIP or NO_CLASS if the label spells one of them, or else None."""
        return next((a for a in self.answers if spelling_key(a) == spelling_key(label)), None)

    def among(self, classes: list[str], label: str) -> str | None:
        """The label as `classes` or the answers spell it, or None if it is none of them."""
        if label in classes:
            return label
        same = (name for name in classes if self.key(name) == self.key(label))
        return self.answer(label) or next(same, None)

    def with_mark(self, key: str) -> Self:
        return replace(self, marks=self.marks | {key})

    def keeping(self, classes: Iterable[str]) -> Self:
        return replace(self, kept=self.kept | set(map(spelling_key, classes)))
