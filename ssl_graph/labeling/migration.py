"""Upgrades what earlier releases stored in a `label` folder. Their files are only read.

There are two earlier formats. The first had no record: its labels are in given_labels.csv, and the
rest in asked.json and classes.json. The second had a record, whose changes have no checksum.
"""

from collections import defaultdict
from contextlib import suppress

from ssl_graph.errors import InputError
from ssl_graph.labeling.handles import row_description
from ssl_graph.labeling.opinions import OWNER_NAME, Team
from ssl_graph.labeling.options import with_kept_classes
from ssl_graph.labeling.order import RowOrder
from ssl_graph.labeling.reasons import Question
from ssl_graph.labeling.record import (
    ALIAS,
    CLASSES,
    DESCRIPTION,
    DOUBT,
    FILE,
    OPINION,
    OPTION,
    QUESTION,
    ROW,
    STEP,
    Record,
    folded,
    line_name,
)
from ssl_graph.reading.labels.checked import cells_of
from ssl_graph.reading.labels.columns import VERSION
from ssl_graph.reading.labels.lines import Line
from ssl_graph.reading.labels.rewritten import WITNESS
from ssl_graph.reading.naming import Naming
from ssl_graph.reading.options import Reading
from ssl_graph.reading.table_files import read_table
from ssl_graph.reading.tables.names import fold
from ssl_graph.runs.formats import read_json
from ssl_graph.runs.journal import LABEL, ROUND, Change, Entry
from ssl_graph.runs.rounds import LabelFolder

# The action of the changes that import a folder. Stored records are known by it: do not reword it.
_IMPORTED = "kept from before the record"
# A kind of entry, by handle: a label that the first format took from a file, and its page changed.
_REPLACED = "replaced"


def open_record(folder: LabelFolder) -> Record:
    """The folder's record in today's format. One that had to be imported is not saved yet."""
    record = Record(folder.record, _upgraded)
    if not record.changes and folder.given_labels.exists():
        _import_folder(folder, record)
    return record


def last_order(folder: LabelFolder, record: Record) -> RowOrder:
    """The last round's order of rows, as far as it is known.

    Without rows.json, the record has some of its checksums, and its questions show its columns.
    """
    order = RowOrder.read(folder.order)
    if order is not None:
        return order
    columns = []
    with suppress(InputError, ValueError):
        header = list(read_table(folder.label_next, ["id", "label"], may_be_empty=True).cells)
        columns = [name.removesuffix(" (data)") for name in header[header.index("reason") + 1 :]]
    checks = [description["check"] for description in record[ROW].values()]
    return RowOrder(columns, ids=[], checks=checks, keys={})


class UnrecordedReading:
    """What a label file said to an earlier release, which left the record no memory of it.

    This cannot be upgraded when the folder is opened, since the file may be handed in much later.
    """

    def __init__(self, record: Record, is_unknown_file: bool) -> None:
        self._record, self._is_unknown_file = record, is_unknown_file
        self._imported: dict[str, str] = {}  # The labels that this file gave, by handle.
        self._by_version: dict[str, dict[str, dict]] = {}

    def recognize(self, lines: list[Line]) -> None:
        """Take the file for the origin of the imported labels if it mostly has those."""
        imports = [change for change in self._record.changes[:3] if change.action == _IMPORTED]
        labels = {handle: entry["label"] for handle, entry in folded(imports)[LABEL].items()}
        matching = sum(labels.get(line.handle) == line.label for line in lines)
        if matching >= max(2, 0.8 * min(len(lines), len(labels))):
            self._imported = labels

    def said(self, line: Line) -> str | None:
        if line.version.isdecimal():  # In the second format, the number of the last change.
            if line.version not in self._by_version:
                then = folded(self._record.changes[: int(line.version)])
                self._by_version[line.version] = then[LABEL]
            return self._by_version[line.version].get(line.handle, {}).get("label")
        earlier = self._record[_REPLACED].get(line.handle), self._imported.get(line.handle)
        if self._is_unknown_file and line.label in earlier:
            return line.label
        return None


# The second format: a record without checksums


def _upgraded(changes: list[Change]) -> list[Change]:
    """The changes with today's entries. The file stays as it is, since it is only added to."""
    owner = _owners_account([change for change in changes if not change.has_checksum])
    return [
        change if change.has_checksum else _upgraded_change(change, owner) for change in changes
    ]


def _owners_account(changes: list[Change]) -> str | None:
    """The name under which the owner's opinions stood, unless an annotator has it too."""
    steps = [entry.value for change in changes for entry in change.entries if entry.kind == STEP]
    by_owner = {step["change"] for step in steps if not step["person"]}
    accounts, annotators = [], set()
    for change in changes:
        if not any(entry.kind == OPINION for entry in change.entries):
            continue
        if change.number in by_owner:
            accounts.append(change.who or "owner")
        else:
            annotators.add(change.who)
    return next((name for name in reversed(accounts) if name not in annotators), None)


def _upgraded_change(change: Change, owner: str | None) -> Change:
    entries = []
    for kind, subject, value in change.entries:
        if kind == OPINION and value:
            value = {OWNER_NAME if who == owner else who: label for who, label in value.items()}
        elif kind == FILE and value and value.get("version"):
            value = _with_a_version_on_each_line(value)
        elif kind == STEP and _sets_more_than_opinions(change):
            value = value | {"is_decision": True}
        entries.append(Entry(kind, subject, value))
    return change._replace(entries=entries)


