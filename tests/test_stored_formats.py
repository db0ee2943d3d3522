"""Runs that earlier releases stored. Never regenerate these fixtures: add new ones beside them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

import ssl_graph
from ssl_graph.data.digits import digits

FIXTURES = Path(__file__).parent / "fixtures/format_1"


def examples(name):
    if name == "linear":
        return digits(None).test.x[:3]
    wine = load_wine(as_frame=True).data.iloc[::60]
    return pd.concat([wine, pd.Series(["oak", "steel", "oak"], wine.index, name="cask")], axis=1)


@pytest.mark.parametrize("name", ["linear", "table"])
def test_a_model_of_format_1_predicts_as_it_did(name):
    expected = json.loads((FIXTURES / name / "expected.json").read_text())
    model = ssl_graph.load(FIXTURES / name)
    assert model.classes == expected["classes"]
    assert np.allclose(model.predict_proba(examples(name)), expected["probabilities"], atol=1e-4)
