"""A row's tags as one label.

`billing;login` has these two and no other, and `none of these` has none. `not:refund` denies one,
and a closing `?` leaves all that are not named unknown.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.reading.naming import KEEP, NO_CLASS, SKIP, Naming, spelling_key
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.nested import JOINER

OPEN = "?"


class TagSet(NamedTuple):
    said: Mapping[str, bool]  # Whether the row has each tag that is named.
    is_open: bool = False

    @staticmethod
    @lru_cache(2**16)
    def of(label: str) -> "TagSet":
        pieces = [piece for piece in map(str.strip, label.split(JOINER)) if piece]
        named = [p for p in pieces if p != OPEN and spelling_key(p) != spelling_key(NO_CLASS)]
        denied = [p[len(KEEP) :].strip() for p in named if p.casefold().startswith(KEEP)]
        given = [p for p in named if not p.casefold().startswith(KEEP)]
        said = dict.fromkeys(denied, False) | dict.fromkeys(given, True)
        return TagSet(said, OPEN in pieces or len(denied) == len(pieces))

    @property
    def given(self) -> list[str]:
        return sorted(name for name, has in self.said.items() if has)

    @property
    def label(self) -> str:
        if self.is_open and not self.said:
            return ""
        denied = sorted(KEEP + name for name, has in self.said.items() if not has)
        given = self.given or [NO_CLASS] * (not self.is_open)
        return JOINER.join([*given, *denied, *[OPEN] * self.is_open])


@dataclass(frozen=True)
class TagNaming(Naming):
    known: frozenset[str] = frozenset()  # The keys of the tags that exist.

    has_tags = True

    def key(self, label: str) -> str:
        if JOINER not in label and not label.casefold().startswith(KEEP):
            return super().key(label)
        said, is_open = self._keyed(label)
        if not (said or spelling_key(NO_CLASS) in spelling_key(label)):
            return ""
        found = TagSet({key: has for key, has in said.items() if has or is_open}, is_open)
        return spelling_key(NO_CLASS) if found.label == NO_CLASS else found.label

    @property
    def answers(self) -> list[str]:
        """NO_CLASS is a label like any other here."""
        return [word for word in super().answers if word == SKIP]

    def names_in(self, label: str) -> list[str]:
        return [name for name in TagSet.of(label).said if self.key(name) and not self.answer(name)]

    def among(self, classes: list[str], label: str) -> str | None:
        if label in classes or self.answer(label) or not self.key(label):
            return super().among(classes, label)
        names = {name: Naming.among(self, classes, name) for name in self.names_in(label)}
        if None in names.values():
            return None
        said, is_open = TagSet.of(label)
        return TagSet({new: said[old] for old, new in names.items() if new}, is_open).label

    def renamed(self, label: str, old: str, new: str) -> str:
        if self.key(old) not in map(self.key, self.names_in(label)):
            return label
        (said, is_open), same = TagSet.of(label), {self.key(old), self.key(new)}
        others = {name: has for name, has in said.items() if self.key(name) not in same}
        answers = [has for name, has in said.items() if name not in others]
        if is_open and not any(answers) and len(answers) < len(same & self.known):
            return TagSet(others, True).label  # Only one of two merged tags was denied.
        return TagSet(others | {new: any(answers)}, is_open).label

    def agree(self, label: str, other: str) -> bool:
        """An open label agrees with any that it does not contradict."""
        (one, is_open), (two, is_too) = self._keyed(label), self._keyed(other)
        if not (is_open or is_too) or self.answer(label) or self.answer(other):
            return super().agree(label, other)
        return bool(self.key(label)) == bool(self.key(other)) and all(
            one.get(key, two.get(key) if is_open else False)
            == two.get(key, one.get(key) if is_too else False)
            for key in {*one, *two}
        )

    def statements(self, label: str, tags: Iterable[str]) -> dict[str, Any]:
        """Each tag is a question. A closed label denies those of `tags` that it does not name."""
        if not self.key(label) or self.answer(label):
            return {}
        said, is_open = self._keyed(label)
        return dict(said) if is_open else dict.fromkeys(tags, False) | dict(said)

    def overlaid(self, earlier: str, label: str, plain: Collection[str] = ()) -> str:
        """An open label adds to the earlier one, and is closed once every tag is answered.

        A closed one need not deny the tags whose keys are `plain`.
        """
        if not (new := TagSet.of(label)).is_open or self.answer(label):
            return label
        old = TagSet.of("" if self.answer(earlier) else earlier)
        keys = set(map(self.key, new.said))
        said = {n: has for n, has in old.said.items() if self.key(n) not in keys} | dict(new.said)
        if old.is_open and not self.known <= set(map(self.key, said)):
            return TagSet(said, True).label
        return TagSet({n: has for n, has in said.items() if has or self.key(n) not in plain}).label

    def knowing(self, labels: Iterable[str]) -> Self:
        names = {name for label in set(labels) for name in self.names_in(label)}
        return replace(self, known=self.known.union(map(self.key, names)))

    def matrix(
        self, labels: Sequence[str] | np.ndarray, tags: list[str], unnamed: int = 0
    ) -> np.ndarray:
        """(labels, tags). A closed label has `unnamed` for the tags that it does not name."""
        codes, distinct = pd.factorize(np.asarray(labels, object))
        columns = {self.key(name): column for column, name in enumerate(tags)}
        found = np.full((len(distinct), len(tags)), UNLABELED, np.int8)
        for line, label in zip(found, distinct, strict=True):
            if self.key(label) and not self.answer(label):
                said, is_open = self._keyed(label)
                line[:] = UNLABELED if is_open else unnamed
                for key in said.keys() & columns.keys():
                    line[columns[key]] = said[key]
        return found[codes]

    def _keyed(self, label: str) -> TagSet:
        said, is_open = TagSet.of(label)
        keyed = {Naming.key(self, name): has for name, has in said.items()}
        return TagSet({key: has for key, has in keyed.items() if key}, is_open)


def naming_for(reading: Reading, distinct: Iterable[str] = ()) -> Naming:
    """As `Naming.of`, for either kind of label."""
    plain = Naming.of(reading, distinct)
    return TagNaming(*(getattr(plain, f.name) for f in fields(plain))) if reading.tags else plain
