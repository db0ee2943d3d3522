"""One record of labels: the later change wins, wherever it was made."""

import inspect
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import files, read, refused, run
from examples import blobs
from support import ROOT
from workspaces import labels_in, opened, type_into

import ssl_graph
from ssl_graph.errors import InputError
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.labeling.class_edits import ClassEdits
from ssl_graph.labeling.file_changes import changes_in
from ssl_graph.labeling.history import history
from ssl_graph.labeling.reasons import Question

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
LABEL = "label t.csv --out run method=poisson"


@pytest.fixture
def keyed():
    """t.csv with a key, and l.csv, whose label of the first row is wrong."""
    kinds = np.arange(40) % 2
    x = (6 * kinds[:, None] + np.random.default_rng(0).normal(size=(40, 2))).round(3)
    table = pd.DataFrame(x, columns=["a", "b"]).assign(part_id=[f"P{n}" for n in range(100, 140)])
    table.to_csv("t.csv", index=False)
    labels = pd.DataFrame({"part_id": table["part_id"], "label": np.array(["c0", "c1"])[kinds]})[
        :12
    ]
    labels.loc[0, "label"] = "c1"
    labels.to_csv("l.csv", index=False)
    return table


@pytest.mark.slow
@pytest.mark.parametrize("file", ["label_check.csv", "label_next.csv", "given_labels.csv"])
def test_a_correction_outlasts_the_same_command(keyed, file):
    run(f"{LABEL} --labels l.csv")
    type_into(file, {1: "c0"})
    for _ in range(2):
        run(f"{LABEL} --labels l.csv")
        assert labels_in("run")["P100"] == "c0"
    Path("l.csv").write_text(Path("l.csv").read_text().replace("P100,c1", "P100,c2"))
    run(f"{LABEL} --labels l.csv")
    assert labels_in("run")["P100"] == "c2"


@pytest.mark.slow
def test_a_moved_folder_still_knows_its_label_files(keyed):
    run(f"{LABEL} --labels l.csv")
    type_into("label_check.csv", {1: "c0"})
    run(LABEL)
    shutil.copytree("run", "below/run")
    run("label t.csv --out below/run --labels l.csv")
    Path("below/all").mkdir()
    for name in ("t.csv", "l.csv", "run"):
        shutil.move(name, "below/all")
    run("label below/all/t.csv --out below/all/run --labels below/all/l.csv")
    assert labels_in("below/run")["P100"] == labels_in("below/all/run")["P100"] == "c0"


@pytest.mark.slow
@pytest.mark.parametrize("again", ["", "--labels l.csv"])
def test_a_deleted_row_s_label_returns_with_it(keyed, capsys, again):
    run(f"{LABEL} --labels l.csv")
    asked = read("run/label_next.csv").iloc[0]
    type_into("label_next.csv", {asked["id"]: "c7"})
    whole = labels_in("run") | {asked["part_id"]: "c7"}
    keyed[~keyed["part_id"].isin(["P103", asked["part_id"]])].to_csv("t.csv", index=False)
    run(f"{LABEL} {again}")
    assert "Warning: 2 labeled row(s) are gone" in capsys.readouterr().out
    assert whole.keys() - labels_in("run").keys() == {"P103", asked["part_id"]}
    run(f"{LABEL} {again}")
    keyed[::-1].to_csv("t.csv", index=False)
    run(LABEL)
    assert labels_in("run") == whole


def test_row_numbers_are_not_read_again_after_sorting(keyed, capsys):
    Path("n.csv").write_text("row,label\n1,c0\n2,c1\n3,c0\n")
    run(f"{LABEL} --labels n.csv")
    before = labels_in("run")
    keyed[::-1].to_csv("t.csv", index=False)
    run(f"{LABEL} --labels n.csv")
    assert labels_in("run") == before and "have moved since" in capsys.readouterr().out
    Path("n.csv").write_text("row,label\n1,c0\n2,c1\n3,c0\n4,c1\n")
    assert "'4' may be old numbers" in refused(capsys, f"{LABEL} --labels n.csv")
    Path("n.csv").write_text("row,label\n40,c0\n39,c1\n38,c0\n37,c1\n")
    run(f"{LABEL} --labels n.csv")
    assert labels_in("run") == before | {"P103": "c1"}


