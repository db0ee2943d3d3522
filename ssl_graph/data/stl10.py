"""STL-10 in its binary layout, archived or extracted. Its unlabeled images follow the others."""

from pathlib import Path

import numpy as np

from ssl_graph.data.dataset import UNLABELED, Dataset, Rows, checked_rows
from ssl_graph.data.files import RemoteFile, archived_files, download, find, reading
from ssl_graph.errors import InputError
from ssl_graph.settings import checked

_ARCHIVE = RemoteFile(
    "stl10_binary.tar.gz",
    "md5:91f7769df0f17e558f3565bffb0c7dfb",
    ("https://ai.stanford.edu/~acoates/stl10/",),
)
_SOURCES = ("stl10_binary", "stl10_binary.tar.gz", "stl10_binary.tar")
_CLASSES = "airplane,bird,car,cat,deer,dog,horse,monkey,ship,truck"
_SIDE = 96


@checked
def stl10(data_dir: Path, unlabeled: bool = True) -> Dataset:
    home = data_dir / "stl10"
    source = find(_SOURCES, [home, data_dir]) or download(_ARCHIVE, home)
    names = [f"{part}_{kind}.bin" for part in ("train", "test") for kind in "Xy"]
    names += ["unlabeled_X.bin"] * unlabeled
    files = archived_files(source, names)
    if missing := [name for name in names if name not in files]:
        raise InputError(f"{source} lacks {', '.join(missing)}")

    def images(name: str) -> np.ndarray:
        with reading(source / name):
            if not files[name] or len(files[name]) % (3 * _SIDE**2):
                raise ValueError(f"{len(files[name])} bytes are not whole images")
        # Each channel is stored column by column.
        return np.frombuffer(files[name], np.uint8).reshape(-1, 3, _SIDE, _SIDE).swapaxes(2, 3)

    def labeled(part: str) -> Rows:
        x, labels = images(f"{part}_X.bin"), np.frombuffer(files[f"{part}_y.bin"], np.uint8)
        with reading(source / f"{part}_y.bin"):
            return checked_rows(x, labels.astype(np.int64) - 1, classes=10)  # They count from 1.

    train = labeled("train")
    if unlabeled:
        x = images("unlabeled_X.bin")
        joined = np.empty((len(train.x) + len(x), *x.shape[1:]), np.uint8)
        np.concatenate([train.x, x], out=joined)
        train = Rows(joined, np.r_[train.y, np.full(len(x), UNLABELED)])
    return Dataset(train, labeled("test"), _CLASSES.split(","))
