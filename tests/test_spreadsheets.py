"""The questions, as a person with a spreadsheet gets them and gives them back."""

import errno
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from commands import files, read, refused, run
from examples import blobs
from workspaces import labels_in, type_into

import ssl_graph

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
LABEL = "label a.csv --target tree --out run method=poisson"


def started(*classes):
    names = dict(zip(["ash", "birch", "cedar"], classes, strict=True))
    blobs(known=30)
    read("a.csv").replace(names).to_csv("a.csv", index=False)
    run(LABEL)


def given():
    table = pd.read_csv("run/predictions.csv", dtype={"label": str}, index_col="id")
    return table.query("source == 'given' and id > 30")["label"].to_dict()


def answer(labels, rewritten):
    """A spreadsheet rewrites each cell alike, typed or not. Returns what was meant, by id."""
    table = pd.read_csv("run/label_next.csv", dtype=str)
    table.loc[: len(labels) - 1, "label"] = labels
    table.replace(rewritten).to_csv("run/label_next.csv", index=False)
    return dict(zip(table["id"].astype(int), labels, strict=False))


@pytest.mark.slow
@pytest.mark.parametrize(
    "rewritten",
    [
        {"1-2": "02-Jan", "3-5": "05-Mar", "6-10": "10-Jun"},
        {"1-2": "1/2/2026", "3-5": "3/5/2026", "6-10": "6/10/2026"},
        {"1-2": "01. Feb", "3-5": "03. Mai", "6-10": "06. Okt"},
        {"1.10": "1.1", "2.50": "2.5", "3.7": "3.7"},
        {"1e3": "1000", "2E5": "2.00E+05", "other": "other"},
    ],
    ids=lambda rewritten: next(iter(rewritten.values())),
)
def test_a_rewritten_class_comes_back_as_it_was_meant(rewritten):
    started(*rewritten)
    meant = answer(list(rewritten), rewritten)
    run(LABEL)
    assert given() == meant and set(ssl_graph.load("run").classes) == set(rewritten)


def test_a_label_that_could_be_either_class_is_refused_unless_the_file_was_spared(capsys):
    started("1.1", "1.10", "1.2")
    written = Path("run/label_next.csv").read_bytes()
    answer(["1.1", "1.10"], {"1.10": "1.1"})
    assert "a spreadsheet may have made the label '1.1'" in refused(capsys, LABEL)
    Path("run/label_next.csv").write_bytes(written)
    meant = answer(["1.1", "1.2"], {})
    run(LABEL)
    assert given() == meant


@pytest.mark.parametrize("case", ["codes-1.10", "codes-range"])
def test_answers_that_excel_has_saved(case, real_data, capsys):
    folder = real_data("cases") / "cases" / case
    line = f"label {folder}/t.csv --target code --out run features=raw"
    run(line)
    classes, before = ssl_graph.load("run").classes, len(labels_in("run"))
    answers = (folder / "label_next_from_excel.csv").read_bytes()
    Path("run/label_next.csv").write_bytes(answers)
    if case == "codes-1.10":
        assert "spreadsheet" in refused(capsys, line)
        return
    run(line)
    assert ssl_graph.load("run").classes == classes
    assert (
        len(labels_in("run")) == before + (read("run/round-1/label_next.csv")["label"] != "").sum()
    )


def test_the_workbook_keeps_text_as_text_offers_the_classes_and_is_read():
    started("1.1", "1.10", "=1+1")
    book = openpyxl.load_workbook("run/label_next.xlsx")
    questions = book["questions"]
    [listed] = questions.data_validations.dataValidation
    assert "B2" in listed and listed.formula1.startswith("classes!")
    assert {"1.1", "1.10", "=1+1", "skip"} <= {cell.value for cell in book["classes"]["A"]}
    assert {cell.data_type for sheet in book for row in sheet for cell in row if cell.value} == {
        "s"
    }
    assert {cell.number_format for cell in questions["B"]} == {"@"}
    questions["B2"], questions["B3"] = "1.10", "1.1"
    book.save("run/label_next.xlsx")
    run(LABEL)
    assert given() == {int(questions["A2"].value): "1.10", int(questions["A3"].value): "1.1"}


def test_a_random_question_has_no_suggestion():
    started("ash", "birch", "cedar")
    workbook = pd.read_excel("run/label_next.xlsx", engine="openpyxl", keep_default_na=False)
    for table in read("run/label_next.csv"), workbook:
        is_random = table["reason"] == "random"
        assert 0 < is_random.sum() < len(table)
        for column in ("suggestion", "confidence"):
            assert list(table[column] == "") == list(is_random)


def test_nothing_moves_while_a_spreadsheet_holds_the_questions(monkeypatch, capsys):
    started("ash", "birch", "cedar")
    type_into("label_next.csv", {40: "ash"})
    before, rename = files("run"), Path.rename

    def as_on_windows(path, target):
        if path.name == "label_next.csv":
            raise PermissionError(errno.EACCES, "The file is used by another process", str(path))
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", as_on_windows)
        with pytest.raises(SystemExit):
            run(LABEL)
    assert "If a spreadsheet has it open, close it" in capsys.readouterr().err
    assert files("run") == before and not Path("run/round-1").exists()
    run("predict run a.csv --out p.csv")
    run(LABEL)
    assert given() == {40: "ash"}
