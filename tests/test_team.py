"""Several annotators, on the page and in files."""

import json
import ssl
import subprocess
import urllib.request
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import read, refused, run
from examples import blobs
from server import saved
from workspaces import Page, labels_in, type_into

import ssl_graph
from ssl_graph import LabelingSession
from ssl_graph.errors import InputError
from ssl_graph.labeling import seats
from ssl_graph.labeling.assessment.agreement import krippendorff_alpha
from ssl_graph.labeling.history import history
from ssl_graph.labeling.steps import Author
from ssl_graph.page import changes
from ssl_graph.page.requests import ClassEdit, Review
from ssl_graph.reading.tags.sets import TagSet

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
LABEL = "label a.csv --target tree --out run method=poisson"


def test_alpha_is_that_of_krippendorff_s_own_example():
    """Example C of "Computing Krippendorff's Alpha-Reliability" (2011), which has 0.743."""
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    rows = [[each for each in row if each != "."] for row in zip(*observers, strict=True)]
    assert krippendorff_alpha(rows) == pytest.approx(0.743, abs=5e-4)
    assert krippendorff_alpha([["a", "a"], ["b"]]) is None


@pytest.fixture
def answers():
    """Ann and Ben share 20 rows, and differ on the first three."""
    truth = blobs(known=0)
    ann = pd.DataFrame({"row": range(1, 31), "tree": truth[:30], "annotator": "ann"})
    ben = pd.DataFrame(
        {"row": [*range(1, 21), 40], "tree": [*truth[:20], "skip"], "annotator": "ben"}
    )
    ben.loc[:2, "tree"] = "elm"
    for name, table in (("ann", ann), ("ben", ben)):
        table.drop(columns="annotator").to_csv(f"{name}.csv", index=False)
    pd.concat([ann, ben]).to_csv("both.csv", index=False)
    return truth


def files_of(names):
    flag = "--labels" if names == "both" else "--annotator-file"
    return " ".join(f"{flag} {name}.csv" for name in names.split())


def team():
    return json.loads(Path("run/assessment.json").read_text())["team"]


@pytest.mark.slow
@pytest.mark.parametrize("rounds", [["both"], ["ann ben"], ["ann", "ben"]])
def test_a_column_or_a_file_for_each_person_gives_the_same_figures(answers, rounds):
    for names in rounds:
        run(f"{LABEL} {files_of(names)}")
    pairs = [[label, label] for label in answers[3:20]] + [[label, "elm"] for label in answers[:3]]
    assert team()["alpha"] == round(krippendorff_alpha(pairs), 4)
    assert team()["people"] == {
        "ann": {"answers": 30, "shared": 20, "agreed": 17},
        "ben": {"answers": 21, "shared": 20, "agreed": 17},
    }
    assert list(read("run/disputes.csv")["id"]) == [1, 2, 3]
    assert list(read("run/predictions.csv")["source"][:4]) == ["predicted"] * 3 + ["given"]
    assert not {1, 2, 3} & set(read("run/label_next.csv")["id"])

    alpha = team()["alpha"]
    type_into("disputes.csv", {2: answers[1]})
    for _ in range(2):
        run(f"{LABEL} {files_of(rounds[-1])}")
        assert saved()["2"] == answers[1] and (team()["disputed_rows"], team()["alpha"]) == (
            2,
            alpha,
        )


def test_a_later_person_joins_the_team(answers):
    run(f"{LABEL} --annotator-file ann.csv --annotator-file ben.csv")
    pd.DataFrame({"row": [1, 4, 5], "tree": ["elm", answers[3], "elm"]}).to_csv(
        "cy.csv", index=False
    )
    run(f"{LABEL} --annotator-file cy.csv")
    assert list(read("run/disputes.csv")["id"]) == [1, 2, 3, 5] and len(team()["people"]) == 3


