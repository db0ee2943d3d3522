"""The code and the machine that a result comes from."""

import os
import platform
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

_LIBRARIES = ("ssl-graph", "torch", "lightning", "hydra-core", "numpy", "scikit-learn", "numba")
_CLONE = Path(__file__).resolve().parents[2]


def git_commit() -> dict[str, Any]:
    """Of the repository that the command runs in, or else of the clone that holds this package."""
    for folder in [".", *[_CLONE] * (_CLONE / ".git").exists()]:
        git = ["git", "--no-optional-locks", "-C", str(folder)]
        with suppress(OSError, subprocess.SubprocessError):
            commit, changes = (
                subprocess.run([*git, *asked], capture_output=True, check=True, timeout=30).stdout
                for asked in (["rev-parse", "HEAD"], ["status", "--porcelain", "-uno"])
            )
            return {"git_commit": commit.decode().strip(), "git_dirty": bool(changes)}
    return {"git_commit": None, "git_dirty": None}


def versions() -> dict[str, str | None]:
    return {"python": platform.python_version()} | {
        name: next((found.version for found in metadata.distributions(name=name)), None)
        for name in _LIBRARIES
    }


def hardware(device: str, processes: int) -> dict[str, Any]:
    cpu_info = Path("/proc/cpuinfo")
    lines = cpu_info.read_text().splitlines() if cpu_info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "device": device,
        "processes": processes,
        "cpu": next(names, platform.processor()),
        "cores": os.cpu_count(),
        "platform": platform.platform(),
    }
