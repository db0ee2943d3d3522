"""What labeling tools export gives the labels that their annotators gave, and no others."""

import json
from pathlib import Path

import pandas as pd
import pytest
from commands import read, refused, run
from examples import labels_of, tickets, tree

from ssl_graph.inputs.custom import custom

pytestmark = pytest.mark.usefixtures("in_scratch")
TABLE = tickets(30)
ROWS = [(i, text, topic * (i < 9)) for i, (text, topic) in enumerate(TABLE.to_numpy())]
EXPECTED = [topic or None for _, _, topic in ROWS]


def annotation(who, *choices, **more):
    result = {"from_name": "topic", "type": "choices", "value": {"choices": list(choices)}}
    return {"completed_by": who, "result": [result], "was_cancelled": False} | more


def label_studio(i, text, topic):
    given = [annotation(1, topic), annotation({"id": 2}, topic)] if topic else []
    skipped = [annotation(3, "card", was_cancelled=True)]
    unused = {key: [annotation(1, "card")] for key in ("drafts", "predictions")}
    return [{"id": 30 - i, "data": {"text": text}, "annotations": given + skipped, **unused}]


def label_studio_table(i, text, topic):
    task = {"id": 30 - i, "text": text, "topic": topic or None}
    own = ("annotator", "annotation_id", "lead_time", "created_at")
    if not topic:
        return [task | dict.fromkeys(own)]
    return [task | dict(zip(own, (who, 2 * i + who, 1.5, "2025"), strict=True)) for who in (1, 2)]


def prodigy(i, text, topic):
    task = {"text": text, "_input_hash": -7 * i, "_task_hash": i}
    verdicts = [("card", "reject"), ("parcel", "ignore")] if topic != "card" else []
    verdicts += [(topic, "accept")] * bool(topic)
    return [task | {"label": label, "answer": answer} for label, answer in verdicts]


def prodigy_choice(i, text, topic):
    task = {"text": text, "_input_hash": i, "_task_hash": i, "options": [{"id": "card"}]}
    return [task | {"accept": [topic or "card"], "answer": "accept" if topic else "ignore"}]


def doccano(i, text, topic):
    return [{"id": 30 - i, "text": text, "label": [topic] * bool(topic), "Comments": []}]


def argilla(i, text, topic):
    responses = {"topic": [{"value": topic, "user_id": "u1"}]} if topic else {}
    suggested = {"topic": {"value": "card", "score": 0.9, "agent": None}}
    own = {
        "id": f"r{i}",
        "status": "completed" if topic else "pending",
        "metadata": {},
        "vectors": {},
    }
    return [own | {"fields": {"text": text}, "responses": responses, "suggestions": suggested}]


def argilla_flat(i, text, topic):
    given = {
        "": [topic or "card"],
        ".users": ["u1"],
        ".status": ["submitted" if topic else "draft"],
    }
    own = {"id": f"r{i}", "status": "pending", "text": text, "topic.suggestion": "card"}
    return [own | {f"topic.responses{key}": value for key, value in given.items()}]


def argilla_1(i, text, topic):
    own = {"id": i, "text": text, "inputs": {"text": text}, "prediction": [["card", 0.9]]}
    status = "Validated" if topic else "Discarded"
    return [own | {"annotation": topic or "card", "annotation_agent": "u1", "status": status}]


def spacy(i, text, topic):
    cats = {name: float(name == topic) for name in ("card", "refund", "parcel")}
    return [{"text": text, "cats": cats if topic else {}}]


def saved(tool, suffix):
    path = Path(f"export.{suffix}")
    if tool == "fasttext":
        path.write_text("".join(f"__label__{c} " * bool(c) + f"{t}\n" for _, t, c in ROWS))
        return path
    records = [record for row in ROWS for record in globals()[tool](*row)]
    if suffix.startswith("json"):
        lines = map(json.dumps, records if suffix == "jsonl" else [records])
        path.write_text("\n".join(lines))
    else:
        getattr(pd.DataFrame(records, dtype=object), f"to_{suffix}")(path, index=False)
    return path


