"""Whether a file's quotes enclose cells or belong to its text. The wrong choice swallows rows."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean

from ssl_graph.errors import InputError
from ssl_graph.reading.tables.dialect import (
    WHOLE_LINE,
    Quotes,
    csv_reader,
    first_rows,
    with_doubled_quotes,
)
from ssl_graph.reading.tables.names import named_lines
from ssl_graph.reading.tables.text_file import TextFile

_IF_TEXT = "If the quotes are part of the text, add --quotes text"

log = logging.getLogger(__name__)


@dataclass
class _Evidence:
    """What a file shows when its quotes are taken to enclose cells. The numbers are of lines."""

    # Rows with a quote that no CSV writer would have left so.
    stray: list[int] = field(default_factory=list)
    # Rows with a cell that starts with a quote, and is not enclosed by it.
    broken: list[int] = field(default_factory=list)
    # The same, where that quote also swallows further lines.
    runaway: list[int] = field(default_factory=list)
    # Rows of several lines, each of which looks like a row itself.
    doubtful: list[range] = field(default_factory=list)
    can_be_text: bool = True  # Taking the quotes for text would give no row a wrong length.
    writer_quotes: bool = False  # The program that wrote the file evidently encloses cells.
    mostly_quotes: bool = False  # It does so in most lines.
    is_unclosed: bool = False  # A cell opens a quote that its line does not close.
    has_escapes: bool = False  # A stray quote follows a backslash.


def quotes_of(file: TextFile, separator: str, stated: Quotes | None) -> Quotes | None:
    """Decide how the file uses quotes, and refuse it where they may swallow rows.

    A file without any quote keeps `stated`, which may be None.
    """
    if not file.has_quotes or stated == "text":
        return stated
    quotes: Quotes = stated or "doubled"
    evidence = _examine(file, separator, quotes)
    if stated is None:
        if evidence.has_escapes:
            as_escaped = _examine(file, separator, "escaped")
            if not as_escaped.stray:
                evidence, quotes = as_escaped, "escaped"
        is_by_hand = not evidence.writer_quotes or bool(separator == WHOLE_LINE and evidence.broken)
        # A tab is never part of a text, so whole lines are the only valid reading.
        is_by_hand |= separator == "\t" and evidence.is_unclosed and not evidence.mostly_quotes
        if evidence.stray and is_by_hand and evidence.can_be_text:
            return "text"

    if evidence.runaway:
        raise InputError(
            f"{file.path}: line {evidence.runaway[0]} opens a quote that does not close at the end "
            f"of its cell. Mend that line. {_IF_TEXT}"
        )
    if evidence.doubtful and stated is None:
        lines = evidence.doubtful[0]
        problem = (
            f"the quote that opens in line {lines[0]} and closes in line {lines[-1]} makes one "
            f"row of what look like {len(lines)}. {_IF_TEXT}"
        )
        if evidence.stray or not evidence.writer_quotes:
            raise InputError(f"{file.path}: {problem}. If they enclose cells, add --quotes doubled")
        if separator != WHOLE_LINE:  # In a single column, any line looks like a row.
            log.warning(f"Warning: {file.path.name}: {problem}")
    if evidence.broken:
        log.warning(
            f"Warning: {file.path.name}: a cell goes on after its closing quote in "
            f"{named_lines(evidence.broken)}, and is read without those two quotes"
        )
    return quotes


class _Syntax:
    """What the rows of one file look like."""

    def __init__(self, start: str, separator: str, quotes: Quotes) -> None:
        self.separator, self.quotes = separator, quotes
        if separator == " ":
            separators, padding = r" \t", ""
        else:
            separators, padding = re.escape(separator), " *"
        mark = f"[{separators}]"
        enclosed = rf'{padding}"(?:[^"]++|"")*+"{padding}'

        def row_of(cell: str) -> re.Pattern[str]:
            return re.compile(rf"\s*?(?:{cell})(?:{mark}(?:{cell}))*+\s*")

        # Each cell is enclosed, or has no quote. CSV writers write only such rows.
        self.proper_row = row_of(rf'{enclosed}|[^"\n{separators}]*+')
        # Each cell is enclosed, or does not start with a quote.
        self.closed_row = row_of(rf'{enclosed}|(?!{padding}")[^\n{separators}]*+')
        # An enclosed cell holds a separator, a comma or a doubled quote.
        self.needed_quotes = re.compile(rf'(?:^|{mark}){padding}"[^"]*?(?:[,{separators}]|"")')

        self.any_separator = re.compile(f"{mark}+" if separator == " " else mark)
        # Prose has a space after its commas. If the header has none, those are no separators.
        self.likely_separator = self.any_separator
        if separator in ",;" and f"{separator} " not in start.partition("\n")[0]:
            self.likely_separator = re.compile(f"{mark}(?! )")

        widths = Counter(map(len, first_rows(start, separator, quotes)))
        self._usual = {width for width, rows in widths.items() if 10 * rows >= widths.total()}
        self._usual = self._usual or {1}

    def look_like_rows(self, lines: list[str], separator: re.Pattern[str]) -> bool:
        """Whether most of the lines have a usual number of cells if quotes are only text."""
        widths = [len(separator.split(line.strip(" \n"))) for line in lines if line.strip()]
        return fmean(width in self._usual for width in widths) >= 0.6

    def fit_as_text(self, lines: list[str]) -> bool:
        """Whether the lines of one row would fit the table if quotes were only text."""
        widest = max(len(self.any_separator.split(line.strip(" \n"))) for line in lines)
        if widest > max(self._usual):
            return False
        return len(lines) == 1 or self.look_like_rows(lines, self.any_separator)


def _examine(file: TextFile, separator: str, quotes: Quotes) -> _Evidence:
    syntax, evidence = _Syntax(file.start, separator, quotes), _Evidence()
    proper_rows = proper_rows_of_several_lines = 0
    for first, lines in _rows_with_quotes(file, syntax):
        text, has_several_lines = "".join(lines), len(lines) > 1
        if quotes == "escaped":
            text = with_doubled_quotes(text)

        is_proper = bool(syntax.proper_row.fullmatch(text))
        if is_proper:
            proper_rows += 1
            if has_several_lines:
                proper_rows_of_several_lines += 1
            elif not evidence.writer_quotes and syntax.needed_quotes.search(text):
                evidence.writer_quotes = True
            if first == 1 and separator != WHOLE_LINE:  # Nobody types quotes into a header.
                evidence.writer_quotes = True
        else:
            evidence.stray.append(first)
            evidence.has_escapes |= '\\"' in text

        if not (is_proper or syntax.closed_row.fullmatch(text)):
            (evidence.runaway if has_several_lines else evidence.broken).append(first)
            evidence.is_unclosed |= lines[0].count('"') % 2 == 1
        elif has_several_lines and syntax.look_like_rows(lines, syntax.likely_separator):
            evidence.doubtful.append(range(first, first + len(lines)))
        elif has_several_lines:
            evidence.writer_quotes = True

        if evidence.can_be_text:
            evidence.can_be_text = syntax.fit_as_text(lines)

    evidence.mostly_quotes = proper_rows_of_several_lines > 2 or 2 * proper_rows > file.line_count
    evidence.writer_quotes |= evidence.mostly_quotes
    if separator == WHOLE_LINE:
        evidence.broken += evidence.runaway
    return evidence


def _rows_with_quotes(file: TextFile, syntax: _Syntax) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of the first line, and all lines, of each row that has a quote."""
    number = 1
    with file.opened() as stream:
        for line in stream:
            lines = [line]
            if '"' in line:
                if syntax.quotes == "escaped" or not syntax.proper_row.fullmatch(line):
                    lines = _lines_of_row(line, stream, syntax)
                yield number, lines
            number += len(lines)


def _lines_of_row(first: str, following: Iterator[str], syntax: _Syntax) -> list[str]:
    """Return `first`, and as many of the following lines as the csv module joins to it."""
    lines = [first]

    def noting_lines() -> Iterator[str]:
        yield first
        for line in following:
            lines.append(line)
            yield line

    next(csv_reader(noting_lines(), syntax.separator, syntax.quotes))
    return lines
