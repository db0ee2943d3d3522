"""The learning curves of a sweep's settings, together."""

import textwrap
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from ssl_graph.errors import InputError
from ssl_graph.report.canvas import chart, log_scale
from ssl_graph.report.labels import full_labels
from ssl_graph.report.parts import Chart
from ssl_graph.report.settings import Setting
from ssl_graph.runs.metrics import read_metrics

MEASURES = {"val_error": "validation error", "test_error": "test error"}
_MOST_CURVES = 10

Curves = dict[str, pd.DataFrame]  # By each setting's label: a row for a step, a column for a run.


def learning_curves(ranked: list[Setting], measure: str) -> Curves:
    """Only the steps that all of a setting's runs have logged, so that a mean is of them all."""
    curves = {}
    for setting, label in full_labels(ranked).items():
        try:
            logs = [read_metrics(job.folder.metrics, finished=True) for job in setting.jobs]
        except (InputError, OSError):  # Its results count without their log.
            continue
        runs = [log.groupby("step")[measure].last().dropna() for log in logs if measure in log]
        if len(runs) == len(logs):
            curve = pd.concat(runs, axis=1, join="inner", ignore_index=True)
            if len(curve) > 1:
                curves[label] = curve
    return curves


def learning_charts(ranked: list[Setting]) -> list[Chart]:
    charts = []
    for measure, name in MEASURES.items():
        if curves := learning_curves(ranked, measure):
            caption = f"Mean {name} during training. A band spans a setting's runs."
            if len(curves) > _MOST_CURVES:
                caption += f" The first {_MOST_CURVES} of {len(curves)} settings."
            shown = dict(list(curves.items())[:_MOST_CURVES])
            charts.append(chart(f"curves-{name.split()[0]}", caption, partial(_draw, shown, name)))
    return charts


def _draw(curves: Curves, name: str, axes: Axes) -> None:
    lines = []
    for curve in curves.values():
        [line] = axes.plot(curve.mean(axis=1), marker="." if len(curve) < 30 else "")
        band = curve.index, curve.min(axis=1), curve.max(axis=1)
        axes.fill_between(*band, color=line.get_color(), alpha=0.15, linewidth=0)
        lines.append(line)
    errors = pd.concat([curve.stack() for curve in curves.values()])
    if 0 < 10 * errors.min() < errors.max():
        log_scale(axes, "y")
    axes.set(xlabel="step", ylabel=f"{name}, %")
    axes.grid(alpha=0.25)
    labels = [textwrap.fill(label, 64) for label in curves]
    axes.legend(lines, labels, loc="lower left", bbox_to_anchor=(0, 1))
