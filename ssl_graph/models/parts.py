"""Predicting for a folder, part by part, here or on a Dask cluster. A part is done only once."""

import json
import logging
import os
import threading
import zlib
from collections.abc import Iterator
from concurrent.futures import CancelledError
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from ssl_graph.errors import InputError, refusing
from ssl_graph.inputs.folders import Files, files_in
from ssl_graph.inputs.kinds import kind_of
from ssl_graph.inputs.source import Source
from ssl_graph.inputs.tables.source import TableRows
from ssl_graph.models.drift import Tally
from ssl_graph.models.pipeline import Pipeline, load
from ssl_graph.models.writing import holds_predictions, write_predictions
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.names import listing
from ssl_graph.runs.atomic import write_json
from ssl_graph.runs.folder import RunFolder
from ssl_graph.runs.log import collecting_warnings, quietly

_FILES_A_PART = 1000
_LEDGER = "_parts.json"  # Readers of a folder of parts pass over a name that starts with _.
_LOADING = threading.Lock()

log = logging.getLogger(__name__)


class Job(NamedTuple):
    """All that decides a part's predictions, beside its rows."""

    run: Path
    options: dict[str, Any]  # Of `load`.
    reading: Reading
    with_probabilities: bool

    @property
    def version(self) -> str:
        return _stamp([self.run if self.run.is_file() else RunFolder(self.run).result])


def has_parts(data: Path, model: Pipeline) -> bool:
    """Whether it is a folder of tables."""
    return data.is_dir() and bool(model.encoder.column_names) and bool(_tables(data))


def predict_parts(job: Job, model: Pipeline, data: Path, out: Path, cluster: str | None) -> Tally:
    """Write each part that `out` still lacks, and return the tally of their rows."""
    parts = _parts(data, model, job.reading)
    todo = _missing(parts, job, data, out)
    if cluster and todo:
        results = _on_cluster(cluster, job, todo)
    else:
        results = (_predict_part(job, model, part, target) for part, target in todo)
    tally, failed = Tally(), {}
    for target, found in tqdm(results, "Predicting", len(todo), delay=1, disable=None):
        if isinstance(found, Tally):
            tally += found
        else:
            failed[target.relative_to(out).as_posix()] = found
    for left in out.rglob(".*.partial"):  # Of a worker that was killed.
        left.unlink(missing_ok=True)
    written = len(todo) - len(failed)
    summary = f"Wrote {tally.rows:,} prediction(s) in {written:,} part(s) to {out}"
    if len(todo) < len(parts):
        summary += f". {len(parts) - len(todo):,} part(s) were there already"
    log.info(summary)
    if failed:
        raise InputError(
            f"{listing(sorted(failed))} could not be written: {failed[min(failed)]}. Mend that and "
            "repeat the command, which then does only what is missing"
        )
    return tally


def _tables(folder: Path) -> list[Path]:
    """Return the tables, except under names that start with _, where Spark keeps its notes."""
    found = files_in(folder, lambda file: bool(TableRows.reads(file)) and file.suffix != ".txt")
    return [f for f in found if not any(p.startswith("_") for p in f.relative_to(folder).parts)]


def _parts(data: Path, model: Pipeline, reading: Reading) -> dict[str, Path | Source]:
    """Return the parts of a folder, by the name of each one's output file."""
    if has_parts(data, model):
        names = {file: file.relative_to(data).as_posix() for file in _tables(data)}
        stems = {file: name.removesuffix(file.suffix) for file, name in names.items()}
        are_distinct = len(set(stems.values())) == len(stems)
        return {f"{name}.csv": file for file, name in (stems if are_distinct else names).items()}
    whole = kind_of(data).read(data, reading, ()) if data.is_dir() else None
    if not isinstance(whole, Files):
        raise InputError(f"{data} is no folder of tables, images, clips or documents")
    return {f"part-{i:05}.csv": part for i, part in enumerate(whole.divided(_FILES_A_PART))}