FORMS = [
    "label_studio.json",
    "label_studio_table.csv",
    "label_studio_table.json",
    "prodigy.jsonl",
    "prodigy_choice.jsonl",
    "doccano.jsonl",
    "doccano.csv",
    "argilla.json",
    "argilla_flat.parquet",
    "argilla_flat.csv",
    "argilla_1.jsonl",
    "spacy.jsonl",
    "fasttext.txt",
    "fasttext.train",
]
NOW = {"scaling": "auto", "ignore": []}


@pytest.mark.parametrize("form", FORMS)
def test_an_export_as_data(form):
    dataset = custom(saved(*form.split(".")), **NOW)
    assert list(labels_of(dataset).values()) == EXPECTED
    assert dataset.corpus.encoder.column_names == ["text"]
    assert dataset.corpus.source.table["text"].tolist() == TABLE["message"].tolist()


@pytest.mark.parametrize("form", FORMS)
def test_an_export_as_labels_is_joined_by_content_and_not_by_the_tool_s_ids(form):
    table = pd.DataFrame({"id": range(1, 31), "text": TABLE["message"], "site": ["a", "b"] * 15})
    table.to_csv("t.csv", index=False)
    dataset = custom(Path("t.csv"), labels=saved(*form.split(".")), **NOW)
    assert list(labels_of(dataset).values()) == EXPECTED
    assert dataset.corpus.encoder.column_names == ["site", "text"]


@pytest.mark.slow
def test_a_model_of_an_export_predicts_plain_texts_and_goes_on_with_a_later_export():
    run(f"label {saved('label_studio_table', 'csv')} --target topic --out run features=raw")
    TABLE[["message"]].to_csv("new.csv", index=False)
    run("predict run new.csv --out new-out.csv")
    assert (read("new-out.csv")["label"] == TABLE["topic"]).mean() > 0.9
    Path("l.csv").write_text("id,label\n10,refund\n")
    run("label export.csv --labels l.csv --out run features=raw")
    later = [r for i, t, c in ROWS for r in label_studio_table(i, t, "refund" if i == 20 else c)]
    pd.DataFrame(later, dtype=object).to_csv("export.csv", index=False)
    run("label export.csv --out run features=raw")
    assert (read("run/predictions.csv")["source"] == "given").sum() == 10


def test_annotators_who_disagree_give_no_label(caplog):
    tasks = [label_studio(*row)[0] for row in ROWS]
    tasks[0]["annotations"].append(annotation(5, "refund"))
    Path("t.json").write_text(json.dumps(tasks))
    assert list(labels_of(custom(Path("t.json"), **NOW)).values()) == [None, *EXPECTED[1:]]
    assert "disagree on 1 row(s), which are read as unlabeled: '30'" in caplog.text


def test_an_export_labels_a_folder_of_images():
    tree(Path("d"), "1.png", "2.png", "3.png")
    tasks = [
        {"id": 3 - i, "data": {"image": f"/data/upload/7/8f2a1b3c-{i + 1}.png"}, "annotations": a}
        for i, a in enumerate([[annotation(1, "cat")], [annotation(1, "dog")], []])
    ]
    Path("t.json").write_text(json.dumps(tasks))
    found = labels_of(custom(Path("d"), labels=Path("t.json")))
    assert found == {"1.png": "cat", "2.png": "dog", "3.png": None}


