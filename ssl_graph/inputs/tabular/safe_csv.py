"""Writing CSV that a spreadsheet opens as the text it is."""

import re

import pandas as pd

from ssl_graph.inputs.tabular.files import NUMBER

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def spreadsheet_csv(table: pd.DataFrame) -> bytes:
    """CSV in which a spreadsheet finds no formula, and which `unescape` gives back as it was."""

    def escape(cell: object) -> object:
        risky = isinstance(cell, str) and _FORMULA.match(cell) and not NUMBER.fullmatch(cell)
        return f"'{cell}" if risky else cell

    text = table.map(escape).rename(columns=escape).to_csv(index=False, lineterminator="\n")
    # Excel needs the byte-order mark to see UTF-8. Plain ASCII is spared it.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="backslashreplace")


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
