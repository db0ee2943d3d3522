"""The questions as a workbook, in which a spreadsheet rewrites no label."""

import io
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ssl_graph.reading.table_writers import TEXT, text_cell

_MOST_COLUMNS = 200


def questions_workbook(table: pd.DataFrame, answers: Sequence[str]) -> bytes:
    """The column `label` is text, with `answers` as a drop-down list that allows others too."""
    from openpyxl import Workbook
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook(write_only=True)
    questions, classes = book.create_sheet("questions"), book.create_sheet("classes")
    classes.sheet_state = "hidden"
    questions.freeze_panes = "C2"  # The header, and the columns id and label.

    def text(value: Any) -> Any:
        return text_cell(questions, "" if pd.isna(value) is True else str(value))

    label = questions.column_dimensions["B"]
    label.number_format, label.width = TEXT, 24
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
