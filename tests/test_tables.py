"""Tables as people save them must give the same data set as clean ones."""

import io

import numpy as np
import pandas as pd
import pytest
from tables import read, with_labels

from ssl_graph.errors import InputError
from ssl_graph.inputs.custom import custom
from ssl_graph.reading.labels.classes import MAX_CLASSES
from ssl_graph.reading.table_files import read_table
from ssl_graph.reading.tables import limits
from ssl_graph.reading.tables.numbers import DecimalMarks, Readings
from ssl_graph.reading.tables.safe_csv import spreadsheet_csv, unescape

CLEAN = """size,change,région,kind
1.5,-2,Süd,Café
1200.25,3,Nord,thé vert
3,,Süd,
4.75,7,Île,NA
2.5,-1,Nord,Café
"""
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "decimal commas": GERMAN.encode(),
    "thousands": GERMAN.replace("1200", "1.200").encode(),
    "quoted thousands": CLEAN.replace("1200.25", '"$1,200.25"').encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "empty rows": ("\n" + CLEAN.replace("\n", "\n,,,\n\n")).encode(),
    "title": ("Customers, by kind\nExported;today\n\n" + GERMAN).encode(),
    "separator line": ("sep=;\n" + GERMAN).encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "empty column": CLEAN.replace("\n", ",\n").encode(),
    "other case": CLEAN.replace("-1,Nord,Café", "-1,NORD, café").replace("kind", "Kind").encode(),
    "trailing minus": CLEAN.replace("-2", "2-").replace("-1", "(1)").encode(),
    "wide digits": CLEAN.replace("4.75", "４．７５").encode(),
    "total": (CLEAN + "Total,7,,\n").encode(),
    "minus sign": CLEAN.replace("-", "−").encode(),
}


def assert_is_the_clean_table(dataset):
    assert dataset.classes == ["Café", "thé vert"]
    assert dataset.train.y.tolist() == [0, 1, -1, -1, 0]
    size, change = np.array([1.5, 1200.25, 3, 4.75, 2.5]), np.array([-2, 3, np.nan, 7, -1])
    expected = np.c_[
        (size - size.mean()) / size.std(),
        np.nan_to_num((change - np.nanmean(change)) / np.nanstd(change)),
        np.isnan(change),
        np.eye(3)[[1, 0, 1, 2, 0]],
    ]
    np.testing.assert_allclose(dataset.train.x, expected, rtol=1e-5)


@pytest.mark.parametrize("way", SAVED)
def test_text_as_people_save_it(tmp_path, way):
    assert_is_the_clean_table(read(tmp_path, SAVED[way], anonymize=False))


def test_parquet_and_xlsx(tmp_path):
    table = pd.read_csv(io.StringIO(CLEAN))
    table.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"Notes": ["see the next sheet"]}).to_excel(book, sheet_name="About")
        table.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["B1"] = "A title"
    datasets = [
        custom(tmp_path / name, target_column="kind", anonymize=False)
        for name in ("t.parquet", "t.XLSX")
    ]
    for dataset in datasets:
        assert_is_the_clean_table(dataset)
        assert dataset.corpus.source.checksums(range(5)) == read(
            tmp_path, GERMAN
        ).corpus.source.checksums(range(5))


@pytest.mark.parametrize(
    ("cells", "classes", "said"),
    [
        (["0", "1", "-1"], ["0", "1"], "as unlabeled"),
        (["0.0", "1.0", "-1.0"], ["0.0", "1.0"], "as unlabeled"),
        (["a", "b", "-1", ""], ["a", "b"], "as unlabeled"),
        (["-1", "+1", ""], ["-1", "+1"], "as a class"),
        (["-2", "-1", "0"], ["-1", "-2", "0"], "as a class"),
        (["-1", "0", "1", ""], ["-1", "0", "1"], "as a class"),
        (["007", "7", "None", "1.10", "N/A"], ["1.10", "None", "7", "007"], "'N/A' as unlabeled"),
        (["cat", "cat", "cat.", "ｃａｔ", "dog"], ["cat", "dog"], "Merged"),
        (["Big Cat", "Big Cat", "big  cat", "dog"], ["Big Cat", "dog"], "Merged"),
    ],
)
def test_classes_stay_as_typed_and_the_reading_is_said(tmp_path, caplog, cells, classes, said):
    caplog.set_level("INFO")
    assert read(tmp_path, with_labels(*cells)).classes == classes
    assert said in caplog.text


def test_minus_one_can_be_declared_a_class(tmp_path):
    dataset = read(tmp_path, with_labels(-1, 0, 1), minus_one_is_class=True)
    assert dataset.classes == ["-1", "0", "1"]


def test_identifiers_are_left_out_with_a_note(tmp_path, caplog):
    caplog.set_level("INFO")
    generator = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "number": generator.permutation(30) + 1001,
            "CustomerID": generator.choice(10**6, 30, replace=False),
            "mail": [f"user{i}@example.org" for i in range(30)],
            "paid": generator.choice(10**6, 30, replace=False),
            "store_id": [7, 9, 11] * 10,
            "kind": ["a", "b"] * 15,
        }
    )
    columns = read(tmp_path, table.to_csv()).inputs["values"]["columns"]
    assert {c["name"]: c["categories"] for c in columns} == {
        "paid": [],
        "store_id": ["11", "7", "9"],
    }
    assert "(see --text): '', 'number', 'CustomerID'" in caplog.text
    assert "(see dataset.codes): 'mail'" in caplog.text