def test_verdicts_on_one_class_give_two():
    verdicts = [
        {"text": t, "label": "card", "answer": "accept" if c == "card" else "reject"}
        for _, t, c in ROWS
    ]
    pd.DataFrame(verdicts).to_json("t.jsonl", orient="records", lines=True)
    assert custom(Path("t.jsonl"), **NOW).classes == ["card", "not card"]
    assert custom(Path("t.jsonl"), target_column="answer", **NOW).classes == ["accept", "reject"]


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        ([["a"], ["b"], []], ["a", "b"]),
        ([["b", "a c"], ["d"], None], ["a c;b", "d"]),
        ([[3], [4], []], ["3", "4"]),
        ([{"a": 1, "b": 0}, {"a": 0, "b": 1}, None], ["a", "b"]),
        ([{"a": 0.7, "b": 0.3}, {"a": 0.1, "b": 0.9}, None], None),
        ([[[0, 5, "PER"]], [[1, 2, "LOC"]], []], None),
        ([{"name": "a"}, {"name": "b"}, None], ["a", "b"]),
        ([{"id": "a"}, {"id": "b"}, None], None),
        ([[0, 1], [1, 0], None], None),
    ],
)
def test_a_nested_value_is_never_a_class_s_name(capsys, suffix, cells, classes):
    table, path = pd.DataFrame({"x": [1.5, 2, 3], "y": cells}), Path(f"t.{suffix}")
    if suffix == "parquet" and "PER" in str(cells):
        table["y"] = [[list(map(str, span)) for span in cell] for cell in cells]
    if suffix == "jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        getattr(table, f"to_{suffix}")(path, index=False)
    if classes:
        assert custom(path, target_column="y").classes == classes
    else:
        assert "which is no class" in refused(capsys, f"label {path} --target y --out run")


def test_a_range_is_a_class_s_name():
    Path("t.csv").write_text('x,y\n1.5,"[0,10]"\n2,"(10,20]"\n3,\n')
    assert set(custom(Path("t.csv"), target_column="y").classes) == {"[0,10]", "(10,20]"}


def test_a_table_with_a_column_of_verdicts_and_its_questions_are_no_export():
    table = TABLE.assign(text=TABLE["message"], answer=["accept", "reject"] * 15, _task_hash=1)
    table = table.assign(topic=EXPECTED).drop(columns="message")
    table.to_csv("t.csv", index=False)
    run("label t.csv --target topic --out run features=raw")
    read("run/label_next.csv").assign(label="card").to_csv("run/label_next.csv", index=False)
    run("label t.csv --out run features=raw")
    assert set(read("run/given_labels.csv")["label"]) == {"card"}
    assert len(read("run/given_labels.csv")) == 20
    table.drop(columns="_task_hash").rename(columns={"topic": "label"}).to_csv("u.csv", index=False)
    assert list(labels_of(custom(Path("u.csv"), target_column="label")).values()) == EXPECTED


def test_our_questions_come_back_from_label_studio():
    TABLE.assign(topic=EXPECTED).to_csv("t.csv", index=False)
    run("label t.csv --target topic --out run features=raw")
    asked = read("run/label_next.csv")[:5].to_dict("records")
    tasks = [
        {"id": 1 + i, "data": q, "annotations": [annotation(1, "card")]}
        for i, q in enumerate(asked)
    ]
    Path("back.json").write_text(json.dumps(tasks))
    run("label t.csv --labels back.json --out run features=raw")
    assert set(read("run/given_labels.csv")["id"]) == {question["id"] for question in asked}


def test_a_task_s_own_label_counts_until_it_is_annotated():
    tasks = [
        {"id": i, "data": {"text": text, "topic": "parcel"}, "annotations": []}
        for i, text, _ in ROWS
    ]
    tasks[0]["annotations"] = [annotation(1, "card")]
    Path("t.json").write_text(json.dumps(tasks))
    assert list(labels_of(custom(Path("t.json"), **NOW)).values()) == ["card", *["parcel"] * 29]


def test_a_rejection_disputes_another_annotator_s_acceptance():
    records = [record for row in ROWS for record in prodigy(*row)]
    records.append(records[0] | {"answer": "reject", "_annotator_id": "second"})
    Path("t.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert list(labels_of(custom(Path("t.jsonl"), **NOW)).values()) == [None, *EXPECTED[1:]]
