"""What is new in a label file: its lines, less what it said last time.

A file is compared with its own last reading, and not with today's labels. So a file that is handed
in again does not undo a correction that was made elsewhere in the meantime.
"""

from dataclasses import replace
from typing import NamedTuple

from ssl_graph.labeling.finding import RowFinder
from ssl_graph.labeling.memory import FileMemory
from ssl_graph.reading.labels.lines import LabelFile, Line
from ssl_graph.reading.labels.merging import require_agreement
from ssl_graph.runs.journal import Entry


class FileChanges(NamedTuple):
    news: list[Line]  # A line with an empty label removes its row's label, or its opinion.
    unchanged: list[Line]
    entries: list[Entry]  # They make the record remember this reading. They set no label.


def changes_in(file: LabelFile, who: str, lines: list[Line], finder: RowFinder) -> FileChanges:
    """`lines` are the file's lines by the person `who`, or with "" those that name nobody."""
    source, parser = finder.source, finder.parser
    memory = FileMemory(file, who, finder.record, finder.folder)
    lines = finder.find(file, lines, memory)
    memory.recognize(lines)

    # One voice cannot give a row two labels. A cell such as "unlabeled" is no label.
    labeled = [line for line in lines if parser.key(line.label)]
    no_own_labels = [""] * len(source.ids)
    require_agreement(source, [replace(file, lines=labeled)], no_own_labels, parser)

    news = [line for line in labeled if line.label != memory.said(line)]
    unchanged = [line for line in labeled if line.label == memory.said(line)]
    # A new label is refused if its row has other content now than the person saw.
    replace(file, lines=[line for line in news if line.is_changed]).require_rows(source)

    # A missing line removes nothing. An emptied cell does, where the file had a label.
    labeled_handles = {line.handle for line in labeled}
    emptied = [
        line
        for line in lines
        if line.handle not in labeled_handles and memory.had_label(line, parser)
    ]
    news += [line._replace(label="") for line in emptied]
    return FileChanges(news, unchanged, memory.entries(labeled + emptied))
