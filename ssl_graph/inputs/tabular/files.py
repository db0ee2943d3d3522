"""Tables as people save them, read as named columns of tidy text."""

import csv
import io
import logging
import re
import unicodedata
import warnings
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from ssl_graph.errors import InputError, refusing

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx")
MAX_CELLS = 50_000_000
MAX_BYTES = 1_000_000_000
HEADER_WITHIN = 30  # rows
NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?%?")
_TOTAL = "((grand )?totals?|sum|summe|gesamt):?"

log = logging.getLogger(__name__)


def fold(text: str) -> str:
    """What two spellings share if they differ only in case or spaces."""
    return "".join(unicodedata.normalize("NFC", text).casefold().split())


def listing(names: Iterable[object], most: int = 5) -> str:
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def find_column(table: pd.DataFrame, names: Iterable[str]) -> str | None:
    """The column that has the first of `names`, spelled exactly or nearly so."""
    for name in names:
        if name in table.columns:
            return name
        for column in table.columns:
            if fold(column) == fold(name):
                return column
    return None


def check_cells(cells: int, path: Path) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{path} has about {cells:,} cells; the limit is {MAX_CELLS:,}")


def read_table(
    path: Path, expected: Collection[str] = (), may_be_empty: bool = False
) -> pd.DataFrame:
    """The rows that are not empty. A name in `expected` marks the header below any title.

    Cells are text, with "" for nothing. Only Parquet's columns of numbers stay numbers.
    """
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not a table: save it as one of {', '.join(SUFFIXES)}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
    with refusing(f"cannot read {path}", Exception):  # Each format's library has its own errors.
        if path.suffix.lower() == ".parquet":
            table = _read_parquet(path)
        else:
            grid = _read_xlsx(path) if path.suffix.lower() == ".xlsx" else _read_text(path)
            table = _below_header(tidy(grid), expected, path)
    if repeated := [name for name, count in Counter(table.columns).items() if count > 1]:
        raise InputError(f"{path} has more than one column called {listing(repeated)}")
    if table.empty and not may_be_empty:
        raise InputError(f"{path} has no rows below its header")
    return table.reset_index(drop=True)


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    """Columns of numbers as they are, and all others as stripped text."""

    def as_text(column: pd.Series) -> pd.Series:
        if column.dtype.kind in "iuf":
            return column
        text = column.astype("string").fillna("")
        return text.str.strip().str.strip("\u200b\ufeff\x1a")

    return pd.DataFrame({name: as_text(column) for name, column in table.items()})


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import read_metadata

    shape = read_metadata(path)
    check_cells(shape.num_rows * shape.num_columns, path)
    table = pd.read_parquet(path)
    table = table.reset_index(drop=not any(table.index.names))
    return tidy(table).rename(columns=lambda name: str(name).strip())


def _read_xlsx(path: Path) -> pd.DataFrame:
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES:,} bytes")
    with warnings.catch_warnings(action="ignore"), pd.ExcelFile(path, engine="openpyxl") as file:
        sheets = [sheet for sheet in file.book.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            # By the stated size, since pandas fills in every cell up to the farthest one.
            check_cells((sheet.max_row or 0) * (sheet.max_column or 0), path)
        grids = {
            sheet.title: file.parse(sheet.title, header=None, dtype=object, na_filter=False)
            for sheet in sheets
        }
    largest = max(grids, key=lambda title: grids[title].size)
    if len(grids) > 1:
        log.info("%s: read the largest sheet, %r", path.name, largest)
    return grids[largest]


def _decoded(path: Path) -> str:
    content = path.read_bytes()
    # Not left to the detector, which takes a short UTF-8 file for Windows-1252 now and then.
    with suppress(UnicodeDecodeError):
        if b"\0" not in content:
            return content.decode("utf-8-sig")
    # Among all code pages, short Western text is often taken for a Central European one.
    encodings = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
    match = from_bytes(content, cp_isolation=encodings, threshold=1).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8")
    if match.encoding == "cp1252":
        log.info("%s: not Unicode, so read as Windows-1252", path.name)
    return text


def _read_text(path: Path) -> pd.DataFrame:
    text = io.StringIO(_decoded(path), newline=None).read()
    # On a tie the comma comes last, since it also turns up inside numbers.
    widths = {delimiter: _row_widths(text, delimiter) for delimiter in "\t;|,"}
    delimiter = max(widths, key=lambda d: max(n * (w > 1) for w, n in widths[d].items()))
    check_cells(text.count(delimiter) + text.count("\n"), path)
    return pd.read_csv(
        io.StringIO(text),
        sep=delimiter,
        names=range(max(widths[delimiter])),
        dtype=str,
        na_filter=False,
        skipinitialspace=True,
    )


def _row_widths(text: str, delimiter: str) -> Counter[int]:
    rows = csv.reader(io.StringIO(text[:5_000_000]), delimiter=delimiter, skipinitialspace=True)
    try:
        return Counter(map(len, islice(rows, 1000))) or Counter([1])
    except csv.Error:
        return Counter([1])


def _below_header(grid: pd.DataFrame, expected: Collection[str], path: Path) -> pd.DataFrame:
    filled = grid != ""
    grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
    if grid.empty:
        raise InputError(f"{path} is empty")
    top = grid.head(HEADER_WITHIN).to_numpy().tolist()
    wanted = set(map(fold, expected))
    # The first column may go unnamed, as pandas and R leave their row numbers.
    cells = [sum(map(bool, row[1:])) for row in top]
    named = [i for i, row in enumerate(top) if wanted & set(map(fold, row))]
    header = max(named or range(len(top)), key=lambda i: min(cells[i], max(cells) * 0.7))
    names, rows = top[header], grid.iloc[header + 1 :]
    # Whole numbers may be names, as pandas gives them to an array's columns.
    if not named and all(map(NUMBER.fullmatch, names)) and re.search("[.,]", "".join(names)):
        raise InputError(f"{path} starts with a row of numbers: add a header with a name for each")
    if header:
        log.info("%s: passed over %d row(s) above the header", path.name, header)
    for position, name in enumerate(names):
        column = rows.iloc[:, position]
        if position and not name and (column != "").any():
            row = int((column != "").argmax())
            raise InputError(
                f"{path}: row {row + 1} has {column.iloc[row]!r} in column {position + 1}, which "
                "has no name. Name the column, or quote cells that contain the separator"
            )
    rows = rows[~(rows == names).all(axis=1)]  # Files joined end to end repeat their header.
    totals = rows.iloc[:, 0].str.fullmatch(_TOTAL, case=False)
    if totals.sum() == 1 and totals.iloc[-1]:
        log.info(f"{path.name}: passed over the last row, {rows.iloc[-1, 0]!r}")
        rows = rows.iloc[:-1]
    rows = rows.set_axis([" ".join(name.split()) for name in names], axis=1)
    return rows.loc[:, [bool(name) or (cells != "").any() for name, cells in rows.items()]]