def _missing(
    parts: dict[str, Path | Source], job: Job, data: Path, out: Path
) -> list[tuple[Path | Source, Path]]:
    """Return each part that has no output yet, with its output file.

    An output is deleted first if its rows, its model or its options have changed since.
    """
    ledger = out / _LEDGER
    if out.resolve().is_relative_to(data.resolve()):
        raise InputError(f"--out {out} lies within {data}, where it would be read next time")
    if out.exists() and not ledger.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"--out {out} must be a new folder, or one with earlier predictions")
    with refusing(f"{ledger} is corrupt: choose another --out", ValueError, KeyError):
        stored = json.loads(ledger.read_bytes()) if ledger.exists() else {}
        before, origin = (stored["parts"], stored["data"]) if stored else ({}, str(data))
    if origin != str(data):
        raise InputError(f"--out {out} holds the predictions for {origin}: choose another")
    how = f"{job.version} {zlib.crc32(repr((job.reading, job.with_probabilities)).encode())}"
    now = {name: f"{how} {_stamp(getattr(p, 'files', [p]))}" for name, p in parts.items()}
    stale = [out / name for name in before | now if before.get(name) != now.get(name)]
    stale = [f for f in stale if f.exists() and f.resolve().is_relative_to(out.resolve())]
    for file in stale:
        if file.relative_to(out).as_posix() not in before or not holds_predictions(file):
            raise InputError(f"{file} holds more than earlier predictions: move it away")
    for file in stale:
        file.unlink()
    out.mkdir(parents=True, exist_ok=True)
    write_json(ledger, {"data": str(data), "parts": now})
    return [(part, out / name) for name, part in parts.items() if not (out / name).exists()]


def _stamp(files: list[Any]) -> str:
    """Return a checksum of the files' names, sizes and times of change."""
    statuses = [(file, file.stat()) for file in files if file.exists()]
    about = [(str(file), status.st_size, status.st_mtime_ns) for file, status in statuses]
    return f"{zlib.crc32(repr(about).encode()):08x}"


def _on_cluster(address: str, job: Job, todo: list[Any]) -> Iterator[tuple[Path, Tally | str]]:
    if not find_spec("distributed"):
        raise InputError("--cluster needs: pip install 'ssl-graph[cluster]'")
    from distributed import Client, KilledWorker, as_completed

    # Dask logs a lost link's traceback. Its client's logger has a level of its own.
    for name in "distributed", "distributed.client":
        logging.getLogger(name).setLevel(logging.CRITICAL)
    where = {"scheduler_file": address} if Path(address).is_file() else {"address": address}
    with refusing(f"cannot reach a Dask scheduler at {address}", OSError, ValueError):
        client = Client(**where, timeout=15, set_as_default=False)
    with client:
        if not client.nthreads():
            log.info("The scheduler has no worker yet, so this waits for one")
        said = set[str]()
        futures = {
            client.submit(_on_a_worker, job, job.version, part, target, pure=False): target
            for part, target in todo
        }
        for future in as_completed(futures, loop=client.loop):
            try:
                out, found, warnings = future.result()
                for warning in warnings - said:
                    log.warning(warning)
                said |= warnings
                yield out, found
            except KilledWorker:
                yield futures[future], "each worker that tried it died, perhaps for want of memory"
            except CancelledError:
                yield futures[future], f"the Dask scheduler at {address} has gone away"


def _on_a_worker(job: Job, version: str, part: Path | Source, out: Path) -> tuple[Any, ...]:
    """Do one part, and return its warnings too, which nobody would read in the worker's log."""
    try:
        with _LOADING, quietly():
            model = _loaded(job.run, version, *job.options.items())
    except (InputError, OSError) as error:
        return out, f"a worker cannot load the model: {error}", set()
    with collecting_warnings() as warnings:
        return *_predict_part(job, model, part, out), set(warnings)


def _predict_part(
    job: Job, model: Pipeline, part: Path | Source, out: Path
) -> tuple[Path, Tally | str]:
    """Return the output file with its tally, or with the reason why it could not be written."""
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        # A worker that was given up may still be writing this part.
        own = out.with_name(f".{out.name}.{os.urandom(4).hex()}.partial")
        tally, _ = write_predictions(model, part, job.reading, own, job.with_probabilities)
        return own.replace(out), tally
    except (InputError, OSError) as error:
        return out, str(error)


@lru_cache(maxsize=1)
def _loaded(run: Path, version: str, *options: tuple[str, Any]) -> Pipeline:
    return load(run, **dict(options))
