"""How a file's cells are written. It is settled once, for the whole file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

Quotes = Literal["doubled", "escaped", "text"]  # The values of `--quotes`.

WHOLE_LINE = "\0"  # The separator of a file that has one column.
_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_QUOTES_IN_WORDS = {
    "doubled": "quotes enclose cells",
    "escaped": 'quotes enclose cells, with \\" inside',
    "text": "quotes are part of the text",
}
_SAMPLE_ROWS = 1000

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Dialect:
    """How a table was read, as the user is told and as a run records it."""

    format: str
    encoding: str | None = None
    separator: str | None = None
    quotes: Quotes | None = None  # None if the file has none.
    sheet: str | None = None
    header: int | None = None  # Its line.
    tool: str | None = None  # The labeling tool that has exported it.

    def __str__(self) -> str:
        facts = []
        if self.tool:
            facts.append(f"an export of {self.tool}")
        if self.encoding:
            facts.append(f"{self.format} in {self.encoding.removesuffix('-sig')}")
        else:
            facts.append(self.format)
        if self.sheet:
            facts.append(f"the sheet {self.sheet!r}")
        if self.separator == WHOLE_LINE:
            facts.append("one column")
        elif self.separator:
            name = _SEPARATOR_NAMES.get(self.separator, repr(self.separator))
            facts.append(f"separated by {name}")
        if self.quotes:
            facts.append(_QUOTES_IN_WORDS[self.quotes])
        if self.header:
            facts.append(f"the header in line {self.header}")
        return ", ".join(facts)


def csv_reader(lines: Iterable[str], separator: str, quotes: Quotes | None) -> Any:
    """Return a `csv.reader`. Each line counts in its `line_num`, and an empty one has no cells."""
    if separator == " ":
        lines = (" ".join(line.split()) + "\n" for line in lines)
    if quotes == "escaped":  # csv's own escapes would eat the backslashes of a path.
        lines = map(with_doubled_quotes, lines)
    quoting: Any = csv.QUOTE_NONE if quotes == "text" else csv.QUOTE_MINIMAL
    return csv.reader(
        lines, delimiter=separator, skipinitialspace=separator != " ", quoting=quoting
    )


def with_doubled_quotes(line: str) -> str:
    """Turn each quote that a backslash escapes into two. A pair of backslashes stays as it is."""
    return re.sub(r'\\([\\"])', lambda match: '""' if match[1] == '"' else match[0], line)


def first_rows(text: str, separator: str, quotes: Quotes | None) -> Iterator[list[str]]:
    """Return a sample of the rows that are not empty."""
    return islice(filter(None, csv_reader(io.StringIO(text), separator, quotes)), _SAMPLE_ROWS)


def separator_of(text: str) -> str:
    """Guess the separator: the one that gives the most rows the same number of cells."""

    def widths(separator: str, quotes: Quotes = "doubled") -> list[int]:
        return [len(row) for row in first_rows(text, separator, quotes)]

    def regular_rows(separator: str) -> int:
        found = widths(separator)
        most = max(Counter(width for width in found if width > 1).values(), default=0)
        if found[0] > 1:  # A stray quote may have swallowed rows that are like the first.
            most = max(most, widths(separator, "text").count(found[0]))
        # Spaces occur in any sentence, and so count for less.
        return most // 2 if separator == " " else most

    # The first wins a tie. The comma comes late, since it also turns up inside numbers.
    best = max("\t;|, ", key=regular_rows)
    if best == " ":
        header, *rows = widths(best)
        if header == 1 or len(set(rows)) > 1:
            return ","
    return best
