"""Street View House Numbers, as cropped digits, without the "extra" part."""

from pathlib import Path

import numpy as np

from ssl_graph.data.dataset import Dataset, Rows, checked_rows
from ssl_graph.data.files import RemoteFile, download, find, reading

_MIRRORS = ("http://ufldl.stanford.edu/housenumbers/",)
_SHA256 = {
    "train_32x32.mat": "435e94d69a87fde4fd4d7f3dd208dfc32cb6ae8af2240d066de1df7508d083b8",
    "test_32x32.mat": "cdce80dfb2a2c4c6160906d0bd7c68ec5a99d7ca4831afa54f09182025b6a75b",
}


def svhn(data_dir: Path) -> Dataset:
    home = data_dir / "svhn"
    train, test = (
        _read(find([name], [home, data_dir]) or download(RemoteFile(name, sha256, _MIRRORS), home))
        for name, sha256 in _SHA256.items()
    )
    return Dataset(train, test, list("0123456789"))


def _read(path: Path) -> Rows:
    from scipy.io.matlab import MatReadError, loadmat

    with reading(path):
        try:
            content = loadmat(path)
            x, y = content["X"], content["y"].ravel()
        except (MatReadError, KeyError, IndexError, TypeError) as error:
            raise ValueError("not a MATLAB file with the arrays X and y") from error
        if x.ndim != 4 or x.shape[:3] != (32, 32, 3) or x.dtype != np.uint8:
            raise ValueError(f"X is {x.dtype} of shape {x.shape}, not 32×32×3×N bytes")
        # The files write the digit 0 as 10.
        return checked_rows(x.transpose(3, 2, 0, 1), np.where(y == 10, 0, y), classes=10)
