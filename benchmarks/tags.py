"""Several tags for a row, beside scikit-learn and SetFit.

    python benchmarks/tags.py texts tables autoencoder sessions
    pip install setfit; python benchmarks/tags.py peers speed     # on a quiet machine

`tags/` in the data folder holds nlupp_banking.csv, nlupp_banking_classes.csv, scene.csv and
emotions.csv, whose column `tags` has the tags joined by `;`.
"""

import argparse
import logging
import time
import warnings
from functools import cache
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from labeling import show
from labeling_data import read
from pretrained import timed
from sessions import Session, held
from sessions_data import opened
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ssl_graph import LabelingSession

NONE = "none of these"


@cache
def tagged(name):
    """The rows, their labels, and those as a table of 0 and 1."""
    frame = read(f"tags/{name}")
    rows = frame.drop(columns=["tags", "fold"], errors="ignore")
    return rows, frame["tags"].replace("", NONE), frame["tags"].str.get_dummies(";")


def fold_of(seed):
    return np.flatnonzero(read("tags/nlupp_banking")["fold"] == str(seed % 20 + 5 * (seed >= 100)))


def micro_f1(truth, predicted, labeled):
    others = np.setdiff1d(np.arange(len(truth)), labeled)
    return 100 * f1_score(np.asarray(truth)[others], np.asarray(predicted)[others], average="micro")


def ours(name, labeled, seed, **options):
    rows, labels, truth = tagged(name)
    session = LabelingSession(rows, tags=True, overrides=[f"seed={seed}"], **options)
    if len(labeled):
        session.add_labels(labels[labeled])
    found = session.fit().predictions["label"].str.get_dummies(";")
    return micro_f1(truth, found.reindex(columns=truth.columns, fill_value=0), labeled)


def texts(seeds):
    """One fold is labeled. Folds 0 to 2 served for tuning, and seeds from 100 take fold 5 on."""
    name, classes, rows = "nlupp_banking", read("tags/nlupp_banking_classes"), []
    print(f"Descriptions without a label: {ours(name, [], seeds[0], classes=classes):.1f}")
    for seed in seeds:
        row = {"seed": seed, "labels alone": ours(name, fold_of(seed), seed)}
        rows.append(row | {"with descriptions": ours(name, fold_of(seed), seed, classes=classes)})
    show("NLU++ banking, micro F1", rows, "seed")


def tables(seeds):
    """The peers' thresholds are tuned by cross-validation: one for all tags, or one for each."""
    rows, cuts = [], np.linspace(0.05, 0.7, 27)
    for name, seed in ((name, seed) for name in ("scene", "emotions") for seed in seeds):
        x, y = (each.to_numpy(float) for each in tagged(name)[::2])
        labeled = np.random.default_rng(seed).permutation(len(x))[:100]
        row = {"data": name, "ours": ours(name, labeled, seed)}
        linear = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
        for title, peer in (
            ("logistic", linear),
            ("trees", ExtraTreesClassifier(200, random_state=0)),
        ):
            peer, own = OneVsRestClassifier(peer), (x[labeled], y[labeled])
            tried = cross_val_predict(peer, *own, cv=KFold(5), method="predict_proba")
            p = peer.fit(*own).predict_proba(x)
            one = max(cuts, key=lambda cut: f1_score(own[1], tried >= cut, average="micro"))
            each = cuts[np.argmax([f1_score(own[1], tried >= c, average=None) for c in cuts], 0)]
            row[f"{title}, one"] = micro_f1(y, p >= one, labeled)
            row[f"{title}, each"] = micro_f1(y, p >= each, labeled)
        rows.append(row)
    show("100 labeled rows, micro F1", rows, "data")


def autoencoder(seeds):
    """The paper's, on the matrix of features and tags. Every score gets its best threshold."""
    import torch

    from ssl_graph.networks.autoencoder import BasisAutoencoder

    rows = []
    for name, seed in ((n, s) for n in ("nlupp_banking", "scene", "emotions") for s in seeds):
        played, truth = Session(session_data(name), seed, -100), tagged(name)[2]
        fit, labeled = played.fit(), np.flatnonzero(played.store.labels.has_class)
        p = pd.DataFrame(fit.predicted.probabilities, columns=fit.predicted.classes)
        x, y = torch.tensor(fit.predicted.features), torch.tensor(truth.to_numpy(np.float32))
        x = (x - x.mean(0)) / x.var(0).mean().sqrt()
        torch.manual_seed(seed)
        network = BasisAutoencoder((width := x.shape[1]) + y.shape[1], [256], 64)
        optimizer, known = torch.optim.Adam(network.parameters(), 2e-3), torch.tensor(labeled)
        for _ in range(800):
            own, others = known[torch.randint(len(known), (32,))], torch.randint(len(x), (96,))
            shown = torch.cat([y[own] * (torch.rand(32, 1) < 0.2), 0 * y[others]])
            made = network(torch.cat([batch := x[torch.cat([own, others])], shown], 1))
            loss = (made[:32, width:] - y[own]).square().mean()
            optimizer.zero_grad()
            (loss + 0.1 * (made[:, :width] - batch).square().mean()).backward()
            optimizer.step()
        theirs = network(torch.cat([x, 0 * y], 1))[:, width:].detach().numpy()
        p = p.reindex(columns=truth.columns, fill_value=0).to_numpy()
        scores = {"ours": p, "autoencoder": theirs, "with a quarter of it": (3 * p + theirs) / 4}
        cuts = np.linspace(0.15, 0.6, 10)
        best = {
            k: max(micro_f1(truth, s >= cut, labeled) for cut in cuts) for k, s in scores.items()
        }
        rows.append({"data": name} | best)
    show("100 labeled rows, micro F1", rows, "data")


