"""`dataset=custom`: a user's own images, table or arrays as a data set."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from ssl_graph.data.dataset import UNLABELED, Dataset, Rows
from ssl_graph.data.label_files import LabelFile, names_folders, read_label_file, two_labels
from ssl_graph.data.labels import (
    MAX_CLASSES,
    class_indices,
    find_classes,
    label_key,
    read_minus_one,
)
from ssl_graph.data.sources import Source, read_source
from ssl_graph.data.tables import find_column, listing
from ssl_graph.errors import InputError
from ssl_graph.features.embeddings import Pretrained
from ssl_graph.features.encoders import Encoder, describe_encoder, fit_encoder
from ssl_graph.settings import checked

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CustomDataset(Dataset):
    """A data set that remembers where its rows came from."""

    source: Source = field(kw_only=True)
    readable: np.ndarray = field(kw_only=True)  # Rows of the source,
    examples: Rows = field(kw_only=True)  # and these rows, of whatever split.
    train_rows: np.ndarray = field(kw_only=True)  # The source's row for each of `train`.
    unreadable: dict[str, str] = field(kw_only=True)  # The reason, by id.
    typed: dict[int, str] = field(kw_only=True)  # Labels from label files, by row of the source.
    folders_are_classes: bool = field(kw_only=True)


@checked
def custom(
    path: Path,
    test_path: Path | None = None,
    labels: Path | list[Path] | None = None,
    target_column: str | int | None = None,
    minus_one_is_class: bool | None = None,
    folders_are_classes: bool | None = None,
    image_size: PositiveInt = 32,
    pretrained: Pretrained | None = None,
    earlier_labels: Sequence[Path] = (),
) -> CustomDataset:
    """`earlier_labels` are files from earlier rounds, oldest first. Any newer label prevails."""
    target = None if target_column is None else str(target_column)
    source = read_source(path.expanduser(), target)
    paths = [labels] if isinstance(labels, Path) else labels or []
    files = [read_label_file(file.expanduser(), source, target) for file in paths]
    earlier = [read_label_file(file, source, target, skip_absent=True) for file in earlier_labels]
    own = source.labels
    if isinstance(source.items, list):
        folders_are_classes = _read_folders(source, [*earlier, *files], folders_are_classes)
        own = own if folders_are_classes else [""] * len(own)
        if minus_one_is_class is None and "-1" in own:
            minus_one_is_class = True  # Nobody makes a folder of that name for no class.
    filed = [label for file in (*earlier, *files) for label in file.labels.values()]
    if isinstance(source.items, pd.DataFrame) and target is None:
        _require_no_target(source.items, filed, path)
    # A column's own cells say what its −1 means, whatever labels join it later.
    evidence = own if "-1" in map(label_key, set(own)) else [*filter(None, own), *filed]
    nothing = {""} if read_minus_one(evidence, minus_one_is_class) else {"", "-1"}
    names, typed = _merged(source, own, files, earlier, nothing)

    splits = np.array(source.splits)
    _usable_labels(names, np.flatnonzero(splits == "train"), source)  # Before the slow part.
    encoder = fit_encoder(source.items, image_size, pretrained)
    x, readable, unreadable = encode_source(encoder, source)
    splits = splits[readable]
    classes = find_classes(_usable_labels(names, readable[splits == "train"], source))
    examples = Rows(x, class_indices([names[row] for row in readable], classes))

    held_out = {name: (splits == name) & (examples.y != UNLABELED) for name in ("val", "test")}
    in_train = (splits == "train") | held_out["val"]
    test = examples.take(held_out["test"]) if held_out["test"].any() else None
    if test_path is not None:
        if test is not None:
            raise InputError(f"{path} has a test folder, so leave dataset.test_path out")
        test = _test_rows(read_source(test_path.expanduser(), target), encoder, classes, nothing)
    return CustomDataset(
        examples if in_train.all() else examples.take(in_train),
        test,
        classes,
        validation=np.flatnonzero(held_out["val"][in_train]) if held_out["val"].any() else None,
        inputs=describe_encoder(encoder),
        source=source,
        readable=readable,
        examples=examples,
        train_rows=readable[in_train],
        unreadable=unreadable,
        typed=typed,
        folders_are_classes=bool(folders_are_classes),
    )


def encode_source(
    encoder: Encoder, source: Source
) -> tuple[np.ndarray, np.ndarray, dict[str, str]]:
    """The readable examples, their rows in the source, and why the others are not."""
    x, failures = encoder(source.items)
    unreadable = {source.ids[row]: reason for row, reason in failures.items()}
    if unreadable:
        log.warning(f"Skipped {len(unreadable):,} unreadable image(s):")
        for name, reason in unreadable.items():
            log.warning(f"  {name}: {reason}")
    return x, np.setdiff1d(np.arange(len(source.ids)), list(failures)), unreadable


def _require_no_target(table: pd.DataFrame, filed: list[str], path: Path) -> None:
    """A table can do without a target column only if label files stand in for it."""
    if not filed or find_column(table, ["label"]):
        raise InputError(
            "say which column holds the labels, with --target or dataset.target_column. "
            f"{path} has {listing(table, 50)}"
        )


def _read_folders(source: Source, files: list[LabelFile], setting: bool | None) -> bool:
    """Whether the folders' names are labels."""
    if setting is None:
        setting = names_folders(source, files)
        if any(source.labels) and any(file.labels for file in files):
            log.info(
                f"The folders' names are {'' if setting else 'not '}read as classes. For the "
                f"other reading, add dataset.folders_are_classes={str(not setting).lower()}"
            )
    tops = {
        name.partition("/")[0]: label for name, label in zip(source.ids, source.labels, strict=True)
    }
    if setting and any(top == label for top, label in tops.items()):
        for top in (top for top in tops if top.lower() in ("train", "val", "test")):
            log.warning(f"{top}/ is read as a split. If it is a class, rename it")
    return setting


