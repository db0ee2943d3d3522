"""From a corpus and its labels to predictions and their assessment. It touches no file."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.data.split import Split
from ssl_graph.estimators.folds import HeldOut
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.inputs.custom import CustomDataset
from ssl_graph.inputs.loading import split_as
from ssl_graph.labeling.assessment.agreement import agreement
from ssl_graph.labeling.assessment.doubts import WRONG
from ssl_graph.labeling.assessment.estimate import LEAST_LABELS
from ssl_graph.labeling.assessment.remaining import remaining
from ssl_graph.labeling.assessment.summary import without_a_model
from ssl_graph.labeling.assessment.voters import voted_share, voter_figures
from ssl_graph.labeling.groups import Groups
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.reasons import RANDOM, REVIEW
from ssl_graph.labeling.task import Doubt, Evidence, Task
from ssl_graph.labeling.voters.poll import Poll
from ssl_graph.learners.learner import Trained, kind_for, make_learner
from ssl_graph.models.decision import decision_of
from ssl_graph.models.familiarity import STRANGE, Familiarity, rows_to_compare
from ssl_graph.models.predictions import Predictions
from ssl_graph.runs.metrics import MetricsLog
from ssl_graph.settings import Settings

LISTED = 20  # Rows and columns, in the assessment's lists.
_MOST_WITHHELD = 100
_NO_VOTERS = "method={} learns from the answers alone. Voters teach method=auto"


@dataclass(frozen=True, eq=False)
class Learned:
    """A model, with what it was trained on."""

    split: Split[CustomDataset]
    trained: Trained
    familiarity: Familiarity


@dataclass(frozen=True, eq=False)
class Fit:
    """Rows are the corpus's. There is no model until two classes have a label or a vote."""

    corpus: Corpus
    labels: Labels
    task: Task
    poll: Poll
    model: Learned | None = None
    predicted: Predictions | None = None
    held_out: HeldOut | None = None
    assessment: dict[str, Any] = field(default_factory=without_a_model)
    doubts: dict[int, Doubt] = field(default_factory=dict)

    @property
    def is_open(self) -> np.ndarray:
        return self.corpus.is_readable & (self.labels.names == "")

    @cached_property
    def has_learned(self) -> np.ndarray:
        """Where the model has seen the label, and so only repeats it."""
        return self.labels.has_class

    @cached_property
    def groups(self) -> Groups:
        return Groups.of(self.corpus, self.labels)

    @property
    def sought(self) -> str | None:
        """The class of --find, by its present name."""
        labels, name = self.labels, self.corpus.source.reading.find
        name = name and labels.aliases.get(labels.naming.key(name), name)
        return name and (labels.naming.among(labels.classes, name) or name)

    @cached_property
    def askable(self) -> np.ndarray:
        return self.askable_among(self.labels)

    def askable_among(self, labels: Labels) -> np.ndarray:
        """Copies of an answered row, and questions that were passed over, come only at the end."""
        is_open = labels.is_unanswered & (self.corpus.splits == "train")
        is_answered = (labels.names != "") & ~labels.is_partial
        is_new = is_open & (self.groups.copy_among(is_answered | labels.passed_over) < 0)
        return np.flatnonzero(is_new if is_new.any() else is_open)

    @property
    def strangers(self) -> np.ndarray:
        """The open rows that are unlike every labeled one, the strangest first."""
        familiarity = self.predicted.familiarity if self.predicted else np.ones(len(self.is_open))
        rows = np.flatnonzero(self.is_open & (familiarity < STRANGE))
        return rows[np.argsort(familiarity[rows], kind="stable")]

    def table(self) -> pd.DataFrame | None:
        return self.predicted and self.task.table(self.corpus, self.labels, self.predicted)


def fit(
    corpus: Corpus,
    labels: Labels,
    task: Task,
    settings: Settings,
    earlier: Fit | None = None,
    is_quick: bool = False,
    train: Callable[[Split], Trained] | None = None,
) -> Fit:
    """An `earlier` fit of the corpus saves time, and changes nothing unless this one is quick.

    A quick fit keeps the earlier one's weights and features, and is not assessed.
    `train` is for a caller who wants the training to run in a folder.
    """
    unfitted = Fit(corpus, labels, task, poll := Poll.of(corpus, labels))
    hidden, teaching = np.zeros(0, int), poll
    if kind_for(settings) == "network":
        hidden, teaching = _withheld(unfitted), Poll(poll.rows, poll.classes)
        poll.warnings.extend([_NO_VOTERS.format(settings.method.name)] * bool(poll.voters))
    if (dataset := task.dataset(corpus, labels, hidden, teaching)) is None:
        return replace(unfitted, assessment=_with_the_data(unfitted.assessment, unfitted))
    dataset = replace(dataset, groups=unfitted.groups.whole[dataset.train_rows])
    split, rows = split_as(settings, dataset), dataset.train_rows
    basis = earlier.model if earlier else None
    if basis and not np.array_equal(
        basis.split.dataset.train_rows[basis.split.pool], rows[split.pool]
    ):
        basis = None
    if train:
        trained = train(split)
    else:
        learner = make_learner(settings, split, None, MetricsLog())
        trained = learner.refit(basis.trained if basis else None, is_quick)

    if is_quick and earlier and earlier.predicted:
        features, p = earlier.predicted.features, trained.model.predict_proba(corpus.x)
    else:
        features, p = trained.model.predict(corpus.x)
    familiarity = Familiarity.fit(
        *(features[rows[each]] for each in rows_to_compare(split, trained.exemplars))
    )
    decision = decision_of(dataset.classes, dataset.costs, trained.model.thresholds)
    predicted = Predictions.of(decision, features, p, corpus.is_blank, familiarity)
    predicted.familiarity[labels.has_class] = 1.0
    result = Fit(corpus, labels, task, poll, Learned(split, trained, familiarity), predicted)
    vars(result)["groups"] = unfitted.groups
    return result if is_quick else _assessed(result, split, trained, predicted, hidden)


