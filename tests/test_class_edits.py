"""Renaming, merging and splitting classes, by command and from Python."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import files, read, refused, run
from examples import blobs
from workspaces import Page, labels_in, type_into

import ssl_graph
from ssl_graph import LabelingSession
from ssl_graph.labeling.givers import DATA, givers_of
from ssl_graph.labeling.history import history
from ssl_graph.page import changes
from ssl_graph.page.requests import ClassEdit, ClassSplit, Review

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
LABEL = "label a.csv --target tree --out run"


def lumped(known=90):
    """a.csv calls birch and cedar "tall". Returns the true classes, by id."""
    truth = pd.Series(blobs(known=known, spread=0.7), index=range(1, 301))
    table = pd.read_csv("a.csv")
    table.replace({"birch": "tall", "cedar": "tall"}).to_csv("a.csv", index=False)
    return truth


def assessment():
    return json.loads(Path("run/assessment.json").read_text())


def test_a_split_class_counts_for_neither_half_until_it_is_sorted(capsys):
    truth = lumped()
    tall = truth[:90][truth[:90] != "ash"]
    run(LABEL)
    run("split run TALL birch cedar")
    assert set(read("run/unsorted.csv")["id"]) == set(tall.index)
    assert assessment()["unsorted"] == len(tall) and "neither 'birch'" in capsys.readouterr().out

    first = tall.groupby(tall).head(3)
    type_into("unsorted.csv", first)
    run(LABEL)
    waiting, found = read("run/unsorted.csv")["id"], assessment()
    assert found["accuracy"] is None and found["unsorted"] == len(waiting) == len(tall) - 6
    assert {each["share"] for each in found["classes"].values()} == {None}
    assert labels_in("run") == dict(truth[:90].drop(waiting))
    assert list(truth[waiting]) == sorted(truth[waiting]), "those like the first half come first"
    assert not set(read("run/label_next.csv")["id"]) & set(waiting)
    run("export run --out model.zip")
    assert list(ssl_graph.load("model.zip").classes) == ["ash", "birch", "cedar"]

    type_into("unsorted.csv", {waiting[0]: "brich"})
    assert "'brich', which is no class" in refused(capsys, LABEL)
    type_into("unsorted.csv", truth[waiting])
    run(LABEL)
    assert labels_in("run") == dict(truth[:90]) and not Path("run/unsorted.csv").exists()
    assert assessment()["accuracy"] > 90 and assessment()["labels"] == 90
    assert all(25 < each["share"] < 42 for each in assessment()["classes"].values())


def test_random_answers_measure_the_model_again_once_they_are_sorted():
    truth = lumped(known=6)
    session = LabelingSession("a.csv", target="tree", questions=60)
    asked = truth[session.fit().questions["id"].astype(int)]
    session.add_labels(asked.replace({"birch": "tall", "cedar": "tall"}))
    before = session.fit().assessment
    unsorted = session.split("tall", "tall", "cedar").unsorted["id"].astype(int)
    session.add_labels(truth[unsorted].replace({"birch": "tall"}))
    after = session.fit()
    assert after.unsorted.empty and after.assessment["labels"] == before["labels"] >= 30
    assert list(after.model.classes) == ["ash", "cedar", "tall"]


def test_a_split_is_ended_by_a_revert_or_by_merging_its_halves():
    lumped()
    run(LABEL, "method=poisson")
    before = labels_in("run")
    run("split run tall birch cedar")
    number = history(Path("run")).query("origin == 'command'")["change"].iloc[-1]
    run(f"revert run --change {number}")
    run(LABEL)
    assert labels_in("run") == before

    run("split run tall birch cedar")
    run("rename run cedar yew")
    assert set(read("run/unsorted.csv")["given"]) == {"birch or yew"}
    type_into("unsorted.csv", {read("run/unsorted.csv")["id"][0]: "yew"})
    run("merge run yew birch")
    assert labels_in("run") == {row: name.replace("tall", "birch") for row, name in before.items()}


def test_an_edit_that_cannot_be_made_changes_nothing(capsys):
    lumped()
    pd.DataFrame({"label": ["ash"], "contains": ["1."]}).to_csv("rules.csv", index=False)
    run(LABEL, "--rules=rules.csv")
    before = files("run")
    for line, message in {
        "rename run oak elm": "no class “oak”, only ash, tall",
        "rename run ash Tall": "exists already",
        "merge run ash oak": "no class “oak”",
        "merge run ash ash": "into itself",
        "split run tall elm ELM": "different names",
        "split run tall elm skip": "is an answer",
        "split run ash elm oak": "has rules",
        "split nowhere ash elm oak": "is no folder",
    }.items():
        assert message in refused(capsys, line).replace("'", "")
    assert files("run") == before
    run("split run tall birch cedar")
    assert "First sort" in refused(capsys, "split run birch elm oak")
    Path("a.csv").rename("b.csv")
    assert "is not found at" in refused(capsys, "rename run ash elm")


def test_a_test_set_s_rows_of_a_split_class_are_no_errors():
    truth = lumped()
    table = pd.read_csv("a.csv")
    table.assign(tree=truth.replace({"birch": "tall", "cedar": "tall"}).to_numpy())[200:].to_csv(
        "test.csv", index=False
    )
    table[:200].to_csv("a.csv", index=False)
    session = LabelingSession("a.csv", target="tree", overrides=["dataset.test_path=test.csv"])
    session.add_labels(truth[session.split("tall", "birch", "cedar").unsorted["id"].astype(int)])
    found = session.fit().assessment
    assert found["labels"] == (truth[200:] == "ash").sum() and found["accuracy"] > 90


def test_splitting_a_tag_keeps_the_other_tags():
    generator = np.random.default_rng(0)
    has = generator.random((200, 3)) < 0.4
    table = pd.DataFrame((4 * has + generator.normal(size=has.shape)).round(3), columns=[*"abc"])
    names = np.array(["bill", "card", "cash"])
    lumps = [";".join({*np.array(["bill", "pay", "pay"])[row]}) or "none of these" for row in has]
    lumps[0], has[0] = "not:pay;?", False
    table.assign(tags=np.where(table.index < 60, lumps, "")).to_csv("a.csv", index=False)
    session = LabelingSession("a.csv", "run", target="tags", tags=True)
    halfway = session.split("pay", "card", "cash")
    rows = halfway.unsorted["id"].astype(int)
    assert sum(halfway.assessment["origins"].values()) == 60
    assert [*halfway.predictions["label"][rows - 1].str.contains("bill")] == [*has[rows - 1, 0]]
    assert set(rows - 1) == set(np.flatnonzero(has[:60, 1:].any(axis=1)))
    type_into("unsorted.csv", {row: ";".join(names[1:][has[row - 1, 1:]]) for row in rows})
    finished = session.fit()
    given = finished.predictions[1:60]
    assert set(given["source"]) == {"given"} and list(finished.model.classes) == list(names)
    found = [set(label.split(";")) - {"none of these", ""} for label in given["label"]]
    assert found == [set(names[row]) for row in has[1:60]]
    assert read("run/given_labels.csv")["label"][0] == "not:card;not:cash;?"


def test_a_team_s_labels_are_sorted_and_keep_their_givers():
    lumped(known=30)
    page = Page()
    own = str(1 + list(page.api.answers.labels.names).index("tall"))
    for who, name, label in ("ann", "50", "tall"), ("ann", "51", "tall"), ("ben", "51", "ash"):
        page.answer(who, name, label)

    def givers(name):
        return givers_of(page.api.row(name), page.api.answers.store)

    page.do("", changes.edit_class, ClassEdit, old="tall", name="high")
    assert (givers(own), givers("50")) == ([DATA], ["ann"])
    state = page.do("", changes.split_class, ClassSplit, name="high", halves=["birch", "cedar"])
    (split,) = state["splits"]
    assert [each["name"] for each in state["classes"]] == ["ash", "birch", "cedar"]

    settled = {"labels": {"51": split["name"]}, "disputes": ["51"]}
    assert page.do("", changes.review, Review, **settled)["splits"][0]["rows"] == split["rows"] + 1
    labels = dict.fromkeys([own, "50", "51"], "cedar")
    state = page.do(
        "", changes.review, Review, labels=labels, shown=dict.fromkeys(labels, split["name"])
    )
    assert state["labels"] == labels and not state["counts"]["disputed"]
    assert givers("50") == ["(owner)"]
    page.undo("")
    assert (givers(own), givers("50")) == ([DATA], ["ann"])
