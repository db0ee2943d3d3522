"""What the screen Voters shows."""

from typing import Any

from ssl_graph.errors import InputError
from ssl_graph.labeling.voters.rules import Rule, Rules, rules_of
from ssl_graph.page.api import Api
from ssl_graph.page.cards import marked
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
    return {"voters": listed, "helped": verdict(assessment).get("Helped"), "columns": api.columns}


def matches(api: Api, asked: RuleQuery) -> dict[str, Any]:
    """What a rule would vote on, and the labels that those rows have."""
    rule = Rule("", asked.contains.strip(), asked.regex, asked.column)
    try:
        rows = rule.rows(api.corpus)
    except InputError as error:
        return {"problem": str(error)}
    rows, pattern = rows[api.corpus.is_readable[rows]], rule.pattern(api.source)
    step = 1 + len(rows) // _SHOWN if len(rows) > _SHOWN else 1
    shown = rows[::step].tolist()
    pairs = zip(api.cards(shown), map(api.source.preview, shown), strict=True)
    return {
        "rule": rule.entry.subject,
        "count": len(rows),
        "labels": api.answers.labels.counts(rows).most_common(5),
        "rows": [marked(card, preview, pattern) for card, preview in pairs],
    }
