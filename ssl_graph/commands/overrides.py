"""Making Hydra's overrides safe for paths, and turning them into names."""

import hashlib
import re
from collections.abc import Iterable

_PATH_KEYS = {
    "resume",
    "data_dir",
    "dataset.path",
    "dataset.test_path",
    "dataset.labels",
    "dataset.target_column",
    "features.model",
    "hydra.run.dir",
    "hydra.sweep.dir",
}
_INCIDENTAL = re.compile(
    r"[+~]*(data_dir|logger|sweep|allow_custom_code|trainer\.(enable_progress_bar|checkpoint_minutes))\b"
)
_LONGEST_NAME = 120


def quote_path(argument: str) -> str:
    """Take a path as it is typed: Hydra's grammar trips over commas, brackets and accents."""
    from hydra.core.override_parser.types import Quote, QuotedString

    key, _, value = argument.partition("=")
    if key.lstrip("+") not in _PATH_KEYS or value in ("", "null") or value[0] in "'\"":
        return argument
    return f"{key}={QuotedString(value, Quote.single).with_quotes()}"


def defining(overrides: Iterable[str]) -> list[str]:
    """The overrides that tell a sweep's jobs apart, in a fixed order."""
    return sorted(override for override in overrides if not _INCIDENTAL.match(override))


def job_folder(overrides: Iterable[str]) -> str:
    """Named by its settings, not by its number, so that a job keeps its folder as a grid grows."""
    exact = "_".join(defining(overrides)).replace("=", "-") or "default"
    name = re.sub(r"[^\w.+-]+", "-", exact, flags=re.ASCII)[:_LONGEST_NAME]
    return name if name == exact else f"{name}_{hashlib.sha256(exact.encode()).hexdigest()[:8]}"
