"""The interval's width and the model's accuracy after a few rounds on all of a data set.

    python benchmarks/widths.py ag_news 100 120  # The data set, and the seeds from and below.

It uses only public names, so with PYTHONPATH set to another checkout it measures that one.
"""

import logging
import os
import sys
from pathlib import Path

import pandas as pd

from ssl_graph import LabelingSession

ROUNDS = {"ag_news": 4, "banking77_train": 2}  # Of answers, after two labels a class.


def played(table, seed, rounds):
    session, truth = LabelingSession(table[["text"]], overrides=[f"seed={seed}"]), table["label"]
    session.add_labels(truth.groupby(truth).sample(2, random_state=seed))
    for _ in range(rounds):
        session.add_labels(truth[session.fit().questions["id"]])
    told, found = (fitted := session.fit()).assessment, fitted.predictions
    accuracy = 100 * (found["label"] == truth)[found["source"] == "predicted"].mean()
    return {
        "width": told["high"] - told["low"],
        "accuracy": accuracy,
        "holds": told["low"] <= accuracy <= told["high"],
        "stated": told["accuracy"],
        "labels": (found["source"] == "given").sum(),
    }


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    name, seeds = sys.argv[1], range(*map(int, sys.argv[2:]))
    table = pd.read_csv(Path(os.environ["SSL_GRAPH_DATA"], f"text/{name}.csv"))
    figures = pd.DataFrame([played(table, seed, ROUNDS[name]) for seed in seeds], seeds)
    print(figures.round(2).to_string(), figures.mean().round(2).to_dict(), sep="\n")
