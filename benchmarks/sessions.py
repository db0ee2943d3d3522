"""Whole labeling sessions, played against the truth through the engine and its record.

    python benchmarks/sessions.py                  # every kind, with seeds 100 to 104
    python benchmarks/sessions.py plain blanks --seeds 0 3

Each seed plays 20 sessions of a kind. It prints how often each stated 90% interval held, and
how often a claim was false.
"""

import argparse
import logging
import warnings
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import sessions_data as sets
from labeling_data import TABLES

from ssl_graph.labeling import engine
from ssl_graph.labeling.answers import Answers
from ssl_graph.labeling.questions.plan import questions_for
from ssl_graph.labeling.store import LabelStore
from ssl_graph.runs.journal import LABEL, Entry
from ssl_graph.runs.rounds import LabelFolder

OTHERS = ["text/ag_news", "audio/spoken_digits", "eurosat/train", "text/trec_train", "audio/esc10"]
NAMES = [name for pair in zip(TABLES, OTHERS * 2, strict=True) for name in pair]


class Session:
    """A user who starts with `start` labels of each class, or with `-start` at random."""

    def __init__(self, data, number, start, noise=0.0):
        self.data, self.random, self.fitted = data, np.random.default_rng(number), None
        self.settings = data.workspace.settings.model_copy(update={"seed": number})
        folder = LabelFolder(Path(mkdtemp(dir=sets.SCRATCH.name)))
        self.store = LabelStore(folder, data.workspace.store.source, data.reading)
        self.truth, classes = data.truth, np.unique(data.truth)
        shift = self.random.integers(1, len(classes), len(self.truth))
        others = classes[(np.searchsorted(classes, self.truth) + shift) % len(classes)]
        self.answers = np.where(self.random.random(len(others)) < noise, others, self.truth)
        shuffled = pd.Series(self.truth).sample(frac=1, random_state=number)
        self.type_in(
            (shuffled.head(-start) if start < 0 else shuffled.groupby(shuffled).head(start)).index
        )

    def type_in(self, rows):
        """As a label file would."""
        entries, handle = self.store.handles.name(rows := list(rows)), self.store.handles.get
        entries += [Entry(LABEL, handle(r), {"label": self.answers[r], "own": ""}) for r in rows]
        self.store.record.add("file", "gave labels", entries)
        self.store.relabel()

    def fit(self):
        data, workspace = self.data, self.data.workspace
        about = workspace.whole_corpus(), self.store.labels.copy(), workspace.task, self.settings
        self.fitted = engine.fit(*about, data.last_fit)
        data.last_fit = self.fitted if self.fitted.model else data.last_fit
        return self.fitted

    def rounds(self, count, leaves_blank=lambda row: False, size=None):
        for _ in range(count):
            fit = self.fit()
            questions = questions_for(fit, fit.askable, size, self.settings.seed)
            self.store.note_asked(questions, {})
            self.type_in(row for row in questions if not leaves_blank(row))
        return self

    @property
    def predictions(self):
        return np.array(self.fitted.predicted.classes, object)[self.fitted.predicted.likeliest]

    def confirm(self, is_wanted):
        """In the page's Review."""
        rows, names = np.flatnonzero(is_wanted & self.fitted.is_open).tolist(), self.predictions
        Answers(self.store, np.ones(len(names), bool)).give({row: names[row] for row in rows})

    def outcome(self):
        fit = self.fit()
        told, is_open, given = (
            fit.assessment.as_json(),
            fit.labels.needs_prediction,
            fit.labels.has_class,
        )
        found = {"known": told["accuracy"] is not None}
        if fit.model is None:
            return found
        truth, predicted = self.truth[is_open], self.predictions[is_open]
        right = truth == predicted
        found |= {"accuracy": right.mean()} | held(told, "accuracy", "low", "high", right.mean())
        recalls = [right[truth == name].mean() for name in set(truth)]
        keys = "balanced_accuracy", "balanced_low", "balanced_high"
        found |= held(told, *keys, np.mean(recalls), "balanced ")
        for figure in ("precision", "recall", "share"):
            rows = []
            for name, own in told["classes"].items():
                among = right[(predicted if figure == "precision" else truth) == name]
                value = (self.truth == name if figure == "share" else among).mean()
                keys = figure, f"{figure}_low", f"{figure}_high"
                rows += [held(own, *keys, value, f"{figure} ")] if len(among) else []
            found |= pd.DataFrame(rows).mean().to_dict()
        if self.data.unseen and told["new_groups"]:
            x, classes = self.data.unseen
            new = np.array(fit.predicted.classes)[
                fit.model.trained.model.predict_proba(x).argmax(1)
            ]
            keys = "accuracy", "low", "high"
            found |= held(told["new_groups"], *keys, np.mean(new == classes), "new groups ")
        found["claims"], found["false claims"] = bool(claim := told["reliable"]), False
        if claim:
            is_sure = fit.predicted.probabilities[is_open].max(axis=1) >= claim["confidence"]
            found["false claims"] = right[is_sure].mean() < 0.95
        called = [row for row, doubt in fit.doubts.items() if doubt.reason == "probably wrong"]
        found["called wrong"] = len(called) / given.sum()
        if called and (self.answers != self.truth).any():
            found["rightly so"] = (self.answers != self.truth)[called].mean()
        found["called split"] = bool(told.get("split"))
        found["with strangers"] = told["unfamiliar_rows"] > 0
        return found


