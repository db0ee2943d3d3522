"""How accurate `ssl-graph label` is, and how truthful. Every figure comes from a LabelingSession.

    python benchmarks/labeling.py            # all parts, in about three hours of one core
    python benchmarks/labeling.py tables --seeds 0 3

labeling_data.py describes the data folder. The part `wrong` needs `pip install cleanlab`.
"""

import argparse
import logging
import time
import warnings
from itertools import product
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from labeling_data import DATA, TABLES, encoded, from_files, from_frame, read, table, task
from labels_alone import TREES, labels_alone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, balanced_accuracy_score, roc_auc_score

from ssl_graph import load
from ssl_graph.estimators.logistic import fit_logistic
from ssl_graph.models.drift import shifts

RIVALS = {"logistic": LogisticRegression(max_iter=1000), **TREES}
KINDS = {
    "ag_news": (2, 8),
    "banking77_train": (5, 10),
    "trec_train": (10,),
    "nusax_indonesian": (10,),
    "eurosat": (2, 4),
    "flowers": (1,),
    "esc10": (5,),
    "spoken_digits": (5,),
    "mnist": (1,),
}


def show(title, rows, *keys):
    """The mean over the seeds, and then over the first key."""
    means = pd.DataFrame(rows).groupby([*keys], sort=False).mean()
    overall = means.groupby(keys[0]).mean() if len(keys) > 1 else means.mean().to_frame("all").T
    print(f"\n{title}\n{means.round(1).to_string()}\n{overall.round(2).to_string()}", flush=True)


def calibration_error(outcome):
    bins = (15 * outcome["confidence"]).clip(upper=14).astype(int)
    return (
        100 * (outcome["confidence"] - outcome["right"]).groupby(bins).sum().abs().sum() / len(bins)
    )


def alone(data, fitted, labels, seed):
    """The baseline's class for each row, and its accuracy out of fold."""
    x, parts = encoded(data, fitted)
    is_known = data.truth.index.isin(labels.index)
    predicted, score = labels_alone(x, is_known, labels[data.truth.index[is_known]], parts, seed)
    return pd.Series(predicted, data.truth.index), 100 * score


def accuracy_alone(data, fitted, labels, seed):
    return 100 * (alone(data, fitted, labels, seed)[0] == data.truth).drop(labels.index).mean()


def tables(seeds):
    rows = []
    for amount, name, seed in ((a, n, s) for a in (-100, 5) for n in TABLES for s in seeds):
        data = table(name, seed)
        labels = data.draw(amount, seed)
        fitted = data.fit(labels)
        outcome, x = data.outcome(fitted), pd.DataFrame(encoded(data, fitted)[0], data.truth.index)
        predicted = {"ours": outcome["label"]} | {
            rival: estimator.fit(x.loc[labels.index], labels).predict(x.loc[outcome.index])
            for rival, estimator in RIVALS.items()
        }
        predicted["labels alone"] = alone(data, fitted, labels, seed)[0][outcome.index]
        score = balanced_accuracy_score if amount > 0 else lambda a, b: np.mean(a == b)
        row = {key: 100 * score(outcome["truth"], p) for key, p in predicted.items()}
        if amount < 0:
            row["calibration error"] = calibration_error(outcome)
        labeling = "100 at random: accuracy" if amount < 0 else "5 a class: balanced accuracy"
        rows.append({"labels": labeling, "table": name} | row)
    show("Tables", rows, "labels", "table")


def kinds(seeds, names=KINDS):
    for name in names:
        data, rows = task(name), []
        for amount, seed in ((amount, seed) for amount in KINDS[name] for seed in seeds):
            fitted = data.fit(labels := data.draw(amount, seed))
            row = {"labels a class": amount, "ours": data.accuracy(fitted)}
            row["labels alone"] = accuracy_alone(data, fitted, labels, seed)
            x, parts = encoded(data, fitted)
            truth, known = pd.factorize(data.truth)[0], data.truth.index.isin(labels.index)
            for part in (part for part in parts if part.kind != "probe"):
                own = x[:, part.spans[0][0] : part.spans[-1][1]]
                right = fit_logistic(own, np.where(known, truth, -1))(own).argmax(axis=1) == truth
                row[f"logistic on {part.name}"] = 100 * right[~known].mean()
            if name == "banking77_train":
                test = read("text/banking77_test")
                row["ours on the test file"] = 100 * np.mean(
                    fitted.model.predict(test) == test["label"]
                )
            rows.append(row)
        spread = pd.DataFrame(rows).groupby("labels a class")["ours"].agg(["std", "min"]).round(1)
        show(f"{name} {spread.to_dict('index')}", rows, "labels a class")


