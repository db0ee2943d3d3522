import io
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from ssl_graph.config.compose import compose_settings
from ssl_graph.data.coil import coil20, coil100
from ssl_graph.errors import InputError
from ssl_graph.learners.run import train


def png(image):
    content = io.BytesIO()
    image.save(content, "png")
    return content.getvalue()


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("SSL_GRAPH_OFFLINE", "1")


@pytest.fixture
def archive(tmp_path):
    """COIL-20 in the official layout. An image's grey level is its object's number."""
    path = tmp_path / "coil20" / "coil-20-proc.zip"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as zipped:
        zipped.writestr("coil-20-proc/notes.txt", "not an image")
        for number in range(1, 21):
            content = png(Image.new("L", (40, 40), number))
            for view in range(72):
                zipped.writestr(f"coil-20-proc/obj{number}__{view}.png", content)
    return path


def test_zip_and_folders_give_the_same_split(tmp_path, archive):
    dataset = coil20(tmp_path)
    assert dataset.train.x.shape == (20 * 50, 1, 32, 32)
    assert np.bincount(dataset.test.y).tolist() == [22] * 20
    assert [dataset.classes[y] for y in dataset.test.y] == [f"obj{x.max()}" for x in dataset.test.x]
    shutil.unpack_archive(archive, archive.with_suffix(""))
    archive.unlink()
    np.testing.assert_equal(coil20(tmp_path).train, dataset.train)


@pytest.mark.slow
def test_coil100_counts_degrees_and_may_keep_colour(tmp_path):
    (tmp_path / "coil100").mkdir()
    content = png(Image.new("RGB", (4, 4), (255, 0, 0)))
    with zipfile.ZipFile(tmp_path / "coil100" / "coil-100.zip", "w") as zipped:
        for number in range(1, 101):
            for degrees in range(0, 360, 5):
                zipped.writestr(f"coil-100/obj{number}__{degrees}.png", content)
    assert coil100(tmp_path, size=1, grey=False).test.x[0].tolist() == [[[255]], [[0]], [[0]]]


def test_damaged_and_missing_files_are_named(tmp_path, archive):
    shutil.unpack_archive(archive, archive.parent)
    image = archive.with_suffix("") / "obj1__3.png"
    for content in (b"not a PNG", png(Image.new("I;16", (4, 4), 300))):
        image.write_bytes(content)
        with pytest.raises(InputError, match=r"obj1__3\.png is truncated or corrupt"):
            coil20(tmp_path)
    image.unlink()
    with pytest.raises(InputError, match=r"obj1__3\.png is missing"):
        coil20(tmp_path)
    shutil.rmtree(image.parent)
    archive.write_bytes(archive.read_bytes()[:1000])
    with pytest.raises(InputError, match=r"coil-20-proc\.zip is truncated"):
        coil20(tmp_path)
    archive.unlink()
    with pytest.raises(InputError, match=r"coil-20-proc\.zip is missing"):
        coil20(tmp_path)


def test_logsumexp_learns_the_real_coil20(real_data, tmp_path):
    overrides = ["method=logsumexp", "dataset=coil20", "dataset.labels_per_class=32", "logger=csv"]
    settings = compose_settings([*overrides, f"data_dir='{real_data('coil20')}'"])
    assert train(settings, tmp_path)["val_error"] < 6


def test_the_real_coil100_is_grey(real_data):
    dataset = coil100(real_data("coil100"))
    assert (dataset.train.x.shape, len(dataset.test.y)) == ((5000, 1, 32, 32), 2200)