def test_an_ambiguous_number_follows_the_other_columns_and_is_reported(caplog):
    table = pd.DataFrame({"a": ["1,234", "5"], "b": ["0,5", "12 %"]}, dtype="string")
    assert DecimalMarks().add(Readings(table)).commas({"a": 1}) == {"a", "b"}
    assert Readings(table).numbers["b"].tolist() == [0.5, 0.12]
    assert Readings(table).numbers["a"].tolist() == [1.234, 5]
    assert Readings(table[["a"]]).numbers["a"].tolist() == [1234, 5]
    assert "read '1,234' as 1.234" in caplog.text


def test_a_point_that_nothing_explains_is_reported(tmp_path, caplog):
    read(tmp_path, "a,b,kind\n1.200,0.5,x\n950,1,y\n")
    assert "1.200" not in caplog.text
    read(tmp_path, "a,kind\n1.200,x\n950,y\n")
    assert "read '1.200' as 1.2" in caplog.text


def test_a_word_may_fill_most_of_a_column_of_numbers(tmp_path):
    rows = "".join(f"{cell},{'ab'[i % 2]}\n" for i, cell in enumerate("1135792468" + "-" * 12))
    x = read(tmp_path, "x,kind\n" + rows).train.x
    assert x[10:].tolist() == [[0, 1]] * 12
    assert not x[:10, 1].any()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_labels("", ""), "no labels"),
        (with_labels("a", "A", ""), "at least two classes"),
        ("x,y\n1,a\n2,b\n", "no column 'kind', only 'x', 'y'"),
        ("x,kind,kind\n1,b,a\n", "2 columns called 'kind'"),
        ("x,kind\n1,a\n2,5,b\n3,b\n", "row 2 has 'b' in column 3"),
        ("x,kind\n", "no rows"),
        ("0.5,1\n2.5,0\n", "add a header"),
        ("x,kind\n1e200,a\n2,b\n", "beyond the limit"),
        ("", "empty"),
        (bytes(range(256)), "not text"),
    ],
)
def test_bad_tables_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.npz"])
def test_damaged_files_are_refused(tmp_path, name):
    with pytest.raises(InputError, match=f"cannot read .*{name}"):
        read(
            tmp_path,
            b"PK\x03\x04 and no more",
            name,
            target_column=None if "npz" in name else "kind",
        )


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="1,001 classes; the limit is 1,000"):
        read(tmp_path, with_labels(*range(MAX_CLASSES + 1)))
    monkeypatch.setattr(limits, "MAX_CELLS", 10)
    with pytest.raises(InputError, match="cells; the limit is 10"):
        read(tmp_path, CLEAN)


def test_formulas_stay_text_and_negative_numbers_stay_numbers(tmp_path):
    cells = [
        "=1+1",
        "+cmd",
        "-x",
        "@A1",
        "'=quoted",
        "-1",
        "-2.5e3",
        "-1.200.000",
        "-5%",
        "+1",
        "'tis",
    ]
    content = spreadsheet_csv(pd.DataFrame({"=a": cells, "b": -0.5}))
    written = [line.split(",")[0] for line in content.decode().splitlines()]
    assert written == ["'=a", "'=1+1", "'+cmd", "'-x", "'@A1", "''=quoted", *cells[5:]]
    (tmp_path / "t.csv").write_bytes(content)
    assert list(map(unescape, read_table(tmp_path / "t.csv").cells.iloc[:, 0])) == cells


def test_arrays_of_features_and_of_images(tmp_path):
    path, y = tmp_path / "a.npz", [3, 10, -1, np.nan]
    np.savez(path, x=[[1, 5], [3, 5], [np.nan, 5], [2, 5]], y=y)
    dataset = custom(path)
    assert (dataset.classes, dataset.train.y.tolist()) == (["3", "10"], [0, 1, -1, -1])
    np.testing.assert_allclose(dataset.train.x[:, 0], np.array([-1, 1, 0, 0]) * 1.5**0.5)

    images = np.random.default_rng(0).integers(256, size=(4, 3, 6, 5), dtype=np.uint8)
    for x in (images, images.transpose(0, 2, 3, 1), images / 255, images.astype(float)):
        np.savez(path, x=x, y=y)
        np.testing.assert_array_equal(custom(path).train.x, images)

    for y, classes in (
        (np.char.encode(["é", "z", "", ""], "utf-8"), ["z", "é"]),
        (np.array([3, 10, -1, -1], ">i4"), ["3", "10"]),
    ):
        np.savez(path, x=images, y=y)
        assert custom(path).classes == classes

    np.savez(path, x=images, y=np.array(["a", "b", None, None]))
    with pytest.raises(InputError, match="numbers or text"):  # Reading it would need pickle.
        custom(path)


@pytest.mark.parametrize("label", ["猫", "猫 …", "é", "Ж"])
def test_short_utf_8_is_never_taken_for_another_encoding(tmp_path, label):
    (tmp_path / "labels.csv").write_bytes(f"id,label\n1,{label}\n2,dog\n".encode())
    assert read_table(tmp_path / "labels.csv").cells["label"].tolist() == [label, "dog"]
