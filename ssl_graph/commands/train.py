"""`ssl-graph train` and `python train.py`: Hydra around `learners.run.train`."""

import logging
import math
import os
import shlex
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from ssl_graph.commands.allocator import reuse_freed_memory
from ssl_graph.commands.exits import FULL_ERROR, exit_codes, explained
from ssl_graph.commands.sweep import Entry, close_ledger, record_job, turn_in
from ssl_graph.config.compose import (
    compose_config,
    hydra_errors,
    key_of,
    to_settings,
    with_dataset,
    with_or_without_plus,
    with_tuned,
)
from ssl_graph.config.overrides import defining, job_folder, quote_path
from ssl_graph.errors import InputError, Interrupted, RunError, SavedAndStopped
from ssl_graph.learners.run import run_name, train, train_as_rank, why_outdated
from ssl_graph.runs.folder import OPERATIONAL_KEYS, PLACEMENT_KEYS, RunFolder, is_operational
from ssl_graph.runs.jobs import cut_short
from ssl_graph.runs.launcher import launched_rank
from ssl_graph.runs.log import logging_to_file, logging_to_terminal, quietly
from ssl_graph.settings import Settings, parse_settings
from ssl_graph.settings.targets import CONFIG_DIR, own_choices, refuse_custom_code

log = logging.getLogger(__name__)

OmegaConf.register_new_resolver("job_folder", job_folder, replace=True)


def main(arguments: list[str]) -> None:
    for argument in arguments:
        group, _, choice = argument.partition("=")
        if choice == "null" and (CONFIG_DIR / group).is_dir():
            choices = ", ".join(own_choices(group))
            raise InputError(f"{argument}: leave it out, or choose from {choices}")
    if _show_config(arguments):
        return
    try:
        with _as_hydra_expects(arguments), hydra_errors():
            try:
                hydra.main(str(CONFIG_DIR), "config", version_base="1.3")(_job)()
            except BaseException:
                close_ledger(is_complete=False)
                raise
            failed = close_ledger(is_complete=True)
    except OSError as error:  # A job reports its own. This one is Hydra's, from making a folder.
        raise InputError(f"cannot write to {error.filename}: {error.strerror}") from error
    if failed:
        raise RunError(f"{failed} of the sweep's jobs failed")


