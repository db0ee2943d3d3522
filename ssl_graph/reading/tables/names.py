"""Comparing and listing names as people type them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import pandas as pd

NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?%?")
# What a prediction begins with: a label has either a confidence or an interval.
PREDICTED_COLUMNS = ["label", "confidence", "source"], ["label", "low", "high", "source"]
INDEX_NAMES = ("", "Unnamed: 0", "index")  # What pandas and R make of their row labels.
# The name of a column of ids, such as "id", "order_id", "CustomerID" or "#".
IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^(|#|index|row|unnamed: 0)$)|[a-z]I[dD]$")


def fold(text: str) -> str:
    """Return a form that two spellings share if they differ only in case or spaces."""
    return "".join(unicodedata.normalize("NFC", text).casefold().split())


def numbered(names: Iterable[str]) -> list[str]:
    """Tell repeated names apart, as "Comment" and "Comment (2)"."""
    names, found = list(names), dict[str, None]()
    taken, counts = set(names), Counter[str]()
    for name in names:
        free = name
        while free in found or (free != name and free in taken):
            counts[name] += 1
            free = f"{name} ({counts[name] + 1})"
        found[free] = None
    return list(found)


def listing(names: Iterable[object], most: int = 5) -> str:
    """List the first few names for a message, and count the others."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def named_lines(lines: Iterable[int], most: int = 10) -> str:
    """Name lines for a message, as in "line 4" or "lines 4, 7"."""
    lines = list(lines)
    noun = "lines" if len(lines) > 1 else "line"
    more = f" and {len(lines) - most:,} more" if len(lines) > most else ""
    return f"{noun} {', '.join(map(str, lines[:most]))}{more}"


def find_column(table: pd.DataFrame, names: Iterable[str]) -> str | None:
    """Return the column of the first of `names` that the table has, but for case and spaces."""
    for name in names:
        if name in table.columns:
            return name
        for column in table.columns:
            if fold(column) == fold(name):
                return column
    return None
