"""What the screen Voters shows."""

from typing import Any

from ssl_graph.errors import InputError
from ssl_graph.labeling.voters.rules import Rule, Rules, rules_of
from ssl_graph.page.api import Api
from ssl_graph.page.cards import cards
from ssl_graph.page.requests import RuleQuery
from ssl_graph.tasks.verdict import verdict

_SHOWN = 6  # At most so many rows are examples of what a rule matches.


def voters(api: Api) -> dict[str, Any]:
    """Every voter's figures. A new rule is listed at once, and its figures come with a fit."""
    with api.live.changed:
        assessment = api.live.fit.assessment
        rules = rules_of(api.answers.labels)
    figures = [each.model_dump() | {"said": each.accuracy_in_words()} for each in assessment.voters]
    by_name = {each["name"]: each for each in figures}
    # Rules can be added and removed on this screen, so they come from the record, not from the fit.
    listed = [each for each in figures if each["kind"] != Rules.name]
    for key, rule in rules.items():
        listed.append(by_name.get(rule.name, {"name": rule.name}) | {"rule": key})
    columns = []
    if api.source.has_columns:
        columns = [str(name) for name in api.source.cells([]).columns]
    return {"voters": listed, "helped": verdict(assessment).get("Helped"), "columns": columns}


def matches(api: Api, asked: RuleQuery) -> dict[str, Any]:
    """What a rule would vote on, and the labels that those rows have."""
    try:
        rows = Rule("", asked.contains, asked.regex, asked.column).rows(api.corpus)
    except InputError as error:
        return {"problem": str(error)}
    labels = api.answers.labels
    rows = rows[api.corpus.splits[rows] == "train"]
    step = 1 + len(rows) // _SHOWN if len(rows) > _SHOWN else 1
    return {
        "count": len(rows),
        "labels": labels.counts(rows).most_common(5),
        "rows": cards(rows[::step].tolist(), api.live.fit, labels),
    }