def test_every_disagreement_is_listed_by_its_key(keyed, capsys):
    read("l.csv")[3:].assign(label="c9").to_csv("m.csv", index=False)
    message = refused(capsys, f"{LABEL} --labels l.csv --labels m.csv")
    assert [f"P{n}" in message for n in range(100, 112)] == [False] * 3 + [True] * 9


def test_an_export_that_was_opened_before_later_answers_changes_only_what_was_edited(keyed):
    answers = opened("t.csv", "l.csv")
    stale = read("run/given_labels.csv")
    answers.give({20: "c0", 1: "c5"})
    answers.store.save()
    stale.loc[[0, 2], "label"] = "c0", ""
    stale.drop(index=3).to_csv("run/given_labels.csv", index=False)
    run(LABEL)
    found = labels_in("run")
    assert [found.get(f"P{n}") for n in (100, 101, 102, 103, 120)] == ["c0", "c5", None, "c1", "c0"]


@pytest.mark.slow
@pytest.mark.parametrize("kept", [None, 0, 5])
def test_a_missing_line_removes_nothing(keyed, kept):
    run(f"{LABEL} --labels l.csv")
    before = labels_in("run")
    for path in map(Path, ("run/given_labels.csv", "l.csv")):
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join(lines[: 1 + (kept or 0)]))
    if kept is None:
        Path("run/given_labels.csv").unlink()
    run(LABEL + " --labels l.csv" * bool(kept))
    assert labels_in("run") == before and len(read("run/given_labels.csv")) == 12


@pytest.mark.slow
def test_half_a_line_changes_nothing_and_a_typed_one_needs_no_line_break(keyed):
    store, path = opened("t.csv", "l.csv").store, Path("run/given_labels.csv")
    whole, before = path.read_bytes().rstrip(), list(store.labels.names)
    for end in range(whole.rindex(b"\n"), len(whole) + 1):
        path.write_bytes(whole[:end])
        store.take_in()
        assert list(store.labels.names) == before, whole[:end]
    path.write_bytes(whole + b"\n30,c1")
    store.take_in()
    assert store.labels.names[29] == "c1"


def test_an_export_from_another_machine_adds_its_labels_and_removes_none(keyed):
    run(f"{LABEL} --labels l.csv")
    before = labels_in("run")
    shutil.copytree("run", "laptop")
    Path("there.csv").write_text("part_id,label\nP120,c0\nP121,c1\nP100,c0\n")
    run(f"{LABEL} --out laptop --labels there.csv")
    opened("t.csv").give({30: "c0", 31: "c1", 1: "c5"})
    shutil.copy("laptop/given_labels.csv", "run")
    run(LABEL)
    both = {"P100": "c0", "P120": "c0", "P121": "c1", "P101": "c5", "P130": "c0", "P131": "c1"}
    assert labels_in("run") == before | both


def test_an_old_export_undoes_no_edit_but_the_page_sees_one_that_is_taken_back(keyed):
    run(f"{LABEL} --labels l.csv")
    path = Path("run/given_labels.csv")
    old = path.read_bytes()
    type_into(path.name, {1: "c0"})
    run(LABEL)
    path.write_bytes(old)
    store = opened("t.csv").store
    assert store.labels.names[0] == "c0"
    for label in ("c7", "c1"):
        type_into(path.name, {2: label})
        store.take_in()
        assert store.labels.names[1] == label


def test_an_emptied_cell_of_a_label_file_removes_its_label(keyed):
    run(f"{LABEL} --labels l.csv")
    Path("l.csv").write_text(Path("l.csv").read_text().replace("P103,c1", "P103,"))
    run(f"{LABEL} --labels l.csv")
    assert len(labels_in("run")) == 11 and "P103" not in labels_in("run")


def test_a_later_label_of_the_data_wins():
    truth = blobs(known=12)
    run("label a.csv --target tree --out run")
    first = read("run/label_next.csv")["id"][0]
    type_into("label_next.csv", {first: "elm", 1: "oak"})
    run("label a.csv --out run")
    assert (labels_in("run")[first], labels_in("run")[1]) == ("elm", "oak")
    table = pd.read_csv("a.csv")
    table.loc[[0, first - 1], "tree"] = "pine"
    table.to_csv("a.csv", index=False)
    run("label a.csv --out run")
    assert [labels_in("run")[row] for row in (1, 2, first)] == ["pine", truth[1], "pine"]


