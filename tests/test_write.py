"""--write: the user's own table comes back, with our columns after its own."""

import shutil
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from commands import read, refused, run
from examples import blobs

import ssl_graph

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
OURS = ["label", "confidence", "source", "familiarity"]
QUICK = "--target tree --out run method=poisson"


def trees():
    truth = blobs(known=15, rows=60)
    return read("a.csv"), truth


def cells(path):
    return [*openpyxl.load_workbook(path).active.iter_rows()]


def test_a_csv_file_keeps_its_cells_and_gets_types_in_the_other_formats():
    table, truth = trees()
    codes = {"zip": "007", "code": ["1.1", "1.10"] * 30, "long": "12345678901234567890"}
    table = table.round(3).assign(**codes, count=[3, ""] * 30, note="=1+1")
    table.to_csv("a.csv", index=False)
    run(f"label a.csv {QUICK} --write out.csv")
    own, written = (pd.read_csv(f, dtype=str, keep_default_na=False) for f in ("a.csv", "out.csv"))
    assert [*written] == [*own, *OURS] and written[[*own]].equals(own.assign(note="'=1+1"))
    assert read("out.csv")[OURS].equals(read("run/predictions.csv")[OURS])
    assert (written["label"] == truth).mean() > 0.9

    run("label a.csv --out run --write out.xlsx")
    first = cells("out.xlsx")[1]
    assert [cell.value for cell in first[5:10]] == ["007", "1.1", codes["long"], 3, "=1+1"]
    assert first[0].value == table["a"][0] and first[9].data_type == "s"
    run("label a.csv --out run --write out.parquet")
    schema = pq.read_schema("out.parquet")
    assert (schema.field("a").type, schema.field("count").type) == (pa.float64(), pa.int64())
    assert pd.read_parquet("out.parquet")["zip"][0] == "007"


def test_semicolons_and_decimal_commas_stay():
    table, _ = trees()
    table.to_csv("a.csv", index=False, sep=";", decimal=",")
    run(f"label a.csv {QUICK} --write out.csv")
    written = pd.read_csv("out.csv", sep=";", decimal=",")
    assert written["a"].equals(table["a"]) and written["confidence"].between(0, 1).all()


def test_a_workbook_keeps_each_cell_s_type_below_a_title_and_beside_gaps():
    table, _ = trees()
    book = openpyxl.Workbook()
    own = [datetime(2024, 5, 17, 8, 30), True, "007", 7]
    book.active.append(["Trees of the park"])
    book.active.append([*table, "seen", "tall", "zip", "mixed"])
    for number, row in enumerate(table.to_numpy().tolist()):
        book.active.append([*row, *own[:3], number if number % 2 else "none"])
        if number == 30:
            book.active.append([])
    book.save("a.xlsx")
    run(f"label a.xlsx {QUICK} --write out.xlsx")
    header, *rows = ([cell.value for cell in row] for row in cells("out.xlsx"))
    assert header == [*table, "seen", "tall", "zip", "mixed", *OURS] and len(rows) == 60
    assert rows[59][5:9] == [*own[:3], 59] and rows[58][8] == "none"
    assert [row[0] for row in rows] == pytest.approx(table["a"].tolist())
    run("label a.xlsx --out run --write out.parquet")
    assert pd.read_parquet("out.parquet")["tall"].dtype == bool


def test_parquet_keeps_its_schema_and_its_index():
    table, _ = trees()
    table = table.assign(
        count=pd.array([1, None] * 30, "Int32"),
        kind=pd.Categorical(["x", "y"] * 30),
        when=pd.Timestamp("2024-05-17 08:30", tz="Europe/Paris"),
        day=date(2024, 5, 17),
        price=Decimal("1.10"),
        words=[["a", "b"]] * 60,
    ).set_index(pd.Index([f"T{n}" for n in range(60)], name="tag"))
    table.to_parquet("a.parquet")
    run(f"label a.parquet {QUICK} --ignore words --write out.parquet")
    before = pq.read_table("a.parquet")
    assert pq.read_table("out.parquet").select(before.column_names).equals(before)
    pd.testing.assert_frame_equal(
        pd.read_parquet("out.parquet").drop(columns=OURS), pd.read_parquet("a.parquet")
    )
    run("label a.parquet --out run --write out.xlsx")
    values = [cell.value for cell in cells("out.xlsx")[1]]
    assert {"2024-05-17 08:30:00+02:00", '["a", "b"]', "T0"} <= set(values)


