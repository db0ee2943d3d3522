"""Which columns a model learns from, and what it makes of them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import read, refused, run
from examples import blobs, tickets, tone, true_classes
from PIL import Image

import ssl_graph
from ssl_graph.inputs.custom import custom
from ssl_graph.reading.pixels import as_pixels
from ssl_graph.reading.waves import duration, read_wave

pytestmark = pytest.mark.usefixtures("in_scratch")


def description(folder="run"):
    return json.loads(Path(folder, "result.json").read_text())["inputs"]["values"]["description"]


def used(folder="run"):
    return ssl_graph.load(folder).encoder.column_names


def with_columns(**columns):
    blobs(known=30, rows=90)
    pd.read_csv("a.csv").assign(**columns).to_csv("a.csv", index=False)


def test_the_description_is_printed_and_stored_with_the_model(capsys):
    with_columns(day=pd.date_range("2024-01-01", periods=90).strftime("%d/%m/%Y"))
    text = pd.read_csv("a.csv").to_csv(index=False, sep=";", decimal=",")
    Path("a.csv").write_text(f"Our trees\n{text}", "utf-16")
    run("label a.csv --target tree --out run --dry-run")
    said = capsys.readouterr().out
    assert "text in utf-16, separated by semicolons, the header in line 2" in said.lower()
    assert "numbers with a decimal comma: 'a', 'b'" in said and "dates with the day first" in said
    run("label a.csv --target tree --out run")
    assert description()["dialect"]["separator"] == ";"
    assert description()["columns"][-2:] == [
        {"name": "day", "role": "dates", "format": "with the day first"},
        {"name": "tree", "role": "labels", "format": ""},
    ]


@pytest.mark.slow
def test_ignore_takes_patterns_carries_over_and_keeps_the_labels(capsys):
    with_columns(**{"tmp [1]": np.linspace(0, 1, 90), "Tmp 2": tickets(90)["message"]})
    Path("l.csv").write_text("id,label\n40,ash\n")
    run("label a.csv --target tree --labels l.csv --out run features=raw")
    run("label a.csv --out run --ignore tmp* --ignore d")
    run("label a.csv --out run")
    assert used() == ["a", "b", "c"] and len(read("run/given_labels.csv")) == 1
    assert "--ignore e: there is only 'a'" in refused(capsys, "label a.csv --out run --ignore e")
    assert ssl_graph.LabelingSession("a.csv", target="tree", ignore=["t*", "a"]).fit()


def test_a_column_that_only_labeled_rows_have_is_left_out(capsys):
    only = np.arange(90) < 30
    seldom = np.where(np.arange(90) % 9 == 0, np.arange(90) / 7, np.nan)
    with_columns(coder=np.where(only, ["x", "y"] * 45, ""), seldom=seldom)
    run("label a.csv --target tree --out run")
    assert "only labeled rows have them" in capsys.readouterr().out
    assert used() == [*"abcd", "seldom"]
    run("label a.csv --out run --ignore not:coder")
    assert "coder" in used()
    as_stored = custom(Path("a.csv"), target_column="tree", without=["leaks"])
    assert "coder" in as_stored.corpus.encoder.column_names


def test_a_column_that_gives_the_label_away_is_reported(capsys):
    codes = pd.factorize(blobs(rows=90))[0]
    with_columns(queue=np.array(["Q1", "Q7", "Q9"])[codes], site=["north", "south"] * 45)
    run("label a.csv --target tree --out run --dry-run")
    said = capsys.readouterr().out
    assert said.count("alone gives the label") == 1 and "add --ignore 'queue'" in said


@pytest.mark.slow
@pytest.mark.parametrize("trained", [[True, False], [1, 0], ["yes", "no"]])
def test_truth_is_read_however_it_is_saved(trained):
    with_columns(member=trained * 45)
    run("label a.csv --target tree --out run")
    model, table = ssl_graph.load("run"), pd.read_csv("a.csv")
    for cells in ([True, False], [1, 0], [1.0, 0.0], ["TRUE", "FALSE"], ["WAHR", "FALSCH"]):
        found = model.predict_proba(table.assign(member=cells * 45))
        np.testing.assert_array_equal(found, model.predict_proba(table))


def test_a_column_that_is_empty_in_new_data_is_reported(capsys):
    with_columns(site=["north", "south"] * 45)
    run("label a.csv --target tree --out run")
    pd.read_csv("a.csv").assign(b="", site="").to_csv("new.csv", index=False)
    run("predict run new.csv --out new-out.csv")
    assert "column(s) 'b', 'site', which are empty" in capsys.readouterr().out


def test_a_dry_run_refuses_what_the_run_would(capsys, monkeypatch):
    blobs(known=30, rows=90)
    monkeypatch.setattr("ssl_graph.estimators.base.MAX_VALUES", 200)
    for more in ("", "graph=teacher method=auto"):
        line = f"label a.csv --target tree --out run {more}"
        assert refused(capsys, f"{line} --dry-run") == refused(capsys, line)


@pytest.mark.parametrize("first", "កກကཀꦏꀀ一あ")
def test_text_is_found_in_every_script(first):
    letters = np.random.default_rng(0).integers(12, size=(40, 14)) + ord(first)
    texts = ["".join(map(chr, row)) for row in letters]
    table = pd.DataFrame({"site": ["a", "b"] * 20, "message": texts, "y": ["x", "y", "", ""] * 10})
    table.to_csv("t.csv", index=False)
    assert custom(Path("t.csv"), target_column="y", scaling="auto").corpus.source.text_columns


def test_html_counts_as_the_text_that_it_shows():
    table = tickets(60).assign(topic=lambda t: t["topic"].where(t.index < 9))
    table.loc[5, "message"] += " if a < b, ask <help@example.org>"
    page = "<html><style>p {{color: red}}</style><body><p>{}</p><br></body></html>"
    marked = table["message"].where(table.index % 2 == 1, table["message"].map(page.format))
    keys = {"target_column": "topic", "scaling": "auto", "ignore": []}
    table.to_csv("plain.csv", index=False)
    table.assign(message=marked).to_csv("html.csv", index=False)
    plain, html = (custom(Path(name), **keys) for name in ("plain.csv", "html.csv"))
    np.testing.assert_array_equal(plain.train.x, html.train.x)
    assert [html.preview(row)[1] for row in (0, 5)] == table["message"][[0, 5]].tolist()


def test_a_row_without_text_gets_even_odds(truth):
    table = pd.read_csv("tickets.csv")
    table.loc[[0, *range(60, 90)], "message"] = ""
    table.assign(id=range(90)).to_csv("tickets.csv", index=False)
    run("label tickets.csv --target topic --out run features=raw")
    found = read("run/predictions.csv")
    assert set(found["confidence"][60:]) == {0.3333} and found["label"][0] == truth[0]
    assert read("run/label_next.csv")["id"].max() <= 60
    assert ssl_graph.load("run").predict_proba(["", "my card"])[0] == pytest.approx([1 / 3] * 3)


@pytest.mark.slow
@pytest.mark.parametrize("others", [{}, {"site": ["a", "b", "c", "d", "e", "f", "g"] * 6}])
def test_a_table_of_paths_learns_from_the_images(photos, tiny_model, monkeypatch, others):
    paths = sorted(Path("photos").rglob("*.jpg"))
    labels = [path.parent.name.replace("unlabeled", "") for path in paths]
    paths[-1].write_text("cut short")
    table = pd.DataFrame({"photo": [str(p).replace("/", "\\") for p in paths], **others})
    table.assign(label=labels).to_csv("t.csv", index=False)
    monkeypatch.chdir("new_photos")  # The paths start from the table's folder.
    run("label ../t.csv --target label --out run", *tiny_model)
    found = read("run/predictions.csv")
    assert (found["label"] == true_classes(paths[:-1])).mean() > 0.9
    run("export run --out model.zip")
    run("predict model.zip ../t.csv --out again.csv --copy-to sorted")
    assert (read("again.csv")["label"] == found["label"]).mean() > 0.9
    assert len(list(Path("sorted").rglob("*.jpg"))) == 41


def test_paths_that_lead_nowhere_name_the_command_for_the_files(capsys):
    with_columns(photo=[f"{i}.jpg" for i in range(90)])
    run("label a.csv --target tree --out run --dry-run")
    assert "ssl-graph label FOLDER --labels" in capsys.readouterr().out


def test_a_table_of_paths_learns_from_the_clips(clips, tiny_models):
    paths = sorted(Path("clips").rglob("*.*"))
    labels = [path.parent.name.replace("unlabeled", "") for path in paths]
    pd.DataFrame({"clip": paths, "label": labels}).to_csv("t.csv", index=False)
    run(f"label t.csv --target label --out run features.model={tiny_models('audio')}")
    assert (read("run/predictions.csv")["label"] == true_classes(paths)).mean() > 0.9


def test_heic_photographs_are_read_upright():
    pytest.importorskip("pillow_heif").register_heif_opener()
    pixels, turned = np.zeros((64, 64, 3), np.uint8), Image.Exif()
    pixels[:32], turned[0x0112] = 255, 3  # Upside down.
    Image.fromarray(pixels).save("a.heic", exif=turned.tobytes())
    found = as_pixels(Path("a.heic"), (1, 8, 8))[0]
    assert found[:3].max() < 10 and found[-3:].min() > 245


def test_voice_memos_are_read():
    av = pytest.importorskip("av")
    with av.open("a.m4a", "w") as file:
        stream = file.add_stream("aac", 44_100, layout="stereo")
        wave = np.ascontiguousarray(tone(440, 44_100, 2, 2).T, np.float32)
        frame = av.AudioFrame.from_ndarray(wave, format="fltp", layout="stereo")
        frame.sample_rate = 44_100
        file.mux([*stream.encode(frame), *stream.encode()])
    assert duration(Path("a.m4a")) == pytest.approx(2, abs=0.1)
    assert np.abs(np.fft.rfft(read_wave(Path("a.m4a"), 16_000, 0.5, 1))).argmax() == 440


@pytest.mark.parametrize("pitch", [3000, 40_000])
def test_sound_that_the_model_cannot_hear_is_reported(capsys, pitch):
    Path("clips").mkdir()
    pytest.importorskip("soundfile").write("clips/a.wav", tone(pitch, 192_000, 0.2), 192_000)
    run("label clips --out run --dry-run")
    assert ("where the model hears nothing" in capsys.readouterr().out) == (pitch > 8000)


def test_a_category_is_one_however_it_is_spelled():
    with_columns(site=["north", "south"] * 44 + ["North.", "ｓｏｕｔｈ"])
    x = custom(Path("a.csv"), target_column="tree", scaling="auto", ignore=[]).train.x
    assert x[:, 4:].tolist() == [[1, 0], [0, 1]] * 45