def held(told, value, low, high, truth, prefix=""):
    if told[value] is None:
        return {}
    holds = told[low] - 0.05 <= 100 * truth <= told[high] + 0.05  # They are rounded.
    return {f"{prefix}holds": holds, f"{prefix}width": (told[high] - told[low]) / 100}


def usual(number, **keys):
    return Session(
        sets.plain(NAMES[number % 20], number // 100), number, (0, 2, -50)[number % 3], **keys
    )


def plain(number):
    return usual(number).rounds(4).outcome()


def review(number):
    """The surer half of the classes is confirmed wholesale, with its errors. A round follows."""
    fit = (session := usual(number).rounds(3)).fit()
    sure = pd.Series(fit.predicted.probabilities.max(axis=1)).groupby(session.predictions).mean()
    session.confirm(np.isin(session.predictions, sure.nlargest(len(sure) // 2).index))
    return session.rounds(1).outcome()


def careful_review(number):
    """Of a half or of nine tenths of the rows, the right ones are confirmed. A round follows."""
    (session := usual(number).rounds(3)).fit()
    is_seen = session.random.random(len(session.truth)) < (0.5, 0.9)[number // 40 % 2]
    session.confirm(is_seen & (session.predictions == session.truth))
    return session.rounds(1).outcome()


def blanks(number):
    """Two of three rows that the model gets wrong are left blank, and a tenth of the others."""

    def leaves_blank(row):
        is_hard = session.fitted.model and session.predictions[row] != session.truth[row]
        return session.random.random() < (0.67 if is_hard else 0.1)

    session = usual(number)
    return session.rounds(4, leaves_blank).outcome()


def rare(number):
    data = sets.rare(("sms", "spambase", "news", "adult")[number % 4], number // 100)
    return Session(data, number, 1 + number // 4 % 3).rounds(4).outcome()


def groups(number):
    era, kind = number // 100, number % 4
    data = (
        (sets.speakers, sets.recordings)[kind](number // 4)
        if kind < 2
        else sets.altered(era, kind == 2)
    )
    return Session(data, number, (0, 2, -50)[number % 3]).rounds(3).outcome()


def claims(number, noise=0.0):
    """From 30 to 400 labels at random, and one round."""
    data, start = (
        sets.plain(NAMES[number % 20], number // 100),
        (30, 60, 100, 200, 400)[number // 20 % 5],
    )
    return Session(data, number, -min(start, len(data.truth) // 2), noise).rounds(1).outcome()


def noisy_claims(number):
    """The same, with a tenth of the labels wrong."""
    return claims(number, 0.1)


def find(number):
    """One spam message is known, and 120 answers look for the other 49."""
    data = sets.rare("sms", number // 100, find=True)
    session = Session(data, number, 0)
    session.type_in([int(session.random.choice(np.flatnonzero(data.truth == "spam")))])
    told = session.rounds(6).fit().assessment.as_json()["find"]
    found = {"found": (told["found"] - 1) / 100, "45 or more": told["found"] > 45}
    if told["remaining"] is not None:
        found["holds"] = told["low"] <= 50 - told["found"] <= told["high"]
        found["width"] = (told["high"] - told["low"]) / 100
    return found


KINDS = (plain, review, careful_review, blanks, rare, groups, claims, noisy_claims, find)


def main(kinds, description):
    named = {kind.__name__: kind for kind in kinds}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("kinds", nargs="*", help=f"of {', '.join(named)}")
    parser.add_argument("--seeds", nargs=2, type=int, default=(100, 105), metavar=("FROM", "BELOW"))
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    numbers = range(*(20 * seed for seed in given.seeds))
    for name in given.kinds or named:
        table = pd.DataFrame(map(named[name], numbers)).astype(float)
        figures = (f"{key} {100 * c.mean():.1f} ({c.count()})" for key, c in table.items())
        print(f"{name}, in percent of (sessions):", ", ".join(figures), flush=True)


if __name__ == "__main__":
    main(KINDS, __doc__)
