"""Anyone's work can be taken back, and brought back."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from commands import files, read, refused, run
from examples import blobs
from server import saved
from workspaces import Page, labels_in, type_into

from ssl_graph.errors import InputError
from ssl_graph.labeling.class_names import Unconfirmed
from ssl_graph.labeling.history import history
from ssl_graph.labeling.steps import Author
from ssl_graph.page import changes
from ssl_graph.page.requests import ClassEdit, Revert, Review, RuleEdit

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
LABEL = "label a.csv --target tree --out run method=poisson"


def write(name, labels):
    pd.DataFrame(labels.items(), columns=["row", "tree"]).to_csv(f"{name}.csv", index=False)


def outcome(folder="run"):
    team = json.loads(Path(folder, "assessment.json").read_text())["team"]
    return read(f"{folder}/predictions.csv")[["label", "source"]].to_dict(), team


def last_change(capsys):
    return re.findall(r"--change (\d+)", capsys.readouterr().out)[-1]


@pytest.mark.slow
def test_a_careless_person_leaves_no_trace_and_can_be_brought_back(capsys):
    truth = blobs(known=9)
    write("ann", {row: truth[row - 1] for row in range(10, 40)})
    write("ben", dict.fromkeys([1, *range(30, 54)], "elm"))
    run(f"{LABEL} --annotator-file ann.csv --out without")
    run(line := f"{LABEL} --annotator-file ann.csv --annotator-file ben.csv")
    careless, before = outcome(), files("run")
    assert careless[1]["disputed_rows"] == 11

    run("revert run --annotator BEN --dry-run")
    assert "25 row(s)" in capsys.readouterr().out and files("run") == before
    run("revert run --annotator ben")
    number = last_change(capsys)
    assert "nothing of the work of ben" in refused(capsys, "revert run --annotator ben")
    run(line)
    assert outcome() == outcome("without") and not Path("run/disputes.csv").exists()
    run(f"revert run --change {number}")
    run(LABEL)
    assert outcome() == careless


@pytest.mark.slow
def test_a_change_is_taken_back_where_no_later_one_has_replaced_it(capsys):
    blobs(known=9)
    write("monday", {20: "ash", 21: "ash"})
    write("tuesday", {21: "birch", 22: "birch", 23: "birch"})
    run(f"{LABEL} --labels monday.csv")
    run(line := f"{LABEL} --labels monday.csv --labels tuesday.csv")
    type_into("given_labels.csv", {23: "cedar"})
    run(LABEL)
    [number] = history(Path("run")).query("origin.str.endswith('tuesday.csv')")["change"].unique()
    run(f"revert run --change {number}")
    assert "1 of them have been changed since" in capsys.readouterr().out
    run(line)
    assert saved() == {"20": "ash", "21": "ash", "23": "cedar"}


def test_what_was_typed_before_a_revert_is_kept():
    blobs(known=9)
    write("ben", {20: "ash", 21: "ash"})
    run(f"{LABEL} --annotator-file ben.csv")
    type_into("given_labels.csv", {21: "birch", 22: "cedar"})
    run("revert run --annotator ben")
    run(LABEL)
    assert saved() == {"21": "birch", "22": "cedar"}


def test_what_cannot_be_reverted_says_why(capsys):
    blobs(known=9)
    write("ann", {20: "ash"})
    run(f"{LABEL} --annotator-file ann.csv")
    before = files("run")
    assert "It has those of 'ann'" in refused(capsys, "revert run --annotator anne")
    assert "no change 999" in refused(capsys, "revert run --change 999")
    assert "no folder of" in refused(capsys, "revert nothing --change 1")
    assert files("run") == before and not Path("nothing").exists()


def test_an_annotator_s_review_is_an_opinion_that_the_owner_takes_back():
    blobs(known=9)
    page, own = Page(), labels_in("run")
    page.answer("ann", "50", "ash"), page.do("", changes.review, Review, labels={"51": "birch"})
    shown = {"50": "ash", "51": "birch", "1": own[1]}
    page.do(
        "ben",
        changes.review,
        Review,
        labels=dict.fromkeys(shown, "elm"),
        shown=shown,
        confirmed=True,
    )
    team = page.api.team(Author(), ())
    assert (team["people"]["ben"]["answers"], team["disputed_rows"]) == (3, 3) and saved() == {}

    with pytest.raises(InputError, match="Only whoever started the server"):
        page.do("ann", changes.revert, Revert, name="ben", confirmed=True)
    with pytest.raises(Unconfirmed, match=r"3 row\(s\)"):
        page.do("", changes.revert, Revert, name="ben", confirmed=False)
    page.do("", changes.revert, Revert, name="ben", confirmed=True)
    labels = page.api.answers.labels
    assert list(labels.names[[0, 49, 50]]) == [own[1], "ash", "birch"]
    assert "elm" not in labels.classes and not labels.is_disputed.any()
    (page := Page()).undo("")
    assert page.api.team(Author(), ()) == team


def test_only_the_owner_edits_classes_and_rules():
    blobs(known=9)
    page = Page()
    for edit in ({"old": "ash", "name": "birch"}, {"name": "elm"}):
        with pytest.raises(InputError, match="Only whoever started the server"):
            page.do("ann", changes.edit_class, ClassEdit, confirmed=True, **edit)
    with pytest.raises(InputError, match="Only whoever started the server"):
        page.do("ann", changes.edit_rule, RuleEdit, label="ash", contains="1")
    assert page.api.answers.labels.classes == ["ash", "birch", "cedar"]


@pytest.mark.slow
def test_work_that_a_release_stored_is_taken_back_too(capsys):
    shutil.copytree(Path(__file__).parent / "fixtures/d50dc0b", ".", dirs_exist_ok=True)
    line = "label tickets.csv --out team features.model=encoder"
    run(line)
    before, (name, *others) = outcome("team"), outcome("team")[1]["people"]
    run("revert team --annotator", name)
    number = last_change(capsys)
    run(line)
    assert list(outcome("team")[1]["people"]) == others
    run(f"revert team --change {number}")
    run(line)
    assert outcome("team")[1] == before[1] and outcome("team")[0]["source"] == before[0]["source"]


@pytest.mark.slow
def test_the_owner_takes_work_back_on_the_team_screen(serve, visit):
    blobs(known=9)
    server = serve("a.csv", "--target", "tree", "--annotator", "ann")
    ann = visit(server, address := server.wait_for("For").split()[-1])
    given = {ann.answer("ash"): "ash" for _ in range(2)}
    ann.go("team")
    assert not ann.page.is_visible("text=Take back") and not ann.page.is_visible("#get-model")
    for name in ("model", "predictions"):
        status, said = server.ask(f"api/{name}", **{"X-Token": address.split("=")[1]})
        assert status == 400 and b"Only whoever started the server" in said
    owner = visit(server)
    owner.go("team")
    owner.page.click("[aria-label='Take back the work of ann']")
    owner.page.wait_for_selector("text=on 2 row(s)")
    assert owner.changes == {}
    owner.page.click("#agree")
    assert owner.changes == dict.fromkeys(given)
    owner.page.keyboard.press("Control+z")
    assert owner.changes == {} and saved() == given
