"""Vision models: each family's own summary of an image, and its patches' mean at some layers."""

import inspect
from enum import Enum, auto
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch import Tensor

from ssl_graph.embedding.hub import Weights
from ssl_graph.embedding.network import Network, Piece, chosen_layers, family_of, load_model
from ssl_graph.reading.pixels import Framing, as_pixels


class Summary(Enum):
    """Which of a model's outputs stands for the whole image."""

    CLASS_TOKEN = auto()
    PATCH_MEAN = auto()
    POOLER = auto()


SUMMARIES = {
    **dict.fromkeys(("dinov2", "dinov2_with_registers", "dinov3_vit"), Summary.CLASS_TOKEN),
    **dict.fromkeys(("vit", "deit", "vit_mae", "vit_msn"), Summary.CLASS_TOKEN),
    "ijepa": Summary.PATCH_MEAN,
    **dict.fromkeys(("clip", "clip_vision_model", "siglip", "siglip_vision_model"), Summary.POOLER),
    **dict.fromkeys(("beit", "swin", "swinv2", "efficientnet"), Summary.POOLER),
    **dict.fromkeys(("resnet", "regnet", "bit", "convnext", "convnextv2"), Summary.POOLER),
    **dict.fromkeys(("mobilenet_v1", "mobilenet_v2", "mobilevit", "mobilevitv2"), Summary.POOLER),
}


class _SquareImages(Network):
    """Takes each image as bytes of the shape (3, size, size)."""

    size: int
    framing: Framing

    def pieces(self, example: Any) -> list[Piece]:
        return [Piece(as_pixels(example, (3, self.size, self.size), self.framing))]

    def example(self) -> np.ndarray:
        return np.zeros((3, 8, 8), np.uint8)


class ImageNetwork(_SquareImages):
    """A model of one of the families in `SUMMARIES`."""

    colors: Tensor
    black: Tensor

    def __init__(
        self, weights: Weights, size: int | None, framing: Framing, layers: int, **config: Any
    ) -> None:
        super().__init__()
        family = family_of(weights, SUMMARIES, "images", ". features.layers=null makes a guess")
        self.summary = SUMMARIES[family]
        self.is_mae = family == "vit_mae"
        if self.is_mae:
            config["mask_ratio"] = 0.0
        model = load_model(weights, None if self.summary is Summary.POOLER else "pooler", **config)
        self.model = getattr(model, "vision_model", model)

        if not any(weights.folder.glob("*processor_config.json")):
            raise FileNotFoundError("it has no preprocessor_config.json or processor_config.json")
        processor = transformers.AutoImageProcessor.from_pretrained(
            weights.folder, trust_remote_code=False
        )
        own_size = processor(Image.new("RGB", (64, 64)))["pixel_values"][0].shape[-1]
        self.size, self.framing, self.layers = size or own_size, framing, layers
        colors, black = _color_map(processor)
        self.register_buffer("colors", colors[:, :, None, None])
        self.register_buffer("black", black[:, None, None])

        self.options: dict[str, Any] = {"output_hidden_states": layers > 0}
        arguments = inspect.signature(self.model.forward).parameters
        # CLIP and SigLIP take this option among their keywords.
        if "interpolate_pos_encoding" in arguments or family.startswith(("clip", "siglip")):
            is_own_size = self.size in np.ravel(self.model.config.image_size)
            self.options["interpolate_pos_encoding"] = not is_own_size
        # The patches follow the class token and any registers. 0 means that all tokens are patches.
        self.patches = 0
        if self.summary is Summary.CLASS_TOKEN or family.startswith(("clip", "beit")):
            self.patches = (self.size // self.model.config.patch_size) ** 2

    def blocks(self, *inputs: Tensor) -> list[Tensor]:
        (images,) = inputs
        values = self.black + (images[:, :, None].float() * self.colors).sum(1)
        options = dict(self.options)
        if self.is_mae:  # It sorts the patches by their noise, which is otherwise random.
            options["noise"] = torch.arange(self.patches).to(values).expand(values.shape[0], -1)
        output = self.model(pixel_values=values.to(self.model.dtype), **options)
        if self.summary is Summary.POOLER:
            summary = output.pooler_output.flatten(1)
        elif self.summary is Summary.CLASS_TOKEN:
            summary = output.last_hidden_state[:, 0]
        else:
            summary = self._patch_mean(output.last_hidden_state)
        states = chosen_layers(output.hidden_states[1:], self.layers) if self.layers else []
        return [summary, *map(self._patch_mean, states)]

    def _patch_mean(self, state: Tensor) -> Tensor:
        """Average a map (images, channels, height, width) or tokens (images, tokens, width)."""
        if state.ndim == 4:
            return state.mean((2, 3), dtype=torch.float32)
        return state[:, -self.patches :].mean(1, dtype=torch.float32)


def _color_map(processor: Any) -> tuple[Tensor, Tensor]:
    """Measure how the processor scales colours: a pixel becomes `black + pixel @ colors`.

    As a matrix, the scaling runs on the model's device, and is part of an exported model.
    """
    mixed = [30, 100, 220]
    swatches = np.array([[*255 * np.eye(3), [0, 0, 0], mixed]] * 5, np.uint8)
    output = processor(Image.fromarray(swatches), do_resize=False, do_center_crop=False)
    *primaries, black, scaled_mixed = torch.tensor(output["pixel_values"][0].tolist())[:, 0].T
    colors = (torch.stack(primaries) - black) / 255
    if not torch.allclose(black + torch.tensor(mixed).float() @ colors, scaled_mixed, atol=1e-3):
        raise ValueError(f"its {type(processor).__name__} does more than scale the colours")
    return colors, black


class GuessedPoolingNetwork(_SquareImages):
    """A model of any family. Its summary is its pooler, else its first token, else its mean."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, weights: Weights, size: int, framing: Framing) -> None:
        super().__init__()
        self.size, self.framing = size, framing
        model = load_model(weights)
        self.has_pooler = not model.lacks_weights
        self.model = getattr(model, "vision_model", model)
        mean, deviation = weights.image_normalization
        self.register_buffer("mean", torch.tensor(mean).view(-1, 1, 1))
        self.register_buffer("deviation", torch.tensor(deviation).view(-1, 1, 1))

    def blocks(self, *inputs: Tensor) -> list[Tensor]:
        output = self.model(pixel_values=(inputs[0] / 255 - self.mean) / self.deviation)
        if self.has_pooler and output.get("pooler_output") is not None:
            return [output.pooler_output.flatten(1)]
        state = output.last_hidden_state
        return [state[:, 0] if state.ndim == 3 else state.mean((2, 3))]
