"""What an export holds: a model that gives no row away, or else the run's exact one."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from ssl_graph.embedding.hub import Weights
from ssl_graph.errors import InputError
from ssl_graph.features.transforms import Transform
from ssl_graph.inputs.source import Encoder
from ssl_graph.models.centres import LEAST_ROWS, fit_centres, held_back, stand_ins
from ssl_graph.models.drift import Usual
from ssl_graph.models.examples import Examples, examples_for
from ssl_graph.models.familiarity import Familiarity
from ssl_graph.models.fixed import FixedModel
from ssl_graph.models.model import Model
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.formats import read_predictions
from ssl_graph.tasks.decision import Decision
from ssl_graph.tasks.fidelity import Fidelity
from ssl_graph.tasks.task import Task, task_in

CanStore = Callable[[Sequence[Transform]], bool]  # Whether a kind of file has a form for these.
_MOST_HELD = 1000
_MANY_DISTINCT = 50  # Fewer kinds of row repeat by chance, and a student must see them all.


@dataclass(frozen=True)
class Shipped:
    model: Model
    encoder: Encoder
    task: Task
    decision: Decision
    familiarity: Familiarity | None
    usual: dict[str, Any] | None  # As `Usual` has it.
    agreement: float = 100.0  # With the run, in percent.
    notes: list[str] = field(default_factory=list)  # On a student. The run's own model has none.

    @classmethod
    def as_stored(cls, folder: RunFolder, model: Model, encoder: Encoder) -> Self:
        """The model may be a student from an earlier export."""
        result = folder.read_result()
        task = task_in(folder.read_settings())
        decision = task.decision(model.classes, result.get("costs"), model.fitted)
        familiarity = Familiarity.load(folder.familiarity)
        student = result.get("student", {})
        return cls(model, encoder, task, decision, familiarity, result.get("usual"), **student)

    @property
    def all_weights(self) -> dict[str, Weights]:
        """The pretrained models, each by its subfolder in the file."""
        return {"": self.model.weights} if self.model.weights else self.encoder.all_weights

    def without_rows(self, folder: RunFolder, data: Path | None, can_store: CanStore) -> Self:
        """A student, unless the model itself holds nothing that one could do without."""
        model, encoder = self.model, self.encoder
        has_no_form = isinstance(model, FixedModel) and not can_store(list(model.steps()))
        may_lose_wording = encoder.has_wording and not self.notes
        if model.holds_rows or encoder.reveals_values or may_lose_wording or has_no_form:
            return self._student(examples_for(folder, encoder, data), can_store)
        if self.familiarity and self.familiarity.are_centres:
            return self
        if not folder.predictions_npz.exists():  # An exact export has too few rows for centres.
            return replace(self, familiarity=None, usual=None)
        sample = read_predictions(folder.predictions_npz)
        features = sample["sample_features"]
        return self.with_centres(features, stand_ins(features, self.familiarity))

    def contents(self) -> list[str]:
        """What the model and its encoder hold of the training data."""
        encoder, held = (
            self.encoder,
            ["the classes' names" if self.model.classes else "the labels' scale"],
        )
        if encoder.column_names:
            held.append("the names of the columns that it reads, with any categories and scales")
        if encoder.has_wording:
            held.append("hashes of n-grams, which are words, pairs of words and runs of letters")
        if self.familiarity and self.familiarity.are_centres:
            held.append(f"means of {LEAST_ROWS} rows each, by which it tells unfamiliar rows")
        found = [f"Of the training data, the file holds {'; '.join(held)}."]
        if encoder.reveals_values:
            found.append(
                "These may include rare values and identifiers, such as addresses and card "
                "numbers, which can be read from it."
            )
        rows = self.model.remembered_rows
        if self.familiarity and not self.familiarity.are_centres:
            rows = max(rows, len(self.familiarity.references))
        if rows:
            found.append(
                f"It also holds the feature vectors of up to {rows:,} rows, without ids. A table's "
                "values can be worked out from these, and other content in part. Without "
                "--no-student, it holds none."
            )
        elif self.model.holds_rows:
            found.append("Its trees are split at the values of the labeled rows.")
        return found

    def _student(self, examples: Examples, can_store: CanStore) -> Self:
        from ssl_graph.models.distillation import Distillation, as_encoded_by

        x, teacher = examples.x, self.model
        if len(x) < LEAST_ROWS:
            raise InputError(
                f"a student needs {LEAST_ROWS} rows to hide each among, and there are {len(x)}. "
                "Name more with --data, or export the exact model with --no-student"
            )
        features, probabilities = teacher.predict(x)
        is_labeled = stand_ins(features, self.familiarity)
        taught, held = _divided(x, probabilities, is_labeled)
        distillation = Distillation(teacher, self.encoder, self.decision, taught, held, can_store)
        model, encoder = distillation.best()

        def compared(x: np.ndarray) -> Fidelity:
            own = model.predict_proba(as_encoded_by(encoder, x))
            return self.decision.fidelity(own, teacher.predict_proba(x))

        fidelity = compared(held)
        notes = ["This file holds a student: a small network that was fitted to the run's model."]
        notes += fidelity.sentences()
        if len(examples.test_x):
            notes.append(compared(examples.test_x).on_test_rows(examples.test_truth))
        if self.encoder.reveals_values and encoder.blank_features:
            notes.append(
                "It goes without some numbers, categories or n-grams that the run uses, since "
                "those may be rare values or identifiers."
            )
        if warning := fidelity.warning():
            notes.append(warning)
        student = replace(
            self, model=model, encoder=encoder, agreement=fidelity.agreement, notes=notes
        )
        return student.with_centres(model.embed(as_encoded_by(encoder, x)), is_labeled)

    def with_centres(self, features: np.ndarray, is_labeled: np.ndarray) -> Self:
        """The usual shares stay the run's, which are of held-out predictions."""
        found = fit_centres(features, is_labeled)
        if found is None:
            return replace(self, familiarity=None, usual=None)
        familiarity, usual = found
        of_run = Usual(**self.usual) if self.usual else usual
        usual = replace(usual, rows=min(usual.rows, of_run.rows), shares=of_run.shares)
        return replace(self, familiarity=familiarity, usual=asdict(usual))


def _divided(
    x: np.ndarray, probabilities: np.ndarray, is_labeled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that a student learns from, and those that it is scored on."""
    is_needed = is_labeled.copy()
    is_needed[probabilities.argmax(axis=0)] = True  # So that no class is held back whole.
    # A copy of a row that it has learned would flatter it.
    distinct = np.sort(np.unique(x.reshape(len(x), -1), axis=0, return_index=True)[1])
    if len(distinct) >= _MANY_DISTINCT:
        x, is_needed = x[distinct], is_needed[distinct]
    share = 0.2 if len(x) < 500 else 0.1
    is_held = held_back(is_needed, min(_MOST_HELD, int(share * len(x))))
    return x[~is_held], x[is_held]
