"""Typed labels stay with their rows from one round of `label` to the next."""

from pathlib import Path

import pandas as pd
import pytest

from ssl_graph.commands.cli import main

TABLE = "x,kind\n0.1,a\n0.2,\n0.2,\n5.1,b\n5.2,\n5.3,\n"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(TABLE)


def label(answers=None, target=("--target", "kind")):
    """The given labels after one more round, by id."""
    files = []
    if answers:
        Path("answers.csv").write_text(answers)
        files = ["--labels", "answers.csv"]
    main(["label", "t.csv", "--out", "run", *target, *files])
    table = pd.read_csv("run/predictions.csv", dtype={"label": str}, index_col="id")
    return table.query("source == 'given'")["label"].to_dict()


def test_copies_of_a_row_each_keep_their_label_after_sorting():
    label("id,label\n2,a\n3,b\n")
    pd.read_csv("t.csv")[::-1].to_csv("t.csv", index=False)
    assert label() == {3: "b", 4: "a", 5: "b", 6: "a"}


def test_a_typed_minus_one_stays_a_class_when_another_joins():
    Path("t.csv").write_text("x\n0.1\n0.2\n5.1\n9.5\n")
    label("id,label\n1,-1\n3,1\n", target=())
    assert label("id,label\n4,0\n", target=()) == {1: "-1", 3: "1", 4: "0"}


def test_the_target_s_name_comes_before_class_and_na_is_reported(capsys):
    assert label("id,class,kind\n2,first,a\n5,second,NA\n") == {1: "a", 2: "a", 4: "b"}
    assert "read 'NA' as unlabeled" in capsys.readouterr().out


def test_a_deleted_row_s_label_does_not_pass_to_the_next(capsys):
    label("id,label\n5,b\n")
    Path("t.csv").write_text(TABLE.replace("5.2,\n", ""))
    assert label() == {1: "a", 4: "b"}
    assert "1 labeled row(s) are gone" in capsys.readouterr().out


def test_answers_saved_in_another_format_are_pointed_out(capsys):
    label()
    pd.read_csv("run/label_next.csv").assign(label="a").to_json("run/label_next.json")
    label()
    assert "label_next.json is not read unless" in capsys.readouterr().out


def test_both_ways_to_correct_a_prediction():
    label()
    questions = pd.read_csv("run/label_next.csv").query("id != 5")
    added = pd.DataFrame({"id": [5], "label": ["a"]})
    pd.concat([questions, added]).to_csv("run/label_next.csv", index=False)
    assert label() == {1: "a", 4: "b", 5: "a"}
    predictions = pd.read_csv("run/predictions.csv", index_col="id")
    predictions.loc[6, ["label", "source"]] = "c", "given"
    assert label(predictions.to_csv()) == {1: "a", 4: "b", 5: "a", 6: "c"}
