"""The page of one run."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ssl_graph.report import labeling
from ssl_graph.report.classes import class_section
from ssl_graph.report.parts import Cell, Gallery, Page, Section, Table
from ssl_graph.report.settings import as_typed
from ssl_graph.runs.folder import RunFolder, flatten
from ssl_graph.runs.formats import read_json, read_predictions
from ssl_graph.runs.jobs import read_job
from ssl_graph.runs.metrics import read_metrics
from ssl_graph.runs.thumbnails import Thumbnails, read_thumbnails
from ssl_graph.settings import parse_settings
from ssl_graph.tasks.task import Task, stored_assessment, task_in


def run_page(folder: RunFolder) -> Page:
    settings, job = folder.read_settings(), read_job(folder)
    data = Path(str(settings.dataset.arguments.get("path", ""))).name or settings.dataset.name
    title = f"{settings.method.name} on {data}"
    if settings.graph:
        title += f", with the {settings.graph.name} graph"

    training = Section("Training")
    metrics = read_metrics(folder.metrics, bool(job.result)) if folder.metrics.exists() else None
    if metrics is not None and "epoch" in metrics:
        from ssl_graph.report.curves import curve_charts, graph_accuracy_table

        graph = settings.graph.name if settings.graph else ""
        training.tables = graph_accuracy_table(metrics, graph)
        training.charts = curve_charts(metrics, graph)
    config = _listing("Settings.", settings.as_config())
    thumbnails = (
        read_thumbnails(folder.thumbnails) if folder.thumbnails.exists() else Thumbnails({}, [])
    )
    task = task_in(settings)
    if assessment := stored_assessment(folder):
        figures, own = labeling.headline(assessment), labeling.sections(assessment, thumbnails)
        held_out = []
        if job.result:
            figures |= _headline(job.result, task)
            if not (assessment.confusion or task.has_targets):
                held_out = [
                    _classes(read_predictions(folder.predictions_npz), job.result["classes"])
                ]
        return Page(
            title,
            figures,
            [*own, *held_out, _examples(thumbnails), training, Section("Details", [config])],
        )
    if job.result is None:
        status = Section("No result", note=f"This run is {job.status}. {job.reason}")
        return Page(title, {}, [status, training, Section("Details", [config])])

    result, arrays = job.result, read_predictions(folder.predictions_npz)
    machine = _listing("Hardware and versions.", result["hardware"] | result["versions"])
    sections = [Section("Cut short", note=f"{job.reason}." if job.reason else ""), training]
    if not task.has_targets:
        sections += [_classes(arrays, result["classes"]), _features(arrays, result["classes"])]
    sections += [_examples(thumbnails), Section("Details", [config, machine])]
    return Page(title, _cross_validation(folder) | _headline(result, task), sections)


def _cross_validation(folder: RunFolder) -> dict[str, str]:
    if not folder.cross_validation.exists():
        return {}
    names = {"error": "cross-validated error", "baseline_error": "the same, from the labels alone"}
    stored = read_json(folder.cross_validation, tuple(names))
    return {name: f"{stored[key]:.1f}%" for key, name in names.items()}


def _headline(result: dict[str, Any], task: Task) -> dict[str, str]:
    title = task.error_title
    errors = {f"test {title}": result["test_error"], f"validation {title}": result["val_error"]}
    errors |= {f"{title} on {name}": own["error"] for name, own in result.get("tests", {}).items()}
    errors["AUROC of unknown classes"] = result.get("unknown_auroc")
    errors["frozen test error"] = result.get("frozen_test_error")
    errors["frozen validation error"] = result.get("frozen_val_error")
    errors |= {f"test {title}": result.get(f"test_{key}") for key, title in task.headline.items()}
    figures = {name: f"{error:.2f}%" for name, error in errors.items() if error is not None}
    protocol = parse_settings(result["config"]).split.protocol
    figures |= {key: as_typed(value) for key, value in protocol.items()}
    figures["labels"] = f"{result['train_labels']:,}"
    if result["classes"]:
        figures["classes"] = f"{len(result['classes']):,}"
    return figures | {
        "training rows": f"{result['train_rows']:,}",
        "seconds of training": f"{result['seconds']:,.{int(result['seconds'] < 10)}f}",
    }


def _classes(arrays: dict[str, np.ndarray], classes: list[str]) -> Section:
    for key, part in (("test", "test"), ("val", "validation")):
        if f"{key}_labels" in arrays:
            predicted = arrays[f"{key}_probabilities"].argmax(1)
            return class_section(arrays[f"{key}_labels"], predicted, classes, part)
    return Section("Classes", note="No labels were held out, so there is no confusion matrix.")


def _features(arrays: dict[str, np.ndarray], classes: list[str]) -> Section:
    from ssl_graph.report.geometry import batch_graph, feature_map

    graph = [batch_graph(arrays)] if "batch_edges" in arrays else []
    return Section("Features", charts=[feature_map(arrays, classes), *graph])


def _examples(thumbnails: Thumbnails) -> Section:
    galleries = [Gallery("Label these next", {"": thumbnails.label_next})]
    for name, (surest, least_sure) in thumbnails.by_class.items():
        galleries.append(Gallery(name, {"surest": surest, "least sure": least_sure}))
    galleries = [gallery for gallery in galleries if any(gallery.groups.values())]
    note = "Unlabeled examples by predicted class, with the model's confidence."
    return Section(
        "Examples", galleries=galleries, note=note if thumbnails.by_class and galleries else ""
    )


def _listing(caption: str, values: dict[str, Any]) -> Table:
    def text(value: Any) -> str:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    rows: list[list[Cell]] = [[key, text(value)] for key, value in flatten(values).items()]
    return Table(None, caption, ["key", "value"], rows)
