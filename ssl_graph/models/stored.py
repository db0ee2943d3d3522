"""The model in a run's folder."""

from typing import Any

from ssl_graph.errors import InputError
from ssl_graph.models.fixed import load_fixed_model
from ssl_graph.models.model import Model
from ssl_graph.runs.folder import RunFolder


def load_model(folder: RunFolder, allow_custom_code: bool, pretrained: Any = None) -> Model:
    """`pretrained` is where its pretrained model has moved."""
    result = folder.read_result()
    if (kind := result["learner"]) == "fixed":
        return load_fixed_model(folder.fixed_model)
    if kind != "network":
        raise InputError(f"the learner {kind!r} is from a later release. Upgrade ssl-graph.")
    from ssl_graph.models.network import load_network

    if not pretrained and result.get("holds_pretrained"):
        pretrained = folder.pretrained
    backbone = str(pretrained) if pretrained else result.get("backbone")
    return load_network(folder.checkpoint, allow_custom_code, backbone)
