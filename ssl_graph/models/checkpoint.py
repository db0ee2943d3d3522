"""last.ckpt: tensors and plain containers, written atomically and read without running code."""

import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch

from ssl_graph.errors import InputError
from ssl_graph.migrate import upgraded_checkpoint
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.formats import FORMAT, check_format

_KEYS = ("config", "classes", "input_shape", "step", "state_dict", "optimizers")


def save_checkpoint(path: Path, content: dict[str, Any]) -> None:
    write_tensors(path, {"format": FORMAT, **content})


def write_tensors(path: Path, content: dict[str, Any]) -> None:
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
    return upgraded_checkpoint(check_format(content, path, _KEYS))