def test_predict_says_when_labels_are_newer_than_the_model(keyed, capsys):
    opened("t.csv").give({0: "c0", 1: "c1"})
    assert "ssl-graph label" in refused(capsys, "predict run t.csv --out new.csv")
    answers = opened("t.csv")
    run("predict run t.csv --out new.csv")
    assert "newer" not in capsys.readouterr().out
    answers.give({2: "c0"})
    run("predict run t.csv --out new.csv")
    assert capsys.readouterr().out.count("newer than its model") == 1


def test_numbers_that_were_answered_are_classes(keyed, capsys):
    opened("t.csv").give({0: "0", 1: "1", 2: "255"}, Question("typical"))
    run(LABEL)
    assert ssl_graph.load("run").classes == ["0", "1", "255"]
    Path("n.csv").write_text("row,label\n1,0\n2,1\n3,255\n")
    assert "wrapped around" in refused(capsys, "label t.csv --labels n.csv --out other")


def test_a_rename_holds_in_letter_case_and_for_the_test_set():
    truth = blobs(known=40)
    pd.read_csv("a.csv").assign(tree=truth)[200:].to_csv("test.csv", index=False)
    about = dict(target_column="tree", overrides=["dataset.test_path=test.csv"])
    answers = opened("a.csv", **about)
    before = json.loads(Path("run/assessment.json").read_text())["accuracy"]
    (
        ClassEdits(answers).move("ash", "wall"),
        ClassEdits(answers).move("wall", "Ash"),
        ClassEdits(answers).move("cedar", "yew"),
    )
    assert opened("a.csv", **about).labels.classes == ["Ash", "birch", "yew"]
    assert ssl_graph.load("run").classes == ["Ash", "birch", "yew"]
    assert json.loads(Path("run/assessment.json").read_text())["accuracy"] == before


def test_a_test_class_without_a_label_counts_as_errors_once_questions_are_answered():
    truth = blobs()
    pd.read_csv("a.csv").assign(tree=truth)[200:].to_csv("test.csv", index=False)
    about = dict(target_column="tree", overrides=["dataset.test_path=test.csv"])
    rows = np.flatnonzero(truth != "cedar")[:20].tolist()
    opened("a.csv", **about).give({row: truth[row] for row in rows})
    opened("a.csv", **about)
    told = json.loads(Path("run/assessment.json").read_text())
    assert told["accuracy"] == pytest.approx(100 * np.mean(truth[200:] != "cedar"), abs=5)
    assert told["labels"] == 100 and "count as errors" in told["warnings"][0]


@pytest.mark.slow
@pytest.mark.parametrize("where", ["page", "file"])
def test_a_confirmed_label_is_not_doubted_again(keyed, where):
    answers = opened("t.csv", "l.csv")
    assert 1 in set(read("run/label_check.csv")["id"])
    answers.give({0: "c1"}) if where == "page" else type_into("label_check.csv", {1: "c1"})
    opened("t.csv", "l.csv")
    assert 1 not in set(read("run/label_check.csv")["id"])


def test_a_rename_does_not_move_the_accuracy():
    truth = blobs()
    given = np.where(np.arange(61) < 4, np.where(truth[:61] == "ash", "birch", "ash"), truth[:61])
    pd.DataFrame({"id": range(1, 62), "label": given}).to_csv("labels.csv", index=False)
    answers = opened("a.csv", "labels.csv", target_column="tree")
    before = json.loads(Path("run/assessment.json").read_text())["accuracy"]
    answers.give(dict(enumerate(truth[:4].tolist())))
    for name in ("ash", "birch", "cedar"):
        ClassEdits(answers).move(name, f"{name} tree")
    opened("a.csv", "labels.csv")
    assert list(labels_in("run").values()) == [f"{name} tree" for name in truth[:61]]
    after = json.loads(Path("run/assessment.json").read_text())["accuracy"]
    assert after == pytest.approx(before, abs=2) and before < 95


