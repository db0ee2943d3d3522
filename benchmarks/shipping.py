"""A model at work: its student and ONNX file, its start, `host`, a cluster, and its warnings.

    python benchmarks/shipping.py student faithful drift
    python benchmarks/shipping.py light host cluster    # on a quiet machine

`light` sets the exports beside SetFit if that is installed.
"""

import argparse
import http.client
import json
import logging
import os
import runpy
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import pandas as pd
from labeling_data import DATA, from_files, from_frame, read

from ssl_graph import load
from ssl_graph.inputs.text.sentences import DEFAULT_MODEL
from ssl_graph.models.drift import shifts
from ssl_graph.models.export import export

SCRATCH = TemporaryDirectory()
HERE, COMMAND = Path(SCRATCH.name), [sys.executable, "-m", "ssl_graph"]
SETS = {"votes/sms": 100, "text/ag_news": 40, "text/banking77_train": 400}  # With their labels.
SETS |= {"tables/adult": 200, "tables/hypothyroid": 200, "eurosat": 40, "tags/nlupp_banking": 200}
NEW_ROWS, TRAINING_ROWS = 2000, 4000
COST = "compensated_hypothyroid=10"


@cache
def trained(name, seed=100, **options):
    """The run's folder, and up to 2,000 rows that it has not seen, with their `label`."""
    frame = rows_of(name).sample(frac=1, random_state=seed, ignore_index=True)
    cut = min(NEW_ROWS, len(frame) // 3)
    new, own = frame[:cut], frame[cut : cut + TRAINING_ROWS]
    run, overrides = Path(mkdtemp(dir=HERE)), [f"seed={seed}"]
    task = from_files(own["file"], "features.size=112") if "file" in own else from_frame(own)
    session = task.session(*overrides, out=run, tags=name.startswith("tags/"), **options)
    session.add_labels(task.truth[: SETS[name]])
    session.fit()
    return run, new


def rows_of(name):
    if name == "eurosat":
        files = sorted((DATA / name).glob("*/*/*"))
        return pd.DataFrame({"file": files, "label": [file.parent.name for file in files]})
    frame = read(name)
    if "tags" in frame:
        frame["label"] = frame["tags"].replace("", "none of these")
    if "text" in frame:
        return frame[["text", "label"]].sample(min(len(frame), 6000), random_state=0)
    return frame


def student():
    """The accuracy or micro F1, and the recall of the rarest class that has 20 new rows."""
    cases = [(name, {}) for name in SETS] + [("tables/hypothyroid", {"cost": COST})]
    for name, options in cases:
        figures = []
        for seed in given.seeds:
            run, new = trained(name, seed, **options)
            began = time.perf_counter()
            export(run, file := HERE / "student.zip")
            row = {"seconds": time.perf_counter() - began}
            row["with wording"] = "n-grams" in (HERE / "student_zip.md").read_text()
            for key, model in ("run", run), ("student", file):
                row[key], row[f"{key}'s recall"] = scores(load(model, cache=HERE / "cache"), new)
            figures.append(row)
        table = pd.DataFrame(figures)
        gaps = table["student"] - table["run"], table["student's recall"] - table["run's recall"]
        gaps = [each.round(1).tolist() for each in gaps]
        print(name, options, table.mean().round(2).to_dict(), "gaps", *gaps, flush=True)


def scores(model, new):
    rows = new["file"].tolist() if "file" in new else new.drop(columns="label")
    truth, found = (
        pd.Series(each).str.get_dummies(";").drop(columns="none of these", errors="ignore")
        for each in (new["label"].to_numpy(), model.predict(rows))
    )
    hits = truth * found.reindex(columns=truth.columns, fill_value=0)
    rare = truth.sum()[lambda rows: rows >= 20].idxmin()
    f1 = 2 * hits.sum(axis=None) / (truth.sum(axis=None) + found.sum(axis=None))
    return 100 * f1, 100 * hits[rare].sum() / truth[rare].sum()


def faithful():
    """How often an ONNX file gives the label of the .zip file."""
    for name in (name for name in SETS if name != "eurosat"):
        run, new = trained(name)
        records, found = new.drop(columns="label").to_dict("records"), []
        for is_student in True, False:
            for file in "model.zip", "model.onnx":
                export(run, HERE / file, student=is_student)
            example = runpy.run_path(str(HERE / "model_onnx.py"))
            batches = (example["inputs"](records[i : i + 8]) for i in range(0, len(records), 8))
            labels = np.concatenate([*map(example["labels"], batches)])
            found.append(np.mean(labels == load(HERE / "model.zip").predict(pd.DataFrame(records))))
        print(f"{name}: the student {found[0]:.1%}, the exact model {found[1]:.1%}", flush=True)


def drift():
    """Ordinary batches come from the training file's unused rows, and from the test file."""
    run, new = trained("text/banking77_train")
    export(run, HERE / "model.zip")
    model, test, news = (
        load(HERE / "model.zip", cache=HERE / "cache"),
        read("text/banking77_test"),
        read("text/ag_news"),
    )
    pools = {"unused": new, "test": test.sample(1000, random_state=100)}
    news = news.sample(300, random_state=100)
    for (name, pool), size, share in (
        (p, n, s) for p in pools.items() for n in (100, 500) for s in (0, 0.2)
    ):
        warned = 0
        for seed in range(100, 140):
            parts = zip((pool, news), (size - (n := int(share * size)), n), strict=True)
            texts = [
                t for rows, count in parts for t in rows["text"].sample(count, random_state=seed)
            ]
            (chunk,) = model.predicted(texts)
            warned += bool(shifts(chunk.predictions.tally(model.usual), model.usual, model.classes))
        print(f"{name}, {size} rows, {share:.0%} news: {warned} of 40 batches warn", flush=True)


TIMED = """
import os, statistics, time
began = time.perf_counter()
{start}
def once():
    text, began = f"After {{os.urandom(2).hex()}} days, where is my card?", time.perf_counter()
    predict([text])
    return time.perf_counter() - began
once()
print(f"start {{time.perf_counter() - began:.1f}} s,", end=" ")
print(f"one text {{1000 * statistics.median(once() for _ in range(100)):.1f}} ms")
"""


def light():
    run, new = trained("votes/sms")
    export(run, HERE / "model.zip"), export(run, HERE / "model.onnx")
    export(run, HERE / "exact.zip", student=False)
    ours = "import ssl_graph; predict = ssl_graph.load('model.zip').predict"
    onnx = "import runpy; f = runpy.run_path('model_onnx.py'); "
    onnx += "predict = lambda t: f['labels'](f['tokens'](t))"
    starts = {"zip": (ours, Path(__file__).parents[1]), "ONNX": (onnx, "")}
    starts["exact zip"] = ours.replace("model.zip", "exact.zip"), starts["zip"][1]
    if find_spec("setfit"):
        from setfit import SetFitModel

        model = SetFitModel.from_pretrained(DEFAULT_MODEL)
        model.model_head.fit(model.encode(new["text"][:100].tolist()), new["label"][:100] == "spam")
        model.save_pretrained(HERE / "setfit")
        peer = "import setfit; predict = setfit.SetFitModel.from_pretrained('setfit').predict"
        starts["SetFit"] = peer, os.environ.get("PYTHONPATH", "")
    for name, (start, path) in [*starts.items()] * 2:
        print(f"{name}: ", end="", flush=True)
        program, own = TIMED.format(start=start), os.environ | {"PYTHONPATH": str(path)}
        subprocess.run([sys.executable, "-c", program], cwd=HERE, env=own, check=True)


def host(clients=16, seconds=60):
    """No cache holds any of the texts. A request has one of them, or else 16."""
    run, new = trained("text/banking77_train")
    model, texts = load(run), (new["text"] + " Thanks").tolist() * 2
    texts = [f"{text} {number}" for number, text in enumerate(texts)]
    model.predict(["Ready?"])
    began, expected = time.perf_counter(), model.predict(texts)
    alone = len(texts) / (time.perf_counter() - began)
    process = subprocess.Popen(
        [*COMMAND, "host", run, "--port", "0"], stdout=subprocess.PIPE, text=True
    )
    port = int(process.stdout.readline().strip(" /\n").rpartition(":")[2])

    def client(number, size, end):
        connection, generator = (
            http.client.HTTPConnection("127.0.0.1", port),
            np.random.default_rng(number),
        )
        counts = np.zeros(3, int)
        while time.perf_counter() < end:
            rows = generator.integers(len(texts), size=size)
            connection.request(
                "POST", "/predict", json.dumps({"rows": [texts[r] for r in rows]}).encode()
            )
            found = json.load(connection.getresponse()).get("predictions", [])
            counts += (
                len(found),
                sum(f["label"] != expected[r] for f, r in zip(found, rows, strict=False)),
                not found,
            )
        return counts

    for size in 1, 16:
        with ThreadPoolExecutor(clients) as threads:
            running = [
                threads.submit(client, n, size, time.perf_counter() + seconds)
                for n in range(clients)
            ]
            memory = []
            for _ in range(4):
                time.sleep(seconds / 4)
                memory.append(int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) // 256)
            rows, other, failed = sum(each.result() for each in running)
        print(
            f"{size} a request: {rows / seconds:.0f} rows/s, {rows / seconds / alone:.0%} "
            f"of predict's {alone:.0f}; {failed} failed, {other} of {rows} differ; MiB {memory}",
            flush=True,
        )
    process.terminate()


def cluster():
    from distributed import LocalCluster

    run, new = trained("tables/adult")
    (rows := HERE / "rows").mkdir()
    for part in range(20):
        table = pd.DataFrame({n: c.sample(50_000, replace=True).to_numpy() for n, c in new.items()})
        table.drop(columns="label").to_csv(rows / f"{part}.csv", index=False)

    def predict(name, *options, meanwhile=lambda: None):
        began = time.perf_counter()
        process = subprocess.Popen([*COMMAND, "predict", run, rows, "--out", HERE / name, *options])
        meanwhile()
        assert process.wait() == 0
        parts = {file.name: file.read_bytes() for file in (HERE / name).iterdir()}
        return parts, time.perf_counter() - began

    expected, seconds = predict("here")
    print(f"one process: {seconds:.0f} s", flush=True)
    place = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    for workers, is_killed in (1, False), (2, False), (2, True):
        with (
            LocalCluster(n_workers=workers, threads_per_worker=1, **place) as own,
            own.get_client() as client,
        ):
            victim = min(client.run(os.getpid).values())

            def kill(victim=victim, is_killed=is_killed):
                time.sleep(12 * is_killed)
                os.kill(victim, signal.SIGKILL * is_killed)

            parts, seconds = predict(
                f"{workers}{is_killed}", "--cluster", own.scheduler_address, meanwhile=kill
            )
        print(
            f"{workers} worker(s), killed {is_killed}: {seconds:.0f} s, same {parts == expected}",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (student, faithful, drift, light, host, cluster)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 105))
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    for part in given.parts:
        parts[part]()
