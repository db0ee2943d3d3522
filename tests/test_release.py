"""What earlier releases stored and offered. Never regenerate a fixture: add new ones beside it."""

import inspect
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import files, read, refused, run
from sklearn.datasets import load_wine
from support import command, metrics, result, write_example

import ssl_graph
from ssl_graph.commands.cli import main
from ssl_graph.config.compose import compose_settings
from ssl_graph.data.digits import digits
from ssl_graph.labeling.history import history
from ssl_graph.migrate import upgraded_config, upgraded_result
from ssl_graph.runs.folder import flatten
from ssl_graph.settings.targets import CONFIG_DIR, own_targets

FIXTURES = Path(__file__).parent / "fixtures/format_1"
RELEASE = Path(__file__).parent / "fixtures/eb88ed9"
PAGE = Path(__file__).parent / "fixtures/0f14b6f-labels"
EXPECTED = json.loads((RELEASE / "expected.json").read_text())
INTERFACE = json.loads((RELEASE / "interface.json").read_text())


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Works in a copy of the release's runs, beside their data and the user's own code."""
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / "stored"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(Path.cwd())
    yield write_example(Path("extending.md"), Path())
    sys.modules.pop("mine", None)


def assert_predicts_as(name, folder):
    own_code = name == "own-code"
    model = ssl_graph.load(folder, pretrained="backbone", allow_custom_code=own_code)
    data = EXPECTED[name]["data"]
    assert model.classes == EXPECTED[name]["classes"]
    np.testing.assert_allclose(
        model.predict_proba(data), EXPECTED[name]["probabilities"], atol=2e-3
    )


@pytest.mark.parametrize("name", [name for name in EXPECTED if "pickle" not in name])
def test_a_finished_run_predicts_as_it_did(stored, name):
    assert_predicts_as(name, name)


@pytest.mark.parametrize("name", sorted(path.name[:-8] for path in RELEASE.glob("*-stopped")))
def test_a_stopped_run_resumes_to_the_same_end(stored, name):
    resumed = Path(f"{name}-stopped")
    assert command(f"resume={resumed}", f"allow_custom_code={name == 'own-code'}") == 0
    assert_predicts_as(name, resumed)
    assert result(resumed).keys() >= result(Path(name)).keys()
    for ours, theirs in zip(metrics(resumed), metrics(Path(name)), strict=True):
        for key in (key for key in theirs if key.startswith(("step", "loss", "ramp", "lr"))):
            assert float(ours[key]) == pytest.approx(float(theirs[key]), rel=1e-2, abs=1e-4), key


@pytest.mark.slow
@pytest.mark.parametrize("name", ["label-table", "label-photos"])
def test_a_label_folder_goes_into_its_third_round_with_every_typed_label(stored, name):
    typed = Path(name, "label_next.csv").read_bytes()
    line = EXPECTED[name]["next_round"].removesuffix(" --target grape")  # It is remembered.
    as_then = ["method=poisson", "method.class_shares=null"]
    main(
        [
            "label",
            *line.split(),
            "--out",
            name,
            *as_then,
            *["features.layers=null"] * ("photos" in name),
        ]
    )
    for file in ("given_labels.csv", "predictions.csv"):
        ours, theirs = pd.read_csv(f"{name}/{file}"), pd.read_csv(f"{name}-next-{file}")
        pd.testing.assert_frame_equal(ours[theirs.columns], theirs, atol=2e-3)
    assert Path(name, "round-2/label_next.csv").read_bytes() == typed
    columns = list(pd.read_csv(f"{name}-next-label_next.csv"))
    assert list(pd.read_csv(f"{name}/label_next.csv").drop(columns="reason")) == columns

    given = Path(name, "given_labels.csv").read_bytes()
    main(["label", *line.split(), "--out", name])  # With today's defaults.
    assert Path(name, "given_labels.csv").read_bytes() == given


@pytest.mark.parametrize("name", ["label-photos", "fixmatch", "gradients"])
def test_a_stored_run_becomes_one_file(stored, name):
    main(["export", name, "--out", "model.zip", "--pretrained", "backbone", "--no-student"])
    shutil.rmtree(name), shutil.rmtree("backbone")
    found = ssl_graph.load("model.zip").predict_proba(EXPECTED[name]["data"])
    np.testing.assert_allclose(found, EXPECTED[name]["probabilities"], atol=2e-3)


@pytest.mark.parametrize("name", ["label-photos", "."])
def test_stored_runs_get_a_report(stored, name):
    main(["report", name])
    page = Path(name, "report.html").read_text("utf-8")
    assert ("finished runs" if name == "." else "unlabeled/red-") in page
    assert "unreadable" not in page


@pytest.mark.slow
def test_the_released_example_of_extending_runs_and_learns(stored):
    assert command(*stored, "logger=csv", "hydra.run.dir=run") == 0
    assert result(Path("run"))["test_error"] < 20
    assert float(metrics(Path("run"))[-1]["accuracy/graph"]) > 80


@pytest.mark.parametrize("target", INTERFACE["targets"])
def test_a_released_target_is_still_ours(target):
    assert upgraded_config({"part": {"_target_": target}})["part"]["_target_"] in own_targets()


def test_a_config_of_today_that_omits_a_key_keeps_today_s_default():
    config = compose_settings(["dataset=custom", "dataset.path=.", "~dataset.scaling"]).as_config()
    assert upgraded_config(config) == config
    del config["config_version"]
    assert upgraded_config(config)["dataset"]["scaling"] == "columns"


def test_a_stored_encoder_keeps_doing_what_it_did():
    def upgraded(kind, **values):
        result = {"config": {}, "inputs": {"kind": kind, "values": values}}
        return upgraded_result(result)["inputs"]

    plain = {"strips_html": False, "is_anonymous": False}
    assert upgraded("text")["values"] == upgraded("tokens")["values"] == plain
    assert upgraded("text", strips_html=True)["values"]["strips_html"]
    guessed = {"kind": "guessed_embeddings", "values": {"layers": 0}}
    assert upgraded("embeddings") == guessed != upgraded("embeddings", layers=0)
    table = upgraded("table", text={}, files={"kind": "embeddings", "values": {"layers": None}})
    assert table["values"] == {"is_anonymous": False, "text": plain, "files": guessed}


def test_released_names_keep_their_arguments():
    for name, arguments in INTERFACE["names"].items():
        now = list(inspect.signature(getattr(ssl_graph, name)).parameters)
        assert name in ssl_graph.__all__ and now[: len(arguments)] == arguments


def test_released_choices_remain():
    for choice in INTERFACE["choices"]:
        assert (CONFIG_DIR / f"{choice.replace('=', '/')}.yaml").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("choice", "keys"), INTERFACE["further_keys"].items(), ids=lambda x: x[:30]
)
def test_released_choices_keep_their_keys(choice, keys):
    settings = compose_settings([choice, *["dataset.path=."] * (choice == "dataset=custom")])
    config = settings.as_config()  # A key that was null may now hold a section.
    assert flatten(config).keys() | config.keys() >= {*INTERFACE["keys"], *keys.split()}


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


@pytest.fixture
def killed_page(tmp_path, monkeypatch):
    """A folder whose page was killed, with answers typed into label_next.csv since."""
    monkeypatch.chdir(shutil.copytree(PAGE, tmp_path / "stored"))
    return json.loads(Path("expected.json").read_text())


def test_a_folder_of_the_page_keeps_every_label_reason_and_class(killed_page):
    old, told = files("run"), history(Path("run"))
    assert len(told.query("id != ''")) == len(read("run/given_labels.csv")) and files("run") == old
    for _ in range(2):
        run("label trees.csv --labels labels.csv --out run method=poisson")
        theirs = read("next-given_labels.csv")
        pd.testing.assert_frame_equal(read("run/given_labels.csv")[theirs.columns], theirs)
        # One row's answer is "none of these", which that release did not learn.
        ours, theirs = read("run/predictions.csv"), read("next-predictions.csv")
        columns = ["id", "label", "source"]
        is_alike = (ours[columns] == theirs[columns]).all(axis=1)
        assert is_alike[theirs["source"] == "given"].all() and is_alike.mean() > 0.95
    theirs, ours = (json.loads(Path(f"{p}assessment.json").read_text()) for p in ("next-", "run/"))
    assert theirs["low"] < ours["accuracy"] < theirs["high"]  # The estimate itself has changed.
    for key in ("labels", "basis", "skipped"):
        assert ours[key] == theirs[key]
    asked = history(Path("run")).query("question != ''")
    assert dict(zip(asked["id"], asked["question"], strict=True)) == killed_page["reasons"]
    for name in ("given_labels.csv", "asked.json", "classes.json", "label_next.csv"):
        assert Path("run/round-1", name).read_bytes() == old[Path("run", name)]


def test_a_refused_round_leaves_an_old_folder_as_it_was(killed_page, capsys):
    before = files("run")
    assert "class_shares" in refused(capsys, "label trees.csv --out run method.class_shares=[1,2]")
    assert files("run") == before


def test_options_are_found_after_a_kill_of_the_release(killed_page):
    Path("run/round-1").mkdir()
    for name in ("result.json", "config.json"):
        Path("run", name).rename(f"run/round-1/{name}")
    run("label trees.csv --out run")
    assert ssl_graph.load("run").classes == ["birch", "cedar", "none of these", "yew"]


@pytest.mark.parametrize("name", ["run", "model.zip"])
def test_a_model_of_the_second_release_predicts_as_it_did(killed_page, name):
    rows = read("trees.csv")[:5].drop(columns="tree")
    found = ssl_graph.load(name).predict_proba(rows)
    np.testing.assert_allclose(found, killed_page[name], atol=1e-4)


@pytest.mark.slow
def test_the_page_shows_the_stored_labels_as_it_did(killed_page, serve):
    Path("run/label_next.csv").unlink()
    server = serve("trees.csv", "--labels", "labels.csv")
    server.wait_for("Ready")
    then, now = killed_page["routes"]["state"], server.get("state")
    assert now["labeled"] - now["counts"]["none of these"] == then["labeled"]
    assert [c["name"] for c in now["classes"]] == [c["name"] for c in then["classes"]]
    for row in killed_page["routes"]["rows?list=answers"]["rows"]:
        assert server.get(f"row?id={row['id']}")["label"] == row["label"]