def test_the_page_cannot_leave_a_folder_that_no_round_accepts():
    blobs(known=300, classes=2)
    answers = opened("a.csv", target_column="tree")
    for new, why in {"birch": "fewer than two", "none of these": "cannot be a class"}.items():
        with pytest.raises(InputError, match=why):
            ClassEdits(answers).move("ash", new)


def test_an_answer_that_cannot_be_saved_does_not_count(keyed, monkeypatch):
    answers = opened("t.csv", "l.csv")
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(answers.store.record, "path", Path("no/such/folder"))
        answers.give({20: "c9"})
    answers.give({20: "c0"})
    assert answers.labels.classes == ["c0", "c1"] and opened("t.csv").labels.names[20] == "c0"


def test_history_says_what_who_when_and_from_where(keyed, capsys, monkeypatch):
    monkeypatch.setenv("LOGNAME", "reviewer")
    opened("t.csv", "l.csv")
    asked = read("run/label_next.csv").iloc[0]
    type_into("label_next.csv", {asked["id"]: "c1"})
    answers = opened("t.csv")
    chance = answers.store.record["question"][answers.store.handles.get(asked["id"] - 1)]["chance"]
    assert 0 < chance < 1
    answers.give({0: "c0"}), answers.undo(), ClassEdits(answers).add("c2")
    before = files("run")
    run("history run --out h.csv")
    table = read("h.csv")
    assert table[12:][["key", "label", "before", "question", "chance"]].to_numpy().tolist() == [
        [asked["part_id"], "c1", "", "random", str(chance)],
        ["P100", "c0", "c1", "", ""],
        ["P100", "c1", "c0", "", ""],
        [""] * 5,
    ]
    origins = [Path(origin).name for origin in table["origin"].unique()]
    assert origins == ["l.csv", "label_next.csv", "page: Review", "page: Classes"]
    assert (
        set(table["who"]) == {"reviewer"} and pd.to_datetime(table["time"]).is_monotonic_increasing
    )
    run("history run")
    assert "undid Row 1 as 'c0'" in capsys.readouterr().out and files("run") == before
    assert "choose another" in refused(capsys, "history run --out l.csv")
    assert "no folder of" in refused(capsys, "history nothing")


def test_the_record_is_only_added_to_and_a_damaged_one_says_how_to_go_on(keyed, capsys):
    run(f"{LABEL} --labels l.csv")
    with closing(sqlite3.connect("run/labels.sqlite", isolation_level=None)) as database:
        with pytest.raises(sqlite3.IntegrityError):
            database.execute("DELETE FROM entries")
        database.execute("PRAGMA user_version = 99")
    assert "later release" in refused(capsys, LABEL)
    Path("run/labels.sqlite").write_text("not a database, and long enough to have a header" * 9)
    assert "move it away" in refused(capsys, LABEL)
    Path("run/labels.sqlite").unlink()
    run(LABEL)
    assert len(history(Path("run"))) == len(labels_in("run")) == 12


@pytest.mark.parametrize("is_older", [False, True])
def test_a_running_process_writes_again_what_the_record_s_file_has_lost(keyed, is_older):
    answers, path = opened("t.csv", "l.csv"), Path("run/labels.sqlite")
    older = path.read_bytes()
    answers.give({20: "c0"})
    path.write_bytes(older) if is_older else path.unlink()
    answers.give({21: "c1"})
    run(LABEL)
    assert len(labels_in("run")) == len(history(Path("run"))) == 14


def test_a_record_that_went_between_rounds_is_missed_aloud(keyed, capsys):
    run(f"{LABEL} --labels l.csv")
    Path("run/labels.sqlite").unlink()
    run(LABEL)
    assert "labels.sqlite is missing" in capsys.readouterr().out and len(labels_in("run")) == 12


@pytest.mark.slow
@pytest.mark.parametrize("damaged", [b'{"label": "c0"', b'{"label"; "c1"', b'{"label": "c\xff"'])
def test_one_changed_byte_is_found(keyed, capsys, damaged):
    run(f"{LABEL} --labels l.csv")
    path = Path("run/labels.sqlite")
    path.write_bytes(path.read_bytes().replace(b'{"label": "c1"', damaged, 1))
    for line in LABEL, "history run":
        assert "is damaged" in refused(capsys, line)


