"""One label for each row, from a source's own folders or column and from label files."""

import logging
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ssl_graph.errors import InputError
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.reading.labels.lines import LabelFile
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.naming import KEEP, NO_CLASS, SKIP, spelling_key
from ssl_graph.reading.options import NO_TARGET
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
    """The data or a file says that a row has a label."""

    row: int
    label: str
    where: Path


def source_labels(
    source: Catalog, files: LabelFiles, parser: LabelParser, recorded: Collection[str] | None = None
) -> SourceLabels:
    """Settle what the data's own labels mean: which cells are classes, and which mean no label.

    `recorded` are the labels of earlier rounds, or None if there was no round.
    """
    is_first_round = recorded is None
    filed = [*(recorded or ()), *(line.label for file in files for line in file.lines)]
    own, folders_are_classes = source.labels, False
    if source.has_folders:
        folders_are_classes = _folders_are_classes(source, filed, files, parser)
        if not folders_are_classes:
            own = [""] * len(own)
    if source.target is None:
        _require_no_target(source, files, recorded, parser)
    if not _minus_one_is_class(source, own, filed, recorded or (), parser):
        parser = parser.with_mark("-1")

    # Before any question was asked, answers such as "skip" can only be meant as classes.
    users_files = [file for file in files if file.column and is_first_round]
    first = (line.label for file in users_files for line in file.lines)
    words = {*own, *first} if source.reading.does("answer_words") else {SKIP, NO_CLASS}
    parser = parser.keeping(filter(parser.answer, words))
    own = _without_marks(own, parser)
    return SourceLabels(own, parser.knowing([*own, *filed]), folders_are_classes, source.opinions)


def _minus_one_is_class(
    source: Catalog,
    own: list[str],
    filed: list[str],
    recorded: Collection[str],
    parser: LabelParser,
) -> bool:
    setting = source.reading.minus_one_is_class
    if setting is None and source.has_folders and "-1" in own:
        setting = True  # Nobody makes a folder of that name for no class.
    if setting is None and "-1" in map(spelling_key, set(recorded)):
        setting = True  # Otherwise a new class could take those labels away.
    if "-1" in map(parser.key, set(own)):
        # A column's own cells say what its −1 means, whatever labels join it later.
        return parser.keeps_minus_one(own, setting)
    return parser.keeps_minus_one([*filter(None, own), *filed], setting)


def _without_marks(labels: list[str], parser: LabelParser) -> list[str]:
    """Empty the cells that mean no label, and tell of those, such as NA, that could be a class."""
    marks = {label for label in set(labels) if not parser.key(label)}
    doubtful = sorted(mark for mark in marks if spelling_key(mark) not in ("", "-1", "unlabeled"))
    if doubtful:
        keep = shlex.quote(KEEP + doubtful[0])
        log.info(f"Read {listing(doubtful)} as unlabeled. To keep a class, add --unlabeled {keep}")
    return ["" if label in marks else label for label in labels]


def merge_labels(
    source: Catalog, files: LabelFiles, parser: LabelParser
) -> tuple[list[str], LabelParser]:
    """A class or NO_CLASS for each row, or "", from data and files that must agree."""
    for file in files:
        file.require_rows(source)
    from_data = source_labels(source, files, parser)
    own, parser = from_data.own, from_data.parser
    claims = require_agreement(source, files, own, parser)

    label_key = cache(parser.key)
    own_spellings = {label_key(label): label for label in dict.fromkeys(own)}
    names = list(own)
    for claim in reversed(claims):  # So that a row keeps the spelling of its first claim.
        label = parser.overlaid(names[claim.row], claim.label)
        if answer := parser.answer(label):
            is_learned = answer == NO_CLASS and source.reading.does("no_class")
            names[claim.row] = answer if is_learned else ""
        else:
            names[claim.row] = own_spellings.get(label_key(label), label)

    spelled = {(claim.label, names[claim.row]) for claim in claims if names[claim.row]}
    tell_of_spellings((typed, name) for typed, name in spelled if parser.names_in(typed) == [typed])
    tell_of_answers({claim.row: claim.label for claim in claims}.values(), parser)
    return names, parser


