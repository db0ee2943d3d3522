"""From a corpus and its labels to predictions and their assessment. It touches no file."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ssl_graph.data.split import Split
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.inputs.custom import CustomDataset, dataset_of
from ssl_graph.inputs.loading import split_as
from ssl_graph.labeling.assessment.round import assessed, without_a_model
from ssl_graph.labeling.fit import Fit, Learned
from ssl_graph.labeling.groups import groups_of
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.voters.poll import Poll
from ssl_graph.learners.learner import Trained, kind_for, make_learner
from ssl_graph.models.familiarity import Familiarity, rows_to_compare
from ssl_graph.models.predictions import Predictions
from ssl_graph.reading.naming import NO_CLASS
from ssl_graph.runs.metrics import MetricsLog
from ssl_graph.settings import Settings
from ssl_graph.tasks.assessment import LEAST_LABELS
from ssl_graph.tasks.task import Task

_MOST_WITHHELD = 100
_NO_VOTERS = "method={} learns from the answers alone. Voters teach method=auto"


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
    poll, groups = Poll.of(corpus, labels, task), groups_of(corpus, labels)
    unfitted = Fit(corpus, labels, task, poll, groups, task.assessment_type.without_a_model())
    withheld, teaching = np.zeros(0, int), poll
    if kind_for(settings) == "network":
        withheld, teaching = _withheld(corpus, labels), Poll(poll.rows, poll.classes)
        if poll.voters:
            poll.warnings.append(_NO_VOTERS.format(settings.method.name))
    dataset = _dataset(corpus, labels, withheld, teaching)
    if dataset is None:
        return without_a_model(unfitted)

    split = split_as(settings, replace(dataset, groups=groups.whole[dataset.train_rows]))
    if train:
        trained = train(split)
    else:
        learner = make_learner(settings, split, None, MetricsLog())
        trained = learner.refit(_reusable(earlier, split), is_quick)

    if is_quick and earlier and earlier.predicted:
        features, p = earlier.predicted.features, trained.model.predict_proba(corpus.x)
    else:
        features, p = trained.model.predict(corpus.x)
    references, sample = (dataset.train_rows[r] for r in rows_to_compare(split, trained.exemplars))
    model = Learned(split, trained, Familiarity.fit(features[references], features[sample]))
    decision = task.decision(dataset.classes, dataset.costs, trained.model.fitted)
    predicted = Predictions.of(decision, features, p, corpus.is_blank, model.familiarity)
    predicted.familiarity[labels.is_taught] = 1.0
    strange_beyond = model.familiarity.strange_beyond(predicted.distances[unfitted.is_open])
    fitted = replace(unfitted, model=model, predicted=predicted, strange_beyond=strange_beyond)
    return fitted if is_quick else assessed(fitted, withheld)


def _dataset(
    corpus: Corpus, labels: Labels, withheld: np.ndarray, poll: Poll
) -> CustomDataset | None:
    """What a learner trains on. It is None while the labels and the votes are too few."""
    parser, names = labels.parser, labels.taught
    training = set(names[corpus.splits == "train"])
    if not parser.can_teach(training, poll.taught):
        return None
    given = {name for label in training for name in parser.given_in(label)}
    names[withheld] = ""
    if NO_CLASS not in given:  # A test row's answer asks for no class that training lacks.
        names[labels.answered(NO_CLASS)] = ""
    further = [*poll.taught, *parser.questions(labels.classes).values()]
    # Once questions are asked, a class of the test set may simply not have come up yet.
    is_complete = not further and bool(labels.is_unasked.all())
    is_complete &= not labels.halves
    # A test set cannot follow a class into its halves.
    aliases = {key: "" if labels.split_in(name) else name for key, name in labels.aliases.items()}
    dataset = dataset_of(corpus, names, parser, aliases, is_complete, further)
    rows = dataset.train_rows
    if votes := poll.votes(dataset.classes):
        dataset = replace(dataset, votes=votes.of_rows(rows))
    if dataset.targets is not None:
        labels.forget_later_classes(dataset.targets, dataset.classes, rows)
    return dataset


def _reusable(earlier: Fit | None, split: Split[CustomDataset]) -> Trained | None:
    """An earlier fit can lend its features and graphs only if it had the same rows."""
    if earlier is None or earlier.model is None:
        return None
    then, now = (each.dataset.train_rows[each.pool] for each in (earlier.model.split, split))
    return earlier.model.trained if np.array_equal(then, now) else None


def _withheld(corpus: Corpus, labels: Labels) -> np.ndarray:
    """The latest random answers, which measure a network. Folds would train it five more times."""
    is_labeled = labels.is_taught & (corpus.splits == "train")
    drawn = np.flatnonzero(is_labeled & labels.is_drawn)
    drawn = drawn[np.argsort(-labels.asked_at[drawn], kind="stable")[:_MOST_WITHHELD]]
    is_labeled[drawn] = False
    drawn = drawn[np.isin(labels.names[drawn], labels.names[is_labeled])]  # No class goes untaught.
    has_test = corpus.test or (labels.is_taught & (corpus.splits == "test")).any()
    return np.sort(drawn) if len(drawn) >= LEAST_LABELS and not has_test else drawn[:0]
