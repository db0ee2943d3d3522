"""A model as one ONNX file, with its encoder in the graph."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from ssl_graph.errors import InputError
from ssl_graph.features.onnx_graph import FLOAT, ML, Graph
from ssl_graph.inputs.source import Exportable
from ssl_graph.inputs.text.layout import ROLES
from ssl_graph.models.fixed import FixedModel
from ssl_graph.models.model import Model
from ssl_graph.models.onnx_steps import have_nodes, through
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.tasks.decision import Decision

_MOST_ROWS = 100_000  # The graph compares each query with all the rows that a model remembers.
_MOST_BYTES = 2_000_000_000  # A protocol buffer holds 2 GiB, and the nodes need some of that.


def require_onnx_form(model: Model) -> None:
    if isinstance(model, FixedModel) and not have_nodes(list(model.steps())):
        problem = "its features of images"
    elif model.remembered_rows > _MOST_ROWS:
        problem = f"a model that remembers more than {_MOST_ROWS:,} rows"
    else:
        return
    raise InputError(
        f"ONNX has no form for {problem}: leave --no-student out, or write a .zip file"
    )


def write_onnx(
    encoder: Exportable, model: Model, decision: Decision, about: dict[str, Any], out: Path
) -> None:
    """`about` joins the encoder's own notes in the file's metadata."""
    modules = [each for each in (encoder.module, model.exportable()) if each is not None]
    size = sum(tensor.nbytes for module in modules for tensor in module.state_dict().values())
    if isinstance(model, FixedModel):
        arrays = (value for step in model.steps() for value in vars(step).values())
        size += sum(array.nbytes for array in arrays if isinstance(array, np.ndarray))
    if size > _MOST_BYTES:
        raise InputError(
            f"the model has {size / 1e9:.1f} GB, and an ONNX file holds 2: write a .zip file"
        )
    proto = _traced(encoder, model.exportable())
    graph, before, after = proto.graph, Graph("before"), Graph("after")
    for name, derive in encoder.derived.items():
        before.nodes.append(onnx.helper.make_node("Identity", [derive(before)], [name]))
        graph.input.remove(next(each for each in graph.input if each.name == name))
    p = graph.output.pop().name
    if isinstance(model, FixedModel):
        p = through(after, [*model.to_features, *model.to_probabilities], p)
    if costs := about.get("costs"):  # Whoever takes the largest then gets the run's decision.
        weighted = after.Mul(p, np.float32(costs))
        p = after.Div(weighted, after.ReduceSum(weighted, [1]))
    nodes = [*before.nodes, *graph.node, *after.nodes]
    nodes.append(onnx.helper.make_node("Identity", [p], [decision.output_name]))
    graph.ClearField("node")
    graph.node.extend(nodes)
    graph.initializer.extend([*before.constants, *after.constants])
    shape = "batch", len(decision.outputs)
    graph.output.append(onnx.helper.make_tensor_value_info(decision.output_name, FLOAT, shape))
    if any(node.domain == ML for node in nodes):
        proto.opset_import.append(onnx.helper.make_opsetid(ML, 3))
    notes = {key: json.dumps(value) for key, value in (encoder.about | about).items()}
    onnx.helper.set_model_props(proto, notes)
    write_atomically(out, proto.SerializeToString())


def _traced(encoder: Exportable, network: nn.Module | None) -> Any:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It misses torchvision aloud.
    axes = [
        {0: "batch"}
        | ({encoder.free_axes[name]: _length(name)} if name in encoder.free_axes else {})
        for name in encoder.example
    ]
    with warnings.catch_warnings(action="ignore"):
        program: Any = torch.onnx.export(
            _Joined(encoder.module or nn.Identity(), network).eval(),
            (tuple(map(torch.from_numpy, encoder.example.values())),),
            input_names=list(encoder.example),
            output_names=["traced"],
            dynamic_shapes=(tuple(axes),),
            dynamo=True,
            verbose=False,
        )
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with the paths of the exporting machine.
    return program.model_proto


def _length(name: str) -> str:
    """A further model's ids and mask, such as `question_ids`, have a length of their own."""
    model = name.partition("_")[0]
    return f"{model}_length" if model in ROLES.values() else "length"


class _Joined(nn.Module):
    def __init__(self, first: nn.Module, predictor: nn.Module | None) -> None:
        super().__init__()
        self.first, self.predictor = first, predictor

    def forward(self, inputs: tuple[Tensor, ...]) -> Tensor:
        x = self.first(*inputs)
        return self.predictor(x)[1] if self.predictor else x.clone()
