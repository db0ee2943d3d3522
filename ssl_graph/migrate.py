"""Upgrades what earlier releases stored, as it is read, so that all other defaults are today's.

Each function takes plain containers, and returns new ones. It leaves today's as they are, and
damaged ones too, for their reader to refuse. `labeling/migration.py` upgrades a folder's labels.
"""

from typing import Any

CONFIG_VERSION = 2  # A config without a version is of a release up to d50dc0b.

_CUSTOM, _PRETRAINED = "ssl_graph.inputs.custom.custom", "ssl_graph.embedding.choice.Pretrained"
_MOVED_TARGETS = {
    "ssl_graph.api.custom.custom": _CUSTOM,
    "ssl_graph.features.embeddings.Pretrained": _PRETRAINED,
    "ssl_graph.inputs.pretrained.choice.Pretrained": _PRETRAINED,
}
# What a target did before it had these keys.
_EARLIER_ARGUMENTS: dict[str, dict[str, Any]] = {
    _CUSTOM: {
        "anonymize": False,
        "by": None,
        "codes": [],
        "question": None,
        "task": None,
        "themes": None,
    },
    _PRETRAINED: {
        "layers": None,
        "precision": "32",
        "second_model": "auto",
        "question_model": None,
    },
    "ssl_graph.graphs.autoencoder.AutoencoderGraph": {"propagated_weight": 0.0, "threshold": None},
    "ssl_graph.graphs.teacher.TeacherGraph": {"threshold": None},
    "ssl_graph.methods.softmatch.SoftMatch": {"warm_up": 10},
    "ssl_graph.methods.freematch.FreeMatch": {"warm_up": None},
    "ssl_graph.methods.ict.ICT": {"alpha": 1.0, "same_views": False},
}
# The steps of reading that came with the key `dataset.scaling`, and with `dataset.ignore`.
_SINCE_SCALING = ["compound_cells", "float_examples", "answer_words"]
_SINCE_IGNORE = ["html", "leaks", "named_files", "spellings", "blank_rows", "text_keys"]
# Those that came with `config_version`.
_SINCE_VERSIONS = ["capitals", "languages", "no_class", "probes"]
_SINCE_VERSIONS += ["choices", "documents", "file_places", "slashed_months", "sparse_columns"]


def upgraded_config(config: Any) -> Any:
    if not isinstance(config, dict) or "config_version" in config:
        return config
    config = _with_earlier_arguments(config)
    if isinstance(split := config.get("split", {}), dict):
        config["split"] = {"keep_labels": False} | split
    if isinstance(dataset := config.get("dataset"), dict) and dataset.get("_target_") == _CUSTOM:
        config["dataset"] = _with_earlier_reading(dataset)
    return config | {"config_version": CONFIG_VERSION}


def upgraded_result(result: dict[str, Any]) -> dict[str, Any]:
    """The content of result.json."""
    config = upgraded_config(result["config"])
    if "inputs" in result:
        result = result | {"inputs": _upgraded_encoder(result["inputs"])}
    # Only a method on fixed features runs without a lambda.
    has_lambda = isinstance(config, dict) and config.get("lambda") is not None
    return {"learner": "network" if has_lambda else "fixed"} | result | {"config": config}


def upgraded_checkpoint(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """The content of last.ckpt."""
    checkpoint = checkpoint | {"config": upgraded_config(checkpoint["config"])}
    if "propagated" in checkpoint:  # These labels were beside the method, and now wrap it.
        weights = {"method.classes.values": checkpoint.pop("propagated")}
        for key, tensor in checkpoint["state_dict"].items():
            if key.startswith("method."):
                key = f"method.inner.{key.removeprefix('method.')}"
            weights[key] = tensor
        checkpoint["state_dict"] = weights
    return checkpoint


def upgraded_metrics(row: dict[str, float] | list[float], names: list[str]) -> dict[str, float]:
    """A batch's metrics from a checkpoint, which once held bare values in a fixed order.

    Only the next batch shows their `names`, so this upgrade has to wait for that.
    """
    if isinstance(row, dict):
        return row
    ordered = [
        name
        for kind in ("loss/", "method/", "accuracy/")
        for name in sorted(names, key=lambda name: name.endswith("/propagation"))
        if name.startswith(kind) and name != "accuracy/accepted"
    ]
    return dict(zip(ordered, row, strict=False))


def upgraded_predictions(arrays: dict[str, Any]) -> dict[str, Any]:
    """The arrays of predictions.npz, which once held a batch's graph only as its rows' classes."""
    if "batch_graph" not in arrays:
        return arrays
    classes = arrays["batch_graph"]
    return {"batch_edges": classes[:, None] == classes} | arrays


def upgraded_assessment(assessment: dict[str, Any]) -> dict[str, Any]:
    """The content of assessment.json, which once told of a test set only in words."""
    return {"is_of_test_set": str(assessment.get("basis")).endswith("test rows")} | assessment


def _upgraded_encoder(encoder: Any) -> Any:
    """An encoder is stored as its `kind` and its `values`."""
    if not isinstance(encoder, dict) or not isinstance(encoder.get("values"), dict):
        return encoder
    kind, values = encoder.get("kind"), dict(encoder["values"])
    plain_text = {"strips_html": False, "is_anonymous": False}
    if kind in ("text", "tokens"):
        values = plain_text | values
    elif kind == "table":
        values.setdefault("is_anonymous", False)
        if isinstance(values.get("text"), dict):
            values["text"] = plain_text | values["text"]
        if "files" in values:
            values["files"] = _upgraded_encoder(values["files"])
    elif kind == "embeddings" and values.get("layers") is None:
        kind, values["layers"] = "guessed_embeddings", 0
    return encoder | {"kind": kind, "values": values}


def _with_earlier_arguments(node: Any) -> Any:
    if isinstance(node, list):
        return list(map(_with_earlier_arguments, node))
    if not isinstance(node, dict):
        return node
    node = {key: _with_earlier_arguments(value) for key, value in node.items()}
    if isinstance(target := node.get("_target_"), str):
        node["_target_"] = _MOVED_TARGETS.get(target, target)
        for key, value in _EARLIER_ARGUMENTS.get(node["_target_"], {}).items():
            node.setdefault(key, value)
    return node


def _with_earlier_reading(dataset: dict[str, Any]) -> dict[str, Any]:
    """A stopped run must read its data as it did, or its features would change under it."""
    without = list(_SINCE_VERSIONS)
    if dataset.get("scaling") is None:
        dataset = dataset | {"scaling": "columns", "text_columns": "none"}
        without += _SINCE_SCALING
    if dataset.get("ignore") is None:
        dataset = dataset | {"ignore": []}
        without += _SINCE_IGNORE
    return dataset | {"without": without}
