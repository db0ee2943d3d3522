"""Time and peak memory on data that is made for the purpose. Run it on a quiet machine.

python benchmarks/large.py rows predict
python benchmarks/large.py files [overrides]    # leaves outputs/files-N/ for step.py
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_sample_image, make_classification

import ssl_graph
from ssl_graph.estimators.poisson.vote import vote


def measured(title, *arguments):
    """The seconds of one command, in a process of its own."""
    start = time.perf_counter()
    line = [sys.executable, "-m", "ssl_graph", *map(str, arguments)]
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = time.perf_counter() - start
    print(f"{title}: {seconds:.1f} s, {usage.ru_maxrss * 1024 / 1e9:.2f} GB", flush=True)
    return seconds


def table(count, labels=100):
    x, y = make_classification(count, 20, n_informative=10, n_classes=5, random_state=100)
    known = np.where(np.arange(count) < labels, y.astype(str), "")
    return pd.DataFrame(x.round(4)).add_prefix("x").assign(label=known)


def rows(scratch, _):
    seconds = []
    for count in (200_000, 2_000_000):
        table(count).to_parquet(path := scratch / f"{count}.parquet")
        line = "label", path, "--target", "label", "--out", scratch / f"run-{count}"
        seconds.append(measured(f"label, {count:,} rows", *line))
    print(f"Ten times the rows take {seconds[1] / seconds[0]:.1f} times as long")


def predict(scratch, _):
    """Poisson learning keeps every row, so it has the most to search."""
    whole, (old, new) = table(200_000), (scratch / name for name in ("old.parquet", "new.parquet"))
    whole[:100_000].to_parquet(old)
    whole[100_000:].to_parquet(new)
    for method in ("auto", "poisson"):
        run, own = scratch / method, ["method.linear_weight=0"] * (method == "poisson")
        line = "label", old, "--target", "label", "--out", run, f"method={method}", *own
        measured(f"{method}: label 100,000 rows", *line)
        measured(f"{method}: predict as many", "predict", run, new, "--out", run / "new.csv")
    stored, sample = np.load(run / "model.npz"), whole[100_000:110_000]
    kept = (stored[f"to_probabilities.0.{key}"] for key in ("rows", "votes"))
    features = next(ssl_graph.load(run)._answers(sample)).features
    exact = vote(*kept, features, 10).argmax(axis=1)
    agreement = np.mean(pd.read_csv(run / "new.csv")["label"][: len(sample)] == exact)
    print(f"The exact search agrees on {agreement:.2%} of {len(sample):,} rows")


def files(scratch, overrides):
    photo, generator = Image.fromarray(load_sample_image("china.jpg")), np.random.default_rng(0)
    for count in (5000, 50_000):
        folder = Path(f"outputs/files-{count}")
        for i in range(0 if folder.exists() else count):
            place = folder / (f"class-{i % 10}" if i < 100 else "unlabeled")
            place.mkdir(parents=True, exist_ok=True)
            left, top = generator.integers([320, 170])
            photo.crop((left, top, left + 320, top + 256)).save(place / f"{i}.jpg")
        data = "dataset=custom", f"dataset.path={folder}", "dataset.image_size=224"
        short = "trainer.max_epochs=1", "steps_per_epoch=10", "logger=csv"
        out = f"hydra.run.dir={scratch / str(count)}"
        measured(f"train, {count:,} files", "train", *data, *short, out, *overrides)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rows, predict, files)}
    for name in (word for word in sys.argv[1:] if "=" not in word):
        with TemporaryDirectory() as scratch:
            parts[name](Path(scratch), [word for word in sys.argv[1:] if "=" in word])
