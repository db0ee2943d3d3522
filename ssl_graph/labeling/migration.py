"""What earlier releases stored in a folder, as today's record. Their files are only read."""

from collections import defaultdict
from contextlib import suppress

from ssl_graph.errors import InputError
from ssl_graph.labeling.handles import described
from ssl_graph.labeling.opinions import OWNER_NAME, Team
from ssl_graph.labeling.options import keeping
from ssl_graph.labeling.order import RowOrder
from ssl_graph.labeling.reasons import Question
from ssl_graph.labeling.record import (
    CLASSES,
    DOUBT,
    FILE,
    OPINION,
    OPTION,
    QUESTION,
    REPLACED,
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

_ACTION = "kept from before the record"


def open_record(folder: LabelFolder) -> Record:
    """With a migration among its unsaved changes, if the folder needs one."""
    record = Record(folder.record, _upgraded)
    if not record.changes and folder.given_labels.exists():
        options = _options(folder)
        record.add(folder.config.name, _ACTION, (Entry(OPTION, *o) for o in options.items()))
        reading = Reading.of({key: options[key] for key in options if key != "path"})
        labels = _labels(folder, reading)
        asked = _asked(folder, {handle: row for kind, handle, row in labels if kind == ROW})
        began = Entry(ROUND, "", {"number": 0, "arguments": []})
        record.add(folder.given_labels.name, _ACTION, [*asked, *labels, began])
        if folder.classes.exists():
            classes = read_json(folder.classes, ("classes",))["classes"]
            record.add(folder.classes.name, _ACTION, [Entry(CLASSES, "", classes)])
    return record


def last_order(folder: LabelFolder, record: Record) -> RowOrder:
    """A round that wrote no rows.json is known by its recorded rows, and its questions' columns."""
    if order := RowOrder.read(folder.order):
        return order
    columns = []
    with suppress(InputError, ValueError):
        header = list(read_table(folder.label_next, ["id", "label"], may_be_empty=True).cells)
        columns = [name.removesuffix(" (data)") for name in header[header.index("reason") + 1 :]]
    return RowOrder(columns, [], [row["check"] for row in record[ROW].values()], {})


def judge_questions_apart(record: Record, team: Team) -> None:
    """Labels that differed at all were once a dispute. Now the answers that they share count."""
    if not (record.saved and record.changes[record.saved - 1].is_old):
        return
    entries = []
    for handle, opinions in record[OPINION].items():
        labels = opinions.values()
        differ = len(set(map(team.parser.key, labels))) > 1 and any(
            map(team.parser.can_age, labels)
        )
        if differ and handle not in record[LABEL] and (label := team.agreed(handle, opinions)):
            entries.append(Entry(LABEL, handle, {"label": label, "own": "", "decided": False}))
    record.add("round", "kept the answers that people agree on", entries)


class LabelsBefore:
    """What a file said to an earlier release, which has left the record no memory of it."""

    def __init__(self, record: Record, is_unknown_file: bool) -> None:
        self._record, self._is_unknown_file = record, is_unknown_file
        self._read_then: dict[str, str] = {}
        self._by_version: dict[str, dict[str, dict]] = {}

    def recognize(self, lines: list[Line]) -> None:
        """A file is where the folder's first labels came from if it mostly has those."""
        first = (change for change in self._record.changes[:3] if change.action == _ACTION)
        labels = {handle: entry["label"] for handle, entry in folded(first)[LABEL].items()}
        known = sum(labels.get(line.handle) == line.label for line in lines)
        if known >= max(2, 0.8 * min(len(lines), len(labels))):
            self._read_then = labels

    def of(self, line: Line) -> str | None:
        if line.version.isdecimal():  # Such a version is the number of the record's last change.
            if line.version not in self._by_version:
                then = folded(self._record.changes[: int(line.version)])
                self._by_version[line.version] = then[LABEL]
            return self._by_version[line.version].get(line.handle, {}).get("label")
        earlier = self._record[REPLACED].get(line.handle), self._read_then.get(line.handle)
        return line.label if self._is_unknown_file and line.label in earlier else None


def _upgraded(changes: list[Change]) -> list[Change]:
    """In memory alone, since the record is only ever added to."""
    old = [change for change in changes if change.is_old]
    steps = [entry.value for change in old for entry in change.entries if entry.kind == STEP]
    by_owner = {step["change"] for step in steps if not step["person"]}
    signed = [change for change in old if any(entry.kind == OPINION for entry in change.entries)]
    annotators = {change.who for change in signed if change.number not in by_owner}
    # The owner's opinions stood under their account's name.
    accounts = [change.who or "owner" for change in signed if change.number in by_owner]
    owner = next((name for name in reversed(accounts) if name not in annotators), None)

    def upgraded(entry: Entry) -> Entry:
        kind, _, value = entry
        if kind == OPINION and value:
            value = {OWNER_NAME if who == owner else who: label for who, label in value.items()}
        elif kind == FILE and value and (version := value.get("version")):
            lines = value["lines"].items()
            value = value | {
                "lines": {n: [*each, str(version)] if " r" in n else each for n, each in lines}
            }
            del value["version"]
        return entry._replace(value=value)

    return [c._replace(entries=[*map(upgraded, c.entries)]) if c.is_old else c for c in changes]


def _options(folder: LabelFolder) -> dict:
    """A kill may have left the last config in an earlier round's folder."""
    runs = folder.rounds()
    # As they were stored: the next round trains anew, and so reads the data in today's way.
    configs = (read_json(run.config, ("config",))["config"] for run in runs if run.config.exists())
    keys: dict = next((config.get("dataset", {}) for config in configs), {})
    options = {key: keys.get(key) for key in ("path", *Reading.model_fields)}
    results = [run for run in runs if run.result.exists()]
    classes = results[0].read_result()["classes"] if results else []
    return options | {"unlabeled": keeping(options["unlabeled"], Naming().keeping(classes))}


def _labels(folder: LabelFolder, reading: Reading) -> list[Entry]:
    """Lines without a checksum were added by hand, and are left to the next round."""
    path = folder.given_labels
    table = read_table(path, ["id", "label"], reading.for_another_file, may_be_empty=True).cells
    ours = ("id", "check", "label", "given", VERSION)
    others = (name for name in table.columns if fold(name) not in map(fold, (*ours, WITNESS)))
    keys = {name: cells_of(table, name) for name in others}
    entries, lines = [], dict[str, list[str]]()
    columns = zip(*(cells_of(table, column) for column in ours), strict=True)
    for i, (name, check, label, own, version) in enumerate(columns):
        if check and label and line_name(name, check) not in lines:
            lines[line_name(name, check)] = [handle := str(len(lines) + 1), label]
            lines[line_name(name, check)] += [version] if version else []
            row = described(name, check, {column: cells[i] for column, cells in keys.items()})
            entries += [Entry(ROW, handle, row), Entry(LABEL, handle, {"label": label, "own": own})]
    memory = {"how": "", "lines": lines}
    return [*entries, Entry(FILE, path.name, memory)]


def _asked(folder: LabelFolder, labeled: dict[str, dict]) -> list[Entry]:
    """asked.json names a row by its checksum, which a copy of a labeled row follows with its id."""
    asked = read_json(folder.asked, ("reasons",)) if folder.asked.exists() else {}
    handles, entries = defaultdict[str, list[str]](list), []
    for handle, row in labeled.items():
        for name in (row["check"], f"{row['check']} {row['id']}"):
            handles[name].append(handle)
    count = len(labeled)
    for kind, section in {QUESTION: "reasons", DOUBT: "doubts", REPLACED: "replaced"}.items():
        for name, value in sorted(asked.get(section, {}).items(), key=lambda item: " " in item[0]):
            if name not in handles:
                check, _, row_id = name.partition(" ")
                handles[name].append(str(count := count + 1))
                entries.append(Entry(ROW, str(count), described(row_id, check, {})))
            stored = Question(value).stored() if kind == QUESTION else value
            entries += [Entry(kind, handle, stored) for handle in handles[name]]
    return entries
