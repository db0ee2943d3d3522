"""The learners of names and of votes, ready for any number of labelings."""

from typing import Any, Self

import numpy as np
from scipy.special import bdtr

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.data.votes import Votes
from ssl_graph.estimators.auto.members import Member
from ssl_graph.estimators.auto.views import views_of
from ssl_graph.estimators.base import Context
from ssl_graph.estimators.folds import MAX_UNLABELED, pool_of
from ssl_graph.estimators.voted.names import NameLearners
from ssl_graph.estimators.voted.student import Students, Taught

_USEFUL, _LEVEL = 0.2, 0.02  # Of the way from chance to being always right; the test's level.
_FILLED = 0.5  # Of a class's due share of the votes.


class VoterLearners:
    """They learn on a pool of the rows. An `earlier` one of the same pool lends its work."""

    def __init__(
        self, x: Any, y: np.ndarray, context: Context, votes: Votes, earlier: Self | None
    ) -> None:
        voted = np.flatnonzero((votes.cast != UNLABELED).any(axis=1))
        voted = np.random.default_rng(context.seed).permutation(voted)[:MAX_UNLABELED]
        self.pool: np.ndarray = np.union1d(pool_of(y, context.seed), voted)
        self.votes: Votes = votes.of_rows(self.pool)
        self._is_answered = y[self.pool] != UNLABELED
        self.taught: dict[bytes, Taught] = {}  # By the voters that are left out.
        self.names: NameLearners | None = None
        flat = x[self.pool].reshape(len(self.pool), -1).astype(np.float32, copy=False)
        if earlier and np.array_equal(earlier.pool, self.pool):
            self.students: Students = earlier.students
            self.names = earlier.names
            is_same = np.array_equal(earlier.votes.cast, self.votes.cast)
            if context.is_quick and is_same and earlier.votes.classes == votes.classes:
                self.taught |= earlier.taught
        else:
            views = views_of(flat, context.parts, context.shape, context.seed)
            self.students = Students(views[: len(context.parts) or None], context.seed)
        if votes.names is not None and self.names is None:
            self.names = NameLearners(flat, votes.start, votes.names.shape[1])

    def fit(self, y: np.ndarray) -> dict[str, Member]:
        labels, votes, members = y[self.pool], self.votes, dict[str, Member]()
        is_named = False  # Whether there are names that the answers have not refuted.
        if self.names and votes.names is not None:
            nearest = (self.names.x @ votes.names.T).argmax(axis=1, keepdims=True)
            is_out = _refuted(nearest, labels, votes.classes)
            members = _unless(is_out, self.names.fit(votes.names, labels))
            is_named = not is_out.all()
        if votes.cast.size:
            is_out = _refuted(votes.cast, labels, votes.classes)
            if (key := np.r_[is_out, is_named].tobytes()) not in self.taught:
                # A vote on an answered row would flatter the held-out prediction of that answer.
                cast = np.where(self._is_answered[:, None] | is_out, UNLABELED, votes.cast)
                kept = votes._replace(cast=cast)
                self.taught[key] = self.students.teach(self._filled(kept) if is_named else kept)
            members = _unless(is_out, self.students.fit(self.taught[key], labels)) | members
        return members

    def _filled(self, votes: Votes) -> Votes:
        """With the names as one more voter."""
        assert self.names and votes.names is not None
        named = np.where(self._is_answered, UNLABELED, self.names.classes(votes.names))
        return votes._replace(cast=np.c_[votes.cast, _lacking(votes.counts, named)])


def _lacking(counts: np.ndarray, named: np.ndarray) -> np.ndarray:
    """Votes of the names for classes that the voters neglect, on rows without another vote.

    A student who saw one class alone would give it to every row.
    """
    voted = np.bincount(counts.argmax(axis=1), counts.any(axis=1), counts.shape[1])
    sizes = np.bincount(named + 1, minlength=counts.shape[1] + 1)[1:]
    wanted = _FILLED * sizes * voted.max() / max(1, sizes[voted.argmax()]) - voted
    cast = np.full(len(named), UNLABELED, np.int16)
    free = np.random.default_rng(0).permutation(np.flatnonzero(~counts.any(axis=1)))
    for number, count in enumerate(wanted.clip(0).astype(int)):
        cast[free[named[free] == number][:count]] = number
    return cast


def _refuted(cast: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """For each voter, whether the answers show it, or all the rest together, to be near chance."""
    cast, given = cast[labels != UNLABELED], labels[labels != UNLABELED, None]
    right, counts = (cast == given).sum(axis=0), (cast != UNLABELED).sum(axis=0)
    least = _USEFUL + (1 - _USEFUL) / classes
    is_out = bdtr(right, counts, least) < _LEVEL
    return is_out | (bdtr(right[~is_out].sum(), counts[~is_out].sum(), least) < _LEVEL)


def _unless(is_out: np.ndarray, members: dict[str, Member]) -> dict[str, Member]:
    """They keep a trace of their prior, since the blend may have nothing else."""
    factor = 1e-4 if is_out.all() else 1
    return {name: each._replace(prior=factor * each.prior) for name, each in members.items()}
