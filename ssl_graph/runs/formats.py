"""The format number that every stored file carries."""

import json
from pathlib import Path
from typing import Any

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
