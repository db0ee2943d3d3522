"""Folders of documents, in which every file is a row or is listed as skipped."""

import os
import random
from pathlib import Path

import pypdfium2
import pytest
from commands import read, refused, run
from documents import write_document
from PIL import Image

import ssl_graph
from ssl_graph.inputs.kinds import read_source
from ssl_graph.reading import documents

pytestmark = pytest.mark.usefixtures("in_scratch")
TEXTS = {"bill": "Please refund my café invoice", "login": "My password is not accepted"}


@pytest.mark.parametrize("suffix", [*documents.SUFFIXES, ".PDF"])
def test_each_kind_gives_its_text(suffix):
    write_document(f"data/a{suffix}", TEXTS["bill"])
    assert read_source(Path("data")).preview(0) == TEXTS["bill"]


@pytest.mark.usefixtures("without_reports")
@pytest.mark.parametrize("seed", range(6))
def test_every_file_is_a_row_or_is_listed(seed, capsys):
    dice, are_images = random.Random(seed), seed % 3 == 0
    odd = [".doc", ".csv", "", ".png", ".zip", ".wav", *documents.SUFFIXES]
    folders = [*TEXTS, "unlabeled", "bill/old", ".git", "", "__MACOSX/bill"]
    good = set()
    for number in range(24):
        name = [*TEXTS][number % 2]
        path = Path(
            "data", name, f"{number}{'.png' if are_images else dice.choice(documents.SUFFIXES)}"
        )
        write_document(path, f"{TEXTS[name]} {'again ' * number}")
        if are_images:
            Image.new("RGB", (8, 8), (number, 200 * (number % 2), 0)).save(path)
        good.add(path.relative_to("data").as_posix())
    for number in range(12):
        stem = dice.choice([f"x{number}", f".x{number}", "README", f"~$é {number}"])
        (path := Path("data", dice.choice(folders), stem + dice.choice(odd))).parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_bytes(dice.randbytes(dice.choice([0, 40])))
    os.mkfifo("data/bill/pipe.txt")
    Path("data/login/gone.pdf").symlink_to("nowhere")
    files = {p.relative_to("data").as_posix() for p in Path("data").rglob("*") if not p.is_dir()}

    run("label data --out run features=raw method=poisson")
    rows, skipped = set(read("run/predictions.csv")["id"]), read("run/skipped.csv")
    assert rows >= good and sorted([*rows, *skipped["id"]]) == sorted(files)
    assert all(skipped["reason"]) and "Skipped  " in capsys.readouterr().out


def test_a_scan_and_a_document_past_a_limit_are_listed_as_such(monkeypatch):
    for number in range(12):
        name = [*TEXTS][number % 2]
        write_document(f"data/{name}/{number}.eml", f"{TEXTS[name]} {'again ' * number}")
    write_document("data/bill/scan.pdf", "")
    with pypdfium2.PdfDocument.new() as long:
        for _ in range(documents.MAX_PAGES + 1):
            long.new_page(10, 10).close()
        long.save("data/bill/long.pdf")
    with Path("data/login/huge.docx").open("wb") as file:
        file.truncate(50 * documents.MAX_BYTES)
    for _ in range(2):  # The second round must not take the first's report for a document.
        run("label data --out data/run features=raw")
    reasons = read("data/run/skipped.csv").set_index("id")["reason"]
    assert "scan" in reasons["bill/scan.pdf"] and "5,001 pages" in reasons["bill/long.pdf"]
    assert "the limit is 200,000,000" in reasons["login/huge.docx"]
    assert len(read("data/run/predictions.csv")) == 12
    write_document("new.docx", TEXTS["login"])
    assert list(ssl_graph.load("data/run").predict(["new.docx"])) == ["login"]


@pytest.mark.parametrize(
    ("file", "text", "extra"),
    [
        ("data/a.pdf", "Some words", "documents"),
        ("refs.ris", "TY  - JOUR\nTI  - A\nER  - \n", "references"),
        ("survey.sav", "-", "statistics"),
    ],
)
def test_a_missing_reader_names_its_extra(file, text, extra, capsys, monkeypatch):
    write_document(file, text)
    monkeypatch.setattr("ssl_graph.errors.find_spec", lambda name: None)
    message = refused(capsys, f"label {file.partition('/')[0]} --out run features=raw")
    assert f"pip install 'ssl-graph[{extra}]'" in message
