"""Text in a table, in a file of sentences and in a folder."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import SHORT, read, refused, run
from examples import TOPICS, tickets

import ssl_graph
from ssl_graph.embedding.choice import Pretrained
from ssl_graph.embedding.hub import Weights
from ssl_graph.embedding.network import Piece
from ssl_graph.embedding.text_network import TextNetwork
from ssl_graph.inputs.kinds import kind_of, read_source
from ssl_graph.inputs.tables.source import TableRows
from ssl_graph.inputs.text import choosing, sentences
from ssl_graph.inputs.text.encoder import texts_of
from ssl_graph.reading.options import Reading
from ssl_graph.reading.table_files import read_table

pytestmark = pytest.mark.usefixtures("in_scratch")


@pytest.fixture
def model(tiny_models):
    return f"features.model={tiny_models('text')}"


@pytest.mark.slow
def test_two_rounds_and_the_model_s_use(truth, model):
    commands = ["label tickets.csv --target topic --out run/"] * 2
    commands += ["predict run/ new_tickets.csv --out new.csv", "export run/ --out model.zip"]
    for line in commands:
        if Path("run").exists():
            questions = read("run/label_next.csv")
            questions.assign(label=truth[questions["id"] - 1]).to_csv(
                "run/label_next.csv", index=False
            )
        run(line, *[model] * line.startswith("label"))
    assert (read("run/predictions.csv")["label"] == truth).mean() > 0.95
    assert read("new.csv")["label"].tolist() == list(truth[:9])
    assert questions["message"][0] in Path("run/report.html").read_text("utf-8")
    topics = ssl_graph.load("model.zip").predict(["My card was stolen", "Please refund my money"])
    assert topics.tolist() == ["card", "refund"]


def test_a_model_that_cannot_be_had_is_an_error_that_names_the_way_on(truth, capsys, monkeypatch):
    monkeypatch.setattr(choosing, "DEFAULT_MODEL", "nobody/nothing")
    assert "features=raw" in refused(capsys, "label tickets.csv --target topic --out run")
    run("label tickets.csv --target topic --out run features=raw")
    assert (read("run/predictions.csv")["label"] == truth).mean() > 0.95


@pytest.mark.parametrize(("german", "chosen"), [(5, "english"), (15, "many")])
def test_a_tenth_in_another_language_chooses_the_multilingual_model(german, chosen, monkeypatch):
    monkeypatch.setattr(choosing, "DEFAULT_MODEL", "no/english")
    monkeypatch.setattr(choosing, "MULTILINGUAL_MODEL", "no/many")
    texts = [f"Meine Karte wurde vor {days} Tagen im Zug gestohlen" for days in range(german)]
    texts += tickets(100 - german)["message"].tolist()
    for _ in range(2):  # The second time, the languages come from the cache.
        with pytest.raises(ValueError, match=f"model no/{chosen} "):
            choosing.choose_models(texts, Reading(), Pretrained(None, None))
        monkeypatch.setattr("ssl_graph.inputs.text.language._foreignness", None)


def test_e5_keeps_its_prefix_in_a_folder_of_any_name(tmp_path):
    assert sentences.own_prefix(Weights("mine", tmp_path)) == ""
    (tmp_path / "README.md").write_text('Each text should start with "query: " or "passage: ".')
    assert sentences.own_prefix(Weights("mine", tmp_path)) == "query: "


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "poisson"])
@pytest.mark.parametrize("decides", ["text", "number"])
def test_neither_text_nor_numbers_drown_the_other(decides, method):
    generator, table = np.random.default_rng(0), tickets(150)
    truth = table.pop("topic")
    for name in "abcdef":
        table[name] = generator.normal(0, 1000, 150) + (decides == "number") * 3000 * (
            table.index % 3
        )
    if decides == "number":
        table["message"] = generator.permutation(table["message"])
    session = ssl_graph.LabelingSession(table, overrides=["features=raw", f"method={method}"])
    session.add_labels(truth[:30])
    assert (session.fit().predictions["label"] == truth).mean() > 0.9


def text_columns(table, **keys):
    return TableRows.of(table, Reading(**{"scaling": "auto"} | keys)).text_columns


def test_which_columns_are_text():
    table = tickets(60).assign(
        title=tickets(60, 1)["message"],
        name=[f"Ann Smith{i}" for i in range(60)],
        subject=[
            f"{a} problem {b}" for a in ("Visa", "card", "app") for b in "abcdefghijklmnopqrst"
        ],
        place=[
            f"{a}{b}, {b.upper()}A"
            for a in ("New York", "Boston", "Los Al")
            for b in "abcdefghijklmnopqrst"
        ],
        answer=["I agree with this", "I do not agree with this"] * 30,
        chinese=[f"我的卡丢了请帮我挂失{chr(0x4E00 + i)}" for i in range(60)],
    )
    assert text_columns(table) == ["message", "title", "subject", "chinese"]
    assert text_columns(table, text_columns=["Name"]) == ["name"]
    assert text_columns(table, text_columns="none") == []
    with pytest.raises(ValueError, match="--text body"):
        text_columns(table, text_columns="body")


SENTENCES = {
    "commas": ["Hello, my card is lost", "Well, it never came", "So, where is my money?"],
    "two commas": [
        "Hello, my card is lost, sadly",
        "Well, it never came, you see",
        "So, where is it, then?",
    ],
    "mixed": ["It cost 1,000; too much, really", "Where is it?", "One, two, three and four; five"],
    "quotes": ['"Free" was not free at all', '"It never came, he said', 'My 5" screen is broken'],
}


@pytest.mark.parametrize("lines", SENTENCES.values(), ids=SENTENCES)
@pytest.mark.parametrize("form", ["typed", "quoted", "windows"])
def test_a_file_of_sentences_is_one_column(lines, form):
    if form == "quoted":
        pd.DataFrame({"text": lines}).to_csv("a.csv", index=False)
    else:
        ending = "\r\n" if form == "windows" else "\n"
        Path("a.csv").write_bytes(ending.join(["text", *lines, ""]).encode("utf-8-sig"))
    assert read_table(Path("a.csv")).cells.to_dict("list") == {"text": lines}


@pytest.mark.parametrize("top", ["Tickets\nAs of last week\n", "# Source: us", "sep=,", "```csv"])
def test_lines_above_the_header_are_no_sentences(top):
    Path("a.csv").write_text(
        "\n".join([top, "text", *SENTENCES["mixed"] * 2, "```" * ("`" in top)])
    )
    assert read_table(Path("a.csv")).cells.to_dict("list") == {"text": SENTENCES["mixed"] * 2}


def test_sentences_need_no_header():
    Path("a.txt").write_text("\n".join(SENTENCES["mixed"]))
    assert read_table(Path("a.txt")).cells.to_dict("list") == {"text": SENTENCES["mixed"]}


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t"])
def test_sentences_beside_a_label_are_two_columns(separator):
    rows = [
        ("text", "topic"),
        ("My card is lost", "card"),
        ("Where is my money", ""),
        ("It is so late", "parcel"),
    ]
    Path("a.csv").write_text(
        "Tickets of this week\n" * (separator != ", ") + "\n".join(map(separator.join, rows))
    )
    assert read_table(Path("a.csv"), ["topic"]).cells["topic"].tolist() == ["card", "", "parcel"]


@pytest.fixture
def documents():
    table = tickets(45)
    for i, (text, topic) in enumerate(table.to_numpy()):
        (folder := Path("docs", topic if i < 6 else "unlabeled")).mkdir(parents=True, exist_ok=True)
        (folder / f"{topic}-{i}.txt").write_text(
            text.replace(" ", "\n", 2), ["utf-8", "utf-16"][i % 2]
        )
    Path("docs/README.txt").write_text("About these files")
    Path("docs/unlabeled/empty.txt").touch()


def test_a_folder_of_documents(documents, model):
    run("label docs --out run", model)
    predictions = read("run/predictions.csv")
    assert predictions["label"].tolist() == [
        Path(name).name.split("-")[0] for name in predictions["id"]
    ]
    assert read("run/skipped.csv").to_numpy().tolist() == [
        ["unlabeled/empty.txt", "it is empty"],
        ["README.txt", "a note about the data"],
    ]
    assert read("run/label_next.csv")["text"].str.startswith("Please, ").all()
    loaded, file = ssl_graph.load("run"), Path("docs/unlabeled/refund-7.txt")
    assert [
        *loaded.predict(file),
        *loaded.predict([file]),
        *loaded.predict(["refund my money"]),
    ] == ["refund"] * 3
    assert loaded.predict(tickets(3, 5)).tolist() == list(TOPICS)


def test_names_of_files_are_not_taken_for_texts(documents):
    model = ssl_graph.LabelingSession("docs", overrides=["features=raw"]).fit().model
    files = sorted(Path("docs/unlabeled").glob("*-*.txt"))
    assert (model.predict_proba(list(map(str, files))) == model.predict_proba(files)).all()
    with pytest.raises(ValueError, match="in a list"):
        model.predict("My card is lost.")


def test_captions_beside_images_are_not_the_data(documents):
    assert read_source(Path("docs")).noun == "documents"
    for file in list(Path("docs").rglob("*.txt"))[:30]:
        file.with_suffix(".jpg").touch()
    assert kind_of(Path("docs")).noun == "images"


@pytest.mark.slow
def test_a_network_and_its_graph_train_on_the_vectors(truth, model):
    run("label tickets.csv --target topic --out run method=ict", model, *SHORT)
    assert (
        json.loads(Path("run/result.json").read_text())["config"]["graph"]["name"] == "autoencoder"
    )
    assert (read("run/predictions.csv")["label"] == truth).mean() > 0.8
    assert "random questions would tell" in Path("run/report.html").read_text("utf-8")


def test_a_very_long_text_is_read_in_stretches_from_its_whole_length():
    text = "first " * 100_000 + "second " * 100_000
    (found,) = texts_of(TableRows.of_texts([text]), [], True, True).x
    assert len(found) < 101_000 and found.count("second") > 7000 < found.count("first")


def test_a_cpu_s_batches_hold_every_text_once_and_have_few_sizes(tiny_models):
    network = TextNetwork(Weights("tiny", tiny_models("text")), prefix="")
    generator, sizes = np.random.default_rng(0), set()
    for count in range(1, 200, 7):
        pieces = [Piece(np.ones(length, int)) for length in generator.integers(3, 40, count)]
        batches = [indices for indices, _ in network.batches(pieces)]
        assert sorted(index for batch in batches for index in batch) == list(range(count))
        sizes.update(map(len, batches))
    assert sizes <= {1, 2, 4, 8, 16, 32, 64}