def test_a_session_writes_its_frame_and_marks_our_names_if_they_are_taken():
    table, _ = trees()
    frame = table.rename(columns={"tree": "Label"}).set_index(np.arange(60) + 100)
    options = {"target": "Label", "overrides": ["method=poisson"], "write": "out.parquet"}
    ssl_graph.LabelingSession(frame, **options).fit()
    written = pd.read_parquet("out.parquet")
    assert [*written] == ["index", *frame, *(f"{name} (ssl-graph)" for name in OURS)]
    assert written["index"].tolist() == [*frame.index]


def test_nothing_is_replaced_but_our_own_last_table(capsys):
    trees()
    Path("link.csv").symlink_to("a.csv")
    Path("mine.csv").write_text("a,b\n1,2\n")
    for name, cause in {
        "a.csv": "never replaced",
        "link.csv": "never replaced",
        "mine.csv": "would be lost",
        "run/predictions.csv": "a file of the run",
        "out.txt": ".csv, .xlsx, .parquet",
    }.items():
        assert cause in refused(capsys, f"label a.csv {QUICK} --write {name}")
    run(f"label a.csv {QUICK} --write out.csv")
    Path("more.csv").write_text("id,label\n60,ash\n")
    run("label a.csv --out run --labels more.csv")
    assert read("out.csv")["source"][59] == "given"

    read("out.csv").assign(note="mine").to_csv("out.csv", index=False)
    run("label a.csv --out run")
    assert "the table was not written" in capsys.readouterr().out and "note" in read("out.csv")
    Path("out.csv").unlink()
    run("label a.csv --out run --write none")
    run("label a.csv --out run")
    assert not Path("out.csv").exists()


def test_a_folder_from_elsewhere_does_not_say_where_the_rows_go():
    trees()
    run(f"label a.csv {QUICK} --write theirs.csv")
    Path("theirs.csv").unlink()
    shutil.copy("a.csv", "b.csv")
    run("label b.csv --out run")
    assert not Path("theirs.csv").exists()


@pytest.mark.parametrize("target", ["tree", "label"])
def test_our_columns_come_back_neither_as_features_nor_as_labels(target):
    trees()
    run(f"label a.csv {QUICK} --write out.csv")
    run(
        f"label out.csv --target {target} --out again --write twice.csv",
        *["--ignore=tree"] * (target != "tree"),
    )
    assert (read("again/predictions.csv")["source"] == "given").sum() == 15
    assert ssl_graph.load("again").encoder.column_names == [*"abcd"]
    assert [*read("twice.csv")] == [*read("out.csv")]


def test_predict_writes_the_table_too(capsys):
    table, truth = trees()
    run(f"label a.csv {QUICK}")
    table.drop(columns="tree").assign(id=range(500, 560)).to_excel("new.xlsx", index=False)
    for _ in range(2):
        run("predict run new.xlsx --write out.xlsx --probabilities")
    written = pd.read_excel("out.xlsx")
    assert [*written][:9] == [*"abcd", "id", *OURS] and "probability of ash" in written
    assert (written["label"] == truth).mean() > 0.9
    assert "never replaced" in refused(capsys, "predict run new.xlsx --write new.xlsx")
    assert "more than earlier" in refused(capsys, "predict run new.xlsx --write a.csv")
    assert "--out or --write" in refused(capsys, "predict run new.xlsx")
