"""A run through time, from metrics.csv."""

from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ssl_graph.report.canvas import chart, log_scale
from ssl_graph.report.parts import Cell, Chart, Table
from ssl_graph.report.sketches import short

_ERRORS = {"val_error": "validation", "test_error": "test"}


def curve_charts(metrics: pd.DataFrame, graph: str) -> list[Chart]:
    def named(prefix: str) -> pd.DataFrame:
        columns = metrics.filter(regex=f"^{prefix}/")
        return columns.rename(columns=lambda name: name.partition("/")[2])

    ramps = named("ramp").rename(columns={"mu": "μ"})
    if "lr/classifier" in metrics:
        ramps["learning rate / its largest"] = metrics["lr/classifier"].pipe(lambda r: r / r.max())
    errors = metrics.filter(_ERRORS).rename(columns=_ERRORS)
    right = "Unlabeled rows of the batches whose estimated class is right."
    wanted = [
        ("losses", "Losses, before their weights.", named("loss"), "loss", True),
        ("error", "Error of the averaged network after each epoch.", errors, "error, %", True),
        ("ramps", "The ramps.", ramps, "share", False),
        ("graph-accuracy", right, _accuracies(metrics, graph), "accuracy, %", False),
    ]
    return [
        chart(name, caption, partial(_draw, lines.set_index(metrics["step"]), unit, logarithmic))
        for name, caption, lines, unit, logarithmic in wanted
        if not lines.empty
    ]


def graph_accuracy_table(metrics: pd.DataFrame, graph: str) -> list[Table]:
    """As Kang et al. lay it out: the first epoch, and those that end each third of the run."""
    accuracies = _accuracies(metrics, graph).dropna()  # A callback may add rows of its own.
    if accuracies.empty:
        return []
    metrics = metrics.loc[accuracies.index]
    steps, epoch = metrics["step"].diff().fillna(metrics["step"]), np.ceil(metrics["epoch"])
    wanted = {1, *(round(epoch.max() * third / 3) for third in (1, 2, 3))}
    shown = sorted(number for number in wanted if (epoch == number).any())
    means = [np.average(accuracies[epoch == e], axis=0, weights=steps[epoch == e]) for e in shown]
    rows: list[list[Cell]] = [list(row) for row in zip(accuracies, *means, strict=True)]
    header = ["classes from", *(f"epoch {number}" for number in shown)]
    return [Table("graph-accuracy", "Graph accuracy in percent, over each epoch.", header, rows)]


def _accuracies(metrics: pd.DataFrame, graph: str) -> pd.DataFrame:
    sources = {"graph": f"{graph} graph", "teacher": "teacher", "propagation": "propagation"}
    names = {f"accuracy/{key}": name for key, name in sources.items()}
    return metrics.filter(list(names)).rename(columns=names)


def _draw(lines: pd.DataFrame, unit: str, logarithmic: bool, axes: Axes) -> None:
    for (name, values), dashes in zip(lines.items(), cycle(["-", "--", ":"])):
        known = values.dropna()
        marker = "." if len(known) < 30 else ""
        axes.plot(known, linestyle=dashes, marker=marker, label=short(str(name), 30))
    if logarithmic and 0 < 10 * lines.min(axis=None) < lines.max(axis=None):
        log_scale(axes, "y")
    axes.set(xlabel="step", ylabel=unit)
    axes.grid(alpha=0.25)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
