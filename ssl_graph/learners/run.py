"""From settings to a finished run in a folder."""

import logging
import zlib
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.data.split import Split
from ssl_graph.errors import Interrupted
from ssl_graph.inputs.held_out import FurtherTest, further_tests
from ssl_graph.inputs.loading import load_split
from ssl_graph.learners.learner import Learner, Trained, kind_for, make_learner
from ssl_graph.learners.resuming import resume_command
from ssl_graph.learners.scoring import training_sample, write_result
from ssl_graph.models.stored import load_model
from ssl_graph.runs.code import code_checksum
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.jobs import cut_short
from ssl_graph.runs.launcher import launched_rank
from ssl_graph.runs.log import DETAIL, logging_to_file
from ssl_graph.runs.metrics import MetricsLog
from ssl_graph.runs.provenance import git_commit
from ssl_graph.runs.tracking import Tracker
from ssl_graph.settings import Settings
from ssl_graph.tasks.task import task_in
from ssl_graph.training.tensorboard import TensorBoard

log = logging.getLogger(__name__)


def train(settings: Settings, path: Path, name: str | None = None) -> dict[str, Any]:
    """Start the run in `path`, or continue it if it is there. Returns its result.json."""
    folder = RunFolder(path)
    _finish(settings, folder, name or run_name(settings), None)
    return folder.read_result()


def train_on(split: Split, settings: Settings, folder: RunFolder | None = None) -> Trained:
    """For a caller who holds the data and wants the model. Thumbnails are left to that caller."""
    if folder:
        trained = _finish(settings, folder, run_name(settings), split)
        # The custom code is that of the caller's own settings.
        return trained or Trained(load_model(folder, allow_custom_code=True), None)
    learner = make_learner(settings, split, None, MetricsLog())
    if not learner.workers and settings.logger.name == "csv" and not settings.callbacks:
        return learner.fit()
    with TemporaryDirectory(prefix="ssl-graph-") as scratch:  # For workers, logs and callbacks.
        return train_on(split, settings, RunFolder(scratch))


def store(trained: Trained, split: Split, settings: Settings, folder: RunFolder) -> None:
    """A model on fixed features that was fitted without a folder, as a finished run."""
    with folder.claimed(settings):
        trained.model.save(folder.fixed_model)
        learner = make_learner(settings, split, None, MetricsLog())
        write_result(learner, trained, training_sample(trained, split), folder, {}, {})


def train_as_rank(
    settings: Settings, folder: RunFolder, name: str, given: Split | None = None
) -> None:
    """One process's share of a DDP run whose folder another process holds. Rank 0 writes."""
    rank = launched_rank(settings.trainer)
    writes = rank is None or rank.number == 0
    metrics = MetricsLog(folder.metrics if writes else None)
    learner = make_learner(settings, given or load_split(settings), folder, metrics)
    if not writes and kind_for(settings) == "fixed":
        return  # It has done its share of the embedding.
    if writes:
        tests = further_tests(settings, learner.split.dataset)
        _fit_and_record(learner, tests, folder, name, is_experiment=given is None)
    else:
        learner.fit()


def run_name(settings: Settings) -> str:
    graph = f"+{settings.graph.name} λ={settings.graph_weight}" if settings.graph else ""
    return f"{settings.dataset.name} {settings.method.name}{graph} seed={settings.seed}"


def _fit_and_record(
    learner: Learner,
    tests: dict[str, FurtherTest],
    folder: RunFolder,
    name: str,
    is_experiment: bool,
) -> Trained:
    """A caller who holds the data, as `label` does, makes the thumbnails, and compares no runs."""
    from ssl_graph.report.picking import store_sample_thumbnails

    settings = learner.settings
    provenance = git_commit() | {"code": code_checksum(settings)}  # Now, before the user edits.
    if is_experiment:
        of_tests = "".join(test.fingerprint for test in tests.values()).encode()
        provenance["data"] = f"{zlib.crc32(of_tests, learner.split.dataset.checksum()):08x}"
        provenance["labeled_rows"] = f"{zlib.crc32(learner.split.labeled.tobytes()):08x}"
    with _tracker(learner, folder, name) as learner.metrics.tracker:
        trained = learner.fit()
        sample = training_sample(trained, learner.split)
        provenance["finished_at"] = datetime.now(UTC).isoformat()
        if is_experiment:
            store_sample_thumbnails(folder, learner.split, sample, settings.seed)
        write_result(learner, trained, sample, folder, provenance, tests)
    return trained


def _tracker(learner: Learner, folder: RunFolder, name: str) -> AbstractContextManager:
    if (kind := learner.settings.logger.name) == "tensorboard":
        return TensorBoard(
            folder, max((int(row["step"]) for row in learner.metrics.rows), default=0)
        )
    return Tracker(learner.settings, folder, name) if kind == "wandb" else nullcontext()


