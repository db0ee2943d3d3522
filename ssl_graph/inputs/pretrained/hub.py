"""A Hugging Face model's files, by its name or in a folder. Nothing here loads torch."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ssl_graph.data.files import is_offline
from ssl_graph.errors import InputError, refusing

# What decides a model's vectors. Neither pickles nor code are ever fetched.
_TELLING = (
    *("config.json", "*.safetensors", "*processor_config.json", "tokenizer.json", "vocab.*"),
    *("modules.json", "sentence_bert_config.json", "config_sentence_transformers.json"),
    *("[0-9]_*/config.json", "[0-9]_*/model.safetensors"),
)
_FILES = [
    *_TELLING,
    *("*.safetensors.index.json", "tokenizer_config.json", "special_tokens_map.json"),
    *("added_tokens.json", "merges.txt", "*.model"),
]


@dataclass(frozen=True)
class Weights:
    name: str  # At the hub, or an absolute path.
    folder: Path

    @property
    def revision(self) -> str | None:
        """The commit at the hub."""
        return self.folder.name if self.folder.parent.name == "snapshots" else None

    @property
    def files(self) -> list[Path]:
        return self._matching(*_FILES)

    @property
    def fingerprint(self) -> str:
        """Changes with the model, wherever it is kept."""
        return hashlib.sha256(b"".join(map(_digest, self._matching(*_TELLING)))).hexdigest()

    @property
    def format_1_fingerprint(self) -> str:
        start = json.dumps(self.format_1_normalization).encode()
        digests = map(_digest, self._matching("*.safetensors"))
        return hashlib.sha256(b"".join([start, *digests])).hexdigest()

    @property
    def format_1_normalization(self) -> list[list[float]]:
        config = self.json("preprocessor_config.json")
        return [config.get(key, [0.5] * 3) for key in ("image_mean", "image_std")]

    def json(self, name: str) -> Any:
        """Empty if the model has no such file."""
        path = self.folder / name
        with refusing(f"{path} is truncated or corrupt", ValueError):
            return json.loads(path.read_bytes()) if path.exists() else {}

    def _matching(self, *patterns: str) -> list[Path]:
        return sorted({path for pattern in patterns for path in self.folder.glob(pattern)})


def find_weights(name: str, advice: str, revision: str | None = None) -> Weights:
    """`advice` ends the message for a model that cannot be had: how to name a folder."""
    if not (find_spec("transformers") and find_spec("huggingface_hub")):
        raise InputError(
            f"the pretrained model {name} needs: pip install 'ssl-graph[pretrained]'"
            + "".join(advice.partition(". ")[1:])
        )
    if (folder := Path(name).expanduser()).is_dir():
        name = str(folder := folder.absolute())
    elif "@" in name:
        name, _, revision = name.partition("@")
    try:
        if not folder.is_dir():
            folder = _download(name, revision)
        if not _is_complete(folder):
            raise FileNotFoundError("it needs a config.json, and weights as .safetensors")
    except Exception as error:  # The hub's errors share no narrower base.
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InputError(
            f"cannot get the pretrained model {name} ({reason}). Without access to "
            "huggingface.co, run `hf download NAME --local-dir FOLDER` elsewhere, copy the "
            f"folder here and {advice}"
        ) from error
    return Weights(name, folder)


def _download(name: str, revision: str | None) -> Path:
    """The model's folder in the Hugging Face cache. A model that is there needs no network."""
    from huggingface_hub import snapshot_download

    def fetch(only_cached: bool) -> Path:
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=_FILES, local_files_only=only_cached
            )
        )

    with suppress(OSError):
        if _is_complete(folder := fetch(only_cached=True)):
            return folder
    if is_offline():
        raise FileNotFoundError("it is not in the cache, and SSL_GRAPH_OFFLINE is set")
    return fetch(only_cached=False)


def _is_complete(folder: Path) -> bool:
    return (folder / "config.json").exists() and any(folder.glob("*.safetensors"))


def _digest(path: Path) -> bytes:
    about = path.stat()
    return _digest_of(path, about.st_size, about.st_mtime_ns)


@cache
def _digest_of(path: Path, size: int, modified: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
