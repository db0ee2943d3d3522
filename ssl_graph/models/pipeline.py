"""A finished run as a model that takes a user's own data."""

import logging
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from ssl_graph.embedding.cache import caching_in
from ssl_graph.errors import InputError, refusing
from ssl_graph.inputs.arrays.source import encoder_of_arrays
from ssl_graph.inputs.corpus import encode_chunks
from ssl_graph.inputs.kinds import kind_of, restore_encoder, source_of, texts_in
from ssl_graph.inputs.source import Encoder, Source
from ssl_graph.models.drift import Usual
from ssl_graph.models.familiarity import Familiarity
from ssl_graph.models.model import Model
from ssl_graph.models.predictions import Predictions
from ssl_graph.models.stored import load_model
from ssl_graph.reading.catalog import FRAME
from ssl_graph.reading.options import Reading
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.formats import with_arrays
from ssl_graph.runs.journal import LastRound, last_round
from ssl_graph.runs.packed import repacked, unpacked
from ssl_graph.runs.rounds import LabelFolder
from ssl_graph.tasks.decision import Decision
from ssl_graph.tasks.task import Task, task_in

log = logging.getLogger(__name__)


class Predicted(NamedTuple):
    source: Source
    rows: np.ndarray  # Those of the source that could be read.
    predictions: Predictions


@dataclass(frozen=True, repr=False)
class Pipeline:
    """A model with its encoder, as `load` returns it.

    `x` is a path (a file or a folder of the model's kind), a list of such files, a list of texts,
    a DataFrame or an array. The unreadable files of a folder are skipped with a warning.
    A model of text takes strings as texts, and `Path`s as files. Threads can share it.
    It can be pickled, for the same version of ssl-graph.
    """

    task: Task
    _decision: Decision
    encoder: Encoder
    _predict: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    _familiarity: Familiarity | None = None
    usual: Usual | None = None
    _cache: Path | None = None
    _packed: tuple[Path, bool] | None = None  # Its unpacked .zip file, and `allow_custom_code`.

    @property
    def classes(self) -> list[str]:
        """Their names, in the order of the probabilities."""
        return self._decision.classes

    @property
    def thresholds(self) -> list[float] | None:
        """The probability from which each tag is given. None unless the model gives tags."""
        return getattr(self._decision, "thresholds", None)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """An unpacked pretrained model lasts only as long as this process, so it goes along."""
        if self._packed is None:
            return super().__reduce_ex__(protocol)
        return _unpickled, (repacked(self._packed[0]), self._packed[1], self._cache)

    def predict(self, x: Any) -> np.ndarray:
        """A class's name for each example: the likeliest, unless the run has costs.

        Tags are joined by `;`, and an example without one gets `none of these`. A model of
        numbers gives floats.
        """
        labels = self._decision.columns(self._outputs(x))["label"]
        return labels.astype(str) if labels.dtype == object else labels

    def predict_proba(self, x: Any) -> np.ndarray:
        """(examples, classes), in the order of `classes`."""
        self.require_classes("predict_proba")
        return self._outputs(x)

    def predict_interval(self, x: Any) -> np.ndarray:
        """(examples, 2): the ends of each number's 90% interval."""
        if self.classes:
            raise InputError("predict_interval takes a model of numbers, and this one has classes")
        columns = self._decision.columns(self._outputs(x))
        return np.c_[columns["low"], columns["high"]]

    def require_classes(self, what: str) -> None:
        if not self.classes:
            raise InputError(f"{what} takes classes, and this model gives {self.task.gives}")

    def familiarity(self, x: Any) -> np.ndarray:
        """From 0 to 1 for each example. It is low for one that is unlike every labeled class."""
        if self._familiarity is None:
            raise InputError("this model holds nothing to compare rows with: train it again")
        return np.concatenate([*(part.predictions.familiarity for part in self.predicted(x)), []])

    def predicted(
        self,
        x: Any,
        reading: Reading | None = None,
        has_distances: bool = True,
        may_open_files: bool = True,
    ) -> Iterator[Predicted]:
        """The one way from rows to predictions. A large file goes through it in chunks.

        Unless it `may_open_files`, a table's cells are never followed to files.
        """
        x = Path(x).expanduser() if isinstance(x, str | os.PathLike) else x
        sources = self._sources(x, reading or Reading())
        if not may_open_files:
            sources = [source.without_named_files() for source in sources]
        known = self._familiarity if has_distances else None
        # In a list, skipping an example would shift the later answers.
        chunks = encode_chunks(self.encoder, sources, may_skip=isinstance(x, Path | Source))
        while sources:
            with caching_in(self._cache):
                chunk = next(chunks, None)
            if chunk is None:
                return
            features, probabilities = self._predict(chunk.x)
            found = Predictions.of(self._decision, features, probabilities, chunk.is_blank, known)
            yield Predicted(chunk.source, chunk.rows, found)

    def _outputs(self, x: Any) -> np.ndarray:
        found = [part.predictions.probabilities for part in self.predicted(x, has_distances=False)]
        return np.concatenate(found or [np.zeros((0, len(self._decision.outputs)), np.float32)])

    def _sources(self, x: Any, reading: Reading) -> Iterable[Source]:
        if isinstance(x, Source):
            return [x]
        if isinstance(x, Sized) and not len(x):
            return []
        names = self.encoder.column_names
        texts = texts_in(x, reading, names) if self.encoder.takes_text else None
        if isinstance(x, Path) and not texts:
            return kind_of(x).read_in_chunks(x, reading, names)
        return [texts or source_of(x)]