def _finish(
    settings: Settings, folder: RunFolder, name: str, given: Split | None
) -> Trained | None:
    """Returns None unless this process has trained the model."""
    with folder.claimed(settings):
        if folder.result.exists():
            _require_same_processes(settings, folder)
            log.info("This run has already finished.")
            if reason := why_outdated(settings, folder):
                log.warning(f"Warning: {reason}. To train it again, delete {folder.path}")
            _report(folder)
            return None
        with logging_to_file(folder.log):
            try:
                trained = _train_or_launch(settings, folder, name, given)
            except (Interrupted, KeyboardInterrupt, OSError):
                # A caller who holds the data has more to do than a resumed run would.
                again = "Your labels are kept: run the same command again" if given else ""
                log.info(f"Stopped. {again or f'To continue: {resume_command(settings, folder)}'}")
                raise
            _report(folder, expects_errors=given is None)
            return trained


def why_outdated(settings: Settings, folder: RunFolder) -> str:
    """Why a finished run may not be the one that these settings would train now. Else nothing."""
    if folder.read_result().get("code") != code_checksum(settings):
        return "other code trained it"
    named = [settings.dataset.arguments.get(key) for key in ("path", "test_path", "labels")]
    named += [settings.split.labeled_indices, *settings.tests.values()]
    paths = [Path(each).expanduser() for each in named if isinstance(each, str)]
    for path in filter(Path.exists, paths):
        if path.stat().st_mtime > folder.result.stat().st_mtime:
            return f"{path} has been written since"
    return ""


def _require_same_processes(settings: Settings, folder: RunFolder) -> None:
    result = folder.read_result()
    if settings.trainer != folder.read_settings().trainer and result["learner"] == "network":
        from ssl_graph.training.placement import place

        place(settings.trainer).require_processes(result["hardware"]["processes"], folder.path)


def _train_or_launch(
    settings: Settings, folder: RunFolder, name: str, given: Split | None
) -> Trained | None:
    split = given or load_split(settings)
    learner = make_learner(settings, split, folder, MetricsLog(folder.metrics))
    tests = further_tests(settings, split.dataset)
    folder.update_settings(settings)
    _describe(settings, split)
    learner.describe()
    if not (workers := learner.workers):
        return _fit_and_record(learner, tests, folder, name, is_experiment=given is None)
    from ssl_graph.training.launch import run_workers

    del learner, split, tests  # They served to check the input. Each worker makes its own.
    run_workers(folder.path, name, workers, given)
    return None


def _describe(settings: Settings, split: Split) -> None:
    dataset = split.dataset
    shape = "×".join(map(str, dataset.input_shape))
    tested = int((dataset.test.y != UNLABELED).sum()) if dataset.test else 0
    log.info(
        f"Data     {settings.dataset.name}: {len(split.pool):,} training rows of size {shape}, "
        f"{len(split.validation):,} validation, {tested:,} test",
        extra=DETAIL,
    )
    labels = f"{len(split.labeled):,}"
    if dataset.classes:
        labels += f" in {len(dataset.classes)} classes"
    if wrong := int((split.labels != dataset.train.y[split.labeled]).sum()):
        labels += f", of which {wrong:,} are made wrong"
    log.info(f"Labels   {labels}", extra=DETAIL)
    if split.open_set:
        unknown = int((dataset.train.y[split.pool] == UNLABELED).sum())
        unlabeled = len(split.pool) - len(split.labeled)
        log.info(f"Unknown  {unknown:,} of the {unlabeled:,} unlabeled rows are of other classes")


def _report(folder: RunFolder, expects_errors: bool = True) -> None:
    result = folder.read_result()

    def errors(prefix: str) -> str:
        found = {
            "validation": result.get(f"{prefix}val_error"),
            "test": result.get(f"{prefix}test_error"),
        }
        return ", ".join(
            f"{error:.2f}% {part}" for part, error in found.items() if error is not None
        )

    title = task_in(folder.read_settings()).error_title.capitalize()
    if errors("") or expects_errors:
        log.info(f"{title:8} {errors('') or 'not measured: no labels were held out'}")
    for name, scores in result.get("tests", {}).items():
        log.info(f"{title:8} {scores['error']:.2f}% {name}, on {scores['rows']:,} rows")
    if (auroc := result.get("unknown_auroc")) is not None:
        log.info(f"Unknown  classes are told from the others with an AUROC of {auroc:.2f}%")
    if reason := cut_short(result):
        log.warning(f"Warning: {reason[0].lower()}{reason[1:]}, so it counts in no report's mean")
    if frozen := errors("frozen_"):
        log.info(f"Frozen   {frozen}, with method=auto and no training")
    log.info(f"Folder   {folder.path}", extra=DETAIL)
