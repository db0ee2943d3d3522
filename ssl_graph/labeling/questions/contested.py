"""Rows on which a voter and the model disagree. An answer there shows which of them to trust."""

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.selection import central_rows
from ssl_graph.labeling.voters.poll import Poll
from ssl_graph.models.predictions import Predictions


def contested_rows(
    poll: Poll, predicted: Predictions, rows: np.ndarray, count: int, seed: int
) -> np.ndarray:
    cast = poll.cast[rows]  # (rows, voters)
    chosen = predicted.decision.chosen(predicted.probabilities[rows])  # (rows, classes)
    # No vote, and a vote for a class that the model lacks, both point to an added last column.
    columns = np.r_[pd.Index(predicted.classes).get_indexer(poll.classes), UNLABELED]
    chosen = np.pad(chosen, [(0, 0), (0, 1)])
    agrees = np.take_along_axis(chosen, columns[cast], axis=1)
    against = ((cast != UNLABELED) & ~agrees).sum(axis=1)
    is_contested = against > 0
    return central_rows(predicted.features, rows[is_contested], count, seed, against[is_contested])
