"""The task in which a row has any number of tags."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.folds import HeldOut
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.inputs.custom import CustomDataset, dataset_of
from ssl_graph.labeling.assessment.doubts import HARD, WRONG
from ssl_graph.labeling.assessment.tags import assess_tags
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.task import Doubt, Evidence
from ssl_graph.labeling.voters.poll import Poll
from ssl_graph.models.decision import joined_tags
from ssl_graph.models.predictions import Predictions
from ssl_graph.reading.labels.checked import with_key
from ssl_graph.reading.tags.sets import TagSet

_DOUBTED, _UNLIKELY, _ENOUGH = 0.15, 0.03, 4


class Tags:
    def dataset(
        self, corpus: Corpus, labels: Labels, hidden: np.ndarray, poll: Poll
    ) -> CustomDataset | None:
        if not (poll.taught or (labels.has(labels.classes)[corpus.splits == "train"] == 1).any()):
            return None
        about = labels.naming, labels.aliases, False, labels.classes
        dataset = dataset_of(corpus, labels.class_names, *about)
        votes, rows = poll.votes(dataset.classes), dataset.train_rows
        tags = labels.has(dataset.classes)[rows]
        return replace(dataset, votes=votes and votes.of_rows(rows), tags=tags)

    def table(self, corpus: Corpus, labels: Labels, predicted: Predictions) -> pd.DataFrame:
        """A row that gains a tag beside those that were given counts as predicted."""
        source, decision, known = corpus.source, predicted.decision, labels.has(predicted.classes)
        table = predicted.table(source.keys)
        p = np.where(known == UNLABELED, predicted.probabilities, known)
        chosen = decision.chosen(p)
        table["label"] = joined_tags(chosen, predicted.classes)
        table["confidence"] = decision.confidence(p).astype(np.float64).round(4)
        is_given = labels.has_class & ~labels.is_partial & (chosen == (known == 1)).all(axis=1)
        table.loc[is_given, ["source", "familiarity"]] = "given", 1.0
        rows = np.flatnonzero(corpus.is_readable)
        return with_key(table.iloc[rows].reset_index(drop=True), source, rows)

    def assess(self, evidence: Evidence) -> dict[str, Any]:
        return assess_tags(evidence)

    def doubts(self, labels: Labels, classes: list[str], held_out: HeldOut) -> dict[int, Doubt]:
        """Each row's least likely cell. The suggestion names that tag alone."""
        truth, p, found = held_out.labels, held_out.probabilities, {}
        examples = (truth == 1).sum(axis=0)
        own = np.where(truth == 1, p, 1 - p)
        own[(truth == UNLABELED) | (examples < 2)] = 1  # Nothing foretells a lone example.
        is_known = (examples >= _ENOUGH) & (2 * ((truth == 1) & (p > 0.5)).sum(axis=0) >= examples)
        for i in np.argsort(own.min(axis=1), kind="stable"):
            tag, row = own[i].argmin(), int(held_out.rows[i])
            if own[i, tag] < _DOUBTED and not labels.checked[row]:
                change = TagSet({classes[tag]: not truth[i, tag]}, is_open=True).label
                reason = WRONG if own[i, tag] < _UNLIKELY and is_known[tag] else HARD
                found[row] = Doubt(labels.names[row], change, round(float(own[i, tag]), 4), reason)
        return found