def pipeline_of(
    task: Task, decision: Decision, encoder: Encoder, model: Model, familiarity: Familiarity | None
) -> Pipeline:
    return Pipeline(task, decision, encoder, model.to_cpu().predict, familiarity)


def load(
    run: str | os.PathLike[str],
    *,
    pretrained: str | os.PathLike[str] | None = None,
    allow_custom_code: bool = False,
    cache: str | os.PathLike[str] | None = None,
) -> Pipeline:
    """The model in a run's folder, or in the .zip file that `export` wrote, on the CPU.

    It needs none of the training data.

    Args:
        pretrained: where the run's pretrained model is now, if it has moved.
        allow_custom_code: build a network whose `_target_` is not part of ssl-graph.
        cache: a folder in which to keep the vectors of new examples. Without one, none is written.
    """
    folder = finished_run(run)
    model = load_model(folder, allow_custom_code, pretrained)
    encoder = load_encoder(folder, model.input_shape, pretrained)
    result, is_file = folder.read_result(), not Path(run).expanduser().is_dir()
    task = task_in(folder.read_settings())
    decision = task.decision(model.classes, result.get("costs"), model.fitted)
    holds_pretrained = is_file and folder.pretrained.exists()
    return replace(
        pipeline_of(task, decision, encoder, model, Familiarity.load(folder.familiarity)),
        usual=Usual(**result["usual"]) if "usual" in result else None,
        _cache=Path(cache).expanduser().absolute() if cache else None,
        _packed=(folder.path, allow_custom_code) if holds_pretrained else None,
    )


def _unpickled(content: bytes, allow_custom_code: bool, cache: Path | None) -> Pipeline:
    with TemporaryDirectory(prefix="ssl-graph-") as scratch:
        file = Path(scratch, "model.zip")
        file.write_bytes(content)
        return load(file, allow_custom_code=allow_custom_code, cache=cache)


def reading_for(folder: RunFolder, stated: dict[str, Any]) -> Reading:
    """For new data: as stated, or else with the run's own marks, key and encoding."""
    return Reading.for_new_data(folder.read_settings().dataset.arguments, stated)


def finished_run(run: str | os.PathLike[str]) -> RunFolder:
    """The folder, if it has a model. A folder of `label` may have labels that are newer."""
    folder = folder_of(run)
    is_finished, last = folder.result.exists(), last_round(LabelFolder(folder.path).record)
    advice = _how_to_train(last, folder) if last else ""
    if last and last.is_behind:
        problem = f"the labels in {folder.path} are newer than its model{advice}"
        if not is_finished:
            raise InputError(problem)
        log.warning(f"Warning: {problem}")
    if is_finished or not last:
        folder.read_id()  # Refuses a folder that is no run.
    if not is_finished:
        raise InputError(f"the run in {folder.path} has not finished, or has no labels yet{advice}")
    return folder


def _how_to_train(last: LastRound, folder: RunFolder) -> str:
    if last.data == str(FRAME):
        return ". To train on its labels, call the session's fit()"
    command = ["ssl-graph", "label", last.data, "--out", str(folder.path), *last.arguments]
    return f". To train on its labels, run: {shlex.join(command)}"


def folder_of(run: str | os.PathLike[str]) -> RunFolder:
    path = Path(run).expanduser()
    return RunFolder(unpacked(path) if path.is_file() else path)


def load_encoder(
    folder: RunFolder, shape: tuple[int, ...], pretrained: str | os.PathLike[str] | None
) -> Encoder:
    """`shape` is that of one example, as the stored model takes it."""
    result = folder.read_result()
    if (stored := result.get("inputs")) is None:  # The arrays came ready for the model.
        return encoder_of_arrays(shape, result.get("input_dtype", "float32"))
    with refusing(f"{folder.result} is corrupt, or from a later release", KeyError, TypeError):
        encoder = restore_encoder(**with_arrays(stored, folder.encoder_arrays))
    if not pretrained and result.get("holds_pretrained"):
        pretrained = folder.pretrained
    return encoder.with_pretrained(str(pretrained)) if pretrained else encoder
