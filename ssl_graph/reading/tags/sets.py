"""A row's tags as one label.

`billing;login` has these two and no other, and `none of these` has none. `not:refund` denies one,
and a closing `?` leaves all that are not named unknown.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from ssl_graph.reading.naming import KEEP, NO_CLASS, spelling_key
from ssl_graph.reading.tables.nested import JOINER

OPEN = "?"


class TagSet(NamedTuple):
    said: Mapping[str, bool]  # Whether the row has each tag that is named.
    is_open: bool = False  # Whether the other tags are unknown. Otherwise the row has none of them.

    @staticmethod
    @lru_cache(2**16)
    def of(label: str) -> "TagSet":
        pieces = [piece for piece in map(str.strip, label.split(JOINER)) if piece]
        given, denied = [], []
        for piece in pieces:
            if piece == OPEN or spelling_key(piece) == spelling_key(NO_CLASS):
                continue
            if piece.casefold().startswith(KEEP):
                denied.append(piece[len(KEEP) :].strip())
            else:
                given.append(piece)
        said = dict.fromkeys(denied, False) | dict.fromkeys(given, True)
        # A label that only denies tags says nothing of the others.
        return TagSet(said, is_open=OPEN in pieces or len(denied) == len(pieces))

    @property
    def given(self) -> list[str]:
        return sorted(name for name, has in self.said.items() if has)

    @property
    def label(self) -> str:
        if self.is_open and not self.said:
            return ""
        denied = sorted(KEEP + name for name, has in self.said.items() if not has)
        if self.is_open:
            return JOINER.join([*self.given, *denied, OPEN])
        given = self.given or [NO_CLASS]
        return JOINER.join([*given, *denied])
