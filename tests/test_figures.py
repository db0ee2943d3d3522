"""A figure that a round prints is true, or unknown."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run
from examples import blobs
from PIL import Image
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import cross_val_predict, cross_val_score

import ssl_graph
from ssl_graph.estimators.auto.baseline import COMMONEST, best_guesses
from ssl_graph.estimators.auto.members import Seat
from ssl_graph.models.drift import shifts
from ssl_graph.models.export import export
from ssl_graph.tasks.one_class.assessment import ClassAssessment
from ssl_graph.tasks.one_class.doubts import doubtful_labels, slips
from ssl_graph.tasks.one_class.trust import answers_for_trust, reliable_rows
from ssl_graph.tasks.sample import Sample
from ssl_graph.tasks.verdict import verdict

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")


def trees(**keys):
    truth = pd.Series(blobs(**keys))
    return pd.read_csv("a.csv").drop(columns="tree"), truth


def words(fitted):
    return verdict(ClassAssessment.model_validate(fitted.assessment))


def answered(session, answers, rounds):
    fitted = session.fit()
    for _ in range(rounds):
        session.add_labels(answers[fitted.questions["id"]])
        fitted = session.fit()
    return fitted


def holds(fitted, name, truth):
    own = fitted.assessment["classes"][name]
    return own["share_low"] <= 100 * np.mean(truth == name) <= own["share_high"]


def true_accuracy(fitted, truth):
    rows = fitted.predictions
    return 100 * (rows["label"] == truth)[rows["source"] == "predicted"].mean()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "poisson"])
def test_the_baseline_is_as_good_as_a_tuned_logistic_regression(method):
    """Wide and noisy vectors need a strong penalty."""
    generator = np.random.default_rng(0)
    y = generator.integers(3, size=400)
    x = generator.normal(size=(400, 200)) + 0.13 * generator.normal(size=(3, 200))[y]
    np.savez("a.npz", x=x, y=y)
    ssl_graph.LabelingSession("a.npz", "run", overrides=[f"method={method}"]).fit()
    ours = 100 - pd.read_json("run/cross_validation.json", typ="series")["baseline_error"]
    tuned = LogisticRegressionCV(
        Cs=6, l1_ratios=[0], scoring="accuracy", use_legacy_attributes=False
    )
    assert ours > 100 * cross_val_score(tuned, x, y).mean() - 2.5


def test_the_baseline_is_never_below_the_commonest_class():
    labels = np.array([1] * 8 + [0] * 2)
    poor = {Seat(0, "trees"): np.eye(2)[[0, 0, 0, *[1] * 7]]}
    seat, guesses = best_guesses(poor, labels)
    assert seat == COMMONEST and (guesses == 1).all()
    assert best_guesses(poor | {Seat(1, "good"): np.eye(2)[labels]}, labels)[0].name == "good"


def test_labels_choose_the_baseline_that_a_test_set_then_judges():
    """Only trees can learn these classes."""
    x = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    table = pd.DataFrame(x, columns=[*"ab"]).assign(y=np.where(x.prod(axis=1) > 0, "p", "q"))
    table[300:].to_csv("test.csv", index=False)
    overrides = ["method=logsumexp", "dataset.test_path=test.csv"]
    table[:300].assign(y=table["y"][:150]).to_csv("a.csv", index=False)
    told = ssl_graph.LabelingSession("a.csv", target="y", overrides=overrides).fit().assessment
    assert told["baseline"]["lead"] < -25 and "better than this model" in told["warnings"][0]


@pytest.mark.slow
def test_confirmed_predictions_prove_nothing_of_a_share():
    table, truth = trees(spread=3.2, classes=2, rows=900)
    kept = np.flatnonzero((truth == "ash") | (truth.index % 3 == 0))
    table, truth = (each.iloc[kept].reset_index(drop=True) for each in (table, truth))
    held = []
    for seed in range(6):
        session = ssl_graph.LabelingSession(table, overrides=[f"seed={seed}"], questions=30)
        rows = answered(session, truth, 2).predictions.query("source == 'predicted'")
        session.add_labels(rows.nlargest(int(0.8 * len(rows)), "confidence")["label"])
        fitted = answered(session, truth, 1)
        held.append(holds(fitted, "birch", truth))
        assert "with the predictions in view" in words(fitted)["Shares"]
    assert sum(held) >= 5


def test_a_file_of_confirmed_predictions_answers_no_open_question():
    table, truth = trees(spread=2.0)
    session = ssl_graph.LabelingSession(table)
    before = answered(session, truth, 1)
    session.add_labels(before.predictions.query("source == 'predicted'")["label"][:200])
    told = session.fit().assessment
    assert (told["labels"], told["skipped"], told["unproven"]) == (0, 0, 200)


@pytest.mark.parametrize("kind", ["table", "table with a new column", "folder"])
def test_a_draw_says_nothing_of_rows_that_were_added_after_it(kind):
    table, truth = trees(spread=1.0, rows=420)
    table = table.assign(month=np.where(table.index < 300, "May", "June"))
    truth[300:] = "ash"  # The model cannot know that.

    def round_with(count):
        options = {"overrides": ["method=poisson"], "questions": 60}
        if kind != "folder":
            extra = {"note": "x"} if count > 300 and kind != "table" else {}
            data = table[:count].assign(**extra)
            return ssl_graph.LabelingSession(data, "run", by="month", **options)
        Path("rows").mkdir(exist_ok=True)
        for row, values in enumerate(table[[*"abcd"]][:count].to_numpy()):
            pixels = (100 + 20 * values).clip(0, 255).astype(np.uint8).reshape(2, 2)
            Image.fromarray(pixels).save(f"rows/{row:03}.png")
        options["overrides"] += ["features=pca", "features.components=4"]
        return ssl_graph.LabelingSession("rows", "run", **options)

    answers = truth.rename("{:03}.png".format) if kind == "folder" else truth
    before = answered(round_with(300), answers, 2)
    fitted = round_with(420).fit()
    assert fitted.assessment["accuracy"] is None and "added many" in words(fitted)["Outdated"]
    assert holds(fitted, "ash", truth)
    if kind != "folder":
        (then,), (june, may) = (each.assessment["shares"][0]["groups"] for each in (before, fitted))
        assert june["classes"]["ash"]["share"] is None
        assert may["classes"]["ash"] == pytest.approx(then["classes"]["ash"], abs=3)


def test_the_last_few_rows_have_no_accuracy():
    table, truth = trees(spread=2.0, rows=200)
    session = ssl_graph.LabelingSession(table)
    session.add_labels(truth[table.max(axis=1).nlargest(181).index])
    fitted = session.fit()
    assert fitted.assessment["accuracy"] is fitted.assessment["balanced_accuracy"] is None
    assert "only 19 row(s) have no label" in words(fitted)["Accuracy"]
    assert "On new rows like the labeled ones" in words(fitted)["About"]


@pytest.mark.slow
def test_a_class_that_was_split_outdates_the_labels_before_it_until_they_are_corrected():
    table, truth = trees(rows=900)
    session = ssl_graph.LabelingSession(table, questions=50)
    before = answered(session, truth.replace("cedar", "birch"), 3)
    session.add_labels(truth[before.questions["id"]])
    fitted = answered(session, truth, 1)
    assert fitted.assessment["split"] == {"class": "cedar", "labels": 150}
    assert holds(fitted, "cedar", truth) and holds(fitted, "birch", truth)
    assert fitted.assessment["labels"] == 60 and "Correct the ones" in words(fitted)["Split"]

    given = fitted.predictions.query("source == 'given'")["label"]
    session.add_labels(truth[given.index][lambda true: true != given])
    fitted = session.fit()
    assert "split" not in fitted.assessment and fitted.assessment["labels"] == 120


def test_a_split_that_begins_with_a_correction_is_noticed_too():
    table, truth = trees(rows=600)
    session = ssl_graph.LabelingSession(table, questions=50)
    fitted = answered(session, truth.replace("cedar", "birch"), 2)
    session.add_labels(truth[(fitted.predictions["source"] == "given") & (truth == "cedar")][:2])
    assert answered(session, truth, 1).assessment["split"]["class"] == "cedar"


def test_a_class_s_share_is_unknown_until_random_answers_could_have_named_it():
    table, truth = trees(rows=600)
    session = ssl_graph.LabelingSession(table, questions=50)
    fitted = answered(session, truth.replace("cedar", "birch"), 2)
    is_open = fitted.predictions["source"] == "predicted"
    session.add_labels(
        truth[is_open & (truth == "cedar")].drop(fitted.questions["id"], errors="ignore")[:3]
    )
    fitted = session.fit()
    assert fitted.assessment["classes"]["cedar"]["share"] is None
    assert "'cedar', need more random answers" in words(fitted)["Shares"]


@pytest.mark.slow
def test_a_random_split_of_mostly_labeled_data_has_not_drifted():
    """The model repeats a rare class's labels, and seldom predicts it for a new row."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(1600, 5))).add_prefix("x")
    truth = pd.Series(
        np.where(table["x0"] + 2 * generator.normal(size=1600) > 1.5, "rare", "usual")
    )
    session = ssl_graph.LabelingSession(table[:800], "run")
    session.add_labels(truth[:770])
    session.fit()
    export(Path("run"), out := Path("model.zip"))
    for model in map(ssl_graph.load, ["run", out]):
        for new, alarms in ((table[800:], []), (table[800:].query("x0 > 1"), ["shares"])):
            tally = next(model.predicted(new)).predictions.tally(model.usual)
            assert [
                key for key in shifts(tally, model.usual, model.classes) if key == "shares"
            ] == alarms


