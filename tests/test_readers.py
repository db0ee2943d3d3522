import gzip
import hashlib
import pickle
import shutil
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from scipy.io import savemat

from ssl_graph.data.cifar import cifar10, cifar100
from ssl_graph.data.files import RemoteFile, download, resolve_data_dir
from ssl_graph.data.mnist import fashion_mnist, mnist
from ssl_graph.data.stl10 import stl10
from ssl_graph.data.svhn import svhn
from ssl_graph.errors import InputError

PIXELS = np.random.default_rng(0).integers(256, size=(10, 3, 32, 32), dtype=np.uint8)
GREY = PIXELS[:, :1, :28, :28]
LABELS = np.arange(10, dtype=np.uint8)
BATCHES = [*(f"data_batch_{i}" for i in range(1, 6)), "test_batch"]


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


def write_mnist(folder, suffix=".gz", pack=gzip.compress):
    folder.mkdir(parents=True)
    for part in ("train", "t10k"):
        (folder / f"{part}-images-idx3-ubyte{suffix}").write_bytes(pack(idx(GREY[:, 0])))
        (folder / f"{part}-labels-idx1-ubyte{suffix}").write_bytes(pack(idx(LABELS)))
    return folder


def write_cifar(home, layout):
    folder = home / f"cifar-10-batches-{layout}"
    folder.mkdir(parents=True)
    flat = PIXELS.reshape(10, -1)
    for name in BATCHES:
        if layout == "bin":
            (folder / f"{name}.bin").write_bytes(np.column_stack([LABELS, flat]).tobytes())
        else:
            (folder / name).write_bytes(pickle.dumps({"data": flat, "labels": LABELS.tolist()}))
    return folder


def write_svhn(folder):
    folder.mkdir(exist_ok=True)
    content = {"X": PIXELS.transpose(2, 3, 1, 0), "y": np.where(LABELS, LABELS, 10)[:, None]}
    for part in ("train", "test"):
        savemat(folder / f"{part}_32x32.mat", content)
    return folder


@pytest.mark.parametrize("place", ["mnist", "MNIST/raw", "mnist/MNIST/raw"])
@pytest.mark.parametrize(("suffix", "pack"), [(".gz", gzip.compress), ("", bytes), (".gz", bytes)])
def test_mnist_in_every_layout(tmp_path, place, suffix, pack):
    write_mnist(tmp_path / place, suffix, pack)
    dataset = mnist(tmp_path)
    assert np.array_equal(dataset.train.x, GREY) and np.array_equal(dataset.test.y, LABELS)


