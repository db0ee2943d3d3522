"""COIL-20 and COIL-100 (Nene, Nayar and Murase): 72 views of each object on a turntable."""

import zipfile
from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import PositiveInt

from ssl_graph.data.dataset import Dataset, Rows, hold_out_test
from ssl_graph.data.files import RemoteFile, download, find, reading
from ssl_graph.errors import InputError
from ssl_graph.settings import checked

_VIEWS = 72
_ADDRESS = "https://www.cs.columbia.edu/CAVE/databases/SLAM_coil-20_coil-100/"
_COIL20 = RemoteFile(
    "coil-20-proc.zip",
    "517c5594820eb40066ba0ff6842e7f09392bf7fde849bf9cb9c28445b0f29e88",
    (f"{_ADDRESS}coil-20/",),
)
_COIL100 = RemoteFile(
    "coil-100.zip",
    "fcb4b8b01c0778f416d8d7a09f45082c4f7075cc74743dcddd5c44307bd4afe7",
    (f"{_ADDRESS}coil-100/",),
)


@checked
def coil20(data_dir: Path, size: PositiveInt = 32) -> Dataset:
    return _read(data_dir / "coil20", _COIL20, objects=20, view_step=1, size=size, mode="L")


@checked
def coil100(data_dir: Path, size: PositiveInt = 32, grey: bool = True) -> Dataset:
    mode = "L" if grey else "RGB"
    # Its file names count degrees, where COIL-20's count views.
    return _read(data_dir / "coil100", _COIL100, objects=100, view_step=5, size=size, mode=mode)


def _read(
    home: Path, archive: RemoteFile, objects: int, view_step: int, size: int, mode: str
) -> Dataset:
    folder = archive.name.removesuffix(".zip")
    source = find([folder, archive.name], [home]) or download(archive, home)
    classes = [f"obj{number}" for number in range(1, objects + 1)]
    names = [f"{name}__{view * view_step}.png" for name in classes for view in range(_VIEWS)]
    if source.is_dir():
        # Some archivers put the archive's folder inside another of the same name.
        root = find([folder], [source]) or source
        images = [_read_image(root / name, size, mode) for name in names]
    else:
        with reading(source), zipfile.ZipFile(source) as zipped:
            inner = zipfile.Path(zipped, f"{folder}/")
            images = [_read_image(inner / name, size, mode) for name in names]
    return hold_out_test(Rows(np.stack(images), np.arange(len(names)) // _VIEWS), classes)


def _read_image(path: Path | zipfile.Path, size: int, mode: str) -> np.ndarray:
    if not path.exists():
        raise InputError(f"{path} is missing: the data set needs all {_VIEWS} views of each object")
    with reading(Path(str(path))), path.open("rb") as file, Image.open(file) as image:
        if image.mode.startswith(("I", "F")):  # `convert` would clip these to white.
            raise ValueError("more than 8 bits a channel")
        resized = image.convert(mode).resize((size, size), Image.Resampling.LANCZOS)
    return np.atleast_3d(np.asarray(resized)).transpose(2, 0, 1)
