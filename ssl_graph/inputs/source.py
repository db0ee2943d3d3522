"""What every kind of input offers. Nothing outside a kind's own module asks which one it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import Part, Preview
from ssl_graph.data.stores import OnDisk
from ssl_graph.embedding.choice import Backbone, Pretrained
from ssl_graph.embedding.hub import Weights
from ssl_graph.errors import InputError, Unreadable
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.options import Reading
from ssl_graph.reading.originals import Original
from ssl_graph.reading.tables.numbers import Readings
from ssl_graph.reading.waves import Sound

if TYPE_CHECKING:
    from torch import nn


class Recipe(NamedTuple):
    """The settings that suit a source, where the user leaves the choice."""

    features: str  # For a method on fixed features. A network also takes "pretrained".
    network: dict[str, str]  # Overrides for a network that trains on the examples themselves.


RECIPES = {
    "photographs": Recipe("pretrained", {"augment.shift": "2"}),
    # Scaling each column by itself would lift the faintest n-grams to the level of the meaning.
    "embedded": Recipe(
        "pretrained", {"model": "mlp", "augment.normalize": "per_image", "augment.noise": "0.6"}
    ),
    "small images": Recipe("pca", {}),
    "columns": Recipe("raw", {"model": "mlp"}),
}


@dataclass(frozen=True, eq=False)
class Source(Catalog):
    """A catalog whose examples can be read, shown and encoded."""

    # The pretrained model for `--classes`, if the default one cannot compare a row with words.
    model_for_names: ClassVar[str | None] = None

    @classmethod
    def reads(cls, path: Path) -> float:
        """How many of the files at `path` are of this kind. The kind with the most reads it."""
        return int(not path.is_dir() and path.suffix.lower() in cls.suffixes)

    @classmethod
    @abstractmethod
    def read(cls, path: Path, reading: Reading, columns: Collection[str]) -> Self:
        """`columns` are those that a model expects."""

    @classmethod
    def read_in_chunks(
        cls, path: Path, reading: Reading, columns: Collection[str]
    ) -> Iterable[Self]:
        """For predicting, which needs no row beside another. A table's can be read twice."""
        return [cls.read(path, reading, columns)]

    @property
    @abstractmethod
    def recipe(self) -> Recipe: ...

    @abstractmethod
    def fit_encoder(self, image_size: int, pretrained: Pretrained | None) -> "Encoder": ...

    def rehearse(self, image_size: int) -> None:
        """Say what `fit_encoder` would, without a pretrained model."""
        self.fit_encoder(image_size, None)

    def encoder_for(self, backbone: Backbone) -> "Encoder":
        """For a pretrained model that is trained, and so takes the examples themselves."""
        return self.fit_encoder(backbone.size, None)

    @property
    def paths(self) -> Sequence[str]:
        """Of the rows' files, as the user writes them, if they have any."""
        return self.ids if self.has_folders else []

    @property
    def groups(self) -> Sequence[str]:
        """Each row's, where the data itself says which rows belong together."""
        return []

    @property
    def passed_over(self) -> Mapping[str, str]:
        """Why each of a folder's other files is no row, by its path."""
        return {}

    def without_named_files(self) -> Self:
        """For rows from a stranger, whose cells must not lead to this machine's files."""
        return self

    def original(self) -> Original:
        """The whole table that the rows come from, with its own types."""
        raise InputError(f"--write gives a table back, and takes no {self.noun}")

    def preview(self, row: int) -> Preview | None:
        """What the report shows of a row."""
        return None

    # An encoder asks for the form that it needs, so that a model takes every kind that has it.

    def as_images(self) -> list[Path] | np.ndarray:
        raise InputError(f"this model takes images, not {self.noun}")

    def on_disk(self) -> OnDisk | None:
        """`as_images` as bytes, if they are too many to hold and can be read as they are."""
        return None

    def as_sounds(self) -> Sequence[Sound]:
        raise InputError(f"this model takes audio clips, not {self.noun}")

    def as_texts(self, columns: list[str]) -> tuple[list[str], dict[int, str]]:
        """A text for each row, and the reason for each that could not be read."""
        raise InputError(f"this model takes text, not {self.noun}")

    def as_array(self) -> np.ndarray:
        raise InputError(f"this model takes rows of numbers, not {self.noun}")

    def as_table(self, names: list[str]) -> "Tabular | None":
        """`names` are for columns that have none."""
        return None


@dataclass(frozen=True, eq=False)
class Tabular(Source):
    table: pd.DataFrame  # Without the target.

    @cached_property
    def readings(self) -> Readings:
        return Readings(self.table)


