"""From a source's examples to the rows that a model takes."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from ssl_graph.errors import InputError

if TYPE_CHECKING:
    from torch import nn

    from ssl_graph.inputs.source import Source


class Encoded(NamedTuple):
    x: np.ndarray  # Without the unreadable examples.
    unreadable: dict[int, str]  # The reason for each, by its row.


class Exportable(NamedTuple):
    module: "nn.Module | None"  # None if the rows reach the model as they are.
    example: np.ndarray  # Two rows of its input.
    about: dict[str, Any]  # What a user must know of that input.


@dataclass(frozen=True)
class Encoder(ABC):
    """A dataclass of JSON values. Runs store its `name` and its fields, so neither may change."""

    name: ClassVar[str]

    @abstractmethod
    def __call__(self, source: "Source") -> Encoded: ...

    def exportable(self) -> Exportable:
        raise InputError(f"a model that encodes its input as {self.name} cannot be exported")

    @property
    def column_names(self) -> list[str]:
        """By these a table's header is found below a title."""
        return []

    def with_pretrained(self, folder: str) -> Self:
        """The same encoder, for a pretrained model that has moved."""
        return self

    def stored(self) -> dict[str, Any]:
        return {"kind": self.name, "values": asdict(self)}

    @classmethod
    def restore(cls, values: dict[str, Any]) -> Self:
        return cls(**values)
