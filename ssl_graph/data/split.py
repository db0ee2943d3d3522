"""Which training rows keep their labels, and which are set aside for validation."""

import zlib
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from ssl_graph.data.dataset import UNLABELED, Dataset, Rows
from ssl_graph.data.protocols import beyond_share, long_tail, thinned, with_noise, without_classes
from ssl_graph.errors import InputError
from ssl_graph.settings import SplitSettings

D = TypeVar("D", bound=Dataset, covariant=True)
_PLAIN = SplitSettings()


@dataclass(frozen=True)
class Split(Generic[D]):
    """Sorted indices into `dataset.train`. Batches draw from the pool, labeled rows too."""

    dataset: D
    pool: np.ndarray
    labeled: np.ndarray
    validation: np.ndarray
    labels: np.ndarray  # Of the labeled rows, as training sees them. `dataset` has the true ones.
    open_set: bool = False  # Whether the rows without a label are known to be of no class.
    # The test rows of `split.unlabeled_classes`.
    unknown_test: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    def visible_labels(self) -> np.ndarray:
        """A label for each row of `dataset.train`, with all but the labeled rows' hidden."""
        labels = np.full_like(self.dataset.train.y, UNLABELED)
        labels[self.labeled] = self.labels
        return labels

    def held_out(self) -> dict[str, Rows]:
        """The validation and test rows that have a label, as far as there are any."""
        validation = self.dataset.train.subset(self.validation) if len(self.validation) else None
        test = self.dataset.test
        if test is not None and (test.y == UNLABELED).any():
            test = test.subset(np.flatnonzero(test.y != UNLABELED))
        parts = {"val": validation, "test": test}
        return {name: rows for name, rows in parts.items() if rows is not None and len(rows.y)}

    def truth(self, part: str) -> np.ndarray:
        """The targets of a part of `held_out`, or else its classes."""
        dataset = self.dataset
        if part == "val":
            return (dataset.train.y if dataset.targets is None else dataset.targets)[
                self.validation
            ]
        assert dataset.test is not None
        truth = dataset.test.y if dataset.test_targets is None else dataset.test_targets
        return truth[dataset.test.y != UNLABELED]

    def fingerprint(self, examples: int | None = None) -> int:
        """A checksum of all that training sees, to notice data that changed under a run.

        `examples` stands in for the fingerprint of the row store.
        """
        checksum = self.dataset.train.store.fingerprint() if examples is None else examples
        for array in (self.visible_labels(), self.pool):
            checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
        return checksum


