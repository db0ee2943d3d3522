"""Several tags for a row: reading them, learning them, and the whole loop."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import read, refused, run
from sklearn.base import clone
from sklearn.metrics import f1_score
from workspaces import labels_in, opened, type_into

import ssl_graph
from ssl_graph import LabelingSession, TagClassifier
from ssl_graph.errors import InputError
from ssl_graph.labeling.class_edits import ClassEdits
from ssl_graph.labeling.reasons import Question
from ssl_graph.reading.tags.cells import tag_labels
from ssl_graph.tasks.tags.scores import counted_scores

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
NONE, TAGS = "none of these", ["bill", "login", "refund"]


def tagged(rows=240, seed=0):
    generator = np.random.default_rng(seed)
    has = generator.random((rows, 3)) < 0.4
    x = np.c_[4 * has, np.zeros(rows)] + generator.normal(0, 0.8, (rows, 4))
    labels = [";".join(np.array(TAGS)[row]) or NONE for row in has]
    return pd.DataFrame(x.round(3), columns=[*"abcd"]), has.astype(int), np.array(labels, object)


def write(known=40):
    table, has, labels = tagged()
    table.assign(tags=np.where(table.index < known, labels, "")).to_csv("a.csv", index=False)
    return has, labels


def matrix(labels):
    return pd.Series(labels).str.get_dummies(";").reindex(columns=TAGS, fill_value=0).to_numpy()


@pytest.mark.parametrize(
    "both",
    [
        *("bill;login", "login ; bill;", "bill, login", "bill|login", "bill#login", "bill login"),
        *('["bill", "login"]', "['login', 'bill']", "[bill, login]", "('bill', 'login')"),
        *(
            "#bill #login",
            "{bill,login}",
            "bill；login",
            "bill\nlogin",
            '{"choices": ["bill", "login"]}',
        ),
    ],
)
def test_every_way_of_joining_gives_the_same_tags(both):
    found = tag_labels([both, "bill", "", "None of these", "login"], "here")
    assert found == ["bill;login", "bill", "", NONE, "login"]


def test_names_keep_their_spaces_and_signs():
    assert tag_labels(["lost card;C#", "top up", "C#"], "here") == ["C#;lost card", "top up", "C#"]
    assert tag_labels(["lost card", "top up"], "here") == ["lost card", "top up"]
    names = ["credit card", "card", "late delivery"]
    assert tag_labels(names, "here") == names
    with pytest.raises(InputError, match="one tag or several"):
        tag_labels(["a;b", "a, c"], "here")


@pytest.mark.slow
@pytest.mark.parametrize("form", ["columns", "lines", "cells"])
def test_label_files_of_every_form_give_the_same_labels(form):
    (_, labels), ids = write(known=0), np.arange(1, 31)
    cells = pd.DataFrame({"id": ids, "label": labels[:30]})
    tables = {
        "cells": cells.assign(label=cells["label"].str.replace(";", "|")),
        "lines": cells.assign(label=cells["label"].str.split(";")).explode("label"),
        "columns": pd.DataFrame(matrix(labels[:30]), columns=TAGS).assign(id=ids),
    }
    tables[form].to_csv("labels.csv", index=False)
    run("label a.csv --tags --target tags --labels labels.csv --out run")
    assert labels_in("run") == dict(zip(ids, labels[:30], strict=True))


def test_the_data_may_have_a_column_for_each_tag():
    table, has, labels = tagged()
    flags = pd.DataFrame(has, columns=TAGS).head(40)
    table.join(flags).to_csv("a.csv", index=False)
    run("label a.csv --tags --target bill,login,refund --out run")
    assert list(labels_in("run").values()) == list(labels[:40])


def test_tags_without_the_flag_get_a_message_that_names_it(capsys):
    write()
    run("label a.csv --target tags --out run --dry-run")
    assert "--tags" in "".join(capsys.readouterr())


@pytest.mark.parametrize("method", ["poisson", "ict"])
def test_a_method_that_cannot_learn_tags_refuses(method, capsys):
    write()
    line = f"label a.csv --tags --target tags --out run method={method}"
    assert "cannot learn tags" in refused(capsys, line)


def test_the_whole_loop(capsys):
    has, labels = write()
    run("label a.csv --tags --target tags --out run")
    asked = read("run/label_next.csv")["id"]
    type_into("label_next.csv", {row: labels[row - 1].replace(";", "; ") for row in asked})
    run("label a.csv --out run")
    table, told = read("run/predictions.csv"), json.loads(Path("run/assessment.json").read_text())
    is_given = table["source"] == "given"
    assert is_given.sum() == 40 + len(asked)
    assert list(table["label"][is_given]) == list(labels[is_given])
    truth = 100 * f1_score(has[~is_given], matrix(table["label"])[~is_given], average="micro")
    assert truth > 93 and told["micro_f1_low"] <= truth <= told["micro_f1_high"]
    assert set(told["classes"]) == set(TAGS) and told["classes"]["bill"]["recall"] > 80

    new, new_has, new_labels = tagged(60, seed=1)
    new.assign(tags=new_labels).to_csv("new.csv", index=False)
    run("export run --out model.zip")
    run("predict model.zip new.csv --out new_tags.csv")
    predicted = read("new_tags.csv")["label"]
    assert list(ssl_graph.load("run").predict(new)) == list(predicted)
    run("evaluate run new.csv --out scores.json")
    scores = json.loads(Path("scores.json").read_text())
    for kind in "micro", "macro":
        expected = 100 * f1_score(new_has, matrix(predicted), average=kind)
        assert scores[f"{kind}_f1"] == pytest.approx(expected, abs=0.06)
    run("report run")
    assert "Macro" in Path("run/report.html").read_text()


def test_a_wrong_tag_is_doubted():
    table, _, labels = tagged()
    row = labels.tolist().index("bill")
    labels[row] = "bill;login"
    session = LabelingSession(table, tags=True)
    session.add_labels(pd.Series(labels[:100]))
    first = session.fit().doubtful_labels.iloc[0]
    assert first["id"] == row and first["suggestion"] == "not:login;?"


def test_unknown_is_not_no():
    write(known=0)
    answers = opened(
        "a.csv",
        {1: "bill", 2: "login;?", 3: "not:bill", 4: NONE},
        overrides=(),
        tags=True,
        target_column="tags",
    )
    answers.give({4: "refund"}, Question("typical"))
    assert answers.labels.has(TAGS)[:6].tolist() == [
        *([1, 0, -1], [-1, 1, -1], [0, -1, -1], [0, 0, -1], [0, 0, 1], [-1, -1, -1])
    ]
    answers.give({0: "refund;?", 1: "not:bill;?"})
    assert answers.labels.has(TAGS)[:2].tolist() == [[1, 0, 1], [0, 1, -1]]
    before = answers.labels.has(TAGS)
    again = opened("a.csv", overrides=())
    assert (again.labels.has(TAGS) == before).all()


def test_a_tag_that_joins_the_data_later_is_unknown_on_its_earlier_rows():
    table = tagged()[0].assign(tags=["bill", "login", NONE] + [""] * 237)
    for late in "", "refund":
        table.loc[3:4, "tags"] = late, late and "bill"
        table.to_csv("a.csv", index=False)
        answers = opened("a.csv", overrides=(), tags=True, target_column="tags")
    assert answers.labels.has(["refund"])[:5, 0].tolist() == [-1, -1, -1, 1, 0]


def test_merging_two_tags_invents_no_answer():
    write(known=0)
    given = {1: "not:bill", 2: "not:bill;not:login", 3: "refund;bill;login"}
    answers = opened("a.csv", given, overrides=(), tags=True, target_column="tags")
    ClassEdits(answers).move("bill", "login")
    assert answers.labels.has(["login"])[:3, 0].tolist() == [-1, 0, 1]


def test_a_file_in_the_folders_of_two_tags_has_both(photos):
    shutil.copy("photos/daisy/daisy-0.jpg", "photos/roses/copy.jpg")
    run("label photos --tags --out run features=pca")
    found = read("run/predictions.csv").set_index("id")["label"]
    assert found["daisy/daisy-0.jpg"] == found["roses/copy.jpg"] == "daisy;roses"


def test_a_tag_is_renamed_within_every_set_and_that_is_undone():
    _, labels = write()
    answers = opened("a.csv", overrides=(), tags=True, target_column="tags")
    before = answers.labels.has(TAGS)
    ClassEdits(answers).move("bill", "payment")
    assert (answers.labels.has(["payment", *TAGS[1:]]) == before).all()
    answers.undo()
    assert list(answers.labels.names[:40]) == list(labels[:40])


@pytest.mark.slow
def test_rules_vote_for_a_tag_without_an_example():
    words, generator = np.array(["invoice", "password", "money"]), np.random.default_rng(0)
    has = generator.random((200, 3)) < 0.4
    texts = [f"my {' and '.join(words[row])} is not right, case {i}" for i, row in enumerate(has)]
    rules = pd.DataFrame({"label": TAGS, "contains": words})
    options = {"tags": True, "rules": rules, "overrides": ["features=raw"]}
    found = LabelingSession(pd.DataFrame({"text": texts}), **options).fit()
    assert f1_score(has, matrix(found.predictions["label"]), average="micro") > 0.95
    assert found.assessment["micro_f1"] is None


def test_confirming_a_tag_on_many_rows_does_not_give_it_to_all():
    table, has, _ = tagged()
    given = np.where((has == 1) & (np.arange(len(has)) < 60)[:, None], 1, -1)
    assert TagClassifier(random_state=0).fit(table, given).score(table, has) > 0.8


def test_the_estimator_learns_from_scattered_cells():
    table, has, _ = tagged()
    given = np.where(np.random.default_rng(1).random(has.shape) < 0.15, has, -1)
    model = clone(TagClassifier(random_state=0)).fit(table, given)
    assert (model.transduction_ == given)[given >= 0].all()
    assert model.score(table, has) == pytest.approx(
        f1_score(has, model.predict(table), average="micro")
    )
    assert model.score(table, has) > 0.9
    with pytest.raises(ValueError, match="only 1, 0 and -1"):
        model.fit(table, 2 * has)


def test_scores_take_each_tag_s_known_cells_for_all_of_its_cells():
    truth, chosen = np.array([[1, -1], [0, 1], [1, 1]]), np.array([[1, 1], [1, 1], [0, 1]], bool)
    assert counted_scores(truth, chosen, ["a", "b"])["micro_f1"] == 100 * 8 / 10


def test_moods_of_real_music(real_data):
    frame = pd.read_csv(real_data("tags") / "tags/emotions.csv")
    has, x = frame.pop("tags").str.get_dummies(";").to_numpy(), frame.to_numpy()
    given = np.where(np.random.default_rng(100).random((len(x), 1)) < 0.17, has, -1)
    assert TagClassifier(random_state=0).fit(x, given).score(x, np.where(given < 0, has, -1)) > 0.64


def test_the_task_that_is_stated_last_wins_and_two_at_once_are_refused(capsys, without_reports):
    x = np.random.default_rng(0).normal(size=(40, 2))
    labels = ["a;b", "a", "b"] * 4 + [""] * 28
    pd.DataFrame({"u": x[:, 0], "v": x[:, 1], "y": labels}).to_csv("t.csv", index=False)
    line = "label t.csv --target y --out run"
    assert "contradicts" in refused(capsys, f"{line} --tags dataset.task=one_class")
    for stated, has_tags in ("dataset.task=tags", True), ("", True), ("--no-tags", False):
        run(f"{line} {stated}")
        assert (ssl_graph.load("run").thresholds is not None) == has_tags
