"""Which row each line of a label file means, even if the data has been sorted or edited since.

The reader has already joined each line to a row of the data as it is now. That is right for a key,
which is a column that names the rows. But a row number may have meant another row when the line was
typed, and a row may have gone. So the record has the last word, in one of two ways:

- A file of *ours*, which a round wrote or the user copied from one, is read by what we wrote.
- A file that the user made is read as it was read last time.
"""

import logging
from dataclasses import dataclass, replace

import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.labeling.bare_ids import order_of
from ssl_graph.labeling.handles import Handles, columns_entry, row_description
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
        """Return the lines with their handles, and with their rows as the data has them now.

        A labeled row that is new to the record gets a handle here. A line whose row has no handle
        even then is left out. A line about a row that has gone keeps its handle, with `row` None.
        """
        if file.is_ours:
            lines = self._by_what_we_wrote(file, lines)
        else:
            lines = self._by_last_reading(file, lines, memory)

        labels = {label for label in {line.label for line in lines} if self.parser.key(label)}
        new = [line for line in lines if not line.handle and line.label in labels]
        self._require_rows(file, new)
        rows = [line.row for line in new if line.row is not None]
        self.handles.accept_changes(rows)
        self.record.add(str(file.path), "named rows", self.handles.name(rows))

        found = []
        for line in lines:
            handle = line.handle
            if not handle and line.row is not None:
                handle = self.handles.get(line.row)
            if handle:
                row, is_changed = self.handles.rows.get(handle), handle in self.handles.changed
                found.append(line._replace(handle=handle, row=row, is_changed=is_changed))
        return found

    def _require_rows(self, file: LabelFile, lines: list[Line]) -> None:
        """Refuse labels for rows that the data lacks, or that have other content now."""
        if file.path in self.folder.label_files():
            # The user cannot leave such a file out of a round, so a lacking row gets a warning.
            absent = [line.id for line in lines if line.row is None and not line.is_changed]
            if absent:
                log.warning(
                    f"Warning: {file.path} labels {len(absent)} that {self.source.path} does not "
                    f"have: {listing(absent)}. They stay in the earlier round's folder"
                )
            lines = [line for line in lines if line.is_changed]
        replace(file, lines=lines).require_rows(self.source)

    def _join_as_then(self, table: pd.DataFrame, order: RowOrder) -> Join:
        """Find today's rows for a table of ids, checksums and keys from the round of `order`."""
        then = as_it_was(self.source, order.columns, set(order.checks))
        return join_ours(table, then, self.record.path)

    # Files of ours

    def _by_what_we_wrote(self, file: LabelFile, lines: list[Line]) -> list[Line]:
        """A line with a checksum means the row that we wrote it for.

        A *bare id* is a row number without a checksum, as in a line that the user has added. It
        means the row that had this number in the round that wrote the file.
        """
        lines = [line._replace(handle=self._written_for(line.id, line.check)) for line in lines]
        if file.path == ADDED and not file.landmarks:  # A program's ids are today's.
            return lines
        bare = [i for i, line in enumerate(lines) if line.is_by_number and not line.check]
        # Whoever empties the checksum of a row that has changed vouches for what has its id now.
        changed_ids = {self.record[ROW][handle]["id"] for handle in self.handles.changed}
        bare = [i for i in bare if not (lines[i].was_written and lines[i].id in changed_ids)]
        if bare:
            found = self._by_order_of_rows(file, [lines[i] for i in bare])
            for i, line in zip(bare, found, strict=True):
                lines[i] = line
        return lines

    def _written_for(self, row_id: str, check: str) -> str:
        """The handle of the row that has had this id and checksum, or ""."""
        return self.record[WRITTEN_AS].get(line_name(row_id, check), "")

    def _by_order_of_rows(self, file: LabelFile, lines: list[Line]) -> list[Line]:
        """Look up each bare id's checksum in its round's order of rows, and find that row now."""
        ids = [line.id for line in lines]
        if self.source.ids[0].isdigit():  # Then a spreadsheet's 7.0 is the id 7.
            ids = [spelling_key(row_id) for row_id in ids]
        order = order_of(file, ids, self.folder, self.source)
        table = order.lines(ids)
        join = self._join_as_then(table, order)

        found = []
        for i, (line, cells) in enumerate(zip(lines, table.to_dict("records"), strict=True)):
            row_id, check = cells.pop("id"), cells.pop("check")  # What is left is the key.
            if not check:  # That round did not have this id, so it is taken as it stands now.
                found.append(line)
                continue
            row = join.rows[i]
            if i in join.changed and i not in join.numbered:  # Its key finds it despite an edit.
                row = join.changed[i]
            handle = self._written_for(row_id, check)
            if row is None and not handle and self.parser.key(line.label):
                handle = self._name_lost_row(row_description(row_id, check, cells), order.columns)
            found.append(line._replace(row=row, handle=handle))
        return found

    def _name_lost_row(self, description: dict, columns: list[str]) -> str:
        """Give a handle to a row that has left the data, so that its label returns if it does."""
        handle, of_columns = self.handles.new_handle(), columns_entry(columns)
        lost = Entry(ROW, handle, description | {"columns": of_columns.subject})
        self.record.add(str(self.source.path), "named rows", [of_columns, lost])
        return handle

    # Files that the user made

    def _by_last_reading(
        self, file: LabelFile, lines: list[Line], memory: FileMemory
    ) -> list[Line]:
        """A key means the row that has it now. A row number means what it meant last time."""
        if memory.how != file.how:  # It is new, or is joined to the rows in another way now.
            self._refuse_another_join(file)
            self._refuse_numbers_of_last_round(file, lines)
            return lines
        remembered = [line._replace(handle=memory.handle_of(line)) for line in lines]
        if any(line.is_by_number for line in lines):
            return self._by_old_or_new_numbers(file, lines, remembered, memory)
        return [
            with_handle if self._is_about_lost_row(with_handle, memory) else line
            for line, with_handle in zip(lines, remembered, strict=True)
        ]

    def _is_about_lost_row(self, line: Line, memory: FileMemory) -> bool:
        """Whether its row has gone, or has changed without the line's saying anything new."""
        if not line.handle or line.handle in self.handles.rows:
            return False
        return line.row is None or memory.said(line) == line.label

    def _by_old_or_new_numbers(
        self, file: LabelFile, lines: list[Line], remembered: list[Line], memory: FileMemory
    ) -> list[Line]:
        """Choose between `lines`, by today's numbers, and `remembered`, with last time's handles.

        If the rows have moved and the file has been edited too, nobody can tell which numbers the
        edits go by. That is refused, unless the whole file has been numbered anew.
        """
        rows = self.handles.rows
        if all(rows.get(line.handle) == line.row for line in remembered if line.handle):
            return remembered
        problem = f"the rows of {self.source.path} have moved since {file.path} was read"
        edited = [line.id for line in remembered if self._is_edit(line, memory)]
        if not edited:
            log.warning(
                f"Warning: {problem}. Its labels stay with the rows that they were given to"
            )
            return [line for line in remembered if line.handle]
        said_then = {
            (rows[handle], label)
            for handle, label in memory.labels().items()
            if handle in rows and label
        }
        is_numbered_anew = said_then <= {(line.row, line.label) for line in lines}
        if is_numbered_anew:
            return lines
        raise InputError(
            f"{problem}, so {listing(edited)} may be old numbers or new "
            "ones. Give those labels in another file, by the rows' present numbers"
        )

    def _is_edit(self, line: Line, memory: FileMemory) -> bool:
        """Whether the line gives, changes or removes a label."""
        said = memory.said(line) or ""
        return said != line.label and bool(self.parser.key(said) or self.parser.key(line.label))

    def _refuse_another_join(self, file: LabelFile) -> None:
        """Refuse to join a file by a key if the recorded labels match its ids as row numbers.

        Its labels would otherwise be given a second time, to other rows.
        """
        labels = self.record[LABEL]
        recorded = {
            (row, labels[handle]["label"])
            for handle, row in self.handles.rows.items()
            if handle in labels
        }
        by_number = len(file.numbered.items() & recorded)
        by_key = len(file.labels.items() & recorded)
        if by_number > max(1, by_key) and by_number >= 0.8 * min(len(recorded), len(file.labels)):
            raise InputError(
                f"an earlier round read the ids of {file.path} as row numbers, but the table has "
                f"the column {file.key!r} too. Say which is meant, with --id row or --id {file.key}"
            )

    def _refuse_numbers_of_last_round(self, file: LabelFile, lines: list[Line]) -> None:
        """Refuse row numbers that meant other rows in the last round, if they may be that round's.

        The columns `id` and `label` may be all that the user has left of a file of ours.
        """
        if not file.may_be_cut_from_ours:
            return
        last = RowOrder.read(self.folder.order)
        if last is None:
            return
        ids = [spelling_key(line.id) for line in lines]
        pairs = zip(lines, self._join_as_then(last.lines(ids), last).rows, strict=True)
        moved = [line.id for line, row in pairs if row not in (None, line.row)]
        if moved:
            raise InputError(
                f"{file.path}: the rows have moved since the last round, so the id(s) "
                f"{listing(moved)} may be old numbers or new ones. For new ones, add --id row. "
                f"For that round's, paste the lines into {self.folder.label_next}"
            )
