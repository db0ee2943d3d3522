"""MNIST and Fashion-MNIST, which share the IDX format and their file names."""

import gzip
import math
from pathlib import Path

import numpy as np

from ssl_graph.data.dataset import Dataset, Rows, checked_rows
from ssl_graph.data.files import RemoteFile, download, find, reading

_STEMS = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
_MNIST_MIRRORS = (
    "https://ossci-datasets.s3.amazonaws.com/mnist/",
    "https://storage.googleapis.com/cvdf-datasets/mnist/",
)
_MNIST_SHA256 = (
    "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
    "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
)
_FASHION_MIRRORS = (
    "https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion/",
    "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
)
_FASHION_SHA256 = (
    "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
    "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
    "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
    "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
)
_GARMENTS = "T-shirt/top,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot"


def mnist(data_dir: Path) -> Dataset:
    parts = _read(data_dir / "mnist", "MNIST", _MNIST_MIRRORS, _MNIST_SHA256)
    return Dataset(*parts, classes=list("0123456789"))


def fashion_mnist(data_dir: Path) -> Dataset:
    parts = _read(data_dir / "fashion_mnist", "FashionMNIST", _FASHION_MIRRORS, _FASHION_SHA256)
    return Dataset(*parts, classes=_GARMENTS.split(","))


def _read(
    home: Path, torchvision_name: str, mirrors: tuple[str, ...], checksums: tuple[str, ...]
) -> tuple[Rows, Rows]:
    folders = [home, home / torchvision_name / "raw", home.parent / torchvision_name / "raw"]
    paths = [
        # Some archivers extract "x-idx3-ubyte.gz" as "x.idx3-ubyte".
        find([f"{stem}.gz", stem, stem.replace("-idx", ".idx")], folders)
        or download(RemoteFile(f"{stem}.gz", sha256, mirrors), home)
        for stem, sha256 in zip(_STEMS, checksums, strict=True)
    ]
    return _read_pair(*paths[:2]), _read_pair(*paths[2:])


def _read_pair(images: Path, labels: Path) -> Rows:
    x = _read_idx(images, dimensions=3)[:, None]
    with reading(labels):
        return checked_rows(x, _read_idx(labels, dimensions=1), classes=10)


def _read_idx(path: Path, dimensions: int) -> np.ndarray:
    with reading(path):
        content = path.read_bytes()
        # By content, not by name: browsers decompress downloads and keep the ".gz".
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
        if content[:4] != bytes([0, 0, 8, dimensions]):
            raise ValueError(f"not an IDX file of bytes in {dimensions} dimensions")
        shape = np.frombuffer(content, ">u4", dimensions, offset=4).tolist()
        values = np.frombuffer(content, np.uint8, offset=4 + 4 * dimensions)
        if len(values) != math.prod(shape):
            raise ValueError(f"{len(values)} values where its header promises {math.prod(shape)}")
        return values.reshape(shape).copy()
