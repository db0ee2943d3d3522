"""Duplicates and groups: how they are found, asked about and measured."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import read, refused, run
from examples import tickets

import ssl_graph
from ssl_graph.data.dataset import Part
from ssl_graph.estimators.folds import stratified_folds
from ssl_graph.labeling.duplicates import duplicate_sets

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")


def parts(noise, known=120):
    """Five readings of each of 100 parts, whose class only the part itself tells."""
    generator = np.random.default_rng(0)
    part = generator.permutation(np.arange(500) % 100)
    x = generator.normal(size=(100, 12))[part] + noise * generator.normal(size=(500, 12))
    truth = np.array(["good", "bad"])[generator.integers(2, size=100)][part]
    table = pd.DataFrame(x).add_prefix("x").assign(part=[f"P{n}" for n in part])
    return table.assign(y=np.where(np.arange(500) < known, truth, "")), truth


def told():
    return json.loads(Path("run/assessment.json").read_text())


def holds(figures, truth):
    return figures["low"] <= truth <= figures["high"]


def accuracy_of(truth):
    rows = read("run/predictions.csv")
    return 100 * (rows["label"] == truth)[rows["source"] == "predicted"].mean()


def test_folds_keep_groups_whole_and_share_each_class_evenly_without_any():
    labels, groups = np.resize([0, 1, 2, -1], 80), np.arange(80) // 8
    folds = stratified_folds(labels, groups, 0)
    assert len(set(zip(groups[folds.labeled], folds.places[:60], strict=True))) == 10
    assert folds.labeled.tolist() == [*np.flatnonzero(labels >= 0)]
    plain = stratified_folds(labels, np.arange(80), 0)
    assert set(np.bincount(3 * plain.places[:60] + labels[plain.labeled])) == {4}
    assert not stratified_folds(labels % 2, labels % 2, 0)  # Each class is one group.


def test_near_copies_are_listed_and_do_not_flatter(capsys):
    table, truth = parts(noise=0.01)
    table.drop(columns="part").to_csv("t.csv", index=False)
    run("label t.csv --target y --out run")
    sets = read("run/duplicates.csv")
    assert (
        table["part"][sets["id"] - 1].groupby(sets["set"].to_numpy()).nunique().tolist()
        == [1] * 100
    )
    assert holds(told(), accuracy_of(truth)) and told()["new_groups"] is None
    assert (
        told()["accuracy"] > 75 and "On new data the accuracy is unknown" in capsys.readouterr().out
    )
    rows = read("run/predictions.csv").assign(truth=truth).query("source == 'predicted'")
    right = 100 * (rows["label"] == rows["truth"])
    for figure, by in ("precision", "label"), ("recall", "truth"):
        for name, value in right.groupby(rows[by]).mean().items():
            own = told()["classes"][name]
            assert 65 < own[f"{figure}_low"] <= value <= own[f"{figure}_high"]
    balanced = right.groupby(rows["truth"]).mean().mean()
    assert 65 < told()["balanced_low"] <= balanced <= told()["balanced_high"]
    asked = table["part"][read("run/label_next.csv")["id"] - 1]
    assert asked.is_unique and set(asked).isdisjoint(table["part"][:120])


@pytest.mark.slow
@pytest.mark.parametrize("where", ["table", "label file"])
def test_stated_groups_give_the_accuracy_on_new_ones_and_carry_over(where):
    table, truth = parts(noise=0.4)
    if where == "table":
        table.to_csv("t.csv", index=False)
        run("label t.csv --target y --group part --out run")
    else:
        table.drop(columns=["part", "y"]).to_csv("t.csv", index=False)
        lines = {"id": range(1, 501), "label": table["y"], "part": table["part"]}
        pd.DataFrame(lines).to_csv("l.csv", index=False)
        run("label t.csv --labels l.csv --group part --out run")
    run("label t.csv --out run")
    assert holds(told(), accuracy_of(truth)) and holds(told()["new_groups"], 50)
    assert told()["accuracy"] > told()["new_groups"]["high"] and told()["groups"]["all"] == 100
    assert "part" not in ssl_graph.load("run").encoder.column_names
    assert table["part"][read("run/label_next.csv")["id"] - 1].nunique() >= 18
    run("label t.csv --out run --group none")
    assert "groups" not in told()


def test_groups_come_from_the_files_paths(photos, capsys):
    line = "label photos --out run features=pca --group-from"
    run(line, r"[a-z]-(\d+)\.jpg")
    assert told()["groups"] == {"all": 14, "labeled": 2}
    assert "matches no path" in refused(capsys, line, r"_(\d+)")
    assert "no regular expression" in refused(capsys, line, "(")
    assert "no label file has" in refused(capsys, f"{line} none --group patient --dry-run")


def test_one_text_is_asked_about_once():
    table = tickets(200).assign(topic=lambda t: t["topic"].where(t.index < 6))
    table.loc[100:, "message"] = "Thank you for your help"
    for _ in range(2):
        fitted = ssl_graph.LabelingSession(table, target="topic", overrides=["features=raw"]).fit()
        assert (fitted.questions["message"] == "Thank you for your help").sum() <= 1
        table["topic"] = None


def test_rows_of_a_few_coarse_columns_are_no_duplicates():
    x = np.random.default_rng(0).integers(3, size=(500, 4)).astype(np.float32)
    found = duplicate_sets(
        x, [Part("columns", "columns", [(0, 4)], list("abcd"))], np.ones(500, bool)
    )
    assert found.tolist() == list(range(500))


@pytest.mark.slow
def test_a_label_s_help_to_its_own_group_is_allowed_for():
    table, truth = parts(noise=0.3, known=6)
    session = ssl_graph.LabelingSession(table, target="y", group="part", questions=50)
    for _ in range(2):
        asked = session.fit().questions["id"]
        session.add_labels(dict(zip(asked, truth[asked], strict=True)))
    rows = (fitted := session.fit()).predictions
    assert holds(
        fitted.assessment, 100 * (rows["label"] == truth)[rows["source"] == "predicted"].mean()
    )


def test_the_figures_agree_when_only_copies_are_left():
    table, truth = parts(noise=0.01, known=460)
    table.drop(columns="part").to_csv("t.csv", index=False)
    run("label t.csv --target y --out run")
    commonest = told()["commonest"]
    assert commonest["accuracy"] == pytest.approx(100 * np.mean(truth[460:] == commonest["class"]))
    assert told()["accuracy"] == pytest.approx(accuracy_of(truth))
    assert {each["precision"] for each in told()["classes"].values()} == {None}


def test_duplicates_with_different_labels_are_named():
    table = tickets(60).assign(topic=lambda t: t["topic"].where(t.index < 9))
    table.loc[50] = table["message"][0], "refund"
    fitted = ssl_graph.LabelingSession(table, target="topic", overrides=["features=raw"]).fit()
    assert "different labels: '0 and 50'" in fitted.assessment["warnings"][0]
