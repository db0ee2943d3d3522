"""Values reach the learner undamaged, from every format."""

import csv
import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from commands import read, refused, run
from PIL import Image
from scipy.spatial.distance import pdist

import ssl_graph
from ssl_graph.embedding.cache import VectorCache
from ssl_graph.errors import InputError
from ssl_graph.inputs.custom import custom
from ssl_graph.migrate import upgraded_config
from ssl_graph.reading import pixels
from ssl_graph.reading.tables.dates import read_dates
from ssl_graph.reading.tables.safe_csv import spreadsheet_csv

pytestmark = pytest.mark.usefixtures("in_scratch")
Y = np.resize(["a", "b", ""], 30)
NOISE = np.random.default_rng(0).normal(size=(30, 20))
TABLE = pd.DataFrame(
    {"kind": Y, "mass": 3000 + 25 * (np.arange(30) % 11), "wing": NOISE[:, 0].round(2)}
)


def x_of(name, **keys):
    target = {} if name.endswith(".npz") else {"target_column": "kind"}
    return custom(Path(name), **{"scaling": "auto"} | target | keys).train.x


def array(x, **keys):
    np.savez("a.npz", x=x, y=Y[: len(x)])
    return x_of("a.npz", **keys)


def has_the_geometry_of(x, vectors):
    ratios = pdist(x.reshape(len(x), -1)) / pdist(vectors.reshape(len(x), -1))
    return np.allclose(ratios, ratios[0], rtol=1e-4)


def test_an_embedding_keeps_its_geometry_in_every_form():
    vectors = NOISE * np.linspace(9, 1, 20)
    assert has_the_geometry_of(array(vectors), vectors)
    assert not has_the_geometry_of(array(vectors, scaling="columns"), vectors)
    np.testing.assert_allclose(array(vectors, scaling="none"), vectors, rtol=1e-6)
    pd.DataFrame(vectors).add_prefix("emb_").assign(kind=Y).to_csv("wide.csv", index=False)
    column = pd.DataFrame({"v": vectors.tolist(), "kind": Y})
    column.to_parquet("v.parquet")
    column.to_csv("v.csv", index=False)
    column.to_json("v.jsonl", orient="records", lines=True)
    column.assign(v=list(vectors)).to_csv("numpy.csv", index=False)
    for name in ("wide.csv", "v.parquet", "v.csv", "v.jsonl", "numpy.csv"):
        assert has_the_geometry_of(x_of(name), vectors), name


def test_measurements_of_different_units_are_scaled_each_by_itself():
    np.testing.assert_allclose(array((5 + NOISE) * np.logspace(0, 4, 20)).std(axis=0), 1, rtol=1e-4)


def test_floats_are_not_rounded_and_channels_keep_their_detail():
    signals = NOISE.reshape(30, 2, 10) * [[0.01], [1]] + [[0], [1013]]
    for x in (signals, signals.swapaxes(1, 2)):
        found = array(x)
        assert found.shape == (30, 2, 10) and has_the_geometry_of(found[:, 0], signals[:, 0])
    images = np.random.default_rng(0).uniform(size=(30, 8, 8, 4))
    assert has_the_geometry_of(array(images[..., :3]), images[..., :3])
    assert array(images).shape == (30, 4, 8, 8)
    assert array(images[:, :, :, 0], layout="length/channels").shape == (30, 8, 8)


def test_a_run_of_format_1_reads_its_data_as_it_did():
    keys = upgraded_config({"dataset": {"_target_": "ssl_graph.api.custom.custom"}})["dataset"]
    del keys["_target_"]
    assert array(NOISE.reshape(30, 2, 10), **keys).dtype == np.uint8
    TABLE.assign(day=pd.date_range("2024-01-01", periods=30)).to_csv("t.csv", index=False)
    assert x_of("t.csv", **keys).shape == (30, 2)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(1, 64), (8, 8, 4), (8, 8, 3)])
def test_networks_train_on_signals_and_any_channels(shape):
    truth = np.arange(60) % 2
    x = np.random.default_rng(0).normal(size=(60, *shape)) + 2 * truth.reshape(
        -1, *[1] * len(shape)
    )
    np.savez("a.npz", x=x, y=np.where(np.arange(60) < 10, truth, -1))
    run("label a.npz --out run method=ict trainer.max_epochs=1 steps_per_epoch=60")
    assert (ssl_graph.load("run").predict(x) == truth.astype(str)).mean() > 0.9


