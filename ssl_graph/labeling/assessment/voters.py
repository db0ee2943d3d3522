"""Each voter's coverage, conflicts and accuracy."""

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.data.votes import Votes
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.voters.poll import Poll
from ssl_graph.labeling.voters.voter import CALLED
from ssl_graph.tasks.assessment import Voter
from ssl_graph.tasks.intervals import stated, weighted_share


def voter_figures(poll: Poll, labels: Labels, training_rows: int) -> list[Voter]:
    """Questions seek out the voters' errors, so only random ones and your own labels count."""
    # Votes for classes that are each a question of their own do not contradict each other.
    apart = labels.parser.questions(poll.classes).values()
    is_voted = Votes(poll.cast, len(poll.classes)).counts > 0
    is_contested = is_voted[:, ~pd.Index(poll.classes).isin(apart)].sum(axis=1) > 1
    has = labels.has(poll.classes)
    weights = np.where(labels.is_drawn, labels.weights, labels.is_unasked) * ~labels.is_partial
    figures = []
    for name, kind, rows, said in poll.voters:
        truth = has[rows, pd.Index(poll.classes).get_indexer(said)]
        measuring = weights[rows] * (truth != UNLABELED)
        accuracy = weighted_share(truth == 1, measuring) if measuring.any() else None
        voter = Voter(
            name=name,
            kind=kind,
            called=CALLED[kind],
            rows=len(rows),
            coverage=round(100 * len(rows) / training_rows, 2),
            conflicts=round(100 * float(is_contested[rows].sum()) / (len(rows) or 1), 1),
            answers=int(np.count_nonzero(measuring)),
            overruled=int(np.sum(truth == 0)),
            **stated(accuracy),
        )
        figures.append(voter)
    return figures


def voted_share(poll: Poll, training_rows: int) -> float:
    return round(100 * int((poll.cast != UNLABELED).any(axis=1).sum()) / training_rows, 1)
