"""Rows drawn at random, whose answers measure the accuracy.

A row's chance is higher the closer its two best classes are, and the rarer its predicted class.
Most errors lie there, so the answers tell more. With --by, it is also higher in a small group. Each
answer is weighted by the inverse of its chance.
"""

from collections.abc import Sequence

import numpy as np

from ssl_graph.data.groups import Breakdown
from ssl_graph.labeling.reasons import RANDOM, Question
from ssl_graph.models.predictions import Predictions

_SUREST = 0.15  # The surest row's odds, where the least sure one's are 1 more.
_RARE = 0.4  # Each predicted class gets at least so much of an even share.
_MOST_FAVORED = 4  # A small group's odds, at most, over those of a group of the usual size.


def drawn_rows(
    predicted: Predictions | None,
    rows: np.ndarray,
    count: int,
    seed: int,
    groups: np.ndarray | None = None,
    breakdowns: Sequence[Breakdown] = (),
) -> dict[int, Question]:
    """Draw by systematic sampling: at even steps along the rows, ordered by group and margin.

    So the questions spread over both. Without predictions, every row has the same chance.
    """
    count = min(count, len(rows))
    if not count:
        return {}
    generator = np.random.default_rng(seed)
    rows, odds = generator.permutation(rows), np.ones(len(rows))
    if predicted:
        rows = rows[np.argsort(predicted.margins[rows], kind="stable")]
        odds += _SUREST - (np.arange(len(rows)) + 0.5) / len(rows)
        classes = predicted.likeliest[rows]
        shares = np.bincount(classes, odds) / odds.sum()
        odds *= np.maximum(1, _RARE / np.count_nonzero(shares) / shares[classes])
    if breakdowns:
        odds *= np.mean([_favor(each.codes[rows]) for each in breakdowns], axis=0)
    divisions = [each.codes for each in reversed(breakdowns)]
    for codes in divisions if groups is None else [groups, *divisions]:
        place_of_group = generator.permutation(codes.max() + 1)
        order = np.argsort(place_of_group[codes[rows]], kind="stable")
        rows, odds = rows[order], odds[order]
    chances = _capped(count * odds / odds.sum())
    places = np.searchsorted(np.cumsum(chances), generator.random() + np.arange(count))
    return {
        int(rows[i]): Question(RANDOM, float(chances[i]), float(count / len(rows) / chances[i]))
        for i in generator.permutation(places.clip(max=len(rows) - 1))
    }


def draws_among_surest(share: np.ndarray) -> np.ndarray:
    """The share of the draws that falls on that share of the rows."""
    return share * (_SUREST + share / 2) / (_SUREST + 0.5)


def _favor(codes: np.ndarray) -> np.ndarray:
    """Odds that give each group a number of questions that goes with the root of its size."""
    sizes = np.bincount(codes)[codes]
    return np.sqrt(sizes.mean() / sizes).clip(max=_MOST_FAVORED)


def _capped(chances: np.ndarray) -> np.ndarray:
    """Lower every chance above 1 to 1, and share the excess among the others."""
    while True:
        is_over, is_free = chances > 1 + 1e-9, chances < 1
        if not is_over.any():
            return chances
        chances[is_free] *= 1 + (chances[is_over] - 1).sum() / chances[is_free].sum()
        chances[is_over] = 1
