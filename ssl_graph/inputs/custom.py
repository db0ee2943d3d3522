"""`dataset=custom`: a user's own examples and labels as a data set."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import InstanceOf, PositiveInt

from ssl_graph.data.dataset import UNLABELED, Dataset, Preview, Rows
from ssl_graph.data.stores import OnDisk
from ssl_graph.embedding.choice import Backbone, Pretrained
from ssl_graph.errors import InputError
from ssl_graph.inputs.arrays.source import Arrays
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.inputs.kinds import read_source
from ssl_graph.inputs.overview import overview, require_two_classes
from ssl_graph.inputs.source import Source
from ssl_graph.reading.labels.classes import find_classes, indices_by_name, require_classes
from ssl_graph.reading.labels.files import naming_of, read_label_file, with_key_of
from ssl_graph.reading.labels.merging import merge_labels
from ssl_graph.reading.naming import Naming
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.names import listing
from ssl_graph.settings import checked

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class CustomDataset(Dataset):
    """A data set that remembers where its rows came from."""

    corpus: Corpus
    train_rows: np.ndarray  # The corpus's row for each of `train`.
    test_rows: np.ndarray  # Likewise, in the corpus's own `test` if it has one.
    untaught: Any = None  # Test examples of a class that has no training label.

    def preview(self, row: int) -> tuple[str, Preview | None]:
        return self.corpus.preview(int(self.train_rows[row]))

    def _example_checksums(self) -> list[Any]:
        """Of the user's rows as they are, unless they are too many to read for that."""
        if isinstance(self.train.store, OnDisk):
            return super()._example_checksums()
        sources = [each.source for each in (self.corpus, self.corpus.test) if each]
        return [source.checksums(range(len(source.ids))) for source in sources]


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
    source: InstanceOf[Source] | None = None,
    backbone: InstanceOf[Backbone] | None = None,
    **keys: Any,
) -> CustomDataset:
    """`keys` are `Reading`'s. A caller who has already read `path` offers it as `source`."""
    keys |= {"minus_one_is_class": minus_one_is_class, "folders_are_classes": folders_are_classes}
    reading = Reading.of({"target_column": target_column, **keys})
    source = source.read_as(reading) if source else read_source(path.expanduser(), reading)
    paths = [labels] if isinstance(labels, Path) else labels or []
    files = [read_label_file(file.expanduser(), source, naming_of(source)) for file in paths]
    source = with_key_of(files, source)
    names, naming = merge_labels(source, files, naming_of(source))
    training = [name for name, part in zip(names, source.splits, strict=True) if part == "train"]
    if not naming.has_tags:
        require_classes([*filter(None, training)], reading.numbers_are_classes)
    overview(source, training, naming)
    require_two_classes(training, source, naming)
    corpus = Corpus.read(source.with_given(names), test_path, image_size, pretrained, backbone)
    return dataset_of(corpus, np.array(names, object), naming)


