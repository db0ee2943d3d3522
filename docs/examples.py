import numpy as np
from lightning import Trainer
from sklearn.datasets import load_digits, load_wine
from sklearn.svm import SVC

import ssl_graph

# A session does what `ssl-graph label` does, and returns the results as values.
wine = load_wine(as_frame=True).data
session = ssl_graph.LabelingSession(wine, "run")
session.add_labels({0: "barolo", 1: "barolo", 60: "grignolino", 61: "grignolino"})
answers = session.fit().questions.head(3).assign(label=lambda asked: asked["suggestion"])
session.add_labels(answers, {140: "barbera"})
assert (session.fit().predictions["source"] == "given").sum() == 8

model = ssl_graph.load("run")
assert model.predict_proba(wine).shape == (178, len(model.classes))
assert model.familiarity(10 * wine).max() < 0.4

module, data = ssl_graph.build(["method=fixmatch", "lambda=0.2"])
Trainer(max_steps=3, logger=False, enable_checkpointing=False).fit(module, datamodule=data)

# The estimators get one label in thirty.
X, truth = load_digits(return_X_y=True)
y = np.where(np.arange(len(X)) % 30 == 0, truth, -1)
for estimator in (
    ssl_graph.AutoClassifier(estimators=[SVC()], random_state=0),
    ssl_graph.PoissonClassifier(n_neighbors=10),
    ssl_graph.GraphNetClassifier(method="ict", max_epochs=1, overrides=["lambda=0.2"]),
    ssl_graph.LogSumExpClassifier(random_state=0),
    ssl_graph.KMeansClassifier(random_state=0),
    ssl_graph.IncrementalClassifier(random_state=0),
):
    assert estimator.fit(X, y).score(X, truth) > 0.6

# The linear learners also take a stream of chunks.
labels_only = ssl_graph.BayesClassifier()
for chunk in np.array_split(np.arange(len(X)), 4):
    labels_only.partial_fit(X[chunk], y[chunk], classes=np.arange(10))

clusters = ssl_graph.LogSumExpClustering(n_clusters=10, random_state=0).fit_predict(X)
assert len(set(clusters)) == 10

tags = np.column_stack([truth % 2 == 0, truth > 4]).astype(int)
tagger = ssl_graph.TagClassifier(random_state=0).fit(X, np.where(y[:, None] < 0, -1, tags))
assert tagger.score(X, tags) > 0.7

ink = X.sum(axis=1)
regressor = ssl_graph.AutoRegressor(random_state=0).fit(X, np.where(y < 0, np.nan, ink))
low, high = regressor.predict_interval(X).T
assert regressor.score(X, ink) > 0.5 and np.mean((low <= ink) & (ink <= high)) > 0.75
