"""The cells of a spreadsheet."""

import logging
import zipfile
from collections.abc import Collection
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import pyarrow as pa

from ssl_graph.errors import InputError
from ssl_graph.reading.tables.grids import Grid
from ssl_graph.reading.tables.header import HEADER_WITHIN
from ssl_graph.reading.tables.limits import check_bytes, check_cells
from ssl_graph.reading.tables.names import fold, listing

log = logging.getLogger(__name__)


def chosen_sheet(path: Path, sheet: str | None, expected: Collection[str]) -> Any:
    """Return the stated sheet, or else the largest visible one.

    A sheet with an `expected` column goes before any without.
    """
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_bytes(sum(part.file_size for part in archive.infolist()), path)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        worksheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if sheet is None:
            names = [each.name for each in worksheets if each.visible == SheetVisibleEnum.Visible]
        else:
            names = [each.name for each in worksheets if fold(each.name) == fold(sheet)]
        if not names:
            known = listing((each.name for each in worksheets), 20)
            raise InputError(f"{path} has no sheet {sheet!r}, only {known}")
        sheets = [book.get_sheet_by_name(name) for name in names]

    def has_expected_column(worksheet: Any) -> bool:
        top = (fold(str(cell)) for row in worksheet.to_python(nrows=HEADER_WITHIN) for cell in row)
        return not set(map(fold, expected)).isdisjoint(top)

    chosen = max(sheets, key=lambda each: (has_expected_column(each), each.height * each.width))
    if len(sheets) > 1:
        log.info(f"{path.name}: read the sheet {chosen.name!r} of {listing(names)}. See --sheet")
    return chosen


def grid_of(sheet: Any, path: Path) -> Grid:
    check_cells(sheet.total_height * sheet.total_width, path)
    columns = zip(*sheet.to_python(skip_empty_area=False), strict=True)
    return Grid.of([pa.array(map(_as_text, cells), pa.large_string()) for cells in columns])


def _as_text(cell: Any) -> str:
    if type(cell) is date:  # A day is spelled as its midnight, like the times in its column.
        return str(datetime.combine(cell, time()))
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)
