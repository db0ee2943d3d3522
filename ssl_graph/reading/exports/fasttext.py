"""fastText's lines: each word that starts with __label__ names a class, and is no text."""

import re
from collections.abc import Iterator

import pandas as pd

from ssl_graph.reading.exports.example import Answer, Example, Record
from ssl_graph.reading.tables.dialect import Quotes

NAME = "fastText"
_LABEL = re.compile(r"(?<!\S)__label__(\S+)(?:\s+,(?=\s))?")
_AT_AN_END = re.compile(r'(?m)^"?__label__\S|\s__label__\S+$')
_COMMENTS = re.compile(r"(?s)(?<!\S)__comment__.*")  # doccano puts them after the text.


def is_its_file(start: str) -> bool:
    """Whether a file that starts so has fastText's lines, and is no table with such labels."""
    first = start.lstrip().partition("\n")[0].removeprefix('"')
    is_header = (
        not start.startswith('" ') and not _LABEL.search(first) and re.search(r"\t|[,;|]\S", first)
    )
    return "__label__" in start and len(_AT_AN_END.findall(start)) > 1 and not is_header


def quotes_in(start: str) -> Quotes:
    """doccano writes each line as a CSV cell, which starts with its labels or else with a space."""
    return "doubled" if re.search(r'(?m)^"(__label__| .* "$)', start) else "text"


def has_exported(table: pd.DataFrame) -> bool:
    if list(table.columns) != ["text"]:
        return False
    cells = table["text"].astype("string")
    marked = cells[cells.str.contains("__label__", regex=False, na=False)]
    return any(_AT_AN_END.search(cell) for cell in marked)


def examples(records: list[Record], target: str | None) -> Iterator[Example]:
    for record in records:
        line = _COMMENTS.sub("", str(record["text"]))
        text = _LABEL.sub("", line).strip()
        answer = Answer("label", _LABEL.findall(line), is_submitted=False)
        yield Example(None, {"text": text}, [answer])