def test_dates_are_features_and_read_the_same_from_every_format():
    table = TABLE.assign(day=pd.date_range("2023-11-20", periods=30, freq="5D"))
    table.to_excel("t.xlsx", index=False)
    table.to_parquet("t.parquet")
    spellings = ("%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d/%m/%Y %H:%M", "%b %d, %Y", "%d-%b-%y")
    for number, spelling in enumerate(spellings):
        table.to_csv(f"{number}.csv", index=False, date_format=spelling)
    first, *others = (
        custom(path, target_column="kind", scaling="auto") for path in sorted(Path().glob("*.*"))
    )
    assert np.corrcoef(first.train.x[:, 2], range(30))[0, 1] == pytest.approx(1)
    assert first.train.x[:, -1].argmax() == 1  # The first Saturday.
    for other in others:
        np.testing.assert_allclose(other.train.x, first.train.x, atol=1e-5)
        assert other.corpus.source.checksums(range(30)) == first.corpus.source.checksums(range(30))


def test_a_date_that_reads_both_ways_is_reported_and_can_be_stated(caplog):
    TABLE.assign(day=["01/02/2024", "02/01/2024"] * 15).to_csv("t.csv", index=False)
    assert x_of("t.csv")[0, 2] < 0 and "dataset.day_first" in caplog.text
    assert x_of("t.csv", day_first=True)[0, 2] > 0
    TABLE.assign(
        day=["01/02/2024", "02/01/2024"] * 15, to=["25/12/2024", "26/12/2024"] * 15
    ).to_csv("t.csv", index=False)
    assert x_of("t.csv")[0, 2] > 0
    with pytest.raises(InputError, match="one way"):
        read_dates(pd.Series(["13/01/2024", "01/13/2024"], dtype="string"), None)


def test_units_and_stray_lines_give_the_clean_table():
    clean = TABLE.to_csv(index=False)
    header, _, rows = clean.partition("\n")
    Path("t.csv").write_text(clean)
    expected = x_of("t.csv")
    for text in (
        TABLE.assign(mass=TABLE["mass"].astype(str) + " g").to_csv(index=False),
        f"{header}\n,g,mm\n{rows}",
        f"```csv\n{clean}```\n",
        f"{clean}\nSource: a survey of 2024\n",
        TABLE.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    ):
        Path("t.csv").write_text(text)
        np.testing.assert_array_equal(x_of("t.csv"), expected)


def test_a_table_without_a_header(capsys):
    table = TABLE[["mass", "kind", "wing"]]
    table.to_csv("t.data", header=False, index=False)
    assert "no header" in refused(capsys, "label t.data --target a --out run")
    run("label t.data --header none --target 2 --out run")
    table.drop(columns="kind").to_csv("new.csv", header=False, index=False)
    run("predict run new.csv --header none --out without.csv")
    run("predict run t.data --header none --out with.csv")
    assert read("with.csv").equals(read("without.csv")) and len(read("run/predictions.csv")) == 30


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gbk", ["阿德利", "巴布亚"]),
        ("cp1250", ["Żółty", "Białooki"]),
        ("cp1251", ["адели", "папуанский"]),
    ],
)
def test_a_guessed_encoding_is_shown_and_can_be_stated(caplog, encoding, names):
    TABLE.assign(kind=np.resize([*names, ""], 30)).to_csv("t.csv", index=False, encoding=encoding)
    assert set(custom(Path("t.csv"), target_column="kind").classes) == set(names)
    assert names[0] in caplog.text and "--encoding" in caplog.text
    stated = custom(Path("t.csv"), target_column="kind", encoding="cp437").classes
    assert set(stated) == {name.encode(encoding).decode("cp437") for name in names}


def test_workbooks():
    with pd.ExcelWriter("t.xlsx", engine="openpyxl") as book:
        pd.DataFrame(np.ones((50, 9))).to_excel(book, sheet_name="lookup")
        TABLE.to_excel(book, sheet_name="data", index=False)
        TABLE[:9].to_excel(book, sheet_name="2023", index=False)
        book.sheets["data"]["XFD1048576"].font = openpyxl.styles.Font(bold=True)
        TABLE.to_excel(book, sheet_name="two", index=False, startrow=1, header=["", "g", "mm"])
        book.sheets["two"]["A1"], book.sheets["two"]["B1"] = "kind", "size"
        book.sheets["two"].sheet_state = "hidden"
    assert len(x_of("t.xlsx")) == 30 and len(x_of("t.xlsx", sheet=2023)) == 9
    assert np.array_equal(x_of("t.xlsx", sheet="two"), x_of("t.xlsx"))


