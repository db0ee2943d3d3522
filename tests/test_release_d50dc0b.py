"""What the release d50dc0b stored: records of a team, their exports, runs and a checkpoint."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from commands import read, run
from support import command, fitted

import ssl_graph

STORED = Path(__file__).parent / "fixtures/d50dc0b"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


def assert_predicts_as(name, folder):
    model = ssl_graph.load(folder, pretrained=None if name.endswith(".zip") else "encoder")
    assert model.classes == EXPECTED[name]["classes"]
    found = model.predict_proba("new.csv")
    np.testing.assert_allclose(found, EXPECTED[name]["probabilities"], atol=0.02)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_predicts_as_it_did(name):
    assert_predicts_as(name, name)


@pytest.mark.parametrize("name", ["team", "tags"])
def test_an_onnx_file_names_the_classes_of_its_run(name):
    session = pytest.importorskip("onnxruntime").InferenceSession(f"{name}.onnx")
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["classes"]) == ssl_graph.load(name, pretrained="encoder").classes


@pytest.mark.slow
@pytest.mark.parametrize(("name", "data"), [("team", "tickets.csv"), ("tags", "tagged.csv")])
def test_a_record_goes_on_with_every_label_opinion_vote_and_line_of_history(name, data):
    run(f"label {data} --out {name} features.model=encoder")
    ours, theirs = (read(p / name / "disputes.csv") for p in (Path(), STORED))
    pd.testing.assert_frame_equal(*(each[["id", "disputed answers"]] for each in (ours, theirs)))
    disputed = set(theirs["id"])
    ours, theirs = (
        dict(read(p / name / "given_labels.csv")[["id", "label"]].to_numpy())
        for p in (Path(), STORED)
    )
    # A disputed row now has the tags on which nobody differs.
    assert ours.keys() - theirs.keys() == (disputed if name == "tags" else set())
    assert theirs.items() <= ours.items()

    ours, theirs = (
        json.loads((p / name / "assessment.json").read_text()) for p in (Path(), STORED)
    )
    if name == "tags":  # Their agreement now goes tag by tag.
        del ours["team"]["alpha"], theirs["team"]["alpha"]
    assert ours["team"] == theirs["team"]
    assert [each["name"] for each in ours["voters"]] == [each["name"] for each in theirs["voters"]]

    run(f"history {name} --out history.csv")
    ours, theirs = (pd.read_csv(file, dtype=str) for file in ("history.csv", f"{name}-history.csv"))
    pd.testing.assert_frame_equal(ours[: len(theirs)][theirs.columns], theirs)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["table", "freematch"])
def test_a_stopped_run_on_text_and_dates_resumes_to_the_same_end(name):
    assert command(f"resume={name}-stopped") == 0
    assert_predicts_as(name, f"{name}-stopped")


def test_repeating_a_stopped_runs_command_resumes_it(capsys):
    assert command(*EXPECTED["table"]["command"].split(), "hydra.run.dir=table-stopped") == 0
    assert "resuming after 5" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_lightning_checkpoint_continues_to_the_same_weights():
    stored = json.loads(Path("lightning.json").read_text())
    built, _ = ssl_graph.build(stored["recipe"])
    fitted(built, "lightning.ckpt", **stored["trainer"])
    ours, theirs = dict(built.objective.state_dict()), torch.load("lightning-end.pt")
    torch.testing.assert_close(ours, theirs, atol=2e-3, rtol=0)
