"""How well themes match a data set's classes, beside k-means and BERTopic on the same vectors.

    python benchmarks/themes.py match speed

`match` needs `pip install bertopic`. Each peer is told the number of classes, as we are, and gets
the best of its settings on other rows with the seeds 0 to 2. labeling_data.py describes the data.
"""

import sys
import time
from itertools import product
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from labeling_data import read
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score

from ssl_graph.labeling.themes import themes_of
from ssl_graph.labeling.workspace import Workspace
from ssl_graph.runs.rounds import LabelFolder

SEEDS, TUNING_SEEDS = range(100, 105), range(3)


def embedded(frame):
    with TemporaryDirectory() as scratch:
        workspace = Workspace(frame.drop(columns="label"), LabelFolder(scratch), [], None, 0, {})
        workspace.round(has_report=False)
    return workspace.fit.corpus


def ours(corpus, count, seed):
    found = np.zeros(len(corpus.splits), int)
    for number, theme in enumerate(themes_of(corpus, count, seed)):
        found[theme.rows] = number
    return found


def vectors(corpus, with_wording):
    """The sentence model's, and beside them the wording, which ours uses too."""
    x = corpus.x[np.arange(len(corpus.splits))]
    return x if with_wording else x[:, slice(*corpus.encoder.parts[0].spans[0])]


def kmeans(corpus, count, seed, with_wording):
    return KMeans(count, n_init=3, random_state=seed).fit_predict(vectors(corpus, with_wording))


def bertopic(corpus, count, seed, with_wording, by_kmeans):
    """With HDBSCAN, its outliers go to the nearest topic, or they would count as one theme."""
    from bertopic import BERTopic
    from umap import UMAP

    texts = [corpus.source.preview(row) for row in range(len(corpus.splits))]
    x = vectors(corpus, with_wording)
    umap = UMAP(n_components=5, min_dist=0, metric="cosine", random_state=seed)
    if by_kmeans:
        model = BERTopic(umap_model=umap, hdbscan_model=KMeans(count, n_init=3, random_state=seed))
        return model.fit_transform(texts, x)[0]
    model = BERTopic(umap_model=umap, nr_topics=count + 1)
    topics = model.fit_transform(texts, x)[0]
    return model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=x)


def match():
    test = read("text/banking77_test")
    tuning = read("text/banking77_train").sample(len(test), random_state=0)
    corpora = {id(frame): embedded(frame) for frame in (test, tuning)}

    def scores(frame, seeds, method, setting):
        found = (method(corpora[id(frame)], 77, seed, *setting) for seed in seeds)
        return np.array([adjusted_mutual_info_score(frame["label"], each) for each in found])

    either = False, True
    for name, method, settings in [
        ("ours", ours, [()]),
        ("k-means", kmeans, product(either)),
        ("BERTopic with HDBSCAN", bertopic, product(either, [False])),
        ("BERTopic with k-means", bertopic, product(either, [True])),
    ]:
        best = max(settings, key=lambda each: scores(tuning, TUNING_SEEDS, method, each).mean())
        found = scores(test, SEEDS, method, best)
        print(f"{name} {best}: {found.mean():.3f}, from {found.min():.3f} to {found.max():.3f}")


def speed():
    names = "banking77_train", "banking77_test", "trec_train", "ag_news"
    frames = [read(f"text/{name}").set_axis(["text", "label"], axis=1) for name in names]
    corpus = embedded(pd.concat(frames, ignore_index=True).head(20_000))
    for seed in SEEDS[:3]:
        began = time.perf_counter()
        themes_of(corpus, 77, seed)
        print(f"77 themes of {len(corpus.splits):,} texts: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    for part in sys.argv[1:]:
        {"match": match, "speed": speed}[part]()
