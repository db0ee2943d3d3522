"""`ssl-graph revert`: take back one person's work, or one change, in a folder."""

import logging
import shlex
from pathlib import Path

from ssl_graph.errors import InputError
from ssl_graph.labeling import reverting
from ssl_graph.labeling.exported import Export
from ssl_graph.labeling.migration import open_record
from ssl_graph.labeling.record import BORN, OPTION, Record
from ssl_graph.reading.options import Reading
from ssl_graph.runs.atomic import write_atomically
from ssl_graph.runs.rounds import LabelFolder
from ssl_graph.tasks.task import task_of

log = logging.getLogger(__name__)


def revert(run: Path, annotator: str | None, change: int | None, is_dry_run: bool) -> None:
    folder = LabelFolder(run)
    if not folder.has_rounds:
        raise InputError(f"{folder.path} is no folder of `ssl-graph label` or `serve`")
    with folder.held():
        record = open_record(folder)
        what = f"change {change}" if annotator is None else f"the work of {annotator}"
        reversal = _reversal(record, annotator, change)
        log.info(f"Rows     {what} concerns {len(reversal.rows):,} row(s)")
        if reversal.kept:
            log.info(f"Kept     {reversal.kept:,} of them have been changed since, and stay so")
        if not reversal.changes(record):
            raise InputError(f"nothing of {what} is left to take back")
        if is_dry_run:
            return
        exported = Export.of(record).content()
        made = record.add("revert", f"reverted {what}", reversal.entries)
        record.save()
        # One with edits is left for the next round to read. Its old lines then undo nothing.
        if folder.given_labels.exists() and folder.given_labels.read_bytes() == exported:
            write_atomically(folder.given_labels, Export.of(record).content())
    again = f"ssl-graph revert {shlex.quote(str(run))} --change {made.number}"
    log.info(f"Reverted as change {made.number}. To bring it back: {again}")
    log.info("Next     Run `ssl-graph label` or `serve` again, to train without it")


def _reversal(record: Record, annotator: str | None, change: int | None) -> reverting.Reversal:
    reading = Reading.of({k: v for k, v in record[OPTION].items() if k in Reading.model_fields})
    parser = task_of(reading).parser_type.of(reading).knowing(record[BORN])
    if annotator is not None:
        if not annotator.strip():
            raise InputError("--annotator takes a name")
        return reverting.of_person(record, annotator, parser)
    if change is None or not 1 <= change <= len(record.changes):
        raise InputError(f"there is no change {change}. `ssl-graph history` lists them")
    return reverting.of_change(record, record.changes[change - 1], parser)
