"""How accurate `--number` is, and how truthful, in sessions that are played against the truth.

    python benchmarks/number_labels.py                  # every kind, with seeds 100 to 104
    python benchmarks/number_labels.py tables --seeds 0 3

Each seed plays 20 sessions of a kind. The data folder holds `numbers/NAME.csv` and
`opinions/speaker_ratings.csv`, each with the column `label`.
"""

from functools import cache

import numpy as np
import pandas as pd
import sessions_data as sets
from labeling_data import read
from scipy import sparse
from scipy.sparse.linalg import spsolve
from sessions import Session, main
from sklearn import ensemble
from sklearn.linear_model import RidgeCV
from sklearn.metrics import cohen_kappa_score, r2_score

from ssl_graph.estimators.base import Context
from ssl_graph.estimators.blending import Member, fit_blend, mixed
from ssl_graph.estimators.number.blend import NumberEnsemble
from ssl_graph.estimators.number.members import NumberLearners
from ssl_graph.estimators.poisson.graph import RowGraph

TABLES = ["abalone", "cal_housing", "cpu_small", "kin8nm", "pol"]
QUESTION = "How many stars, from 1 to 5, does this review give?"
RIVALS = {
    "ridge": RidgeCV(np.geomspace(0.01, 1000, 16)),
    "extra trees": ensemble.ExtraTreesRegressor(200, random_state=0),
    "boosting": ensemble.GradientBoostingRegressor(subsample=0.7, random_state=0),
}


@cache
def table(name, is_divided=False):
    """The groups are a tenth, a fifth, three tenths and two fifths of the last column."""
    frame = read(f"numbers/{name}")
    if not is_divided:
        return sets.of_frame(frame, number=True)
    ranks = frame.drop(columns="label").iloc[:, -1].astype(float).rank(method="first")
    frame["part"] = pd.qcut(ranks, [0, 0.1, 0.3, 0.6, 1], labels=[*"abcd"]).astype(str)
    return sets.of_frame(frame, number=True, by=["part"])


@cache
def reviews(question=None):
    frame = read("opinions/speaker_ratings")[["text", "label"]]
    return sets.of_frame(frame, number=True, question=question)


def holds(told, name, truth):
    value, low, high = told.figure(name)
    return {} if value is None else {f"{name} holds": low <= truth <= high}


def outcome(session):
    fit = session.fit()
    told, truth = fit.assessment, session.truth.astype(float)
    rows = fit.table().assign(truth=truth)[fit.is_open]
    found = {"R²": r2_score(rows["truth"], rows["label"])}
    found["rows hold"] = rows["truth"].between(rows["low"], rows["high"]).mean()
    found["known"] = told.mean_absolute_error is not None
    found |= holds(told, "mean_absolute_error", (rows["label"] - rows["truth"]).abs().mean())
    found |= holds(told, "r2", 100 * found["R²"]) | holds(told, "mean", truth.mean())
    if set(truth) <= {1, 2, 3, 4, 5}:
        steps = rows["label"].round().clip(1, 5).astype(int), rows["truth"].astype(int)
        found["kappa"] = cohen_kappa_score(*steps, labels=range(1, 6), weights="quadratic")
        found |= holds(told, "kappa", found["kappa"])
    for breakdown, means in zip(fit.breakdowns, told.shares, strict=True):
        codes = [breakdown.names.index(group.name) for group in means.groups]
        of_groups = [
            holds(group.classes["label"], "mean", truth[breakdown.codes == code].mean())
            for group, code in zip(means.groups, codes, strict=True)
        ]
        found["groups hold"] = pd.DataFrame(of_groups).astype(float).mean().mean()
    return found | {"called wrong": told.probably_wrong / fit.labels.is_taught.sum()}


