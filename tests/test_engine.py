"""The page and the command run one engine."""

import io
import json
import signal
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import files, read, run
from examples import blobs
from server import saved
from support import finish, quick_for, wait_until
from workspaces import AtOnce, opened, type_into

import ssl_graph
from ssl_graph.errors import InputError
from ssl_graph.labeling import engine
from ssl_graph.labeling.class_edits import ClassEdits
from ssl_graph.labeling.live import Background
from ssl_graph.labeling.workspace import Workspace
from ssl_graph.page import changes
from ssl_graph.page.api import Api
from ssl_graph.page.requests import Answer, ClassEdit
from ssl_graph.runs.rounds import LabelFolder
from ssl_graph.tasks.verdict import verdict

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
TEST_SET = "dataset.test_path=test.csv"
RECIPES = [
    "method=auto",
    f"method=poisson {TEST_SET}",
    f"method=auto {TEST_SET} method.class_shares=[0.2,0.3,0.5]",
    "method=poisson",
    "method=auto method.estimators=[{_target_:sklearn.naive_bayes.GaussianNB}]",
    "method=logsumexp features=pca features.components=3",
]


@pytest.fixture
def truth():
    truth = blobs(known=12)
    table, noise = pd.read_csv("a.csv"), np.random.default_rng(0).normal(0, 2, (300, 4))
    table[list("abcd")] += noise  # So that another model would give other figures.
    table.to_csv("a.csv", index=False)
    table.assign(tree=truth)[250:].to_csv("test.csv", index=False)
    return truth


def workspace(*overrides):
    made = Workspace("a.csv", LabelFolder("run"), overrides, None, None, {"target_column": "tree"})
    made.round()
    return made


def answer(api, truth, label=None):
    name = api.state()["question"]["id"]
    asked = Answer(instance=api.instance, id=name, label=label or truth[int(name) - 1])
    return changes.made(changes.answer, api, asked, "")


@pytest.mark.parametrize("recipe", quick_for(RECIPES[:1], RECIPES))
def test_the_page_gives_the_command_s_predictions_assessment_and_model(truth, recipe, capsys):
    fits = AtOnce()
    api = Api(workspace(*recipe.split()), Background(fits, pause=0))
    for start in range(0, 40, 10):
        with fits.holding():
            for turn in range(start, start + 10):
                answer(api, truth, {5: "skip", 6: "none of these"}.get(turn))
    renaming = ClassEdit(instance=api.instance, name="Yew", old="cedar")
    changes.made(changes.edit_class, api, renaming, "")
    predictions, model = api.predictions(), api.model()
    shown, whole = api.state()["assessment"], api.live.fit.assessment
    api.mirror.stop(), api.live.stop()

    run(f"label a.csv --out run {recipe}")
    assessment = json.loads(Path("run/assessment.json").read_text())
    assert predictions == Path("run/predictions.csv").read_bytes()
    assert {"format": 1, **whole.as_json()} == assessment and shown["words"] == verdict(whole)
    assert 40 < shown["accuracy"] < 100
    assert ("test rows" in assessment["basis"]) == ("test" in recipe)
    Path("model.zip").write_bytes(model)
    run("export run --out ours.zip")
    theirs, ours = ssl_graph.load("model.zip"), ssl_graph.load("ours.zip")
    np.testing.assert_array_equal(theirs.predict_proba("a.csv"), ours.predict_proba("a.csv"))
    np.testing.assert_array_equal(theirs.familiarity("a.csv"), ours.familiarity("a.csv"))


def test_fits_follow_each_answer_and_recover_from_a_failure(truth, monkeypatch):
    api = Api(workspace("method=poisson"), Background(AtOnce(), pause=0))
    api.mirror.stop()
    with monkeypatch.context() as patch:
        patch.setattr(engine, "fit", lambda *_: 1 / 0)
        assert "division by zero" in answer(api, truth)["problem"] and len(saved()) == 1
        with pytest.raises(InputError, match="could not be fitted"):
            api.predictions()
    for version in 3, 4:
        state = answer(api, truth)
        assert (state["fitted"], state["learning"], state["problem"]) == (version, False, "")


def test_the_engine_touches_no_file_and_an_earlier_fit_changes_nothing(truth, monkeypatch):
    monkeypatch.setattr("ssl_graph.estimators.folds.MAX_UNLABELED", 100)
    made = workspace()
    corpus, labels = made.fit.corpus, made.fit.labels.copy()
    labels.names[100:130] = truth[100:130]
    before = files(".")
    afresh = engine.fit(corpus, labels, made.task, made.settings)
    quick = engine.fit(corpus, labels, made.task, made.settings, made.fit, is_quick=True)
    later = engine.fit(corpus, labels, made.task, made.settings, quick)
    assert files(".") == before and later.assessment == afresh.assessment
    pd.testing.assert_frame_equal(later.table(), afresh.table())
    kept = quick.model.trained.findings.weights
    assert kept == pytest.approx(made.fit.model.trained.findings.weights)


@pytest.mark.slow
def test_files_and_the_page_follow_each_other_and_a_closed_terminal_ends_the_round(truth, serve):
    as_in_a_terminal = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # Even under nohup.
    server = serve("a.csv", "--target", "tree", preexec_fn=as_in_a_terminal)
    server.wait_for("Ready")
    server.post("answer", id="50", label="birch")
    wait_until(lambda: len(read("run/given_labels.csv")), server.process)
    type_into("given_labels.csv", {50: "elm", 51: "ash"})
    wait_until(lambda: saved() == {"50": "elm", "51": "ash"}, server.process)
    server.post("review", labels={"51": "cedar"}, shown={"51": "ash"})
    assert read(io.BytesIO(server.get("predictions")))["label"][49:51].tolist() == ["elm", "cedar"]
    server.get("model")
    server.process.send_signal(signal.SIGHUP)
    said = finish(server.process)
    assert said.count("Accuracy") == 1 and "ssl-graph-" not in said  # Only the last round speaks.
    assert read("run/predictions.csv")["label"][49:51].tolist() == ["elm", "cedar"]


def test_the_data_s_labels_stay_the_data_s_under_a_new_name(without_reports):
    pd.DataFrame({"x": np.sin(range(30)), "y": ["a", "b"] * 3 + [""] * 24}).to_csv(
        "t.csv", index=False
    )
    ClassEdits(opened("t.csv", {7: "a"}, target_column="y")).move("a", "c")
    opened("t.csv")
    origins = json.loads(Path("run/assessment.json").read_text())["origins"]
    assert (origins["the data itself"], origins["label files"]) == (6, 1)
