"""Writing CSV that a spreadsheet opens as the text it is."""

import csv
import io
import re

import numpy as np
import pandas as pd

from ssl_graph.reading.tables.names import NUMBER

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def spreadsheet_csv(table: pd.DataFrame, continued: bool = False, separator: str = ",") -> bytes:
    """Return CSV in which a spreadsheet finds no formula. `unescape` gives each cell back.

    A table that is `continued` from an earlier one gets no header.
    """
    cells = table.to_numpy(object)
    rows = np.where(pd.isna(cells), "", cells).tolist()
    if not continued:
        rows.insert(0, table.columns)
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerows(map(escape, row) for row in rows)
    text = file.getvalue()
    # Excel needs the byte-order mark to see UTF-8. Plain ASCII is spared it.
    encoding = "utf-8" if text.isascii() or continued else "utf-8-sig"
    return text.encode(encoding, errors="backslashreplace")


def escape(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell
    if "\r" in cell:  # Unquoted, it would end the row.
        cell = re.sub("\r\n?", "\n", cell)
    return f"'{cell}" if _FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
