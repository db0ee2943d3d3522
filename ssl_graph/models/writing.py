"""`ssl-graph predict`: predictions as a table, and files sorted into a folder for each class."""

import csv
import logging
import os
import re
import shutil
from filecmp import cmp
from pathlib import Path

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError
from ssl_graph.inputs.source import Source
from ssl_graph.models.drift import Tally
from ssl_graph.models.pipeline import Pipeline
from ssl_graph.reading.labels.checked import shown_name
from ssl_graph.reading.options import Reading
from ssl_graph.reading.originals import added_columns
from ssl_graph.reading.table_files import read_table
from ssl_graph.reading.table_writers import table_bytes
from ssl_graph.reading.tables.names import PREDICTED_COLUMNS
from ssl_graph.reading.tables.safe_csv import spreadsheet_csv
from ssl_graph.runs.atomic import write_atomically, writing_atomically
from ssl_graph.runs.log import quietly

PROBABILITY = "probability of "

log = logging.getLogger(__name__)


def write_predictions(
    pipeline: Pipeline,
    data: Path | Source,
    reading: Reading,
    out: Path | None,
    with_probabilities: bool = False,
    write: Path | None = None,
) -> tuple[Tally, pd.DataFrame]:
    """A chunk at a time. It also returns the id and the label of each row that is a file.

    `write` is for the whole table with these columns added.
    """
    tally, key, placed, added = Tally(), None, [], []
    parser = pipeline.task.parser_type()
    with writing_atomically(out) if out else Path(os.devnull).open("wb") as file:
        for source, readable, predictions in pipeline.predicted(data, reading):
            table = predictions.table([source.ids[row] for row in readable])
            if files := getattr(source, "files", None):
                # A file goes into the folder of each class that it gets.
                folders = [parser.given_in(label) or [label] for label in map(str, table["label"])]
                own = table[["id"]].assign(label=folders, file=[files[row] for row in readable])
                placed.append(own.explode("label"))
            if not tally.rows:  # The first chunk decides for all.
                key = source.key_column(reading.id_column)
                original = source.original() if write else None
            if key:
                table[shown_name(key)] = source.cells(readable.tolist())[key].to_numpy()
            if with_probabilities:
                p = predictions.probabilities.astype(np.float64).round(4)
                names = [PROBABILITY + name for name in pipeline.classes]
                table = table.join(pd.DataFrame(p, columns=names))
            if write:
                ours = table.drop(columns=[shown_name(key)] if key else [])
                added.append(ours.set_index(ours.pop("id").astype(int) - 1))
            file.write(spreadsheet_csv(table, continued=tally.rows > 0))
            tally += predictions.tally(pipeline.usual)
    if write and original:
        content = table_bytes(original.joined(pd.concat(added)), write.suffix)
        write.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(write, content)
    return tally, pd.concat(placed, ignore_index=True) if placed else pd.DataFrame({"file": []})


def holds_predictions(path: Path) -> bool:
    """Whether the file is empty or an earlier output, with no row that is marked as given."""
    lines = path.read_text("utf-8-sig", errors="replace").strip().splitlines()
    if not lines:
        return True
    header, *rows = csv.reader(line[:100_000] for line in lines)
    end = header.index("source") + 1 if "source" in header else 0
    keys = [name for name in header[end:] if not name.startswith(("familiarity", PROBABILITY))]
    is_ours = header[:1] == ["id"] and header[1:end] in PREDICTED_COLUMNS and len(keys) <= 1
    sources = (source for row in rows for source in row[end - 1 : end])
    return is_ours and not any(source.lower() == "given" for source in sources)


def holds_predicted_table(path: Path) -> bool:
    """The same for --write. A column after ours is the user's own work."""
    try:
        with quietly():
            cells = read_table(path).cells
    except InputError:
        return not path.stat().st_size
    added = added_columns(cells)
    is_ours = bool(added) and added[-1] == cells.columns[-1]
    return is_ours and not (cells[added] == "given").any(axis=None)


def sort_files(table: pd.DataFrame, out: Path, data: Path, link: bool) -> None:
    """Nothing is replaced or moved. Files of one name are told apart by their folders."""
    files = table["file"].tolist()
    if not files:
        raise InputError(f"only files can be sorted into folders, and {data} holds rows")
    if out.resolve().is_relative_to(data.resolve()):
        raise InputError(
            f"{out} lies within {data}, where it would be read next time: choose another"
        )
    folders: dict[str, str] = {}
    for name in sorted(set(table["label"])):
        safe = re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.|[. ]$', "_", name)[:80]
        while safe.casefold() in map(str.casefold, folders.values()):
            safe += "_"
        folders[name] = safe
    names = pd.Series([file.name for file in files])
    is_repeated = table["id"].groupby(names.str.casefold()).transform("nunique") > 1
    names = names.mask(is_repeated, table["id"].str.replace("/", "_"))
    targets = [
        out / folders[label] / name for label, name in zip(table["label"], names, strict=True)
    ]
    if len(set(targets)) < len(targets):
        raise InputError(f"two files of {data} would get one name in {out}: rename one")
    pairs = list(zip(files, targets, strict=True))
    for file, target in pairs:
        is_there = target.is_file() and cmp(file, target, shallow=False)
        if os.path.lexists(target) and not is_there:
            raise InputError(f"{target} exists, with other content: choose another folder")
    for file, target in (pair for pair in pairs if not pair[1].exists()):
        target.parent.mkdir(parents=True, exist_ok=True)
        if link:
            target.symlink_to(file.absolute())
        else:
            shutil.copy2(file, target)
    log.info(f"{'Linked' if link else 'Copied'} {len(files):,} file(s) into {out}")