def uneven(seeds):
    """The flowers, cut so that the largest class is ten times the smallest."""
    rows = []
    for seed in seeds:
        generator, folders = np.random.default_rng(seed), sorted(DATA.glob("flowers/*/"))
        sizes = generator.permutation(np.geomspace(400, 40, len(folders)).astype(int))
        data = from_files(
            [f for d, n in zip(folders, sizes, strict=True) for f in sorted(d.iterdir())[:n]]
        )
        for name, each in {"flowers": data, "hypothyroid": table("hypothyroid", seed)}.items():
            for labeling, amount in {"100 at random": -100, "4 a class": 4}.items():
                labels, poisson = each.draw(amount, seed), "method=poisson"
                ways = {
                    "auto": [],
                    "poisson": [poisson],
                    "without shares": [poisson, "method.class_shares=null"],
                }
                scores = {way: each.accuracy(each.fit(labels, *o)) for way, o in ways.items()}
                rows.append({"labels": labeling, "data": name} | scores)
    show("Uneven classes", rows, "labels", "data")


def calibration(seeds):
    rows = []
    for name in ("ag_news", "trec_train", "eurosat", "flowers", "esc10"):
        for seed in seeds:
            outcome = task(name).outcome(task(name).fit(task(name).draw(-100, seed)))
            rows.append({"data": name, "calibration error": calibration_error(outcome)})
    show("100 labels at random", rows, "data")


def first(seeds):
    rows = []
    for name, count in {"ag_news": 12, "banking77_train": 154, "eurosat": 30}.items():
        for seed in seeds:
            data = task(name)
            asked = data.session(f"seed={seed}", questions=count).fit().questions["id"]
            labels = {"typical": data.truth[asked], "random": data.draw(-count, seed)}
            rows.append({"data": name} | {k: data.accuracy(data.fit(v)) for k, v in labels.items()})
    show("The first questions", rows, "data")


def baseline(seeds):
    """The lead that a round states, beside the true one over scikit-learn's tuned learners."""
    rows, tweets = [], read("opinions/airline")[["text", "label"]]
    cases = {
        "airline, 1,500 labels": (from_frame(tweets), 1500),
        "ratings, 300": (from_frame(read("opinions/speaker_ratings")), 300),
        "AG News, 32": (from_frame(read("text/ag_news").head(2000)), 32),
        "AG News, 1,200": (from_frame(read("text/ag_news").head(2000)), 1200),
        "adult, 300": (table("adult", 0), 300),
        "phoneme, 300": (table("phoneme", 0), 300),
    }
    for (case, (data, count)), seed in product(cases.items(), seeds):
        fitted = data.fit(labels := data.draw(-count, seed))
        row = {"data": case, "stated lead": fitted.assessment["baseline"]["lead"]}
        lead = data.accuracy(fitted) - accuracy_alone(data, fitted, labels, seed)
        rows.append(row | {"true lead": lead})
    show("Beside the labels alone", rows, "data")


