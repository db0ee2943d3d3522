"""A model as one file, and what `predict` can add."""

import json
import runpy
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import SHORT, read, refused, run
from examples import tickets
from sklearn.datasets import load_digits

import ssl_graph

pytestmark = pytest.mark.usefixtures("in_scratch")


@pytest.mark.slow
def test_one_file_needs_neither_the_run_nor_the_pretrained_model(truth, tiny_models, capsys):
    shutil.copytree(tiny_models("text"), "model")
    run("label tickets.csv --target topic --out run features.model=model")
    run("predict run new_tickets.csv --out before.csv")
    run("export run --out one.zip --no-student")
    assert "feature vectors of up to 90 rows" in capsys.readouterr().out
    shutil.rmtree("run"), shutil.rmtree("model")
    run("predict one.zip new_tickets.csv --out after.csv")
    assert read("after.csv").equals(read("before.csv"))
    content = Path("one.zip").read_bytes()
    for private in (str(Path.cwd()), "Please, ", "courier", "thumbnails", "tickets.csv"):
        assert private.encode() not in content


@pytest.mark.parametrize(
    "method", ["auto", "logsumexp", pytest.param("pi", marks=pytest.mark.slow)]
)
def test_every_kind_of_model_predicts_the_same_from_its_file(wine, method):
    run(f"label wine.csv --target grape --out run method={method}", *SHORT * (method == "pi"))
    for _ in range(2):
        run("export run --out one.zip --no-student")
    for answer in ("predict_proba", "familiarity"):
        ours, theirs = (
            getattr(ssl_graph.load(path), answer)("wine.csv") for path in ("one.zip", "run")
        )
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.slow
def test_other_archives_are_neither_read_nor_replaced(wine, capsys):
    run("label wine.csv --target grape --out run")
    shutil.make_archive("backup", "zip", "run")
    assert "choose another" in refused(capsys, "export run --out backup.zip")
    run("export run --out one.zip")
    Path("cut.zip").write_bytes(Path("one.zip").read_bytes()[:-500])
    assert "damaged" in refused(capsys, "predict cut.zip wine.csv --out new.csv")


def by_the_example(*arguments):
    """In a process that can import nothing but onnxruntime, tokenizers and what those need."""
    Path("few").mkdir(exist_ok=True)
    for name in "numpy", "onnxruntime", "tokenizers":
        home = Path(import_module(name).__file__).parent
        for folder in home.parent.glob(f"{name}*"):
            if not (link := Path("few", folder.name)).exists():
                link.symlink_to(folder)
    command = [sys.executable, "-S", "model_onnx.py", *arguments]
    return subprocess.check_output(command, env={"PYTHONPATH": "few"}, text=True).splitlines()


def onnx_classes(inputs):
    onnxruntime = pytest.importorskip("onnxruntime")
    pytest.importorskip("onnxscript")
    run("export run --out model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    about = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    assert about["agreement"] > 80
    return np.array(about["classes"])[session.run(None, inputs(about))[0].argmax(axis=1)].tolist()


@pytest.mark.slow
def test_the_default_model_of_a_table_in_onnx(wine, capsys):
    run("label wine.csv --target grape --out run --text none")
    table = pd.read_csv("wine.csv").assign(cellar=[0, 1] * 89)
    found = onnx_classes(
        lambda about: {"x": np.float32(table[[c["name"] for c in about["columns"]]])}
    )
    run("export run --out model.zip")
    assert np.mean(found == ssl_graph.load("model.zip").predict("wine.csv")) == 1
    assert "feature vectors" not in capsys.readouterr().out
    assert found == by_the_example("wine.csv")
    assert "is for onnxruntime" in refused(capsys, "predict model.onnx wine.csv --out p.csv")


@pytest.mark.slow
@pytest.mark.parametrize("with_numbers", [False, True])
def test_the_default_model_of_text_in_onnx(truth, tiny_models, with_numbers):
    from tokenizers import Tokenizer

    table = tickets(300).assign(**{"size": np.arange(300) % 7} if with_numbers else {})
    table.assign(topic=table["topic"][:30]).to_csv("tickets.csv", index=False)
    run(f"label tickets.csv --target topic --out run features.model={tiny_models('text')}")

    def inputs(about):
        tokenizer = Tokenizer.from_str(json.dumps(about["tokenizer"]))
        rows = tokenizer.encode_batch(table["message"][:3].tolist())
        numbers = {"x": np.ones((3, 1), np.float32)} if with_numbers else {}
        return numbers | {
            "input_ids": [r.ids for r in rows],
            "attention_mask": [r.attention_mask for r in rows],
        }

    assert onnx_classes(inputs) == ["card", "refund", "parcel"]
    table[:3].to_csv("new.csv", index=False)
    assert by_the_example("new.csv") == ["card", "refund", "parcel"]


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "method=logsumexp", "--tags --cost Barbera=3"])
def test_onnx_gives_the_probabilities_of_the_model_itself(wine, options):
    import onnxruntime

    table = pd.read_csv("wine.csv").drop(columns=["cellar", "id"])
    table[::2].to_csv("half.csv", index=False)
    run(f"label half.csv --target grape --out run {options}")
    run("export run --out model.onnx --no-student")
    x, model = table.drop(columns="grape"), ssl_graph.load("run")
    (p,) = onnxruntime.InferenceSession("model.onnx").run(None, {"x": np.float32(x)})
    gaps = np.abs(p - model.predict_proba(x))  # Rounding sends a row down another branch or two.
    assert np.median(gaps) < 1e-5 and gaps.max() < 0.05
    assert by_the_example("wine.csv") == model.predict(x).tolist()


