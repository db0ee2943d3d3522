"""A label stays on its row, however the table changes."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import read, refused, run
from workspaces import opened, type_into

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
LABEL = "label t.csv --out run method=poisson"
MOVES = {
    "sorted": lambda table: table.sort_values("b"),
    "inserted": lambda table: pd.concat([table[:1].assign(a=99.0, b=99.0, y=""), table]),
    "sorted, with a new column": lambda table: table.sort_values("b").assign(c=range(60)),
}


def table_of(has_key):
    """Column a tells the rows apart for the test, and is no key for the product."""
    kinds = np.arange(60) % 2
    x = (6 * kinds[:, None] + np.random.default_rng(0).normal(size=(60, 2))).round(4)
    table = pd.DataFrame(x, columns=["a", "b"]).assign(y=["c0", "c1"] + [""] * 58)
    return table.assign(part_id=[f"P{n}" for n in range(100, 160)]) if has_key else table


def save(table):
    table.to_csv("t.csv", index=False)


def labels_by_content():
    found = read("run/predictions.csv").assign(a=read("t.csv").iloc[:, 0])
    return dict(found.query("source == 'given'")[["a", "label"]].to_numpy())


def started(has_key, labeled=0):
    save(table := table_of(has_key))
    run(f"{LABEL} --target y")
    if labeled:
        type_into("label_next.csv", {row + 1: f"c{row % 2}" for row in range(2, labeled)})
        run(LABEL)
    return table, labels_by_content()


@pytest.mark.slow
@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("file", ["label_next.csv", "given_labels.csv", "copy", "predictions"])
def test_a_bare_id_means_the_row_that_had_it_when_the_file_was_written(file, move):
    table, before = started(has_key=False)
    answers, files = {row: f"new{row}" for row in range(31, 40)}, ""
    if file == "predictions":
        edited = read("run/predictions.csv").set_index("id")
        edited.loc[list(answers), ["label", "source"]] = [[n, "given"] for n in answers.values()]
        edited.to_csv("copy.csv")
    else:
        type_into("label_next.csv" if file == "copy" else file, answers)
    if file == "copy":
        shutil.move("run/label_next.csv", "copy.csv")
    if file in ("copy", "predictions"):
        files = "--labels copy.csv"
    save(MOVES[move](table))
    for _ in range(2):
        run(f"{LABEL} {files}")
        assert labels_by_content() == before | {table["a"][r - 1]: n for r, n in answers.items()}


def test_a_copy_is_known_as_its_round_s_after_later_rounds():
    table, before = started(has_key=False)
    type_into("label_next.csv", {31: "late"})
    shutil.move("run/label_next.csv", "copy.csv")
    for move in MOVES["sorted"], MOVES["inserted"]:
        save(move(read("t.csv")))
        run(LABEL)
    run(f"{LABEL} --labels copy.csv")
    assert labels_by_content() == before | {table["a"][30]: "late"}


def test_ids_alone_are_refused_where_they_could_mean_either_order(capsys):
    table, before = started(has_key=False)
    save(table[::-1])
    Path("l.csv").write_text("id,label\n3,new\n")
    assert "old numbers or new" in refused(capsys, f"{LABEL} --labels l.csv")
    Path("l.csv").write_text("row,label\n3,new\n")
    run(f"{LABEL} --labels l.csv")
    assert labels_by_content() == before | {table["a"][57]: "new"}


@pytest.mark.slow
@pytest.mark.parametrize("has_key", [True, False])
@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table.assign(c=np.arange(60) % 7),
        lambda table: table.rename(columns={"b": "width"}),
        lambda table: table.rename(columns={"a": "b", "b": "c"}).assign(d=1.5)[::-1],
        lambda table: table.rename(columns={"part_id": "piece_id"}),
    ],
    ids=["added", "renamed", "both, and sorted", "renamed key"],
)
def test_a_new_or_renamed_column_keeps_every_label(has_key, edit, capsys):
    table, before = started(has_key, labeled=20)
    asked = read("run/label_next.csv")["id"][0]
    type_into("label_next.csv", {asked: "new"})
    save(edit(table))
    for _ in range(2):
        run(LABEL)
        assert labels_by_content() == before | {table["a"][asked - 1]: "new"}
    assert "been edited" not in capsys.readouterr().out


def test_votes_outlast_a_new_column():
    table, _ = started(has_key=True, labeled=10)
    table[20:40].assign(label="c1")[["part_id", "label"]].to_csv("v.csv", index=False)
    run(f"{LABEL} --votes v.csv")
    Path("v.csv").unlink()
    save(table.assign(c=np.arange(60) % 7)[::-1])
    run(LABEL)
    assert set(read("run/voted_labels.csv")["part_id"]) == set(table["part_id"][20:40])


def test_a_renamed_target_never_becomes_a_feature(capsys):
    table, before = started(has_key=True, labeled=10)
    save(table.rename(columns={"y": "kind"}))
    assert "--target" in refused(capsys, LABEL)
    run(f"{LABEL} --target kind")
    assert labels_by_content() == before


@pytest.mark.slow
def test_an_edited_row_keeps_its_label_by_its_key_and_is_listed_once(capsys):
    table, before = started(has_key=True, labeled=20)
    save(table.assign(b=table["b"].mask(table.index.isin([4, 7]), 0.5)))
    capsys.readouterr()
    for _ in range(2):
        run(LABEL)
        assert labels_by_content() == before
    [said] = [line for line in capsys.readouterr().out.splitlines() if "been edited" in line]
    assert "'P104'" in said and "'P107'" in said


@pytest.mark.slow
@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table.assign(b=table["b"] + 1),
        lambda table: table.assign(part_id=table["part_id"][::-1].to_numpy()),
        lambda table: table.drop(index=17).assign(part_id=table["part_id"][:-1].to_numpy()),
    ],
    ids=["most rows", "other keys", "numbered anew near the end"],
)
def test_rows_that_may_be_other_rows_stop_the_round(edit, capsys):
    table, before = started(has_key=True, labeled=20)
    save(edit(table))
    assert "most rows have changed under their keys" in refused(capsys, LABEL)
    save(table)
    run(LABEL)
    assert labels_by_content() == before


@pytest.mark.slow
@pytest.mark.parametrize(("column", "label"), [("check", "c0"), ("label", None)])
def test_an_edited_row_without_a_key_needs_a_word(column, label, capsys):
    table, before = started(has_key=False, labeled=10)
    save(table.assign(b=table["b"].mask(table.index == 4, 0.5)))
    assert "other content" in refused(capsys, LABEL)
    given = read("run/given_labels.csv")
    given.loc[given["id"] == 5, column] = ""
    given.to_csv("run/given_labels.csv", index=False)
    for _ in range(2):
        run(LABEL)
        found = labels_by_content()
        assert found.pop(table["a"][4], None) == label
        assert found.items() <= before.items() and len(found) == len(before) - 1


def test_a_deleted_row_without_a_key_passes_its_label_to_no_other_and_returns_with_it():
    table, before = started(has_key=False, labeled=10)
    save(table.drop(index=4))
    run(LABEL)
    assert labels_by_content() == {a: n for a, n in before.items() if a != table["a"][4]}
    save(table[::-1])
    assert opened("t.csv").labels.names[55] == "c0" and labels_by_content() == before
