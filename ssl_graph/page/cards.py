"""A row as the page shows it."""

from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED, Clip
from ssl_graph.labeling.engine import Fit
from ssl_graph.labeling.labels import Labels
from ssl_graph.reading.tags.sets import TagSet

_CHARACTERS, _CELLS = (300, 200_000), (6, 300)  # On a card, and in a question.


def cards(rows: list[int], fit: Fit, labels: Labels, whole: bool = False) -> list[dict[str, Any]]:
    source, predicted, made = fit.corpus.source, fit.predicted, []
    table = source.cells(rows) if source.has_columns and rows else None
    known: Any = predicted and labels.naming.has_tags and labels.has(predicted.classes)[rows]
    for i, row in enumerate(rows):
        card: dict[str, Any] = {
            "id": source.ids[row],
            "label": labels.names[row] or None,
            "title": source.title(row),
            "opinions": dict(labels.parties.get(row) or labels.opinions.get(row, {})),
            "is_disputed": bool(labels.is_disputed[row]),
            "likely": [],
        }
        if isinstance(preview := source.preview(row), str):
            card["text"] = preview[: (most := _CHARACTERS[whole])] + "…" * (len(preview) > most)
        elif preview is not None:
            card["media"] = "audio" if isinstance(preview, Clip) else "image"
        if table is not None:
            card["cells"] = [
                [n, _cell(table[n].iloc[i])] for n in _columns(table, fit, _CELLS[whole])
            ]
        elif preview is None:
            values = np.ravel(source.as_array()[row])[: _CELLS[whole]]
            card["cells"] = [[str(column), _cell(value)] for column, value in enumerate(values, 1)]
        if labels.naming.has_tags:
            card["tags"] = TagSet.of(labels.class_names[row]).given
        # Until the next fit, a label that was taken back would return as the suggestion.
        if predicted and not (fit.has_learned[row] and labels.names[row] != fit.labels.names[row]):
            p, classes = predicted.probabilities[row], predicted.classes
            best = (i for i in np.argsort(-p)[:10] if classes[i] in labels.classes)
            card["likely"] = [[classes[i], round(float(p[i]), 3)] for i in best]
            if labels.naming.has_tags:  # Those that are given, and those that are predicted beside.
                is_added = predicted.decision.chosen(p) & (known[i] == UNLABELED)
                added = {*np.array(classes, object)[is_added]} & {*labels.classes}
                card["tags"] = sorted({*card["tags"], *added})
            card["familiarity"] = round(float(predicted.familiarity[row]), 2)
            if row in fit.doubts:
                card["likelier"], card["doubt"] = fit.doubts[row].suggestion, fit.doubts[row].reason
        made.append(card)
    return made


def _columns(table: pd.DataFrame, fit: Fit, most: int) -> list[str]:
    """Those that matter most to the model, in the table's order."""
    names = table.columns.drop(getattr(fit.corpus.source, "text_columns", []))
    weights = fit.assessment.get("columns", {})
    kept = set(sorted(names, key=lambda name: -weights.get(name, 0))[:most])
    return [name for name in names if name in kept]


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.7g}"
    return "" if value is None or value is pd.NA else str(value)[:300]