@pytest.mark.slow
def test_the_example_prepares_identifiers_as_the_model_does(tiny_models):
    table, generator = tickets(300), np.random.default_rng(0)
    by_mail = [f"p{n}@a.example" if n % 2 else "post" for n in range(300)]
    table = table.assign(contact=by_mail, topic=["post", "mail"] * 150)
    table["message"] += [f" call 0906-{n}" for n in generator.integers(10**5, 10**6, 300)]
    table.assign(topic=table["topic"][:60]).to_csv("t.csv", index=False)
    run(f"label t.csv --target topic --out run features.model={tiny_models('text')}")
    run("export run --out model.onnx --no-student")
    example = runpy.run_path("model_onnx.py")
    (p,) = example["session"].run(None, example["inputs"](table[-20:].to_dict("records")))
    assert np.median(np.abs(p - ssl_graph.load("run").predict_proba(table[-20:]))) < 5e-3
    assert by_the_example("t.csv")[-2:] == ["post", "mail"]
    assert example["by_kind"](table["message"][0]).endswith("call [phone]")


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "method=logsumexp features=gradients"])
def test_a_model_of_small_images_reaches_onnx_only_through_a_student(options, capsys):
    digits = load_digits()
    x, y = np.uint8(digits.images * 15), np.where(np.arange(1797) < 100, digits.target, -1)
    np.savez("digits.npz", x=x[:900], y=y[:900])
    run(f"label digits.npz --out run {options}")
    found = onnx_classes(lambda _: {"x": x[900:, None]})
    accuracy, exact = (
        np.mean(each == digits.target[900:].astype(str))
        for each in (found, ssl_graph.load("run").predict(x[900:]))
    )
    assert accuracy > exact - 0.03
    assert "no form" in refused(capsys, "export run --out model.onnx --no-student")


@pytest.mark.slow
def test_a_model_too_large_for_onnx_and_an_old_onnxscript_are_refused(wine, monkeypatch, capsys):
    pytest.importorskip("onnxscript")
    monkeypatch.setattr("ssl_graph.models.onnx._MOST_BYTES", 1000)
    run("label wine.csv --target grape --out run")
    assert "write a .zip file" in refused(capsys, "export run --out model.onnx --no-student")
    monkeypatch.setattr("ssl_graph.models.export.version", lambda _: "0.5.7")
    assert "--upgrade onnxscript" in refused(capsys, "export run --out model.onnx")
    assert not list(Path().glob("model*"))


@pytest.mark.parametrize("prefix", ["", "query: "])
def test_the_wording_is_worked_out_from_the_tokens(prefix):
    onnxruntime = pytest.importorskip("onnxruntime")
    from onnx import helper
    from tokenizers import BertWordPieceTokenizer

    from ssl_graph.features.onnx_graph import FLOAT, INT, ML, Graph
    from ssl_graph.inputs.text.exported import wording_nodes
    from ssl_graph.inputs.text.wording import Wording

    texts = [*tickets(20)["message"], "WIN £100!! Call 0906-123 now", "Привет, мир", "a", ""] * 2
    texts = [f"{text} {i % 2}" if i % 3 else text for i, text in enumerate(texts)]
    (tokenizer := BertWordPieceTokenizer()).train_from_iterator([*texts, "query:"], 90, 1)
    tokenizer = BertWordPieceTokenizer(tokenizer.get_vocab())._tokenizer
    wording, g = Wording.fit(texts), Graph("g")
    last = helper.make_tensor_value_info(wording_nodes(wording, tokenizer, prefix, g), FLOAT, None)
    names = "input_ids", "attention_mask"
    inputs = [helper.make_tensor_value_info(name, INT, [None, None]) for name in names]
    graph = helper.make_graph(g.nodes, "wording", inputs, [last], g.constants)
    sets = [helper.make_opsetid("", 20), helper.make_opsetid(ML, 3)]
    proto = helper.make_model(graph, opset_imports=sets, ir_version=10).SerializeToString()
    tokenizer.enable_padding()
    rows = tokenizer.encode_batch([prefix + text for text in texts])
    given = dict(zip(names, ([r.ids for r in rows], [r.attention_mask for r in rows]), strict=True))
    (found,) = onnxruntime.InferenceSession(proto).run(None, given)
    np.testing.assert_allclose(found, wording(texts), atol=1e-4)


