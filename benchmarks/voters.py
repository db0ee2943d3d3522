"""Starting from no labels: class names, rules and a language model, beside the usual tools.

    python benchmarks/voters.py names thinned trec flowers rules bad
    pip install setfit snorkel; python benchmarks/voters.py peers     # on a quiet machine
    python benchmarks/voters.py ask --ask MODEL --ask-url URL

labeling_data.py describes the data folder. `votes/` holds sms.csv and trec.csv, with their rules.
"""

import argparse
import logging
import time
import warnings
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from labeling import show
from labeling_data import DATA, Task, from_files, from_frame, read, table, task

TREC = {
    "ABBR": "a question about an abbreviation or what it stands for",
    "DESC": "a question that asks for a description, a definition or a reason",
    "ENTY": "a question about a thing, such as an animal, a product or a colour",
    "HUM": "a question about a person or a group of people",
    "LOC": "a question about a place, such as a city or a country",
    "NUM": "a question about a number, such as a date, a count or a distance",
}
TOPICS = ("ag_news", "banking77_train")


def fitted(data, labels=(), seed=100, **voters):
    session = data.session(f"seed={seed}", **voters)
    if len(labels):
        session.add_labels(labels)
    return session.fit()


def names_of(data):
    return sorted(set(data.truth))


def nearest_name(data, classes):
    """The accuracy of giving each row the class whose name is nearest."""
    from ssl_graph.inputs.kinds import read_source, source_of

    encoder = fitted(data, classes=classes).model.encoder
    x = encoder(
        source_of(data.data) if isinstance(data.data, pd.DataFrame) else read_source(data.data)
    ).x
    phrases = [*classes.values()] if isinstance(classes, dict) else classes
    width = encoder.parts[0].spans[0][1]
    vectors = encoder.phrases([phrase.replace("_", " ") for phrase in phrases])[0][:, :width]
    return 100 * np.mean(
        np.array([*classes])[(x[:, :width] @ vectors.T).argmax(axis=1)] == data.truth
    )


def names(seeds):
    rows = []
    for name in TOPICS:
        classes = names_of(data := task(name))
        alone = {
            "nearest name": nearest_name(data, classes),
            "ours": data.accuracy(fitted(data, classes=classes)),
        }
        print(
            name,
            "without a label:",
            {key: round(value, 1) for key, value in alone.items()},
            flush=True,
        )
        for count, seed in ((count, seed) for count in (20, 100, 400) for seed in seeds):
            labels = data.draw(-count, seed)
            row = {
                "data": name,
                "answers": count,
                "alone": data.accuracy(fitted(data, labels, seed)),
            }
            rows.append(
                row | {"with names": data.accuracy(fitted(data, labels, seed, classes=classes))}
            )
    show("Random answers", rows, "data", "answers")


def thinned(seeds):
    """The largest class has twenty times the rows of the smallest."""
    rows = []
    for name, seed in ((name, seed) for name in TOPICS for seed in seeds):
        whole, generator = task(name), np.random.default_rng(seed)
        shares = generator.permutation(np.geomspace(1, 0.05, len(classes := names_of(whole))))
        kept = generator.random(len(whole.truth)) < whole.truth.map(
            dict(zip(classes, shares, strict=True))
        )
        data = Task(whole.data[kept], whole.truth[kept])
        row = {"nearest name": nearest_name(data, classes)}
        rows.append(
            {
                "data": name,
                "seed": seed,
                **row,
                "ours": data.accuracy(fitted(data, classes=classes)),
            }
        )
    show("Classes thinned to 20:1", rows, "data", "seed")


def trec(seeds):
    data = task("trec_train")
    print(f"TREC, nearest description: {nearest_name(data, TREC):.1f}")
    print(f"TREC, no answer: {data.accuracy(fitted(data, classes=TREC)):.1f}")
    rows = [
        {
            "answers": count,
            "seed": seed,
            "ours": data.accuracy(fitted(data, data.draw(-count, seed), seed, classes=TREC)),
        }
        for count in (20, 100)
        for seed in seeds
    ]
    show("TREC with descriptions", rows, "answers", "seed")


def flowers(seeds):
    data = from_files(sorted(DATA.glob("flowers/*/*"))[::4])
    ours = data.accuracy(fitted(data, classes=(classes := names_of(data))))
    print(f"{len(data.truth)} flowers: {ours:.1f}, nearest name {nearest_name(data, classes):.1f}")


def rules(seeds):
    rows = []
    for name in ("sms", "trec"):
        data, given = from_frame(read(f"votes/{name}")), read(f"votes/{name}_rules")
        print(f"{name}, rules alone: {data.accuracy(fitted(data, rules=given)):.1f}", flush=True)
        votes = read(f"votes/{name}_votes").assign(id=data.truth.index)  # The rules', ready.
        for count, seed in ((count, seed) for count in (40, 100) for seed in seeds):
            labels = data.draw(-count, seed)
            row = {
                "data": name,
                "answers": count,
                "alone": data.accuracy(fitted(data, labels, seed)),
            }
            rows.append(
                row | {"with rules": data.accuracy(fitted(data, labels, seed, votes=votes))}
            )
    show("Random answers", rows, "data", "answers")


