"""From any label file to changes: its lines, less what it said last time."""

from dataclasses import replace
from typing import NamedTuple

from ssl_graph.labeling.finding import RowFinder
from ssl_graph.labeling.memory import FileMemory
from ssl_graph.reading.labels.lines import LabelFile, Line
from ssl_graph.reading.labels.merging import require_agreement
from ssl_graph.runs.journal import Entry


class FileChanges(NamedTuple):
    news: list[Line]  # One without a label takes its row's label back.
    unchanged: list[Line]
    entries: list[Entry]  # For the record, to remember this reading by.


def changes_in(file: LabelFile, who: str, lines: list[Line], rows: RowFinder) -> FileChanges:
    """`lines` are those of one person, or those that name nobody."""
    source, is_label = rows.source, rows.parser.key
    memory = FileMemory(file, who, rows.record, rows.folder)
    lines = rows.find(file, lines, memory)
    memory.recognize(lines)
    labeled = [line for line in lines if is_label(line.label)]
    require_agreement(source, [replace(file, lines=labeled)], [""] * len(source.ids), rows.parser)

    news = [line for line in labeled if line.label != memory.said(line)]
    unchanged = [line for line in labeled if line.label == memory.said(line)]
    replace(file, lines=[line for line in news if line.is_changed]).require_rows(source)

    # A missing line removes nothing. An emptied cell does, where the file had a label.
    has_label, emptied = {line.handle for line in labeled}, []
    for line in lines:
        said = memory.said(line)
        if said is None:  # given_labels.csv has no line without a label.
            had_label = bool(line.version) or file.path == rows.folder.given_labels
        else:
            had_label = said != line.label and bool(is_label(said))
        if had_label and line.handle not in has_label:
            emptied.append(line)
    news += [line._replace(label="") for line in emptied]
    return FileChanges(news, unchanged, memory.entries(labeled + emptied))