def test_a_person_who_changes_their_file_ends_the_dispute(answers):
    run(f"{LABEL} --annotator-file ann.csv --annotator-file ben.csv")
    read("ben.csv").replace("elm", np.nan).fillna({"tree": answers[0]})[:1].to_csv(
        "ben.csv", index=False
    )
    run(LABEL)
    assert team()["disputed_rows"] == 2 and saved()["1"] == answers[0]
    assert {"ann", "ben"} <= set(history(Path("run"))["who"])


def test_files_of_labels_are_never_taken_for_people(answers, capsys):
    assert "--annotator-file" in refused(capsys, f"{LABEL} --labels ann.csv --labels ben.csv")
    run(f"{LABEL} --labels ann.csv")
    for _ in range(2):
        run(f"{LABEL} --labels ann.csv --labels ben.csv")
        assert [labels_in("run")[row] for row in (1, 4, 30)] == ["elm", answers[3], answers[29]]
    assert not json.loads(Path("run/assessment.json").read_text()).get("team")


def test_a_name_is_one_person_in_any_case_and_never_the_owner(monkeypatch):
    monkeypatch.setenv("LOGNAME", "ann")
    blobs(known=9)
    Path("l.csv").write_text(
        "row,tree,annotator\n20,ash,Ａｎｎ\n21,ash,ann.\n22,birch,Ann\n23,ash, Ann\n"
    )
    run(f"{LABEL} --labels l.csv")
    (page := Page()).answer("", "20", "birch")
    found = page.api.team(Author(), ())
    assert {who: each["answers"] for who, each in found["people"].items()} == {
        "(owner)": 1,
        "Ann": 4,
    }
    assert found["disputed_rows"] == 1


def test_annotators_never_become_classes_and_each_may_have_a_column(capsys):
    blobs(known=0)
    read("a.csv").drop(columns="tree").to_csv("a.csv", index=False)
    line = "label a.csv --out run method=poisson --labels l.csv"
    Path("l.csv").write_text("row,annotator\n1,Ann\n2,Ben\n3,Ann\n")
    assert "label" in refused(capsys, line)
    Path("l.csv").write_text("row,coder1,coder2\n1,ash,birch\n2,ash,ash\n3,birch,\n")
    run(line)
    assert saved() == {"2": "ash", "3": "birch"} and team()["disputed_rows"] == 1
    assert list(team()["people"]) == ["coder1", "coder2"]


def tagged(**people):
    """Each person's tags of the rows from 1. Returns the labels of the first two."""
    for name, labels in people.items():
        table = pd.DataFrame({"row": range(1, len(labels) + 1), "tree": labels})
        table.to_csv(f"{name}.csv", index=False)
    run(f"{LABEL} method=auto --tags {files_of(' '.join(people))}")
    return [TagSet.of(saved().get(row, "?")) for row in "12"]


def test_tags_are_compared_tag_by_tag():
    blobs(known=0)
    rest = ["card", "credit", "loan", "card;loan"]
    first, second = tagged(ann=["card;?", "card;loan", *rest], ben=["card;credit", "card", *rest])
    assert set(first.given) == {"card", "credit"} and not first.is_open
    assert dict(second.said) == {"card": True, "credit": False} and second.is_open
    assert list(read("run/disputes.csv")["id"]) == [2] and 0.85 < team()["alpha"] < 1


def test_a_tag_of_one_person_stays_in_dispute_through_rounds_and_reverts(capsys):
    blobs(known=0)
    tagged(ann=["card", "credit"], ben=["card;junk", "credit"])
    before = team()
    run("revert run --annotator ben")
    again = capsys.readouterr().out.split("back: ssl-graph ")[1].splitlines()[0]
    tagged()
    assert ssl_graph.load("run").classes == ["card", "credit"]
    run(again)
    for _ in range(2):
        tagged()
        assert team() == before and before["disputed_rows"] == 1


def test_an_answer_says_nothing_of_a_tag_that_came_later():
    blobs(known=0)
    tagged(ann=["card", "credit", "card"])
    first, _ = tagged(ben=["card;loan", "credit"])
    assert set(first.given) == {"card", "loan"} and team()["disputed_rows"] == 0


