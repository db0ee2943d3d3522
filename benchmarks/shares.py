"""The stated shares and the outlook, in whole sessions that are played against the truth.

    python benchmarks/shares.py                  # every kind, with seeds 100 to 104
    python benchmarks/shares.py airline --seeds 0 1

Each seed plays 20 sessions of a kind. A share counts once for each class and group. The kind
`beside_ppi` needs `pip install ppi-python`.
"""

from functools import cache

import numpy as np
import pandas as pd
import sessions_data as sets
from labeling_data import read
from sessions import Session, held, main

from ssl_graph.tasks.intervals import wilson

KEYS = "share", "share_low", "share_high"
BY = {
    "opinions/airline": ["airline", "day"],
    "tables/adult": ["race", "education"],
    "tables/hypothyroid": ["referral source"],
    "tables/credit_g": ["purpose"],
    "tables/car": ["safety", "buying"],
}
OTHERS = ["tables/phoneme", "opinions/sentiment", "tables/segment", "opinions/emotion"]


@cache
def data_of(name, rows=2000, is_divided=True):
    frame = read(name)
    frame = frame.sample(min(rows, len(frame)), random_state=1)
    return sets.of_frame(frame, **{"by": BY[name]} if is_divided and name in BY else {})


def answered(data, number, sizes=(20, 30, 100, 100)):
    session = Session(data, number, 0)
    for size in sizes:
        session.rounds(1, size=size)
    return session


def outcome(session, has_class=None):
    """Beside each width stands the one that as many answers at random give without a model."""
    fit = session.fit()
    told, fraction = fit.assessment.as_json(), fit.labels.is_taught.mean()
    has_class = has_class or (lambda name: session.truth == name)

    def judged(classes, rows, prefix):
        for name, own in classes.items():
            truth = has_class(name)[rows].mean()
            found = held(own, *KEYS, truth, f"{prefix} ")
            if found:
                _, low, high = wilson(truth, rows.sum() * fraction / (1 - fraction))
                found[f"{prefix} width alone"] = high - low
                if name == "negative":
                    found |= {f"{key} (negative)": value for key, value in found.items()}
            yield found | {f"{prefix} known": bool(found)}

    lines = [*judged(told["classes"] or {}, np.ones(len(session.truth), bool), "overall")]
    false_differences = []
    for breakdown, shares in zip(fit.breakdowns, told.get("shares", []), strict=False):
        for group in shares["groups"]:
            rows = breakdown.codes == breakdown.names.index(group["name"])
            lines += judged(group["classes"], rows, "days" if shares["is_time"] else "groups")
            for name, own in group["classes"].items():
                gap = has_class(name)[rows].mean() - has_class(name)[~rows].mean()
                false_differences += [own["differs"] != np.sign(gap)] * abs(own["differs"])
    found = pd.DataFrame(lines).astype(float).mean().to_dict()
    if false_differences:
        found["false differences"] = np.mean(false_differences)
    return found | {"called split": bool(told.get("split"))}


def airline(number):
    """250 answers, by airline and by day."""
    return outcome(answered(data_of("opinions/airline"), number))


def airline_without_by(number):
    return outcome(answered(data_of("opinions/airline", is_divided=False), number))


def tables(number):
    return outcome(answered(data_of([*BY][1 + number % 4]), number))


def confirmed(number):
    """600 rows get 50 answers. The surest 80% or 30% are confirmed unread, and 30 more follow."""
    data = data_of([*BY, *OTHERS, "tables/phoneme"][number % 10], 600)
    fit = (session := answered(data, number, (20, 30))).fit()
    sure = fit.predicted.probabilities.max(axis=1)
    session.confirm(sure >= np.quantile(sure[fit.is_open], (0.2, 0.7)[number // 10 % 2]))
    return outcome(session.rounds(1, size=30))


def split(number):
    """Two of segment's seven classes go by one name for 80 answers, and by their own for 60."""
    session = Session(data_of("tables/segment"), number, 0)
    old, new = session.random.choice(sorted(set(session.truth)), 2, replace=False)
    session.answers = np.where(session.truth == new, old, session.truth)
    session.rounds(4).answers = session.truth
    fit = session.rounds(3).fit()
    told, found = fit.assessment.as_json(), {"called split": bool(fit.assessment.split)}
    for which, name in {"old": old, "new": new}.items():
        if name in told["classes"]:
            found |= held(told["classes"][name], *KEYS, np.mean(session.truth == name), f"{which} ")
    return found


@cache
def tagged(name):
    """The groups are the quarters of the first column."""
    frame = read(f"tags/{name}").rename(columns={"labels": "label", "tags": "label"})
    frame["quarter"] = pd.qcut(frame.iloc[:, 0].astype(float), 4, labels=[*"abcd"]).astype(str)
    return sets.of_frame(frame, tags=True, by=["quarter"])


def tags(number):
    session = answered(tagged(("scene", "emotions")[number % 2]), number, (20, 30, 100))
    sets_of_tags = [set(label.split(";")) for label in session.truth]
    return outcome(session, lambda name: np.array([name in own for own in sets_of_tags]))


def outlook(number):
    """What 50 more answers are said to gain, after 50 to 200, and what they do gain."""
    names = [*BY, *OTHERS, "text/ag_news"]
    data, before = data_of(names[number % 10], 1000, False), (50, 100, 200)[number // 10 % 3]
    session = answered(data, number, (20, 30, *[50] * (before // 50 - 1)))

    def accuracy():
        return np.mean((session.predictions == session.truth)[session.fitted.is_open])

    said, first = session.fit().assessment.outlook, accuracy()
    session.rounds(1, size=50).fit()
    if said is None:
        return {}
    gains = {"said": said.gain / 100, "gained": accuracy() - first}
    gains["distance"] = abs(gains["said"] - gains["gained"])
    return {f"{key} after {before}": value for key, value in gains.items()}


def trust(number):
    """After 150 answers, as many more are given as it says that a claim of 95% will take."""
    names = ["text/ag_news", "tables/segment", "tables/pendigits", "tables/spambase"]
    session = answered(data_of(names[number % 4], 1000, False), number, (20, 30, 50, 50))
    told = session.fit().assessment
    needed = told.outlook and told.outlook.answers_for_trust
    found = {"claims already": bool(told.reliable), "says how many": bool(needed)}
    if needed:
        while needed > 0 and not told.reliable:
            told = session.rounds(1, size=min(needed, 60)).fit().assessment
            needed -= 60
        found["claims by then"] = bool(told.reliable)
    return found


def beside_ppi(number):
    """250 of airline's labels at random, and the same held-out probabilities for ppi-python."""
    from ppi_py import ppi_mean_ci

    session = Session(data_of("opinions/airline", is_divided=False), number, -250)
    fit = session.fit()
    held_out, column = fit.held_out, fit.predicted.classes.index("negative")
    answers = (held_out.labels == column).astype(float)
    p = held_out.probabilities[:, column], held_out.unlabeled[:, column]
    low, high = np.ravel(ppi_mean_ci(answers, *p, alpha=0.1))
    ours, truth = fit.assessment.classes["negative"], np.mean(session.truth == "negative")
    found = held(ours.model_dump(), *KEYS, truth)
    if found:
        found |= {"ppi holds": low <= truth <= high, "ppi width": high - low}
        found["distance"] = abs(ours.share / 100 - (low + high) / 2)
    return found


if __name__ == "__main__":
    kinds = airline, airline_without_by, tables, confirmed, split, tags, outlook, trust, beside_ppi
    main(kinds, __doc__)
