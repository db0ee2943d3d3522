"""The task in which each row has one class."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.folds import FOLDS, HeldOut
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.inputs.custom import CustomDataset, dataset_of
from ssl_graph.labeling.assessment.doubts import HARD, WRONG, doubtful_labels
from ssl_graph.labeling.assessment.estimate import on_new_groups
from ssl_graph.labeling.assessment.sample import Sample, fair_sample
from ssl_graph.labeling.assessment.summary import Population, assess
from ssl_graph.labeling.assessment.test_set import on_test_set
from ssl_graph.labeling.groups import Groups
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.task import Doubt, Evidence
from ssl_graph.labeling.voters.poll import Poll
from ssl_graph.models.costs import decided
from ssl_graph.models.intervals import worth
from ssl_graph.models.predictions import Predictions
from ssl_graph.reading.labels.checked import with_key
from ssl_graph.reading.naming import NO_CLASS
from ssl_graph.reading.tables.names import listing

# Of the lead that the final model expects over the folds' models, which lack a fifth of the labels.
_GAIN = 0.4
_FLATTERY = 3  # points


class OneClass:
    def dataset(
        self, corpus: Corpus, labels: Labels, hidden: np.ndarray, poll: Poll
    ) -> CustomDataset | None:
        names, voted = labels.class_names, poll.taught
        if len({*names[corpus.splits == "train"], *voted} - {""}) < 2:
            return None
        names[hidden] = ""
        # Once questions are asked, a class of the test set may simply not have come up yet.
        is_complete = not (voted or (labels.reasons != "").any())
        dataset = dataset_of(corpus, names, labels.naming, labels.aliases, is_complete, voted)
        votes = poll.votes(dataset.classes)
        return replace(dataset, votes=votes and votes.of_rows(dataset.train_rows))

    def table(self, corpus: Corpus, labels: Labels, predicted: Predictions) -> pd.DataFrame:
        source = corpus.source
        table = predicted.table(source.keys)
        given = ~labels.needs_prediction
        table.loc[given, "label"] = labels.names[given]
        table.loc[given, ["confidence", "source", "familiarity"]] = 1.0, "given", 1.0
        table.loc[labels.answered(NO_CLASS), "familiarity"] = 0.0
        rows = np.flatnonzero(corpus.is_readable)
        return with_key(table.iloc[rows].reset_index(drop=True), source, rows)

    def assess(self, evidence: Evidence) -> dict[str, Any]:
        labels, groups, split, trained, predicted, held_out, of_groups = evidence
        classes, p, costs = predicted.classes, predicted.probabilities, predicted.costs
        is_predicted = split.dataset.corpus.is_readable & labels.needs_prediction
        numbers = pd.Index(classes).get_indexer(labels.class_names)
        twins = groups.copy_among(numbers != UNLABELED)
        is_new = is_predicted & (twins < 0)

        def sample_of(held_out: HeldOut | None) -> Sample:
            if held_out is None:
                return Sample.plain(np.zeros(0, int), p[:0], costs=costs)
            is_kept = is_new[held_out.compared]
            others, final = held_out.unlabeled[is_kept], p[held_out.compared[is_kept]]
            leads = _of(final, decided(final, costs)) - _of(final, decided(others, costs))
            about = {"others": others, "gain": _GAIN * leads.sum() / max(1, len(leads))}
            held_out = held_out._replace(unlabeled=others, compared=held_out.compared[is_kept])
            sample = fair_sample(held_out, classes, labels, groups.copies, p, costs)
            sample = replace(sample, open_rows=int(is_new.sum())).without_outdated()
            if groups.stated is not None and is_new.any() and sample.size:
                about["company"] = _company(sample, groups, labels.has_class, is_new)
            sets = worth(np.bincount(groups.copies[is_new]))
            return replace(sample, open_sets=sets, **about)

        tested = on_test_set(trained.model, split)
        own = sample_of(held_out)
        sample, shown = tested or (own, held_out)
        copied = np.where((twins < 0) | bool(tested), UNLABELED, numbers[twins])[is_predicted]
        rows = Population(
            p[is_predicted], copied, np.bincount(numbers + 1, minlength=len(classes) + 1)[1:]
        )
        is_calibrated = bool(trained.findings and trained.findings.is_calibrated)
        found = assess(sample, shown, rows, classes, is_calibrated)
        if tested and (untaught := split.dataset.untaught) is not None:
            found["warnings"].append(
                f"{len(untaught):,} test row(s) count as errors, since no training row has a label "
                "of their class"
            )
        if len(disputed := np.flatnonzero((numbers != UNLABELED) & (numbers != numbers[twins]))):
            ids = split.dataset.corpus.source.ids
            pairs = (f"{ids[row]} and {ids[twins[row]]}" for row in disputed)
            found["warnings"].append(f"these duplicates have different labels: {listing(pairs)}")
        if held_out and of_groups and groups.are_relevant:
            hidden = np.vstack([of_groups.probabilities, own.probabilities[len(of_groups.rows) :]])
            _add_new_groups(
                found,
                replace(own, probabilities=hidden),
                evidence,
                np.mean(copied != UNLABELED) if len(copied) else 0,
            )
        return found

    def doubts(self, labels: Labels, classes: list[str], held_out: HeldOut) -> dict[int, Doubt]:
        likeliest = held_out.probabilities.argmax(axis=1)
        return {
            row: Doubt(
                classes[held_out.labels[i]],
                classes[likeliest[i]],
                float(likelihood),
                WRONG if is_wrong else HARD,
            )
            for i, likelihood, is_wrong in zip(*doubtful_labels(held_out), strict=True)
            if not labels.checked[row := int(held_out.rows[i])]
        }


def _company(sample: Sample, groups: Groups, has_class: np.ndarray, is_new: np.ndarray) -> float:
    """Questions spread over groups, so a hidden answer is often its group's only one."""
    _, firsts = np.unique(np.where(has_class, groups.copies, -1), return_index=True)
    counts = np.bincount(groups.whole[firsts], has_class[firsts], len(has_class))[groups.whole]
    others = counts[sample.rows] - has_class[sample.rows]
    visible = np.average(1 - (1 / FOLDS) ** others, weights=sample.weights)
    return float((counts[is_new] > 0).mean() - visible)


def _of(probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return probabilities[np.arange(len(classes)), classes]


def _add_new_groups(found: dict[str, Any], sample: Sample, evidence: Evidence, copied: Any) -> None:
    """`copied` is the share of the predicted rows that are copies of labeled ones."""
    groups = evidence.groups.whole
    coming = len(set(groups) - set(groups[evidence.labels.has_class]))
    if new := on_new_groups(sample, groups, coming):
        found["new_groups"] = new.in_percent("accuracy", "low", "high")
        lead = (found["accuracy"] or 0) - found["new_groups"]["accuracy"]
        lead = min(lead, 100 * copied * (1 - new.value))  # Copies cannot explain more.
        if evidence.groups.stated is None and lead >= _FLATTERY:
            found["warnings"].append(
                f"duplicates flatter the accuracy by {lead:.0f} points. Many predicted rows are "
                "copies of labeled ones, so on new data expect the figure for new groups"
            )
