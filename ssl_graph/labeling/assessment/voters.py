"""Each voter's coverage, conflicts and accuracy."""

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.data.votes import Votes
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.voters.poll import Poll
from ssl_graph.tasks.assessment import Voter
from ssl_graph.tasks.intervals import stated, weighted_share


def voter_figures(poll: Poll, labels: Labels, training_rows: int) -> list[Voter]:
    is_contested = _is_contested(poll, labels)
    has_class = labels.has(poll.classes)
    # Questions seek out the voters' errors, so only random ones and the user's own labels count.
    weights = np.where(labels.is_drawn, labels.weights, labels.is_unasked)
    weights = np.where(labels.is_partial, 0, weights)
    figures = []
    for voter in poll.voters:
        rows = voter.rows
        # For each vote: 1 if the row's label agrees, 0 if it differs, and else UNLABELED.
        agrees = has_class[rows, pd.Index(poll.classes).get_indexer(voter.labels)]
        own_weights = np.where(agrees == UNLABELED, 0, weights[rows])
        accuracy = weighted_share(agrees == 1, own_weights) if own_weights.any() else None
        figures.append(
            Voter(
                name=voter.name,
                kind=voter.kind.name,
                called=voter.kind.called,
                rows=len(rows),
                coverage=round(100 * len(rows) / training_rows, 2),
                conflicts=round(100 * float(is_contested[rows].sum()) / max(len(rows), 1), 1),
                answers=int(np.count_nonzero(own_weights)),
                overruled=int(np.sum(agrees == 0)),
                **stated(accuracy),
            )
        )
    return figures


def _is_contested(poll: Poll, labels: Labels) -> np.ndarray:
    """Whether each row has votes for classes that exclude each other."""
    # A class that is a question of its own excludes no other.
    independent = labels.parser.questions(poll.classes).values()
    is_exclusive = ~pd.Index(poll.classes).isin(independent)
    is_voted = Votes(poll.cast, len(poll.classes)).counts > 0
    return is_voted[:, is_exclusive].sum(axis=1) > 1


def voted_share(poll: Poll, training_rows: int) -> float:
    """The percentage of the training rows that have any vote."""
    has_vote = (poll.cast != UNLABELED).any(axis=1)
    return round(100 * int(has_vote.sum()) / training_rows, 1)
