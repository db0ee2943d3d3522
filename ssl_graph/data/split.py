"""Which training rows keep their labels, and which are set aside for validation."""

import zlib
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ssl_graph.data.dataset import UNLABELED, Dataset, Rows
from ssl_graph.errors import InputError

D = TypeVar("D", bound=Dataset, covariant=True)


@dataclass(frozen=True)
class Split(Generic[D]):
    """Sorted indices into `dataset.train`. The pool is all but validation, labeled rows too."""

    dataset: D
    pool: np.ndarray
    labeled: np.ndarray
    validation: np.ndarray

    def visible_labels(self) -> np.ndarray:
        """A label for each row of `dataset.train`, with all but the labeled rows' hidden."""
        labels = np.full_like(self.dataset.train.y, UNLABELED)
        labels[self.labeled] = self.dataset.train.y[self.labeled]
        return labels

    def held_out(self) -> dict[str, Rows]:
        """The validation and test rows, as far as there are any."""
        validation = self.dataset.train.take(self.validation) if len(self.validation) else None
        parts = {"val": validation, "test": self.dataset.test}
        return {name: rows for name, rows in parts.items() if rows is not None and len(rows.y)}

    def fingerprint(self, examples: int | None = None) -> int:
        """A checksum of all that training sees, to notice data that changed under a run.

        `examples` stands in for the fingerprint of the row store.
        """
        checksum = self.dataset.train.store.fingerprint() if examples is None else examples
        for array in (self.visible_labels(), self.pool):
            checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
        return checksum


def split_dataset(
    dataset: Dataset, labels_per_class: int | None, validation_size: int | None, seed: int
) -> Split:
    """Keep `labels_per_class` labels of each class (None: all), after setting validation aside.

    Both come from opposite ends of one shuffle, so more labels extend the smaller choice and
    leave the validation rows as they were.
    """
    y = dataset.train.y
    # RandomState, unlike Generator, promises the same stream in every NumPy release.
    order = np.random.RandomState(seed).permutation(np.flatnonzero(y != UNLABELED))
    if dataset.validation is not None:
        order = np.r_[order[~np.isin(order, dataset.validation)], dataset.validation]
        validation_size = len(dataset.validation)
    elif validation_size is None:
        validation_size = min(len(order) // 10, 1000)
    if validation_size >= len(order):
        raise InputError(
            f"dataset.validation_size={validation_size} leaves none of the "
            f"{len(order)} labeled training rows to train on"
        )
    candidates, validation = np.split(order, [len(order) - validation_size])

    labeled = []
    for label, name in enumerate(dataset.classes):
        members = candidates[y[candidates] == label]
        if len(members) < (labels_per_class or 1):
            raise InputError(
                f"dataset.labels_per_class={labels_per_class}, but class {name!r} has only "
                f"{len(members)} training rows beside the {validation_size} for validation"
            )
        labeled.append(members[:labels_per_class])
    pool = np.setdiff1d(np.arange(len(y)), validation)
    return Split(dataset, pool, np.sort(np.concatenate(labeled)), np.sort(validation))
