"""Labeling from Python."""

import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_wine

import ssl_graph
from ssl_graph.commands.cli import main
from ssl_graph.labeling.store import LabelStore


@pytest.fixture
def wine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = load_wine(as_frame=True).frame
    frame["target"] = frame["target"].map(dict(enumerate("abc"))).where(frame.index % 10 == 0)
    frame.to_csv("wine.csv", index=False)
    return frame


def given(predictions):
    return predictions.query("source == 'given'").set_index("id")["label"].to_dict()


def test_the_session_returns_what_the_command_writes(wine):
    main(["label", "wine.csv", "--target", "target", "--out", "run"])
    fitted = ssl_graph.LabelingSession("wine.csv", target="target").fit()
    pd.testing.assert_frame_equal(fitted.predictions, pd.read_csv("run/predictions.csv"))
    assert fitted.questions["id"].tolist() == pd.read_csv("run/label_next.csv")["id"].tolist()
    assert {"format": 1, **fitted.assessment} == json.loads(Path("run/assessment.json").read_text())
    assert fitted.model.predict(wine).tolist() == ssl_graph.load("run").predict(wine).tolist()
    assert sorted(path.name for path in Path().iterdir()) == ["run", "wine.csv"]


@pytest.mark.slow
@pytest.mark.parametrize("index", [range(177, -1, -1), [f"cask {n}" for n in range(178)]])
def test_a_frames_index_names_its_rows_from_round_to_round(wine, index):
    frame = wine.drop(columns="target").set_axis(index)
    first, middle, last = frame.index[[0, 70, -1]]
    session = ssl_graph.LabelingSession(frame, "run")
    session.add_labels({first: "b", last: "c"})
    session.add_labels(pd.Series({first: "a"}))
    predictions = session.fit().predictions
    assert predictions["id"].tolist() == list(index)
    assert given(predictions) == {first: "a", last: "c"}

    later = ssl_graph.LabelingSession(frame.sample(frac=1, random_state=0), "run")
    later.add_labels(pd.DataFrame({"id": [middle], "label": ["b"]}))
    assert given(later.fit().predictions) == {first: "a", middle: "b", last: "c"}


def test_an_unknown_id_and_a_repeated_index_are_refused(wine):
    with pytest.raises(ValueError, match="does not have: '178'"):
        ssl_graph.LabelingSession(wine, target="target").add_labels({178: "a"})
    with pytest.raises(ValueError, match="reset_index"):
        ssl_graph.LabelingSession(pd.concat([wine, wine]), target="target")


def test_overlapping_rounds_lose_no_label(wine, monkeypatch):
    first, second = (ssl_graph.LabelingSession(wine, "run", target="target") for _ in range(2))
    first.add_labels({1: "a"})
    second.add_labels({2: "a"})
    take_in = LabelStore.take_in

    def while_reading_the_earlier_labels(*arguments):
        monkeypatch.setattr(LabelStore, "take_in", take_in)
        with pytest.raises(ValueError, match="in use"):
            second.fit()
        return take_in(*arguments)

    monkeypatch.setattr(LabelStore, "take_in", while_reading_the_earlier_labels)
    assert 2 not in given(first.fit().predictions)
    assert {1, 2} < given(second.fit().predictions).keys()
