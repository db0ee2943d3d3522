"""The loop that all blends share, on an ensemble whose labels are numbers."""

import numpy as np
import pytest

from ssl_graph import AutoClassifier
from ssl_graph.data.votes import Votes
from ssl_graph.estimators.base import Context
from ssl_graph.estimators.blending import Ensemble, Member, Prepared, fit_blend, reusable_work
from ssl_graph.estimators.folds import FOLDS, deal
from ssl_graph.estimators.tags.blend import fit_tags
from ssl_graph.estimators.voted.blend import fit_voted
from ssl_graph.features.transforms import Linear, apply_transforms

X = np.random.default_rng(0).normal(size=(100, 1)).astype(np.float32)
Y = np.where(np.arange(100) < 40, 3 * X[:, 0] + 1, np.nan)


def line(slope, intercept):
    return [Linear(np.float32([[slope]]), np.float32([intercept]))]


class Lines(Ensemble):
    """It fits the line only from `least` labels on, and counts its fits."""

    unlabeled = np.nan

    def __init__(self, context, y=Y, pool=None, least=2):
        pool = np.arange(100) if pool is None else pool
        self.x = reusable_work(context, Lines, pool)
        if self.x is None:
            self.x = X[pool]
        self.fits, self.least = 0, least
        super().__init__(context, y, pool, Prepared(pool, self.x))

    def members(self, labels):
        self.fits += 1
        known = ~np.isnan(labels)
        members = {
            "mean": Member(1.0, line(0, labels[known].mean())),
            "parrot": Member(1.0, transduction=np.nan_to_num(labels)[:, None]),
        }
        if known.sum() >= self.least:
            members["line"] = Member(2.0, line(*np.polyfit(self.x[known, 0], labels[known], 1)))
        return members

    def fit(self, needed):
        return self.members(self.labels)

    def predict_fold(self, labels, rows, needed):
        return {name: each.predict(self.x, rows) for name, each in self.members(labels).items()}

    def folds(self, groups):
        labeled = np.flatnonzero(~np.isnan(self.labels))
        if len(set(groups[labeled])) < 2:
            return None
        return deal(labeled[::-1], groups, np.flatnonzero(np.isnan(self.labels))[::-1])

    def errors(self, predictions, labels):
        return predictions[:, 0] - labels

    def calibrate(self, predictions, labels):
        return line(1, 0)[0]


def test_weights_follow_errors_on_hidden_labels_and_rows_keep_the_caller_s_numbers():
    blend = fit_blend(Lines(Context(), pool=np.arange(5, 90)))
    assert blend.weights["line"] > 0.9
    held_out = blend.held_out(None)
    assert held_out.rows.tolist() == list(range(5, 40))
    assert held_out.compared.tolist() == list(range(89, 39, -1))
    np.testing.assert_allclose(held_out.probabilities[:, 0], held_out.labels, atol=0.5)
    np.testing.assert_allclose(held_out.unlabeled, 3 * X[held_out.compared] + 1, atol=0.5)


def test_a_member_that_some_fold_lacks_gets_no_weight():
    blend = fit_blend(Lines(Context(), least=40))
    assert blend.weights["line"] == 0 and sum(blend.weights.values()) == pytest.approx(1)


def test_each_grouping_is_cross_validated_once():
    pairs = np.arange(100) // 2
    ensemble = Lines(Context(groups=pairs))
    blend = fit_blend(ensemble)
    assert blend.held_out(pairs.copy()) and ensemble.fits == FOLDS + 1
    assert blend.held_out(None) is blend.held_out(np.arange(100))
    assert ensemble.fits == 2 * FOLDS + 1


def test_groups_that_allow_no_folds_still_give_weights_but_no_predictions():
    one_group = np.zeros(100, int)
    blend = fit_blend(Lines(Context(groups=one_group)))
    assert blend.weights["line"] > 0.9 and blend.held_out(one_group) is None


def test_a_quick_fit_keeps_the_work_of_its_pool_and_the_weights_of_its_members():
    first = Lines(Context())
    full = fit_blend(first)
    context = Context(memory=full.memory, is_quick=True)
    second = Lines(context)
    quick = fit_blend(second)
    assert second.x is first.x and second.fits == 1
    assert quick.weights == full.weights and quick.is_calibrated and quick.held_out(None) is None
    assert len(Lines(context, pool=np.arange(50)).x) == 50
    assert fit_blend(Lines(context, least=99)).weights == {"mean": 0.5, "parrot": 0.5}
    assert fit_blend(Lines(Context(is_quick=True))).weights["line"] == 0.5


@pytest.mark.parametrize("answers", [1, 3])
def test_voters_and_answers_that_fill_a_single_fold(answers):
    classes = (X[:, 0] > 0).astype(int)
    y = np.where(np.arange(100) < answers, classes, -1)
    context = Context(groups=np.arange(100) // 3)
    found = fit_voted(AutoClassifier(), X, y, context, Votes(classes[:, None], 2))
    assert np.mean(apply_transforms(found.transforms, X).argmax(axis=1) == classes) > 0.9
    assert len(found.held_out(context.groups).rows) == answers


def test_an_earlier_fit_of_tags_changes_nothing():
    tags = np.c_[X > 0, np.abs(X) > 1].astype(np.int8)

    def fit(count, memory=None):
        given = np.where(np.arange(100)[:, None] < count, tags, -1)
        return fit_tags(X, given, Context(memory=memory), None)

    afresh, later = fit(30), fit(30, fit(20).memory)
    np.testing.assert_array_equal(*(apply_transforms(f.transforms, X) for f in (afresh, later)))
