"""The Lightning trainer through scikit-learn's interface."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits

import ssl_graph


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("shape", [(64,), (8, 8)])
@pytest.mark.slow
def test_graph_net_classifier(shape):
    x, y = load_digits(n_class=3, return_X_y=True)
    x, y = x.reshape(-1, *shape) - 8, np.array(["zero", "one", "two"], dtype=object)[y]
    labels = np.where(np.arange(len(y)) % 20, -1, y)
    model = clone(ssl_graph.GraphNetClassifier(max_epochs=1, steps_per_epoch=60)).fit(x, labels)
    assert model.classes_.tolist() == ["one", "two", "zero"]
    assert model.score(x, y) > 0.8
    assert not any(Path().iterdir())


def test_graph_net_classifier_refuses_columns_in_another_order():
    table = pd.DataFrame({"a": range(8), "b": [0.5, 2] * 4})
    model = ssl_graph.GraphNetClassifier(max_epochs=1, steps_per_epoch=1).fit(table, [0, 1] * 4)
    assert model.predict(table).tolist() == model.predict(table.to_numpy()).tolist()
    with pytest.raises(ValueError, match="in their order"):
        model.predict(table[["b", "a"]])


def test_fitting_needs_no_temporary_file(monkeypatch):
    monkeypatch.setattr(tempfile, "mkdtemp", lambda *_, **__: pytest.fail("made a folder"))
    model = ssl_graph.GraphNetClassifier(max_epochs=1, steps_per_epoch=1)
    assert model.fit(np.eye(4), [0, 1, -1, -1]).predict_proba(np.eye(4)).shape == (4, 2)


@pytest.mark.slow
def test_fitting_in_two_processes():
    x, y = load_digits(n_class=3, return_X_y=True)
    two = ["trainer=ddp", "trainer.devices=2", "trainer.accelerator=cpu"]
    model = ssl_graph.GraphNetClassifier(max_epochs=1, steps_per_epoch=60, overrides=two)
    assert model.fit(x, np.where(np.arange(len(y)) % 20, -1, y)).score(x, y) > 0.8


def test_a_random_state_gives_the_seed():
    x, y = np.random.default_rng(0).normal(size=(12, 3)), [0, 1] * 2 + [-1] * 8
    short = {"max_epochs": 1, "steps_per_epoch": 2, "graph": "none"}
    first, second = (
        ssl_graph.GraphNetClassifier(random_state=np.random.RandomState(0), **short).fit(x, y)
        for _ in "12"
    )
    np.testing.assert_array_equal(first.predict_proba(x), second.predict_proba(x))
