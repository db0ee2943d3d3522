"""Data that is read as it is needed, and many rows."""

import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from commands import read, run
from examples import true_classes
from PIL import Image
from sklearn.datasets import make_blobs
from support import command, interrupt_at, same, tiny, weights

import ssl_graph
from ssl_graph.data import stores
from ssl_graph.data.dataset import Dataset, Rows
from ssl_graph.data.digits import digits
from ssl_graph.estimators.poisson.vote import vote
from ssl_graph.inputs.images.files import ImageFiles
from ssl_graph.models.checkpoint import load_checkpoint

pytestmark = pytest.mark.usefixtures("in_scratch")
PHOTOS = tiny("dataset=custom", "dataset.path=photos", "graph=plain_autoencoder")


@pytest.fixture
def on_disk(monkeypatch):
    return lambda: monkeypatch.setattr(stores, "MOST_IN_MEMORY", 0)


@pytest.mark.slow
def test_image_files_train_the_same_network_from_disk_and_resume_exactly(
    photos, on_disk, monkeypatch
):
    Path("photos/unlabeled/cut.jpg").write_bytes(
        Path("photos/daisy/daisy-0.jpg").read_bytes()[:-150]
    )
    assert command(*PHOTOS, "hydra.run.dir=memory") == 0
    on_disk()
    expected, expect = [], ImageFiles.expect
    monkeypatch.setattr(
        ImageFiles, "expect", lambda s, rows: expect(s, expected.append(rows) or rows)
    )
    with monkeypatch.context() as patch:
        interrupt_at(patch, 2, signal.SIGTERM)
        assert command(*PHOTOS, "hydra.run.dir=disk") == 143
    assert command("resume=disk") == 0
    assert expected and same(weights(Path("disk")), weights(Path("memory")))


def test_the_rows_that_are_read_ahead_are_those_of_the_next_batch(photos, on_disk):
    on_disk()
    data = ssl_graph.build([o for o in PHOTOS if not o.startswith("trainer.")])[1]
    data.batch(7)
    waiting = set(data.store._waiting)
    assert set(data.batch(8).rows.tolist()) <= waiting


@pytest.mark.slow
def test_a_file_that_turns_unreadable_is_named_and_the_run_goes_on_later(
    photos, on_disk, monkeypatch, capsys
):
    on_disk()
    line = [*PHOTOS, "batch.unlabeled=42"]
    line.remove("batch.unlabeled=10")
    assert command(*line, "hydra.run.dir=whole") == 0
    file, read_file = Path("photos/unlabeled/roses-5.jpg"), ImageFiles.read
    content = file.read_bytes()

    def spoil(store, row):
        if Path("run/last.ckpt").exists():
            file.write_text("gone")
        return read_file(store, row)

    with monkeypatch.context() as patch:
        patch.setattr(ImageFiles, "read", spoil)
        assert command(*line, "hydra.run.dir=run") == 2
    assert (
        "roses-5.jpg" in capsys.readouterr().err
        and load_checkpoint(Path("run/last.ckpt"))["step"] >= 3
    )
    file.write_bytes(content)
    assert command("resume=run") == 0 and same(weights(Path("run")), weights(Path("whole")))


@pytest.mark.parametrize("kind", ["files", "npy"])
def test_label_and_predict_work_from_disk(photos, on_disk, kind, monkeypatch):
    on_disk()
    monkeypatch.setattr("ssl_graph.inputs.folders.CHUNK_FILES", 4)
    files = sorted(Path("photos").rglob("*.jpg"))
    if kind == "npy":
        np.save("x.npy", np.stack([Image.open(file).resize((16, 16)) for file in files]))
        np.save("y.npy", [f.parent.name for f in files])
    data = "photos" if kind == "files" else "x.npy"
    run(f"label {data} --out run features=pca", *["--labels", "y.npy"] * (kind == "npy"))
    run(f"predict run {data} --out new.csv")
    for name in ("run/predictions.csv", "new.csv"):
        assert read(name)["label"].tolist() == true_classes(files)