def test_wrong_answers_do_not_bring_the_whole_interval_down():
    table, truth = trees(spread=0.7, classes=4, rows=800)
    session = ssl_graph.LabelingSession(table)
    asked = answered(session, truth, 2).questions
    wrong = asked.query("reason == 'random'").nlargest(2, "confidence")["id"]
    answers = truth[asked["id"]]
    answers[wrong] = np.where(truth[wrong] == "ash", "birch", "ash")
    session.add_labels(answers)
    fitted = session.fit()
    assert fitted.assessment["accuracy"] < 97 < true_accuracy(fitted, truth)
    assert fitted.assessment["high"] > 99 and "About 2 of your labels" in words(fitted)["Wrong"]


@pytest.mark.parametrize("classes", [2, 4, 20])
def test_the_number_of_wrong_labels_is_estimated_and_the_least_likely_come_first(classes):
    generator = np.random.default_rng(0)
    truth, unchecked = generator.integers(classes, size=2000), np.zeros(2000, bool)
    x = generator.normal(size=(2000, classes)) + 3 * np.eye(classes)[truth]
    labels = truth.copy()
    labels[:160] = (truth[:160] + generator.integers(1, classes, 160)) % classes
    q, p = (
        cross_val_predict(LogisticRegression(), x, y, method="predict_proba")
        for y in (truth, labels)
    )
    assert 160 / 1.5 < slips(labels, p, unchecked).number.count < 160 * 1.5
    assert slips(truth, q, unchecked).number.count < 20
    doubts = doubtful_labels(labels, p, unchecked, [*map(str, range(classes))])
    assert (np.diff(p[[*doubts], labels[[*doubts]]]) >= 0).all()
    assert slips(labels, p, np.arange(2000) < 160).number.count < 80


