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
from ssl_graph.inputs.tabular.columns import MAX_DEVIATIONS, Column
from ssl_graph.inputs.vision.encoders import Columns, Embeddings, Encoder, Pixels, Standardized
from ssl_graph.learners.network import load_network
from ssl_graph.learners.pipeline import finished_run, load_encoder
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.formats import FORMAT


def export(
    run: Path, out: Path, pretrained: str | None = None, allow_custom_code: bool = False
) -> None:
    folder = finished_run(run)
    if folder.fixed_model.exists():
        method = folder.read_settings().method.name
        raise InputError(
            f"only a network can be exported, and {run} holds method={method}. "
            "`ssl-graph predict` uses it as it is; method=ict trains a network"
        )
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise InputError("exporting needs: pip install 'ssl-graph[export]'")
    network = load_network(folder.checkpoint, allow_custom_code)
    encoder = load_encoder(folder, network.input_shape, pretrained)
    first, example, about = _input_stage(encoder, network.input_shape)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It misses torchvision aloud.
    with warnings.catch_warnings(action="ignore"):
        program: Any = torch.onnx.export(
            _Exported(first, network.predictor).eval(),
            (example,),
            input_names=["x"],
            output_names=["probabilities"],
            dynamic_shapes=({0: "batch"},),
            dynamo=True,
            verbose=False,
        )
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with the paths of the exporting machine.
    if isinstance(encoder, Pixels | Embeddings) and encoder.unusual_range:
        about["pixel_range"] = encoder.unusual_range
    about |= {"format": FORMAT, "classes": network.classes}
    program.model.metadata_props.update({key: json.dumps(value) for key, value in about.items()})
    write_atomically(out, program.model_proto.SerializeToString())


def _input_stage(
    encoder: Encoder, shape: tuple[int, ...]
) -> tuple[nn.Module, Tensor, dict[str, Any]]:
    """The encoder as a module, an example of its input, and what a user must know of that input."""
    if isinstance(encoder, Pixels):
        return nn.Identity(), torch.zeros(2, *shape, dtype=torch.uint8), {}
    if isinstance(encoder, Embeddings):
        images = torch.zeros(2, 3, encoder.size, encoder.size, dtype=torch.uint8)
        return encoder.vision_model().network, images, {}
    if isinstance(encoder, Columns):
        about = [
            {"name": column.name, "categories": column.categories} for column in encoder.columns
        ]
        return _Columns(encoder.columns), torch.zeros(2, len(about)), {"columns": about}
    if isinstance(encoder, Standardized):
        columns = [
            Column("", [], *pair) for pair in zip(encoder.mean, encoder.deviation, strict=True)
        ]
        return _Columns(columns), torch.zeros(2, *shape), {}
    return nn.Identity(), torch.zeros(2, *shape), {}


class _Exported(nn.Module):
    def __init__(self, first: nn.Module, predictor: nn.Module) -> None:
        super().__init__()
        self.first, self.predictor = first, predictor

    def forward(self, x: Tensor) -> Tensor:
        return self.predictor(self.first(x))[1]


class _Columns(nn.Module):
    """`encode_columns` for a matrix of numbers, in which a category is its index and a gap NaN."""

    def __init__(self, columns: list[Column]) -> None:
        super().__init__()
        # For each feature: the column that it comes from, and its place among that column's.
        features = [
            (i, column, place) for i, column in enumerate(columns) for place in range(column.width)
        ]
        self.origin = nn.Buffer(torch.tensor([i for i, _, _ in features]))
        self.place = nn.Buffer(torch.tensor([float(place) for _, _, place in features]))
        self.is_category = nn.Buffer(torch.tensor([bool(c.categories) for _, c, _ in features]))
        self.mean = nn.Buffer(torch.tensor([c.mean for _, c, _ in features]))
        self.deviation = nn.Buffer(torch.tensor([c.deviation for _, c, _ in features]))

    def forward(self, x: Tensor) -> Tensor:
        x = x.index_select(1, self.origin)
        known = x.isfinite()
        scores = ((x - self.mean) / self.deviation).clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        numbers = torch.where(self.place == 0, torch.where(known, scores, 0.0), (~known).float())
        return torch.where(self.is_category, (x == self.place).float(), numbers)
