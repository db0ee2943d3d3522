"""The command that continues a stopped run, as its user would have to type it."""

import os
import shlex
import sys
from pathlib import Path

from ssl_graph.runs.folder import RunFolder
from ssl_graph.settings import Settings
from ssl_graph.settings.targets import foreign_targets


def resume_command(settings: Settings, folder: RunFolder) -> str:
    """How Python was started decides where it finds the user's own code, so that is repeated."""
    words = _program()
    if foreign_targets(settings):
        words.append("allow_custom_code=true")
        if search_path := os.environ.get("PYTHONPATH"):
            words = ["env", f"PYTHONPATH={search_path}", *words]
    return f"{shlex.join(words)} resume={shlex.quote(str(folder.path))}"


def _program() -> list[str]:
    python, script = sys.orig_argv[0], Path(sys.argv[0])
    if script.name == "train.py":
        return [python, sys.argv[0]]
    if script.parts[-2:] == ("ssl_graph", "__main__.py"):
        return [python, "-m", "ssl_graph", "train"]
    return ["ssl-graph", "train"]