def dataset_of(
    corpus: Corpus,
    names: np.ndarray,
    naming: Naming,
    aliases: Mapping[str, str] = {},
    is_complete: bool = True,
    voted: Sequence[str] = (),
) -> CustomDataset:
    """`names` has a class or "" for each row, and `aliases` the test set's classes by their keys.

    Unless the labels are complete, validation and test rows may be of classes that have none yet.
    The `voted` classes need no label.
    """
    source, splits = corpus.source, corpus.splits
    require_two_classes(training := [*names[splits == "train"], *voted], source, naming)
    classes = find_classes([name for each in training for name in naming.names_in(each)], naming)

    def indices(labels: Sequence[str], is_readable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """And where a label is of no such class."""
        found = np.where(is_readable, np.array(labels, object), "").tolist()
        if naming.has_tags:
            is_labeled = np.array([bool(naming.key(label)) for label in found])
            return np.where(is_labeled, 0, UNLABELED), np.zeros(len(found), bool)
        y = indices_by_name(found, classes, naming, None if is_complete else len(classes))
        return np.where(y < len(classes), y, UNLABELED), y == len(classes)

    y, is_untaught = indices(names.tolist(), corpus.is_readable)
    examples = tested = Rows(corpus.x, y)
    test_names = names
    in_train = (splits == "train") | (is_held_out := (splits == "val") & (y != UNLABELED))
    in_test = splits == "test"
    if test := corpus.test:
        if (y[in_test] != UNLABELED).any():
            raise InputError(f"{source.path} has a test folder, so leave dataset.test_path out")
        now = {label: _renamed(label, naming, aliases) for label in set(test.source.labels)}
        test_names = np.array([now[label] for label in test.source.labels], object)
        y, is_untaught = indices(test_names.tolist(), test.is_readable)
        tested, in_test = Rows(test.x, y), test.is_readable
        if (y == UNLABELED).all() and not is_untaught.any():
            where = test.source.path
            raise InputError(f"the test set {where} has no labels. `ssl-graph predict` labels it")
    test_rows, untaught = (np.flatnonzero(in_test & each) for each in (y != UNLABELED, is_untaught))
    is_rounded = any(part.kind != "columns" for part in corpus.encoder.parts)
    return CustomDataset(
        examples if in_train.all() else examples.subset(in_train),
        tested.subset(test_rows) if len(test_rows) else None,
        classes,
        validation=np.flatnonzero(is_held_out[in_train]) if is_held_out.any() else None,
        inputs=corpus.stored_encoder,
        origin=corpus.checksum if is_rounded else None,
        parts=corpus.encoder.parts,
        costs=_costs(source.reading.cost or {}, classes, naming, aliases, is_complete),
        tags=naming.matrix(names[in_train], classes) if naming.has_tags else None,
        test_tags=with_other_tags(test_names[test_rows], classes, naming)
        if naming.has_tags
        else None,
        corpus=corpus,
        train_rows=np.flatnonzero(in_train),
        test_rows=test_rows,
        untaught=tested.subset(untaught).x if len(untaught) else None,
    )


def with_other_tags(labels: np.ndarray, tags: list[str], naming: Naming) -> np.ndarray:
    """Their matrix, with further columns for the tags that only they have."""
    named = {naming.key(name): name for label in set(labels) for name in naming.names_in(label)}
    others = [named[key] for key in sorted(named.keys() - map(naming.key, tags))]
    return naming.matrix(labels, tags + others)


def _renamed(label: str, naming: Naming, aliases: Mapping[str, str]) -> str:
    for name in naming.names_in(label):
        label = naming.renamed(label, name, aliases.get(naming.key(name), name))
    return label


def _costs(
    stated: Mapping[str, float],
    classes: list[str],
    naming: Naming,
    aliases: Mapping[str, str],
    is_complete: bool,
) -> list[float] | None:
    costs = dict.fromkeys(classes, 1.0)
    for name, cost in stated.items():
        if (own := naming.among(classes, aliases.get(naming.key(name), name))) in costs:
            costs[str(own)] = cost
        elif cost != 1:
            problem = (
                f"--cost {name}={cost:g}: no label has that class, only {listing(classes, 20)}"
            )
            if is_complete:
                raise InputError(problem)
            log.warning(f"Warning: {problem}")
    return list(costs.values()) if set(costs.values()) != {1} else None


def embedded(dataset: Dataset, pretrained: Pretrained) -> Dataset:
    """The same data set, with its examples' embeddings in their place."""
    train_rows = test_rows = None
    if isinstance(dataset, CustomDataset):
        train_rows, test_rows, before = dataset.train_rows, dataset.test_rows, dataset.corpus
        source, test = before.source, before.test.source if before.test else None
    else:
        source = Arrays.of(dataset.train.take(np.arange(len(dataset.train.y))).x)
        test = Arrays.of(dataset.test.x[:]) if dataset.test else None
    corpus = Corpus.encoded(source, source.fit_encoder(0, pretrained), test)

    def same_rows(part: Corpus, rows: np.ndarray | None, y: np.ndarray) -> Rows:
        if rows is None:
            return Rows(part.x, y)
        for row in rows[~part.is_readable[rows]]:
            name = part.source.ids[row]
            raise InputError(f"{name} could be read only once of twice: has it just changed?")
        return Rows(part.x if len(rows) == len(part.x) else part.x[rows], y)

    return replace(
        dataset,
        train=same_rows(corpus, train_rows, dataset.train.y),
        test=dataset.test and same_rows(corpus.test or corpus, test_rows, dataset.test.y),
        inputs=corpus.stored_encoder,
        origin=corpus.checksum,
        unembedded=dataset,
        parts=corpus.encoder.parts,
    )
