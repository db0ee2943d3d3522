"""Scoring a trained model, once, and storing what a report needs."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.data.split import Split
from ssl_graph.inputs.held_out import FurtherTest
from ssl_graph.inputs.kinds import restore_encoder
from ssl_graph.learners.learner import Learner, Trained, kind_for
from ssl_graph.models.drift import Usual
from ssl_graph.models.examples import Examples
from ssl_graph.models.familiarity import SAMPLE, Familiarity, random_rows, rows_to_compare
from ssl_graph.models.needs import encoder_for
from ssl_graph.runs.atomic import write_arrays, write_json
from ssl_graph.runs.folder import RunFolder, flatten
from ssl_graph.runs.formats import FORMAT, without_arrays
from ssl_graph.runs.metrics import SCORES
from ssl_graph.runs.provenance import hardware, versions
from ssl_graph.tasks.decision import Decision
from ssl_graph.tasks.task import task_called

_FEW_LABELED = 0.1  # Such a share of the rows is not worth a cross-validation.


def write_result(
    learner: Learner,
    trained: Trained,
    sample: dict[str, np.ndarray],
    folder: RunFolder,
    provenance: dict[str, Any],
    tests: dict[str, FurtherTest],
) -> None:
    settings, split, held_out = learner.settings, learner.split, learner.split.held_out()
    arrays, probabilities = sample | trained.arrays, {}
    measured: dict[str, Any] = {f"{p}_{s}": None for s in SCORES for p in ("test", "val")}
    task, dataset = task_called(split.dataset.task), split.dataset
    decision = task.decision(dataset.classes, dataset.costs, trained.model.fitted)
    for name, rows in held_out.items():
        p = trained.model.predict_proba(rows.x)
        scores = task.scores(decision, p, split.truth(name))
        measured |= {f"{name}_{key}": score for key, score in scores.items()}
        if not task.has_targets:  # The charts that these serve are of one class for each row.
            probabilities[name] = p
            arrays |= {f"{name}_labels": rows.y, f"{name}_probabilities": p}
    if len(split.unknown_test) and "test" in probabilities:
        measured["unknown_auroc"] = _unknown_auroc(trained, split, probabilities["test"])
    for name, test in tests.items():
        scores = task.scores(decision, trained.model.predict_proba(test.x), test.truth)
        measured.setdefault("tests", {})[name] = scores | {"rows": len(test.truth)}
    write_arrays(folder.predictions_npz, {"format": FORMAT, **arrays})
    familiarity = _familiarity(trained, split, sample)
    familiarity.save(folder.familiarity)
    encoder_arrays: dict[str, np.ndarray] = {}
    inputs = without_arrays(_stored_encoder(trained, split), encoder_arrays)
    if encoder_arrays:
        write_arrays(folder.encoder_arrays, encoder_arrays)
    # The user's data may have moved by the time that a student needs it, or was never a file.
    if settings.dataset.name == "custom" and (kind_for(settings) == "fixed" or split.dataset.parts):
        Examples.of(split).save(folder.examples)

    result = {
        "format": FORMAT,
        **measured,
        "steps": trained.steps,
        "seconds": round(trained.seconds, 2),
        "train_labels": len(split.labeled),
        "val_labels": len(split.validation),
        "train_rows": len(split.pool),
        "classes": split.dataset.classes,
        "input_dtype": split.dataset.train.store.take(split.pool[:1]).dtype.name,
        "versions": versions(),
        **provenance,
        **trained.facts,
        "hardware": hardware(trained.device, trained.processes),
        "learner": kind_for(settings),
        "config": settings.as_config(),
        "inputs": inputs,
    }
    if usual := _usual(decision, trained, split, sample, familiarity):
        result["usual"] = asdict(usual)
    if costs := split.dataset.costs:
        result["costs"] = list(costs)
    result |= trained.model.fitted
    if weights := trained.model.weights:
        result["backbone"] = "@".join(filter(None, (weights.name, weights.revision)))
    if tracker := learner.metrics.tracker:
        if shown := next(reversed(probabilities), None):
            tracker.show_predictions(held_out[shown], probabilities[shown], split.dataset.classes)
        summary = flatten(measured) | {key: result[key] for key in ("steps", "seconds")}
        tracker.summarize(summary, trained.model_file)
    write_json(folder.result, result)  # Last: its presence marks the run as finished.


def _stored_encoder(trained: Trained, split: Split) -> dict[str, Any] | None:
    stored = split.dataset.inputs
    if stored is None:
        return None
    encoder = restore_encoder(**stored)
    needed = encoder_for(trained.model, encoder, split)
    return stored if needed is encoder else needed.stored()


def _unknown_auroc(trained: Trained, split: Split, of_known: np.ndarray) -> float:
    """How often a test row of a known class gets more confidence than one of an unknown class."""
    from sklearn.metrics import roc_auc_score

    assert split.dataset.test is not None
    of_unknown = trained.model.predict_proba(split.dataset.test.subset(split.unknown_test).x)
    confidence = np.r_[of_known.max(axis=1), of_unknown.max(axis=1)]
    return 100 * float(roc_auc_score(np.arange(len(confidence)) < len(of_known), confidence))


def _familiarity(trained: Trained, split: Split, sample: dict[str, np.ndarray]) -> Familiarity:
    labeled, _ = rows_to_compare(split, trained.exemplars)
    if len(labeled) > SAMPLE:
        references = trained.model.embed(split.dataset.train.store.take(labeled))
    else:  # The sample holds them all.
        references = sample["sample_features"][np.isin(sample["sample_rows"], labeled)]
    return Familiarity.fit(references, sample["sample_features"])


def _usual(
    decision: Decision,
    trained: Trained,
    split: Split,
    sample: dict[str, np.ndarray],
    familiarity: Familiarity,
) -> Usual | None:
    """A model repeats the labels that it has learned, so only held-out predictions are usual.

    A labeled row without one is left out. None if that would leave out most rows.
    """
    is_random = np.isin(sample["sample_rows"], random_rows(split))
    keys = "rows", "features", "probabilities"
    rows, features, p = (sample[f"sample_{key}"][is_random] for key in keys)
    is_unseen = ~np.isin(rows, split.labeled)
    held_out = None
    if is_unseen.mean() < 1 - _FEW_LABELED and trained.findings and trained.context:
        held_out = trained.findings.held_out(trained.context.groups)
    if held_out:
        places = pd.Index(split.pool[held_out.rows]).get_indexer(rows)
        p[places >= 0] = held_out.probabilities[places[places >= 0]]
        is_unseen |= places >= 0
    if is_unseen.mean() < 0.5:
        return None
    distances = familiarity.distances(features[is_unseen], are_known=True)
    return Usual.fit(distances, decision.chosen(p[is_unseen]))


def training_sample(trained: Trained, split: Split) -> dict[str, np.ndarray]:
    sample = rows_to_compare(split, trained.exemplars)[1]
    rows, given = split.dataset.train.subset(sample), split.visible_labels()[sample]
    features, probabilities = trained.model.predict(rows.x)
    return {
        "classes": np.array(split.dataset.classes),
        "labeled_rows": split.labeled,
        "val_rows": split.validation,
        "sample_rows": sample,
        "sample_labels": np.where(given == UNLABELED, rows.y, given),
        "sample_features": features,
        "sample_probabilities": probabilities,
    }