def _sets_more_than_opinions(change: Change) -> bool:
    """An annotator could set a label outright, and rename or describe a class."""
    with_opinion = {entry.subject for entry in change.entries if entry.kind == OPINION}
    return any(
        kind in (ALIAS, DESCRIPTION) or (kind == LABEL and subject not in with_opinion)
        for kind, subject, _ in change.entries
    )


def _with_a_version_on_each_line(memory: dict) -> dict:
    """given_labels.csv had one version for the whole file."""
    memory = dict(memory)
    version, lines = str(memory.pop("version")), {}
    for name, line in memory["lines"].items():
        has_checksum = " r" in name
        lines[name] = [*line, version] if has_checksum else line
    return memory | {"lines": lines}


def upgrade_disputes(record: Record, team: Team) -> None:
    """Labels that differed at all were a dispute. Now the answers that they share count.

    This needs the data's parser, and so cannot be part of `open_record`.
    """
    if not record.saved or record.changes[record.saved - 1].has_checksum:
        return
    parser, entries = team.parser, []
    for handle, opinions in record[OPINION].items():
        differ = len({parser.key(label) for label in opinions.values()}) > 1
        has_several_answers = any(parser.can_age(label) for label in opinions.values())
        if differ and has_several_answers and handle not in record[LABEL]:
            label = team.agreed(handle, opinions)
            if label:
                entries.append(Entry(LABEL, handle, {"label": label, "own": "", "decided": False}))
    record.add("round", "kept the answers that people agree on", entries)


# The first format: no record


def _import_folder(folder: LabelFolder, record: Record) -> None:
    options = _stored_options(folder)
    entries = [Entry(OPTION, key, value) for key, value in options.items()]
    record.add(folder.config.name, _IMPORTED, entries)

    reading = Reading.of({key: value for key, value in options.items() if key != "path"})
    labels = _label_entries(folder, reading)
    labeled_rows = {handle: value for kind, handle, value in labels if kind == ROW}
    questions = _question_entries(folder, labeled_rows)
    began = Entry(ROUND, "", {"number": 0, "arguments": []})
    record.add(folder.given_labels.name, _IMPORTED, [*questions, *labels, began])

    if folder.classes.exists():
        classes = read_json(folder.classes, ("classes",))["classes"]
        record.add(folder.classes.name, _IMPORTED, [Entry(CLASSES, "", classes)])


def _stored_options(folder: LabelFolder) -> dict:
    """How the data was read. A kill may have left the last config in an earlier round's folder."""
    runs = folder.rounds()
    with_config = next((run for run in runs if run.config.exists()), None)
    keys = {}
    if with_config:
        # As it was stored: the next round trains anew, and so reads the data in today's way.
        keys = read_json(with_config.config, ("config",))["config"].get("dataset", {})
    options = {key: keys.get(key) for key in ("path", *Reading.model_fields)}
    with_result = next((run for run in runs if run.result.exists()), None)
    classes = with_result.read_result()["classes"] if with_result else []
    options["unlabeled"] = with_kept_classes(options["unlabeled"], Naming().keeping(classes))
    return options


def _label_entries(folder: LabelFolder, reading: Reading) -> list[Entry]:
    """The rows and labels of given_labels.csv, and the memory of having read it.

    Lines without a checksum were added by hand, and are left to the next round.
    """
    path = folder.given_labels
    table = read_table(path, ["id", "label"], reading.for_another_file, may_be_empty=True).cells
    ours = ("id", "check", "label", "given", VERSION)
    not_keys = {fold(name) for name in (*ours, WITNESS)}
    keys = {name: cells_of(table, name) for name in table.columns if fold(name) not in not_keys}

    entries: list[Entry] = []
    remembered: dict[str, list[str]] = {}
    lines = zip(*(cells_of(table, column) for column in ours), strict=True)
    for i, (row_id, check, label, own, version) in enumerate(lines):
        name = line_name(row_id, check)
        if not check or not label or name in remembered:
            continue
        handle = str(len(remembered) + 1)
        remembered[name] = [handle, label, version] if version else [handle, label]
        key = {column: cells[i] for column, cells in keys.items()}
        entries.append(Entry(ROW, handle, row_description(row_id, check, key)))
        entries.append(Entry(LABEL, handle, {"label": label, "own": own}))
    return [*entries, Entry(FILE, path.name, {"how": "", "lines": remembered})]


def _question_entries(folder: LabelFolder, labeled_rows: dict[str, dict]) -> list[Entry]:
    """The content of asked.json. It names a row by its checksum, and a copy by its id as well."""
    if not folder.asked.exists():
        return []
    asked = read_json(folder.asked, ("reasons",))
    handles = defaultdict(list)
    for handle, row in labeled_rows.items():
        handles[row["check"]].append(handle)
        handles[f"{row['check']} {row['id']}"].append(handle)

    entries, count = [], len(labeled_rows)
    for kind, section in {QUESTION: "reasons", DOUBT: "doubts", _REPLACED: "replaced"}.items():
        # The names with an id come last, so that what they say of one copy wins.
        for name, value in sorted(asked.get(section, {}).items(), key=lambda item: " " in item[0]):
            if name not in handles:
                count += 1
                handles[name].append(str(count))
                check, _, row_id = name.partition(" ")
                entries.append(Entry(ROW, str(count), row_description(row_id, check, {})))
            stored = Question(value).stored() if kind == QUESTION else value
            entries += [Entry(kind, handle, stored) for handle in handles[name]]
    return entries
