"""Telling free text from names and categories: in a column, and in a file of one column."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import takewhile
from statistics import fmean

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.names import IDENTIFIER, find_column, fold, listing

# These scripts put no spaces between words, so every two characters count as one.
_UNSPACED = re.compile(
    r"[\u0e00-\u109f"  # Thai, Lao, Tibetan, Burmese
    r"\u1780-\u17ff\u1950-\u1aaf\uaa60-\uaadf"  # Khmer, Buginese, the Tai scripts
    r"\u1b00-\u1b7f\ua980-\ua9ff\ua000-\ua4cf"  # Balinese, Javanese, Yi
    r"\u3040-\u30ff\uff66-\uff9f\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]{1,2}"
)
_OTHER_SPACES = re.compile("[\u200b\u1361]")  # Of no width, and Ethiopic.
_SENTENCE = 4  # From so many words on, a cell is a sentence.
_PREAMBLE = re.compile(r"# |sep=.$|```")
_TEXT_NAMES = ("text", "sentence", "message", "comment", "review", "description", "content")
_AUTHORS = re.compile(r"authors?(fullnames|withaffiliations)?")  # Many names, and no sentence.
_QUOTED = re.compile(r'"[^"]*"')
_MASK = "x"  # It stands for a quoted cell, whose separators do not count.
# Prose has a space after its commas, and no tabs.
_SEPARATOR = re.compile(r"[\t|]|[,;](?! )(?!\d{3}\b)")


def count_words(text: str) -> int:
    """Count the words at the start of a text, in any script. A number is no word."""
    spaced = _UNSPACED.sub(r" \g<0> ", _OTHER_SPACES.sub(" ", text[:300]))
    return sum(any(map(str.isalpha, word)) for word in spaced.split())


def text_columns(
    table: pd.DataFrame, numbers: dict[str, np.ndarray], reading: Reading
) -> list[str]:
    """Return the stated columns of free text, or else those that look like it."""
    stated = reading.text_columns
    if stated is not None:
        found = []
        for name in np.ravel(stated).tolist():
            if name == "none":
                continue
            column = find_column(table, [name])
            if column is None:
                raise InputError(f"--text {name}: there is only {listing(table, 50)}")
            found.append(column)
        return list(dict.fromkeys(found))
    candidates = [name for name in numbers if not IDENTIFIER.search(name)]
    if reading.does("capitals"):
        candidates = [name for name in candidates if not _AUTHORS.fullmatch(fold(name))]
    of_words = [name for name in candidates if np.isnan(numbers[name][:1000]).mean() > 0.5]
    return [name for name in of_words if _is_prose(table[name], len(candidates) == 1, reading)]


def wordy_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns of sentences. It suits a few rows, which show no repetition."""
    return [name for name in table.columns if _mean_words(table[name]) >= _SENTENCE]


def _mean_words(cells: pd.Series) -> float:
    if cells.dtype != "string":
        return 0
    filled = cells[cells != ""]
    if filled.empty:
        return 0
    return fmean(map(count_words, filled.iloc[:: 1 + len(filled) // 200]))


def _is_prose(cells: pd.Series, is_alone: bool, reading: Reading) -> bool:
    """Whether a column holds free text. Less is asked of one that is all there is to learn from."""
    words = _mean_words(cells)
    if is_alone:
        return words >= 2 or (words > 0.5 and cells.nunique() > max(50, len(cells) / 2))
    if 2 <= words < _SENTENCE:  # Names and addresses have capitals, and categories repeat.
        filled = cells[cells != ""][:1000]
        is_name = filled.str.istitle() | filled.str.isupper() | filled.str.contains(r"\d:\d\d")
        if reading.does("capitals"):
            is_name |= filled.map(_is_capitalized).astype(bool)
        return is_name.mean() < 0.5 and filled.nunique() > max(20, len(filled) / 2)
    return words >= _SENTENCE and cells.nunique() > min(50, max(5, len(cells) / 10))


def _is_capitalized(cell: str) -> bool:
    """As "Boston, MA" is. A script without capitals never is."""
    initials = "".join(word[0] for word in cell.split())
    return initials.isupper()


def is_single_column(start: str) -> bool:
    """Whether a file that starts so has a sentence in each line, and no separators."""

    def lines_with(in_place_of_quoted: str) -> list[str]:
        lines = _QUOTED.sub(in_place_of_quoted, start).split("\n")
        return [line for line in lines if line.strip()][:500]

    # Anything in quotes counts as a sentence. The first lines may be a title or a header.
    lines = lines_with(f"{_MASK} " * _SENTENCE)
    if not lines or np.median([count_words(line) for line in lines[len(lines) // 2 :]]) < 2:
        return False
    lines = lines_with(_MASK)
    if 2 * sum(bool(_SEPARATOR.search(line)) for line in lines) > len(lines):
        return False
    return not any(_is_spaced_table(lines, separator) for separator in (",", ";", None))


def _is_spaced_table(lines: list[str], separator: str | None) -> bool:
    """Whether the lines are a table with a space after each separator, or (None) spaces alone."""
    rows = [line.split(separator) for line in lines if not line.startswith("```")]
    if not rows:
        return False
    width, regular_rows = Counter(map(len, rows)).most_common(1)[0]
    if width < 2 or regular_rows < max(2, 0.8 * len(rows)):
        return False
    header, *below = rows
    words = fmean(0 if cell == _MASK else count_words(cell) for row in below for cell in row)
    if separator is not None:
        return words < 1.5 or len(header) == width
    # R's header has no cell above the rows' names.
    has_header = len(header) == width or (width > 2 and len(header) == width - 1)
    return words < 0.5 or (has_header and (regular_rows == len(rows) or words < 0.8))


def title_lines(lines: list[str], expected: Collection[str]) -> int:
    """Count the comments or the title above a single column.

    A title is known only by an `expected` or usual header a few lines below it.
    """
    comments = len(list(takewhile(_PREAMBLE.match, lines)))
    headers = {*map(fold, expected), *_TEXT_NAMES}
    for index, line in enumerate(lines[comments : comments + 6], start=comments):
        if fold(line) in headers:
            return index
    return comments


def is_sentence(cell: str) -> bool:
    """Whether a cell reads as a sentence, and not as a column's name."""
    return count_words(cell) >= _SENTENCE or cell.endswith((".", "?", "!", "。"))
