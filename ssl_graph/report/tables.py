"""A table as CSV, Markdown and LaTeX."""

import csv
import io
import re
from collections.abc import Callable
from string import Template

from tabulate import tabulate

from ssl_graph.markdown import in_markdown
from ssl_graph.reading.tables.safe_csv import escape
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
    "“": "``",
    "”": "''",
    "λ": r"$\lambda$",
    "Π": r"$\Pi$",
}
# It needs no package. With booktabs it has those rules, and with graphicx it never overflows.
_LATEX_FLOAT = Template(r"""\begin{table}[t]
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}
\providecommand{\resizebox}[3]{#3}
\centering
\caption{$caption}
\label{tab:$name}
\medskip
\sbox0{$size\begin{tabular}{$columns}
\toprule
$header \\
\midrule
$rows
\bottomrule
\end{tabular}}
\ifdim\wd0>\linewidth \resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi
\end{table}
""")
_LETTERS_A_LINE = 80  # In the small type of a page with one column.


def as_text(cell: Cell) -> str:
    if isinstance(cell, Spread):
        deviation = "" if cell.deviation is None else f" ± {cell.deviation:.2f}"
        runs = "" if cell.runs is None else f" ({cell.runs})"
        return f"{cell.mean:.2f}{deviation}{runs}"
    if isinstance(cell, float):
        return f"{cell:z.2f}"
    return "–" if cell is None else str(cell)


def as_csv(table: Table) -> str:
    """For programs: a mean and its deviation get a column each, and keep more digits."""
    columns: dict[str, list[object]] = {}
    for number, title in enumerate(table.header):
        cells = [row[number] for row in table.rows]
        if any(isinstance(cell, Spread) for cell in cells):
            pairs = [cell[:2] if isinstance(cell, Spread) else (None, None) for cell in cells]
            columns[title], columns[f"{title} std"] = map(list, zip(*pairs, strict=True))
        else:
            columns[title] = list(cells)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(escape, columns))
    for row in zip(*columns.values(), strict=True):
        writer.writerow(round(cell, 4) if isinstance(cell, float) else escape(cell) for cell in row)
    return text.getvalue()


def as_markdown(table: Table) -> str:
    header, *rows = _lines(table, in_markdown, "**{}**")
    text = tabulate(rows, header, "github", disable_numparse=True) + "\n"
    return f"{in_markdown(table.caption)}\n\n{text}" if table.is_for_print else text


def as_latex(table: Table) -> str:
    header, *rows = _lines(table, _in_latex, r"{{\bfseries\boldmath {}}}")
    if not table.is_for_print:
        return tabulate(rows, header, "latex_raw", disable_numparse=True) + "\n"
    columns = ["l" if isinstance(cell, str) else "r" for cell in table.rows[0]]
    widths = [
        max(len(as_text(cell)) for cell in cells) + 3 for cells in zip(*table.rows, strict=True)
    ]
    is_wide = sum(map(max, widths, (len(title) + 3 for title in table.header))) > _LETTERS_A_LINE
    if is_wide:  # The names wrap, and so do the headings.
        headings = [max(map(len, title.split(", "))) + 3 for title in table.header]
        figures = sum(map(max, widths[1:], headings[1:]))
        share = max(0.2, 0.95 - figures / (1.1 * _LETTERS_A_LINE))
        columns[0] = rf"p{{{share:.2f}\linewidth}}"
        for row in rows:
            row[0] = rf"\raggedright {row[0]}"
        header = [r"\shortstack{" + title.replace(", ", r",\\ ") + "}" for title in header]
    return _LATEX_FLOAT.substitute(
        caption=_in_latex(table.caption),
        name=table.name,
        size=r"\footnotesize\setlength{\tabcolsep}{2.5pt}" if is_wide else r"\small",
        columns="".join(columns),
        header=" & ".join(header),
        rows="\n".join(" & ".join(row) + r" \\" for row in rows),
    )


def _in_latex(text: str) -> str:
    return re.sub(r"^-(?=\d)", "$-$", text.translate(str.maketrans(_LATEX)))


def _lines(table: Table, escaped: Callable[[str], str], bold: str) -> list[list[str]]:
    def written(cell: Cell) -> str:
        text = escaped(" ".join(as_text(cell).split()))
        return bold.format(text) if isinstance(cell, Spread) and cell.is_best else text

    rows = [[written(cell) for cell in row] for row in table.rows]
    return [[written(title) for title in table.header], *rows]
