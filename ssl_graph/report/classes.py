"""Which classes a model gets right, and which it confuses."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from ssl_graph.report.canvas import chart, short
from ssl_graph.report.parts import Cell, Section, Table

_NAMED, _COUNTED, _CONFUSIONS = 30, 12, 10


def class_section(
    labels: np.ndarray, predicted: np.ndarray, classes: list[str], part: str
) -> Section:
    counts = np.zeros((len(classes),) * 2, int)
    np.add.at(counts, (labels, predicted), 1)
    caption = f"Confusion matrix of {len(labels):,} {part} rows, shaded by share of the true class."
    if len(classes) > _NAMED:
        caption += " Classes are numbered as in the table."
    matrix = chart("confusion", caption, lambda axes: _draw(counts, classes, axes), height=4.4)
    tables = _confusions(counts, classes), _errors(counts, classes)
    return Section("Classes", [table for table in tables if table.rows], [matrix])


def _errors(counts: np.ndarray, classes: list[str]) -> Table:
    rows: list[list[Cell]] = [
        [number + 1, name, int(total), 100 * float(1 - right / total) if total else None]
        for number, (name, total, right) in enumerate(
            zip(classes, counts.sum(axis=1), counts.diagonal(), strict=True)
        )
    ]
    shown = slice(int(len(classes) <= _NAMED), None)  # The numbers serve an unnamed matrix.
    header = ["number", "class", "rows", "error %"][shown]
    return Table(None, "Error of each class.", header, [row[shown] for row in rows])


def _confusions(counts: np.ndarray, classes: list[str]) -> Table:
    wrong = counts - np.diag(counts.diagonal())
    largest = np.argsort(-wrong, axis=None, kind="stable")[:_CONFUSIONS]
    rows: list[list[Cell]] = [
        [classes[true], classes[taken], int(wrong[true, taken])]
        for true, taken in zip(*np.unravel_index(largest, wrong.shape), strict=True)
        if wrong[true, taken]
    ]
    return Table(None, "The most frequent confusions.", ["true class", "taken for", "rows"], rows)


def _draw(counts: np.ndarray, classes: list[str], axes: Axes) -> None:
    size, shares = len(classes), counts / counts.sum(axis=1, keepdims=True).clip(1)
    # The root keeps rare confusions visible beside the diagonal.
    extent = (0.5, size + 0.5, size + 0.5, 0.5)
    axes.imshow(shares, "Blues", PowerNorm(0.5, 0, 1), interpolation="none", extent=extent)
    axes.set(xlabel="predicted class", ylabel="true class")
    if size <= _NAMED:
        places, names, font = range(1, size + 1), list(map(short, classes)), 9 if size <= 20 else 7
        axes.set_yticks(places, names, size=font)
        axes.set_xticks(places, names, size=font, rotation=90 * (max(map(len, names)) * size > 40))
    if size <= _COUNTED:
        for row, column in np.argwhere(counts):
            color = "white" if shares[row, column] > 0.4 else "black"
            text = str(counts[row, column])
            axes.text(column + 1, row + 1, text, ha="center", va="center", color=color, size=8)
