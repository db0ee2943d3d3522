"""`label`, `predict` and `export` as a user runs them, and their Python counterparts."""

import json
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import SHORT, files, read, refused, run
from examples import true_classes
from PIL import Image
from support import command, interrupt_at, tiny

import ssl_graph
from ssl_graph.inputs.embedded import Embedding

pytestmark = pytest.mark.usefixtures("in_scratch")


def fill_in(truth, count=20):
    questions = read("run/label_next.csv").head(count)
    return questions.assign(label=truth[questions["id"] - 1])


@pytest.mark.slow
def test_three_rounds_on_photographs(photos, tiny_model):
    options = "", "--labels answers.csv", "method.class_shares=equal"
    commands = [f"label photos/ --out run/ {each}" for each in options]
    commands.append("predict run/ new_photos/ --out new.csv --copy-to sorted/")
    before = files("photos")
    for line in commands:
        if "--labels" in line:
            questions = read("run/label_next.csv")
            questions.assign(label=true_classes(questions["id"])).to_csv("answers.csv", index=False)
        run(line, *(tiny_model if line.startswith("label") else []))
    predictions, new = read("run/predictions.csv"), read("new.csv")
    assert list(predictions) == list(new) == ["id", "label", "confidence", "source", "familiarity"]
    assert predictions["source"].value_counts()["given"] == 6 + len(questions) > 6
    for table in (predictions, new):
        assert table["label"].tolist() == true_classes(table["id"])
    assert files("photos") == before
    assert not Path("run/wandb").exists()
    assert ssl_graph.load("run/").predict("new_photos/").tolist() == new["label"].tolist()


def test_embeddings_are_cached_by_content_and_labels_follow_a_moved_file(
    photos, tiny_model, monkeypatch
):
    run("label photos --out run", *tiny_model)
    questions = read("run/label_next.csv").head(1).assign(label="orchid")
    questions.to_csv("run/label_next.csv", index=False)
    Path("photos", questions["id"][0]).rename("photos/moved.jpg")
    Path("photos/broken.jpg").write_text("no image")
    monkeypatch.setattr("ssl_graph.embedding.network.Network.forward", None)
    run("label photos --out run", *tiny_model)
    assert read("run/predictions.csv").set_index("id").loc["moved.jpg"].tolist() == [
        "orchid",
        1,
        "given",
        1,
    ]
    assert read("run/skipped.csv")["id"].tolist() == ["broken.jpg"]


def test_a_missing_model_says_how_to_go_on_and_that_works(photos, capsys):
    Path("empty").mkdir()
    message = refused(capsys, "label photos --out run features.model=empty")
    assert "hf download" in message
    assert "features=pca" in message
    assert not Path("run").exists()
    run("label photos --out run features=pca")
    run("predict run new_photos/roses-14.jpg --out one.csv")
    assert read("one.csv")[["id", "label"]].to_numpy().tolist() == [["roses-14.jpg", "roses"]]


def test_a_moved_model_is_found_and_another_refused(photos, tiny_model, capsys):
    shutil.copytree(tiny_model[0].partition("=")[2], "here")
    run("label photos --out run features.model=here features.size=28")
    Path("here").rename("there")
    run("predict run new_photos --out new.csv --pretrained there")
    assert read("new.csv")["label"].tolist() == true_classes(read("new.csv")["id"])
    Path("there/preprocessor_config.json").write_text('{"image_mean": [0, 0, 0]}')
    assert "trained on" in refused(
        capsys, "predict run new_photos --out new.csv --pretrained there"
    )


@pytest.mark.slow
def test_table_gets_a_label_in_every_row_and_the_same_run_as_train(wine, capsys):
    shutil.copy("wine.csv", "wein (ä), v=2.csv")
    run("label 'wein (ä), v=2.csv' --target grape --out 'run [1]' dataset.test_path=wine.csv")
    said = capsys.readouterr().out
    assert "from 20 test rows" in said
    predictions = read("run [1]/predictions.csv")
    assert predictions["id"].tolist() == list(range(1, 179))
    assert (predictions["source"] == "given").tolist() == [i % 9 == 0 for i in range(178)]
    assert (predictions["label"] == wine).mean() > 0.9

    recipe = re.search("Recipe (.*)", said)[1]
    run(
        f"train dataset=custom dataset.path=wine.csv dataset.target_column=grape "
        f"{recipe} logger=csv hydra.run.dir=trained"
    )
    table = pd.read_csv("wine.csv").iloc[:, ::-1]
    np.testing.assert_allclose(
        ssl_graph.load("trained").predict_proba(table),
        ssl_graph.load("run [1]").predict_proba("wine.csv"),
    )