def test_mnist_is_not_taken_for_fashion_mnist(tmp_path):
    write_mnist(tmp_path / "mnist")
    with pytest.raises(InputError, match=r"train-images-idx3-ubyte.gz.*put it in .*fashion_mnist"):
        fashion_mnist(tmp_path)
    write_mnist(tmp_path / "FashionMNIST/raw")
    assert fashion_mnist(tmp_path).classes[9] == "Ankle boot"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("train-images-idx3-ubyte.gz", gzip.compress(idx(GREY[:, 0]))[:-100]),
        ("train-images-idx3-ubyte.gz", idx(GREY[:, 0])[:-784]),
        ("train-images-idx3-ubyte.gz", b"<html>Not found</html>"),
        ("t10k-images-idx3-ubyte.gz", b""),
        ("t10k-labels-idx1-ubyte.gz", idx(LABELS[:9])),
        ("t10k-labels-idx1-ubyte.gz", idx(LABELS + 1)),
    ],
    ids=["cut gzip", "cut", "html", "empty", "too few labels", "label 10"],
)
def test_a_damaged_idx_file_is_named(tmp_path, name, content):
    (write_mnist(tmp_path / "mnist") / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        mnist(tmp_path)


@pytest.mark.parametrize("place", ["cifar10", "."])
@pytest.mark.parametrize(
    ("layout", "archive"), [("bin", None), ("py", None), ("bin", "binary"), ("py", "python")]
)
def test_cifar_in_every_layout(tmp_path, place, layout, archive):
    folder = write_cifar(tmp_path / place, layout)
    if archive:
        with tarfile.open(folder.with_name(f"cifar-10-{archive}.tar.gz"), "w:gz") as tar:
            tar.add(folder, folder.name)
        shutil.rmtree(folder)
    dataset = cifar10(tmp_path)
    assert np.array_equal(dataset.test.x, PIXELS)
    assert np.array_equal(dataset.train.y, np.tile(LABELS, 5))


@pytest.mark.parametrize(("layout", "cut"), [("bin", 1), ("bin", 3073), ("py", 50)])
def test_a_truncated_cifar_batch_is_named(tmp_path, layout, cut):
    [file] = write_cifar(tmp_path, layout).glob("data_batch_3*")
    file.write_bytes(file.read_bytes()[:-cut])
    with pytest.raises(InputError, match="data_batch_3"):
        cifar10(tmp_path)


def test_a_cifar_pickle_cannot_call_anything(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    (write_cifar(tmp_path, "py") / "test_batch").write_bytes(pickle.dumps(MakesAFile()))
    with pytest.raises(InputError, match="refused to load"):
        cifar10(tmp_path)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("place", ["svhn", "."])
def test_svhn_reads_ten_as_zero(tmp_path, place):
    write_svhn(tmp_path / place)
    dataset = svhn(tmp_path)
    assert np.array_equal(dataset.train.x, PIXELS) and np.array_equal(dataset.train.y, LABELS)


@pytest.mark.parametrize("kept", [0, 60, 200, 20_000])
def test_a_truncated_svhn_file_is_named(tmp_path, kept):
    file = write_svhn(tmp_path / "svhn") / "test_32x32.mat"
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"test_32x32\.mat"):
        svhn(tmp_path)


@pytest.fixture
def mirrors(tmp_path, monkeypatch):
    """A server on loopback, whose three mirrors lack the file, damage it and have it."""
    for name, content in (("damaged", b"nope"), ("good", b"data")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file.bin").write_bytes(content)
    monkeypatch.setenv("SSL_GRAPH_OFFLINE", "0")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        threading.Thread(target=web.serve_forever, args=[0.01], daemon=True).start()
        yield [f"http://127.0.0.1:{web.server_port}/{m}/" for m in ("gone", "damaged", "good")]
        web.shutdown()


def test_a_download_tries_each_mirror_and_keeps_no_bad_copy(tmp_path, mirrors):
    checksum, home = hashlib.sha256(b"data").hexdigest(), tmp_path / "home"
    with pytest.raises(InputError, match="wrong checksum"):
        download(RemoteFile("file.bin", checksum, mirrors[:2]), home)
    assert not list(home.iterdir())
    assert download(RemoteFile("file.bin", checksum, mirrors), home).read_bytes() == b"data"


def test_data_dir_is_the_setting_then_the_variable_then_the_cache(monkeypatch):
    monkeypatch.setenv("SSL_GRAPH_DATA", "variable")
    assert [resolve_data_dir(given).name for given in ("setting", None)] == ["setting", "variable"]
    monkeypatch.delenv("SSL_GRAPH_DATA")
    assert "ssl_graph" in resolve_data_dir(None).parts


def test_real_mnist(real_data):
    dataset = mnist(real_data("mnist"))
    assert dataset.train.x.shape == (60_000, 1, 28, 28) and len(dataset.test.y) == 10_000
    assert dataset.train.y[:5].tolist() == [5, 0, 4, 1, 9]
    assert dataset.train.x.mean() / 255 == pytest.approx(0.1307, abs=1e-4)


def test_real_cifar(real_data):
    dataset = cifar10(real_data("cifar10"))
    assert np.bincount(dataset.train.y).tolist() == [5000] * 10
    assert dataset.test.x.mean((0, 2, 3)) / 255 == pytest.approx([0.494, 0.485, 0.450], abs=0.01)


def test_real_svhn(real_data, tmp_path):
    for file in (real_data("svhn") / "svhn").glob("[st][ar]*_32x32.mat"):  # A sample or train.
        for part in ("train", "test"):
            shutil.copyfile(file, tmp_path / f"{part}_32x32.mat")
    assert svhn(tmp_path).train.y[:6].tolist() == [1, 9, 2, 3, 2, 5]


def archived(folder):
    with tarfile.open(f"{folder}.tar.gz", "w:gz", compresslevel=1) as tar:
        tar.add(folder, folder.name)
    shutil.rmtree(folder)


def write_cifar100(home, layout):
    (folder := home / f"cifar-100-{layout}").mkdir()
    x, fine, names = (
        np.tile(PIXELS.reshape(10, -1), (10, 1)),
        np.arange(100),
        [f"c{i}" for i in range(100)],
    )
    for part in ("train", "test"):
        if layout == "binary":
            np.c_[fine // 5, fine, x].astype(np.uint8).tofile(folder / f"{part}.bin")
            (folder / "fine_label_names.txt").write_text("\n".join(names) + "\n")
        else:
            batch = {"data": x, "fine_labels": fine.tolist(), "coarse_labels": (fine // 5).tolist()}
            (folder / part).write_bytes(pickle.dumps(batch))
            (folder / "meta").write_bytes(pickle.dumps({"fine_label_names": names}))
    return folder


@pytest.mark.parametrize("pack", [id, archived])
@pytest.mark.parametrize("layout", ["binary", "python"])
def test_cifar100_in_every_layout(tmp_path, layout, pack):
    pack(write_cifar100(tmp_path, layout))
    dataset = cifar100(tmp_path)
    assert dataset.classes[99] == "c99" and dataset.test.y.tolist() == list(range(100))
    assert np.array_equal(dataset.train.x[:10], PIXELS)


def test_cifar100_cut_between_two_records_is_named(tmp_path):
    file = write_cifar100(tmp_path, "binary") / "train.bin"
    file.write_bytes(file.read_bytes()[:-3074])
    with pytest.raises(InputError, match=r"train\.bin is truncated"):
        cifar100(tmp_path)


@pytest.mark.parametrize("pack", [id, archived])
def test_stl10_is_read_column_by_column_with_labels_from_one(tmp_path, pack):
    (folder := tmp_path / "stl10_binary").mkdir()
    images = np.tile(PIXELS, (3, 3))
    for part in ("train", "test", "unlabeled"):
        content = b"".join(channel.tobytes("F") for image in images for channel in image)
        (folder / f"{part}_X.bin").write_bytes(content)
    for part in ("train", "test"):
        (folder / f"{part}_y.bin").write_bytes(bytes(range(1, 11)))
    pack(folder)
    dataset = stl10(tmp_path)
    assert dataset.train.y.tolist() == [*range(10), *[-1] * 10] and dataset.classes[2] == "car"
    assert np.array_equal(dataset.train.x[10:], images) and np.array_equal(dataset.test.x, images)
    assert len(stl10(tmp_path, unlabeled=False).train.y) == 10
