"""Rows made from real ones. A teacher's answers for them show a student where its borders run."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ssl_graph.data.dataset import Part

MOST_NUMBERS = 100  # A table with more columns of numbers is treated as an embedding.
_MOST_SWAPPED, _MOST_NOISE = 0.6, 1.2


def made_rows(
    x: np.ndarray, chances: np.ndarray, count: int, parts: Sequence[Part], seed: int
) -> np.ndarray:
    """Each lies between two rows, which are drawn by `chances`, and has some noise.

    A table's columns are not mixed, since half a category is none. Each comes from one of the two.
    """
    generator, flat = np.random.default_rng(seed), x.reshape(len(x), -1).astype(np.float32)
    first, second = generator.choice(len(x), (2, count), p=chances)

    def up_to(most: float) -> np.ndarray:
        return generator.uniform(0, most, (count, 1)).astype(np.float32)

    made = flat[first]
    made += up_to(0.5) * (flat[second] - made)
    if x.ndim == 2:  # The difference of two images looks like no noise that an image has.
        plus, minus = generator.choice(len(x), (2, count))
        made += up_to(_MOST_NOISE) * (flat[plus] - flat[minus])
    for part in parts:
        span = slice(*part.spans[0])
        if part.kind == "columns" and len(number_columns(flat[:, span])) <= MOST_NUMBERS:
            columns = pd.factorize(pd.Series(part.names or range(span.stop - span.start)))[0]
            is_swapped = generator.random((count, columns.max() + 1)) < up_to(_MOST_SWAPPED)
            made[:, span] = np.where(is_swapped[:, columns], flat[second, span], flat[first, span])
    return made.astype(x.dtype, copy=False).reshape(count, *x.shape[1:])


def number_columns(x: np.ndarray) -> np.ndarray:
    """The indices of those with more than two values, which flags and categories lack."""
    steps = np.diff(np.sort(x, axis=0), axis=0) > 0
    return np.flatnonzero(steps.sum(axis=0) >= 2)
