"""A run's network as one ONNX file, with its preprocessing in the graph."""

import json
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ssl_graph.errors import InputError
from ssl_graph.learners.learner import load_model
from ssl_graph.learners.pipeline import finished_run, load_encoder
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.formats import FORMAT


def export(
    run: Path, out: Path, pretrained: str | None = None, allow_custom_code: bool = False
) -> None:
    folder = finished_run(run)
    model = load_model(folder, allow_custom_code)
    if (network := model.exportable()) is None:
        method = folder.read_settings().method.name
        raise InputError(
            f"only a network can be exported, and {run} holds method={method}. "
            "`ssl-graph predict` uses it as it is; method=ict trains a network"
        )
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise InputError("exporting needs: pip install 'ssl-graph[export]'")
    first, example, about = load_encoder(folder, model.input_shape, pretrained).exportable()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It misses torchvision aloud.
    with warnings.catch_warnings(action="ignore"):
        program: Any = torch.onnx.export(
            _Exported(first or nn.Identity(), network).eval(),
            (torch.from_numpy(example),),
            input_names=["x"],
            output_names=["probabilities"],
            dynamic_shapes=({0: "batch"},),
            dynamo=True,
            verbose=False,
        )
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with the paths of the exporting machine.
    about |= {"format": FORMAT, "classes": model.classes}
    program.model.metadata_props.update({key: json.dumps(value) for key, value in about.items()})
    write_atomically(out, program.model_proto.SerializeToString())


class _Exported(nn.Module):
    def __init__(self, first: nn.Module, predictor: nn.Module) -> None:
        super().__init__()
        self.first, self.predictor = first, predictor

    def forward(self, x: Tensor) -> Tensor:
        return self.predictor(self.first(x))[1]
