"""From a run's model to a student, with an encoder that gives no row away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ssl_graph.data.dataset import Part
from ssl_graph.errors import InputError
from ssl_graph.estimators.auto.views import View, probes_of, views_of
from ssl_graph.features.maps import Raw
from ssl_graph.features.transforms import Flatten, Transform, apply_transforms
from ssl_graph.inputs.source import Encoder
from ssl_graph.models.fixed import FixedModel, holds_rows
from ssl_graph.models.made_rows import made_rows
from ssl_graph.models.model import Model
from ssl_graph.models.student import Lessons, fit_student
from ssl_graph.tasks.decision import Decision

_MOST_MADE, _MOST_MADE_VALUES = 40_000, 50_000_000
_REAL_SHARE = 0.15  # Of the rows that a student is shown.
_TRIAL_ROWS = 3000
# A student does as well as another if it differs from the teacher at most this much more often.
_FACTOR, _ALLOWANCE = 1.15, 0.003


class Distilled(NamedTuple):
    model: FixedModel
    encoder: Encoder


def as_encoded_by(encoder: Encoder, x: np.ndarray) -> np.ndarray:
    """The run's rows, without the features that a shipped encoder withholds."""
    if not encoder.blank_features:
        return x
    x = x.copy()
    x[:, encoder.blank_features] = 0
    return x


@dataclass
class Distillation:
    """`x` holds the rows to learn from, and `held` others, on which students are compared."""

    teacher: Model
    encoder: Encoder
    decision: Decision
    x: np.ndarray
    held: np.ndarray
    can_store: Callable[[Sequence[Transform]], bool]  # Whether the file has a form for these.

    def best(self) -> Distilled:
        """It has no wording, unless that makes it clearly more like the teacher."""
        encoder = self.encoder.anonymized(self.x)
        if len(encoder.blank_features) == self.x[0].size:
            raise InputError(
                "all that this model reads may be rare or an identifier. Train it on more rows, "
                "with dataset.anonymize=true, or export it as it is with --no-student"
            )
        whole = self._student_for(encoder)
        if not encoder.has_wording or len(encoder.parts) == 1:
            return whole
        plain = self._student_for(encoder.without_wording())
        # Made rows lie near the borders, where few real ones would leave the choice to chance.
        trial = np.r_[self.held, self._made(self.held, _TRIAL_ROWS)]
        theirs = self.teacher.predict_proba(trial)
        with_it, without_it = (
            1 - self.decision.fidelity(each.model.predict_proba(trial), theirs).agreement / 100
            for each in (whole, plain)
        )
        return plain if without_it <= _FACTOR * with_it + _ALLOWANCE else whole

    @cached_property
    def _lessons(self) -> Lessons:
        count = min(_MOST_MADE, 50 * len(self.x), _MOST_MADE_VALUES // self.x[0].size)
        x = np.concatenate([self.x, self._made(self.x, count)])
        of_real_rows = _REAL_SHARE * self._chances(self.x)
        weights = np.r_[of_real_rows, np.full(count, (1 - _REAL_SHARE) / count)]
        return Lessons(x, self.teacher.predict_proba(x), weights)

    def _made(self, x: np.ndarray, count: int) -> np.ndarray:
        parts = self.encoder.parts
        if not parts and x.ndim == 2:
            parts = [Part("columns", "columns", [(0, x.shape[1])])]
        return made_rows(x, self._chances(x), count, parts, seed=0)

    def _chances(self, x: np.ndarray) -> np.ndarray:
        """A rare class is drawn more often than it occurs, or the student would pass over it."""
        chosen = self.decision.chosen(self.teacher.predict_proba(x))
        rarity = (chosen / chosen.sum(axis=0).clip(1)).max(axis=1, initial=1 / len(x))
        return np.sqrt(rarity) / np.sqrt(rarity).sum()

    def _student_for(self, encoder: Encoder) -> Distilled:
        first = self._first_transforms()
        x = apply_transforms(first, as_encoded_by(encoder, self._lessons.x))
        parts = [part for part in encoder.parts if part.kind != "wording" or encoder.has_wording]
        shape = self.teacher.input_shape
        if len(first) > 1 or not isinstance(first[0], Flatten):
            parts, shape = [Part("features", "embedding", [(0, x.shape[1])])], x.shape[1:]
        views = self._views(x[: len(self.x)], parts, shape)
        features, chain = fit_student(views, self._lessons._replace(x=x), self.decision.last_step)
        model = FixedModel(
            [*first, features], chain, self.teacher.classes, self.teacher.input_shape
        )
        return Distilled(replace(model, fitted=self.teacher.fitted), encoder)

    def _first_transforms(self) -> list[Transform]:
        """The teacher's own features, such as an image's gradients, if they may be shipped."""
        if isinstance(self.teacher, FixedModel):
            own = self.teacher.to_features
            if self.can_store(own) and not holds_rows(own):
                return own
        return Raw().fit(self.x, seed=0)

    def _views(self, x: np.ndarray, parts: Sequence[Part], shape: tuple[int, ...]) -> list[View]:
        views = [*views_of(x, parts, shape, seed=0), *probes_of(x, parts)[-1:]]
        return [view for view in views if not view.is_joint and self.can_store(view.transforms)]