def test_a_carriage_return_stays_in_its_cell():
    text = spreadsheet_csv(pd.DataFrame({"a": ["note\r=1+1"], "b": 1})).decode()
    assert list(csv.reader(io.StringIO(text, newline=None)))[1:] == [["note\n=1+1", "1"]]


def save_images(**images):
    for name, image in images.items():
        Path("d", name).mkdir(parents=True)
        Image.fromarray(image).save(f"d/{name}/1.png")


def test_deep_images_share_one_scale():
    save_images(
        **{
            name: np.full((8, 8), value, np.uint16)
            for name, value in {"a": 200, "b": 3200, "c": 51200}.items()
        }
    )
    assert custom(Path("d"), scaling="auto").train.x[:, 0, 0, 0].tolist() == [0, 15, 255]


def test_heavy_cropping_is_reported_and_the_whole_image_can_be_used(caplog):
    left = np.zeros((16, 64), np.uint8)
    left[:, :8] = 255
    save_images(a=left, b=left[:, ::-1])
    assert not custom(Path("d")).train.x.any() and "whole_image=true" in caplog.text
    assert custom(Path("d"), whole_image=True).train.x[:, 0, 0, 0].tolist() == [255, 0]


def test_a_format_that_this_pillow_lacks_does_not_hide_the_others(monkeypatch):
    monkeypatch.setattr(pixels, "FORMATS", ("FUTURE", *pixels.FORMATS))
    Image.new("L", (4, 4), 9).save("a.bmp")
    assert (pixels.as_pixels(Path("a.bmp"), (1, 4, 4)) == 9).all()


def test_a_damaged_vector_is_not_taken_from_the_cache():
    cache = VectorCache("any")
    cache.put({b"a": np.eye(2)[0], b"b": np.eye(2)[1]})
    with cache.database as database:
        ((blob,),) = database.execute("SELECT vector FROM vectors WHERE key=?", [b"a"])
        database.execute("UPDATE vectors SET vector=? WHERE key=?", [b"\1" + blob[1:], b"a"])
    assert cache.get(b"a") is None and cache.get(b"b").tolist() == [0, 1]
    cache.close()


@pytest.mark.parametrize("row", [0, 77], ids=["labeled", "unlabeled"])
@pytest.mark.parametrize("name", ["LogSumExp", "Bayes", "Incremental", "KMeans"])
def test_one_far_value_costs_no_class(name, row):
    truth = np.arange(150) % 3
    clean = np.random.default_rng(0).normal(size=(150, 4)) + 6 * np.eye(4)[truth]
    x, y = clean.copy(), np.where(np.arange(150) < 9, truth, -1)
    x[row, 3] = -9999
    with pytest.warns(UserWarning, match=rf"\[{row}\]"):
        model = getattr(ssl_graph, f"{name}Classifier")(random_state=0).fit(x, y)
    assert model.score(clean, truth) > 0.95 and x[row, 3] == -9999


def test_odd_rows_are_rows():
    rows = TABLE.to_csv(index=False).partition("\n")
    Path("t.csv").write_text(f"{rows[0]}\nrare,<0.5,n.d.\n{rows[2]}a,,\n")
    assert len(x_of("t.csv")) == 32


def test_one_hot_pixel_does_not_darken_a_set_of_deep_images():
    ramp = np.arange(100, 164, dtype=np.uint16).repeat(64).reshape(64, 64)
    save_images(
        a=ramp, b=np.where(np.arange(4096).reshape(64, 64) == 9, 65535, ramp).astype(np.uint16)
    )
    assert np.ptp(custom(Path("d"), scaling="auto").train.x[0]) > 200


def test_small_columns_among_large_signed_ones_are_not_drowned():
    np.testing.assert_allclose(
        array(NOISE * np.r_[[0.01] * 3, [100] * 17]).std(axis=0), 1, rtol=1e-4
    )
