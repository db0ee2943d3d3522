"""The shares that an assessment states: of all rows, and of each group of --by."""

import numpy as np
from scipy.special import ndtri

from ssl_graph.data.groups import Breakdown
from ssl_graph.tasks.assessment import LEAST_LABELS, Assessment, Group, Share, SharesBy
from ssl_graph.tasks.evidence import Evidence
from ssl_graph.tasks.intervals import ClassEstimates, Estimate, Figure, Z, stated
from ssl_graph.tasks.ledger import Ledger
from ssl_graph.tasks.sample import Sample
from ssl_graph.tasks.share_words import LEAST_IN_A_GROUP


def add_shares(
    found: Assessment,
    evidence: Evidence,
    sample: Sample,
    new_at: np.ndarray | None = None,
    split_at: float = 0,
) -> None:
    """`new_at` has the time of each class's first label, if older labels may have missed it.

    No label from before `split_at` is sure, since the classes meant something else then.
    """
    ledger = Ledger.of(evidence, sample).unsure_before(split_at)
    ledgers = [ledger]
    if split_at or sample.is_given_away.any():  # The residuals may then be too small.
        ledgers.append(ledger.without_model())
    if new_at is not None and new_at.any():
        ledgers.append(ledger.unknown_before(new_at))

    classes, rows = evidence.decision.classes, np.flatnonzero(evidence.is_readable)
    overall = _shares(ledgers, rows, LEAST_LABELS)
    figures = found.classes or {}
    for name, own in zip(classes, overall.T, strict=True):
        others = figures.get(name) or ClassEstimates().figures()
        figures[name] = others.model_copy(update=stated(_estimate(own), "share"))
    found.classes, found.random_rows = figures, sample.counted.rows.tolist()
    found.unproven = int(np.sum(evidence.labels.may_be_confirmed))
    found.shares = [_by(each, ledgers, rows, overall, classes) for each in evidence.breakdowns]


def _shares(ledgers: list[Ledger], rows: np.ndarray, least_answers: int) -> np.ndarray:
    """The first ledger's shares, with intervals that hold whichever ledger is right."""
    values, lows, highs = np.stack([each.shares(rows, least_answers) for each in ledgers], axis=1)
    return np.array([values[0], lows.min(axis=0), highs.max(axis=0)])


def _estimate(share: np.ndarray) -> Estimate | None:
    return None if np.isnan(share).any() else Estimate(*share)


def _by(
    breakdown: Breakdown,
    ledgers: list[Ledger],
    rows: np.ndarray,
    overall: np.ndarray,
    classes: list[str],
) -> SharesBy:
    codes, groups = breakdown.codes[rows], []
    # Each of two groups, or of two classes, only mirrors the other.
    tests = np.prod([1 if count == 2 else count for count in (len(set(codes)), len(classes))])
    for code in np.unique(codes):
        members = rows[codes == code]
        shares = _shares(ledgers, members, LEAST_IN_A_GROUP)
        variances = overall[0] * (1 - overall[0])
        signs = differences(shares, overall, variances, len(members), len(rows), int(tests))
        by_class = {
            name: Share(**Figure.of(_estimate(own)).as_keys("share"), differs=sign)
            for name, own, sign in zip(classes, shares.T, signs.tolist(), strict=True)
        }
        answers, name = ledgers[0].answers(members), breakdown.names[code]
        groups.append(Group(name=name, rows=len(members), answers=answers, classes=by_class))
    return SharesBy(by=breakdown.by, is_time=breakdown.is_time, groups=groups)


def differences(
    group: np.ndarray, overall: np.ndarray, variances: np.ndarray, size: int, total: int, tests: int
) -> np.ndarray:
    """For each class, 1 or −1 if the group's share is above or below the other rows', or else 0.

    The group's `size` rows are among the `total`, so their two estimates err together. Among so
    many `tests`, chance shows a difference once in ten times (Bonferroni). `variances` are those of
    one row's value.
    """
    gaps, part = group[0] - overall[0], size / total
    own_error = np.where(gaps > 0, group[0] - group[1], group[2] - group[0]) / Z
    overall_error = (overall[2] - overall[1]) / (2 * Z)
    variance = ((1 - part) * own_error) ** 2
    variance += np.maximum(overall_error**2 - (part * own_error) ** 2, 0)
    # Even with every label known, rows that are dealt to groups at random would differ so much.
    variance += variances * (1 / size - 1 / total)
    is_clear = np.abs(gaps) > -ndtri(0.05 / tests) * np.sqrt(variance) + 1e-9
    return np.where(is_clear, np.sign(gaps), 0).astype(int)
