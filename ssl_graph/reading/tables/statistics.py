"""The files of Stata and SPSS, with their value labels in place of the codes."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from ssl_graph.errors import require_extra
from ssl_graph.reading.tables.limits import check_cells
from ssl_graph.reading.tables.names import fold
from ssl_graph.reading.tables.numbers import spelled_number

FORMATS = {".dta": "Stata", ".sav": "SPSS", ".zsav": "SPSS"}


def statistics_table(path: Path, as_codes: Collection[str]) -> pd.DataFrame:
    """The columns `as_codes` keep their numbers. A value that is declared missing is empty."""
    require_extra("statistics", f"reading {path}", "pyreadstat")
    import pyreadstat

    read = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    _, about = read(path, metadataonly=True)
    check_cells((about.number_rows or 0) * (about.number_columns or 0), path)
    table, about = read(path)
    for name, words in about.variable_value_labels.items():
        if fold(name) not in map(fold, as_codes):
            spelled = {code: words.get(code) or _as_text(code) for code in table[name].dropna()}
            table[name] = table[name].map(spelled).astype("string")
    floats = table.select_dtypes("float")  # Both programs keep ids so too.
    is_whole = ((floats % 1 == 0) & (floats.abs() < 2**53)).all()
    return table.astype(dict.fromkeys(floats.columns[is_whole], "int64"))


def _as_text(code: float | str) -> str:
    return code if isinstance(code, str) else spelled_number(code)
