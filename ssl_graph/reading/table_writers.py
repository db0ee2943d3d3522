"""A table as the bytes of a .csv, .xlsx or .parquet file, in which text stays text."""

import io
import json
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ssl_graph.errors import InputError
from ssl_graph.reading.originals import Original
from ssl_graph.reading.tables.numbers import Readings
from ssl_graph.reading.tables.safe_csv import spreadsheet_csv

TEXT = "@"  # Excel's number format for text.
_MOST_ROWS, _MOST_COLUMNS, _MOST_LETTERS, _EXACT = 1_048_575, 16_384, 32_767, 1e15  # Excel's.
# Without leading zeros, and short enough for a float, so that no code or id is rewritten.
_PLAIN_NUMBER = r"-?(0|[1-9]\d{0,14})([.,]\d+)?([eE][+-]?\d+)?"


def table_bytes(table: Original, suffix: str) -> bytes:
    return WRITERS[suffix.lower()](table)


def writable(path: Path, data: Path) -> Path:
    """The absolute path for --write, unless it is of no format of ours, or is the `data` itself."""
    path = path.expanduser().absolute()
    if path.suffix.lower() not in WRITERS or path.is_dir():
        raise InputError(f"--write {path} must be a file whose name ends in {', '.join(WRITERS)}")
    if path.exists() and data.exists() and path.samefile(data):
        raise InputError(
            f"--write {path} is your own table, which is never replaced: choose another"
        )
    return path


def text_cell(sheet: Any, text: str) -> Any:
    """A workbook's cell whose type is text, since otherwise a leading = would make it a formula."""
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    letters = ILLEGAL_CHARACTERS_RE.sub(" ", text.encode(errors="replace").decode())
    cell = WriteOnlyCell(sheet, letters[:_MOST_LETTERS])
    cell.data_type, cell.number_format = "s", TEXT
    return cell


def _csv(table: Original) -> bytes:
    cells = table.cells
    if table.has_types:
        values = np.frompyfunc(_unnested, 1, 1)(cells.to_numpy(object))
        cells = pd.DataFrame(values, columns=cells.columns, dtype=object)
    elif Readings(cells.select_dtypes("string")).commas:
        ours = cells.select_dtypes("floating")  # Their decimal mark must be the table's.
        as_text = ours.astype("string").apply(lambda column: column.str.replace(".", ","))
        cells = cells.assign(**as_text)
    return spreadsheet_csv(cells, separator=table.separator)


def _workbook(table: Original) -> bytes:
    from openpyxl import Workbook

    cells = _typed(table)
    if len(cells) > _MOST_ROWS or cells.shape[1] > _MOST_COLUMNS:
        raise InputError("the table is too large for a workbook: write .csv or .parquet")
    values = [[_for_excel(cell) for cell in row] for row in cells.to_numpy(object)]
    if any(isinstance(cell, str) and len(cell) > _MOST_LETTERS for row in values for cell in row):
        raise InputError(
            f"a workbook would cut a cell at {_MOST_LETTERS:,} letters: write .csv or .parquet"
        )
    book, content = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("labels")
    sheet.freeze_panes = "A2"
    for row in [list(map(str, cells.columns)), *values]:
        sheet.append([text_cell(sheet, cell) if isinstance(cell, str) else cell for cell in row])
    book.save(content)
    return content.getvalue()


def _parquet(table: Original) -> bytes:
    from pyarrow.parquet import write_table

    def as_array(column: pd.Series) -> Any:
        try:
            return pa.array(column)
        except (pa.ArrowException, OverflowError):  # It mixes types, as a sheet's column may.
            return pa.array(column.map(_unnested).astype("string"))

    arrays = {str(name): as_array(column) for name, column in _typed(table).items()}
    content = io.BytesIO()
    write_table(pa.table(arrays, metadata=table.metadata), content)
    return content.getvalue()


def _typed(table: Original) -> pd.DataFrame:
    """Text from a .csv file becomes numbers in those columns where nothing is lost by that."""
    if table.has_types:
        return table.cells
    cells, text = table.cells.copy(), table.cells.select_dtypes("string")
    for name, numbers in Readings(text).numbers.items():
        is_filled = (text[name] != "").to_numpy(bool)
        filled, values = text[name][is_filled], pd.Series(numbers[is_filled])
        are_plain = filled.str.fullmatch(_PLAIN_NUMBER).all() and values.notna().all()
        if are_plain and filled.nunique() == values.nunique():  # 1.1 and 1.10 are two codes.
            are_whole = filled.str.fullmatch(r"-?\d+").all()
            cells[name] = pd.array(numbers, dtype="Int64" if are_whole else "Float64")
        else:
            cells[name] = text[name].where(is_filled)
    return cells


def _unnested(cell: Any) -> Any:
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, list | tuple | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return cell


def _for_excel(cell: Any) -> Any:
    """The cell itself if a workbook can hold it exactly, and otherwise its text."""
    cell = _unnested(cell)
    if pd.isna(cell):
        return None
    if isinstance(cell, np.bool_):
        return bool(cell)
    if isinstance(cell, Real | Decimal):
        is_exact = isinstance(cell, float) and np.isfinite(cell)
        return cell if is_exact or abs(float(cell)) < _EXACT else str(cell)
    if isinstance(cell, date | datetime | time | timedelta) and not getattr(cell, "tzinfo", None):
        return cell
    return str(cell)


WRITERS: dict[str, Callable[[Original], bytes]] = {
    ".csv": _csv,
    ".xlsx": _workbook,
    ".parquet": _parquet,
}
