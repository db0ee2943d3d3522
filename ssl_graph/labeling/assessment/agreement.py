"""How well people agree."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.opinions import conflicts
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.tasks.assessment import Annotator, Team

_OF_CLASSES = LabelParser()


def krippendorff_alpha(
    *questions: Iterable[Collection[Any]], parser: LabelParser = _OF_CLASSES
) -> float | None:
    """1 − observed / expected disagreement, as the parser measures it. None without any variety.

    Each argument is one question, with the answers that each row got. A question has its own
    chance agreement.
    """
    disagreements = [_disagreement(rows, parser) for rows in questions]
    observed = sum(each for each, _ in disagreements)
    expected = sum(each for _, each in disagreements)
    if not expected:
        return None
    return 1 - observed / expected


def _disagreement(rows: Iterable[Collection[Any]], parser: LabelParser) -> tuple[float, float]:
    """The disagreement on one question: as it was observed, and as chance would have it."""

    def differing_pairs(counts: Counter[Any]) -> float:
        return parser.disagreement(counts) / max(1, counts.total() - 1)

    by_row = [Counter(answers) for answers in rows if len(answers) > 1]
    totals = Counter[Any]()
    for counts in by_row:
        totals.update(counts)
    return sum(map(differing_pairs, by_row)), differing_pairs(totals)


def agreement(labels: Labels) -> Team:
    """A row is shared if several people have answered it with more than a skip."""
    people: dict[str, Counter[str]] = defaultdict(Counter)
    answers: dict[str, dict[int, list]] = defaultdict(lambda: defaultdict(list))  # By question.
    shared_rows = 0
    for row, opinions in labels.opinions.items():
        statements = {who: said for who, said in labels.statements.get(row, {}).items() if said}
        if len(statements) > 1:
            shared_rows += 1
        for who in opinions:
            is_shared = who in statements and len(statements) > 1
            is_agreed = is_shared and not conflicts(statements)
            people[who].update(answers=1, shared=int(is_shared), agreed=int(is_agreed))
        for said in statements.values():
            for question, answer in said.items():
                answers[question][row].append(answer)
    alpha = krippendorff_alpha(*(rows.values() for rows in answers.values()), parser=labels.parser)
    return Team(
        alpha=None if alpha is None else round(alpha, 4),
        shared_rows=shared_rows,
        disputed_rows=int(labels.is_disputed.sum()),
        people={who: Annotator(**people[who]) for who in sorted(people)},
    )
