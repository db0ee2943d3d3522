"""What the screen Voters shows."""

from typing import Any

from ssl_graph.errors import InputError
from ssl_graph.labeling.voters.rules import Rule, rules_of
from ssl_graph.labeling.voters.voter import RULE_KIND
from ssl_graph.page.api import Api
from ssl_graph.page.cards import cards
from ssl_graph.page.requests import RuleQuery
from ssl_graph.tasks.verdict import verdict

_SHOWN = 6


def voters(api: Api) -> dict[str, Any]:
    """A rule stands here at once, and its figures follow with the next fit."""
    with api.live.changed:
        assessment, rules = api.live.fit.assessment, rules_of(api.answers.labels)
    figures = [each.model_dump() | {"said": each.accuracy_in_words()} for each in assessment.voters]
    named = {each["name"]: each for each in figures}
    listed = [each for each in figures if each["kind"] != RULE_KIND]
    listed += [named.get(r.name, {"name": r.name}) | {"rule": key} for key, r in rules.items()]
    columns = list(map(str, api.source.cells([]).columns)) if api.source.has_columns else []
    return {"voters": listed, "helped": verdict(assessment).get("Helped"), "columns": columns}


def matches(api: Api, asked: RuleQuery) -> dict[str, Any]:
    """What a rule would vote on, and the labels that those rows have."""
    try:
        rows = Rule("", asked.contains, asked.regex, asked.column).rows(api.corpus)
    except InputError as error:
        return {"problem": str(error)}
    labels, rows = api.answers.labels, rows[api.corpus.splits[rows] == "train"]
    shown = rows[:: 1 + len(rows) // _SHOWN].tolist() if len(rows) > _SHOWN else rows.tolist()
    return {
        "count": len(rows),
        "labels": labels.counts(rows).most_common(5),
        "rows": cards(shown, api.live.fit, labels),
    }
