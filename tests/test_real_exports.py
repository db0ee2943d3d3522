"""Tables as databases, survey tools and trackers export them."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pyreadstat
import pytest
from commands import read, refused, run
from examples import blobs, tickets, tree

import ssl_graph
from ssl_graph.errors import InputError
from ssl_graph.inputs.kinds import read_source
from ssl_graph.reading.options import Reading
from ssl_graph.reading.tables.names import numbered

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")


def source(name, text=None, **keys):
    if text is not None:
        Path(name).write_text(text if isinstance(text, str) else json.dumps(text), "utf-8")
    return read_source(Path(name), Reading(**keys))


def roles(folder="run"):
    description = json.loads(Path(folder, "result.json").read_text())["inputs"]["values"]
    return {each["name"]: each["role"] for each in description["description"]["columns"]}


def test_an_empty_column_stops_no_start_and_is_no_feature(capsys):
    truth = blobs(known=30)
    read("a.csv").assign(attachment="").to_csv("a.csv", index=False)
    run("label a.csv --out run")
    assert "mostly empty" in capsys.readouterr().out and len(read("run/label_next.csv")) == 20
    pd.DataFrame({"row": range(31, 43), "label": truth[30:42]}).to_csv("l.csv", index=False)
    run("label a.csv --out run --labels l.csv")
    assert "mostly empty" in roles()["tree"] and roles()["a"] == "numbers"
    run("label a.csv --out run --ignore not:tree")
    assert roles()["tree"] == "categories"
    run("label a.csv --out other --target tree")
    assert "the same in every row" in roles("other")["attachment"]


def test_only_a_column_named_as_labels_asks_for_the_target(capsys):
    blobs(known=30)
    read("a.csv").rename(columns={"tree": "Label"}).to_csv("a.csv", index=False)
    assert "--target Label, or give --target none" in refused(capsys, "label a.csv --out run")
    for line in ("--out run --target none", "--out run", "--out other --ignore label"):
        run(f"label a.csv {line}")
        assert "0 training rows are labeled" in capsys.readouterr().out
    run("label a.csv --out run --target label")
    assert "30 training rows are labeled" in capsys.readouterr().out


RIS = "TY  - JOUR\nTI  - {0}\nAU  - Roe, A.\nAU  - Doe, B.\n"
RIS += "AB  - First\nsecond\nPY  - 2001\nER  - \n\n"
PUBMED = "PMID- 3000{1}\nDP  - 2001 Mar\nTI  - {0}\nAB  - First\n      second\n"
PUBMED += "FAU - Roe, A.\nFAU - Doe, B.\n\n"


@pytest.mark.parametrize("name", ["refs.txt", "refs.ris", "refs.nbib", "refs.csv", "download"])
@pytest.mark.parametrize("form", [RIS, PUBMED, RIS.replace("ER  - \n", "")])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_each_reference_is_one_row(name, form, encoding):
    titles = [f"Étude {word}" for word in "abc"]
    text = "".join(form.format(title, number) for number, title in enumerate(titles))
    Path(name).write_text(text, encoding, newline="\r\n")
    rows = source(name)
    assert [rows.preview(row).strip() for row in range(3)] == [f"{t} First second" for t in titles]
    assert rows.table[["authors", "year"]].to_numpy().tolist() == [["Roe, A.; Doe, B.", "2001"]] * 3


def test_another_bibliography_is_not_read_line_by_line():
    with pytest.raises(InputError, match="BibTeX: export them as RIS"):
        source("refs.txt", "@article{a0,\n title={What now?},\n year={2000}\n}\n" * 9)


@pytest.mark.parametrize("suffix", [".dta", ".sav"])
def test_stata_and_spss_have_their_value_labels(suffix):
    table = pd.DataFrame({"age": [30.0, 99, 41], "code": [1, 2, np.nan]})
    words = {"code": {1: "billing", 2: "login"}, "age": {99: "refused"}}
    write = pyreadstat.write_dta if suffix == ".dta" else pyreadstat.write_sav
    write(table, name := f"s{suffix}", variable_value_labels=words)
    rows = source(name, target_column="code")
    assert rows.labels == ["billing", "login", ""] and [*rows.table["age"]] == [
        "30",
        "refused",
        "41",
    ]
    assert source(name, target_column="code", number=True).labels == ["1", "2", ""]


@pytest.mark.parametrize("mark", [".", "#NULL!"])
def test_the_missing_marks_of_statistics_programs_are_no_class(mark):
    blobs(known=30)
    read("a.csv").replace("", mark).to_csv("a.csv", index=False)
    model = ssl_graph.LabelingSession("a.csv", target="tree").fit().model
    assert list(model.classes) == ["ash", "birch", "cedar"]


def test_repeated_names_are_numbered_and_a_repeated_target_is_tags(capsys):
    assert numbered(["a", "a", "a (2)", "b", "a"]) == ["a", "a (3)", "a (2)", "b", "a (4)"]
    text = "Labels,Comment,Labels,Comment,Type\nbill,x,late,y,Bug\nlogin,z,,,Task\n,w,,,\n"
    assert [*source("j.csv", text, target_column="Type").table] == [
        *("Labels", "Comment", "Labels (2)", "Comment (2)")
    ]
    rows = source("j.csv", target_column="labels", tags=True)
    assert rows.labels == ["bill;late", "login", ""] and "Labels (2)" not in rows.table
    assert "add --tags" in refused(capsys, "label j.csv --target Labels --out run")
    Path("l.csv").write_text("id,label,label\n1,a,b\n2,b,a\n")
    assert "more than one column" in refused(capsys, "label j.csv --labels l.csv --out run")


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (
            "ID,Used?,,Why?\n,Shop,Phone,Open-Ended Response",
            ["ID", "Used? Shop", "Used? Phone", "Why?"],
        ),
        ("ID,Used?,,Why?\n,Shop,Phone,", ["ID", "Used? Shop", "Used? Phone", "Why?"]),
        ("ID,Shop,Phone,Why?\n,Response,Response,", ["ID", "Shop", "Phone", "Why?"]),
    ],
)
def test_a_header_of_two_rows_is_joined(header, names):
    lines = [f"{90 + i},{'Shop' * (i % 2)},{'Phone' * (i % 3 > 0)},It was late" for i in range(9)]
    rows = source("s.csv", "\n".join([header, *lines]))
    assert [*rows.table] == names and len(rows.ids) == 9


def test_a_date_with_a_slashed_month_is_a_date():
    days = pd.date_range("2024-03-01 13:00", periods=60, freq="31h")
    table = pd.DataFrame({"Created": days.strftime("%d/%b/%y %I:%M %p"), "size": np.sin(range(60))})
    table.assign(y=np.where(days > days[30], "late", "early")).to_csv("t.csv", index=False)
    run("label t.csv --target y --out run")
    assert roles()["Created"] == "dates"


@pytest.mark.parametrize("spell", [";".join, ", ".join, lambda names: str(list(map(str, names)))])
def test_a_cell_of_several_choices_is_a_feature(spell):
    generator, names = np.random.default_rng(0), ["Go", "Java", "Perl", "Ruby", "Rust", "Swift"]
    made = [generator.permutation(names)[: generator.integers(1, 4)] for _ in range(200)]
    truth = np.array(["mobile" if "Swift" in each else "other" for each in made])
    table = pd.DataFrame({"age": generator.normal(size=200), "uses": list(map(spell, made))})
    table.assign(kind=np.where(table.index < 60, truth, "")).to_csv("t.csv", index=False)
    run("label t.csv --target kind --out run --text none")
    run("export run --out model.zip")
    assert roles()["uses"] == "several choices each"
    assert (ssl_graph.load("model.zip").predict(table) == truth).mean() > 0.98


def test_a_comma_in_brackets_parts_no_tags():
    text = 'n,t\n1,"Price, Help desk (phone, chat)"\n2,"Help desk (phone, chat)"\n3,Price\n'
    labels = source("t.csv", text, target_column="t", tags=True).labels
    assert labels == ["Help desk (phone, chat);Price", "Help desk (phone, chat)", "Price"]


def test_a_folder_may_name_several_tags():
    tree(Path("data"), "wren/a.png", "wren,robin/b.png", "song thrush/c.png")
    assert source("data", tags=True).labels == ["song thrush", "wren", "robin;wren"]


def test_the_one_list_of_records_is_the_table_and_an_object_is_its_name():
    labels = [[{"id": 1, "name": "v1 2", "color": None}, {"id": 2, "name": "bug"}], []]
    records = [{"title": "ab"[i], "labels": each} for i, each in enumerate(labels)]
    for whole in (records, {"count": 2, "page": {"issues": records}}):
        assert source("i.json", whole, target_column="labels", tags=True).labels == ["bug;v1 2", ""]
    assert len(read_source(Path("i.json"), Reading(), ["count"]).ids) == 1
    with pytest.raises(InputError, match="several lists"):
        source("i.json", {"open": records, "closed": records})


@pytest.mark.parametrize("rounded", ["1294041770703570000", "1.29404E+18"])
def test_ids_that_a_spreadsheet_has_rounded_are_named_as_such(rounded, capsys):
    tickets(20).assign(tweet_id=1294041770703578122 + np.arange(20)).to_csv("t.csv", index=False)
    Path("l.csv").write_text(f"tweet_id,label\n{rounded},a\n")
    assert "has rounded" in refused(capsys, "label t.csv --labels l.csv --out run features=raw")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("coco.json", '{"images": [{"id": 0}], "annotations": [{"image_id": 0}]}'),
        ("dict.json", '{"a.png": "deer", "b.png": "fox"}'),
        ("fiftyone.json", '{"classes": ["deer"], "labels": {"a": 0, "b": null}}'),
        ("default.txt", "img0 0\nimg1\nimg2\n"),
        ("cvat.xml", "<annotations/>"),
    ],
)
def test_an_image_tool_s_export_is_refused_with_what_we_take(name, text, capsys):
    tree(Path("data"), "img0.png", "img1.png")
    Path(name).write_text(text)
    assert "`path,label`" in refused(capsys, f"label data --labels {name} --out run features=pca")


def test_a_yolo_folder_is_refused_with_a_way_on(capsys):
    tree(Path("ds"), *(f"{split}/images/{n}.png" for split in ("train", "valid") for n in "abc"))
    line = "label ds --out run features=pca"
    assert "YOLO" in refused(capsys, line)
    run(line, "dataset.folders_are_classes=false")
    assert len(read("run/label_next.csv"))


def test_columns_may_give_each_file_s_folder():
    paths = [f"cams/Site{site}/100/IMG_1.png" for site in (1, 2)]
    tree(Path(), *paths)
    text = "Root,File,Path,kind\ncams,IMG_1.png,Site1\\100,deer\ncams,IMG_1.png,Site2\\100,fox\n"
    for table in ("t.csv", "cams/t.csv"):
        found = source(table, text, target_column="kind").files
        assert [file.resolve() for file in found] == [Path(path).resolve() for path in paths]


def test_a_table_of_nothing_but_labels_is_refused(capsys):
    Path("t.csv").write_text("topic\n" + "billing\nlogin\n" * 3)
    for flag in ("", "--tags"):
        assert "no column" in refused(capsys, f"label t.csv --target topic --out run {flag}")


@pytest.mark.parametrize("place", [0, 1, 20, 39])
@pytest.mark.parametrize("other", ["plain", '"quoted, once"', 'a 5" disk'])
@pytest.mark.parametrize("order", [1, -1])
def test_one_quote_that_never_closes_swallows_no_row(place, other, order):
    rows = [["login" * (i % 2), f"My order {i} is late"] for i in range(40)]
    rows[place][1], rows[10][1] = '"It never closes', other
    lines = ["\t".join(row[::order]) for row in [["label", "text"], *rows]]
    found = source("t.tsv", "\n".join(lines) + "\n", target_column="label")
    assert found.labels == [label for label, _ in rows]
    assert found.table["text"][place] == '"It never closes'


# Labeling tools. Each file is as the tool's own writer makes it.


def test_argilla_s_responses_without_a_status_count_only_where_it_follows(caplog):
    def record(status, *users):
        responses = (
            {"label": [{"value": "card", "user_id": user} for user in users]} if users else {}
        )
        return {
            "id": f"{status}{users}",
            "fields": {"text": "a"},
            "responses": responses,
            "status": status,
        }

    records = [record("completed", "u"), record("pending", "u"), record("completed", "u", "v")]
    assert source("a.json", [*records, record("pending")]).labels == ["card", "", "", ""]
    assert "2 record(s)" in caplog.text and "to_datasets" in caplog.text


@pytest.mark.parametrize("first", range(4))
def test_doccano_s_fasttext_lines_keep_their_labels(first):
    lines = {
        "__label__a plain __comment__not sure": ("a", "plain"),
        '__label__a __label__b with,a "comma" ': ("a;b", 'with,a "comma"'),
        " no label,and\ntwo lines ": ("", "no label,and\ntwo lines"),
        " no label __comment__hm": ("", "no label"),
    }
    lines = dict([*lines.items()][first:] + [*lines.items()][:first])
    pd.Series([*lines]).to_csv("d.txt", index=False, header=False)
    rows = source("d.txt")
    assert [*zip(rows.labels, rows.table["text"], strict=True)] == [*lines.values()]


def test_a_comment_does_not_hide_doccano_s_table():
    rows = source("d.csv", "id,text,label,Comments\n1,x,a#b,not sure\n2,y,,\n")
    assert rows.labels == ["a;b", ""] and [*rows.table] == ["id", "text"]


@pytest.mark.parametrize("target", [None, "label"])
@pytest.mark.parametrize(
    ("cell", "label"),
    [
        ('[{"rating": 4}]', "4"),
        ('[{"taxonomy": [["bank", "card"]]}]', "bank > card"),
        ('{"choices": ["a", "b"]}', "a;b"),
        ("card", "card"),
    ],
)
def test_label_studio_s_table_has_ratings_and_taxonomies_beside_spans(cell, label, target):
    span = '[{"start": 0, "end": 3, "text": "abc", "labels": ["X"]}]'
    table = {"annotation_id": [1, ""], "annotator": [1, ""], "id": [1, 2], "lead_time": [1.5, ""]}
    pd.DataFrame(table | {"label": [cell, ""], "ner": [span, ""], "text": ["x", "y"]}).to_csv(
        "s.csv", index=False
    )
    rows = source("s.csv", target_column=target)
    assert rows.labels == [label, ""] and [*rows.table] == ["id", "text"]


def test_a_column_of_authors_is_no_text():
    table = tickets(30).assign(Authors=[f"Roe A, van Doe B, Poe {'C' * i}" for i in range(30)])
    table.to_csv("t.csv", index=False)
    assert source("t.csv", target_column="topic").text_columns == ["message"]


@pytest.mark.slow
def test_an_onnx_file_takes_a_number_for_each_choice():
    generator, names = np.random.default_rng(0), ["go", "java", "perl", "ruby", "rust", "swift"]
    made = [generator.permutation(names)[: generator.integers(1, 4)] for _ in range(200)]
    truth = np.array(["mobile" if "swift" in each else "other" for each in made])
    table = pd.DataFrame({"uses": list(map(";".join, made)), "age": generator.normal(size=200)})
    table.assign(kind=np.where(table.index < 60, truth, "")).to_csv("t.csv", index=False)
    run("label t.csv --target kind --out run")
    run("export run --out model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    *choices, _ = json.loads(session.get_modelmeta().custom_metadata_map["columns"])
    x = np.c_[[[each["choice"] in own for each in choices] for own in made], table["age"]]
    p = session.run(None, {"x": x.astype(np.float32)})[0]
    assert (np.array(["mobile", "other"])[p.argmax(axis=1)] == truth).mean() > 0.98
