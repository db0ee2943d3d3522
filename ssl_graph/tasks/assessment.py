"""assessment.json: how good a round's predictions are, and what the user should look at.

Figures are in percent, and intervals are 90% intervals. Each task adds its own in a subclass.
"""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from ssl_graph.tasks.intervals import ClassFigures, Figure

LEAST_LABELS = 10  # A smaller sample gives no figure.


class _Part(BaseModel):
    model_config = ConfigDict(populate_by_name=True)

    def figure(self, name: str = "accuracy") -> Figure:
        return Figure.among(dict(self), name)


class Accuracy(_Part):
    accuracy: float | None
    low: float | None
    high: float | None


class Commonest(Accuracy):
    """The score of always answering the commonest class."""

    name: str = Field(alias="class")


class Voter(Accuracy):
    name: str
    kind: str
    called: str  # What its rows are called, such as "rule-labelled".
    rows: int
    coverage: float
    conflicts: float  # The share of its votes that another voter contradicts.
    answers: int  # How many measure its accuracy.
    overruled: int

    def accuracy_in_words(self) -> str:
        if self.accuracy is None:
            return "unknown"
        return f"{self.figure().briefly()} on {self.answers:,} answer(s)"


class Annotator(_Part):
    answers: int
    shared: int  # Rows that others have answered too.
    agreed: int  # Shared rows on which nobody differs.


class Dispute(_Part):
    id: str
    answers: dict[str, str]


class Team(_Part):
    alpha: float | None  # Krippendorff's.
    shared_rows: int
    disputed_rows: int
    people: dict[str, Annotator]
    disputes: list[Dispute] = []


class Search(_Part):
    """How far --find has come."""

    name: str = Field(alias="class")
    found: int
    asked: int
    remaining: int | None
    low: int | None
    high: int | None


class Duplicates(_Part):
    sets: int = 0
    rows: int = 0
    are_many: bool = False


class GroupCounts(_Part):
    all: int
    labeled: int


class Reliable(_Part):
    """So many predictions reach this confidence, and at least 95% of those are right."""

    confidence: float
    rows: int


class Baseline(_Part):
    name: str
    lead: float  # Ours, in points.
    labels: int
    beyond_noise: bool


class DoubtfulLabel(_Part):
    id: str
    given: str
    suggestion: str
    confidence: float
    reason: str


class Stranger(_Part):
    id: str
    label: str
    familiarity: float


class Share(_Part):
    """A group's figure, under the keys of its `SharesBy.measure`."""

    model_config = ConfigDict(extra="allow")

    differs: int  # 1 or −1 if it is above or below the other rows' beyond the noise, or 0.


class Group(_Part):
    name: str
    rows: int
    answers: int  # The random ones among them.
    classes: dict[str, Share]


class SharesBy(_Part):
    by: str
    is_time: bool
    groups: list[Group]
    measure: str = "share"

    def figure_of(self, group: Group, name: str) -> Figure:
        return group.classes[name].figure(self.measure)

    def knows(self, group: Group) -> bool:
        return any(self.figure_of(group, name).value is not None for name in group.classes)


class LateClass(_Part):
    """A class that seems to be a part of an older one."""

    name: str = Field(alias="class")
    labels: int  # Those that came before it.


class Count(_Part):
    count: int
    low: int
    high: int


class Outlook(_Part):
    """What further answers are likely to bring."""

    answers: int
    gain: float  # In points of the main figure, from so many answers.
    answers_for_trust: int | None = None  # So many would show that `rows` are 95% right.
    rows: int | None = None


class MainFigure(NamedTuple):
    key: str  # Its field.
    word: str  # What begins its line.
    name: str  # What a sentence calls it.
    worse_end: str = "lower"  # Of its interval.


