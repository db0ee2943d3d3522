"""last.ckpt: tensors and plain containers, written atomically and read without running code."""

import io
import pickle
import zipfile
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning_utilities import apply_to_collection

from ssl_graph.errors import InputError
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.formats import FORMAT, check_format

_KEYS = ("config", "classes", "input_shape", "step", "state_dict", "optimizers")


class CheckpointWriter:
    """Writes in a thread, so that a GPU does not stand idle while the disk works."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._writing: Future[None] | None = None

    def start(self, path: Path, content: dict[str, Any]) -> None:
        self.wait()
        copied = apply_to_collection(content, torch.Tensor, lambda t: t.to("cpu", copy=True))
        self._writing = self._thread.submit(save_checkpoint, path, copied)

    def wait(self, block: bool = True) -> None:
        """Raise what the last write raised."""
        if self._writing and (block or self._writing.done()):
            writing, self._writing = self._writing, None
            writing.result()


class AtomicIO(TorchCheckpointIO):
    """For ModelCheckpoint's files. Lightning's own writing can lose the previous one."""

    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        _write(Path(path), checkpoint)


def save_checkpoint(path: Path, content: dict[str, Any]) -> None:
    _write(path, {"format": FORMAT, **content})


def _write(path: Path, content: dict[str, Any]) -> None:
    serialized = io.BytesIO()
    torch.save(content, serialized)
    write_atomically(path, serialized.getbuffer())


def load_checkpoint(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    try:
        # torch ignores the archive's checksums, and would load flipped bits as weights.
        with zipfile.ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"wrong checksum for {damaged}")
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(f"{path} was not written by ssl-graph: it holds Python objects") from error
    except Exception as error:  # Damage surfaces as nearly any type.
        raise InputError(f"{path} is truncated, corrupt or no checkpoint ({error})") from error
    return check_format(content, path, _KEYS)