@pytest.mark.slow
def test_the_outlook_shrinks_as_the_learning_curve_flattens():
    table, truth = trees(spread=1.7, classes=4, rows=2000)
    session = ssl_graph.LabelingSession(table, questions=40)
    early, late = answered(session, truth, 2), answered(session, truth, 4)
    assert early.assessment["reliable"] is None and "safe to accept" in words(early)["Outlook"]
    assert late.assessment["outlook"]["gain"] < early.assessment["outlook"]["gain"] / 2
    assert "go on only for narrower intervals" in words(late)["Outlook"]


def test_the_stated_answers_usually_show_what_is_safe_to_accept_and_half_of_them_do_not():
    def claims(seed):
        generator = np.random.default_rng(seed)
        sure = 1 - 0.5 * generator.random(2000) ** 3
        whole = Sample.plain((generator.random(2000) > sure) * 1, np.c_[sure, 1 - sure])
        first = whole.take(np.arange(30))
        needed, _ = answers_for_trust(first, sure, lambda share: share)
        later = (whole.take(np.arange(30 + count)) for count in (needed // 2, needed))
        return [bool(reliable_rows(sample, sure)) for sample in later]

    by_half, by_all = np.mean([claims(seed) for seed in range(100)], axis=0)
    assert by_half < 0.35 and by_all > 0.55


def test_rows_that_merely_lie_far_out_are_no_strangers():
    table, truth = trees(rows=1500)
    table *= np.random.default_rng(0).lognormal(0, 0.5, (1500, 1))
    session = ssl_graph.LabelingSession(table)
    session.add_labels(truth[:60])
    fitted = session.fit()
    assert (fitted.predictions["familiarity"] < 0.4).sum() > 100
    assert fitted.assessment["unfamiliar_rows"] == 0


def test_no_class_is_suspected_of_meaning_no_label(capsys):
    blobs(known=60, rows=60)
    run("label a.csv --target tree --out run --dry-run")
    said = capsys.readouterr().out
    assert "no row is unlabeled" in said and "--unlabeled=" not in said
