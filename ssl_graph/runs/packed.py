"""A model as one file: a zip archive of the part of a run's folder that predicting needs."""

import atexit
import io
import shutil
import tempfile
import zipfile
from functools import cache
from pathlib import Path

from ssl_graph.errors import InputError, refusing
from ssl_graph.runs.atomic import writing_atomically

_MAX_BYTES = 16_000_000_000


def pack(files: dict[str, Path], out: Path) -> None:
    with (
        writing_atomically(out) as file,
        zipfile.ZipFile(file, "w", strict_timestamps=False) as archive,
    ):
        for name, path in files.items():
            archive.write(path, name)


def repacked(folder: Path) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", strict_timestamps=False) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder))
    return content.getvalue()


def is_packed(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        names = set(archive.namelist())
    return {"config.json", "result.json"} <= names and "metrics.csv" not in names


def unpacked(path: Path) -> Path:
    """A folder with its files, which lasts as long as this process."""
    about = path.stat()
    return _unpacked(path.absolute(), about.st_size, about.st_mtime_ns)


@cache
def _unpacked(path: Path, size: int, modified: int) -> Path:
    if path.suffix == ".onnx":
        raise InputError(f"{path} is for onnxruntime: run the script beside it, or export a .zip")
    problem = f"{path} is damaged, or is no .zip file that `ssl-graph export` wrote"
    with refusing(problem, Exception), zipfile.ZipFile(path) as archive:
        if not {"config.json", "result.json"} <= set(archive.namelist()):
            raise InputError(problem)
        if sum(part.file_size for part in archive.infolist()) > _MAX_BYTES:
            raise InputError(f"{path} unpacks to more than {_MAX_BYTES:,} bytes")
        folder = Path(tempfile.mkdtemp(prefix="ssl-graph-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        archive.extractall(folder)
    return folder
