"""The format number that every stored file carries."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ssl_graph.errors import InputError

FORMAT = 1


def check_format(content: Any, path: Path, keys: tuple[str, ...]) -> dict[str, Any]:
    """Refuse what is not ours, or what a later release wrote."""
    number = content.get("format") if isinstance(content, dict) else None
    if isinstance(number, int) and number > FORMAT:
        raise InputError(
            f"{path} has format {number}, and this release reads up to {FORMAT}. Upgrade ssl-graph."
        )
    if number != FORMAT or any(key not in content for key in keys):
        raise InputError(f"{path} was not written by ssl-graph")
    return content


def read_json(path: Path, keys: tuple[str, ...]) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is truncated or corrupt ({error})") from error
    return check_format(content, path, keys)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file:
            return dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is truncated or corrupt ({error})") from error
