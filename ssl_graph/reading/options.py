"""What a user can state about how files are read: the keys of `dataset=custom`. None is a guess."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from ssl_graph.errors import InputError
from ssl_graph.settings import describe

FOLDER_LAYOUTS = ("class", "split/class", "class/split", "any/class")
ROW_NUMBERS = {"row": 1, "row0": 0}  # As `id_column`: the rows' numbers, and the first of them.
NO_TARGET = "none"  # As `target_column`: no column holds labels.
MOST_THEMES = 500

# Steps of reading that can be left out, for a stopped run that began without them.
Step = Literal[
    "answer_words",  # "skip" and "none of these" are answers, and no classes.
    "blank_rows",  # A row without text is left out of training.
    "capitals",  # Short phrases in which no word starts in lower case are names, and no text.
    "choices",  # A cell with several choices, such as a;b, gives a feature for each.
    "compound_cells",  # Dates, units and vectors become numbers.
    "documents",  # Beside text files, a folder's PDF, Word, e-mail and HTML files are read.
    "file_places",  # Further columns may give a named file's folder, or a stretch of it.
    "float_examples",  # Signals, floats and deep images keep their values, and may stay on disk.
    "html",  # Its tags are stripped.
    "languages",  # The texts' language chooses the default sentence model.
    "leaks",  # A column that only labeled rows fill is left out.
    "named_files",  # The images or clips that a column names are features.
    "no_class",  # "none of these" is learned.
    "probes",  # Text gets views of middle layers, and of a second model.
    "slashed_months",  # 01/Mar/24 is a date.
    "sparse_columns",  # In a table without a target, a mostly empty column is left out.
    "spellings",  # Those of one category are joined.
    "text_keys",  # A column of sentences is text, even if labels are joined on it.
]


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class TableFormat(_Keys):
    """How a file's bytes become a table of cells."""

    sheet: str | None = None
    header: PositiveInt | Literal["none"] | None = None
    separator: str | None = None
    quotes: Literal["doubled", "escaped", "text"] | None = None
    encoding: str | None = None


class LabelOptions(_Keys):
    """Where the labels are, and what they mean."""

    TASK_KEYS: ClassVar = ("task", "tags", "number")

    target_column: str | None = None
    id_column: str | None = None
    unlabeled: list[str] | str | None = None
    minus_one_is_class: bool | None = None
    folders_are_classes: bool | None = None
    numbers_are_classes: bool | None = None
    match_case: bool | None = None
    task: str | None = None  # By its name. Each of the next two keys is short for one.
    tags: bool | None = None
    number: bool | None = None
    tag_separator: str | None = None

    @field_validator("tags", "number")
    @classmethod
    def _as_the_task(cls, is_set: bool | None, about: ValidationInfo) -> bool | None:
        task = about.data.get("task")
        if task and is_set is not None and is_set != (task == about.field_name):
            raise ValueError(f"it contradicts dataset.task={task}, so leave one of them out")
        if is_set and about.data.get("tags"):
            raise ValueError("it contradicts --tags, so leave one of them out")
        return is_set

    @property
    def task_name(self) -> str:
        return self.task or next((key for key in self.TASK_KEYS if getattr(self, key)), "one_class")


class FeatureOptions(_Keys):
    """How the rows become features."""

    text_columns: list[str] | str | None = None
    layout: str | None = None
    day_first: bool | None = None
    whole_image: bool | None = None
    scaling: Literal["auto", "columns", "common", "none"] = "auto"
    ignore: list[str] | str = []  # Patterns of columns to leave out.
    anonymize: bool = True  # Identifiers count by their kind, and rare values not at all.
    codes: list[str] | str = []  # Columns whose values only look like identifiers.
    without: list[Step] = []

    def does(self, step: Step) -> bool:
        return step not in self.without


class Goals(_Keys):
    """What the user wants of the model and of its questions."""

    group: str | None = None
    group_from: str | None = None
    by: list[str] | None = None
    find: str | None = None
    question: Annotated[str, Field(max_length=500)] | None = None
    themes: Annotated[int, Field(ge=0, le=MOST_THEMES)] | None = None
    cost: dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]] | None = None

    @field_validator("group", "group_from", "find")
    @classmethod
    def _unless_ended(cls, value: str | None) -> str | None:
        return None if value == "none" else value

    @field_validator("by", mode="before")
    @classmethod
    def _as_columns(cls, value: Any) -> Any:
        columns = list(dict.fromkeys(value)) if isinstance(value, list | tuple) else [value]
        return None if columns in ([], ["none"]) else columns

    @field_validator("question")
    @classmethod
    def _in_words(cls, value: str | None) -> str | None:
        if value is None or value.strip().casefold() in ("none", ""):
            return None
        if not any(map(str.isalpha, value)):
            raise ValueError("it needs words. For the number of rows to ask about, use --questions")
        return value

    @field_validator("cost", mode="before")
    @classmethod
    def _as_pairs(cls, value: Any) -> Any:
        if not isinstance(value, str | list | tuple):
            return value
        pairs = [
            str(each).rpartition("=") for each in ([value] if isinstance(value, str) else value)
        ]
        if not all(name for name, _, _ in pairs):
            raise ValueError("write each as CLASS=N")
        return {name: cost for name, _, cost in pairs}


class Reading(TableFormat, LabelOptions, FeatureOptions, Goals):
    """All of them. They are stated as one flat list of keys, and carry over as one."""

    @classmethod
    def among(cls, keys: Mapping[str, Any]) -> Self:
        """From stored keys, of which some may be of other things."""
        return cls.of({key: keys.get(key) for key in cls.model_fields})

    @classmethod
    def of(cls, keys: dict[str, Any]) -> Self:
        """A key that is None gets its default."""
        try:
            return cls(**{key: value for key, value in keys.items() if value is not None})
        except ValidationError as error:
            raise InputError(describe(error, keys, prefix="dataset.")) from None

    @classmethod
    def for_new_data(cls, stored: Mapping[str, Any], stated: Mapping[str, Any]) -> Self:
        """As stated, or else with the marks, key and encoding that a run has stored."""
        keys = "unlabeled", "match_case", "encoding", "id_column", "tag_separator"
        kept = {key: stored.get(key) for key in keys}
        return cls.of(kept | {key: value for key, value in stated.items() if value is not None})

    def but(self, **keys: Any) -> Self:
        return self.model_copy(update=keys)

    @property
    def for_another_file(self) -> Self:
        """The encoding stays, since it yields to Unicode."""
        return self.but(sheet=None, header=None, separator=None, quotes=None)