def test_labels_typed_while_the_data_is_embedded_are_taken(keyed, monkeypatch):
    run(f"{LABEL} --labels l.csv")
    read_corpus = Corpus.read
    monkeypatch.setattr(
        Corpus, "read", lambda *a: type_into("label_next.csv", {30: "c7"}) or read_corpus(*a)
    )
    run(LABEL)
    assert labels_in("run")["P129"] == "c7"


def test_saving_an_earlier_round_s_questions_again_undoes_no_correction(keyed):
    run(f"{LABEL} --labels l.csv")
    first, second = read("run/label_next.csv").iloc[:2].to_dict("records")
    type_into("label_next.csv", {first["id"]: "slip"})
    still_open = Path("run/label_next.csv").read_bytes()
    run(LABEL)
    type_into("given_labels.csv", {first["id"]: "c0"})
    run(LABEL)
    Path("run/label_next.csv").write_bytes(still_open)
    type_into("label_next.csv", {second["id"]: "c1"})
    run(LABEL)
    assert [labels_in("run")[each["part_id"]] for each in (first, second)] == ["c0", "c1"]


def test_a_file_and_a_typed_answer_that_differ_are_refused(keyed, capsys):
    run(f"{LABEL} --labels l.csv")
    asked = read("run/label_next.csv").iloc[0]
    Path("l.csv").write_text(Path("l.csv").read_text() + f"{asked['part_id']},c0\n")
    type_into("label_next.csv", {asked["id"]: "c1"})
    assert f"{asked['part_id']} is given two labels" in refused(capsys, f"{LABEL} --labels l.csv")


@pytest.mark.slow
def test_a_label_returns_when_it_stops_being_a_mark_and_a_removal_is_said(keyed, capsys):
    run(f"{LABEL} --labels l.csv")
    type_into("given_labels.csv", {1: "c2"})
    run(LABEL)
    run(f"{LABEL} --unlabeled c2")
    run(LABEL)
    assert "P100" not in labels_in("run")
    run(f"{LABEL} --unlabeled other")
    assert labels_in("run")["P100"] == "c2"
    type_into("given_labels.csv", dict.fromkeys(range(6, 13), ""))
    run(LABEL)
    assert "removed 7 label(s)" in capsys.readouterr().out


def test_a_row_whose_change_is_accepted_keeps_its_history(keyed):
    run(f"{LABEL} --labels l.csv")
    type_into("label_next.csv", dict.fromkeys(read("run/label_next.csv")["id"][:6], "c0"))
    run(LABEL)
    before, changes = opened("t.csv").labels, len(history(Path("run")))
    keyed.assign(a=keyed["a"] + 1).to_csv("t.csv", index=False)
    read("run/given_labels.csv").assign(check="").to_csv("run/given_labels.csv", index=False)
    after = opened("t.csv", "l.csv").labels
    assert (after.names == before.names).all() and len(history(Path("run"))) == changes
    assert (after.reasons == before.reasons)[before.has_class].all()


def test_a_file_that_brings_back_a_renamed_class_is_reported(keyed, capsys):
    ClassEdits(opened("t.csv", "l.csv")).move("c0", "even")
    Path("l.csv").write_text(Path("l.csv").read_text() + "P120,c0\n")
    run(f"{LABEL} --labels l.csv")
    assert "brings back the class 'c0', which was renamed to 'even'" in capsys.readouterr().out


def test_a_file_that_an_earlier_release_has_read_undoes_no_later_change(keyed):
    run(f"{LABEL} --labels l.csv")
    Path("run/labels.sqlite").unlink()
    read("run/given_labels.csv").iloc[:, :-1].to_csv("run/given_labels.csv", index=False)
    opened("t.csv").give({0: "c0"})
    run(f"{LABEL} --labels l.csv")
    assert labels_in("run")["P100"] == "c0"


def test_an_unfinished_round_names_the_command_that_repeats_it(keyed, capsys):
    run(f"{LABEL} --labels l.csv")
    Path("run/result.json").unlink()
    assert refused(capsys, "predict run t.csv --out p.csv").endswith("run method=poisson")


def test_the_manual_shows_the_function_that_turns_a_file_into_changes():
    assert inspect.getsource(changes_in) in (ROOT / "docs/code.md").read_text("utf-8")