def test_rejecting_a_tag_keeps_the_others_and_leaves_an_unknown_row_open():
    blobs(known=0)
    tagged(ann=["card;loan", "credit", "loan"], ben=["card", "credit"])
    page = Page("method=auto")
    rejected = dict.fromkeys(["1", "40"], "not:loan;?")
    page.do("", changes.review, Review, labels=rejected, shown={"1": saved()["1"]}, disputes=["1"])
    labels = page.api.answers.labels
    assert labels.has(["card", "credit", "loan"])[[0, 39]].tolist() == [[1, 0, 0], [-1, -1, 0]]
    assert not labels.is_disputed.any() and list(labels.is_unanswered[[0, 39]]) == [False, True]
    run(f"{LABEL} method=auto --questions 300")
    assert 40 in set(read("run/label_next.csv")["id"])


def test_a_random_question_is_still_one_after_a_restart():
    truth, page = blobs(known=9), Page()
    while (question := page.question("ann"))["reason"] != "random":
        page.answer("ann", question["id"], truth[int(question["id"]) - 1])
    again = {"instance": page.api.instance, "request": "1"}
    Page().answer("ann", question["id"], "ash", checks={question["id"]: question["check"]}, **again)
    last = history(Path("run")).iloc[-1]
    assert last["question"] == "random" and 0 < last["chance"] < 1


def test_an_export_gives_the_figures_as_data_and_as_labels(real_data):
    export = real_data("cases") / "cases/label-studio-csv/two_annotators.csv"
    table = pd.read_csv(export).drop_duplicates(["id", "annotator"])
    table.drop_duplicates("id")[["text"]].to_csv("texts.csv", index=False)
    as_data = LabelingSession(export, target="topic", overrides=["features=raw"])
    as_labels = LabelingSession("texts.csv", overrides=["features=raw"])
    as_labels.add_labels(export)
    opinions = table.groupby("id")["topic"].agg(list)
    for found in (as_data.fit().assessment["team"], as_labels.fit().assessment["team"]):
        assert found["alpha"] == round(krippendorff_alpha(opinions), 4)
        assert found["disputed_rows"] == sum(len(set(each)) > 1 for each in opinions) > 0


def test_people_get_other_questions_and_a_tenth_go_to_two_unannounced():
    truth, page, asked = blobs(known=9), Page(), Counter()
    for _ in range(60):
        questions = {person: page.question(person) for person in ("ann", "ben", "cy")}
        assert len({question["id"] for question in questions.values()}) == 3
        for person, question in questions.items():
            if asked[name := question["id"]]:
                assert question["reason"] == "random"
                assert not (question["label"] or question["likely"] or question["opinions"])
            page.answer(person, name, truth[int(name) - 1])
            asked[name] += 1
    assert 15 <= Counter(asked.values())[2] <= 18 and max(asked.values()) == 2
    found = page.api.team(Author(), ())
    assert (
        found["alpha"] == 1 and [each["answers"] for each in found["people"].values()] == [60] * 3
    )


def test_an_abandoned_question_returns(monkeypatch):
    blobs(known=9)
    left = (page := Page()).question("ann")["id"]
    assert page.question("ben")["id"] != left
    now = seats.monotonic()
    monkeypatch.setattr(seats, "monotonic", lambda: now + 100)
    assert page.question("cy")["id"] == left