def wrong(seeds):
    """cleanlab ranks by the same held-out probabilities, in its default way."""
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    frames = {
        name: read(f"tables/{name}") for name in ("adult", "phoneme", "segment", "hypothyroid")
    }
    for name in ("opinions/airline", "opinions/emotion", "opinions/sentiment", "text/ag_news"):
        frames[name] = read(name)[["text", "label"]]
    banking = read("text/banking77_train")
    frames["banking77"] = banking.groupby("label").head(10)
    rows = []
    for (name, frame), seed in product(frames.items(), seeds):
        data = from_frame(frame.sample(min(len(frame), 1000), random_state=seed))
        labels, generator = data.truth.copy(), np.random.default_rng(seed)
        changed = labels.sample(frac=0.08, random_state=seed).index
        classes = sorted(set(labels))
        labels[changed] = [
            generator.choice([c for c in classes if c != o]) for o in labels[changed]
        ]
        session = data.session()
        session.add_labels(labels)
        fitted, held_out = session.fit(), session._workspace.fit.held_out
        is_wrong, number = labels.index.isin(changed), fitted.assessment["wrong_labels"]
        y, p = held_out.labels, held_out.probabilities
        listed = fitted.doubtful_labels.set_index("id")
        ranks = pd.Series(range(len(listed)), listed.index).reindex(labels.index, fill_value=len(y))
        theirs = pd.Series(get_label_quality_scores(y, p)).rank().clip(upper=len(listed) + 1)
        ratio = number["count"] / len(changed)
        row = {
            "data": name,
            "estimated %": 100 * ratio,
            "within 1.5 %": 100 * (1 / 1.5 <= ratio <= 1.5),
            "holds %": 100 * (number["low"] <= len(changed) <= number["high"]),
            "cleanlab's number %": 100 * find_label_issues(y, p, n_jobs=1).sum() / len(changed),
            "called rightly %": 100 * listed.index[listed["reason"] != "hard"].isin(changed).mean(),
            "average precision": 100 * average_precision_score(is_wrong, -ranks),
            "cleanlab's, as long": 100 * average_precision_score(is_wrong, -theirs),
        }
        if seed == seeds[0]:
            row["of 1,000 clean"] = (
                1000 * data.fit(data.truth).assessment["wrong_labels"]["count"] / len(y)
            )
        rows.append(row)
    show("With 8% of up to 1,000 labels changed", rows, "data")


def drift(seeds):
    """How often the other half of a random split raises an alarm. Each seed makes four splits."""
    rows = []
    for name, share, seed in product(
        ("tables/credit_g", "tables/phoneme", "opinions/sentiment"),
        (0.1, 0.95),
        range(4 * seeds[0], 4 * seeds[-1] + 4),
    ):
        frame = read(name).sample(frac=1, random_state=seed).head(1200)
        data, new = from_frame(frame[::2]), frame[1::2].drop(columns="label")
        with TemporaryDirectory() as out:
            session = data.session(out=out)
            session.add_labels(data.truth.sample(frac=share, random_state=seed))
            session.fit()
            model = load(out)
        tally = next(model.predicted(new)).predictions.tally(model.usual)
        alarms = 100 * bool(shifts(tally, model.usual, model.classes))
        rows.append({"labeled": share, "data": name, "alarms %": alarms})
    show("Random splits", rows, "labeled", "data")


def strangers(seeds):
    rows, banking = [], read("text/banking77_train")
    for seed in seeds:
        news = read("text/ag_news").sample(500, random_state=seed).assign(label="stranger")
        intents = banking["label"].drop_duplicates().sample(15, random_state=seed)
        cases = {
            "500 news articles": pd.concat([banking, news], ignore_index=True),
            "15 intents": banking.replace({"label": dict.fromkeys(intents, "stranger")}),
        }
        for case, frame in cases.items():
            data = from_frame(frame)
            fitted = data.fit(data.draw(5, seed).loc[lambda labels: labels != "stranger"])
            outcome = data.outcome(fitted)
            is_known, new = (
                outcome["truth"] != "stranger",
                data.truth[fitted.questions["id"]] == "stranger",
            )
            row = {
                f"AUROC of {key}": 100 * roc_auc_score(is_known, outcome[key])
                for key in ("familiarity", "confidence")
            }
            for reason in ("unfamiliar", "random"):
                row[f"% strangers, {reason}"] = (
                    100 * new[(fitted.questions["reason"] == reason).to_numpy()].mean()
                )
            rows.append({"strangers": case} | row)
    show("Banking77, 5 labels a class", rows, "strangers")


def speed(seeds):
    """A second round, with its files and its report."""
    for name, data in {
        "banking77": task("banking77_train"),
        "adult": table("adult", 0, 10_000),
    }.items():
        with TemporaryDirectory() as out:
            session = data.session(out=out)
            session.add_labels(data.draw(5 if name == "banking77" else -100, seeds[0]))
            session.add_labels(data.truth[session.fit().questions["id"]])
            start = time.perf_counter()
            session.fit()
            print(f"{name}, {len(data.truth):,} rows: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    parts = (tables, kinds, uneven, calibration, first, baseline, wrong, drift, strangers, speed)
    named = {part.__name__: part for part in parts}
    named |= {name: lambda seeds, name=name: kinds(seeds, [name]) for name in KINDS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(named)}")
    parser.add_argument("--seeds", nargs=2, type=int, default=(100, 110), metavar=("FROM", "BELOW"))
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    for part in [named[name] for name in given.parts] or parts:
        part(range(*given.seeds))
