"""Text whose classes are not topics: `label` beside what a skilled user of scikit-learn gets.

    python benchmarks/opinions.py              # about 20 minutes of one core, with the embedding
    python benchmarks/opinions.py setfit       # needs `pip install setfit`
    python benchmarks/opinions.py speed        # on a quiet machine, and again in another checkout

The data folder holds `opinions/NAME.csv`, each with the columns `text` and `label`.
"""

import argparse
import logging
import os
import subprocess
import sys
import time
import warnings
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from labeling import accuracy_alone, show
from labeling_data import from_frame, read

from ssl_graph.embedding.cache import caching_in
from ssl_graph.inputs.text.sentences import DEFAULT_MODEL

QUESTIONS = {
    "sentiment": "What is the sentiment of this tweet?",
    "emotion": "Which emotion does this tweet express?",
    "irony": "Is this tweet ironic or sincere?",
    "politeness": "How polite is this request?",
    "airline": "What is the sentiment of this tweet?",
}
FOUR = list(QUESTIONS)[:4]
SETFIT_ITERATIONS = 5  # Its default pairs every two labeled texts, which takes hours on a CPU.


@cache
def opinions(name):
    return from_frame(read(f"opinions/{name}")[["text", "label"]])


def fitted_with(data, labels, **options):
    session = data.session(**options)
    session.add_labels(labels)
    return session.fit()


def labels(seeds):
    rows = []
    for count, name, seed in ((c, n, s) for c in (100, 300) for n in QUESTIONS for s in seeds):
        data = opinions(name)
        fitted = data.fit(drawn := data.draw(-count, seed))
        row = {"labels": count, "data": name, "ours": data.accuracy(fitted)}
        row["with a question"] = data.accuracy(fitted_with(data, drawn, question=QUESTIONS[name]))
        rows.append(row | {"labels alone": accuracy_alone(data, fitted, drawn, seed)})
    show("Random labels", rows, "labels", "data")
    show("Without airline", [row for row in rows if row["data"] in FOUR], "labels", "data")


def names(seeds):
    rows = []
    for name, seed in ((name, seed) for name in FOUR for seed in seeds):
        data, row = opinions(name), {"data": name}
        for way, question in {"names": None, "with a question": QUESTIONS[name]}.items():
            options = {"classes": sorted(set(data.truth)), "question": question}
            predicted = data.session(f"seed={seed}", **options).fit().predictions.set_index("id")
            row[way] = 100 * (predicted["label"] == data.truth[predicted.index]).mean()
        rows.append(row)
    show("No labels", rows, "data")


def setfit(seeds):
    """100 labels of the first seed. Both times include embedding and predicting all texts."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    rows = []
    for name in QUESTIONS:
        data = opinions(name)
        drawn, start = data.draw(-100, seeds[0]), time.process_time()
        with TemporaryDirectory() as empty, caching_in(Path(empty)):
            row = {"data": name, "ours": data.accuracy(data.fit(drawn))}
        row["our seconds"], start = time.process_time() - start, time.process_time()
        model = SetFitModel.from_pretrained(DEFAULT_MODEL, device="cpu")
        known = Dataset.from_dict({"text": data.data["text"][drawn.index], "label": drawn})
        with TemporaryDirectory() as scratch:
            options = {"seed": seeds[0], "num_iterations": SETFIT_ITERATIONS}
            arguments = TrainingArguments(scratch, save_strategy="no", report_to="none", **options)
            Trainer(model, arguments, train_dataset=known).train()
        is_right = np.array(model.predict(data.data["text"].tolist())) == data.truth
        row["SetFit"] = 100 * is_right.drop(drawn.index).mean()
        rows.append(row | {"SetFit's seconds": time.process_time() - start})
    show("Beside SetFit", rows, "data")


def speed(seeds):
    """Two rounds of the command on 3,000 tweets with 100 labels, from an empty cache."""
    parts = [read(f"opinions/{name}")[["text", "label"]] for name in ("airline", "sentiment")]
    tweets = pd.concat([*parts, read("opinions/irony").head(400).assign(label="")])
    tweets = tweets.reset_index(drop=True)
    kept = tweets[tweets["label"] != ""].sample(100, random_state=seeds[0]).index
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "tweets.csv")
        tweets.assign(label=tweets["label"][kept]).to_csv(file, index=False)
        models = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
        variables = os.environ | {"XDG_CACHE_HOME": scratch, "HF_HOME": models}
        command = [sys.executable, "-m", "ssl_graph", "label", file, "--target", "label"]
        for which in ("first", "second"):
            start = time.perf_counter()
            out = ["--out", Path(scratch, "run")]
            subprocess.run([*command, *out], env=variables, check=True, capture_output=True)
            print(f"The {which} round: {time.perf_counter() - start:.1f} s")
            asked = pd.read_csv(questions := Path(scratch, "run/label_next.csv"))
            answers = tweets["label"][asked["id"] - 1].to_numpy()
            asked.assign(label=answers).to_csv(questions, index=False)


if __name__ == "__main__":
    named = {part.__name__: part for part in (labels, names, setfit, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(named)}")
    parser.add_argument("--seeds", nargs=2, type=int, default=(100, 105), metavar=("FROM", "BELOW"))
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    for name in given.parts or ["labels", "names"]:
        named[name](range(*given.seeds))
