"""Why a row is asked about."""

from typing import Any, NamedTuple, Self

# The record and label_next.csv hold these words.
RANDOM = "random"  # It was drawn at random, to measure the model.
DOUBTFUL = "doubtful"  # The model wavers between classes.
UNFAMILIAR = "unfamiliar"  # It is unlike every labeled row.
TYPICAL = "typical"  # There is no model yet, and it stands for many rows.
SOUGHT = "sought"  # It may be of the class that the user seeks.
RARE = "rare"  # It may be of a class that the model seldom predicts.
CONTESTED = "contested"  # A voter and the model disagree on it.
REVIEW = "review"  # The user chose the row.


class Question(NamedTuple):
    reason: str
    chance: float | None = None  # Of being drawn, if it was drawn at random.
    weight: float = 1.0  # The usual chance in that draw, over its own.

    def stored(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        return cls(**{name: stored[name] for name in cls._fields if name in stored})
