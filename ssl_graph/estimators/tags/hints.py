"""What speaks for a tag beside its labels: its name, and the voters."""

from collections.abc import Sequence

import numpy as np

from ssl_graph.data.dataset import UNLABELED, Part
from ssl_graph.data.votes import Votes
from ssl_graph.features.transforms import Linear, Rectified, Span, Transform, through

_SHARES = {"embedding": 1.0, "wording": 0.5}


class Hints:
    """A name or a voter counts only as far as the known cells bear it out."""

    def __init__(self, x: np.ndarray, parts: Sequence[Part], votes: Votes | None) -> None:
        self._cast = votes.cast if votes else np.zeros((len(x), 0), int)
        self._names: list[Transform] = []
        if votes and votes.names is not None:
            self._names = [_likeness(x, parts, votes.names, votes.start), Rectified()]
            self._likeness = through(self._names, x)

    def prior(self, tags: np.ndarray) -> tuple[list[Transform], np.ndarray]:
        """Return the transforms from a row to its scores by the names, and those of all rows.

        A score is up to a tenth of how far the row's likeness to the name passes half a standard
        deviation.
        """
        if not self._names:
            return [], np.zeros(tags.shape, np.float32)
        is_known = tags != UNLABELED
        likeness, truth = self._likeness[is_known], tags[is_known]
        likeness = likeness - likeness.sum() / max(1, len(likeness))
        slope = (likeness @ truth + 5) / (likeness @ likeness + 50)
        boost = 1 + 7 / (10 + is_known.any(axis=1).sum())  # Without labels, names must do it all.
        weight = np.full(tags.shape[1], slope.clip(0, 0.1) * boost, np.float32)
        return [*self._names, Span(0, np.zeros_like(weight), weight)], self._likeness * weight

    def least(self, tags: np.ndarray) -> np.ndarray:
        """Return each cell's least target, which a vote raises as far as its voter has been right.

        A voter that abstains says nothing against a tag.
        """
        least = np.zeros(tags.shape, np.float32)
        for cast in self._cast.T:
            rows = np.flatnonzero(cast != UNLABELED)
            cells = rows, cast[rows]
            right, wrong = np.sum(tags[cells] == 1), np.sum(tags[cells] == 0)
            least[cells] = least[cells].clip(((right + 3) / (right + wrong + 3)) ** 2)
        return least


def _likeness(x: np.ndarray, parts: Sequence[Part], names: np.ndarray, start: int) -> Linear:
    """Map a row to its standardised cosine of meaning, plus half that of wording, less a half."""
    weights = np.zeros((len(names), x.shape[1]), np.float32)
    spans: dict[str, tuple[int, int]] = {}
    for part in parts:
        if part.kind in _SHARES and start <= part.spans[0][0] < start + names.shape[1]:
            spans.setdefault(part.kind, part.spans[0])
    for kind, (first, last) in spans.items():
        own = names[:, first - start : last - start]
        spread = (x[:, first:last] @ own.T).std(axis=0)
        scale = np.divide(_SHARES[kind], spread, out=np.zeros_like(spread), where=spread > 1e-6)
        weights[:, first:last] = own * scale[:, None]
    return Linear(weights, -weights @ x.mean(axis=0) - np.float32(0.5))
