"""Labels of any type, among which −1 marks an unlabeled row.

A row has one class here. Labels that look like several tags a row are pointed to `TagClassifier`.
"""

import warnings
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ssl_graph.data.dataset import UNLABELED, wrapped_minus_one
from ssl_graph.reading.tags.combinations import tags_warning

_MULTI_LABEL = "y looks multi-label or one-hot: give one class for each row, or use TagClassifier"


def split_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are labeled, and those rows' labels."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None")
    if isinstance(y, list | tuple) and any(
        isinstance(e, list | set) and len(e) != 1 for e in y[:100]
    ):
        raise ValueError(_MULTI_LABEL)
    if getattr(y, "ndim", 1) == 2 and y.shape[1] > 1:
        raise ValueError(f"y should be a 1d array, not of the shape {y.shape}. {_MULTI_LABEL}")
    if isinstance(y, list | tuple) and np.asarray(y).dtype.kind == "U":
        y = np.array(y, dtype=object)  # NumPy would turn −1 into a string.
    y = column_or_1d(y, warn=True)
    if y.dtype == object and any(not isinstance(label, str) for label in y):
        _refuse_missing(y)
    else:
        assert_all_finite(y, input_name="y")
    is_labeled = np.asarray(y != UNLABELED)
    labels = y[is_labeled]
    if y.dtype == object:
        n_strings = sum(isinstance(label, str) for label in labels)
        if 0 < n_strings < len(labels):
            raise ValueError("y mixes strings and numbers other than -1")
        labels = labels if n_strings else np.array(labels.tolist())
    if labels.dtype.kind in "OUS" and np.isin(labels.astype(str), ["-1", "-1.0"]).any():
        raise ValueError(
            'y holds the string "-1", which would be a class. '
            "Mark unlabeled rows with the number -1, in an array of dtype object."
        )
    _require_classes(np.unique(labels))
    return is_labeled, labels


def _require_classes(classes: np.ndarray) -> None:
    if classes.dtype.kind == "f":
        check_classification_targets(classes.repeat(2))
    elif (
        classes.dtype.kind == "u"
        and wrapped_minus_one(classes.tolist()) == np.iinfo(classes.dtype).max
    ):
        raise ValueError(
            f"y holds {classes[-1]}, which is what -1 wraps to in {classes.dtype}. "
            "Use a signed type, with -1 for an unlabeled row"
        )
    elif classes.dtype.kind in "OU":
        if not all(name.strip() for name in classes):
            raise ValueError(
                'y holds the empty string "", which would be a class. '
                "Mark unlabeled rows with the number -1, in an array of dtype object."
            )
        if warning := tags_warning(classes.tolist()):
            warnings.warn(
                warning.replace("add --tags", "use TagClassifier"), UserWarning, stacklevel=4
            )


def _refuse_missing(y: np.ndarray) -> None:
    for label in y:
        if isinstance(label, list | tuple | set | frozenset | np.ndarray):
            raise ValueError(_MULTI_LABEL)
        if not isinstance(label, str | int | float | np.number | np.bool_) or label != label:
            raise ValueError(f"y holds {label!r}: mark unlabeled rows with -1, not NaN or None")


def require_two_classes(classes: np.ndarray) -> None:
    if len(classes) == 0:
        raise ValueError("y has no labeled row: every label is -1")
    if len(classes) == 1:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}, and needs at least two "
            "(-1 marks an unlabeled row and is no class)"
        )


def class_indices(is_labeled: np.ndarray, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each row's position in the sorted `classes`, or `UNLABELED`."""
    if unknown := set(np.unique(labels).tolist()) - set(classes.tolist()):
        raise ValueError(f"y holds labels that are not in classes: {sorted(unknown)}")
    indices = np.full(len(is_labeled), UNLABELED, dtype=np.int64)
    if len(labels):
        indices[is_labeled] = np.searchsorted(classes, labels)
    return indices
