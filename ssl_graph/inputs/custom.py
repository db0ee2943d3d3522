"""`dataset=custom`: a user's own examples and labels as a data set."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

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
from ssl_graph.reading.labels.classes import find_classes
from ssl_graph.reading.labels.files import read_label_file, with_key_of
from ssl_graph.reading.labels.merging import merge_labels
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.names import listing
from ssl_graph.settings import checked
from ssl_graph.tasks.task import task_of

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
    task = task_of(reading)
    parser = task.parser_for(source)
    files = [read_label_file(file.expanduser(), source, parser) for file in paths]
    source = with_key_of(files, source)
    names, parser = merge_labels(source, files, parser)
    training = [name for name, part in zip(names, source.splits, strict=True) if part == "train"]
    parser.require_labels([*filter(None, training)], reading.numbers_are_classes)
    overview(source, training, parser)
    require_two_classes(training, source, parser)
    corpus = Corpus.read(source.with_given(names), test_path, image_size, pretrained, backbone)
    return dataset_of(corpus, np.array(names, object), parser)


class _Labeled(NamedTuple):
    """A corpus's rows, with a label or "" for each."""

    labels: np.ndarray
    rows: Rows
    is_untaught: np.ndarray  # Where the label's class is in no training label.


def dataset_of(
    corpus: Corpus,
    labels: np.ndarray,
    parser: LabelParser,
    aliases: Mapping[str, str] = {},
    is_complete: bool = True,
    further: Sequence[str] = (),
) -> CustomDataset:
    """`labels` has one or "" for each row. `aliases` renames the test set's classes, by their keys.

    Unless the labels are complete, validation and test rows may be of classes that have none yet.
    The `further` classes need no label.
    """
    source, splits, task = corpus.source, corpus.splits, task_of(corpus.source.reading)
    training = [*labels[splits == "train"], *further]
    require_two_classes(training, source, parser)
    classes = find_classes([name for each in training for name in parser.names_in(each)], parser)

    def labeled(part: Corpus, labels: np.ndarray) -> _Labeled:
        y = task.indices(np.where(part.is_readable, labels, "").tolist(), classes, parser)
        is_untaught = (y == len(classes)) & (not task.has_targets)
        if is_complete and is_untaught.any():
            unknown = listing(dict.fromkeys(labels[is_untaught]))
            raise InputError(f"these validation or test classes have no training label: {unknown}")
        return _Labeled(labels, Rows(part.x, np.where(is_untaught, UNLABELED, y)), is_untaught)

    own = tested = labeled(corpus, labels)
    is_validation = (splits == "val") & (own.rows.y != UNLABELED)
    in_train, in_test = (splits == "train") | is_validation, splits == "test"
    if test := corpus.test:
        if (own.rows.y[in_test] != UNLABELED).any():
            raise InputError(f"{source.path} has a test folder, so leave dataset.test_path out")
        now = {label: parser.following(label, aliases) for label in set(test.source.labels)}
        tested = labeled(test, np.array([now[label] for label in test.source.labels], object))
        in_test = test.is_readable
        if (tested.rows.y == UNLABELED).all() and not tested.is_untaught.any():
            where = test.source.path
            raise InputError(f"the test set {where} has no labels. `ssl-graph predict` labels it")
    test_rows = np.flatnonzero(in_test & (tested.rows.y != UNLABELED))
    untaught = np.flatnonzero(in_test & tested.is_untaught)
    test_labels = tested.labels[test_rows]
    is_rounded = any(part.kind != "columns" for part in corpus.encoder.parts)
    return CustomDataset(
        own.rows if in_train.all() else own.rows.subset(in_train),
        tested.rows.subset(test_rows) if len(test_rows) else None,
        classes,
        validation=np.flatnonzero(is_validation[in_train]) if is_validation.any() else None,
        inputs=corpus.stored_encoder,
        origin=corpus.checksum if is_rounded else None,
        parts=corpus.encoder.parts,
        costs=_costs(source.reading.cost or {}, classes, parser, aliases, is_complete),
        task=task.name,
        targets=task.targets(labels[in_train], classes, parser),
        test_targets=task.targets(test_labels, _with_others(classes, test_labels, parser), parser),
        corpus=corpus,
        train_rows=np.flatnonzero(in_train),
        test_rows=test_rows,
        untaught=tested.rows.subset(untaught).x if len(untaught) else None,
    )


def _with_others(classes: list[str], labels: np.ndarray, parser: LabelParser) -> list[str]:
    """The classes, and after them those that only these labels name."""
    named = {parser.key(name): name for label in set(labels) for name in parser.names_in(label)}
    return classes + [named[key] for key in sorted(named.keys() - map(parser.key, classes))]


def _costs(
    stated: Mapping[str, float],
    classes: list[str],
    parser: LabelParser,
    aliases: Mapping[str, str],
    is_complete: bool,
) -> list[float] | None:
    costs = dict.fromkeys(classes, 1.0)
    for name, cost in stated.items():
        if (own := parser.among(classes, aliases.get(parser.key(name), name))) in costs:
            costs[str(own)] = cost
        elif cost != 1:
            problem = (
                f"--cost {name}={cost:g}: no label has that class, only {listing(classes, 20)}"
            )
            if is_complete:
                raise InputError(problem)
            log.warning(f"Warning: {problem}")
    return list(costs.values()) if set(costs.values()) - {1} else None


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
        if not part.is_readable[rows].all():
            name = part.source.ids[rows[~part.is_readable[rows]][0]]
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
