"""Writing CSV that a spreadsheet opens as the text it is."""

import csv
import io
import re

import numpy as np
import pandas as pd

from ssl_graph.reading.tables.names import NUMBER

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def spreadsheet_csv(table: pd.DataFrame, continued: bool = False) -> bytes:
    """CSV in which a spreadsheet finds no formula, and which `unescape` gives back as it was."""
    file, cells = io.StringIO(), table.to_numpy(object)
    rows = [*[table.columns] * (not continued), *np.where(pd.isna(cells), "", cells).tolist()]
    csv.writer(file, lineterminator="\n").writerows(map(escape, row) for row in rows)
    text = file.getvalue()
    # Excel needs the byte-order mark to see UTF-8. Plain ASCII is spared it.
    return text.encode(
        "utf-8" if text.isascii() or continued else "utf-8-sig", errors="backslashreplace"
    )


def escape(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    if "\r" in cell:  # Unquoted, it would end the row.
        cell = re.sub("\r\n?", "\n", cell)
    return f"'{cell}" if _FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
