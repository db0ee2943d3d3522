"""A new task, a new kind of input, and a new row store need no change elsewhere."""

import dataclasses
import json
import re
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import commands
import numpy as np
import pandas as pd
import pytest
from support import ROOT, finish, result, run, same, settings, start, weights

import ssl_graph
from ssl_graph.data.dataset import StoredRows
from ssl_graph.inputs.loading import load_split
from ssl_graph.learners import run as running


@pytest.mark.slow
def test_a_task_is_one_file(in_scratch, capsys):
    line = "label a.csv --target stars --out run dataset.task=stars"
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(400, 3)), columns=["a", "b", "c"])
    stars = np.digitize(table["a"] + generator.normal(0, 0.8, 400), [-1, -0.3, 0.3, 1]) + 1
    typed = ["*" * n if row % 3 == 2 else "★" * n for row, n in enumerate(stars)]
    table.assign(stars=typed[:90] + [""] * 310).to_csv("a.csv", index=False)
    table[90:].to_csv("new.csv", index=False)
    assert "no such task, only number, one_class, tags" in commands.refused(capsys, line)

    import toy_task  # noqa: F401

    commands.run(line)
    model, told = ssl_graph.load("run"), json.loads(Path("run/assessment.json").read_text())
    assert model.classes == ["★" * n for n in range(1, 6)]
    p = model.predict_proba("new.csv")
    medians = np.array(model.classes)[(p.cumsum(axis=1) < 0.5).sum(axis=1)].tolist()
    assert medians != np.array(model.classes)[p.argmax(axis=1)].tolist()
    assert commands.read("run/predictions.csv")["label"][90:].tolist() == medians
    sentence = f"by {told['stars_off']:.2f} stars on average"
    assert sentence in capsys.readouterr().out and sentence in Path("run/report.html").read_text()

    commands.run("evaluate run a.csv")
    assert "90 scored" in capsys.readouterr().out
    commands.run("export run --out exact.zip --no-student")
    commands.run("export run --out student.zip")
    commands.run("export run --out exact.onnx --no-student")
    assert "one of these ratings" in Path("student_zip.md").read_text()
    for source in ("run", "exact.zip", "student.zip"):
        commands.run(f"predict {source} new.csv --out out.csv")
        agreement = np.mean(commands.read("out.csv")["label"] == medians)
        assert agreement > 0.8 if source == "student.zip" else agreement == 1
    script = [sys.executable, "exact_onnx.py", "new.csv"]
    assert subprocess.check_output(script, encoding="utf-8").split() == medians


def test_few_files_know_of_tags():
    own = ("tasks/", "reading/tags/", "estimators/tags/", "page/static/tasks/")
    # HTML, RIS, W&B and scikit-learn have tags too, and a list of classes may be headed so.
    other_files = {"settings/__init__.py", "runs/tracking.py", "page/static/dom.js"}
    other_files |= {"reading/documents.py", "reading/tables/references.py"}
    other_uses = r"def __sklearn_tags__.*?return tags|import Tags|get_tags|input_tags|strip_tags"
    other_uses += r'|"tag", "tags", "intent"|HTML[^\n]*tags|html"[^\n]*tags'
    knowing = set()
    for path in (ROOT / "ssl_graph").rglob("*.[pj][ys]"):
        name = path.relative_to(ROOT / "ssl_graph").as_posix()
        if name not in other_files and not name.startswith(own):
            text = re.sub(other_uses, "", path.read_text("utf-8"), flags=re.S)
            if re.search(r"(?<![a-zA-Z])[Tt]ags?(?![a-z])", text):
                knowing.add(name)
    assert knowing == {
        "__init__.py",  # TagClassifier is public.
        "estimators/labels.py",  # Its refusals name TagClassifier.
        "models/pipeline.py",  # A loaded model has `thresholds`.
        "reading/options.py",  # The keys.
        "reading/exports/tools.py",  # A tool's answers add up to a set.
    }


@pytest.mark.slow
def test_a_kind_of_input_is_one_file(tmp_path):
    for name in ("ssl_graph", "conf"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "tests/toy_kind.py", tmp_path / "ssl_graph/inputs")
    generator = np.random.default_rng(0)
    for name, letters in {"at": "AAATTTCG", "gc": "GGGCCCAT"}.items():
        for i, folder in enumerate([f"data/{name}"] * 2 + ["data/unlabeled"] * 12 + ["new"] * 3):
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
            sequence = "".join(generator.choice(list(letters), 200))
            (tmp_path / folder / f"{name}{i}.dna").write_text(sequence)

    for line in ("label data --out run", "predict run new --out new.csv"):
        finish(start(*line.split(), program=[sys.executable, "-m", "ssl_graph"], cwd=tmp_path))
    assert result(tmp_path / "run")["inputs"]["kind"] == "letter_shares"
    for file, count in (("run/predictions.csv", 28), ("new.csv", 6)):
        table = pd.read_csv(tmp_path / file)
        assert len(table) == count
        assert table["label"].tolist() == [name.split("/")[-1][:2] for name in table["id"]]


class Compressed:
    """A row store that holds no array."""

    def __init__(self, x):
        self.shape, self.rows, self.most = x.shape, [zlib.compress(row.tobytes()) for row in x], 0

    def __len__(self):
        return len(self.rows)

    def take(self, rows):
        self.most = max(self.most, len(rows))
        content = bytearray().join(zlib.decompress(self.rows[row]) for row in rows)
        return np.frombuffer(content, np.uint8).reshape(-1, *self.shape[1:])

    def fingerprint(self):
        return zlib.crc32(b"".join(self.rows))


def test_another_row_store_trains_the_same_network(tmp_path, monkeypatch):
    overrides = ("augment.normalize=per_channel",)
    in_memory = run(tmp_path / "memory", *overrides)
    split = load_split(settings())
    store = Compressed(split.dataset.train.x)
    dataset = dataclasses.replace(split.dataset, train=StoredRows(store, split.dataset.train.y))
    monkeypatch.setattr(
        running, "load_split", lambda _: dataclasses.replace(split, dataset=dataset)
    )
    assert same(weights(run(tmp_path / "stored", *overrides)), weights(in_memory))
    assert 0 < store.most < len(split.pool)
