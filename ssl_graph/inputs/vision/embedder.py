"""A pretrained vision model as a torch module, from bytes to vectors of length 1."""

from pathlib import Path

import numpy as np
import torch
import transformers
from torch import Tensor, nn


class Embedder(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, folder: Path, mean: list[float], deviation: list[float]) -> None:
        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        model, report = transformers.AutoModel.from_pretrained(
            folder,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            dtype=torch.float32,
        )
        # Missing weights are drawn at random. That is common for the pooler, and fatal elsewhere.
        if any("pooler" not in key for key in report["missing_keys"]):
            raise ValueError("its weights do not match its config.json")
        self.has_pooler = not report["missing_keys"]
        self.model = getattr(model, "vision_model", model)
        self.register_buffer("mean", torch.tensor(mean).view(-1, 1, 1))
        self.register_buffer("deviation", torch.tensor(deviation).view(-1, 1, 1))
        self.eval()

    def forward(self, images: Tensor) -> Tensor:
        output = self.model(pixel_values=(images / 255 - self.mean) / self.deviation)
        vectors = output.get("pooler_output") if self.has_pooler else None
        if vectors is None:
            hidden = output.last_hidden_state  # Tokens with the class token first, or a map.
            vectors = hidden[:, 0] if hidden.ndim == 3 else hidden.mean((2, 3))
        return nn.functional.normalize(vectors.flatten(1))

    def embed(self, images: np.ndarray) -> np.ndarray:
        device = "cuda" if torch.cuda.is_available() else "cpu"
        self.to(device)
        with torch.inference_mode():
            return self(torch.from_numpy(images).to(device)).cpu().numpy()
