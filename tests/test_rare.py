"""A rare class: finding it, measuring it, and the cost of missing it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import read, refused, run
from examples import blobs

import ssl_graph

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")


def rare(distance):
    truth = np.where(np.arange(1500) % 50, "ham", "spam")
    x = np.random.default_rng(0).normal(size=(1500, 8))
    return pd.DataFrame(x + distance * np.outer(truth == "spam", np.arange(8) < 3)), truth


def rounds(session, truth, count):
    for _ in range(count):
        asked = session.fit().questions
        session.add_labels(dict(zip(asked["id"], truth[asked["id"]], strict=True)))
    return session.fit()


@pytest.mark.slow
def test_one_example_finds_the_others_and_says_how_many_remain():
    table, truth = rare(3)
    session = ssl_graph.LabelingSession(table, find="Spam")
    assert set(session.fit().questions["reason"]) == {"typical"}
    session.add_labels({0: "spam"})
    told = rounds(session, truth, 4).assessment["find"]
    assert told["found"] >= 28 and told["low"] <= 30 - told["found"] <= told["high"] < 10


def test_a_large_round_leaves_room_for_the_doubtful_rows():
    table, truth = rare(1.5)
    session = ssl_graph.LabelingSession(table, questions=120)
    session.add_labels({row: truth[row] for row in (0, 50, *range(1, 40))})
    reasons = session.fit().questions["reason"].value_counts().to_dict()
    assert reasons == {"random": 60, "doubtful": 34, "unfamiliar": 20, "rare": 6}


@pytest.mark.slow
def test_a_rare_class_gets_questions_and_figures_of_its_own():
    table, truth = rare(1.5)
    session = ssl_graph.LabelingSession(table)
    session.add_labels({row: truth[row] for row in (0, 50, *range(1, 40))})
    assert "rare" in set(session.fit().questions["reason"])
    fitted = rounds(session, truth, 3)
    spam, told = fitted.assessment["classes"]["spam"], fitted.assessment
    assert spam["share_low"] <= 2 <= spam["share_high"] and (spam["recall_low"] or 0) < 60
    assert told["commonest"]["class"] == "ham" and told["commonest"]["accuracy"] > 90
    assert (fitted.predictions.query("source == 'given'")["label"] == "spam").sum() >= 8


def test_a_cost_moves_the_decision_in_every_form(capsys):
    truth = blobs(known=60, spread=2.5)
    run("label a.csv --target tree --out plain")
    assert "no label has that class" in refused(
        capsys, "label a.csv --target tree --out x --cost elm=3"
    )
    assert "CLASS=N" in refused(capsys, "label a.csv --target tree --out x --cost 3")
    run("label a.csv --target tree --out run --cost Ash=4")
    run("label a.csv --out run")
    table = pd.read_csv("a.csv")[60:]
    p = ssl_graph.load("plain").predict_proba(table)
    expected = np.array(["ash", "birch", "cedar"])[(p * [4, 1, 1]).argmax(axis=1)]
    found = read("run/predictions.csv")[60:]
    assert (found["label"] == expected).all() and (expected == "ash").sum() > (
        p.argmax(1) == 0
    ).sum()
    np.testing.assert_allclose(
        found["confidence"][expected == "ash"], p[expected == "ash", 0], atol=1e-3
    )

    run("export run --out model.zip --no-student")
    assert (ssl_graph.load("model.zip").predict(table) == expected).all()
    table.assign(tree=truth[60:]).to_csv("test.csv", index=False)
    run("evaluate model.zip test.csv --out scores.json")
    scores, is_ash = json.loads(Path("scores.json").read_text()), truth[60:] == "ash"
    ash = scores["classes"]["ash"]
    assert ash["recall"] == pytest.approx(100 * (expected[is_ash] == "ash").mean(), abs=0.05)
    assert ash["precision"] == pytest.approx(100 * is_ash[expected == "ash"].mean(), abs=0.05)
    assert scores["confused"][0]["taken_for"] == "ash" and ash["recall_low"] < ash["recall"]
    assert scores["error"] == pytest.approx(100 * (expected != truth[60:]).mean())


@pytest.mark.slow
def test_a_cost_holds_in_onnx():
    import onnxruntime

    blobs(known=60, spread=2.5)
    run("label a.csv --target tree --out run --cost ash=4")
    run("export run --out model.onnx")
    table = pd.read_csv("a.csv").drop(columns="tree")
    (p,) = onnxruntime.InferenceSession("model.onnx").run(None, {"x": table.to_numpy(np.float32)})
    model = ssl_graph.load("run")
    assert np.mean(np.array(model.classes)[p.argmax(axis=1)] == model.predict(table)) > 0.95
