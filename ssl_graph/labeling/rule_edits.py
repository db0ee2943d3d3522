"""Adding and removing rules on the page."""

from ssl_graph.errors import InputError
from ssl_graph.labeling.answers import Answers
from ssl_graph.labeling.record import RULE
from ssl_graph.labeling.steps import Author, Screen
from ssl_graph.labeling.voters.rules import Rule, rules_of
from ssl_graph.runs.journal import Entry


def add_rule(answers: Answers, rule: Rule, author: Author) -> None:
    if rule.label not in answers.labels.classes:
        raise InputError(f"There is no class “{rule.label}”")
    rules = rules_of(answers.labels)
    if rule in rules.values():
        raise InputError("That rule exists already")
    entry = rule.entry
    while entry.subject in rules:  # A rule for a class that had this name before.
        entry = entry._replace(subject=entry.subject + "+")
    _save(answers, author, f"the rule “{rule.name}”", entry)


def remove_rule(answers: Answers, key: str, author: Author) -> None:
    rule = rules_of(answers.labels).get(key)
    if rule is None:
        raise InputError("That rule has been removed already")
    _save(answers, author, f"removing the rule “{rule.name}”", Entry(RULE, key, None))


def _save(answers: Answers, author: Author, what: str, entry: Entry) -> None:
    answers.save(author, Screen.VOTERS, what, [entry], answers.labels.classes)
    answers.store.relabel()
