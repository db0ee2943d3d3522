"""What becomes of each of a table's columns, and how the user is told."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, Self

from ssl_graph.inputs.identifiers import LEAST_ROWS
from ssl_graph.reading.tables.names import listing

log = logging.getLogger(__name__)


class LeftOut(Enum):
    """Why a column gives no features. Each value is what the user is told."""

    IGNORED = "left out by --ignore"
    KEY = "left out as the key"
    GROUP = "left out as the group"
    LEAK = "left out as only labeled rows have them (--ignore not:COLUMN keeps one)"
    SPARSE = "left out as mostly empty (--target reads one as labels, --ignore not:COLUMN keeps it)"
    CONSTANT = "left out as the same in every row"
    NAMES = "left out as identifiers or names (see --text)"
    IDENTIFIERS = "left out as identifiers (see dataset.codes)"
    RARE_VALUES = f"left out as no value is in {LEAST_ROWS} distinct rows (see dataset.anonymize)"
    RAGGED_LISTS = "left out as lists that are not vectors of one length"


class Role(NamedTuple):
    """One column's use, in words for the user."""

    name: str
    role: str  # Such as "numbers".
    format: str = ""  # Such as "with a decimal comma".
    is_used: bool = True

    @classmethod
    def left_out(cls, name: str, reason: LeftOut) -> Self:
        return cls(name, reason.value, is_used=False)

    def stored(self) -> dict[str, str]:
        return {"name": self.name, "role": self.role, "format": self.format}


def tell_roles(roles: Sequence[Role]) -> None:
    """Log one line for each role, with the columns that are used first."""
    used, left_out = defaultdict(list), defaultdict(list)
    for role in roles:
        if role.is_used:
            used[f"read as {role.role} {role.format}".strip()].append(role.name)
        else:
            left_out[role.role].append(role.name)
    for words, names in [*sorted(used.items()), *sorted(left_out.items())]:
        log.info(f"Columns  These are {words}: {listing(names, 20)}")
