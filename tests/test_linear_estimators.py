"""The linear learners as a scikit-learn user meets them."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from ssl_graph import (
    BayesClassifier,
    IncrementalClassifier,
    KMeansClassifier,
    LogSumExpClassifier,
    LogSumExpClustering,
)

CLASSIFIERS = [LogSumExpClassifier, KMeansClassifier, IncrementalClassifier, BayesClassifier]
each_classifier = pytest.mark.parametrize("learner", CLASSIFIERS)

X, TRUTH = load_digits(return_X_y=True)
Y = np.where(np.arange(len(X)) % 17 == 0, TRUTH, -1)
NAMES = np.array([f"digit {label}" if label >= 0 else -1 for label in Y], dtype=object)


@pytest.mark.parametrize("learner", [*CLASSIFIERS, LogSumExpClustering])
@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_scikit_learn_checks(learner):
    expected = {"check_classifiers_classes": "it uses -1 as a class"}
    check_estimator(learner(), expected_failed_checks=expected)


@pytest.mark.slow
def test_importing_loads_neither_torch_nor_lightning():
    code = (
        "import sys; from ssl_graph import LogSumExpClassifier, LogSumExpClustering;"
        "print(sorted({'torch', 'lightning'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@each_classifier
def test_learns_digits_from_few_labels(learner):
    model = learner(random_state=0).fit(X, Y)
    assert model.score(X, TRUTH) > 0.8
    np.testing.assert_array_equal(model.classes_, range(10))
    np.testing.assert_allclose(model.decision_function(X), X @ model.coef_.T + model.intercept_)


@each_classifier
@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 1e-20,
        lambda x: (x * 1e30).astype(np.float32),
        lambda x: x + 1e9,
        lambda x: sparse.csc_matrix(x),
        lambda x: sparse.csr_array(x * 1e30, dtype=np.float32),
    ],
)
def test_units_and_container_leave_predictions_alone(learner, change):
    expected = learner(n_passes=3, random_state=0).fit(X, Y).predict_proba(X)
    actual = learner(n_passes=3, random_state=0).fit(change(X), Y).predict_proba(change(X))
    np.testing.assert_allclose(actual, expected, atol=2e-3)


def test_sparse_cells_stored_in_parts_add_up_and_stay_as_given():
    whole = sparse.csr_array(X)
    parts = sparse.csr_array(
        (whole.data.repeat(2) / 2, whole.indices.repeat(2), 2 * whole.indptr), shape=X.shape
    )
    fits = [KMeansClassifier(random_state=0).fit(x, Y) for x in (whole, parts)]
    np.testing.assert_allclose(fits[0].coef_, fits[1].coef_)
    assert parts.nnz == 2 * whole.nnz


@pytest.mark.parametrize("learner", [LogSumExpClassifier, KMeansClassifier, IncrementalClassifier])
def test_unlabeled_rows_help_where_classes_are_clusters(learner):
    x, truth = make_blobs(1500, n_features=40, centers=4, cluster_std=11, random_state=0)
    y = np.full(len(x), -1)
    y[np.unique(truth, return_index=True)[1]] = range(4)
    alone = learner(unlabeled_step_size=0, random_state=0).fit(x, y).score(x, truth)
    assert learner(random_state=0).fit(x, y).score(x, truth) > alone + 0.05


def test_bayes_is_logsumexp_without_the_unlabeled_step():
    bayes = BayesClassifier(random_state=0).fit(X, Y)
    skipping = LogSumExpClassifier(unlabeled_step_size=0, random_state=0).fit(X, Y)
    np.testing.assert_array_equal(bayes.coef_, skipping.coef_)


@pytest.mark.parametrize("container", [np.asarray, list, pd.Series])
def test_string_labels(container):
    expected = LogSumExpClassifier(random_state=0).fit(X, Y).predict(X)
    actual = LogSumExpClassifier(random_state=0).fit(X, container(NAMES)).predict(X)
    assert actual.tolist() == [f"digit {label}" for label in expected]


@pytest.mark.parametrize("y", [Y, NAMES])
def test_grid_search_scores_labeled_rows_only(y):
    pipeline = make_pipeline(StandardScaler(), LogSumExpClassifier(n_passes=5, random_state=0))
    grid = {"logsumexpclassifier__step_size": [1e-9, 0.1]}
    search = GridSearchCV(pipeline, grid, cv=KFold(3), error_score="raise").fit(X, y)
    assert search.best_params_ == {"logsumexpclassifier__step_size": 0.1}
    assert search.best_score_ > 0.7


@each_classifier
def test_partial_fit_is_one_pass(learner):
    once = learner(n_passes=1, random_state=0).fit(X, Y)
    np.testing.assert_array_equal(learner(random_state=0).partial_fit(X, Y).coef_, once.coef_)


@each_classifier
def test_a_stream_may_begin_with_one_unlabeled_row(learner):
    model = learner(random_state=0).partial_fit(X[1:2], [-1], classes=range(10))
    with pytest.raises(ValueError, match="no labeled row"):
        model.predict(X)
    for chunk in np.array_split(np.arange(len(X)), 6) * 10:
        model.partial_fit(X[chunk], Y[chunk]).partial_fit(X[1:4], [-1, -1, -1])
    assert model.score(X, TRUTH) > 0.8


def test_a_stream_keeps_its_classes():
    model = LogSumExpClassifier().partial_fit(X[:3], ["a", "b", -1])
    model.partial_fit(X[:2], np.array([-1, -1], dtype=object))
    with pytest.raises(ValueError, match=r"not in classes: \['c'\]"):
        model.partial_fit(X[:2], ["a", "c"])
    with pytest.raises(ValueError, match="classes differs"):
        model.partial_fit(X[:2], ["a", "b"], classes=["a", "b", "c"])


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([[0], [np.nan]], [0, 1], "NaN"),
        ([[0], [np.inf]], [0, 1], "infinity"),
        ([[0], [1e200]], [0, 1], "so large"),
        ([[0], [1e-200]], [0, 1], "so small"),
        ([[0], [1]], [-1, -1], "no labeled row"),
        ([[0], [1]], [-1, 1], "one class"),
        ([[0], [1]], [0, np.nan], "NaN"),
        ([[0], [1]], [0.5, 1.5], "continuous"),
        ([[0], [1]], [0, 1, 1], "inconsistent numbers"),
        ([[0], [1], [2]], ["a", "b", None], "None"),
        ([[0], [1], [2]], ["a", "b", 3], "mixes"),
        ([[0], [1], [2]], np.array(["a", "b", -1]), '"-1"'),
        ([[0], [1], [2]], pd.Series(["a", "b", None], dtype="string"), "mark unlabeled rows"),
    ],
)
def test_bad_data_is_named_and_leaves_no_model(x, y, message):
    model = LogSumExpClassifier().fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match=message):
        model.fit(x, y)
    with pytest.raises(ValueError, match="not fitted"):
        model.predict([[0]])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogSumExpClassifier(temperature=0), "temperature"),
        (LogSumExpClassifier(step_size=np.nan), "step_size"),
        (LogSumExpClassifier(unlabeled_step_size=-1), "unlabeled_step_size"),
        (LogSumExpClassifier(n_passes=1.5), "n_passes"),
        (BayesClassifier(step_size=1e60), "diverged"),
        (KMeansClassifier(step_size=2), "overshoot"),
        (LogSumExpClustering(similarity="cosine"), "similarity"),
        (LogSumExpClustering(n_clusters=len(X) + 1), "n_clusters"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)


def test_prediction_checks_the_width_and_survives_huge_scores():
    model = LogSumExpClassifier(random_state=0).fit(X, Y)
    with pytest.raises(ValueError, match=r"63 features, but .* 64"):
        model.predict(X[:, 1:])
    np.testing.assert_array_equal(model.predict_proba(X * 1e200).max(axis=1), 1)


@pytest.mark.parametrize("density", [0.2, 0.49, 1.0])
@pytest.mark.parametrize("order", "CF")
def test_float32_input_is_copied_at_most_once(density, order):
    random = np.random.default_rng(0)
    x = np.asarray(random.random((4000, 500)) < density, np.float32, order=order)
    x *= random.random(x.shape, np.float32)
    y, before = np.arange(len(x)) % 3 - 1, x.copy()
    LogSumExpClassifier(n_passes=1).fit(x, y)  # Compiling takes memory too.
    tracemalloc.start()
    LogSumExpClassifier(n_passes=1).fit(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * x.nbytes
    np.testing.assert_array_equal(x, before)


@pytest.mark.parametrize("seed", range(3))
def test_cold_distance_score_gives_the_assignments_of_kmeans(seed):
    # The blobs do not overlap, or k-means itself would have several answers.
    x, _ = make_blobs(600, n_features=5, centers=4, random_state=seed)
    ours = LogSumExpClustering(4, temperature=1e-6, random_state=0).fit(x)
    kmeans = KMeans(4, n_init=5, random_state=0).fit(x)
    assert adjusted_rand_score(ours.labels_, kmeans.labels_) == 1
    np.testing.assert_allclose(
        ours.cluster_centers_[ours.labels_], kmeans.cluster_centers_[kmeans.labels_], atol=0.02
    )


def test_cold_distance_score_ends_where_lloyds_algorithm_stays():
    x, _ = make_blobs(600, n_features=5, centers=4, cluster_std=2.0, random_state=2)
    ours = LogSumExpClustering(4, temperature=1e-6, random_state=0).fit(x)
    np.testing.assert_array_equal(
        ours.labels_, KMeans(4, init=ours.cluster_centers_).fit(x).labels_
    )


def test_inner_product_score_clusters_by_direction():
    random = np.random.default_rng(0)
    truth = np.arange(600) % 3
    angle = 2 * np.pi * truth / 3 + random.normal(0, 0.1, 600)
    x = np.c_[np.cos(angle), np.sin(angle)] * random.uniform(0.2, 3, (600, 1))
    model = LogSumExpClustering(3, similarity="inner_product", random_state=0)
    assert adjusted_rand_score(model.fit_predict(x), truth) == 1


def test_clustering_streams():
    x, truth = make_blobs(600, n_features=5, centers=3, random_state=0)
    model = LogSumExpClustering(3, random_state=0)
    for chunk in np.array_split(x, 20):
        model.partial_fit(chunk)
    means = np.array([x[truth == k].mean(axis=0) for k in range(3)])
    np.testing.assert_allclose(model.cluster_centers_[model.predict(means)], means, atol=0.05)


def test_streamed_kmeans_keeps_its_centres_when_later_rows_lie_elsewhere():
    y = np.repeat(np.arange(4), 50)
    X = np.array([0, 10, 100, 110])[y, None] + np.random.default_rng(0).normal(size=(200, 2))
    model = KMeansClassifier(random_state=0)
    for chunk in (slice(100), slice(100, None)):
        model.partial_fit(X[chunk], y[chunk], classes=range(4))
    assert model.score(X, y) == 1