@cache
def session_data(name):
    return opened(*tagged(name)[:2], tags=True)


def session(number):
    """It starts from 20, 50 or 100 labels at random, and answers two rounds of 30 questions."""
    name = ("nlupp_banking", "scene", "emotions", "nlupp_banking")[number % 4]
    played = Session(session_data(name), number, -(20, 50, 100)[number % 3])
    fit = played.rounds(2, size=30).fit()
    is_open, truth = fit.labels.needs_prediction, tagged(name)[2]
    chosen = fit.predicted.decision.chosen(fit.predicted.probabilities)
    chosen = pd.DataFrame(chosen, columns=fit.predicted.classes)
    found = {"data": name}
    for kind, tags in ("micro", truth.columns), ("macro", chosen.columns):
        own = (each.reindex(columns=tags, fill_value=False)[is_open] for each in (truth, chosen))
        value, key = f1_score(*(each.astype(int) for each in own), average=kind), f"{kind}_f1"
        figures = held(
            fit.assessment.as_json(), key, f"{key}_low", f"{key}_high", value, f"{kind} "
        )
        found |= {title: 100 * each for title, each in figures.items()}
        found[f"{kind} bias"] = (fit.assessment.as_json()[key] or np.nan) - 100 * value
    return found


def sessions(seeds):
    rows = list(map(session, range(20 * seeds[0], 20 * seeds[-1] + 20)))
    show(f"The 90% intervals in {len(rows)} sessions", rows, "data")
    print(pd.DataFrame(rows).drop(columns="data").agg(["mean", "count"]).round(1).to_string())


def peers(seeds):
    """Times count embedding, training and predicting, but not the loading of a model."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    from ssl_graph.inputs.text.sentences import DEFAULT_MODEL

    (rows, _, truth), found = tagged(name := "nlupp_banking"), []
    ours(name, fold_of(0), 0)

    def setfit(model, labeled, seed):
        given = {"text": [*rows["text"][labeled]], "label": truth.to_numpy()[labeled].tolist()}
        with TemporaryDirectory() as scratch:
            keys = {"save_strategy": "no", "report_to": "none", "num_iterations": 20}
            arguments = TrainingArguments(scratch, seed=seed, **keys)
            Trainer(model, arguments, train_dataset=Dataset.from_dict(given)).train()
        return np.array(model.predict_proba([*rows["text"]]))

    for seed in seeds:
        model = SetFitModel.from_pretrained(DEFAULT_MODEL, multi_target_strategy="one-vs-rest")
        p, seconds = timed(lambda model=model, seed=seed: setfit(model, fold_of(seed), seed))
        scores = [micro_f1(truth, p >= cut, fold_of(seed)) for cut in np.linspace(0.5, 0.05, 19)]
        row = {"seed": seed, "SetFit": scores[0], "at its best cut": max(scores), "its s": seconds}
        row["ours"], row["our s"] = timed(lambda seed=seed: ours(name, fold_of(seed), seed))
        found.append(row)
    show("NLU++ banking, micro F1 and seconds", found, "seed")


def speed(seeds):
    """500 of Banking77's texts have a label. As a tag, each has its class and a random one."""
    frame = read("text/banking77_train").sample(10_000, random_state=seeds[0])
    names = sorted(set(frame["label"]))[:50]
    labels = frame["label"][frame["label"].isin(names)].head(500)
    both = labels + ";" + np.random.default_rng(seeds[0]).choice(names, len(labels))

    def one_round(given, **options):
        with TemporaryDirectory() as out:
            began, played = time.perf_counter(), LabelingSession(frame[["text"]], out, **options)
            played.add_labels(given)
            played.fit()
            return time.perf_counter() - began

    one_round(labels)
    for _ in range(2):
        classes, tags = one_round(labels), one_round(both, tags=True)
        print(f"50 classes {classes:.1f} s, 50 tags {tags:.1f} s, ratio {tags / classes:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (texts, tables, autoencoder, sessions, peers, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--seeds", nargs=2, type=int, default=(100, 105), metavar=("FROM", "BELOW"))
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    for part in given.parts:
        parts[part](range(*given.seeds))