def bad(seeds):
    """Three voters that each vote on half of the rows, and class names that are mixed up."""
    rows = []
    for name, seed in (
        (n, s) for n in ("ag_news", "trec_train", "pendigits", "adult") for s in seeds
    ):
        data = table(name, seed) if name in ("pendigits", "adult") else task(name)
        generator, classes = np.random.default_rng(seed), np.array(names_of(data), object)
        labels, truth = data.draw(-100, seed), classes.searchsorted(data.truth)
        shape = 3, len(truth)
        kinds = {
            "random": generator.integers(len(classes), size=shape),
            "wrong": truth + np.ones(shape, int),
        }
        row = {"data": name, "alone": data.accuracy(fitted(data, labels, seed))}
        for kind, cast in kinds.items():
            cast = np.where(generator.random(shape) < 0.5, classes[cast % len(classes)], "")
            votes = pd.DataFrame(cast.T).add_prefix("voter ").assign(id=data.truth.index)
            row[kind] = data.accuracy(fitted(data, labels, seed, votes=votes))
        if name not in ("pendigits", "adult"):
            mixed = dict(zip(classes, np.roll([TREC.get(c, c) for c in classes], 1), strict=True))
            row["wrong names"] = data.accuracy(fitted(data, labels, seed, classes=mixed))
        rows.append(row)
    show("100 random answers beside bad voters", rows, "data")


def peers(seeds):
    """Times count embedding, training and predicting, but not the loading of a model."""
    from pretrained import timed
    from setfit import SetFitModel, Trainer, TrainingArguments, get_templated_dataset
    from snorkel.labeling.model import LabelModel
    from transformers import pipeline

    from ssl_graph.inputs.text.sentences import DEFAULT_MODEL

    data = from_frame(read("text/ag_news").sample(1000, random_state=seeds[0]))
    classes, texts, truth = names_of(data), data.data["text"].tolist(), data.truth.to_numpy()
    fitted(Task(data.data[:50], data.truth[:50]), classes=classes)
    bart = pipeline("zero-shot-classification", "facebook/bart-large-mnli", device="cpu")
    model = SetFitModel.from_pretrained(DEFAULT_MODEL, device="cpu")

    def setfit():
        examples = get_templated_dataset(candidate_labels=classes, sample_size=8)
        with TemporaryDirectory() as scratch:
            arguments = TrainingArguments(
                scratch, seed=seeds[0], save_strategy="no", report_to="none"
            )
            Trainer(model, arguments, train_dataset=examples).train()
        return np.array(classes)[np.array(model.predict(texts))]

    for name, predict in {
        "ours": lambda: fitted(data, classes=classes).predictions["label"].to_numpy(),
        "SetFit": setfit,
        "bart-large-mnli": lambda: [found["labels"][0] for found in bart(texts[:200], classes)],
    }.items():
        predicted, seconds = timed(predict)
        right = 100 * (predicted == truth[: len(predicted)])
        print(
            f"{name}: {right.mean():.1f}% of {len(right)} rows, {right[:200].mean():.1f}% of the "
            f"first 200, {1000 * seconds / len(right):.1f} ms a row",
            flush=True,
        )

    for name in ("sms", "trec"):
        data, votes = from_frame(read(f"votes/{name}")), read(f"votes/{name}_votes")
        classes = pd.Index(names_of(data))
        cast = np.column_stack([classes.get_indexer(votes[c]) for c in votes.columns[1:]])
        began, label_model = time.perf_counter(), LabelModel(len(classes), verbose=False)
        label_model.fit(cast, n_epochs=500, seed=seeds[0], progress_bar=False)
        predicted, seconds = label_model.predict(cast), time.perf_counter() - began
        commonest = np.bincount(predicted[predicted >= 0]).argmax()  # Where it abstains.
        right = classes[np.where(predicted < 0, commonest, predicted)] == data.truth
        voted = {"votes": votes.assign(id=data.truth.index)}
        ours, own = timed(lambda data=data, voted=voted: data.accuracy(fitted(data, **voted)))
        print(
            f"{name}: Snorkel {100 * right.mean():.1f}% in {seconds:.1f} s,",
            f"ours {ours:.1f}% in {own:.1f} s",
        )


def ask(seeds):
    data = task("ag_news")
    classes = names_of(data)
    with TemporaryDirectory() as out:
        began = time.perf_counter()
        both = fitted(
            data,
            classes=classes,
            out=out,
            ask=given.ask,
            ask_url=given.ask_url,
            ask_limit=given.ask_limit,
        )
        seconds, votes = time.perf_counter() - began, pd.read_csv(f"{out}/voted_labels.csv")
    right = 100 * np.mean(votes["vote"] == data.truth[votes["id"]].to_numpy())
    print(f"{len(votes)} of {given.ask_limit} replies vote, {right:.1f}% right, in {seconds:.0f} s")
    alone = data.accuracy(fitted(data, votes=votes[["id", "vote"]]))
    print(
        f"names {data.accuracy(fitted(data, classes=classes)):.1f}, its votes {alone:.1f}, "
        f"both {data.accuracy(both):.1f}"
    )


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (names, thinned, trec, flowers, rules, bad, peers, ask)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--seeds", nargs=2, type=int, default=(100, 105), metavar=("FROM", "BELOW"))
    parser.add_argument("--ask", metavar="MODEL")
    parser.add_argument("--ask-url", metavar="URL")
    parser.add_argument("--ask-limit", metavar="N", type=int, default=200)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    for part in given.parts:
        parts[part](range(*given.seeds))
