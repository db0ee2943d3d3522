"""A sweep's closing table, and its summary in W&B.

Each job leaves its outcome in a ledger folder, since a launcher may run it on another machine.
"""

import json
import logging
import os
import shlex
import shutil
import statistics
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig
from tabulate import tabulate

from ssl_graph.config.overrides import SWEPT_KEYS
from ssl_graph.report.settings import Setting, each_draw_once, ranked_settings
from ssl_graph.report.tables import as_text
from ssl_graph.runs.atomic import write_json
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.jobs import find_jobs, read_job
from ssl_graph.runs.tracking import publish_summary
from ssl_graph.settings import LoggerSettings

log = logging.getLogger(__name__)

_LEDGER = "SSL_GRAPH_SWEEP_LEDGER"
_DETACHED = "SSL_GRAPH_SWEEP_DETACHED"  # Set if the jobs can outlive this process.


class OpenLedger(Callback):
    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        overrides = OverridesParser.create().parse_overrides(list(config.hydra.overrides.task))
        swept = [override.key_or_group for override in overrides if override.is_sweep_override()]
        os.environ[SWEPT_KEYS] = " ".join([*swept, *(config.hydra.sweeper.get("params") or ())])
        if not config.hydra.launcher._target_.endswith("BasicLauncher"):
            os.environ[_DETACHED] = "1"
        folder = Path(config.hydra.sweep.dir).absolute()
        with suppress(OSError):  # Hydra meets the same error next, and raises it.
            folder.mkdir(parents=True, exist_ok=True)
            os.environ[_LEDGER] = tempfile.mkdtemp(prefix=".jobs-", dir=folder)


class Entry(NamedTuple):
    """One job, in the ledger."""

    overrides: list[str]
    folder: str
    error: str = ""  # Why it has no result that counts.
    logger: dict[str, Any] | None = None


def turn_in(folder: Path) -> FileLock:
    """A search may suggest one setting twice at once. The second job then waits for the first."""
    return FileLock(Path(os.environ[_LEDGER], f"{folder.name}.lock"))


def record_job(number: int, entry: Entry) -> None:
    write_json(Path(os.environ[_LEDGER], f"{number:06}.json"), entry._asdict())


def close_ledger(is_complete: bool) -> int:
    """Print the table, if a sweep ran. Returns the number of jobs that failed."""
    if _LEDGER not in os.environ:
        return 0
    ledger = Path(os.environ.pop(_LEDGER))
    files, sweep = sorted(ledger.glob("[0-9]*.json")), ledger.parent
    entries = [Entry(**json.loads(file.read_bytes())) for file in files]
    if is_complete or _DETACHED not in os.environ:
        shutil.rmtree(ledger)
    if entries:
        log.info(f"\n{_table(entries)}\nSweep    {sweep}")
        if is_complete:
            _publish(entries, sweep)
        log.info(f"Report   ssl-graph report {shlex.quote(str(sweep))}")
    return sum(bool(entry.error) for entry in entries)


def _table(entries: list[Entry]) -> str:
    """A row for each setting, as in the report, and then one for each job that does not count."""
    jobs = {each.folder: read_job(RunFolder(each.folder)) for each in entries if not each.error}
    settings = ranked_settings(list(each_draw_once(list(jobs.values()))))
    best, rows = _best(settings), []
    for setting in settings:
        figures = (as_text(setting.spread(measure)) for measure in ("val_error", "test_error"))
        seconds = f"{statistics.fmean(setting.values('seconds')):.0f}"
        star = "* best by validation error" if setting in best else ""
        rows.append([setting.name(), setting.title, len(setting.jobs), *figures, seconds, star])
    header = ["setting", "what ran", "runs", "val error %", "test error %", "seconds", ""]
    lines = [tabulate(rows, header, disable_numparse=True)] if rows else []

    overrides = [set(entry.overrides) for entry in entries]
    common = set.intersection(*overrides) if len(entries) > 1 else set()
    for entry in entries:
        job = jobs.get(entry.folder)
        problem = entry.error or (job and job.reason and f"{job.status}: {job.reason}")
        if problem:
            name = " ".join(each for each in entry.overrides if each not in common)
            lines.append(f"{name}  {problem}")
    return "\n".join(lines)


def _best(ranked: list[Setting]) -> list[Setting]:
    """Of each problem's settings, those with the lowest mean validation error."""
    errors: dict[tuple, dict[Setting, float]] = {}
    for setting in ranked:
        spread = setting.spread("val_error")
        if spread and not setting.has_older_code:
            errors.setdefault(setting.problem, {})[setting] = round(spread.mean, 4)
    contests = [each for each in errors.values() if len(each) > 1 or len(errors) == 1]
    return [one for each in contests for one in each if each[one] == min(each.values())]


def _publish(entries: list[Entry], sweep: Path) -> None:
    loggers = [LoggerSettings(**entry.logger) for entry in entries if entry.logger]
    logger = next((each for each in loggers if each.name == "wandb"), None)
    if logger is None:
        return
    from ssl_graph.report.sweep import sweep_summary

    if summary := sweep_summary(find_jobs(sweep)):
        publish_summary(logger, sweep, summary)
