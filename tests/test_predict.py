"""A stored model reads new data as it read the training data, or refuses it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ssl_graph
from ssl_graph.commands.cli import main
from ssl_graph.embedding.hub import find_weights
from ssl_graph.errors import InputError

pytestmark = pytest.mark.usefixtures("in_scratch")


def model_of_table(cells):
    rows = (f"{cell};{'low' if i < 3 else 'high'}\n" for i, cell in enumerate(cells))
    Path("t.csv").write_text("paid;kind\n" + "".join(rows))
    main(["label", "t.csv", "--target", "kind", "--out", "run", "method.n_neighbors=1"])
    return ssl_graph.load("run")


def model_of_array(x):
    np.savez("a.npz", x=x, y=np.arange(len(x)) % 2)
    main(["label", "a.npz", "--out", "run"])
    return ssl_graph.load("run")


def test_one_new_row_keeps_the_thousands_mark_of_training():
    model = model_of_table(["10,5", "20", "30", "9.000", "9.100", "9.300"])
    assert model.predict(pd.DataFrame({"paid": ["9.200"]})).tolist() == ["high"]


def test_one_new_row_keeps_the_decimal_comma_of_training():
    model = model_of_table(["1,1", "1,2", "1,3", "8", "9", "9,5"])
    assert model.predict(pd.DataFrame({"paid": ["1,250"]})).tolist() == ["low"]


def test_a_word_from_training_is_a_missing_number_and_another_is_refused():
    model = model_of_table(["1", "2", "3", "70", "80", "90", "unknown"])
    assert model.predict(pd.DataFrame({"paid": ["Unknown"]})).tolist() == ["high"]
    with pytest.raises(InputError, match="held numbers in training"):
        model.predict(pd.DataFrame({"paid": ["Paris"]}))


def test_a_model_of_an_array_refuses_text_and_a_table_without_a_header():
    x = np.random.default_rng(0).normal(size=(8, 2))
    model = model_of_array(x)
    np.testing.assert_allclose(model.predict_proba(pd.DataFrame(x)), model.predict_proba(x))
    with pytest.raises(InputError, match="column 'b' holds text"):
        model.predict(pd.DataFrame({"a": [1.5], "b": ["red"]}))
    np.savetxt("bare.csv", x, delimiter=",")
    with pytest.raises(InputError, match="add a header"):
        model.predict("bare.csv")


def test_a_lone_image_and_another_scale_are_refused():
    x = np.random.default_rng(0).uniform(-1, 1, size=(8, 6, 6, 3))
    model = model_of_array(x)
    assert model.predict(x[:1]).shape == (1,)
    with pytest.raises(InputError, match="one colour image"):
        model.predict(x[0])
    with pytest.raises(InputError, match="scale them alike"):
        model.predict((127 * (x + 1)).astype(np.uint8))


def test_predict_replaces_its_own_output_but_no_given_label():
    model_of_table(["1", "2", "3", "70", "80", "90"])
    for _ in range(2):
        main(["predict", "run", "t.csv", "--out", "new.csv"])
    Path("mine.csv").write_text("\npaid\n5\n")
    for path in map(Path, ("run/predictions.csv", "mine.csv")):
        before = path.read_bytes()
        with pytest.raises(SystemExit):
            main(["predict", "run", "t.csv", "--out", str(path)])
        assert path.read_bytes() == before


def test_offline_means_no_download_of_a_pretrained_model(monkeypatch):
    hub = pytest.importorskip("huggingface_hub")
    calls = []

    def snapshot_download(name, revision, allow_patterns, local_files_only=False):
        calls.append(local_files_only)
        raise FileNotFoundError

    monkeypatch.setattr(hub, "snapshot_download", snapshot_download)
    with pytest.raises(InputError, match="SSL_GRAPH_OFFLINE is set"):
        find_weights("some/model", "")
    assert calls == [True]


def test_a_damaged_preprocessor_config_is_named():
    pytest.importorskip("huggingface_hub")
    for name in ("config.json", "preprocessor_config.json", "model.safetensors"):
        Path(name).write_text("{")
    with pytest.raises(InputError, match=r"preprocessor_config\.json is truncated"):
        _ = find_weights(".", "").image_normalization
