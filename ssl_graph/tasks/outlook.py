"""What further answers are likely to gain, by the learning curve.

The folds' models lack some of the labels, so the final model's lead over them gives the curve's
slope. The error is taken to fall with the root of the number of labels.
"""

import numpy as np

from ssl_graph.tasks.assessment import Outlook
from ssl_graph.tasks.evidence import Evidence

FURTHER_ANSWERS = 50


def outlook(evidence: Evidence, lead: float, figure: float | None) -> Outlook | None:
    """`lead` is the one that the final model expects, from 0 to 1. `figure` is in percent."""
    held_out, labels = evidence.held_out, evidence.labels
    if held_out is None or figure is None or evidence.is_predicted.sum() < 2 * FURTHER_ANSWERS:
        return None
    count = len(held_out.rows)
    if 2 * labels.may_be_confirmed.sum() > count:  # Such labels show nothing of what answers teach.
        return None
    sizes = np.array([count * (1 - 1 / held_out.folds), count, count + FURTHER_ANSWERS])
    so_far, to_come = np.diff(sizes**-0.5)
    gain = np.clip(100 * lead * to_come / so_far, 0, 100 - figure)
    return Outlook(answers=FURTHER_ANSWERS, gain=round(float(gain), 1))