def _merged(
    source: Source,
    own: list[str],
    files: list[LabelFile],
    earlier: list[LabelFile],
    nothing: set[str],
) -> tuple[list[str], dict[int, str]]:
    """A label for each row, and those that came from files."""
    blank = {label for label in set(own) if label_key(label) in nothing}
    if markers := sorted(label for label in blank if label and not label_key(label)):
        log.info(f"Read {listing(markers)} as unlabeled")
    names = ["" if label in blank else label for label in own]
    typed: dict[int, str] = {}
    spelling = {label_key(label): label for label in dict.fromkeys(own)}  # The data's own stays.
    for file in (*files, *reversed(earlier)):
        for row, label in file.labels.items():
            if label_key(label) in nothing:
                continue
            if not names[row] or label_key(names[row]) == label_key(label):
                names[row] = names[row] or spelling.get(label_key(label), label)
                typed.setdefault(row, label)
            elif file in files:
                raise two_labels(source.ids[row], names[row], label, f"the second in {file.path}")
            else:
                log.info(f"{source.ids[row]}: {names[row]!r} replaces the earlier {label!r}")
    for label in sorted({label for row, label in typed.items() if label != names[row]}):
        log.info(f"Merged {label!r} into the class of the same name")
    return names, typed


def _usable_labels(names: list[str], training: np.ndarray, source: Source) -> list[str]:
    labels = [names[row] for row in training if names[row]]
    count = len(set(map(label_key, set(labels))))
    if count == 0:
        where = "a folder for each class" if isinstance(source.items, list) else "its target column"
        raise InputError(
            f"{source.path} has no labels to train on: give some in {where}, or with --labels"
        )
    if count == 1:
        raise InputError(
            f"every label in {source.path} is {labels[0]!r}, and at least two classes are needed"
        )
    if count > MAX_CLASSES:
        raise InputError(f"{source.path} has {count:,} classes; the limit is {MAX_CLASSES:,}")
    return labels


def _test_rows(source: Source, encoder: Encoder, classes: list[str], nothing: set[str]) -> Rows:
    x, readable, _ = encode_source(encoder, source)
    names = ["" if label_key(source.labels[i]) in nothing else source.labels[i] for i in readable]
    rows = Rows(x, class_indices(names, classes))
    if (rows.y == UNLABELED).all():
        raise InputError(f"the test set {source.path} has no labels. `ssl-graph predict` labels it")
    return rows.take(rows.y != UNLABELED)
