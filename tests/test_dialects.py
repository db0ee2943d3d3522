"""Every cell of a text file comes back, whole or in chunks, or the file is refused."""

import csv
import io
import logging
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import read, refused, run
from examples import tickets

from ssl_graph.errors import InputError
from ssl_graph.reading.options import Reading
from ssl_graph.reading.table_files import TableFile, read_table
from ssl_graph.reading.tables import limits
from ssl_graph.reading.tables.numbers import Readings

pytestmark = pytest.mark.usefixtures("in_scratch")
WORDS = ["lamp", "is", "late", "Süd", "коробка", "包裹", "គណនី", "مرحبا", "🙂", "it's", "C:\\new"]
MARKS = ['"', '"Free"', '27"', '""', ",", ";", "\t", "|", "\n", "\n\n"]
NAMES = ["id", "text", "note", "label"]


def made_up(generator, marks):
    share = generator.choice([0.01, 0.05, 0.3])

    def cell():
        words = range(generator.choice([0, 1, 3, 8]))
        parts = [generator.choice(marks if generator.random() < share else WORDS) for _ in words]
        return " ".join(parts).strip() + " long" * 30_000 * (generator.random() < 0.002)

    count = generator.choice([3, 12, 60])
    return [
        [f"r{i}", cell().strip(), cell().strip(), generator.choice(["a", "b", ""])]
        for i in range(count)
    ]


def in_chunks(monkeypatch, size, path, expected=(), **keys):
    with monkeypatch.context() as patch:
        patch.setattr(limits, "LARGE_BYTES", 0)
        patch.setattr(limits, "CHUNK_CHARACTERS", size)
        return pd.concat([t.cells for t in TableFile(Path(path), expected, Reading(**keys))])


def cells_or_refusal(monkeypatch, generator):
    try:
        whole = read_table(Path("t.csv"), ["label"]).cells
    except InputError as error:
        assert "line" in str(error)
        return None
    chunked = in_chunks(monkeypatch, generator.choice([1, 40, 300, 5000]), "t.csv", ["label"])
    assert list(whole) == list(chunked) == NAMES
    assert whole.to_numpy().tolist() == chunked.to_numpy().tolist()
    return whole.to_numpy().tolist()


@pytest.mark.slow
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", ["needed", "all", "escaped", "never"])
def test_every_cell_comes_back_or_the_file_is_refused(monkeypatch, separator, quoting):
    read = 0
    for seed in range(25):
        generator = random.Random(f"{seed}{separator}{quoting}")
        is_raw, text = quoting == "never", io.StringIO()
        marks = [m for m in MARKS if not (is_raw and (m == separator or "\n" in m))]
        rows = made_up(generator, marks)
        if is_raw:
            # Such a cell has the same bytes as one that a writer has enclosed.
            rows = [[c + " x" * (c[:1] == c[-1:] == '"') for c in row] for row in rows]
            text.writelines(separator.join(row) + "\n" for row in [NAMES, *rows])
        elif quoting == "escaped":
            quoted = ([f'"{c}"'.replace('"', '\\"')[1:-2] + '"' for c in r] for r in [NAMES, *rows])
            text.writelines(separator.join(row) + "\n" for row in quoted)
        else:
            how = csv.QUOTE_ALL if quoting == "all" else csv.QUOTE_MINIMAL
            writer = csv.writer(text, delimiter=separator, quoting=how, lineterminator="\n")
            writer.writerows([NAMES, *rows])
        encoding = generator.choice(["utf-8", "utf-8-sig", "utf-16"])
        Path("t.csv").write_text(
            text.getvalue(), encoding, newline=generator.choice(["\n", "\r\n"])
        )
        found = cells_or_refusal(monkeypatch, generator)
        assert found in (rows, None), seed
        read += found is not None
    assert read >= (20 if is_raw else 25)


def tsv(**changes):
    lines = [f"{topic}\t{text}" for text, topic in tickets(40).to_numpy()]
    for line, text in changes.items():
        lines[int(line[1:]) - 2] = f"card\t{text}"
    Path("t.tsv").write_text("\n".join(["label\ttext", *lines, ""]))
    return Path("t.tsv")


@pytest.mark.parametrize("other", ['on the 27" screen', "no quote here at all"])
def test_a_stray_quote_swallows_no_row(other):
    table = read_table(tsv(l5='"It never came', l25=other)).cells
    assert len(table) == 40 and table["text"][[3, 23]].tolist() == ['"It never came', other]


