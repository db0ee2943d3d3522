"""Finding a Hugging Face vision model, by its name or in a folder."""

import hashlib
import json
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ssl_graph.data.files import is_offline
from ssl_graph.errors import InputError, refusing

if TYPE_CHECKING:
    from ssl_graph.inputs.vision.embedder import Embedder

_FILES = ("config.json", "preprocessor_config.json", "*.safetensors")


class VisionModel:
    """Finds the model's files at once, but loads torch only when there is something to embed."""

    def __init__(self, name: str, advice: str) -> None:
        """`advice` ends the message for a model that cannot be had: how to name a folder."""
        folder = Path(name).expanduser()
        self.name = str(folder.absolute()) if folder.is_dir() else name
        try:
            if not (find_spec("transformers") and find_spec("huggingface_hub")):
                raise ImportError("it needs: pip install 'ssl-graph[pretrained]'")
            self.folder = folder if folder.is_dir() else _download(name)
            if not _is_complete(self.folder):
                raise FileNotFoundError(f"it needs the files {', '.join(_FILES)}")
        except Exception as error:  # The hub's errors share no narrower base.
            reason = (str(error).strip() or type(error).__name__).splitlines()[0]
            raise InputError(
                f"cannot get the pretrained model {name} ({reason}). Without access to "
                "huggingface.co, run `hf download NAME --local-dir FOLDER` elsewhere, copy the "
                f"folder here and {advice}"
            ) from error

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
        # An unfit model or a damaged file fails in many ways.
        with refusing(f"cannot embed images with {self.name}", Exception):
            return self.network.embed(images)

    @cached_property
    def network(self) -> "Embedder":
        from ssl_graph.inputs.vision.embedder import Embedder

        with refusing(f"cannot embed images with {self.name}", Exception):
            return Embedder(self.folder, *self._normalization)

    @cached_property
    def _normalization(self) -> list[list[float]]:
        path = self.folder / "preprocessor_config.json"
        with refusing(f"{path} is truncated or corrupt", ValueError):
            config = json.loads(path.read_bytes())
        return [config.get(key, [0.5] * 3) for key in ("image_mean", "image_std")]


def _download(name: str) -> Path:
    """The model's folder in the Hugging Face cache. A model that is there needs no network."""
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.safetensors"]
    with suppress(OSError):
        folder = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=True))
        if _is_complete(folder):
            return folder
    if is_offline():
        raise FileNotFoundError("it is not in the cache, and SSL_GRAPH_OFFLINE is set")
    return Path(snapshot_download(name, allow_patterns=patterns))


def _is_complete(folder: Path) -> bool:
    return all(any(folder.glob(pattern)) for pattern in _FILES)
