"""The charts that are only boxes, lines and words, as SVG. A round spares matplotlib's start-up."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple, Self

import numpy as np

from ssl_graph.tasks.intervals import Figure

NAMED = 30  # classes
_COUNTED, _WIDTH, _LETTER = 12, 360, 6
_BLUE = "#1f77b4"
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class Point(NamedTuple):
    name: str
    figure: Figure
    mark: str = ""


def short(name: str, limit: int = 18) -> str:
    """A name as it fits on an axis. The tables have it in full."""
    name = _NOT_IN_XML.sub(" ", name)
    return name if len(name) <= limit else f"{name[: limit // 2]}…{name[1 - limit // 2 :]}"


def bars(shares: Mapping[str, float], unit: str) -> bytes:
    names, parts = [short(name, 28) for name in shares], []
    left = 8 + _LETTER * max(map(len, names))
    scale = (_WIDTH - left - 36) / (max(shares.values()) or 1)
    for line, (name, share) in enumerate(zip(names, shares.values(), strict=True)):
        y, end = 10 + 15 * line, left + scale * share
        parts += [_text(left - 4, y, name, "end"), _box(left, y - 6, end - left, 12)]
        parts.append(_text(end + 4, y, f"{100 * share:.1f}", "start"))
    return _svg(15 * len(names) + 26, [*parts, _text(_WIDTH / 2, 15 * len(names) + 16, unit)])


class _Axis(NamedTuple):
    start: float
    end: float

    @classmethod
    def of(cls, points: Sequence[Point]) -> Self:
        ends = [end for point in points for end in point.figure if end is not None] or [0]
        if points[0].figure.unit:
            return cls(0, next(end for end in (4, 8, 20, 40, 60, 80, 100) if end >= max(ends)))
        return cls.around(ends)

    @classmethod
    def around(cls, values: Sequence[float]) -> Self:
        """Its ends are round numbers."""
        step = 2 * 10 ** np.floor(np.log10((max(values) - min(values)) / 3 or 1))
        start = step * np.floor(min(values) / step)
        return cls(start, max(start + step, step * np.ceil(max(values) / step)))

    def place(self, value: float) -> float:
        """From 0 to 1."""
        return (value - self.start) / (self.end - self.start)

    def ticks(self, count: int) -> dict[float, str]:
        """By their places."""
        values = np.linspace(self.start, self.end, count).round(10) + 0.0
        return {self.place(value): f"{value:.7g}" for value in values}


def ranges(points: Sequence[Point]) -> bytes:
    """A bar for each point, with a line for its interval. Off zero, a dot stands for the bar."""
    names, parts, axis = [short(point.name, 22) for point in points], [], _Axis.of(points)
    left = 8 + _LETTER * max(map(len, names))
    right = _WIDTH - max(108, 5 * max(len(point.figure.briefly()) + 2 for point in points))
    width = max(40, right - 8 - left)
    for line, (name, (_, figure, mark)) in enumerate(zip(names, points, strict=True)):
        y = 10 + 16 * line
        parts += [
            _text(left - 4, y, name, "end"),
            _text(right, y, figure.briefly() + mark, "start"),
        ]
        if figure.value is not None:
            value, *ends = (left + width * axis.place(each or 0) for each in figure)
            parts.append(
                _dot(value, y) if axis.start else _box(left, y - 6, value - left, 12, 0.45)
            )
            parts.append(_line([(x, y) for x in ends], "black"))
            parts += [_line([(x, y - 3), (x, y + 3)], "black") for x in ends]
    bottom, unit = 16 * len(points) + 4, points[0].figure.unit
    parts.append(_line([(left, 2), (left, bottom), (left + width, bottom)], "gray"))
    for place, tick in axis.ticks(3).items():
        parts.append(_text(left + width * place, bottom + 10, tick + unit))
    return _svg(bottom + 20, parts)


def over_time(points: Sequence[Point]) -> bytes:
    """The points from left to right, each with a line for its interval."""
    left, top, width, height, axis = 44, 16, 300, 140, _Axis.of(points)
    title = "share %" if points[0].figure.unit else ""
    parts, course = _frame(left, top, width, height, "", title, 0), []
    for place, tick in axis.ticks(5).items():
        parts.append(_text(left - 5, top + height * (1 - place), tick, "end"))
    for place, (name, figure, mark) in enumerate(points):
        x = left + width * (place + 0.5) / len(points)
        if place % (1 + len(points) // 25) == 0:
            parts.append(_text(x, top + height + 4, name, "end", is_turned=True))
        if figure.value is not None:
            y, low, high = (top + height * (1 - axis.place(each or 0)) for each in figure)
            course.append((x, y))
            parts += [_line([(x, low), (x, high)], "black"), _text(x, high - 7, mark.strip())]
            parts.append(_dot(x, y))
    below = _LETTER * max(len(point.name) for point in points) + 12
    return _svg(top + height + below, [_line(course, _BLUE), *parts])


def against_answers(pairs: Sequence[tuple[float, float]]) -> bytes:
    """A dot for each answer and its prediction. On the diagonal, the two are equal."""
    left, top, side, axis = 66, 10, 270, _Axis.around(np.ravel(pairs).tolist())
    parts = _frame(left, top, side, side, "answer", "prediction", 28)
    for place, tick in axis.ticks(5).items():
        parts.append(_text(left + side * place, top + side + 11, tick))
        parts.append(_text(left - 5, top + side * (1 - place), tick, "end"))
    parts.append(_line([(left, top + side), (left + side, top)], "lightgray"))
    for answer, predicted in pairs:
        x, y = left + side * axis.place(answer), top + side * (1 - axis.place(predicted))
        parts.append(_dot(x, y, 0.4))
    return _svg(top + side + 38, parts)


def calibration(bins: list[dict[str, float]]) -> bytes:
    left, top, width, height = 44, 10, 300, 180
    parts = _frame(left, top, width, height, "confidence %", "right %", 28)
    for share in np.linspace(0, 1, 6):
        parts.append(_text(left + width * share, top + height + 11, f"{100 * share:.0f}"))
        parts.append(_text(left - 5, top + height * (1 - share), f"{100 * share:.0f}", "end"))
    points = [(left + width * b["confidence"], top + height * (1 - b["right"])) for b in bins]
    parts += [_line([(left, top + height), (left + width, top)], "lightgray"), _line(points, _BLUE)]
    for (x, y), each in zip(points, bins, strict=True):
        parts.append(_dot(x, y))
        parts.append(_text(x, y + (12 if each["right"] > 0.1 else -10), str(each["labels"])))
    return _svg(top + height + 38, parts)


def confusion(counts: np.ndarray, classes: list[str]) -> bytes:
    size, shares = len(classes), counts / counts.sum(axis=1, keepdims=True).clip(1)
    step = 1 if size <= NAMED else 10 * (1 + size // 100)
    names = {i: short(classes[i]) if step == 1 else str(i + 1) for i in range(step - 1, size, step)}
    longest = _LETTER * max(map(len, names.values()))
    left, top = longest + 26, 6
    side = _WIDTH - left - 6
    cell = side / size
    is_turned = longest > cell * step
    below = 22 + (longest if is_turned else 8)
    parts, font = (
        _frame(left, top, side, side, "predicted class", "true class", below),
        min(10, cell * step),
    )
    for i, name in names.items():
        middle, anchor = (i + 0.5) * cell, "end" if is_turned else "middle"
        parts.append(_text(left - 4, top + middle, name, "end", font))
        parts.append(
            _text(
                left + middle, top + side + (4 if is_turned else 11), name, anchor, font, is_turned
            )
        )
    for row, column in np.argwhere(counts):
        x, y = left + column * cell, top + row * cell
        # The root keeps rare confusions visible beside the diagonal.
        parts.append(_box(x, y, cell, cell, 0.8 * shares[row, column] ** 0.5))
        if size <= _COUNTED:
            parts.append(_text(x + cell / 2, y + cell / 2, str(counts[row, column]), size=9))
    return _svg(top + side + below + 10, parts)


def _frame(
    x: float, y: float, width: float, height: float, across: str, up: str, below: float
) -> list[str]:
    return [
        _line([(x, y), (x, y + height), (x + width, y + height)], "black"),
        _text(x + width / 2, y + height + below, across),
        _text(9, y + height / 2, up, is_turned=True),
    ]


def _line(points: list[tuple[float, float]], color: str) -> str:
    places = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{places}" fill="none" stroke="{color}"/>'


def _dot(x: float, y: float, shade: float = 1) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{_BLUE}" opacity="{shade:.2f}"/>'


def _box(x: float, y: float, width: float, height: float, shade: float = 1) -> str:
    place = f'x="{x:.2f}" y="{y:.2f}" width="{width:.2f}" height="{height:.2f}"'
    return f'<rect {place} fill="{_BLUE}" opacity="{shade:.2f}"/>'


def _text(
    x: float, y: float, text: str, anchor: str = "middle", size: float = 10, is_turned: bool = False
) -> str:
    place = f'transform="translate({x:.1f} {y:.1f}) rotate({-90 * is_turned})" dy=".35em"'
    return f'<text {place} text-anchor="{anchor}" font-size="{size:.1f}">{escape(text)}</text>'


def _svg(height: float, parts: list[str]) -> bytes:
    size = f'width="{_WIDTH}pt" height="{height:.0f}pt" viewBox="0 0 {_WIDTH} {height:.0f}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    return "\n".join(
        [head, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>"]
    ).encode()
