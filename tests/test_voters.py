"""Class names, rules and files of votes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import files, read, refused, run
from examples import TOPICS, blobs, tickets
from workspaces import type_into

from ssl_graph import LabelingSession, load
from ssl_graph.data.dataset import Part
from ssl_graph.data.votes import Votes
from ssl_graph.errors import InputError
from ssl_graph.estimators.auto.classifier import AutoClassifier
from ssl_graph.estimators.base import Context
from ssl_graph.estimators.voted.blend import fit_voted
from ssl_graph.features.transforms import apply_transforms
from ssl_graph.inputs.text.encoder import Text
from ssl_graph.labeling.history import history
from ssl_graph.labeling.voters import FLAGS, Flag, rules
from ssl_graph.labeling.voters.rules import Rule

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
LABEL = "label t.csv --out run features=raw"
RULES = "label,contains,regex\ncard,STOLEN,\nrefund,,twice|fee\nparcel,courier,\n"


@pytest.fixture
def topics():
    (table := tickets(150)).drop(columns="topic").to_csv("t.csv", index=False)
    Path("rules.csv").write_text(RULES)
    return table["topic"].to_numpy()


def told():
    return json.loads(Path("run/assessment.json").read_text())


def accuracy(truth):
    return np.mean(read("run/predictions.csv")["label"] == truth)


def test_rules_alone_give_a_model_and_no_accuracy(topics, capsys):
    run(LABEL, "--rules", "rules.csv")
    assert accuracy(topics) > 0.95 and set(read("run/predictions.csv")["source"]) == {"predicted"}
    assert told()["accuracy"] is None and told()["labels_needed"] == 10
    assert "rule-labelled" in capsys.readouterr().out and history(Path("run"))["id"].eq("").all()
    has_word = read("t.csv")["message"].str.contains("stolen")
    assert told()["voters"][0]["coverage"] == round(100 * has_word.mean(), 2)
    assert set(read("run/voted_labels.csv")["source"]) == {"rule-labelled"}
    assert list(load("run").predict(["my pin was blocked"])) == ["card"]


def test_voters_carry_over_follow_their_file_and_can_be_ended(topics):
    run(LABEL, "--rules", "rules.csv")
    Path("rules.csv").write_text(RULES.replace("parcel,courier,\n", ""))
    run(LABEL)
    assert set(read("run/predictions.csv")["label"]) == {"card", "refund"}
    Path("rules.csv").unlink()
    run(LABEL)
    assert len(told()["voters"]) == 2
    run(LABEL, "--rules", "none")
    assert "voters" not in told() and not Path("run/predictions.csv").exists()


@pytest.fixture
def endings():
    """All that tests/toy_voter.py needs beside itself is this line in the table."""
    FLAGS.append(Flag("endings", "toy_voter", "a table with word and label"))
    yield pd.DataFrame(
        [(word, topic) for topic, words in TOPICS.items() for word in words.split()],
        columns=["word", "label"],
    )
    FLAGS.pop()


def test_a_new_kind_of_voter_is_one_file_and_one_line(topics, endings):
    endings.to_csv("endings.csv", index=False)
    run(LABEL, "--endings", "endings.csv")
    assert accuracy(topics) > 0.9
    (voter,) = told()["voters"]
    assert (voter["kind"], voter["called"]) == ("ending", "ending-labelled")
    assert 30 < voter["coverage"] < 80 and len(read("run/voted_labels.csv")) == voter["rows"]
    run(LABEL, "--endings", "none")
    assert "voters" not in told()

    fitted = LabelingSession("t.csv", endings=endings, overrides=["features=raw"]).fit()
    assert np.mean(fitted.predictions["label"] == topics) > 0.9


def test_an_answer_prevails_and_measures_the_voter(topics):
    Path("rules.csv").write_text(RULES + "card,money,\n")
    session = LabelingSession("t.csv", rules="rules.csv", overrides=["features=raw"])
    session.add_labels(dict(enumerate(topics[:60], 1)))
    fitted = session.fit()
    assert list(fitted.predictions["label"][:60]) == list(topics[:60])
    good, *_, bad = fitted.assessment["voters"]
    assert (good["accuracy"], good["overruled"], bad["accuracy"]) == (100, 0, 0)
    assert bad["answers"] == read("t.csv")["message"][:60].str.contains("money").sum()
    assert bad["conflicts"] > 50 > good["conflicts"] and 0 < bad["high"] < 30
    assert fitted.assessment["labels"] <= 60
    assert fitted.assessment["baseline"]["name"] == "the answers alone"


def test_questions_go_where_a_voter_and_the_model_differ(topics):
    Path("rules.csv").write_text(RULES + "card,money,\n")
    run(LABEL, "--rules", "rules.csv")
    asked, votes = (
        read("run/label_next.csv").query("reason == 'contested'"),
        read("run/voted_labels.csv"),
    )
    assert len(asked) == 4
    for row in asked.itertuples():
        assert set(votes["vote"][votes["id"] == row.id]) - {row.suggestion}
    type_into("label_next.csv", {n: topics[n - 1] for n in read("run/label_next.csv")["id"]})
    run(LABEL)
    assert told()["labels"] == (read("run/round-1/label_next.csv")["reason"] == "random").sum()


def test_votes_on_answered_rows_cannot_flatter_the_accuracy():
    """The rows are noise, and each can be learned by heart."""
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(300, 200)).astype(np.float32), generator.integers(2, size=300)
    labels = np.where(np.arange(300) < 100, y, -1)
    found = fit_voted(
        AutoClassifier(random_state=0), x, labels, Context(), Votes(labels[:, None], 2)
    )
    held_out = found.held_out(None)
    assert np.mean(held_out.probabilities.argmax(axis=1) == held_out.labels) < 0.65


@pytest.mark.slow
@pytest.mark.parametrize("shift", [1, "random"])
def test_bad_voters_cost_next_to_nothing(shift):
    truth = blobs(known=100, spread=2, rows=900)
    classes, number = np.unique(truth, return_inverse=True)
    shift = np.random.default_rng(0).integers(3, size=900) if shift == "random" else shift
    votes = pd.DataFrame({"id": range(1, 901), "bad": classes[(number + shift) % 3]})
    alone, voted = (
        np.mean(
            LabelingSession("a.csv", target="tree", votes=v).fit().predictions["label"] == truth
        )
        for v in (None, votes)
    )
    assert voted > alone - 0.01


def test_votes_stay_with_their_rows_when_the_table_is_sorted():
    truth = blobs()
    pd.DataFrame({"id": range(1, 301), "a": "", "one": truth}).iloc[:60, [0, 2]].to_csv(
        "v.csv", index=False
    )
    run("label a.csv --target tree --out run --votes v.csv")
    assert accuracy(truth) > 0.95
    read("a.csv")[::-1].to_csv("a.csv", index=False)
    run("label a.csv --out run --votes v.csv")
    assert accuracy(truth[::-1]) > 0.95
    assert set(read("run/voted_labels.csv")["id"]) == set(range(241, 301))


def test_votes_by_row_number_are_not_joined_anew_to_a_sorted_table(capsys):
    votes = pd.DataFrame({"id": range(1, 301), "voter": blobs()})
    votes[:100].to_csv("votes.csv", index=False)
    run("label a.csv --target tree --out run --votes votes.csv")
    pd.read_csv("a.csv").sort_values("a").to_csv("a.csv", index=False)
    votes[:101].to_csv("votes.csv", index=False)
    assert "has been sorted" in refused(capsys, "label a.csv --out run")
    votes.assign(confidence=0.9).to_csv("scored.csv", index=False)
    assert "'confidence' holds" in refused(capsys, "label a.csv --out run --votes scored.csv")


def test_minus_one_abstains_as_in_snorkel():
    number = np.unique(blobs(classes=2), return_inverse=True)[1]
    votes = pd.DataFrame({"id": range(1, 301), "a_rule": np.where(number == 0, 0, -1)})
    votes["b_rule"] = np.where(number == 1, 1, -1)
    fitted = LabelingSession("a.csv", target="tree", votes=votes).fit()
    assert set(fitted.predictions["label"]) == {"0", "1"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flag", "content", "cause"),
    [
        ("rules", "label,words\ncard,pin\n", "contains or regex"),
        ("rules", "label,regex\ncard,pin\nrefund,(fee\n", "rule 2: the regex (fee is not valid"),
        ("rules", "label,contains,regex\ncard,pin,pin\n", "either"),
        ("rules", "label,contains\n,pin\ncard,lost\n", "rule 1: it has no label"),
        ("rules", "label,contains,column\ncard,pin,subject\n", "no column 'subject'"),
        ("rules", "label,contains\ncard,pin\nrefnud,fee\n", "'refnud', but the classes are"),
        ("votes", "id,x\n1,0\n2,1\n", "but the classes are"),
        ("votes", "id,x\n1,card\n999,card\n", "'999'"),
        ("votes", "id,x\n1,card\n1,refund\n", "two votes"),
        ("votes", "id,x\n1,\n", "no vote"),
        ("classes", "card,about cards\nrefund,about money\n", "no column label"),
        ("classes", "card\nCard\nrefund\n", "more than once"),
        ("classes", "label\ncard\n", "two classes"),
        ("classes", "card\nskip\n", "is an answer"),
    ],
)
def test_a_bad_file_is_refused_and_changes_nothing(topics, capsys, flag, content, cause):
    Path("l.csv").write_text("id,label\n1,card\n2,refund\n")
    Path("bad.csv").write_text(content)
    assert cause in refused(capsys, LABEL, "--labels", "l.csv", f"--{flag}", "bad.csv")
    assert not files("run")


def test_a_slow_pattern_is_stopped_and_named(topics, monkeypatch):
    monkeypatch.setattr(rules, "SECONDS", 0.3)
    read("t.csv").assign(message=lambda t: t["message"] + " " + "a" * 40 + "!").to_csv(
        "t.csv", index=False
    )
    Path("rules.csv").write_text(RULES + "card,,(a|aa|a?)+$x\ncard,,(a|aa)+\\1\\d\n")
    run(LABEL, "--rules", "rules.csv")
    assert any("(a|aa)+\\1\\d" in each and "stopped" in each for each in told()["warnings"])
    assert accuracy(topics) > 0.9


def test_rules_on_a_table_and_on_file_names(photos):
    truth = blobs()
    read("a.csv").assign(zone=np.where(np.arange(300) < 90, truth, "n/k")).to_csv(
        "a.csv", index=False
    )
    given = pd.DataFrame({"label": np.unique(truth), "regex": ["^a", "^b", "^c"], "column": "zone"})
    voters = LabelingSession("a.csv", target="tree", rules=given).fit().assessment["voters"]
    assert sum(voter["rows"] for voter in voters) == 90
    given = pd.DataFrame({"label": ["daisy", "roses"], "contains": ["daisy/", "roses-"]})
    fitted = LabelingSession("photos", rules=given, overrides=["features=pca"]).fit()
    assert [voter["rows"] for voter in fitted.assessment["voters"]] == [0, 14]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.txt", "\ufeffash\r\n\r\nbirch \r\ncedar, red\r\n"),
        ("c.txt", "label\nash\nbirch\ncedar, red"),
        ("classes", "ash\nbirch\ncedar, red\n"),
        ("c.csv", 'ash\nbirch\n"cedar, red"\n'),
        ("c.csv", "Label;Description\nash;grey\nbirch;\ncedar, red;tall\n"),
    ],
)
def test_classes_are_read_as_people_write_them(name, content):
    blobs()
    Path(name).write_text(content, newline="")
    session = LabelingSession("a.csv", target="tree", classes=name)
    assert session.fit().model is None  # A table's names only declare its classes.
    assert session._workspace.store.labels.classes == ["ash", "birch", "cedar, red"]


@pytest.fixture
def meanings(monkeypatch):
    """A sentence model that counts the words of each topic."""
    words = [word for topic in TOPICS.values() for word in topic.split()]
    mixing = np.kron(np.eye(3), np.ones((5, 5))) + np.eye(15)

    def joined(self, texts, segments):
        x = np.array([[text.count(word) for word in words] for text in texts]) @ mixing + 0.1
        return (x / np.linalg.norm(x, axis=1, keepdims=True)).astype(np.float32)

    monkeypatch.setattr(Text, "_joined", joined)
    monkeypatch.setattr(Text, "parts", [Part("meaning", "embedding", [(0, 15)])])


def test_names_or_descriptions_give_predictions_at_once(topics, meanings):
    Path("c.txt").write_text("card\nrefund\nparcel\n")
    run(LABEL, "--classes", "c.txt")
    assert accuracy(topics) == 1 and told()["accuracy"] is None
    described = {"A": "a lost pin", "B": "my money", "C": "the courier"}
    fitted = LabelingSession("t.csv", classes=described, overrides=["features=raw"]).fit()
    assert list(fitted.predictions["label"]) == ["A", "B", "C"] * 50


@pytest.mark.parametrize("voted", ["rightly", "blindly"])
def test_a_voter_of_one_class_does_not_drown_the_names(voted):
    generator = np.random.default_rng(0)
    y, names = np.arange(600) % 4, np.eye(4, 20, dtype=np.float32)
    x = (names[y] + generator.normal(0, 0.4, (600, 20))).astype(np.float32)
    has_vote = (np.arange(600) < 120) & ((y == 0) | (voted == "blindly"))

    def score(cast):
        context, votes = Context([Part("meaning", "embedding", [(0, 20)])]), Votes(cast, 4, names)
        found = fit_voted(AutoClassifier(), x, np.full(600, -1), context, votes)
        return np.mean(apply_transforms(found.transforms, x).argmax(axis=1) == y)

    assert score(np.where(has_vote, 0, -1)[:, None]) > score(np.zeros((600, 0), int)) - 0.02


def test_answers_overrule_names_that_mislead(topics, meanings):
    mixed = {"card": "refund", "refund": "parcel", "parcel": "card"}
    session = LabelingSession("t.csv", classes=mixed, overrides=["features=raw"])
    session.add_labels(dict(enumerate(topics[:30], 1)))
    assert np.mean(session.fit().predictions["label"] == topics) > 0.98


def test_names_do_not_assume_classes_of_one_size():
    generator = np.random.default_rng(0)
    y, names = np.repeat([0, 1, 2], [400, 60, 20]), np.eye(3, 20, dtype=np.float32)
    x = (names[y] + generator.normal(0, 0.2, (480, 20))).astype(np.float32)
    context, votes = (
        Context([Part("meaning", "embedding", [(0, 20)])]),
        Votes(np.zeros((480, 0), int), 3, names),
    )
    found = fit_voted(AutoClassifier(), x, np.full(480, -1), context, votes)
    assert np.mean(apply_transforms(found.transforms, x).argmax(axis=1) == y) > 0.98


def test_a_network_says_that_it_takes_no_votes(topics):
    fitted = LabelingSession(
        "t.csv", rules="rules.csv", overrides=["method=pi", "features=raw"]
    ).fit()
    assert fitted.model is None and "answers alone" in fitted.assessment["warnings"][0]


def test_the_address_and_the_limit_need_a_model(topics):
    with pytest.raises(InputError, match="go with --ask"):
        LabelingSession("t.csv", ask_limit=5).fit()


@pytest.mark.slow
@pytest.mark.parametrize("hand", ["mouse", "keyboard"])
def test_a_rule_is_tried_added_and_undone_on_the_page(topics, serve, visit, hand):
    Path("rules.csv").write_text(RULES.replace("parcel,courier,\n", ""))
    server = serve("t.csv", "--rules", "rules.csv", "features=raw")
    server.wait_for("Ready")
    server.post("class", name="parcel")
    page = (person := visit(server, hand=hand)).page
    person.go("voters")
    page.select_option("#rule-label", "parcel")
    page.fill("#rule-text", "Courier")
    count = read("t.csv")["message"].str.contains("courier").sum()
    page.wait_for_selector(f"#matches :text('matches {count} row')")
    person.do("#rule [type=submit]", "Enter")
    page.wait_for_selector("tr:has-text('Courier'):has-text('rule-labelled')")
    assert [each["predicted"] for each in server.settled()["classes"]] == pytest.approx(
        [50] * 3, abs=5
    )
    server.post("class", old="parcel", name="post")
    assert server.settled()["classes"][-1]["predicted"] > 40
    page.select_option("#rule-how", "regex")
    page.fill("#rule-text", "(")
    page.wait_for_selector("#matches :text('is not valid')")
    page.click("[aria-label^='Remove post']")
    page.wait_for_selector("[aria-label^='Remove post']", state="detached")
    person.rest()
    page.click("#undo")
    page.wait_for_selector("[aria-label^='Remove post']")
    assert person.changes == {}


def test_names_and_rules_on_real_text(real_data, monkeypatch):
    monkeypatch.delenv("SSL_GRAPH_OFFLINE")
    folder = real_data("votes") / "votes"
    table = pd.read_csv(folder / "sms.csv")
    fitted = LabelingSession(table[["text"]], rules=folder / "sms_rules.csv").fit()
    assert np.mean(fitted.predictions["label"] == table["label"]) > 0.97
    table = pd.read_csv(real_data("text") / "text/ag_news.csv").sample(1000, random_state=100)
    fitted = LabelingSession(table[["text"]], classes=sorted(set(table["label"]))).fit()
    assert np.mean(fitted.predictions["label"].to_numpy() == table["label"]) > 0.8


@pytest.mark.parametrize(
    ("words", "text", "matches"),
    [
        ("nfl", "Inflation is up", False),
        ("nfl", "The NFL's season", True),
        ("refund", "It was refunded", True),
        ("dog", "hot_dog_01.jpg", True),
        ("12", "room 312", False),
        ("@example.org", "ann@example.org", True),
        ("strasse", "Die Straße", True),
        ("退款", "我想要退款", True),
        ("a [b]--c", "A [b]--c", True),
    ],
)
def test_a_rule_s_words_start_at_a_word(words, text, matches):
    assert bool(Rule("", contains=words).pattern(None).search(text)) == matches
