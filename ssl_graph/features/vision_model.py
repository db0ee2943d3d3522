"""A Hugging Face vision model that turns images into vectors."""

import hashlib
import json
from collections.abc import Callable
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ssl_graph.errors import InputError

_WITHOUT = "To go on without it, add features=pca, which is far less accurate on photographs"


class VisionModel:
    """Finds the model's files at once, but loads torch only when there is something to embed."""

    def __init__(self, name: str) -> None:
        if not (find_spec("transformers") and find_spec("huggingface_hub")):
            raise InputError(
                f"the pretrained model {name} needs: pip install 'ssl-graph[pretrained]'. {_WITHOUT}"
            )
        self.name = name
        self.folder = Path(name).expanduser()
        if not self.folder.is_dir():
            self.folder = _download(name)
        if not _is_complete(self.folder):
            raise InputError(
                f"the pretrained model {name} lacks config.json, preprocessor_config.json or "
                f"weights as .safetensors. {_WITHOUT}"
            )

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the weights, wherever they are kept."""
        digest = hashlib.sha256(json.dumps(self._normalization).encode())
        for path in sorted(self.folder.glob("*.safetensors")):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def embed(self, images: np.ndarray) -> np.ndarray:
        """uint8 (rows, 3, size, size) to float32 (rows, width), each row of length 1."""
        mean, deviation = np.float32(self._normalization).reshape(2, -1, 1, 1)
        vectors = self._forward((images / np.float32(255) - mean) / deviation)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)

    @cached_property
    def _normalization(self) -> list[list[float]]:
        config = json.loads((self.folder / "preprocessor_config.json").read_text("utf-8"))
        return [config.get(key, [0.5] * 3) for key in ("image_mean", "image_std")]

    @cached_property
    def _forward(self) -> Callable[[np.ndarray], np.ndarray]:
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            model, report = transformers.AutoModel.from_pretrained(
                self.folder,
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
                dtype=torch.float32,
            )
        except Exception as error:
            raise InputError(f"cannot load {self.name}: {_first_line(error)}") from error
        # Missing weights are drawn at random. That is common for the pooler, and fatal elsewhere.
        has_pooler = not report["missing_keys"]
        if any("pooler" not in key for key in report["missing_keys"]):
            raise InputError(f"the weights of {self.name} do not match its config.json")
        device = "cuda" if torch.cuda.is_available() else "cpu"
        model = getattr(model, "vision_model", model).to(device).eval()

        @torch.inference_mode()
        def forward(pixels: np.ndarray) -> np.ndarray:
            try:
                output = model(pixel_values=torch.from_numpy(pixels).to(device))
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"{self.name} cannot embed images of features.size={pixels.shape[-1]}: "
                    f"{_first_line(error)}"
                ) from error
            vectors = output.get("pooler_output") if has_pooler else None
            if vectors is None:
                hidden = output.last_hidden_state  # Tokens with the class token first, or a map.
                vectors = hidden[:, 0] if hidden.ndim == 3 else hidden.mean((2, 3))
            return vectors.flatten(1).cpu().numpy()

        return forward


def _download(name: str) -> Path:
    """The model's folder in the Hugging Face cache. A model that is there needs no network."""
    from huggingface_hub import snapshot_download

    files = ["*.json", "*.safetensors"]
    try:
        folder = Path(snapshot_download(name, allow_patterns=files, local_files_only=True))
        if _is_complete(folder):
            return folder
    except (OSError, ValueError):
        pass
    try:
        return Path(snapshot_download(name, allow_patterns=files))
    except Exception as error:  # The hub's errors share no narrower base.
        raise InputError(
            f"cannot get the pretrained model {name} ({_first_line(error)}). Run "
            f"`hf download {name} --local-dir FOLDER` where huggingface.co can be reached, "
            f"and add features.model=FOLDER. {_WITHOUT}"
        ) from error


def _is_complete(folder: Path) -> bool:
    patterns = ("config.json", "preprocessor_config.json", "*.safetensors")
    return all(any(folder.glob(pattern)) for pattern in patterns)


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]
