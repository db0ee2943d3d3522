"""A run's and a sweep's record in Weights & Biases. No failure of W&B may stop a run."""

import logging
import os
import secrets
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ssl_graph.data.dataset import Rows, is_picture
from ssl_graph.runs.folder import RunFolder
from ssl_graph.settings import LoggerSettings, Settings

log = logging.getLogger(__name__)

_SAMPLE_ROWS = 32
_FINISH_SECONDS = 120


class Summary(NamedTuple):
    """Of a sweep."""

    header: list[str]
    rows: list[list[str]]
    curves: dict[str, dict[str, tuple[list[float], list[float]]]]  # By measure, then by setting.


@dataclass
class Tracker:
    settings: Settings
    folder: RunFolder
    name: str
    _run: Any = None
    _failed: bool = False

    def __enter__(self) -> "Tracker":
        with self._tolerating_failure():
            logger, config = self.settings.logger, self.settings.as_config()
            name = logger.run_name or os.environ.get("WANDB_NAME") or self.name
            about = {"id": self.folder.read_id(), "name": name, "config": config}
            self._run = _start(logger, self.folder.path, **about)
            # W&B's own step restarts when an offline run resumes.
            self._run.define_metric("step")
            self._run.define_metric("*", step_metric="step")
            log.info(f"W&B      {_place_of(self._run, self.folder.path)}")
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        # Without `finish`, the next job of a sweep would continue this record.
        with self._tolerating_failure():
            if self._run is not None:
                _finish(self._run, 1 if error_type else 0)
        if self._failed:
            with self._tolerating_failure():
                import wandb

                wandb.teardown()  # So that the next job gets a working client.

    @property
    def client(self) -> Any:
        return self._run

    def log(self, row: dict[str, float]) -> None:
        with self._tolerating_failure():
            if not self._failed:
                self._run.log(row)

    def summarize(self, summary: dict[str, Any], model: Path | None) -> None:
        with self._tolerating_failure():
            if not self._failed:
                self._run.summary.update(summary)
                if model and self.settings.logger.log_model:
                    self._run.log_artifact(model, name=f"model-{self._run.id}", type="model")

    def show_predictions(self, rows: Rows, probabilities: np.ndarray, classes: list[str]) -> None:
        if self._failed:
            return
        import wandb

        def picture(x: np.ndarray) -> Any:
            from PIL import Image

            if not is_picture(x):
                return None
            return wandb.Image(Image.fromarray(x[0] if len(x) == 1 else x.transpose(1, 2, 0)))

        with self._tolerating_failure():
            predicted, confidence = probabilities.argmax(1), probabilities.max(1)
            sample = np.random.default_rng(0).permutation(len(predicted))[:_SAMPLE_ROWS].tolist()
            table = wandb.Table(["row", "image", "label", "predicted", "confidence"])
            for i in sample:
                names = classes[rows.y[i]], classes[predicted[i]]
                table.add_data(i, picture(rows.x[i]), *names, float(confidence[i]))
            matrix = wandb.plot.confusion_matrix(
                y_true=rows.y.tolist(), preds=predicted.tolist(), class_names=classes
            )
            self._run.log({"confusion_matrix": matrix, "predictions": table})

    @contextmanager
    def _tolerating_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._failed:
                log.warning(f"W&B failed, and the run goes on with metrics.csv alone: {error!r}")
            self._failed = True


def publish_summary(logger: LoggerSettings, sweep: Path, summary: Summary) -> None:
    """A further run in the sweep's group, with the table and the curves of the sweep's report."""
    try:
        import wandb

        shown: dict[str, Any] = {"errors": wandb.Table([*summary.header], data=summary.rows)}
        for name, curves in summary.curves.items():
            steps, errors = zip(*curves.values(), strict=True)
            shown[name] = wandb.plot.line_series(
                list(steps), list(errors), keys=list(curves), title=name, xname="step"
            )
        run = _start(logger, sweep, id=secrets.token_hex(6), name="summary", job_type="summary")
        run.log(shown)
        log.info(f"W&B      {_place_of(run, sweep)}")
        _finish(run, 0)
    except Exception as error:
        log.warning(f"W&B failed, so the sweep's summary is only in its report: {error!r}")


def _start(logger: LoggerSettings, folder: Path, **arguments: Any) -> Any:
    import wandb

    options = wandb.Settings(
        silent=True, console="off", finish_timeout=_FINISH_SECONDS, finish_timeout_raises=True
    )
    arguments |= {
        "notes": logger.notes,
        "dir": folder,
        "project": logger.project,
        "entity": logger.entity,
        "group": logger.group,
        "tags": logger.tags or None,  # An empty list would discard $WANDB_TAGS.
        "resume": "allow",  # Offline too, or syncing a resumed run would start it anew.
        "reinit": "create_new",
        "settings": options,
    }
    mode = wandb.setup(options).settings.mode
    if mode in ("offline", "dryrun", "disabled"):
        return wandb.init(**arguments)
    # Decided here, since `init` would wait at a prompt for ever.
    if wandb.login(prompt=False, verify=False):
        try:
            return wandb.init(**arguments)
        except wandb.Error as error:
            log.warning(f"W&B cannot be reached, so the record is kept offline: {error}")
    return wandb.init(**arguments, mode="offline")


def _place_of(run: Any, folder: Path) -> str:
    return f"offline, in {folder / 'wandb'}" if run.offline else run.url or "disabled"


def _finish(run: Any, exit_code: int) -> None:
    record = Path(run.dir).parent
    try:
        run.finish(exit_code=exit_code)
    except TimeoutError:
        log.warning(
            f"Warning: W&B stopped uploading after {_FINISH_SECONDS} seconds, so its record "
            f"may be incomplete. To send the rest: wandb sync {shlex.quote(str(record))}"
        )
