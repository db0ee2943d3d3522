"""What `label` says about its own result, and what it asks."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import SHORT, read, run
from examples import blobs, true_classes
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score

import ssl_graph
from ssl_graph.estimators.cross_validation import cross_validate
from ssl_graph.estimators.folds import HeldOut
from ssl_graph.labeling.files import cross_validated_errors
from ssl_graph.labeling.questions.drawn import drawn_rows
from ssl_graph.models.evaluate import evaluate
from ssl_graph.models.predictions import Predictions
from ssl_graph.tasks.assessment import Reliable
from ssl_graph.tasks.decision import OneOf
from ssl_graph.tasks.intervals import wilson
from ssl_graph.tasks.one_class.estimate import accuracy
from ssl_graph.tasks.one_class.summary import Population, summarize
from ssl_graph.tasks.one_class.trust import reliable_rows
from ssl_graph.tasks.sample import Sample, looks_random

pytestmark = pytest.mark.usefixtures("in_scratch")


def label(*more):
    run("label a.csv --target tree --out run", *more)
    return json.loads(Path("run/assessment.json").read_text())


def answer(answers, name="label_next"):
    table = read(f"run/{name}.csv")
    table.assign(label=np.asarray(answers)[table["id"] - 1]).to_csv(f"run/{name}.csv", index=False)
    return table


def test_from_no_labels_to_an_accuracy_that_rests_on_the_random_questions(capsys):
    truth = blobs(spread=1.6)
    assert (
        label("--questions", "6")["accuracy"] is None and not Path("run/predictions.csv").exists()
    )
    assert sorted(truth[answer(truth)["id"] - 1]) == sorted(["ash", "birch", "cedar"] * 2)
    told = label()
    assert (told["accuracy"], told["labels_needed"], told["calibrated"]) == (None, 10, False)
    assert "unknown: answers to 10 more" in capsys.readouterr().out
    for _ in range(2):
        assert answer(truth)["reason"].value_counts().to_dict() == {
            "random": 12,
            "doubtful": 5,
            "unfamiliar": 3,
        }
        told = label()
    assert told["basis"] == "24 answers to random questions" and told["calibrated"]
    rows = read("run/predictions.csv").assign(truth=truth).query("source == 'predicted'")
    assert told["low"] < 100 * (rows["label"] == rows["truth"]).mean() < told["high"]
    words = "{accuracy:.1f}% (90% interval {low:.1f} to {high:.1f})".format(**told)
    page = Path("run/report.html").read_text("utf-8")
    assert words in capsys.readouterr().out and words in page
    assert all(f'id="{name}"' in page for name in ("confusion", "calibration", "columns"))


def test_images_without_labels_are_shown_and_one_class_is_not_yet_an_error(photos):
    run("label new_photos --out run features=pca --questions 3 --themes 0")
    questions = read("run/label_next.csv")
    assert sorted(true_classes(questions["id"])) == ["daisy", "roses", "tulips"]
    assert Path("run/report.html").read_text("utf-8").count("data:image/jpeg") == 3
    questions.assign(label=["daisy", "", "skip"]).to_csv("run/label_next.csv", index=False)
    run("label new_photos --out run features=pca")
    assert read("run/given_labels.csv")["label"].sort_values().tolist() == ["daisy", "skip"]
    assert len(read("run/label_next.csv")) == 4


def test_a_forgotten_target_is_pointed_out_and_can_be_named_later(capsys):
    truth = blobs(known=30)
    run("label a.csv --out run")
    assert "--target reads one as labels" in capsys.readouterr().out
    questions = read("run/label_next.csv").query("id > 30")
    questions.assign(label=truth[questions["id"] - 1]).to_csv("run/label_next.csv", index=False)
    run("label a.csv --out run")
    run("label a.csv --out run --target tree")
    given = read("run/predictions.csv").query("source == 'given'")
    assert [*given["id"]] == [*range(1, 31), *sorted(questions["id"])]
    assert [*given["label"]] == [*truth[given["id"] - 1]]


@pytest.mark.slow
def test_none_of_these_is_learned_and_skip_is_not_and_neither_is_asked_again():
    truth = blobs(known=9)
    read("a.csv").replace({"cedar": ""}).to_csv("a.csv", index=False)
    meant = np.where(truth == "cedar", "none of these", truth)
    label("--questions=50")
    asked = answer(np.where(np.arange(300) % 7, meant, "Skip"))
    for _ in range(2):
        told = label()
        assert list(told["predicted"]) == ["ash", "birch", "none of these"]
        assert set(read("run/label_next.csv")["id"]).isdisjoint(asked["id"])
    assert (read("run/predictions.csv")["label"] == meant).mean() > 0.95 and told["accuracy"] > 80
    read("a.csv").assign(kind=meant).to_csv("test.csv", index=False)
    assert evaluate(Path("run"), Path("test.csv"), "kind")["error"] < 5


@pytest.mark.parametrize("shares", ["equal", "[1,1,1]"])
def test_stated_shares_leave_none_of_these_its_own(shares):
    truth = blobs(known=30)
    session = ssl_graph.LabelingSession(
        pd.read_csv("a.csv"),
        target="tree",
        overrides=["method=poisson", f"method.class_shares={shares}"],
    )
    session.add_labels({100: "none of these"})
    assert (session.fit().predictions["label"] == truth).mean() > 0.9


@pytest.mark.slow
def test_a_class_called_skip_stays_one():
    truth = np.char.replace(blobs(), "ash", "skip")
    pd.DataFrame({"id": range(1, 13), "label": truth[:12]}).to_csv("labels.csv", index=False)
    label("--labels", "labels.csv")
    for _ in range(2):
        answer(truth)
        assert label()["predicted"]["skip"] > 50


def test_wrong_labels_are_listed_first_and_corrections_count(capsys):
    truth = blobs(known=5)
    typed = pd.DataFrame({"id": range(6, 61), "label": truth[5:60]})
    changed = typed.query("label == 'ash'").index[:3]
    typed.assign(label=typed["label"].mask(typed.index.isin(changed), "birch")).to_csv(
        "l.csv", index=False
    )
    label("--labels", "l.csv")
    listed = answer(truth, "label_check")[:3]
    assert set(listed["id"]) == set(typed["id"][changed])
    assert listed[["given", "suggestion"]].drop_duplicates().to_numpy().tolist() == [
        ["birch", "ash"]
    ]
    label()
    assert read("run/predictions.csv")["label"][:60].tolist() == truth[:60].tolist()


@pytest.mark.slow
def test_a_correction_of_the_table_s_own_label_holds_until_that_changes():
    truth = blobs(known=40)

    def label_of_first_row(own):
        table = pd.read_csv("a.csv")
        table.loc[0, "tree"] = own
        table.to_csv("a.csv", index=False)
        label()
        return read("run/predictions.csv")["label"][0]

    wrong, other = sorted(set(truth) - {truth[0]})
    assert label_of_first_row(wrong) == wrong
    assert answer(truth, "label_check")["id"][0] == 1
    assert [label_of_first_row(own) for own in (wrong, wrong, other)] == [truth[0], truth[0], other]


def test_a_session_takes_corrections_of_the_table_s_own_labels():
    truth, table = blobs(known=40), pd.read_csv("a.csv")
    table.loc[0, "tree"] = min(set(truth) - {truth[0]})
    session = ssl_graph.LabelingSession(table, target="tree")
    doubted = session.fit().doubtful_labels.head(1)
    session.add_labels(doubted.assign(label=doubted["suggestion"]))
    assert session.fit().predictions["label"][0] == truth[0]


def test_a_class_without_a_label_is_unfamiliar_and_asked_about():
    truth = blobs(classes=4, spread=0.6, rows=400)
    known = np.flatnonzero(truth != "douglas")[:30]
    session = ssl_graph.LabelingSession(table := pd.read_csv("a.csv").drop(columns="tree"))
    session.add_labels(dict(zip(known, truth[known], strict=True)))
    fitted = session.fit()
    assert roc_auc_score(truth != "douglas", fitted.predictions["familiarity"]) > 0.98
    assert set(truth[fitted.questions.query("reason == 'unfamiliar'")["id"]]) == {"douglas"}
    assert fitted.model.familiarity(table[:5] + 30).max() < 0.01
    assert {truth[int(row["id"])] for row in fitted.assessment["strangers"]} == {"douglas"}


def assessed(sample, held_out=None):
    rows = Population(sample.probabilities, np.full(len(sample.labels), -1))
    return summarize(sample, held_out, rows, ["a", "b"], False).as_json()


def sample_of(labels, right, sure=0.9):
    guesses = np.where(right, labels, 1 - labels)
    p = np.where(
        np.eye(2, dtype=bool)[guesses], np.c_[sure + 0 * labels], 1 - np.c_[sure + 0 * labels]
    )
    return Sample.plain(labels, p)


@pytest.mark.slow
@pytest.mark.parametrize("size", [10, 30, 200])
def test_the_intervals_hold_the_truth_nine_times_in_ten(size):
    generator, plain, balanced = np.random.default_rng(0), [], []
    for _ in range(1000):
        shares, recalls = generator.dirichlet([2, 1]), generator.uniform(0.4, 1, 2)
        labels = generator.choice(2, size, p=shares)
        sample = sample_of(labels, generator.random(size) < recalls[labels])
        told = assessed(sample)
        plain.append(told["low"] <= 100 * shares @ recalls <= told["high"])
        if told["balanced_low"] is not None:
            balanced.append(told["balanced_low"] <= 100 * recalls.mean() <= told["balanced_high"])
    assert 0.87 < np.mean(plain) < 0.98 and np.mean(balanced) > 0.87


@pytest.mark.parametrize("removed", ["none", "sure", "right"])
def test_the_interval_holds_for_drawn_rows_after_others_have_been_confirmed(removed):
    holds, widths = [], []
    for seed in range(200):
        generator = np.random.default_rng(seed)
        sure = 1 - 0.5 * generator.random(1500) ** 2.5
        whole = sample_of(np.arange(1500) % 2, generator.random(1500) < sure, sure)
        predicted = Predictions(OneOf(["a", "b"]), None, whole.probabilities, None, None)
        drawn = drawn_rows(predicted, np.arange(1500), 60, seed)
        weights = np.zeros(1500)
        weights[list(drawn)] = [question.weight for question in drawn.values()]
        is_gone = {"none": False, "sure": sure > 0.9, "right": whole.right & (sure > 0.6)}[removed]
        is_open = (weights == 0) & ~np.broadcast_to(is_gone, 1500)
        about = {"open_rows": is_open.sum(), "others": whole.probabilities[is_open]}
        sample = replace(whole, weights=weights, labeled_at=np.ones(1500), **about).take(~is_open)
        _, low, high = accuracy(sample)
        holds.append(low <= whole.right[is_open].mean() <= high)
        widths.append(high - low)
    assert np.mean(holds) >= 0.87
    assert removed != "none" or np.mean(widths) < 0.9 * np.ptp(wilson(whole.right.mean(), 60)[1:])


def test_each_row_is_drawn_as_often_as_its_recorded_chance_says():
    sure = np.linspace(0.5, 1, 50)
    p = sample_of((np.arange(50) >= 48).astype(int), True, sure).probabilities
    predicted, counts, chances = (
        Predictions(OneOf(["a", "b"]), None, p, None, None),
        np.zeros(50),
        np.zeros(50),
    )
    for seed in range(1500):
        for row, question in drawn_rows(
            predicted, np.arange(50), 20, seed, np.arange(50) % 7
        ).items():
            counts[row], chances[row] = counts[row] + 1, question.chance
    np.testing.assert_allclose(counts / 1500, chances, atol=0.05)
    assert chances.sum() == pytest.approx(20) and chances[0] > 4 * chances[47] < chances[49]


def after_confirming_the_right_rows(seed, capsys):
    """The figures before and after, and the true accuracy after."""
    truth = blobs(known=9, spread=2.0, rows=600)
    label("--questions", "100", f"seed={seed}")
    answer(truth)
    before, rows = label(), read("run/predictions.csv")
    right = rows[(rows["label"] == truth) & (rows["source"] == "predicted")]
    right[["id", "label"]].sample(frac=0.8, random_state=0).to_csv("seen.csv", index=False)
    told = label("--labels", "seen.csv", "--questions", "60")
    assert (told["accuracy"], told["labels_needed"], told["outdated"]) == (None, 10, 50)
    assert "50 label(s) no longer measure the model" in capsys.readouterr().out
    answer(truth)
    told, rows = label(), read("run/predictions.csv")
    assert told["rows"] == (rows["source"] == "predicted").sum()
    assert told["basis"] == "36 answers to random questions" and not told["skipped"]
    assert "measures agreement with your labels. " in capsys.readouterr().out
    shutil.rmtree("run")
    return before, told, 100 * (rows["label"] == truth)[rows["source"] == "predicted"].mean()


@pytest.mark.slow
def test_confirming_the_right_rows_lowers_the_figure_with_the_truth(capsys):
    """A 90% interval misses now and then, so one session cannot judge it."""
    sessions = [after_confirming_the_right_rows(seed, capsys) for seed in range(6)]
    assert sum(told["low"] <= actual <= told["high"] for _, told, actual in sessions) >= 5
    assert np.mean([before["low"] - actual for before, _, actual in sessions]) > 0


def test_labels_that_follow_predictions_do_not_measure_them():
    truth = blobs(known=31, spread=2.5, rows=500)
    session = ssl_graph.LabelingSession(pd.read_csv("a.csv"), target="tree", questions=0)
    before = session.fit()
    seen = before.predictions["label"][31:66]
    session.add_labels(seen[seen == truth[31:66]])
    assert session.fit().assessment["labels"] == before.assessment["labels"] == 31


@pytest.mark.slow
def test_blanks_widen_the_interval_unless_they_are_at_the_end():
    truth = blobs(known=9, rows=600)
    label("--questions", "60")
    asked = read("run/label_next.csv")
    shutil.copytree("run", "first")
    asked.assign(label=np.where(asked.index < 40, truth[asked["id"] - 1], "")).to_csv(
        "run/label_next.csv", index=False
    )
    stopped = label()
    shutil.rmtree("run"), shutil.move("first", "run")
    asked.assign(label=np.where(asked.index >= 20, truth[asked["id"] - 1], "")).to_csv(
        "run/label_next.csv", index=False
    )
    passed_over = label()
    blank = (asked["reason"][:20] == "random").sum()
    assert (stopped["skipped"], passed_over["skipped"]) == (0, blank)
    assert passed_over["low"] < stopped["low"] - 10
    assert set(read("run/label_next.csv")["id"]).isdisjoint(
        asked["id"][asked["reason"] == "random"]
    )


def test_only_a_label_that_is_clearly_wrong_is_called_so(capsys):
    truth = blobs(known=90, spread=1.5)
    label()
    assert set(read("run/label_check.csv")["reason"]) == {"hard"}
    assert "Check " not in capsys.readouterr().out
    table = pd.read_csv("a.csv")
    table.loc[row := table["a"][:90].idxmax(), "tree"] = "birch"
    table.to_csv("a.csv", index=False)
    assert label()["probably_wrong"] == 1 and truth[row] == "ash"
    assert read("run/label_check.csv")[["id", "reason"]].iloc[0].tolist() == [
        row + 1,
        "probably wrong",
    ]


@pytest.mark.slow
def test_a_network_is_measured_on_answers_that_it_was_not_trained_on():
    truth = blobs(known=9)
    label("--questions", "40")
    answer(truth)
    told = label("method=pi", *SHORT)
    assert told["withheld"] == told["labels"] == 24 and told["accuracy"] > 80
    assert json.loads(Path("run/result.json").read_text())["train_labels"] == 9 + 16
    assert (read("run/predictions.csv")["source"] == "given").sum() == 49


def test_the_reliable_level_needs_the_calibration_and_the_labels_to_agree():
    sure = np.linspace(0.5, 0.999, 1000)
    labels, right = np.arange(1000) % 2, np.random.default_rng(0).random(1000) < sure
    found = reliable_rows(sample_of(labels, right, sure), sure)
    assert 0.9 <= found.confidence <= 0.97 and found.rows == (sure >= found.confidence).sum()
    assert reliable_rows(sample_of(labels, np.arange(1000) % 3 > 0, sure), sure) is None
    sure = np.r_[0.3, np.full(99, 0.99)]
    claims = [reliable_rows(sample_of(labels[:count], True, 0.99), sure) for count in (30, 50)]
    assert claims == [None, Reliable(confidence=0.5, rows=99)]  # Thirty prove too little.


def evidence_of(sure, right, baseline_right=None):
    labels, others = np.arange(len(sure)) // 2 % 2, np.linspace(0.5, 1, 500)
    guesses = np.where(right if baseline_right is None else baseline_right, labels, 1 - labels)
    unlabeled = sample_of(np.arange(500) % 2, True, others).probabilities
    return HeldOut(
        labels, labels, sample_of(labels, right, sure).probabilities, guesses, "trees", unlabeled
    )


def test_own_labels_count_unless_they_look_picked():
    def counts(sure, own, right=True):
        is_own = np.arange(len(sure)) < own
        return looks_random(evidence_of(sure, right), is_own, ~is_own)

    usual = np.random.default_rng(0).permutation(np.linspace(0.5, 1, 60))
    assert counts(usual, 41)
    assert not counts(usual, 40)  # Twenty of each class.
    assert not counts(np.linspace(0.8, 1, 60), 41)
    assert not counts(usual, 41, right=np.arange(60) < 52)  # Random answers are harder.


def test_picked_labels_neither_measure_nor_calibrate(capsys):
    blobs()
    table = pd.read_csv("a.csv").assign(tree=blobs(spread=1.0))
    table.assign(tree=table.groupby("tree").head(12)["tree"]).to_csv("a.csv", index=False)
    told = label()
    assert (told["accuracy"], told["calibrated"], told["left_out"]) == (None, False, 36)
    assert "look picked" in capsys.readouterr().out


@pytest.mark.slow
def test_skipping_the_hard_questions_and_taking_suggestions_do_not_flatter():
    truth = blobs(known=9, spread=2.4, rows=600)
    label("--questions", "120")
    predicted = read("run/predictions.csv")["label"].to_numpy()
    asked = answer(np.where(predicted == truth, truth, "skip")).query("reason == 'random'")
    told = label("--questions", "120")
    right = read("run/predictions.csv")["label"] == truth
    assert told["skipped"] == (predicted != truth)[asked["id"] - 1].sum() > 5
    assert told["low"] < 100 * right.mean() < told["accuracy"] and not told["reliable"]

    answer(truth)
    before = label()
    doubted = read("run/label_check.csv")
    doubted.assign(label=doubted["suggestion"]).to_csv("run/label_check.csv", index=False)
    assert len(doubted) > 20 and label()["accuracy"] < before["accuracy"] + 5


def test_a_question_lends_its_reason_to_no_labeled_copy():
    blobs(known=9, rows=12)
    table = pd.read_csv("a.csv")
    pd.concat([table, *[table.assign(tree="")] * 9]).to_csv("a.csv", index=False)
    label()
    assert label()["labels"] == 0


def test_only_a_difference_beyond_the_noise_is_a_warning():
    def warnings(lost):
        evidence = evidence_of(np.full(40, 0.9), np.arange(40) >= lost, True)
        sample = sample_of(evidence.labels, True)
        return assessed(sample, evidence)["warnings"]

    assert not warnings(5) and "15.0 points better" in warnings(6)[0]


def test_one_class_for_every_row_is_a_warning():
    x = np.random.default_rng(0).normal(size=(75, 2)) + 50 * (np.arange(75) >= 60)[:, None]
    np.savez("a.npz", x=x, y=[0] * 15 + [-1] * 45 + [1] * 15)
    told = ssl_graph.LabelingSession("a.npz").fit().assessment
    assert "nearly every unlabeled row" in told["warnings"][0]


class NearestLabel(BaseEstimator):
    """It would be right every time if it saw the label of a row that it is asked about."""

    def fit(self, x, y):
        self.x_, self.y_ = x[y != -1, 0], y[y != -1]
        return self

    def predict_proba(self, x):
        return np.eye(self.y_.max() + 1)[self.y_[np.abs(x - self.x_).argmin(axis=1)]]


def test_cross_validation_hides_each_label_that_it_scores():
    # Two tight groups. The last label of each class lies near the other's group, and is missed.
    places = [0, 0.1, 0.2, 0.3, 13, 10, 10.1, 10.2, 10.3, -3, 5, 5, 40]
    x, labels = np.array(places)[:, None], np.array([0] * 5 + [2] * 5 + [-1, -1, 1])
    for seed in range(3):
        errors = cross_validated_errors(cross_validate(NearestLabel(), x, labels, seed))
        assert (errors["error"], errors["labels"]) == (
            20,
            10,
        )  # A class's only label is not scored.
    assert cross_validate(NearestLabel(), x[4:7], labels[4:7], 0) is None
