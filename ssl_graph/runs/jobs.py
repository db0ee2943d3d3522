"""The runs below a folder, and how far each has come."""

import re
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ssl_graph.errors import InputError
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.log import FAILED
from ssl_graph.runs.rounds import LabelFolder
from ssl_graph.settings import parse_settings

_RESULT_KEYS = ("seconds", "train_labels", "train_rows", "classes", "hardware", "versions")
_MESSAGE = re.compile(r"^\d{4}-\d\d-\d\d [\d:,]+ (.*)", re.MULTILINE)


class Job(NamedTuple):
    folder: RunFolder
    status: Literal["finished", "cut short", "failed", "unfinished", "unreadable", "repeated"]
    result: dict[str, Any] | None = None
    reason: str = ""


def cut_short(result: dict[str, Any]) -> str:
    """Where a callback, such as a Timer, ended the run before its time. Else nothing."""
    settings = parse_settings(result["config"])
    targets = [each.target for each in settings.callbacks.values() if each]
    has_ended_early = bool(targets) and result["steps"] < settings.total_steps
    # A result that does not say why it ended is judged by its callbacks.
    may_have_converged = any(target.endswith("EarlyStopping") for target in targets)
    if result.get("cut_short", has_ended_early and not may_have_converged):
        return f"It ended at step {result['steps']:,} of {settings.total_steps:,}"
    return ""


def read_job(folder: RunFolder) -> Job:
    if folder.result.exists():
        try:
            result = folder.read_result(*_RESULT_KEYS)
            parse_settings(result["config"])
        except (InputError, OSError) as error:
            return Job(folder, "unreadable", reason=str(error))
        if reason := cut_short(result):
            return Job(folder, "cut short", result, reason)
        return Job(folder, "finished", result)
    text = folder.log.read_text("utf-8", "replace") if folder.log.exists() else ""
    last = ["", *_MESSAGE.findall(text)][-1]
    if last.startswith(FAILED):
        return Job(folder, "failed", reason=last.removeprefix(FAILED))
    return Job(folder, "unfinished", reason="It was stopped, or is still going.")


def find_jobs(path: Path, above: tuple[Path, ...] = ()) -> list[Job]:
    """At any depth, but for the earlier rounds that `ssl-graph label` keeps inside its run."""
    jobs, above = [], (*above, path.resolve())
    has_rounds = LabelFolder(path).has_rounds
    for child in sorted(path.iterdir()):
        if has_rounds and child.name.startswith("round-"):
            continue
        if child.is_dir() and not child.name.startswith(".") and child.resolve() not in above:
            folder, below = RunFolder(child), find_jobs(child, above)
            # A job whose settings were refused has only its log. Others use these names too.
            has_traces = any(file.exists() for file in (folder.config, folder.result, folder.log))
            if folder.holds_a_run() or (has_traces and not below):
                jobs.append(read_job(folder))
            jobs += below
    return jobs