def own_rows(kind):
    whole = digits(None)
    x, y = whole.train
    np.save("x.npy", x)
    pairs = torch.utils.data.TensorDataset(torch.tensor(x), torch.tensor(y))
    stored = {
        "array": x,
        "mapped": stores.MappedArray("x.npy"),
        "torch": stores.TorchDataset(pairs),
    }
    return Dataset(Rows(stored[kind], y), whole.test, whole.classes)


@pytest.mark.slow
def test_a_mapped_array_and_a_torch_dataset_train_as_an_array_does():
    for kind in ("array", "mapped", "torch"):
        own = "dataset._target_=test_large.own_rows", f"+dataset.kind={kind}", "graph=teacher"
        assert command(*tiny(*own), f"hydra.run.dir={kind}") == 0
        assert same(weights(Path(kind)), weights(Path("array")))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["wine.csv", "wine.parquet", "titled.csv", "wine.npy"])
def test_predicting_in_chunks_gives_the_same_file(wine, name, monkeypatch):
    table = pd.read_csv("wine.csv")
    table.to_parquet("wine.parquet")
    Path("titled.csv").write_text("Our wines\n" + Path("wine.csv").read_text())
    np.save("wine.npy", table.drop(columns=["id", "grape"]).assign(cellar=0.0))
    run("label wine.csv --target grape --out run")
    run(f"predict run {name} --out whole.csv")
    monkeypatch.setattr("ssl_graph.reading.tables.limits.LARGE_BYTES", 0)
    monkeypatch.setattr("ssl_graph.reading.tables.limits.CHUNK_CELLS", 700)
    monkeypatch.setattr("ssl_graph.reading.tables.limits.CHUNK_CHARACTERS", 3000)
    monkeypatch.setattr(stores, "_CHUNK_VALUES", 700)
    count = len(list(ssl_graph.load("run").predicted(name)))
    assert count >= 4
    run(f"predict run {name} --out chunked.csv")
    pd.testing.assert_frame_equal(read("chunked.csv"), read("whole.csv"), atol=2e-4)


def test_a_torch_dataset_s_unfit_item_is_named():
    with pytest.raises(ValueError, match=r"item 0.*dict"):
        stores.TorchDataset([{"x": 1}])
    with pytest.raises(ValueError, match=r"item 1.*shape"):
        stores.TorchDataset([np.ones(2), np.ones(3)]).take(np.arange(2))


@pytest.mark.slow
def test_label_goes_on_with_an_interrupted_network(wine, monkeypatch):
    line = "label wine.csv --target grape --out", *tiny("model=mlp")
    run(f"{line[0]} whole method=pi", *line[1:])
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        interrupt_at(patch, 2, signal.SIGTERM)
        run(f"{line[0]} run method=pi", *line[1:])
    run(f"{line[0]} run method=pi", *line[1:])
    assert not Path("run/round-1").exists() and same(weights(Path("run")), weights(Path("whole")))
    assert read("run/predictions.csv").equals(read("whole/predictions.csv"))


@pytest.mark.slow
def test_new_rows_are_searched_by_cells_and_agree_with_the_exact_search():
    x, y = make_blobs(14_000, 10, centers=8, cluster_std=5, random_state=0)
    np.savez("a.npz", x=x[:12_000], y=np.where(np.arange(12_000) < 80, y[:12_000], -1))
    run("label a.npz --out run method=poisson method.linear_weight=0", "dataset.scaling=none")
    stored = np.load("run/model.npz")
    rows, votes = (stored[f"to_probabilities.0.{key}"] for key in ("rows", "votes"))
    assert stored["to_probabilities.0.cells"].shape == (12_000, 6)
    exact = vote(rows, votes, x[12_000:], 10).argmax(axis=1)
    assert np.mean(ssl_graph.load("run").predict(x[12_000:]) == exact.astype(str)) > 0.99
