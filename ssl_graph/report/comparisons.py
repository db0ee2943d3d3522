"""Charts that compare a sweep's settings."""

import textwrap
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from ssl_graph.report.canvas import chart, log_scale
from ssl_graph.report.labels import full_labels, method_labels
from ssl_graph.report.learning import MEASURES
from ssl_graph.report.parts import Chart
from ssl_graph.report.settings import ABSENT, LABELS, Setting
from ssl_graph.report.sketches import short

_MOST_SETTINGS, _MOST_MAPS, _MOST_LINES = 30, 12, 10
_GRID = ("lambda", "margin")


def comparison_charts(settings: list[Setting]) -> list[Chart]:
    measures = [key for key in MEASURES if any(setting.values(key) for setting in settings)]
    if not measures:
        return []
    ranking = _ranking(settings, measures)
    return [ranking, *_heat_maps(settings), *_by_labels(settings, measures[-1])]


def _ranking(settings: list[Setting], measures: list[str]) -> Chart:
    shown = settings[:_MOST_SETTINGS]
    labels = full_labels(settings)
    names = [_wrapped(labels[setting], 34) for setting in shown]

    def draw(axes: Axes) -> None:
        for number, measure in enumerate(measures):
            color, shift = f"C{number}", 0.25 * number - 0.125 * (len(measures) - 1)
            for row, setting in enumerate(shown):
                errors = setting.values(measure)
                axes.plot(errors, [row + shift] * len(errors), ".", color=color, alpha=0.5)
            means = [(setting.spread(measure) or [np.nan])[0] for setting in shown]
            places = np.arange(len(shown)) + shift
            axes.plot(means, places, "|", color=color, ms=11, mew=2, label=MEASURES[measure])
        axes.set_yticks(range(len(shown)), names, size=8)
        axes.set(xlabel="error, %", ylim=(len(shown) - 0.5, -0.5))
        axes.grid(axis="x", alpha=0.25)
        axes.figure.subplots_adjust(left=0.35)
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2)

    caption = "Each run is a dot, and each setting's mean a bar."
    if len(settings) > len(shown):
        caption += f" The first {len(shown)} of {len(settings)} settings."
    lines = max(2, *(name.count("\n") + 1 for name in names))
    return chart("ranking", caption, draw, height=1 + 0.19 * lines * len(shown))


def _heat_maps(settings: list[Setting]) -> list[Chart]:
    """One for each value of the other keys. A grid serves to choose, so it shows no test error."""
    grids: dict[str, dict[tuple[float, ...], float]] = {}
    titles: dict[str, str] = {}
    for setting in settings:
        place = [setting.keys.get(key, ABSENT) for key in _GRID]
        if ABSENT not in place and (spread := setting.spread("val_error")):
            grids.setdefault(setting.name(_GRID), {})[tuple(map(float, place))] = spread.mean
            if float(place[0]):  # At λ = 0, the title leaves the graph out.
                titles[setting.name(_GRID)] = setting.title
    filled = [(name, grid) for name, grid in grids.items() if len(grid) > 1][:_MOST_MAPS]
    return [
        chart(
            f"lambda-margin-{number}" if filled[1:] else "lambda-margin",
            f"Mean validation error in percent of {titles.get(name, 'the runs')}"
            f"{name and f', for {name}'}. Darker is better.",
            partial(_draw_grid, grid),
            height=1 + 0.55 * len({margin for _, margin in grid}),
        )
        for number, (name, grid) in enumerate(filled, start=1)
    ]


def _draw_grid(grid: dict[tuple[float, ...], float], axes: Axes) -> None:
    weights, margins = (sorted(set(values)) for values in zip(*grid, strict=True))
    errors = np.array([[grid.get((w, margin), np.nan) for w in weights] for margin in margins])
    image = axes.imshow(errors, "Blues_r", aspect="auto", origin="lower", interpolation="none")
    dark = np.asarray(image.norm(errors)) < 0.45
    for row, column in np.argwhere(np.isfinite(errors)):
        error = errors[row, column]
        color = "white" if dark[row, column] else "black"
        axes.text(column, row, f"{error:.2f}", ha="center", va="center", color=color, size=9)
    axes.set_xticks(range(len(weights)), [f"{weight:g}" for weight in weights])
    axes.set_yticks(range(len(margins)), [f"{margin:g}" for margin in margins])
    axes.set(xlabel="λ", ylabel="margin")


def _by_labels(settings: list[Setting], measure: str) -> list[Chart]:
    lines: dict[str, list[tuple[int, float, float]]] = {}
    for setting, label in method_labels(settings).items():
        if LABELS in setting.keys and (spread := setting.spread(measure)):
            point = (setting.results[0]["train_labels"], spread.mean, spread.deviation or 0)
            problem = (f"{key}={value}" for key, value in setting.problem if key != LABELS)
            lines.setdefault(", ".join([label, *problem]), []).append(point)
    shown = [(name, sorted(line)) for name, line in lines.items() if line[1:]][:_MOST_LINES]

    def draw(axes: Axes) -> None:
        drawn = [axes.errorbar(*np.transpose(line), marker="o", capsize=3) for _, line in shown]
        log_scale(axes, "x")
        axes.set_xticks(sorted({point[0] for _, line in shown for point in line}))
        axes.set(xlabel="labels", ylabel=f"{MEASURES[measure]}, %")
        axes.grid(alpha=0.25)
        names = [_wrapped(name, 60) for name, _ in shown]
        axes.legend(drawn, names, loc="lower left", bbox_to_anchor=(0, 1))

    caption = "Error against the number of labels: mean and standard deviation."
    return [chart("labels", caption, draw)] if shown else []


def _wrapped(name: str, width: int) -> str:
    words = " ".join(short(word, 44) for word in name.split())
    return textwrap.fill(words, width, break_long_words=False, break_on_hyphens=False)
