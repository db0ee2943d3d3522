"""What the adapter of a labeling tool offers, and the helpers that the adapters share."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Protocol

import pandas as pd

Record = Mapping[str, Any]  # One line of an export. Nested values are unpacked, and None is empty.


class Answer(NamedTuple):
    """One person's answer to one of the tool's questions."""

    question: str  # It becomes a column's name. "" leaves every question without a class.
    classes: list[str]
    annotator: str = ""
    # Yes, no or None for single classes, if it does not say that the row has just `classes`.
    verdicts: Mapping[str, Any] | None = None
    is_submitted: bool = True  # Then, without classes, it says that the row has none of them.


class Example(NamedTuple):
    """What one record holds. Examples with the same key and content become one row."""

    key: Any  # The tool's own, or None.
    content: dict[str, Any]
    answers: list[Answer]


class Tool(Protocol):
    """An adapter is a module with these three names. `tools.py` lists the adapters."""

    NAME: str

    def has_exported(self, table: pd.DataFrame) -> bool: ...

    def examples(self, records: list[Record], target: str | None) -> Iterator[Example]: ...


def without(record: Record, *names: str) -> dict[str, Any]:
    return {name: value for name, value in record.items() if name not in names}


def name_of(annotator: Any) -> str:
    """Some tools give an account, where others give its number."""
    if isinstance(annotator, dict):
        annotator = annotator.get("email") or annotator.get("id")
    return "" if annotator is None else str(annotator)
