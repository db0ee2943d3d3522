"""The words that speak for a text's class: those without which the model is less sure of it."""

import re

import numpy as np

from ssl_graph.embedding.cache import caching_in
from ssl_graph.labeling.fit import Fit

_WORD = re.compile(r"\w+(?:['’-]\w+)*")
_TRIES, _SHOWN, _READ = 32, 5, 1500  # Spans that are left out in turn, and kept; characters.


def telling_words(fit: Fit, row: int, name: str) -> list[tuple[int, int]]:
    """Spans of the row's preview. In a long text, each holds several words."""
    text, corpus = fit.corpus.source.preview(row), fit.corpus
    if not (fit.model and fit.predicted and isinstance(text, str) and corpus.encoder.takes_phrases):
        return []
    text = text[:_READ]
    words = [word.span() for word in _WORD.finditer(text)]
    if len(words) < 2 or name not in fit.predicted.classes:
        return []
    same = dict[str, list[tuple[int, int]]]()  # Or a repeated word would stand in for itself.
    for start, end in words:
        same.setdefault(text[start:end].casefold(), []).append((start, end))
    tried = list(same.values())
    if len(tried) > _TRIES:
        runs = np.array_split(np.array(words), _TRIES)
        tried = [[(int(run[0, 0]), int(run[-1, 1]))] for run in runs]
    with caching_in(None):
        vectors, columns = corpus.encoder.phrases([text, *(_without(text, s) for s in tried)])
    x = corpus.x[np.full(len(vectors), row)]
    x[:, columns] = vectors
    p = fit.model.trained.model.predict_proba(x).astype(float)
    column = fit.predicted.classes.index(name)
    odds = np.log((p[:, column] + 1e-9) / (fit.predicted.decision.against(p, column) + 1e-9))
    losses = odds[0] - odds[1:]
    best = np.argsort(-losses, kind="stable")[:_SHOWN]
    return sorted(s for i in best if losses[i] > max(0.05, 0.3 * losses.max()) for s in tried[i])


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    for start, end in reversed(spans):
        text = text[:start] + text[end:]
    return text