def require_agreement(
    source: Catalog, files: LabelFiles, own: Sequence[str], parser: LabelParser
) -> list[Claim]:
    """Return the files' labels, and refuse two that disagree about a row.

    The data's `own` label counts as one of them, unless the line showed it in its column `given`.
    Whoever typed another label there meant to correct it.
    """
    label_key, agree = cache(parser.key), cache(parser.agree)
    claims, claims_of_data = [], []
    for file in files:
        for line in file.lines:
            row = line.row
            if row is None or not label_key(line.label):
                continue
            claims.append(Claim(row, line.label, file.path))
            if own[row] and label_key(line.given) != label_key(own[row]):
                claims_of_data.append(Claim(row, own[row], source.path))

    firsts: dict[int, Claim] = {}
    disputes: dict[int, tuple[Claim, Claim]] = {}
    for claim in (*claims_of_data, *claims):
        first = firsts.setdefault(claim.row, claim)
        if not agree(first.label, claim.label):
            disputes.setdefault(claim.row, (first, claim))
    if disputes:
        raise _two_labels([disputes[row] for row in sorted(disputes)], source)
    return claims


def tell_of_spellings(pairs: Iterable[tuple[str, str]]) -> None:
    """Log each label that differs from its class. `pairs` have the two in that order."""
    for typed, name in sorted(set(pairs)):
        if typed != name:
            log.info(f"Merged {typed!r} into the class {name!r}. See dataset.match_case")


def tell_of_answers(labels: Iterable[str], parser: LabelParser) -> None:
    """Log how many of the labels are SKIP, unless that is a class."""
    if count := sum(answer == SKIP for answer in map(cache(parser.answer), labels)):
        log.info(
            f"Set aside {count:,} row(s) as {SKIP!r}. For a class, add --unlabeled {KEEP}{SKIP}"
        )


def _two_labels(disputes: list[tuple[Claim, Claim]], source: Catalog) -> InputError:
    shown = disputes[:_MOST_LISTED]
    names = row_names([one.row for one, _ in shown], source)
    labels = [f"{one.label!r} and {other.label!r}" for one, other in shown]
    problem = f"{names[0]} is given two labels, {labels[0]}"
    if len(disputes) > 1:
        others = [f"{name} ({pair})" for name, pair in zip(names[1:], labels[1:], strict=True)]
        if len(disputes) > len(shown):
            others.append("…")
        problem += f", and so are {len(disputes) - 1:,} more: {', '.join(others)}"
    places = dict.fromkeys(str(claim.where) for pair in disputes for claim in pair)
    return InputError(f"{problem}. See {' and '.join(places)}")


def row_names(rows: list[int], source: Catalog) -> list[str]:
    """Name the rows as the user knows them: by the data's key, or else by number or path."""
    key = source.key_column(source.reading.id_column)
    if key is not None:
        return [f"{key} {value}" for value in label_text(source.cells(rows)[key])]
    ids = [source.ids[row] for row in rows]
    return [f"row {name}" if name.isdigit() else name for name in ids]


def _require_no_target(
    source: Catalog, files: LabelFiles, recorded: Collection[str] | None, parser: LabelParser
) -> None:
    """A table can do without a target column only if label files stand in for it."""
    table, target = source.cells([]), source.reading.target_column
    if target == NO_TARGET:
        return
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
    """Ask for --target if a column is named as labels are."""
    cells = source.cells(range(len(source.ids))).drop(columns=list(source.ignored_columns))
    advice = parser.advice_on_target(cells)
    if named := find_column(cells, [*_LABEL_NAMES, *parser.column_names]):
        problem = (
            f"say which column holds the labels, as with --target {shlex.quote(named)}, or give "
            "--target none if there is none"
        )
        sentences = problem, f"{source.path} has {listing(cells, 50)}", advice
        raise InputError(". ".join(filter(None, sentences)))
    if advice:
        log.info(f"Hint     No column is read as labels. {advice}")


def _folders_are_classes(
    source: Catalog, filed: list[str], files: LabelFiles, parser: LabelParser
) -> bool:
    """Unless the user says, they are if at least half of the label files' classes have a folder."""
    if source.reading.folders_are_classes is not None:
        return source.reading.folders_are_classes
    labels = {*filed, *(label for file in files for label in file.suggestions)}
    named = (parser.names_in(label) or parser.values_in(label) for label in labels)
    classes = {parser.key(name) for names in named for name in names} - {"", "-1"}
    folders = {parser.key(name) for name in set(source.labels)}
    are_classes = len(classes & folders) >= len(classes) / 2
    if any(source.labels) and filed:
        log.info(
            f"The folders' names are {'' if are_classes else 'not '}read as classes. For the "
            f"other reading, add dataset.folders_are_classes={str(not are_classes).lower()}"
        )
    return are_classes
