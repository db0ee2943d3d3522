"""Which row each line of a label file means."""

import logging
from dataclasses import dataclass, replace

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.labeling.bare_ids import order_of
from ssl_graph.labeling.handles import Handles, columns_entry, described
from ssl_graph.labeling.memory import FileMemory
from ssl_graph.labeling.order import RowOrder, as_it_was
from ssl_graph.labeling.record import ROW, WRITTEN_AS, Record, line_name
from ssl_graph.reading.catalog import Catalog
from ssl_graph.reading.labels.checked import join_ours
from ssl_graph.reading.labels.keys import Join
from ssl_graph.reading.labels.lines import ADDED, LabelFile, Line
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.tables.names import listing
from ssl_graph.runs.journal import LABEL, Entry
from ssl_graph.runs.rounds import LabelFolder

log = logging.getLogger(__name__)


@dataclass
class RowFinder:
    source: Catalog
    parser: LabelParser
    record: Record
    handles: Handles
    folder: LabelFolder

    def find(self, file: LabelFile, lines: list[Line], memory: FileMemory) -> list[Line]:
        """The lines with their handles, and with their rows as the data has them now.

        A line without a label is left out unless the record knows its row.
        """
        if file.is_ours:
            lines = self._by_what_we_wrote(file, lines)
        else:
            lines = self._by_last_reading(file, lines, memory)
        is_labeled = {line.label: bool(self.parser.key(line.label)) for line in lines}
        new = [line for line in lines if not line.handle and is_labeled[line.label]]
        self._require_rows(file, new)
        rows = [line.row for line in new if line.row is not None]
        self.handles.accept_changes(rows)
        self.record.add(str(file.path), "named rows", self.handles.name(rows))

        found = []
        for line in lines:
            handle = line.handle or ("" if line.row is None else self.handles.get(line.row))
            if handle:
                row, is_changed = self.handles.rows.get(handle), handle in self.handles.changed
                found.append(line._replace(handle=handle, row=row, is_changed=is_changed))
        return found

    def _by_what_we_wrote(self, file: LabelFile, lines: list[Line]) -> list[Line]:
        """A line with a checksum is the row that we wrote it for. A bare id is looked up."""
        written_as = self.record[WRITTEN_AS]
        lines = [line._replace(handle=written_as.get(line_name(*line[:2]), "")) for line in lines]
        bare = [i for i, line in enumerate(lines) if line.is_by_number and not line.check]
        if not bare or (file.path == ADDED and not file.landmarks):
            return lines
        # Whoever empties the checksum of a row that has changed vouches for what has its id now.
        changed = {self.record[ROW][h]["id"] for h in self.handles.changed}
        bare = [i for i in bare if not (lines[i].was_written and lines[i].id in changed)]
        if bare:
            ids = [spelling_key(lines[i].id) if self._counts_rows else lines[i].id for i in bare]
            order = order_of(file, ids, self.folder, self.source)
            for i, line in zip(
                bare, self._in_order([lines[i] for i in bare], ids, order), strict=True
            ):
                lines[i] = line
        return lines

    @property
    def _counts_rows(self) -> bool:
        """Then a spreadsheet's 7.0 is the id 7."""
        return self.source.ids[0].isdigit()

    def _in_order(self, lines: list[Line], ids: list[str], order: RowOrder) -> list[Line]:
        """An id that the round did not have is taken as it stands now."""
        table, found = order.lines(ids), []
        join = self._joined(table, order)
        for i, (line, cells) in enumerate(zip(lines, table.to_dict("records"), strict=True)):
            name, check = cells.pop("id"), cells.pop("check")
            row = join.rows[i] if i in join.numbered else join.changed.get(i, join.rows[i])
            handle = self.record[WRITTEN_AS].get(line_name(name, check), "")
            if check and row is None and not handle and self.parser.key(line.label):
                handle = self._name_lost_row(described(name, check, cells), order.columns)
            found.append(line._replace(row=row, handle=handle) if check else line)
        return found

    def _name_lost_row(self, seen: dict, columns: list[str]) -> str:
        """So that its label returns if it does."""
        handle, known = self.handles.new_handle(), columns_entry(columns)
        lost = Entry(ROW, handle, seen | {"columns": known.subject})
        self.record.add(str(self.source.path), "named rows", [known, lost])
        return handle

    def _by_last_reading(
        self, file: LabelFile, lines: list[Line], memory: FileMemory
    ) -> list[Line]:
        """For the user's own files. A row number means what it meant when it was first read."""
        if memory.how != file.how:
            self._refuse_another_join(file)
            return self._first_numbers(file, lines)
        known = [line._replace(handle=memory.handle_of(line)) for line in lines]
        if not any(line.is_by_number for line in lines):
            return [
                old if self._is_about_lost_row(old, memory) else new
                for old, new in zip(known, lines, strict=True)
            ]
        rows = self.handles.rows
        if all(rows.get(line.handle) == line.row for line in known if line.handle):
            return known
        edited = [line for line in known if self._is_edit(line, memory)]
        problem = f"the rows of {self.source.path} have moved since {file.path} was read"
        if not edited:
            log.warning(
                f"Warning: {problem}. Its labels stay with the rows that they were given to"
            )
            return [line for line in known if line.handle]
        said = {(rows[h], label) for h, label in memory.labels().items() if h in rows and label}
        if said <= {(line.row, line.label) for line in lines}:  # It has been numbered anew.
            return lines
        raise InputError(
            f"{problem}, so {listing(line.id for line in edited)} may be old numbers or new "
            "ones. Give those labels in another file, by the rows' present numbers"
        )

    def _is_edit(self, line: Line, memory: FileMemory) -> bool:
        said = memory.said(line) or ""
        return said != line.label and bool(self.parser.key(said) or self.parser.key(line.label))

    def _is_about_lost_row(self, line: Line, memory: FileMemory) -> bool:
        """Whether its row has gone, or has changed without the line's saying anything new."""
        if not line.handle or line.handle in self.handles.rows:
            return False
        return line.row is None or memory.said(line) == line.label

    def _first_numbers(self, file: LabelFile, lines: list[Line]) -> list[Line]:
        """`id` and `label` may be all that is left of one of our files, with that round's ids."""
        last = RowOrder.read(self.folder.order) if file.may_be_cut_from_ours else None
        if last is None:
            return lines
        ids = [spelling_key(line.id) for line in lines]
        pairs = zip(lines, self._joined(last.lines(ids), last).rows, strict=True)
        if moved := [line.id for line, row in pairs if row not in (None, line.row)]:
            raise InputError(
                f"{file.path}: the rows have moved since the last round, so the id(s) "
                f"{listing(moved)} may be old numbers or new ones. For new ones, add --id row. "
                f"For that round's, paste the lines into {self.folder.label_next}"
            )
        return lines

    def _joined(self, table: pd.DataFrame, order: RowOrder) -> Join:
        """Lines of that order's round, with the rows as the data has them now."""
        then = as_it_was(self.source, order.columns, set(order.checks))
        return join_ours(table, then, self.record.path)

    def _require_rows(self, file: LabelFile, lines: list[Line]) -> None:
        """A file in the folder cannot be left out of a round, so there a warning has to do."""
        if file.path in self.folder.label_files():
            if absent := [line.id for line in lines if line.row is None and not line.is_changed]:
                log.warning(
                    f"Warning: {file.path} labels {len(absent)} that {self.source.path} does not "
                    f"have: {listing(absent)}. They stay in the earlier round's folder"
                )
            lines = [line for line in lines if line.is_changed]
        replace(file, lines=lines).require_rows(self.source)

    def _refuse_another_join(self, file: LabelFile) -> None:
        """A file whose ids were once taken for row numbers must not move its labels."""
        labels = self.record[LABEL]
        given = {(row, labels[h]["label"]) for h, row in self.handles.rows.items() if h in labels}
        by_number, by_key = (len(each.items() & given) for each in (file.numbered, file.labels))
        if by_number > max(1, by_key) and by_number >= 0.8 * min(len(given), len(file.labels)):
            raise InputError(
                f"an earlier round read the ids of {file.path} as row numbers, but the table has "
                f"the column {file.key!r} too. Say which is meant, with --id row or --id {file.key}"
            )