@pytest.mark.slow
def test_each_export_has_a_card_that_replaces_no_file_of_the_user_s(wine):
    run("label wine.csv --target grape --out run")
    Path("two_zip.md").write_text("mine")
    run("export run --out one.zip"), run("export one.zip --out two.zip")
    card, told = Path("one_zip.md").read_text(), json.loads(Path("run/assessment.json").read_text())
    assert f"{told['accuracy']}% (90%" in card and "20 from the data itself" in card
    assert "Grignolino" in card and str(Path.cwd()) not in card
    assert card.startswith(zipfile.ZipFile("two.zip").read("MODEL_CARD.md").decode())
    Path("one_zip.md").write_text(card + "Intended use")
    run("export run --out one.zip")
    assert Path("two_zip.md").read_text() == "mine" and "Intended" in Path("one_zip.md").read_text()


@pytest.mark.slow
def test_the_default_model_of_images_in_onnx(photos, tiny_models):
    from examples import COLORS

    run(f"label photos --out run features.model={tiny_models('vision')}")
    x = np.tile(np.uint8(list(COLORS.values()))[:, :, None, None], (28, 28))
    assert onnx_classes(lambda _: {"x": x}) == list(COLORS)


@pytest.mark.slow
def test_the_default_model_of_audio_in_onnx(clips, tiny_models):
    from examples import PITCHES, tone
    from transformers import WhisperFeatureExtractor

    run(f"label clips --out run features.model={tiny_models('audio')}")

    def inputs(about):
        extractor = WhisperFeatureExtractor.from_dict(about["feature_extractor"])
        waves = [tone(pitch, 16_000, 0.8)[:, 0] for pitch in [*PITCHES.values(), 205]]
        x = extractor(waves, sampling_rate=16_000, max_length=32_000)["input_features"]
        return {"x": x, "seconds": np.full(3, 0.8, np.float32)}

    assert onnx_classes(inputs) == ["low", "high", "low"]


def test_predict_adds_each_class_s_probability(wine):
    run("label wine.csv --target grape --out run")
    for _ in range(2):
        run("predict run wine.csv --out new.csv --probabilities")
    model, table = ssl_graph.load("run"), read("new.csv")
    assert list(table)[:6] == ["id", "label", "confidence", "source", "familiarity", "id (data)"]
    found = table[[f"probability of {name}" for name in model.classes]]
    np.testing.assert_allclose(found, model.predict_proba("wine.csv"), atol=1e-4)


@pytest.mark.parametrize("verb", ["copy", "link"])
def test_predict_sorts_files_into_folders_and_replaces_none(photos, verb, capsys):
    ids = [f"{name}/{name}-0.jpg" for name in ("daisy", "roses", "tulips")]
    pd.DataFrame({"id": ids, "label": ["../up", "roses", "a/b"]}).to_csv("labels.csv", index=False)
    run("label photos --labels labels.csv --out run features=pca")
    Path("new_photos/more").mkdir()
    shutil.copy("new_photos/roses-15.jpg", "new_photos/more/roses-14.jpg")
    line = f"predict run new_photos --out new.csv --{verb}-to sorted"
    run(line), run(line)
    found = {
        p.relative_to("sorted").as_posix(): p.is_symlink() for p in Path("sorted").rglob("*.jpg")
    }
    assert len(found) == 7 and set(found.values()) == {verb == "link"}
    assert {
        "roses/roses-14.jpg",
        "roses/more_roses-14.jpg",
        "_._up/daisy-14.jpg",
        "a_b/tulips-15.jpg",
    } < found.keys()
    Path("sorted/roses/roses-15.jpg").unlink()
    Path("sorted/roses/roses-15.jpg").write_text("mine")
    assert "other content" in refused(capsys, line)
    assert "within" in refused(
        capsys, f"predict run new_photos --out new.csv --{verb}-to new_photos/x"
    )
