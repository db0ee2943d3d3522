"""A row as the page shows it."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from regex import Pattern

from ssl_graph.data.dataset import Clip, Preview
from ssl_graph.labeling.fit import Fit
from ssl_graph.labeling.labels import Labels

_CHARACTERS, _CELLS = (300, 200_000), (6, 300)  # On a card, and in a question.
_LEAD, _SECONDS = 60, 0.05  # The characters before a rule's match, and the time to find that.


def cards(rows: list[int], fit: Fit, labels: Labels, whole: bool = False) -> list[dict[str, Any]]:
    """`labels` may be newer than the fit's. A `whole` card is for a question or an opened row."""
    source, class_names, made = fit.corpus.source, labels.class_names, []
    table = source.cells(rows) if source.has_columns and rows else None
    suggested = _suggested(rows, fit, labels)
    for i, row in enumerate(rows):
        card: dict[str, Any] = {
            "id": source.ids[row],
            "label": labels.unsorted[row] or labels.names[row] or None,
            "split": labels.split_in(labels.unsorted[row]),
            "title": source.title(row),
            "opinions": dict(labels.parties.get(row) or labels.opinions.get(row, {})),
            "is_disputed": bool(labels.is_disputed[row]),
            "classes": labels.parser.given_in(class_names[row]),  # And those predicted beside.
            "likely": [],
        }
        preview = source.preview(row)
        if isinstance(preview, str):
            most = _CHARACTERS[whole]
            card["text"] = preview if len(preview) <= most else f"{preview[:most]}…"
        elif preview is not None:
            card["media"] = "audio" if isinstance(preview, Clip) else "image"
        if table is not None:
            names = _columns(table, fit, _CELLS[whole])
            card["cells"] = [[name, _cell(table[name].iloc[i])] for name in names]
        elif preview is None:
            values = np.ravel(source.as_array()[row])[: _CELLS[whole]]
            card["cells"] = [[str(column), _cell(value)] for column, value in enumerate(values, 1)]

        # Until the next fit, a label that was taken back would return as the suggestion.
        is_outdated = fit.has_learned[row] and labels.names[row] != fit.labels.names[row]
        if fit.predicted and not is_outdated:
            p, classes = fit.predicted.probabilities[row], fit.predicted.classes
            ranked = np.argsort(-p[: len(classes)])[:10]
            best = (i for i in ranked if _is_offered(classes[i], labels))
            columns = fit.predicted.decision.columns(p[None])
            card["predicted"] = {name: column.tolist()[0] for name, column in columns.items()}
            card["likely"] = [[classes[i], round(float(p[i]), 3)] for i in best]
            card["classes"] = sorted({*card["classes"], *suggested[row]})
            card["familiarity"] = round(float(fit.predicted.familiarity[row]), 2)
            if row in fit.doubts:
                card["likelier"], card["doubt"] = fit.doubts[row].suggestion, fit.doubts[row].reason
        made.append(card)
    return made


def marked(card: dict[str, Any], preview: Preview | None, pattern: Pattern) -> dict[str, Any]:
    """With the spans that a rule finds in its text, which starts shortly before the first."""
    if not isinstance(preview, str):
        return card
    with suppress(TimeoutError):
        first = pattern.search(preview, timeout=_SECONDS)
        start = first.start() - _LEAD if first and first.end() > _CHARACTERS[0] else 0
        end = (start := max(0, start)) + _CHARACTERS[0]
        text = "…" * (start > 0) + preview[start:end] + "…" * (end < len(preview))
        spans = [found.span() for found in pattern.finditer(text, timeout=_SECONDS)]
        return card | {"text": text, "marks": spans}
    return card


def _suggested(rows: list[int], fit: Fit, labels: Labels) -> dict[int, list[str]]:
    """For each row, the predicted classes that nobody has answered for and that still exist."""
    found: dict[int, list[str]] = {row: [] for row in rows}
    if predicted := fit.predicted:
        about = predicted.decision, predicted.probabilities, np.array(rows, int)
        for row, column in zip(*fit.task.suggestions(labels, *about), strict=True):
            if _is_offered(predicted.classes[column], labels):
                found[row].append(predicted.classes[column])
    return found


def _is_offered(name: str, labels: Labels) -> bool:
    """A class may have been removed since the fit."""
    return name in labels.classes or name in labels.parser.answers


def _columns(table: pd.DataFrame, fit: Fit, most: int) -> list[str]:
    """Those that matter most to the model, in the table's order."""
    names = table.columns.drop(getattr(fit.corpus.source, "text_columns", []))
    weights = fit.assessment.columns
    kept = set(sorted(names, key=lambda name: -weights.get(name, 0))[:most])
    return [name for name in names if name in kept]


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.7g}"
    return "" if value is None or value is pd.NA else str(value)[:300]
