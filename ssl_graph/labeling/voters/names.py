"""`--classes`: a class's name votes for the rows that mean something like it."""

import logging
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError, refusing
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.inputs.source import Source
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.record import DESCRIPTION, NAMED
from ssl_graph.labeling.voters.voter import Said, table_of, title_of
from ssl_graph.reading.decoding import decode
from ssl_graph.reading.labels.checked import cells_of
from ssl_graph.reading.options import Reading
from ssl_graph.reading.table_files import SUFFIXES, format_of
from ssl_graph.reading.tables.header import NoHeader
from ssl_graph.reading.tables.names import find_column, fold, listing
from ssl_graph.runs.journal import Entry
from ssl_graph.tasks.task import ClassNames

_COLUMNS = ["label", "class", "labels", "classes", "name", "category", "class name", "class_name"]
_COLUMNS += ["tag", "tags", "intent", "topic", "categories"]
_NO_NAME = re.compile(r"# |```|sep=.?$")  # Comments, and what other programs put around a list.
_WORD = re.compile(r"[^\W\d]{2}|[^\W\x00-\x7f]")
_FORMS = "Write one class on each line, or a table with the columns label and description"

log = logging.getLogger(__name__)


def classes_in_words(corpus: Corpus, labels: Labels) -> ClassNames:
    def embed(phrases: list[str]) -> tuple[np.ndarray, slice]:
        key = tuple(phrases)
        if key not in corpus.notes:
            corpus.notes[key] = corpus.encoder.phrases(phrases)
        return corpus.notes[key]

    descriptions = [labels.descriptions.get(name) or _in_words(name) for name in labels.classes]
    return ClassNames(
        names=[_in_words(name) for name in labels.classes],
        descriptions=descriptions,
        has_words=[bool(_WORD.search(text)) for text in descriptions],
        were_listed=bool(labels.voters[NAMED]),
        parts=corpus.encoder.parts,
        embed=embed,
    )


def _in_words(name: str) -> str:
    """card_lost and cardLost both become two words."""
    return re.sub(r"_+|(?<=[a-z])(?=[A-Z][a-z])", " ", name)


def read_classes(given: Any, source: Source, labels: Labels) -> Said:
    pairs, title = _pairs(given, source.reading), title_of(given, "classes")
    if nameless := [description for name, description in pairs if description and not name]:
        raise InputError(f"{title} has no label beside the description {listing(nameless)}")
    pairs = list(dict.fromkeys(pair for pair in pairs if pair[0]))
    counts = Counter(labels.parser.key(name) or name for name, _ in pairs)
    if twice := [name for name, _ in pairs if counts[labels.parser.key(name) or name] > 1]:
        raise InputError(f"{title} names a class more than once: {listing(twice)}")
    if len(pairs) < labels.parser.least_classes:
        raise InputError(f"{title} needs at least two classes. {_FORMS}")
    if fold(pairs[0][0]) in _COLUMNS:
        log.warning(
            f"Warning: {pairs[0][0]!r} is taken for a class. If it heads {title}, remove it"
        )
    described = [Entry(DESCRIPTION, name, " ".join(text.split())) for name, text in pairs if text]
    return Said([name for name, _ in pairs], [Entry(NAMED, "", True), *described])


def _pairs(given: Any, reading: Reading) -> list[tuple[str, str]]:
    """Each name, with its description."""
    if isinstance(given, Mapping):
        return [(str(name).strip(), str(text or "")) for name, text in given.items()]
    if isinstance(given, list | tuple | np.ndarray | pd.Series):
        return [(str(name).strip(), "") for name in given]
    if isinstance(given, Path) and format_of(given) not in {*SUFFIXES} - {".txt"}:
        with refusing(f"cannot read {given}", OSError):
            text = decode(given.read_bytes(), given.name, reading.encoding)
        lines = [line.strip() for line in text.splitlines()]
        lines = [line for line in lines if line and not _NO_NAME.match(line)]
        heads = {*map(fold, re.split("[,;\t|]", lines[0] if lines else ""))}
        if "description" not in heads or len(heads) == 1:
            lines = lines[heads <= {*_COLUMNS[:4]} :]  # The other names may be classes.
            marked = (re.split(r"\t|: |,(?=\S)", line) for line in lines)
            starts = {first for first, *rest in marked if rest}
            if len(starts) == len(lines) > 0:
                raise InputError(f"{given} seems to hold descriptions too. {_FORMS}")
            return [(line, "") for line in lines]
    with suppress(NoHeader):
        table = table_of(given, "classes", _COLUMNS, reading)
        if column := find_column(table, _COLUMNS):
            if len(table.columns) > 1 and not find_column(table, ["description"]):
                raise InputError(f"{title_of(given, 'classes')} has {listing(table)}. {_FORMS}")
            return list(zip(cells_of(table, column), cells_of(table, "description"), strict=True))
    table = table_of(given, "classes", [], reading, header="none")
    if len(table.columns) > 1:
        raise InputError(f"{title_of(given, 'classes')} has no column label. {_FORMS}")
    return [(name, "") for name in cells_of(table, table.columns[0])]