def _show_config(arguments: list[str]) -> bool:
    """Answer `--cfg job` with what a run would use. Hydra's would lack the tuned settings."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    for option in (("--cfg", "-c"), ("--package", "-p"), ("--config-dir", "-cd")):
        parser.add_argument(*option)
    parser.add_argument("--resolve", action="store_true")
    given, overrides = parser.parse_known_args(arguments)
    if given.cfg != "job" or any(each.startswith("-") for each in overrides):
        return False
    with quietly(), hydra_errors():
        config = compose_config(map(quote_path, overrides), given.config_dir)
        shown = OmegaConf.select(config, given.package) if given.package else config
        if not OmegaConf.is_config(shown):
            raise InputError(f"--package {given.package}: the config has no such section")
        print(OmegaConf.to_yaml(shown, resolve=given.resolve), end="")
    return True


@contextmanager
def _as_hydra_expects(arguments: list[str]) -> Iterator[None]:
    """Hydra reads sys.argv, and prints its own traceback unless it is told to raise."""
    argv, environment = sys.argv, dict(os.environ)
    sys.argv = [argv[0], *(with_or_without_plus(quote_path(each)) for each in arguments)]
    os.environ |= {FULL_ERROR: os.environ.get("HYDRA_FULL_ERROR", "0"), "HYDRA_FULL_ERROR": "1"}
    try:
        yield
    finally:
        sys.argv = argv
        os.environ.clear()  # A sweep sets variables for its jobs, too.
        os.environ.update(environment)


def _job(config: DictConfig) -> float:
    """Returns the validation error, for a search. Optuna would give up its study at a NaN."""
    about = HydraConfig.get()
    path = Path(about.runtime.output_dir)
    reuse_freed_memory()
    try:
        # Again, as a launcher may call us in a process of its own, and Hydra pads an error.
        with exit_codes(), logging_to_terminal():
            result = (_sweep_job if about.mode == RunMode.MULTIRUN else _single_job)(config, path)
    finally:
        with suppress(OSError):
            path.rmdir()  # Hydra made it, and it stayed empty.
    return math.inf if result.get("val_error") is None else result["val_error"]


def _settings(config: DictConfig) -> Settings:
    return to_settings(with_tuned(config, HydraConfig.get()))


def _continued(settings: Settings, folder: RunFolder) -> Settings:
    """A run that has begun keeps its `dataset.anonymize`, unless this command states another."""
    is_stated = "dataset.anonymize" in map(key_of, HydraConfig.get().overrides.task)
    has_begun = folder.holds_a_run() and (folder.checkpoint.exists() or folder.result.exists())
    if is_stated or not has_begun:
        return settings
    stored = folder.read_settings().dataset.arguments
    if "anonymize" in stored:
        return with_dataset(settings, anonymize=stored["anonymize"])
    return settings


def _single_job(config: DictConfig, path: Path) -> dict[str, Any]:
    if config.resume is None:
        settings = _continued(_settings(config), RunFolder(path))
    else:
        path = Path(str(config.resume))
        settings = _resumed_settings(config, RunFolder(path))
    rank = launched_rank(settings.trainer)
    if rank is None or rank.number == 0:
        return train(settings, path)
    folder = RunFolder(path)
    # Rank 0 alone exits with the signal's code, or the launcher would cut its last words short.
    with suppress(SavedAndStopped):
        if not folder.result.exists():
            train_as_rank(settings, folder, run_name(settings))
    return {}


def _sweep_job(config: DictConfig, path: Path) -> dict[str, Any]:
    about = HydraConfig.get()
    number, overrides = about.job.num, defining(about.overrides.task)
    log.info(f"\nJob {number + 1}: {' '.join(overrides)}")
    entry = Entry(overrides, str(path))
    try:
        settings = _sweep_settings(config, path)
        with turn_in(path):
            result = train(settings, path, " ".join(overrides))
    except Interrupted:
        record_job(number, entry._replace(error="interrupted"))
        sweep = shlex.quote(str(path.parent))
        log.info(f"To continue the sweep, repeat it with hydra.sweep.dir={sweep}")
        raise
    except Exception as error:
        reason = explained(error)
        log.error(f"Error: {reason}")
        record_job(number, entry._replace(error=f"failed: {' '.join(reason.split())}"))
        return {}
    record_job(number, entry._replace(logger=settings.logger.model_dump()))
    if not about.sweeper["_target_"].endswith("BasicSweeper"):
        if result["val_error"] is None:
            raise InputError("a search minimises the validation error: set dataset.validation_size")
        if reason := why_outdated(settings, RunFolder(path)):
            raise InputError(f"{path}: {reason}, so search in another hydra.sweep.dir")
    return {} if cut_short(result) else result


def _sweep_settings(config: DictConfig, path: Path) -> Settings:
    if config.logger.get("group", "") is None:
        config.logger.group = "/".join(path.parent.parts[-2:])
    with logging_to_file(RunFolder(path).log):
        if config.resume is not None:
            raise InputError("resume: to continue a sweep, repeat it with its hydra.sweep.dir")
        settings = _continued(_settings(config), RunFolder(path))
        if launched_rank(settings.trainer):
            raise InputError("torchrun and srun start one run: sweep with a loop around them")
    return settings


def _resumed_settings(config: DictConfig, folder: RunFolder) -> Settings:
    """The run's own settings, with those overrides that leave it the same run."""
    stored = folder.read_settings()
    if config.allow_custom_code is not True:
        refuse_custom_code(stored, folder.config)
    merged, given = stored.as_config(), _settings(config).as_config()
    keys = [key_of(override) for override in HydraConfig.get().overrides.task]
    if "trainer" in keys:
        keys.remove("trainer")
        keys += PLACEMENT_KEYS
    for key in keys:
        if key in ("resume", "allow_custom_code"):
            continue
        if not is_operational(key):
            raise InputError(
                f"{key} cannot change on a resume. These can: {', '.join(OPERATIONAL_KEYS)}."
            )
        section, _, name = key.partition(".")
        merged[section] = merged[section] | {name: given[section][name]} if name else given[section]
    return parse_settings(merged)