def test_quotes_that_pair_up_across_rows_are_refused_until_stated():
    path = tsv(l5='"It never came', l25='its size is 27"')
    with pytest.raises(InputError, match=r"line 5 and closes in line 25 .* --quotes text"):
        read_table(path)
    rows = (len(read_table(path, (), Reading(quotes=way)).cells) for way in ("text", "doubled"))
    assert list(rows) == [40, 20]


def test_a_stray_quote_among_proper_ones_is_named():
    lines = tickets(20).to_csv(index=False).splitlines()
    Path("t.csv").write_text("\n".join([*lines[:7], '"It never came,card', *lines[7:]]))
    with pytest.raises(InputError, match="line 8 opens a quote"):
        read_table(Path("t.csv"))


def test_a_cell_may_be_of_any_length():
    table = tickets(30)
    table.loc[0, "message"] = "A line, and\nmore of it\n" * 80_000 + "End"
    table.to_csv("t.csv", index=False)
    assert read_table(Path("t.csv")).cells.to_dict("list") == table.to_dict("list")


@pytest.mark.parametrize("size", [1, 30, 100, 10_000])
def test_each_line_is_a_row_or_is_passed_over_with_a_message(monkeypatch, caplog, size):
    caplog.set_level(logging.INFO)
    rows = [f"{i},{i % 3}.5,x" for i in range(30)]
    lines = ["Our survey", "", "a,b,c", "kg,m,", *rows[:25], "a,b,c", ",,", *rows[25:], "Total,7,"]
    Path("t.csv").write_text("\n".join([*lines, "", "Source: us", "* no"]))
    assert in_chunks(monkeypatch, size, "t.csv")["a"].tolist() == list(map(str, range(30)))
    passed = [text.partition("passed over ")[2].split()[1] for text in caplog.messages]
    assert sorted(map(int, passed)) == [1, 4, 30, 37, 39, 40]


def test_a_line_break_in_an_unquoted_cell_is_reported(caplog):
    Path("t.csv").write_text("a,b,c,d\n" + "1,x,y,2\n" * 20 + "1,broken\nhere,y,2\n")
    read_table(Path("t.csv"))
    assert "fewer cells than columns in lines 22, 23" in caplog.text


def test_a_stated_encoding_reads_cut_off_characters_as_marks(caplog):
    lines = [f"{i},لم تصل الشحنة بعد".encode() for i in range(30)]
    lines[4], lines[9] = lines[4][:-1], lines[9][:-1]
    Path("t.csv").write_bytes(b"\n".join([b"id,text", *lines]))
    read_table(Path("t.csv"))
    assert "add --encoding NAME, which is utf-8 for a damaged file" in caplog.text
    texts = read_table(Path("t.csv"), (), Reading(encoding="utf-8")).cells["text"]
    assert texts[0] == "لم تصل الشحنة بعد" and len(texts) == 30
    assert np.flatnonzero(texts.str.contains("\ufffd")).tolist() == [4, 9]


def test_a_file_that_ends_within_a_character_is_refused_until_its_encoding_is_stated():
    Path("t.csv").write_bytes("id,text\n1,café crème\n2,thé".encode()[:-1])
    with pytest.raises(InputError, match=r"damaged characters.* --encoding utf-8"):
        read_table(Path("t.csv"))
    texts = read_table(Path("t.csv"), (), Reading(encoding="utf-8")).cells["text"]
    assert texts.tolist() == ["café crème", "th\ufffd"]


def test_qualtrics_further_header_rows_are_no_data():
    names = ["StartDate", "EndDate", "Progress", "Finished", "Q1", "code"]
    second = ["Start Date", "End Date", "Progress", "Finished", "What went wrong?", "code"]
    third = [f'{{"ImportId":"{name}"}}' for name in names]
    rows = [["2025-01-01", "2025-01-02", "100", "True", t, c] for t, c in tickets(9).to_numpy()]
    for extra in ([second], [second, third]):
        pd.DataFrame([*extra, *rows], columns=names).to_csv("t.csv", index=False)
        assert read_table(Path("t.csv")).cells.to_numpy().tolist() == rows