def tables(number):
    """100 labels at random. The rivals' columns are standardised, and held within 4 deviations."""
    name = TABLES[number % 5]
    found = outcome(session := Session(table(name), number, -100))
    x, y = session.fitted.corpus.x, session.truth.astype(float)
    x, is_open = ((x - x.mean(0)) / (x.std(0) + 1e-9)).clip(-4, 4), session.fitted.is_open
    scores = {"ours": found["R²"]}
    for rival, estimator in RIVALS.items():
        scores[rival] = estimator.fit(x[~is_open], y[~is_open]).score(x[is_open], y[is_open])
    scores["rows hold"] = found["rows hold"]
    return found | {f"{name} {key}": score for key, score in scores.items()}


def questions(number):
    """From no label to 100 answers, with --by in every second session."""
    session = Session(table(TABLES[number % 5], number % 2 == 1), number, 0)
    return outcome(session.rounds(1, size=20).rounds(1, size=30).rounds(1, size=50))


def few(number):
    return outcome(Session(table(TABLES[number % 5]), number, -30))


def prices(number):
    """Made-up prices that span two powers of ten, with 8 labels and then 60 answers."""
    generator = np.random.default_rng(number)
    area, year = generator.lognormal(4.3, 0.5, 700).round(), generator.integers(1900, 2024, 700)
    town = generator.choice(4, 700, p=[0.4, 0.3, 0.2, 0.1])
    price = 900 * area**1.2 * np.array([0.6, 1, 1.8, 3])[town]
    price *= np.exp((year - 1960) / 250 + generator.normal(0, 0.2, 700))
    columns = {
        "area": area,
        "year": year,
        "town": np.array([*"abcd"])[town],
        "label": price.round(),
    }
    data = sets.of_frame(pd.DataFrame(columns).astype(str), number=True, by=["town"])
    return outcome(Session(data, number, -8).rounds(2, size=30))


def ratings(number):
    return outcome(Session(reviews(), number, -100))


def ratings_with_a_question(number):
    return outcome(Session(reviews(QUESTION), number, -100))


class WithGraph(NumberLearners):
    """Each unlabeled row gets the weighted mean of its neighbours (Zhu et al., 2003)."""

    def fit(self, y):
        members, view, known = super().fit(y), self.views[0], ~np.isnan(y)
        scale = 1
        if view.is_table:  # Distances count each column as far as kernel regression does.
            transforms = members[f"kernel regression on {view.name}"].transforms
            weigh, scale = transforms[len(view.transforms)], np.zeros(view.x.shape[1], np.float32)
            scale[weigh.columns] = weigh.scale
        graph = RowGraph(view.x * scale, 10)
        counts = np.bincount(graph.node, known, len(graph.rows))
        sums = np.bincount(graph.node, np.nan_to_num(y), len(graph.rows))
        pulls = sparse.diags_array(graph.weights.sum(axis=1) + 10 * counts + 1e-4)
        numbers = spsolve((pulls - graph.weights).tocsc(), 10 * sums)[graph.node]
        return members | {"graph": Member(1.0, transduction=np.c_[numbers, numbers**2])}


def graph(number):
    """The blend's R² with and without the graph as a member, on the tables and the ratings."""
    name = [*TABLES, "ratings"][number % 6]
    data = reviews() if name == "ratings" else table(name)
    corpus, truth = data.workspace.whole_corpus(), data.truth.astype(float)
    is_open = np.random.default_rng(number).permutation(len(truth)) >= 100
    context, found = Context(corpus.encoder.parts, corpus.x.shape[1:], number), {}
    for way, learners in {"without": NumberLearners, "with": WithGraph}.items():
        own = NumberEnsemble(corpus.x, np.where(is_open, np.nan, truth), context)
        own.learners = learners(corpus.x, context)
        blend = fit_blend(own)
        moments = mixed(
            {key: blend.members[key].predict(corpus.x) for key in blend.used}, blend.used
        )
        found[way] = r2_score(truth[is_open], blend.calibration(moments)[is_open, 0])
    found["weight"] = blend.weights["graph"]
    return {f"{'ratings' if name == 'ratings' else 'tables'} {k}": v for k, v in found.items()}


if __name__ == "__main__":
    main((tables, questions, few, prices, ratings, ratings_with_a_question, graph), __doc__)
