"""What the rest of the package asks of a task, and how it finds one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from pydantic import ValidationError

from ssl_graph.data.dataset import UNLABELED, Part
from ssl_graph.data.votes import Votes
from ssl_graph.errors import InputError, refusing
from ssl_graph.migrate import upgraded_assessment
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.options import Reading
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.formats import read_json
from ssl_graph.settings import Component, Settings
from ssl_graph.tasks.assessment import Assessment
from ssl_graph.tasks.decision import Costs, Decision
from ssl_graph.tasks.evidence import Doubt, Evidence, GivenLabels

if TYPE_CHECKING:  # These load scikit-learn, which predicting does without.
    from ssl_graph.estimators.base import Context, Findings
    from ssl_graph.estimators.folds import HeldOut

_TASKS: dict[str, type["Task"]] = {}


class Lesson(NamedTuple):
    """What a model on fixed features learns from. Each array has a line for each row."""

    features: np.ndarray
    y: np.ndarray  # As `Task.indices` gives it.
    targets: np.ndarray | None  # As `Task.targets` gives them, hidden where `y` is.
    votes: Votes | None
    costs: Costs


class ClassNames(NamedTuple):
    """The classes in words, for a model that can compare words with rows."""

    names: list[str]
    descriptions: list[str]  # A class without one has its name here.
    has_words: list[bool]  # Whether each description is more than a number or a sign.
    were_listed: bool  # Whether the user has listed the classes, and so wants them to vote.
    parts: Sequence[Part]
    embed: Callable[[list[str]], tuple[np.ndarray, slice]]  # As `Encoder.phrases`.


class NameVectors(NamedTuple):
    vectors: np.ndarray  # One for each class.
    start: int  # The first of a row's columns that they can be compared with.
    nearest_votes: bool = False  # Whether the name nearest to a row is a vote for its class.


class Task(ABC):
    """A subclass is registered by its `name`, and `dataset.task=NAME` chooses it.

    The defaults suit a task whose model gives one probability for each class, with a sum of 1.
    """

    name: ClassVar[str]
    parser_type: ClassVar[type[LabelParser]] = LabelParser
    assessment_type: ClassVar[type[Assessment]]
    has_targets: ClassVar[bool] = False  # Whether it learns from `targets`, and not from `indices`.
    control: ClassVar[str] = "one_class"  # The page's script for it, in page/static/tasks/.
    typed_as = "a class"  # What a user types for a label.
    error_title = "error"  # What the `error` among its `scores` is.
    gives = "one of these classes"  # What its model gives a row.
    headline: ClassVar[Mapping[str, str]] = {}  # The titles of the `scores` that head a report.
    # Python, for the script beside an ONNX file: the labels, from `p`, `classes` and `about`.
    script_labels = "classes[p.argmax(axis=1)].tolist()"

    def __init_subclass__(cls) -> None:
        _TASKS[cls.name] = cls

    # From labels to a model

    def parser_for(self, source: Catalog) -> LabelParser:
        """Two folders are two classes, however alike their names."""
        distinct = set(source.labels) if source.has_folders else ()
        return self.parser_type.of(source.reading, distinct).knowing(source.labels)

    def indices(self, labels: Iterable[str], classes: list[str], parser: LabelParser) -> np.ndarray:
        """Each label's class, `len(classes)` for one that is not among them, or UNLABELED.

        A task that `has_targets` gives every label a 0.
        """
        labels = list(labels)
        places = {parser.key(name): place for place, name in enumerate(classes)}
        found = {}
        for label in set(labels):
            if not parser.key(label):
                found[label] = UNLABELED
            else:
                found[label] = (
                    0 if self.has_targets else places.get(parser.key(label), len(classes))
                )
        return np.array([found[label] for label in labels], np.int64)

    def targets(
        self, labels: np.ndarray, classes: list[str], parser: LabelParser
    ) -> np.ndarray | None:
        return parser.matrix(labels, classes) if self.has_targets else None

    def require_method(self, method: Component) -> None:  # noqa: B027
        """Refuse a method that cannot learn this task."""

    def require_voter(self, flag: str) -> None:  # noqa: B027
        """Refuse a kind of voter, such as "ask", that cannot vote in this task."""

    def hint(self, classes: list[str], reading: Reading) -> str:
        """What to tell the user once, if these classes suggest another task."""
        return ""

    def name_vectors(self, classes: ClassNames) -> NameVectors | None:
        """How the classes' names teach the model, if they do."""
        return None

    def learn(
        self, estimator: Any, lesson: Lesson, context: "Context"
    ) -> tuple["Findings", dict[str, Any]]:
        """The fit, and the JSON values that `decision` needs of it. A run stores both."""
        from ssl_graph.estimators.voted.blend import fit_voted

        return fit_voted(estimator, lesson.features, lesson.y, context, lesson.votes), {}

    # From a model's output to labels

    @abstractmethod
    def decision(self, classes: list[str], costs: Costs, fitted: Mapping[str, Any]) -> Decision: ...

    def put_given(
        self, table: pd.DataFrame, labels: GivenLabels, decision: Decision, p: np.ndarray
    ) -> None:
        """Write the given labels into the table of every row's prediction."""
        is_given = ~labels.needs_prediction
        table.loc[is_given, "label"] = labels.names[is_given]
        table.loc[is_given, ["confidence", "source", "familiarity"]] = 1.0, "given", 1.0

    def suggestions(
        self, labels: GivenLabels, decision: Decision, p: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of one of `rows` and a class predicted for it, where nobody has answered."""
        rows = rows[labels.needs_prediction[rows]]
        return rows, decision.likeliest(p[rows])

    # How good the labels are

    @abstractmethod
    def scores(self, decision: Decision, p: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
        """Figures in percent for result.json, with the `error` among them.

        `truth` holds the rows' `targets`, or else their `indices`.
        """

    def evaluation(self, decision: Decision, p: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
        """What `ssl-graph evaluate` gives."""
        return self.scores(decision, p, truth)

    @abstractmethod
    def assess(self, evidence: Evidence) -> Assessment:
        """How good a round's predictions are. The round adds what it knows of the data."""

    def doubts(
        self, labels: GivenLabels, classes: list[str], held_out: "HeldOut"
    ) -> dict[int, Doubt]:
        """The labels that look wrong, by row, the most doubtful first."""
        return {}


def task_called(name: str) -> Task:
    """A task of ssl-graph's own is imported on demand. Any other must be imported already."""
    own = [module.name for module in iter_modules([str(Path(__file__).parent)]) if module.ispkg]
    if name in own:
        import_module(f"ssl_graph.tasks.{name}.task")
    if name not in _TASKS:
        known = ", ".join(sorted({*own, *_TASKS}))
        raise InputError(f"dataset.task={name}: there is no such task, only {known}")
    return _TASKS[name]()


def task_of(reading: Reading) -> Task:
    return task_called(reading.task_name)


def task_in(settings: Settings) -> Task:
    """That of a run. Only `dataset=custom` has a choice."""
    keys = settings.dataset.arguments
    return task_of(Reading.of({key: keys.get(key) for key in Reading.TASK_KEYS}))


def stored_assessment(folder: RunFolder) -> Assessment | None:
    """That of a run which `label` has made."""
    if not folder.assessment.exists():
        return None
    stored = upgraded_assessment(read_json(folder.assessment, ("accuracy", "warnings")))
    with refusing(f"{folder.assessment} is corrupt", ValidationError):
        return task_in(folder.read_settings()).assessment_type.model_validate(stored)