class Encoded(NamedTuple):
    x: Any  # An array or an `OnDisk`, without the unreadable examples.
    unreadable: dict[int, str]  # The reason for each, by its row.
    blank: Sequence[int] = ()  # The rows that hold nothing to judge them by.


def gathered(results: list[np.ndarray | Unreadable]) -> Encoded:
    unreadable = {i: str(r) for i, r in enumerate(results) if isinstance(r, Unreadable)}
    if len(unreadable) == len(results):
        raise InputError(f"no file could be read. The first: {unreadable[0]}")
    return Encoded(np.stack([r for r in results if isinstance(r, np.ndarray)]), unreadable)


class Opinions(NamedTuple):
    """What a language model makes of some rows."""

    model: str
    rows: np.ndarray
    logits: np.ndarray  # (rows, options)


class Exportable(NamedTuple):
    module: "nn.Module | None"  # None if the rows reach the model as they are.
    example: dict[str, np.ndarray]  # Two rows of each of its inputs.
    about: dict[str, Any]  # What a user must know of them.
    free_axes: Mapping[str, int] = {}  # Of any length, as the first is.
    # Inputs that the file works out from the others. Each function adds the nodes to a `Graph`.
    derived: Mapping[str, Callable[[Any], str]] = {}


@dataclass(frozen=True)
class Encoder(ABC):
    """From a source's examples to a model's rows. Runs store its `name` and its fields."""

    name: ClassVar[str]
    takes_text: ClassVar[bool] = False  # Then a string is a text, and not a file's name.
    suffix: ClassVar[str] = ""  # It tells the kind of a file that has no name of its own.

    @abstractmethod
    def __call__(self, source: Source) -> Encoded: ...

    def each(self, chunks: Iterable[Source]) -> Iterator[tuple[Source, Encoded]]:
        """The chunks of one file, encoded as that file would be as a whole."""
        return ((chunk, self(chunk)) for chunk in chunks)

    @property
    def takes_phrases(self) -> bool:
        return False

    def phrases(self, texts: list[str], with_layers: bool = False) -> tuple[np.ndarray, slice]:
        """Their vectors, and the columns of a row that those can be compared with.

        Middle layers tell of the form, and so suit only phrases that stand in for a row.
        """
        raise InputError(f"a model that encodes its input as {self.name} takes no phrases")

    def opinions(self, source: Source, options: list[str], most: int) -> Opinions | None:
        """On up to `most` rows, if it has a model that reads a question."""
        return None

    @property
    def is_postponed(self) -> bool:
        """Whether it goes without slow models for now, so that the first question need not wait."""
        return False

    def for_new_rows(self, are_read: Callable[[list[int]], bool]) -> Self:
        """The encoder to predict with. It runs no model unless some of its features `are_read`."""
        return self

    def exportable(self) -> Exportable:
        raise InputError(f"a model that encodes its input as {self.name} cannot be exported")

    @property
    def column_names(self) -> list[str]:
        """By these a table's header is found below a title."""
        return []

    @property
    def number_columns(self) -> list[str]:
        """Those of numbers and dates, whose format depends on a whole file."""
        return []

    def warm_up(self) -> None:  # noqa: B027
        """Load now what the first example would have to wait for."""

    @property
    def text_columns(self) -> list[str]:
        return []

    @property
    def parts(self) -> list[Part]:
        return []

    @property
    def weights(self) -> Weights | None:
        """Its pretrained model, if it has one alone."""
        return None

    @property
    def all_weights(self) -> dict[str, Weights]:
        """Its pretrained models, each by its subfolder in an export."""
        return {"": self.weights} if self.weights else {}

    def with_pretrained(self, folder: str) -> Self:
        """The same encoder, for a pretrained model that has moved."""
        return self

    @property
    def reveals_values(self) -> bool:
        """Whether it may hold an identifier, or a value that few rows have."""
        return False

    @property
    def has_wording(self) -> bool:
        """Whether it holds hashes of n-grams."""
        return False

    def anonymized(self, x: np.ndarray) -> Self:
        """The same encoder, but one that reveals no value. `x` holds rows that it has encoded."""
        return self

    def without_wording(self) -> Self:
        return self

    @property
    def blank_features(self) -> list[int]:
        """Those that are 0 in every row, since they are withheld, or their model is not run."""
        return []

    def stored(self) -> dict[str, Any]:
        return {"kind": self.name, "values": asdict(self)}

    @classmethod
    def restore(cls, values: dict[str, Any]) -> Self:
        return cls(**values)