def _withheld(fit: Fit) -> np.ndarray:
    """Answers that a network is not trained on, since folds would train it five more times."""
    labels, corpus = fit.labels, fit.corpus
    is_labeled = labels.has_class & (corpus.splits == "train")
    drawn = np.flatnonzero(is_labeled & (labels.reasons == RANDOM))
    drawn = drawn[np.argsort(-labels.asked_at[drawn], kind="stable")[:_MOST_WITHHELD]]
    is_labeled[drawn] = False
    drawn = drawn[np.isin(labels.names[drawn], labels.names[is_labeled])]  # No class goes untaught.
    has_test = corpus.test or (labels.has_class & (corpus.splits == "test")).any()
    return np.sort(drawn) if len(drawn) >= LEAST_LABELS and not has_test else drawn[:0]


def _held_out(
    fit: Fit, split: Split[CustomDataset], trained: Trained, predicted: Predictions, hidden: Any
) -> tuple[HeldOut | None, HeldOut | None]:
    """As `Evidence` has them."""
    if (found := trained.findings) is None:
        if not len(hidden):
            return None, None
        p, others = predicted.probabilities, np.flatnonzero(fit.is_open)
        y = pd.Index(predicted.classes).get_indexer(fit.labels.names[hidden])
        held_out = HeldOut(hidden, y, p[hidden], None, "", p[others], others)
        return held_out, held_out if fit.groups.stated is None else None
    rows = split.dataset.train_rows[split.pool]
    of_rows = of_groups = found.held_out(fit.groups.whole[rows])
    if fit.groups.stated is not None or not of_groups:
        of_rows = found.held_out(fit.groups.copies[rows])
    return of_rows and of_rows.among(rows), of_groups and of_groups.among(rows)


def _with_the_data(assessment: dict[str, Any], fit: Fit) -> dict[str, Any]:
    groups, found = (
        fit.groups,
        assessment | {"warnings": assessment["warnings"] + fit.poll.warnings},
    )
    if fit.labels.naming.has_tags and not fit.model:
        found |= {"tags": True, "obstacle": "there is no model until a tag has a row or a vote"}
    labels = fit.labels
    is_added = labels.has_class & labels.is_recorded
    found["origins"] = {
        "the data itself": int(np.sum(labels.has_class & ~is_added)),
        "label files": int(np.sum(is_added & (labels.reasons == ""))),
        "answers to questions": int(np.sum(is_added & ~np.isin(labels.reasons, ["", REVIEW]))),
        "predictions that were reviewed": int(np.sum(is_added & (labels.reasons == REVIEW))),
    }
    sets = len(set(groups.copies[groups.has_copy]))
    found["duplicates"] = {"sets": sets, "rows": int(groups.has_copy.sum())}
    if groups.stated is not None:
        labeled = len(set(groups.stated[fit.labels.has_class]))
        found["groups"] = {"all": len(set(groups.stated)), "labeled": labeled}
    if fit.labels.opinions:
        disputed, ids = np.flatnonzero(fit.labels.is_disputed)[:LISTED], fit.corpus.source.ids
        disputes = [{"id": ids[row], "answers": dict(fit.labels.parties[row])} for row in disputed]
        found["team"] = agreement(fit.labels) | {"disputes": disputes}
    if fit.poll.voters:
        rows = int(np.sum(fit.corpus.splits == "train"))
        found["voters"] = voter_figures(fit.poll, fit.labels, rows)
        found["voted_share"] = voted_share(fit.poll, rows)
    if fit.sought:
        found["find"] = remaining(fit.labels, fit.sought, len(fit.askable))
    return found


def _assessed(
    fit: Fit, split: Split[CustomDataset], trained: Trained, predicted: Predictions, hidden: Any
) -> Fit:
    found, classes, ids = trained.findings, predicted.classes, fit.corpus.source.ids
    held_out, of_groups = _held_out(fit, split, trained, predicted, hidden)
    doubts = fit.task.doubts(fit.labels, classes, held_out) if held_out else {}
    evidence = Evidence(fit.labels, fit.groups, split, trained, predicted, held_out, of_groups)
    assessment = _with_the_data(fit.task.assess(evidence), fit)
    assessment["probably_wrong"] = sum(doubt.reason == WRONG for doubt in doubts.values())
    assessment["is_voted"] = split.dataset.votes is not None
    assessment["withheld"] = len(hidden)
    assessment["blend"] = found and found.weights
    if found and found.importances:
        assessment["columns"] = dict(
            sorted(found.importances.items(), key=lambda c: -c[1])[:LISTED]
        )
    assessment |= {
        "doubtful_labels": [{"id": ids[r], **doubts[r]._asdict()} for r in list(doubts)[:LISTED]],
        "unfamiliar_rows": len(strangers := fit.strangers),
        "strangers": [
            {
                "id": ids[row],
                "label": predicted.decision.labels(predicted.probabilities[[row]])[0],
                "familiarity": float(predicted.familiarity[row].round(4)),
            }
            for row in strangers[:LISTED]
        ],
    }
    return replace(fit, held_out=held_out, assessment=assessment, doubts=doubts)
