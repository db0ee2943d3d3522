"""The words that speak for a text's class: those without which the model is less sure of it."""

import re

import numpy as np

from ssl_graph.embedding.cache import caching_in
from ssl_graph.labeling.fit import Fit
from ssl_graph.tasks.decision import ClassDecision

_WORD = re.compile(r"\w+(?:['’-]\w+)*")
_READ = 1500  # characters
_TRIES = 32  # parts of the text, which are left out in turn
_SHOWN = 5  # parts at most

Spans = list[tuple[int, int]]


def telling_words(fit: Fit, row: int, name: str) -> Spans:
    """The spans of the row's preview that speak most for the class `name`."""
    text, corpus = fit.corpus.source.preview(row), fit.corpus
    if not (fit.model and fit.predicted and isinstance(text, str) and corpus.encoder.takes_phrases):
        return []
    text = text[:_READ]
    words = [word.span() for word in _WORD.finditer(text)]
    if len(words) < 2 or name not in fit.predicted.classes:
        return []

    parts = _parts(text, words)
    with caching_in(None):
        texts = [text, *(_without(text, part) for part in parts)]
        vectors, columns = corpus.encoder.phrases(texts, with_layers=True)
    x = corpus.x[np.full(len(vectors), row)]
    x[:, columns] = vectors
    p = fit.model.trained.model.predict_proba(x).astype(float)
    column = fit.predicted.classes.index(name)
    decision = fit.predicted.decision
    assert isinstance(decision, ClassDecision)
    log_odds = np.log((p[:, column] + 1e-9) / (decision.against(p, column) + 1e-9))

    losses = log_odds[0] - log_odds[1:]
    least_loss = max(0.05, 0.3 * losses.max())
    best = np.argsort(-losses, kind="stable")[:_SHOWN]
    return sorted(span for i in best if losses[i] > least_loss for span in parts[i])


def _parts(text: str, words: Spans) -> list[Spans]:
    """What is left out at a time: one word, or in a long text a run of words."""
    # A word is left out wherever it occurs, or its repetition would stand in for it.
    by_word: dict[str, Spans] = {}
    for start, end in words:
        by_word.setdefault(text[start:end].casefold(), []).append((start, end))
    if len(by_word) <= _TRIES:
        return list(by_word.values())
    runs = np.array_split(np.array(words), _TRIES)
    return [[(int(run[0, 0]), int(run[-1, 1]))] for run in runs]


def _without(text: str, spans: Spans) -> str:
    for start, end in reversed(spans):
        text = text[:start] + text[end:]
    return text