def test_rounds_keep_every_typed_label(wine):
    run("label wine.csv --target grape --out run")
    first = fill_in(wine)
    first.to_csv("answers.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    run("label wine.csv --target grape --out run --labels answers.csv")
    Path("answers.csv").unlink()
    second = fill_in(wine, 5)
    second.to_csv("run/label_next.csv", index=False)
    typed = Path("run/label_next.csv").read_bytes()
    pd.read_csv("wine.csv")[::-1].to_csv("wine.csv", index=False)  # The user sorts the table.
    run("label wine.csv --out run")

    given = read("run/predictions.csv").query("source == 'given'")
    assert set(179 - given["id"]) == {*range(1, 179, 9), *first["id"], *second["id"]}
    assert given["label"].tolist() == wine[178 - given["id"]].tolist()
    assert Path("run/round-2/label_next.csv").read_bytes() == typed
    assert (read("run/round-1/predictions.csv")["source"] == "given").sum() == 20


def test_a_refused_round_changes_nothing(wine, capsys):
    run("label wine.csv --target grape --out run")
    fill_in(wine).to_csv("run/label_next.csv", index=False)
    before = files("run")
    assert "class_shares" in refused(capsys, "label wine.csv --out run method.class_shares=[1,2]")
    pd.read_csv("wine.csv").assign(ash=np.linspace(0, 1, 178)).to_csv("other.csv", index=False)
    assert "other content" in refused(capsys, "label other.csv --out run")
    assert files("run") == before


def test_bad_input_gets_one_line(wine, capsys):
    assert "'alcohol', 'malic_acid'" in refused(capsys, "label wine.csv --target y --out run")
    assert "no file or folder" in refused(capsys, "label nothing --out run")
    assert "not a run" in refused(capsys, "predict . wine.csv --out new.csv")
    run("label wine.csv --target grape --out run")
    pd.read_csv("wine.csv").drop(columns="hue").to_csv("less.csv", index=False)
    assert "differ from training: 'hue'" in refused(capsys, "predict run less.csv --out new.csv")
    assert "choose another" in refused(capsys, "predict run wine.csv --out less.csv")
    Path("mine").mkdir()
    Path("mine/predictions.csv").write_text("mine")
    assert "something else" in refused(capsys, "label wine.csv --target grape --out mine")


def onnx_probabilities(x):
    onnxruntime = pytest.importorskip("onnxruntime")
    pytest.importorskip("onnxscript")
    run("export run --out model.onnx")
    assert [path.name for path in Path().glob("model.onnx*")] == ["model.onnx"]
    session = onnxruntime.InferenceSession("model.onnx")
    about = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    assert about["classes"] == ssl_graph.load("run").classes
    x = x(about) if callable(x) else x
    return np.concatenate([session.run(None, {"x": part})[0] for part in (x[:1], x[1:])])


@pytest.mark.slow
def test_network_on_a_table_and_its_export(wine):
    run("label wine.csv --target grape --out run method=ict", *SHORT)
    assert (read("run/predictions.csv")["label"] == wine).mean() > 0.85
    table = pd.read_csv("wine.csv")

    def as_matrix(about):
        return np.float32(
            [
                pd.Index(c["categories"]).get_indexer(table[c["name"]])
                if c["categories"]
                else table[c["name"]]
                for c in about["columns"]
            ]
        ).T

    expected = ssl_graph.load("run").predict_proba(table)
    np.testing.assert_allclose(onnx_probabilities(as_matrix), expected, atol=1e-4)


@pytest.mark.parametrize(
    "model", ["small_cnn", *(pytest.param(m, marks=pytest.mark.slow) for m in ("cnn13", "mlp"))]
)
@pytest.mark.slow
def test_network_on_images_and_its_export(photos, tiny_model, model):
    size = [*tiny_model, "features.precision=32"] if model == "mlp" else ["dataset.image_size=28"]
    run(
        f"label photos --out run method=pi model={model} trainer.max_epochs=1 "
        "steps_per_epoch=2 batch.labeled=4 batch.unlabeled=4",
        *size,
    )
    x = np.random.default_rng(0).integers(256, size=(6, 3, 28, 28), dtype=np.uint8)
    expected = ssl_graph.load("run").predict_proba(x)
    assert np.ptp(np.log(expected), axis=0).max() > 1e-3  # Or any input would pass.
    np.testing.assert_allclose(onnx_probabilities(x), expected, rtol=2e-4)


@pytest.mark.slow
def test_a_benchmark_on_pretrained_features(tiny_model):
    run("train method=poisson features=pretrained logger=csv hydra.run.dir=run", *tiny_model)
    from ssl_graph.data.digits import digits

    test = digits(Path()).test
    error = 100 * np.mean(ssl_graph.load("run").predict(test.x) != test.y.astype(str))
    assert error == pytest.approx(json.loads(Path("run/result.json").read_text())["test_error"])


@pytest.mark.slow
def test_an_experiment_is_a_recipe_for_label(photos):
    run("label photos --out run experiment=fast_cifar10 trainer.max_epochs=1 steps_per_epoch=2")
    assert json.loads(Path("run/config.json").read_text())["config"]["method"]["name"] == "fixmatch"


@pytest.mark.slow
def test_a_run_on_embeddings_resumes_despite_rounding_but_not_on_other_images(
    photos, tiny_model, monkeypatch, capsys
):
    data = "dataset=custom", "dataset.path=photos", "features=pretrained", "model=mlp"
    with monkeypatch.context() as patch:
        interrupt_at(patch, 2, signal.SIGTERM)
        line = tiny(*data, *tiny_model, "hydra.run.dir=run")
        assert command(*line) == 143
    image = next(Path("photos/unlabeled").iterdir())
    original = image.read_bytes()
    Image.new("RGB", (30, 30)).save(image)
    assert command("resume=run") == 2 and "training data is not" in capsys.readouterr().err

    image.write_bytes(original)
    embed = Embedding.embed
    monkeypatch.setattr(Embedding, "embed", lambda *a: embed(*a)._replace(x=embed(*a).x + 1e-6))
    assert command("resume=run") == 0 and "Warning" not in capsys.readouterr().out


def test_a_stopped_round_advises_the_same_command(wine, monkeypatch, capsys):
    interrupt_at(monkeypatch, 2, signal.SIGTERM)
    with pytest.raises(SystemExit):
        run("label wine.csv --target grape --out run method=pi", *SHORT)
    said = capsys.readouterr().out
    assert "run the same command again" in said and "resume=" not in said


def test_a_folder_named_like_an_interpolation_resumes(shared_run):
    shutil.copytree(shared_run(), "run ${seed}")
    assert command("resume=run ${seed}") == 0
