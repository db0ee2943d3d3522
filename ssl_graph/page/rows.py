"""What the screens Review and Themes show."""

from typing import Any

import numpy as np

from ssl_graph.labeling.givers import rows_by_giver
from ssl_graph.labeling.themes import TYPICAL_ROWS, Theme, theme_count, themes_of
from ssl_graph.labeling.voters.rules import rules_of
from ssl_graph.page.api import Api
from ssl_graph.page.cards import marked
from ssl_graph.page.filters import among, rule_in, with_value
from ssl_graph.page.requests import RowsQuery

PAGE_ROWS = 60


def listed(api: Api, asked: RowsQuery) -> dict[str, Any]:
    """One page of the rows that pass every filter."""
    found = _passing(api, asked)
    first, without = api.rows_among(asked.first), api.rows_among(asked.without)
    others = found[~np.isin(found, [*first, *without])]
    shown = others[: max(0, PAGE_ROWS - len(first))].tolist()
    cards = api.cards(first + shown)
    for card, is_listed in zip(cards, np.isin(first, found).tolist(), strict=False):
        card["is_guest"] = not is_listed
    if asked.rule:
        pattern = rule_in(asked.rule).pattern(api.source)
        pairs = zip(cards, first + shown, strict=True)
        cards = [marked(card, api.source.preview(row), pattern) for card, row in pairs]
    return {"total": len(found), "more": len(others) - len(shown), "rows": cards}


def _passing(api: Api, asked: RowsQuery) -> np.ndarray:
    with api.live.changed:
        found, fit = api.filters().of_labels(asked), api.live.fit
    if asked.rule:
        found = found[np.isin(found, rule_in(asked.rule).rows(api.corpus))]
    if asked.column and asked.value:
        found = found[np.isin(found, with_value(asked.column, asked.value, fit))]
    if asked.theme:
        of_theme = _themes(api, asked.themes)[asked.theme - 1 : asked.theme]
        found = among(found, of_theme[0].rows) if of_theme else found[:0]
    if asked.words.strip():
        found = api.search.by_words(found, asked.words)
    if asked.meaning.strip():
        found = api.search.like_phrase(found, asked.meaning)
    if asked.like:
        found = api.search.like_row(found, api.row(asked.like), fit)
    return found


def filter_choices(api: Api) -> dict[str, Any]:
    """What the filters offer, beside the classes."""
    with api.live.changed:
        people, rules = rows_by_giver(api.answers.store), rules_of(api.answers.labels)
    return {
        "people": [[who, len(rows)] for who, rows in people.items()],
        "rules": [[key, rule.name] for key, rule in rules.items()],
        "columns": api.columns,
    }


def themes(api: Api, count: int) -> dict[str, Any]:
    count = count or _usual_count(api)
    found = _themes(api, count)
    with api.live.changed:
        labels, copies = api.answers.labels.copy(), api.live.fit.groups.copies
    typical = [theme.typical(copies, TYPICAL_ROWS) for theme in found]
    cards = iter(api.cards([row for rows in typical for row in rows]))
    shown = [
        {
            "number": number,
            "size": len(theme.rows),
            "words": theme.words,
            "typical": [next(cards) for _ in rows],
            "classes": labels.counts(theme.rows).most_common(3),
            "is_covered": theme.is_covered(labels),
        }
        for number, (theme, rows) in enumerate(zip(found, typical, strict=True), 1)
    ]
    return {"count": count, "themes": shown}


def _themes(api: Api, count: int) -> list[Theme]:
    return themes_of(api.corpus, count or _usual_count(api), api.settings.seed)


def _usual_count(api: Api) -> int:
    """--themes 0 spares a round the work, and whoever opens the screen wants some."""
    return theme_count(api.corpus, api.corpus.source.reading.themes or None)
