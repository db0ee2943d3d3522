"""From settings to a finished run in a folder."""

import logging
import shlex
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Protocol

from ssl_graph.config.construct import embeds_images, is_estimator, load_split
from ssl_graph.data.split import Split
from ssl_graph.errors import InputError, Interrupted
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.launcher import launched_rank
from ssl_graph.runs.log import logging_to_file
from ssl_graph.runs.metrics import MetricsLog
from ssl_graph.runs.result import Trained, training_sample, write_result
from ssl_graph.runs.tracking import Tracker
from ssl_graph.settings import Settings

log = logging.getLogger(__name__)


class Training(Protocol):
    """Constructing one checks all its input. Calling it trains, and stores the model."""

    @property
    def workers(self) -> int:
        """How many processes must be started for this run; 0 if it trains in this one."""

    def describe(self) -> None:
        """Log the start-up lines."""

    def __call__(self) -> Trained: ...


def train(
    settings: Settings, path: Path, name: str | None = None, split: Split | None = None
) -> dict[str, Any]:
    """Start the run in `path`, or continue it if it is there. Returns its result.json.

    `split` spares a caller who has already loaded the settings' data a second reading.
    """
    folder, name = RunFolder(path), name or run_name(settings)
    with folder.claimed(settings):
        if folder.result.exists():
            _require_same_processes(settings, folder)
            log.info("This run has already finished.")
            return _reported(folder)
        with logging_to_file(folder.log):
            try:
                _train_or_launch(settings, folder, name, split)
            except (Interrupted, KeyboardInterrupt, OSError):
                log.info(f"Stopped. To continue: {_resume_command(folder)}")
                raise
            return _reported(folder)


def train_as_rank(settings: Settings, folder: RunFolder, name: str) -> None:
    """One process's share of a DDP run whose folder another process holds. Rank 0 writes."""
    rank = launched_rank(settings.trainer)
    writes = rank is None or rank.number == 0
    split, metrics = load_split(settings), MetricsLog(folder.metrics if writes else None)
    training = _prepare(settings, split, folder, metrics)
    if writes:
        _train_and_record(training, settings, split, folder, metrics, name)
    else:
        training()


def run_name(settings: Settings) -> str:
    graph = f"+{settings.graph.name} λ={settings.graph_weight}" if settings.graph else ""
    return f"{settings.dataset.name} {settings.method.name}{graph} seed={settings.seed}"


def _require_same_processes(settings: Settings, folder: RunFolder) -> None:
    if settings.trainer == folder.read_settings().trainer or not folder.checkpoint.exists():
        return
    from ssl_graph.training.placement import place

    place(settings.trainer).require_processes(
        folder.read_result()["hardware"]["processes"], folder.path
    )


def _train_or_launch(settings: Settings, folder: RunFolder, name: str, split: Split | None) -> None:
    split, metrics = split or load_split(settings), MetricsLog(folder.metrics)
    training = _prepare(settings, split, folder, metrics)
    folder.update_settings(settings)
    _describe(settings, split)
    training.describe()
    if workers := training.workers:
        from ssl_graph.training.launch import run_workers

        del training, split  # They served to check the input. Each worker loads its own.
        run_workers(folder.path, name, workers)
    else:
        _train_and_record(training, settings, split, folder, metrics, name)


def _prepare(settings: Settings, split: Split, folder: RunFolder, metrics: MetricsLog) -> Training:
    if is_estimator(settings):
        from ssl_graph.learners.fixed import FixedFeatureTraining

        return FixedFeatureTraining(settings, split, folder, metrics)
    if settings.features is not None and not embeds_images(settings):
        raise InputError(
            f"features={settings.features.name}: method={settings.method.name} trains a network, "
            "which learns its own features. Leave features out."
        )
    from ssl_graph.learners.network import NetworkTraining

    return NetworkTraining(settings, split, folder, metrics)


def _train_and_record(
    training: Training,
    settings: Settings,
    split: Split,
    folder: RunFolder,
    metrics: MetricsLog,
    name: str,
) -> None:
    from ssl_graph.learners.gallery import store_sample_thumbnails

    with (
        Tracker(settings, folder, name)
        if settings.logger.name == "wandb"
        else nullcontext() as tracker
    ):
        metrics.tracker = tracker
        trained = training()
        sample = training_sample(trained, split)
        store_sample_thumbnails(folder, split, sample, settings.seed)
        write_result(trained, sample, settings, split, folder, tracker)


def _describe(settings: Settings, split: Split) -> None:
    dataset = split.dataset
    shape = "×".join(map(str, dataset.train.x.shape[1:]))
    log.info(
        f"Data     {settings.dataset.name}: {len(split.pool):,} training rows of {shape}, "
        f"{len(split.validation):,} validation, {len(dataset.test.y) if dataset.test else 0:,} test"
    )
    log.info(f"Labels   {len(split.labeled):,} in {len(dataset.classes)} classes")


def _reported(folder: RunFolder) -> dict[str, Any]:
    result = folder.read_result()
    errors = {"validation": result["val_error"], "test": result["test_error"]}
    known = [f"{error:.2f}% {part}" for part, error in errors.items() if error is not None]
    log.info(f"Error    {', '.join(known) or 'not measured: no labels were held out'}")
    log.info(f"Folder   {folder.path}")
    return result


def _resume_command(folder: RunFolder) -> str:
    program = (
        f"python {shlex.quote(sys.argv[0])}"
        if Path(sys.argv[0]).name == "train.py"
        else "ssl-graph train"
    )
    return f"{program} resume={shlex.quote(str(folder.path))}"
