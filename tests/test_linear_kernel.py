"""The compiled kernel against the update rules, written out plainly."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime
from scipy.special import log_softmax, logsumexp, softmax

from ssl_graph.estimators.linear.kernel import Rule, train_pass
from ssl_graph.estimators.linear.packing import measure, pack

RULES = {
    "logsumexp": Rule(0.1, 0.05, 0.5),
    "incremental": Rule(0.1, 0.05, 0.5, self_training=True),
    "kmeans": Rule(0.1, 0.05, 0.5, distance_score=True),
    "kmeans_with_whole_steps": Rule(1.0, 1.0, 2.0, distance_score=True),
    "cold_clustering": Rule(0.0, 1.0, 0.01, distance_score=True),
}


def plain_pass(W, n, X, y, order, rule):
    W, n = W.copy(), n.copy()
    for x, label in zip(X[order], y[order], strict=True):
        scores = -0.5 * ((x - W) ** 2).sum(axis=1) if rule.distance_score else W @ x
        q = softmax(scores / rule.temperature)
        step = rule.unlabeled_step_size if label == -1 else rule.step_size
        if label == -1 and rule.self_training:
            label = q.argmax()
        if label == -1:
            W = (n[:, None] * W + step * np.outer(q, x)) / (n + step * q)[:, None]
            n = n + step * q
        else:
            error = np.eye(len(W))[label] - q
            W = W + step * error[:, None] * (x - W if rule.distance_score else x)
    return W, n


def kernel_pass(W, n, X, y, order, rule):
    W, n = W.copy(), n.copy()
    train_pass(W, n, pack(X, measure(X)), y, order, rule)
    return W, n


def standardised(X):
    centred = X - X.mean(axis=0)
    return centred / np.sqrt((centred**2).sum(axis=1).mean())


def problem(n_classes=3, density=1.0, n_rows=120, n_columns=13):
    random = np.random.default_rng(n_classes)
    X = random.random((n_rows, n_columns)) * (random.random((n_rows, n_columns)) < density)
    X[:, 0] += 1e4  # A column whose mean dwarfs its deviation.
    y = np.where(random.random(n_rows) < 0.3, random.integers(n_classes, size=n_rows), -1)
    W = 0.2 * random.standard_normal((n_classes, n_columns))
    return W, 1 + random.random(n_classes), X, y, random.permutation(n_rows)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
@pytest.mark.parametrize("n_classes", [2, 16, 35])
@pytest.mark.parametrize(
    ("density", "container"), [(1.0, np.asarray), (0.2, np.asarray), (0.2, sparse.csr_array)]
)
def test_kernel_equals_the_plain_rules(rule, n_classes, density, container):
    W, n, X, y, order = problem(n_classes, density)
    expected = plain_pass(W, n, standardised(X), y, order, rule)
    actual = kernel_pass(W, n, container(X), y, order, rule)
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-4)


def test_lazy_factor_survives_shrinking_past_the_range_of_float32():
    W, n, X, y, order = problem(n_classes=2, density=0.2, n_rows=200)
    y = np.arange(len(X)) % 2
    n[:] = 1e-60  # So that the one unlabeled row keeps nothing of the weights.
    y[order[50]] = -1
    rule = Rule(0.5, 1.0, 100.0, distance_score=True)
    expected, _ = plain_pass(W, n, standardised(X), y, order, rule)
    np.testing.assert_allclose(kernel_pass(W, n, X, y, order, rule)[0], expected, atol=1e-3)


@pytest.mark.parametrize("distance_score", [False, True])
def test_labeled_step_ascends_the_log_likelihood(distance_score):
    W, n, X, y, _ = problem()
    row = np.flatnonzero(y >= 0)[:1]
    x = standardised(X)[row[0]]

    def objective(flat):
        V = flat.reshape(W.shape)
        scores = -0.5 * ((x - V) ** 2).sum(axis=1) if distance_score else V @ x
        return log_softmax(scores)[y[row[0]]]

    stepped, counts = kernel_pass(W, n, X, y, row, Rule(0.1, 0.0, 1.0, distance_score))
    gradient = approx_fprime(W.ravel(), objective).reshape(W.shape)
    np.testing.assert_allclose((stepped - W) / 0.1, gradient, atol=1e-5)
    np.testing.assert_array_equal(counts, n)


def test_unlabeled_step_adds_the_gradient_of_logsumexp_to_the_weighted_sum():
    W, n, X, y, _ = problem()
    row = np.flatnonzero(y < 0)[:1]
    x = standardised(X)[row[0]]
    stepped, counts = kernel_pass(W, n, X, y, row, Rule(0.0, 0.5, 1.0))
    gradient = approx_fprime(W.ravel(), lambda flat: logsumexp(flat.reshape(W.shape) @ x))
    added = counts[:, None] * stepped - n[:, None] * W
    np.testing.assert_allclose(added.ravel() / 0.5, gradient, atol=1e-5)


def test_unlabeled_steps_keep_a_count_weighted_mean():
    start, start_counts, X, y, order = problem(density=0.2)
    y[:] = -1
    rule, rows = Rule(0.0, 0.7, 0.3), standardised(X)
    W, n, shares = start, start_counts, []
    for row in order:
        shares.append(0.7 * softmax(W @ rows[row] / 0.3))
        W, n = kernel_pass(W, n, X, y, np.array([row]), rule)

    W, n = kernel_pass(start, start_counts, X, y, order, rule)
    for k, weights in enumerate(np.vstack([start_counts, *shares]).T):
        mean = np.average(np.vstack([start[k], rows[order]]), axis=0, weights=weights)
        np.testing.assert_allclose(W[k], mean, atol=1e-5)
        assert n[k] == pytest.approx(weights.sum(), rel=1e-5)


def test_huge_scores_give_a_hard_assignment():
    W, n, X, y, order = problem()
    y[:] = -1
    stepped, counts = kernel_pass(1e6 * W, n, X, y, order, Rule(0.0, 1.0, 1e-300))
    assert np.isfinite(stepped).all()
    np.testing.assert_allclose(counts - n, np.round(counts - n), atol=1e-9)
    assert (counts - n).sum() == pytest.approx(len(X))


def test_moments_of_chunks_merge_into_those_of_the_whole():
    X = problem(density=0.3)[2]
    merged = measure(X[:7]).merge(measure(sparse.csr_array(X[7:])))
    np.testing.assert_allclose(merged.mean, X.mean(axis=0))
    np.testing.assert_allclose(merged.variance, X.var(axis=0))


def test_kernel_is_cached_and_releases_the_gil():
    assert train_pass.targetoptions["nogil"]
    assert train_pass.stats.cache_path


def test_the_kernels_compile_where_nothing_can_be_cached(monkeypatch):
    from numba.core import caching

    from ssl_graph.estimators.linear.compiling import compiled

    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    assert compiled()(lambda x: x + 1)(1) == 2