class Assessment(Accuracy):
    """The file holds the fields that have been set."""

    main: ClassVar[MainFigure] = MainFigure("accuracy", "Accuracy", "accuracy")
    headline: ClassVar[dict[str, str]] = {"accuracy": "accuracy"}  # Fields, by their titles.
    waits_for: ClassVar[str] = "two classes have a label or a vote"
    open_rows: ClassVar[str] = "predicted rows"

    warnings: list[str]
    obstacle: str | None = None  # Why there is no figure, where more answers would not help.

    # The sample that the figures rest on
    rows: int | None = None  # How many they describe. None for rows like the sample's.
    labels: int = 0
    basis: str = ""
    random_rows: list[int] = Field([], exclude=True)  # Those that measure the shares.
    is_of_test_set: bool = False
    labels_needed: int = 0
    skipped: int = 0
    left_out: int = 0
    outdated: int = 0
    unproven: int = 0  # Labels that may be predictions which were confirmed unread.
    split: LateClass | None = None
    withheld: int = 0  # Answers that a network was not trained on.

    # The predictions
    predicted: dict[str, int] | None = None  # The rows of each class. None without a model.
    classes: dict[str, ClassFigures] | None = None
    commonest: Commonest | None = None
    baseline: Baseline | None = None
    new_groups: dict[str, float | None] | None = None  # The main figure, with its interval.
    like_labeled: dict[str, float | None] | None = None  # The same, if too few rows are left.
    shares: list[SharesBy] = []
    outlook: Outlook | None = None
    calibrated: bool = False
    reliable: Reliable | None = None
    confused: list[dict[str, Any]] = []
    confusion: list[list[int]] | None = None  # Each given class, predicted class and count.
    calibration: list[dict[str, int | float]] | None = None
    pairs: list[tuple[float, float]] = []  # Labels that are amounts, with held-out predictions.
    blend: dict[str, float] | None = None
    columns: dict[str, float] = {}
    unfamiliar_rows: int = 0
    strangers: list[Stranger] = []

    # The data and its labels
    origins: dict[str, int] = {}
    unsorted: int = 0  # Labels of a split class that are in neither half yet.
    probably_wrong: int = 0
    wrong_labels: Count | None = None
    doubtful_labels: list[DoubtfulLabel] = []
    duplicates: Duplicates = Duplicates()
    groups: GroupCounts | None = None
    team: Team | None = None
    is_voted: bool = False
    voters: list[Voter] = []
    voted_share: float = 0
    find: Search | None = None

    @classmethod
    def without_a_model(cls) -> Self:
        unknown: dict[str, Any] = {"new_groups": None, "classes": None, "calibrated": False}
        for key in {"accuracy", *cls.headline.values()}:
            unknown |= Figure().as_keys(key)
        obstacle = f"there is no model until {cls.waits_for}"
        return cls(**unknown, labels=0, labels_needed=LEAST_LABELS, obstacle=obstacle, warnings=[])

    @property
    def main_figure(self) -> Figure:
        return self.figure(self.main.key)

    @property
    def predicted_rows(self) -> int:
        return sum((self.predicted or {}).values())

    def shares_of_all_rows(self) -> dict[str, Figure]:
        return {n: Figure.among(dict(own), "share") for n, own in (self.classes or {}).items()}

    @abstractmethod
    def further_figures(self) -> dict[str, str]:
        """The task's sentences that follow a known main figure, each by a word that begins it."""

    def trust(self) -> dict[str, str]:
        """The task's sentences that end the verdict on a model."""
        return {}

    def without_open_rows(self, obstacle: str) -> None:
        """Its headline figures do not describe the predicted rows, only rows like the labeled."""
        if self.main_figure.value is not None:
            self.like_labeled = self.main_figure.as_keys(self.main.key)
        for key in {"accuracy", *self.headline.values()}:
            for name in Figure().as_keys(key):
                setattr(self, name, None)
        self.obstacle, self.labels_needed, self.commonest, self.reliable = obstacle, 0, None, None

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_unset=True)