def test_undo_is_each_person_s_own_through_disputes_and_restarts():
    blobs(known=9)
    page = Page()
    (
        page.answer("ann", "50", "ash"),
        page.answer("ben", "50", "birch"),
        page.answer("ben", "51", "ash"),
    )
    assert saved() == {"51": "ash"} and page.api.state()["counts"]["disputed"] == 1
    page = Page()
    assert page.undo("ann")["redo"]["what"] == "Row 50 as 'ash'"
    assert saved() == {"50": "birch", "51": "ash"}
    with pytest.raises(InputError, match="nothing to undo"):
        page.undo("ann")
    (page := Page()).undo("ann", changes.redo)
    page.do("", changes.review, Review, labels={"50": "cedar"}, disputes=["50"])
    assert "changed since" in page.undo("ann")["note"] and saved()["50"] == "cedar"
    assert page.undo("ann", changes.redo)["changed_nothing"]
    page.undo("")
    page.do("", changes.edit_class, ClassEdit, old="birch", name="ash", confirmed=True)
    assert saved()["50"] == "ash" and page.api.state()["counts"]["disputed"] == 0
    page.do("", changes.edit_class, ClassEdit, old="ash", name="elm")
    assert not page.undo("ben")["changed_nothing"] and "51" not in saved()


def test_a_retry_is_harmless_even_after_a_restart_unless_the_row_has_moved():
    blobs(known=9)
    first, second = (old := Page()).question("ann"), old.question("ben")
    again = {"instance": old.api.instance, "request": "1", "checks": {first["id"]: first["check"]}}
    for is_restarted in (False, False, True):
        (Page() if is_restarted else old).answer("ann", first["id"], "ash", **again)
    assert len(history(Path("run"))) == 1
    read("a.csv")[::-1].to_csv("a.csv", index=False)
    with pytest.raises(changes.Stale, match="restarted"):
        Page().answer(
            "ben", second["id"], "ash", **again | {"checks": {second["id"]: second["check"]}}
        )


@pytest.mark.slow
def test_two_people_settle_a_dispute_and_an_address_is_withdrawn(serve, visit):
    blobs(known=9)
    server = serve("a.csv", "--target", "tree", "--annotator", "ann", "--annotator", "ben")
    addresses = [server.wait_for("For").split()[-1] for _ in range(2)]
    ann, ben = (visit(server, address) for address in addresses)
    name = ann.answer("ash")
    answer = {"instance": server.get("state")["instance"], "id": name, "label": "birch"}
    assert server.ask("api/answer", answer, **{"X-Token": addresses[1].split("=")[1]})[0] == 200
    owner = visit(server)
    owner.go("team")
    owner.page.click("text=Settle 1 disputed")
    owner.rest()
    owner.page.click("text=ben: birch")
    assert owner.changes == {name: "birch"}
    ann.go("team")
    assert "ann (you)" in ann.page.inner_text("table") and "token" not in ann.page.content()
    owner.go("team")
    owner.page.click("[aria-label='Withdraw ben']")
    owner.rest()
    owner.page.click("#agree")
    ben.page.wait_for_selector("#status:has-text('no longer valid')")
    server.stop()
    server = serve("a.csv", port=server.port)
    assert server.wait_for("For").split()[-1] == addresses[0] and "ben" not in next(
        server.process.stdout
    )


@pytest.mark.slow
def test_a_certificate_and_a_proxy(serve):
    blobs(known=9)
    line = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    subprocess.run(
        [*line.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True
    )
    server = serve("a.csv", "--target", "tree", "--certificate", "cert.pem", "--key", "key.pem")
    secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile="cert.pem"))
    with urllib.request.build_opener(urllib.request.ProxyHandler({}), secure).open(
        server.address
    ) as page:
        assert server.address.startswith("https:") and b"page.js" in page.read()
    server.stop()

    direct = f"http://127.0.0.1:{server.port}/"
    server = serve(
        "a.csv",
        "--target",
        "tree",
        "--public-url",
        "https://labels.example:8443/x",
        port=server.port,
    )
    assert server.address.startswith("https://labels.example:8443/x/?token=")
    server.base, forwarded = (
        direct,
        {"Host": "labels.example:8443", "Origin": "https://labels.example:8443"},
    )
    assert server.ask("api/state", **forwarded)[0] == 200
    assert server.ask("api/state", **forwarded | {"Origin": "https://other.example"})[0] == 403
