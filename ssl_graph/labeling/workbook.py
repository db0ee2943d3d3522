"""The questions as a workbook, in which a spreadsheet rewrites no label."""

import io
from collections.abc import Sequence
from typing import Any

import pandas as pd

_MOST_COLUMNS, _MOST_LETTERS = 200, 32_767  # The latter is Excel's limit for a cell.
_TEXT = "@"  # Excel's number format for text.


def questions_workbook(table: pd.DataFrame, answers: Sequence[str]) -> bytes:
    """The column `label` is text, with `answers` as a drop-down list that allows others too."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook(write_only=True)
    questions, classes = book.create_sheet("questions"), book.create_sheet("classes")
    classes.sheet_state = "hidden"
    questions.freeze_panes = "C2"  # The header, and the columns id and label.

    def text(value: Any) -> Any:
        """A cell whose type is text, since otherwise a leading = would make it a formula."""
        letters = "" if pd.isna(value) is True else str(value)
        letters = ILLEGAL_CHARACTERS_RE.sub(" ", letters.encode(errors="replace").decode())
        cell = WriteOnlyCell(questions, letters[:_MOST_LETTERS])
        cell.data_type, cell.number_format = "s", _TEXT
        return cell

    label = questions.column_dimensions["B"]
    label.number_format, label.width = _TEXT, 24
    listed = DataValidation("list", f"classes!$A$1:$A${max(1, len(answers))}", allow_blank=True)
    listed.add("B2:B1048576")
    questions.data_validations.append(listed)
    shown = table.iloc[:, :_MOST_COLUMNS]
    for row in [list(shown.columns), *shown.to_numpy(object).tolist()]:
        questions.append([text(value) for value in row])
    for answer in answers:
        classes.append([text(answer)])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
