"""A sweep's closing table.

Each job leaves its outcome in a ledger folder, since a launcher may run it on another machine.
"""

import json
import logging
import math
import os
import shlex
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig
from tabulate import tabulate

from ssl_graph.config.overrides import SWEPT_KEYS
from ssl_graph.runs.atomic import write_json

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


def record_job(number: int, overrides: list[str], result: dict[str, Any], error: str = "") -> None:
    outcome = {key: result.get(key) for key in ("val_error", "test_error", "seconds")}
    outcome |= {"overrides": overrides, "error": error}
    write_json(Path(os.environ[_LEDGER], f"{number:06}.json"), outcome)


def close_ledger(jobs_may_go_on: bool = False) -> int:
    """Print the table, if a sweep ran. Returns the number of jobs that failed."""
    if _LEDGER not in os.environ:
        return 0
    ledger = Path(os.environ.pop(_LEDGER))
    jobs = [json.loads(file.read_bytes()) for file in sorted(ledger.glob("[0-9]*.json"))]
    if not (jobs_may_go_on and _DETACHED in os.environ):
        shutil.rmtree(ledger)
    if jobs:
        log.info(f"\n{_table(jobs)}\nSweep    {ledger.parent}")
        log.info(f"Report   ssl-graph report {shlex.quote(str(ledger.parent))}")
    return sum(bool(job["error"]) for job in jobs)


def _table(jobs: list[dict[str, Any]]) -> str:
    errors = [job["val_error"] for job in jobs if job["val_error"] is not None]
    best = min(errors, default=math.nan)
    common = set.intersection(*(set(job["overrides"]) for job in jobs)) if jobs[1:] else set()
    rows = [
        [
            " ".join(override for override in job["overrides"] if override not in common),
            job["val_error"],
            job["test_error"],
            job["seconds"],
            "* best by validation error" if job["val_error"] == best else job["error"],
        ]
        for job in jobs
    ]
    headers = ["job", "val error %", "test error %", "seconds", ""]
    return tabulate(rows, headers, floatfmt=("", ".2f", ".2f", ".0f"), missingval="-")
