"""A source with all its labels, checked and told to the user before anything slow begins."""

import logging
from collections import Counter
from collections.abc import Sequence

from ssl_graph.errors import InputError
from ssl_graph.inputs.source import Source
from ssl_graph.reading.labels.classes import MAX_CLASSES, class_order
from ssl_graph.reading.labels.parser import LabelParser

_SPLITS = {"train": "training", "val": "validation", "test": "the test"}
_OF_FOLDERS = (
    ". Files take their labels from a folder for each class, or from a table of `path,label` in "
    "--labels. Boxes, such as YOLO's, are not read. To start without labels, add "
    "dataset.folders_are_classes=false"
)

log = logging.getLogger(__name__)


def overview(source: Source, training: Sequence[str], parser: LabelParser) -> None:
    """`training` has a class or "" for each training row."""
    spellings, counts = dict[str, str](), Counter[str]()
    for label, count in Counter(filter(None, training)).most_common():
        for name in parser.names_in(label):
            spelled = spellings.setdefault(parser.key(name), name)
            counts[spelled] += count if name in parser.given_in(label) else 0
    if len(counts) > MAX_CLASSES:
        raise InputError(f"{source.path} has {len(counts):,} classes; the limit is {MAX_CLASSES:,}")

    sizes = Counter(source.splits)
    splits = ", ".join(
        f"{sizes[split]:,} for {name}" for split, name in _SPLITS.items() if sizes[split]
    )
    total = f"{source.path} has {len(source.ids):,} rows"
    log.info(f"Rows     {total}: {splits}" if len(sizes) > 1 else f"Rows     {total}")
    labeled = sum(map(bool, training))
    log.info(
        f"Labels   {labeled:,} training rows are labeled, and {len(training) - labeled:,} are not"
    )
    order = sorted(counts, key=lambda name: class_order(parser.key(name)))
    listed = parser.in_summary(training) or ", ".join(f"{n} ({counts[n]:,})" for n in order)
    log.info(f"{parser.nouns.capitalize():8} {listed or 'No row has one yet'}")
    if len(counts) > 1 and labeled == len(training) and not parser.questions(counts):
        log.warning(
            "Warning: no row is unlabeled. If one of these classes means that a row has no label, "
            "name it with --unlabeled (dataset.unlabeled)"
        )


def require_two_classes(training: Sequence[str], source: Source, parser: LabelParser) -> None:
    named = (parser.names_in(label) or parser.values_in(label) for label in sorted(set(training)))
    classes = {parser.key(name): name for names in named for name in names}
    if not classes:
        where = "a folder for each class" if source.has_folders else "its target column (--target)"
        raise InputError(
            f"{source.path} has no labels to train on: give some in {where}, or with --labels"
        )
    if len(classes) < parser.least_classes:
        (name,) = classes.values()
        problem = (
            f"every label in {source.path} is {name!r}, and at least two {parser.nouns} are needed"
        )
        raise InputError(problem + _OF_FOLDERS * source.has_folders)
