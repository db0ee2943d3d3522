"""What `label` says about its own result."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.datasets import load_digits

from ssl_graph.commands.cli import main
from ssl_graph.data.dataset import Rows
from ssl_graph.labeling.assessment import cross_validate


@pytest.mark.slow
def test_warnings(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).normal(size=(75, 2)) + 50 * (np.arange(75) >= 60)[:, None]
    np.savez("a.npz", x=x, y=[0] * 15 + [-1] * 45 + [1] * 15)
    main(["label", "a.npz", "--out", "run"])
    said = capsys.readouterr().out
    assert "did not help" in said
    assert "nearly every unlabeled row" in said

    x, y = load_digits(return_X_y=True)
    np.savez("b.npz", x=x.reshape(-1, 8, 8), y=np.where(np.arange(len(y)) % 47, -1, y))
    main(["label", "b.npz", "--out", "digits"])
    assert "Warning" not in capsys.readouterr().out


class NearestLabel(BaseEstimator):
    """It would be right every time if it saw the label of a row that it is asked about."""

    def fit(self, x, y):
        self.x_, self.y_ = x[y != -1, 0], y[y != -1]
        return self

    def predict(self, x):
        return self.y_[np.abs(x - self.x_).argmin(axis=1)]


def test_cross_validation_hides_each_label_that_it_scores():
    # Two tight groups. The last label of each class lies near the other's group, and is missed.
    places = [0, 0.1, 0.2, 0.3, 13, 10, 10.1, 10.2, 10.3, -3, 5, 5]
    rows = Rows(np.array(places)[:, None], np.array([0] * 5 + [1] * 5 + [-1] * 2))
    for seed in range(3):
        comparison = cross_validate(NearestLabel(), rows, seed)
        assert (comparison.ours, comparison.labels) == (0.8, 10)


def test_a_class_s_only_label_is_never_hidden():
    rows = Rows(np.array([[0.0], [0.1], [5], [5.1], [9]]), np.array([0, 0, 1, 1, 2]))
    assert cross_validate(NearestLabel(), rows, 0)[::2] == (1, 4)
    assert cross_validate(NearestLabel(), rows.take([0, 1, 2, 4]), 0) is None
