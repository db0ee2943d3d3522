"""Runs of the methods on fixed features, their feature maps, and the model that they store."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.decomposition import PCA
from sklearn.kernel_approximation import Nystroem

import ssl_graph
from ssl_graph.commands.cli import main
from ssl_graph.config.compose import compose_settings
from ssl_graph.errors import InputError
from ssl_graph.features.maps import Pca, PcaRbf
from ssl_graph.features.transforms import Flatten, apply_transforms
from ssl_graph.inputs.loading import load_split
from ssl_graph.learners import run
from ssl_graph.models.fixed import FixedModel, load_fixed_model
from ssl_graph.settings.targets import CONFIG_DIR

METHODS = ["logsumexp", "kmeans", "incremental", "bayes"]


def train(folder, *overrides):
    return run.train(compose_settings(["method=logsumexp", "logger=csv", *overrides]), folder)


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(folder, "features=pca")
    return folder / "model.npz"


@pytest.mark.slow
@pytest.mark.parametrize("features", ["raw", "pca", "pca_rbf"])
def test_stored_model_predicts_what_the_run_scored(tmp_path, features):
    result = train(tmp_path, f"features={features}")
    assert result["test_error"] < 25
    assert pd.read_csv(tmp_path / "metrics.csv")["val_error"].item() == pytest.approx(
        result["val_error"]
    )
    dataset = load_split(compose_settings()).dataset
    model = load_fixed_model(tmp_path / "model.npz")
    assert model.classes == dataset.classes
    with np.load(tmp_path / "predictions.npz") as stored:
        np.testing.assert_array_equal(
            stored["labeled_rows"], load_split(compose_settings()).labeled
        )
        np.testing.assert_array_equal(
            model.predict(dataset.test.x)[1], stored["test_probabilities"]
        )


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_run_equals_the_estimator_with_its_defaults(tmp_path, method):
    train(tmp_path, f"method={method}", "seed=3")
    config = yaml.safe_load((CONFIG_DIR / "method" / f"{method}.yaml").read_text())["method"]
    estimator = getattr(ssl_graph, config["_target_"].split(".")[-1])(random_state=3)
    split = load_split(compose_settings(["seed=3"]))
    x = split.dataset.train.x[split.pool]
    estimator.fit(x.reshape(len(x), -1), split.visible_labels()[split.pool])
    np.testing.assert_allclose(
        load_fixed_model(tmp_path / "model.npz").predict(x)[1],
        estimator.predict_proba(x.reshape(len(x), -1)),
        atol=1e-3,
    )


def test_hidden_labels_and_held_out_rows_change_no_weight(tmp_path, monkeypatch, model_file):
    split = load_split(compose_settings())
    train_rows, test_rows = split.dataset.train, split.dataset.test
    x, y = train_rows.x.copy(), np.roll(train_rows.y, 1)
    x[split.validation], y[split.labeled] = 0, train_rows.y[split.labeled]
    dataset = dataclasses.replace(
        split.dataset, train=train_rows._replace(x=x, y=y), test=test_rows.take(np.arange(5))
    )
    monkeypatch.setattr(run, "load_split", lambda _: dataclasses.replace(split, dataset=dataset))
    train(tmp_path, "features=pca")
    np.testing.assert_equal(dict(np.load(tmp_path / "model.npz")), dict(np.load(model_file)))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("lambda=0.4", "lambda=0.4: .* no network for a graph loss"),
        ("lambda=0", "lambda=0.*: .* no network for a graph loss"),
        ("graph=autoencoder", "graph=autoencoder: .* no network for a graph loss"),
        ("method=pi features=pca", "features=pca: .* learns its own features"),
        ("method.temperature=0", "temperature must be positive"),
        ("features=pca features.components=0", "features.components=0"),
        ("method=bayes +method.unlabeled_step_size=1", "unknown key"),
    ],
)
def test_settings_that_cannot_apply_are_refused(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path, *overrides.split())


@pytest.mark.slow
def test_sweep_ranks_the_learners(tmp_path, capsys):
    main(
        ["train", "-m", f"method={','.join(METHODS)}", "logger=csv", f"hydra.sweep.dir={tmp_path}"]
    )
    results = [json.loads(path.read_text()) for path in tmp_path.glob("*/result.json")]
    assert sorted(result["config"]["method"]["name"] for result in results) == sorted(METHODS)
    (best,) = (line for line in capsys.readouterr().out.splitlines() if "* best" in line)
    assert f"{min(result['val_error'] for result in results):.2f}" in best


def test_feature_steps_equal_the_transformers():
    random = np.random.default_rng(0)
    x, new = (random.normal(100, range(1, 9), (n, 8)).astype(np.float32) for n in (200, 2100))
    pca = PCA(4).fit(x.astype(np.float64))
    np.testing.assert_allclose(
        apply_transforms(Pca(4).fit(x, 0), new), pca.transform(new), atol=1e-3
    )
    gamma = 2 / pca.transform(x).var(axis=0).sum()
    nystroem = Nystroem(gamma=gamma, n_components=20, random_state=5).fit(pca.transform(x))
    np.testing.assert_allclose(
        apply_transforms(PcaRbf(4, landmarks=20, gamma=2).fit(x, seed=5), new),
        nystroem.transform(pca.transform(new)),
        atol=1e-3,
    )


def test_a_model_of_format_1_stays_readable(tmp_path):
    header = {
        "format": 1,
        "classes": ["near", "far"],
        "input_shape": [1, 1, 2],
        "to_features": [
            {"kind": "flatten", "values": {"full_scale": 255.0}},
            {"kind": "rbf", "values": {"gamma": 0.5}},
        ],
        "to_probabilities": [{"kind": "linear", "values": {}}, {"kind": "softmax", "values": {}}],
    }
    arrays = {
        "to_features.1.landmarks": np.zeros((1, 2)),
        "to_probabilities.0.weights": np.array([[np.e], [0]]),
        "to_probabilities.0.bias": np.array([0, 1 + np.log(3)]),
    }
    np.savez(tmp_path / "model.npz", header=json.dumps(header), **arrays)
    white = np.full((1, 1, 1, 2), 255, np.uint8)
    features, probabilities = load_fixed_model(tmp_path / "model.npz").predict(white)
    np.testing.assert_allclose(features, [[np.exp(-1)]], rtol=1e-6)
    np.testing.assert_allclose(probabilities, [[0.25, 0.75]], rtol=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "Upgrade"),
        ('"softmax"', '"novel"', "'novel' from a later release"),
        ('"full_scale"', '"other"', "corrupt"),
        ('"classes"', '"other"', "not written by ssl-graph"),
    ],
)
def test_foreign_models_are_refused(tmp_path, model_file, old, new, message):
    arrays = dict(np.load(model_file))
    arrays["header"] = str(arrays["header"]).replace(old, new)
    np.savez(tmp_path / "model.npz", **arrays)
    with pytest.raises(InputError, match=message):
        load_fixed_model(tmp_path / "model.npz")


def test_damaged_models_and_wrong_examples_are_named(tmp_path, model_file):
    model = load_fixed_model(model_file)
    with pytest.raises(InputError, match="takes examples of shape"):
        model.predict(np.zeros((1, 64), np.uint8))
    with pytest.raises(InputError, match="uint8 pixels, not float64"):
        model.predict(np.ones((1, *model.input_shape)))
    with pytest.raises(InputError, match="NaN"):
        FixedModel([Flatten(1.0)], [], [], (1,)).predict(np.array([[np.nan]]))
    copy = tmp_path / "model.npz"
    with pytest.raises(InputError, match="cannot read"):
        load_fixed_model(copy)
    copy.write_bytes(model_file.read_bytes()[:-100])
    with pytest.raises(InputError, match="truncated"):
        load_fixed_model(copy)
