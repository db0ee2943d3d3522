"""CIFAR-10, in its binary or its Python layout, archived or extracted."""

import io
import pickle
import tarfile
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ssl_graph.data.dataset import Dataset, Rows, checked_rows
from ssl_graph.data.files import RemoteFile, download, find, reading
from ssl_graph.errors import InputError

_ARCHIVE = RemoteFile(
    "cifar-10-binary.tar.gz",
    "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
    ("https://www.cs.toronto.edu/~kriz/",),
)
_SOURCES = (
    "cifar-10-batches-bin",
    "cifar-10-batches-py",
    *(f"cifar-10-{kind}.tar{end}" for kind in ("binary", "python") for end in (".gz", "")),
)
_BATCHES = [*(f"data_batch_{i}" for i in range(1, 6)), "test_batch"]
_CLASSES = "airplane,automobile,bird,cat,deer,dog,frog,horse,ship,truck"
_RECORD = 1 + 3 * 32 * 32


def cifar10(data_dir: Path) -> Dataset:
    home = data_dir / "cifar10"
    source = find(_SOURCES, [home, data_dir]) or download(_ARCHIVE, home)
    batches = {}
    for name, content in _batch_files(source).items():
        with reading(source / name):
            parse = _parse_records if name.endswith(".bin") else _parse_pickle
            batches[name.removesuffix(".bin")] = parse(content)
    if missing := [name for name in _BATCHES if name not in batches]:
        raise InputError(f"{source} lacks {', '.join(missing)}")
    # A binary batch has no header, so only its siblings show that it was cut between records.
    sizes = {name: len(batches[name].y) for name in _BATCHES}
    if short := [name for name, size in sizes.items() if size < max(sizes.values())]:
        raise InputError(f"{source / short[0]} is truncated: the other batches have more images")
    *train, test = (batches[name] for name in _BATCHES)
    x, y = (np.concatenate(arrays) for arrays in zip(*train, strict=True))
    return Dataset(Rows(x, y), test, _CLASSES.split(","))


def _batch_files(source: Path) -> dict[str, bytes]:
    wanted = {name + end for name in _BATCHES for end in ("", ".bin")}
    with reading(source):
        if source.is_dir():
            return {p.name: p.read_bytes() for p in source.iterdir() if p.name in wanted}
        with tarfile.open(source) as archive:
            return {
                name: file.read()
                for entry in archive
                if (name := PurePosixPath(entry.name).name) in wanted
                and (file := archive.extractfile(entry))
            }


def _parse_records(content: bytes) -> Rows:
    if len(content) % _RECORD:
        raise ValueError(f"{len(content)} bytes are not whole records of {_RECORD}")
    records = np.frombuffer(content, np.uint8).reshape(-1, _RECORD)
    return checked_rows(records[:, 1:].reshape(-1, 3, 32, 32).copy(), records[:, 0], classes=10)


def _parse_pickle(content: bytes) -> Rows:
    try:
        batch = _ArrayUnpickler(io.BytesIO(content), encoding="latin1").load()
        x, y = np.asarray(batch["data"]), np.asarray(batch["labels"])
    except (pickle.UnpicklingError, KeyError, IndexError, TypeError) as error:
        raise ValueError(f"not a CIFAR batch: {error}") from error
    if x.dtype != np.uint8:
        raise ValueError(f"its pixels are {x.dtype}, not bytes")
    return checked_rows(x.reshape(-1, 3, 32, 32), y, classes=10)


class _ArrayUnpickler(pickle.Unpickler):
    """Builds NumPy arrays and plain containers, and refuses all else: a pickle can run code."""

    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core.", "numpy._core.")
        if (module, name) not in {
            ("numpy", "ndarray"),
            ("numpy", "dtype"),
            ("numpy._core.multiarray", "_reconstruct"),
            ("numpy._core.numeric", "_frombuffer"),
        }:
            raise pickle.UnpicklingError(f"refused to load {module}.{name}")
        return super().find_class(module, name)
