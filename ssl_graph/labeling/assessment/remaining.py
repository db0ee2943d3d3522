"""How many rows of a sought class are still to be found."""

import numpy as np
from scipy.special import expit

from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.reasons import SOUGHT
from ssl_graph.tasks.assessment import LEAST_LABELS, Search
from ssl_graph.tasks.curve import fit_curve

_DRAWS, _FURTHEST = 1000, 5000
_FIGURES = "remaining", "low", "high"


def remaining(labels: Labels, name: str, open_rows: int) -> Search:
    """The rate of finds falls as the search goes on. Its curve is followed through the open rows.

    The estimate is null while most questions still find one.
    """
    asked = np.flatnonzero((labels.reasons == SOUGHT) & (labels.names != ""))
    has = labels.has([name])[:, 0] == 1
    hits = has[asked[np.argsort(labels.asked_at[asked], kind="stable")]]
    found = {"class": name, "found": int(has.sum()), "asked": len(hits)}
    if len(hits) < 2 * LEAST_LABELS or hits[-2 * LEAST_LABELS :].mean() > 0.4:
        return Search.model_validate(found | dict.fromkeys(_FIGURES))
    places = np.log(np.arange(1, len(hits) + 1 + min(open_rows, _FURTHEST)) / len(hits))
    # The first finds are all alike, and say nothing of how quickly the last ones thin out.
    late = slice(len(hits) // 2, len(hits))
    curve = fit_curve(places[late], hits[late], prior=(-2.5, -3), deviations=(1.5, 0.8))
    generator = np.random.default_rng(0)
    start, slope = generator.multivariate_normal(*curve, _DRAWS).T[..., None]
    counts = generator.poisson(expit(start + slope * places[len(hits) :]).sum(axis=1))
    figures = np.quantile(counts, [0.5, 0.05, 0.95], method="nearest").tolist()
    return Search.model_validate(found | dict(zip(_FIGURES, figures, strict=True)))