@pytest.mark.parametrize("marks", [".,", ",."])
def test_each_cell_is_read_with_both_decimal_marks(marks):
    nan, long = np.nan, 0.00012345678901234567
    # With the cell's mark as the decimal one, and as that between thousands.
    expected = {
        **{"1.234": (1.234, 1234), "-12.500": (-12.5, -12500), "+999.000": (999, 999000)},
        **{"0.123": (0.123, nan), "01.234": (1.234, nan), "1234.567": (1234.567, nan)},
        **{"5": (5, 5), "5.": (5, nan), ".5": (0.5, nan), repr(long): (long, nan)},
        **{"1.2e3": (1200, nan), "1.234e2": (123.4, 123400)},
        **dict.fromkeys(["", "NA", ".", "-", "e5", "1e999", "١٢"], (nan, nan)),
    }
    column = pd.Series(list(expected), dtype="string").str.replace(".", marks[0])
    point, comma = Readings(column.to_frame("a")).both["a"]
    found = np.transpose([point, comma] if marks[0] == "." else [comma, point])
    np.testing.assert_array_equal(found, list(expected.values()))


@pytest.fixture
def orders():
    generator = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(generator.integers(340, size=300), "D")
    table = pd.DataFrame({"order_id": range(300), "day": days, "size": generator.normal(5, 2, 300)})
    truth = np.where(days.month > 6, "late", "early") + np.where(table["size"] > 5, "L", "S")
    table.assign(y=np.where(table.index < 100, truth, "")).to_csv("train.csv", index=False)
    run("label train.csv --target y --out run method=poisson")
    return table.round({"size": 3})


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 700, 4000])
def test_a_new_file_s_formats_are_settled_once_for_all_its_chunks(
    orders, monkeypatch, capsys, size
):
    # Only its last row shows that the day comes first, and that the comma is the decimal mark.
    new = orders[(orders["day"].dt.day <= 12) & (orders["size"] >= 1)].iloc[:60]
    new = pd.concat([new, new[:1].assign(order_id=999, day=pd.Timestamp("2024-12-25"), size=0.5)])
    new.to_csv("plain.csv", index=False)
    text = new.to_csv(
        index=False, sep=";", decimal=",", float_format="%.3f", date_format="%d/%m/%Y"
    )
    Path("saved.csv").write_text(text + "998;01/01/2024;unknown\nTotal;;95\n;;\n")
    run("predict run plain.csv --out plain-out.csv")
    capsys.readouterr()
    run("predict run saved.csv --out whole.csv")
    said = capsys.readouterr().out
    monkeypatch.setattr(limits, "LARGE_BYTES", 0)
    monkeypatch.setattr(limits, "CHUNK_CHARACTERS", size)
    run("predict run saved.csv --out chunked.csv")
    assert capsys.readouterr().out == said.replace("whole", "chunked")
    assert "'unknown' (first in row 62)" in said and "line 64 as a total" in said
    pd.testing.assert_frame_equal(read("chunked.csv"), read("whole.csv"), atol=2e-4)
    pd.testing.assert_frame_equal(read("chunked.csv")[:-1], read("plain-out.csv"), atol=2e-4)


def test_dates_in_both_orders_are_refused_wherever_they_stand(orders, monkeypatch, capsys):
    days = ["25/12/2024", *["01/01/2024"] * 298, "12/25/2024"]
    orders.assign(day=days).to_csv("new.csv", index=False)
    monkeypatch.setattr(limits, "LARGE_BYTES", 0)
    monkeypatch.setattr(limits, "CHUNK_CHARACTERS", 500)
    assert "in one way" in refused(capsys, "predict run new.csv --out new-out.csv")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_a_small_table_is_read_in_little_memory():
    tickets(60).to_csv("t.csv", index=False)
    line = f"{sys.executable} -m ssl_graph label t.csv --target topic --out run --dry-run"
    done = subprocess.run(
        ["sh", "-c", f"ulimit -v 2200000; {line}"], capture_output=True, text=True
    )
    assert "has 60 rows" in done.stdout and done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "between", [[], ["7,late, and wet,a", "8,so late,b", "9,gone,", "10,short"]]
)
def test_stray_quotes_around_uneven_rows_are_not_passed_over(between):
    rows = [f"{i},my parcel is late,a" for i in range(20)]
    lines = ["id,text,label", *rows, '6,"late parcel,', *between, '13,screen 5",a']
    Path("t.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match="opens in line 22"):
        read_table(Path("t.csv"))


def test_one_greeting_of_two_lines_is_one_cell():
    table = pd.DataFrame({"text": ["Hello, team\nit is late", *["it is wet"] * 20], "label": "a"})
    table.to_csv("t.csv", index=False)
    assert read_table(Path("t.csv")).cells.to_dict("list") == table.to_dict("list")
