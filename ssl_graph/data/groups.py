"""Which rows belong together: as copies of each other, and as the user's groups."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class Groups:
    """Each array has a number for each row, which the rows of one set or group share."""

    copies: np.ndarray
    stated: np.ndarray | None  # The user's groups, if any. Copies are in one group too.

    @property
    def whole(self) -> np.ndarray:
        """What a fold keeps together."""
        return self.copies if self.stated is None else self.stated

    @cached_property
    def has_copy(self) -> np.ndarray:
        return np.bincount(self.copies)[self.copies] > 1

    def copy_among(self, is_wanted: np.ndarray) -> np.ndarray:
        """For each row, a wanted row of its set of copies, or −1."""
        found = np.full(len(self.copies), -1)
        found[self.copies[is_wanted]] = np.flatnonzero(is_wanted)
        return found[self.copies]


class Breakdown(NamedTuple):
    """The rows by one column's values, for each of which the user wants the classes' shares."""

    by: str  # As it was typed, such as "day:month".
    names: list[str]
    codes: np.ndarray  # Each row's place among the names.
    is_time: bool
