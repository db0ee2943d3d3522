"""One label for each row, from a source's own folders or column and from label files."""

import logging
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ssl_graph.errors import InputError
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.classes import label_text, read_minus_one
from ssl_graph.reading.labels.lines import LabelFile
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.naming import KEEP, NO_CLASS, SKIP, spelling_key
from ssl_graph.reading.tables.names import find_column, fold, listing

LabelFiles = Sequence[LabelFile]
_LABEL_NAMES = ("label", "labels", "class", "target")
_MOST_LISTED = 100

log = logging.getLogger(__name__)


class SourceLabels(NamedTuple):
    """What a source's labels mean, which can depend on the label files beside it."""

    own: list[str]  # The data's own label for each row, or "".
    parser: LabelParser  # With −1 as a mark and "skip" as a class, if they are.
    folders_are_classes: bool
    opinions: Mapping[int, Mapping[str, str]]  # Each annotator's label, where the data names them.


class Claim(NamedTuple):
    row: int
    label: str
    where: object  # For a message.


def source_labels(
    source: Catalog, files: LabelFiles, parser: LabelParser, recorded: Collection[str] | None = None
) -> SourceLabels:
    """`recorded` are the labels of earlier rounds, if there were any rounds."""
    own, is_first = source.labels, recorded is None
    filed = [*(recorded or ()), *(line.label for file in files for line in file.lines)]
    minus_one_is_class, folders_are_classes = source.reading.minus_one_is_class, False
    if source.has_folders:
        folders_are_classes = _read_folders(source, filed, files, parser)
        own = own if folders_are_classes else [""] * len(own)
        if minus_one_is_class is None and "-1" in own:
            minus_one_is_class = True  # Nobody makes a folder of that name for no class.
    if minus_one_is_class is None and "-1" in map(spelling_key, set(recorded or ())):
        minus_one_is_class = True  # Or a new class could take those labels away.
    if source.target is None:
        _require_no_target(source, files, recorded, parser)
    # A column's own cells say what its −1 means, whatever labels join it later.
    evidence = own if "-1" in map(parser.key, set(own)) else [*filter(None, own), *filed]
    if not read_minus_one(evidence, parser, minus_one_is_class):
        parser = parser.with_mark("-1")

    # Before any question was asked, these words can only be classes.
    first = (line.label for file in files if file.column and is_first for line in file.lines)
    words = {*own, *first} if source.reading.does("answer_words") else {SKIP, NO_CLASS}
    parser = parser.keeping(filter(parser.answer, words))
    blank = {label for label in set(own) if not parser.key(label)}
    if markers := sorted(m for m in blank if spelling_key(m) not in ("", "-1", "unlabeled")):
        keep = shlex.quote(KEEP + markers[0])
        log.info(f"Read {listing(markers)} as unlabeled. To keep a class, add --unlabeled {keep}")
    own = ["" if label in blank else label for label in own]
    return SourceLabels(own, parser.knowing([*own, *filed]), folders_are_classes, source.opinions)


def merge_labels(
    source: Catalog, files: LabelFiles, parser: LabelParser
) -> tuple[list[str], LabelParser]:
    """A class for each row, or "", from data and files that must agree."""
    for file in files:
        file.require_rows(source)
    own, parser = source_labels(source, files, parser)[:2]
    label_key, names = cache(parser.key), list(own)
    spelling = {label_key(label): label for label in dict.fromkeys(own)}  # The data's own stays.
    claims = require_agreement(source, files, own, parser)
    for row, label, _ in reversed(claims):
        label = parser.overlaid(names[row], label)
        names[row] = "" if parser.answer(label) else spelling.get(label_key(label), label)
    spellings = {(label, names[row]) for row, label, _ in claims if names[row]}
    tell_of_spellings(pair for pair in spellings if parser.names_in(pair[0]) == [pair[0]])
    tell_of_answers(dict(claim[:2] for claim in claims).values(), parser)
    return names, parser


def require_agreement(
    source: Catalog, files: LabelFiles, own: Sequence[str], parser: LabelParser
) -> list[Claim]:
    """The files' labels. One may differ from the data's `own` only if it was typed against that."""
    label_key, claims, contradicted = cache(parser.key), [], []
    for file in files:
        for _, _, row, label, given, *_ in file.lines:
            if row is not None and label_key(label):
                claims.append(Claim(row, label, file.path))
                if own[row] and label_key(given) != label_key(own[row]):
                    contradicted.append(Claim(row, own[row], source.path))
    first, disputes, agree = dict[int, Claim](), dict[int, Claim](), cache(parser.agree)
    for claim in (*contradicted, *claims):
        if not agree(first.setdefault(claim.row, claim).label, claim.label):
            disputes.setdefault(claim.row, claim)
    if disputes:
        raise _two_labels([(first[row], disputes[row]) for row in sorted(disputes)], source)
    return claims


