"""How many rows of a sought class are still to be found."""

import numpy as np
from scipy.special import expit

from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.reasons import SOUGHT
from ssl_graph.tasks.assessment import LEAST_LABELS, Search
from ssl_graph.tasks.curve import fit_curve

_DRAWS = 1000  # of the curve's parameters, for the interval
_FURTHEST = 5000  # questions ahead, up to which the curve is followed
_RECENT = 2 * LEAST_LABELS  # questions, which must mostly have found nothing
_FIGURES = "remaining", "low", "high"


def remaining(labels: Labels, name: str, open_rows: int) -> Search:
    """Estimate how many of the open rows are of the class `name`, with a 90% interval.

    The rate of finds falls as the search goes on. A logistic curve in the logarithm of the
    question's number is fitted to it, and followed through the open rows. There is no estimate
    while many questions still find one.
    """
    asked = np.flatnonzero((labels.reasons == SOUGHT) & (labels.names != ""))
    has_class = labels.has([name])[:, 0] == 1
    hits = has_class[asked[np.argsort(labels.asked_at[asked], kind="stable")]]
    found = {"class": name, "found": int(has_class.sum()), "asked": len(hits)}
    if len(hits) < _RECENT or hits[-_RECENT:].mean() > 0.4:
        return Search.model_validate(found | dict.fromkeys(_FIGURES))
    numbers = np.arange(1, len(hits) + 1 + min(open_rows, _FURTHEST))
    places = np.log(numbers / len(hits))
    # The first finds are all alike, and say nothing of how quickly the last ones thin out.
    late = slice(len(hits) // 2, len(hits))
    curve = fit_curve(places[late], hits[late], prior=(-2.5, -3), deviations=(1.5, 0.8))
    generator = np.random.default_rng(0)
    start, slope = generator.multivariate_normal(*curve, _DRAWS).T[..., None]
    chances = expit(start + slope * places[len(hits) :])  # (draws, questions to come)
    counts = generator.poisson(chances.sum(axis=1))
    figures = np.quantile(counts, [0.5, 0.05, 0.95], method="nearest").tolist()
    return Search.model_validate(found | dict(zip(_FIGURES, figures, strict=True)))