def split_dataset(
    dataset: Dataset,
    labels_per_class: int | list[int] | None,
    validation_size: int | None,
    seed: int,
    protocol: SplitSettings = _PLAIN,
    labeled: np.ndarray | None = None,
) -> Split:
    """Keep the labels of the rows `labeled`, or `labels_per_class` of each class (None: all).

    These and the validation rows come from opposite ends of one shuffle, so more labels extend the
    smaller choice and leave the validation rows as they were.
    """
    _check_protocol(dataset, protocol)
    is_benchmark, whole_test = dataset.is_fully_labeled, dataset.test
    dataset = without_classes(dataset, protocol.unlabeled_classes)
    y = dataset.train.y
    # RandomState, unlike Generator, promises the same stream in every NumPy release.
    order = np.random.RandomState(seed).permutation(np.flatnonzero(y != UNLABELED))
    if dataset.validation is not None:
        validation = np.intersect1d(dataset.validation, order)
    else:
        spare = order if labeled is None else order[~np.isin(order, labeled)]
        if validation_size is None:
            if protocol.keep_labels and not is_benchmark and labeled is None:
                spare = order[~np.isin(order, _chosen(dataset, order, labels_per_class, protocol))]
            validation_size = min(len(order) // 10, 1000, len(spare))
        if validation_size > len(spare) or validation_size >= (
            len(order) or not dataset.needs_labels
        ):
            raise InputError(
                f"dataset.validation_size={validation_size} leaves too few of the "
                f"{len(order)} labeled training rows to train on"
            )
        validation = spare[len(spare) - validation_size :]

    order = order[~np.isin(order, validation)]
    if labeled is None:
        labeled = _chosen(dataset, order, labels_per_class, protocol)
    else:
        _check_given(dataset, labeled, order, protocol)
    dropped = _dropped(dataset, order[~np.isin(order, labeled)], protocol, seed)
    pool = np.setdiff1d(np.arange(len(y)), np.r_[validation, dropped])
    labeled = np.sort(labeled)
    labels = y[labeled]
    if protocol.label_noise:
        labels = with_noise(labels, len(dataset.classes), protocol.label_noise, seed)
    open_set = is_benchmark and bool(protocol.unlabeled_classes)
    unknown_test = np.zeros(0, int)
    if whole_test is not None and dataset.test is not None:
        unknown_test = np.flatnonzero((dataset.test.y == UNLABELED) & (whole_test.y != UNLABELED))
    return Split(dataset, pool, labeled, np.sort(validation), labels, open_set, unknown_test)


def _check_protocol(dataset: Dataset, protocol: SplitSettings) -> None:
    if dataset.targets is not None and (protocol.label_noise or protocol.unlabeled_classes):
        raise InputError(
            "split.label_noise and split.unlabeled_classes need one class for each row"
        )
    if protocol.unknown_share is not None and not protocol.unlabeled_classes:
        raise InputError("split.unknown_share needs split.unlabeled_classes, such as [8,9]")
    is_thinned = protocol.has_long_tail or protocol.unknown_share is not None
    if is_thinned and not dataset.is_fully_labeled:
        raise InputError(
            "the unlabeled rows' classes are unknown, so they cannot be thinned: set "
            "split.unlabeled_imbalance=1, and leave split.unlabeled_per_class and "
            "split.unknown_share out"
        )


def _dropped(
    dataset: Dataset, unlabeled: np.ndarray, protocol: SplitSettings, seed: int
) -> np.ndarray:
    """The rows that the protocol takes out of the pool. `unlabeled` are those of known classes."""
    dropped = thinned(dataset, unlabeled, protocol) if protocol.has_long_tail else unlabeled[:0]
    if protocol.unknown_share is None:
        return dropped
    known = unlabeled[~np.isin(unlabeled, dropped)]
    if not len(known):
        raise InputError("split.unknown_share: no row of a known class is left without a label")
    unknown = np.random.RandomState(seed).permutation(np.flatnonzero(dataset.train.y == UNLABELED))
    return np.r_[dropped, beyond_share(known, unknown, protocol.unknown_share)]


def _chosen(
    dataset: Dataset, order: np.ndarray, per_class: int | list[int] | None, protocol: SplitSettings
) -> np.ndarray:
    """The first rows of each class in `order`."""
    classes = dataset.classes or [""]  # Where labels have no classes, they count as one.
    members = [order[dataset.train.y[order] == label] for label in range(len(classes))]
    if isinstance(per_class, list):
        if len(per_class) != len(members) or protocol.imbalance != 1:
            raise InputError(
                f"dataset.labels_per_class={per_class} needs a number for each of the "
                f"{len(members)} classes, and no split.imbalance"
            )
        counts = per_class
    elif per_class is None and protocol.imbalance == 1:
        counts = [len(rows) for rows in members]
    else:
        counts = long_tail(per_class, protocol.imbalance, [len(rows) for rows in members])
        if per_class and not min(counts):
            raise InputError(
                f"split.imbalance={protocol.imbalance:g} leaves the rarest class no label: "
                f"dataset.labels_per_class={per_class} is the number in the largest class"
            )
    for name, rows, count in zip(classes, members, counts, strict=True):
        if len(rows) < (count or dataset.needs_labels):
            raise InputError(
                f"dataset.labels_per_class={per_class}, but class {name!r} has only "
                f"{len(rows)} training rows beside those for validation"
            )
    return np.concatenate([rows[:count] for rows, count in zip(members, counts, strict=True)])


def _check_given(
    dataset: Dataset, labeled: np.ndarray, usable: np.ndarray, protocol: SplitSettings
) -> None:
    key = f"split.labeled_indices={protocol.labeled_indices}"
    if protocol.imbalance != 1:
        raise InputError(f"{key} chooses the labels, so leave split.imbalance out")
    if len(unusable := np.setdiff1d(labeled, usable)):
        raise InputError(f"{key}: row {unusable[0]} has no label, or is kept for validation")
    if len(absent := np.setdiff1d(np.arange(len(dataset.classes)), dataset.train.y[labeled])):
        raise InputError(f"{key} names no row of the class {dataset.classes[absent[0]]!r}")
