"""The text half of CLIP or SigLIP, whose vectors can be compared with an image's summary."""

from typing import Any

import numpy as np
import transformers
from torch import Tensor

from ssl_graph.embedding.hub import Weights
from ssl_graph.embedding.network import Network, Piece, load_model


class CaptionNetwork(Network):
    chunk = 64
    threads = 1  # The tokenizer cannot be shared.

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.model = load_model(weights, None)
        del self.model.vision_model
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(
            weights.folder, trust_remote_code=False
        )

    def pieces(self, example: Any) -> list[Piece]:
        """Pad a text to the model's full length, as SigLIP's texts were in training."""
        length = self.model.config.text_config.max_position_embeddings
        tokens = self.tokenizer(example, padding="max_length", truncation=True, max_length=length)
        return [Piece(np.array(tokens["input_ids"]))]

    def blocks(self, *inputs: Tensor) -> list[Tensor]:
        return [self.model.text_model(input_ids=inputs[0]).pooler_output]

    def forward(self, *inputs: Tensor) -> Tensor:
        """Return vectors whose product with an image's summary is the model's own similarity."""
        (text,) = self.blocks(*inputs)
        if not hasattr(self.model, "visual_projection"):  # SigLIP compares the two directly.
            return text.float() / text.float().norm(dim=1, keepdim=True)
        # CLIP projects an image's summary v by P. We project the text t back: (P v)·t = v·(Pᵀ t).
        text = self.model.text_projection(text)
        return (text / text.norm(dim=1, keepdim=True) @ self.model.visual_projection.weight).float()

    @property
    def widths(self) -> list[int]:
        return [self.model.config.vision_config.hidden_size]

    def example(self) -> str:
        return "example"
