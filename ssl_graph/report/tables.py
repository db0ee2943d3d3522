"""A table as CSV, Markdown and LaTeX."""

import csv
import io
import re
from collections.abc import Callable

from tabulate import tabulate

from ssl_graph.report.parts import Cell, Spread, Table

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After a row's end it would start an argument.
    "*": "{*}",
    "±": r"$\pm$",
    "–": "--",
}


def as_text(cell: Cell) -> str:
    if isinstance(cell, Spread):
        return f"{cell.mean:.2f}" + ("" if cell.deviation is None else f" ± {cell.deviation:.2f}")
    if isinstance(cell, float):
        return f"{cell:.2f}"
    return "–" if cell is None else str(cell)


def as_csv(table: Table) -> str:
    """For programs: a mean and its deviation get a column each, and keep more digits."""
    columns: dict[str, list[object]] = {}
    for number, title in enumerate(table.header):
        cells = [row[number] for row in table.rows]
        if any(isinstance(cell, Spread) for cell in cells):
            pairs = [cell if isinstance(cell, Spread) else (None, None) for cell in cells]
            columns[title], columns[f"{title} std"] = map(list, zip(*pairs, strict=True))
        else:
            columns[title] = list(cells)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    for row in zip(*columns.values(), strict=True):
        writer.writerow(round(cell, 4) if isinstance(cell, float) else cell for cell in row)
    return text.getvalue()


def as_markdown(table: Table) -> str:
    special = re.compile(r"[\\`*\[\]<>|&$~]|\b_|_\b")
    return _tabulated(table, "github", lambda text: special.sub(r"\\\g<0>", text))


def as_latex(table: Table) -> str:
    return _tabulated(table, "latex_raw", lambda text: text.translate(str.maketrans(_LATEX)))


def _tabulated(table: Table, style: str, escape: Callable[[str], str]) -> str:
    lines = [table.header, *(map(as_text, row) for row in table.rows)]
    header, *rows = ([escape(" ".join(text.split())) for text in line] for line in lines)
    return tabulate(rows, header, style, disable_numparse=True) + "\n"