def tell_of_spellings(pairs: Iterable[tuple[str, str]]) -> None:
    """`pairs` are labels as typed, and their classes."""
    for label, name in sorted({pair for pair in pairs if pair[0] != pair[1]}):
        log.info(f"Merged {label!r} into the class {name!r}. See dataset.match_case")


def tell_of_answers(labels: Iterable[str], parser: LabelParser) -> None:
    for answer, count in sorted(Counter(filter(None, map(cache(parser.answer), labels))).items()):
        keep = shlex.quote(KEEP + answer)
        log.info(f"Set aside {count:,} row(s) as {answer!r}. For a class, add --unlabeled {keep}")


def _two_labels(disputes: list[tuple[Claim, Claim]], source: Catalog) -> InputError:
    shown = disputes[:_MOST_LISTED]
    names = row_names([one.row for one, _ in shown], source)
    labels = [f"{one.label!r} and {other.label!r}" for one, other in shown]
    places = dict.fromkeys(str(claim.where) for pair in disputes for claim in pair)
    problem = f"{names[0]} is given two labels, {labels[0]}"
    if others := [f"{name} ({pair})" for name, pair in zip(names[1:], labels[1:], strict=True)]:
        others += ["…"] * (len(disputes) > len(shown))
        problem += f", and so are {len(disputes) - 1:,} more: {', '.join(others)}"
    return InputError(f"{problem}. See {' and '.join(places)}")


def row_names(rows: list[int], source: Catalog) -> list[str]:
    """As the user knows them."""
    if (key := source.key_column(source.reading.id_column)) is not None:
        return [f"{key} {value}" for value in label_text(source.cells(rows)[key])]
    return [f"row {name}" if name.isdigit() else name for name in (source.ids[r] for r in rows)]


def _require_no_target(
    source: Catalog, files: LabelFiles, recorded: Collection[str] | None, parser: LabelParser
) -> None:
    """A table can do without a target column only if label files stand in for it."""
    table, target = source.cells([]), source.reading.target_column
    if target is None:
        is_alone = not files and recorded is None
        if source.has_columns and (is_alone or find_column(table, ["label"])):
            _refuse_if_labels_may_be_there(source, parser)
        return
    columns = [file.column or target for file in files if file.lines]
    if recorded or fold(target) in map(fold, columns):
        return
    if source.has_columns:
        raise InputError(f"{source.path} has no column {target!r}, only {listing(table, 50)}")
    raise InputError(
        f"only a table has a target column such as {target!r}: {source.path} is none, and no "
        "file of --labels has it"
    )


def _refuse_if_labels_may_be_there(source: Catalog, parser: LabelParser) -> None:
    """They may be if a column is named as labels are, or is mostly empty as theirs would be."""
    cells = source.cells(range(len(source.ids)))
    sample = cells.iloc[:: 1 + len(cells) // 1000].astype("string").fillna("")
    is_named_so = find_column(cells, [*_LABEL_NAMES, *parser.column_names])
    advice = parser.advice_on_target(cells)
    if is_named_so or advice or ((sample == "").mean() > 0.5).any():
        problem = "say which column holds the labels, with --target or dataset.target_column"
        sentences = problem, f"{source.path} has {listing(cells, 50)}", advice
        raise InputError(". ".join(filter(None, sentences)))


def _read_folders(
    source: Catalog, filed: list[str], files: LabelFiles, parser: LabelParser
) -> bool:
    """Whether the folders' names are labels: they are if the files' classes mostly have them."""
    if (setting := source.reading.folders_are_classes) is None:
        labels = {*filed, *(label for file in files for label in file.suggestions)}
        words = {parser.key(name) for label in labels for name in parser.names_in(label)}
        words -= {"", "-1"}
        setting = 2 * len(words & set(map(parser.key, set(source.labels)))) >= len(words)
        if any(source.labels) and filed:
            log.info(
                f"The folders' names are {'' if setting else 'not '}read as classes. For the "
                f"other reading, add dataset.folders_are_classes={str(not setting).lower()}"
            )
    return setting
