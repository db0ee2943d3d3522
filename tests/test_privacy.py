"""Nothing private is in a default export, and its student stands in for the run."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import mmh3
import numpy as np
import pandas as pd
import pytest
from commands import SHORT, read, refused, run
from examples import blobs, tickets

import ssl_graph
from ssl_graph import LabelingSession
from ssl_graph.inputs.identifiers import are_identifiers, by_kind
from ssl_graph.inputs.text.wording import BUCKETS, Wording
from ssl_graph.models.centres import fit_centres

pytestmark = pytest.mark.usefixtures("in_scratch", "without_reports")
RELEASE = Path(__file__).parent / "fixtures/d50dc0b"

CARDS = [f"45320151128{n}0366" for n in range(5)]
EMAILS = [f"person{name}@clinic{name}.example" for name in "abcdefghijklmnopqrstuvwxyz"]
PHONES = [f"+44 20 7946 09{n}8" for n in range(5)]
RARE = "zebedee", "quixotic", "uncounted"  # In four texts, in four cells, and among numbers.
SECRETS = [*CARDS, *EMAILS, *(e.partition("@")[0] for e in EMAILS), "7946", *RARE, "owner_mail"]


def planted(rows=300):
    """Each identifier is in many rows, so that only its kind can keep it out."""
    table, generator = tickets(rows), np.random.default_rng(0)
    for each in CARDS, EMAILS, PHONES:
        table["message"] += " " + generator.choice([*each, "", ""], rows)
    table.loc[:3, "message"] += f" {RARE[0]}"
    table = table.assign(
        contact=generator.choice([*EMAILS, "none given", "by post"], rows),
        card=generator.choice(CARDS[:2], rows),
        town=[RARE[1]] * 4 + list(generator.choice(["Oslo", "Rome"], rows - 4)),
        amount=[RARE[2], *generator.normal(size=rows - 1).round(3)],
        owner_mail=[f"owner{n}@home.example" for n in range(rows)],
    )
    table.assign(topic=table["topic"][:45]).to_csv("t.csv", index=False)


def arrays_in(path):
    if path.endswith(".onnx"):
        from onnx import helper, load, numpy_helper

        graph = load(path).graph
        lists = [helper.get_attribute_value(a) for node in graph.node for a in node.attribute]
        numbers = [np.array(each) for each in lists if isinstance(each, list)]
        return [*map(numpy_helper.to_array, graph.initializer), *numbers]
    with zipfile.ZipFile(path) as archive:
        parts = [archive.read(name) for name in archive.namelist() if name.endswith(".npz")]
    return [array for part in parts for array in np.load(io.BytesIO(part)).values()]


def leaks(path, vectors):
    """The kinds of private thing that the file, or the card beside it, gives away."""
    card = Path(path.replace(".", "_") + ".md")
    content, arrays = Path(path).read_bytes() + card.read_bytes(), arrays_in(path)
    found = {"text" for secret in SECRETS if secret.encode() in content}
    hashes = [abs(mmh3.hash(secret)) % BUCKETS for secret in SECRETS]
    if any(np.isin(hashes, array).any() for array in arrays if array.dtype.kind == "i"):
        found.add("hash")
    for rows in vectors:
        for array in (a for a in arrays if a.ndim == 2 and a.shape[1] == rows.shape[1]):
            if any(np.isclose(array, row, atol=1e-4).all(axis=1).any() for row in rows):
                found.add("vector")
    return found


def vectors_of(folder):
    """The training rows as the encoder gives them, and as the run's model keeps them."""
    stored = np.load(f"{folder}/model.npz")
    kept = [stored[key] for key in stored if key.endswith((".rows", ".landmarks"))]
    given = (
        np.load(f"{folder}/examples.npz")["x"],
        np.load(f"{folder}/familiarity.npz")["references"],
    )
    return [*kept, *given]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["zip", "onnx"])
@pytest.mark.parametrize("anonymize", [True, False])
def test_a_default_export_holds_no_identifier_hash_or_vector(tiny_models, suffix, anonymize):
    planted()
    options = f"features.model={tiny_models('text')} dataset.anonymize={anonymize}"
    run(f"label t.csv --target topic --out run --ignore owner_mail {options}")
    run(f"export run --out model.{suffix}")
    run(f"export run --out exact.{suffix} --no-student")
    vectors = vectors_of("run")
    if suffix == "zip":
        with zipfile.ZipFile("model.zip") as archive:
            archive.extractall("unpacked")
        student = ssl_graph.models.fixed.load_fixed_model(Path("unpacked/model.npz"))
        vectors.append(student.embed(np.load("run/examples.npz")["x"]))
    assert leaks(f"model.{suffix}", vectors) == set()
    # The same search finds what the exact model does hold.
    assert leaks(f"exact.{suffix}", vectors) == {"vector", *["text", "hash"] * (not anonymize)}
    assert ("identifiers, such as" in Path(f"exact_{suffix}.md").read_text()) != anonymize


@pytest.mark.slow
def test_a_wording_that_is_shipped_holds_no_identifier():
    planted()
    run("label t.csv --target topic --out run --ignore '*' --ignore not:message features=raw")
    run("export run --out model.zip")
    assert "hashes of n-grams" in Path("model_zip.md").read_text()
    assert leaks("model.zip", vectors_of("run")) == set()
    model = ssl_graph.load("model.zip")
    p = model.predict_proba([f"my card {card} was stolen" for card in CARDS])
    assert np.ptp(p, axis=0).max() < 1e-6 and model.classes[p[0].argmax()] == "card"


@pytest.mark.slow
def test_a_model_of_nothing_but_values_that_may_identify_has_no_student(capsys):
    planted()
    read("t.csv")[["message", "topic"]].to_csv("t.csv", index=False)
    run("label t.csv --target topic --out run features=raw dataset.anonymize=false")
    assert "dataset.anonymize=true" in refused(capsys, "export run --out model.zip")
    run("label t.csv --out run features=raw dataset.anonymize=true")
    run("export run --out model.zip")


@pytest.mark.slow
@pytest.mark.parametrize("has_more", [False, True])
def test_the_wording_is_shipped_only_where_the_student_needs_it(tiny_models, has_more):
    """The tiny model knows no Greek, so only the wording tells those words apart."""
    table = tickets(300)
    if has_more:
        table["topic"] = np.random.default_rng(0).choice(["αλφα", "ωμεγα"], 300)
        table["message"] += " " + table["topic"]
    else:
        table = table[["message"]].assign(size=np.random.default_rng(0).normal(size=300))
        table["topic"] = np.where(table["size"] > 0, "large", "small")
        table["size"] += np.sign(table["size"])
    table.assign(topic=table["topic"][:200]).to_csv("t.csv", index=False)
    run(f"label t.csv --target topic --out run features.model={tiny_models('text')}")
    run("export run --out model.zip")
    assert ("hashes of n-grams" in Path("model_zip.md").read_text()) == has_more
    assert np.mean(ssl_graph.load("model.zip").predict(table) == table["topic"]) > 0.95


@pytest.mark.slow
def test_a_run_of_the_last_release_is_exported_without_its_wording():
    shutil.copytree(RELEASE, "old")
    run("export old/team --out model.zip --pretrained old/encoder --data old/tickets.csv")
    card = Path("model_zip.md").read_text()
    assert "hashes of n-grams" not in card and "It goes without some" in card
    ours, theirs = (ssl_graph.load(p).predict("old/new.csv") for p in ("model.zip", "old/team.zip"))
    assert np.mean(ours == theirs) >= 0.8


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mail Bob.Müller+x@ex-ample.co.uk, please", "Mail [email], please"),
        (
            "see https://a.example/c?d=1 or WWW.b.example at 192.0.2.7",
            "see [link] or [link] at [link]",
        ),
        *((phone, "[phone]") for phone in ("+1 (555) 010-0199", "(030) 1234567", "0906-123456")),
        *((phone, "[phone]") for phone in ("555-0199", "555.010.0199", "01.23.45.67.89")),
        *((card, "[number]") for card in ("5500 0000 0000 0004", "3782 822463 10005", "8812345")),
        *((card, "[number]") for card in ("123-45-6789", "4.11111111111111e+15")),
        *((phone, "[phone]") for phone in ("030/9018 2077", "555–010–0199", "98765 43210")),
        *((card, "[number]") for card in ("4012 – 8888 – 8888 – 1881", "4111/1111/1111/1111")),
        ("иван@почта.рф at shop.example.com/u/7", "[email] at [link]"),
        *((kept, kept) for kept in ("250-1249", "125 000 000", "1 250 000 000", "1.250.500.000")),
        *((kept, kept) for kept in ("+1500000", "20200115", "and/or", "node.js/react")),
        ("card-4111-1111-1111-1111.", "card-[number]."),
        *((kept, kept) for kept in ("2024-01-31 12:30", "01-02-2024 10:30", "01/02/2024", "@bob")),
        *((kept, kept) for kept in ("100-1000", "1000000-4999999", "$1,200,000", "3.14159265")),
    ],
)
def test_an_identifier_counts_by_its_kind(text, expected):
    assert by_kind(text) == expected


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ([4532015112830366, 378282246310005], True),
        ([5550100199, 2125550123], True),
        ([1704067200, 1735689600], False),
        ([1704067200000, 1735689600000], False),
        ([0, 0, np.nan, 4539578763621486], True),
        ([442079460958, 15550100199], True),
        ([123456789, 987654321] * 2, True),
        ([123456789, 987654321], False),
        ([5e9, 6e9] * 2, False),
        ([5e8, 6e11], False),
        ([123456789.5, 223456789.5], False),
    ],
)
def test_times_and_amounts_are_no_identifiers(numbers, expected):
    assert are_identifiers(np.array(numbers, float)) == expected


def test_an_n_gram_needs_five_distinct_texts():
    common = tickets(40)["message"].tolist()
    texts = [*common, *(f"{t} four" for t in common[:4] * 9), *(f"{t} five" for t in common[:5])]
    texts += [f"Re: {common[0]} four", f"FWD: {common[0]} four!"]
    known = Wording.fit(texts).buckets
    assert [abs(mmh3.hash(word)) % BUCKETS in known for word in ("four", "five")] == [False, True]
    assert Wording.fit(["too few"])(["too few"]).tolist() == [[0]]


def test_a_category_needs_five_distinct_rows_unless_rows_repeat_by_chance():
    def categories(table):
        table.to_csv("t.csv", index=False)
        shutil.rmtree("run", ignore_errors=True)
        run("label t.csv --target tree --out run method=poisson")
        columns = json.loads(Path("run/result.json").read_text())["inputs"]["values"]["columns"]
        return next(set(column["categories"]) for column in columns if column["name"] == "town")

    blobs(known=30, rows=100)
    table = read("a.csv").assign(town=["four"] * 4 + ["five"] * 5 + ["many"] * 91)
    assert categories(pd.concat([table] * 3)) == {"five", "many"}
    assert categories(table[["town", "tree"]].assign(is_tall=table["a"] > 0)) == {"five", "many"}


@pytest.mark.slow
@pytest.mark.parametrize("anonymize", [True, False])
def test_no_scale_of_a_column_gives_a_number_away(anonymize):
    blobs(known=30, rows=120)
    table = read("a.csv").assign(
        payout=[48213.77, 1290.5] + [np.nan] * 118,
        mobile=[91234567] + [0] * 119,
        amount=[4539578763621486, *range(119)],
        card=[4532015112830366, 5500005555555559] * 60,
    )
    table.to_csv("a.csv", index=False)
    run(f"label a.csv --target tree --out run method=logsumexp dataset.anonymize={anonymize}")
    run("export run --out model.zip")
    stored = json.loads(zipfile.ZipFile("model.zip").read("result.json"))["inputs"]["values"]
    assert [c["name"] for c in stored["columns"] if c["mean"] or c["deviation"] != 1] == [*"abcd"]
    ours, exact = (ssl_graph.load(path).predict(table) for path in ("model.zip", "run"))
    assert np.mean(ours == exact) > 0.9


@pytest.mark.slow
def test_a_column_of_codes_counts_by_its_values_once_it_is_named(capsys):
    truth = blobs(known=60, spread=30)
    codes = pd.Series(truth).map({"ash": 4812345, "birch": 7312346, "cedar": 9912347})
    read("a.csv").assign(sku="SKU-" + codes.astype(str)).to_csv("a.csv", index=False)
    run("label a.csv --target tree --out run")
    assert "(see dataset.codes): 'sku'" in capsys.readouterr().out
    assert "'skew' not among" in refused(capsys, "label a.csv --out run dataset.codes=[skew]")
    run("label a.csv --out run dataset.codes=[sku]")
    run("label a.csv --out run")
    run("export run --out model.zip")
    assert np.mean(ssl_graph.load("model.zip").predict("a.csv") == truth) > 0.95


def test_a_run_whose_rows_are_gone_names_their_file(capsys):
    blobs(known=30)
    run("label a.csv --target tree --out run")
    Path("run/examples.npz").unlink()
    read("a.csv").drop(columns="b").to_csv("a.csv", index=False)
    for _ in range(2):
        message = refused(capsys, "export run --out model.zip")
        assert "a.csv no longer serves" in message and "--data" in message
        Path("a.csv").unlink(missing_ok=True)


def test_each_centre_is_the_mean_of_ten_distinct_rows_that_no_other_has():
    rows = np.eye(90, dtype=np.float32)[np.r_[:90, [0] * 30]]
    familiarity, _ = fit_centres(rows, np.arange(120) % 2 == 0)
    members = familiarity.references > 0
    assert len(members) and (members.sum(axis=1) == 10).all() and members.sum(axis=0).max() == 1
    assert fit_centres(rows[-30:], np.ones(30, bool)) is None


@pytest.mark.slow
def test_a_student_needs_no_data_and_its_card_says_what_was_measured_of_it(capsys):
    truth, table = blobs(spread=1.6, rows=900), read("a.csv").drop(columns="tree")
    table[600:].assign(tree=truth[600:]).to_csv("test.csv", index=False)
    session = LabelingSession(
        table[:600], "run", target="tree", overrides=["dataset.test_path=test.csv"]
    )
    session.add_labels(pd.Series(truth[:60]))
    session.fit()
    run("export run --out model.zip")
    student, exact = (ssl_graph.load(path).predict(table[600:]) for path in ("model.zip", "run"))
    assert np.mean(student == exact) > 0.95
    own = Path("model_zip.md").read_text().partition("## This file")[2]
    assert f"On 300 test rows, it is right for {np.mean(student == truth[600:]):.1%}" in own
    assert f"The run's model is right for {np.mean(exact == truth[600:]):.1%}" in own
    assert "On 60 rows that were held back" in own and "feature vectors" not in own

    run("export model.zip --out again.zip")
    assert Path("again_zip.md").read_text() == Path("model_zip.md").read_text()
    run("export run --out exact.zip --no-student")
    assert "--data" in refused(capsys, "export exact.zip --out again.zip")
    assert "leave it or" in refused(capsys, "export run --out a.zip --no-student --data a.csv")
    table[:9].to_csv("few.csv", index=False)
    assert "there are 9" in refused(capsys, "export run --out a.zip --data few.csv")


@pytest.mark.slow
def test_a_student_keeps_a_rare_class_and_its_cost():
    truth, table = blobs(spread=1.5, rows=6000), read("a.csv")
    table = table.assign(tree=truth)[(truth != "ash") | (table.index % 16 == 0)]
    labeled = pd.concat([table[:150], table[:1500].query("tree == 'ash'")[-8:]])["tree"]
    table[:1500].assign(tree=labeled.groupby(level=0).first()).to_csv("a.csv", index=False)
    run("label a.csv --target tree --out run --cost ash=5")
    run("export run --out model.zip")
    student, exact = (
        ssl_graph.load(p).predict(table[1500:]) == "ash" for p in ("model.zip", "run")
    )
    assert exact.sum() > 60 and min(student[exact].mean(), exact[student].mean()) > 0.88


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "logsumexp", "pi"])
def test_an_export_has_a_familiarity_and_warns_of_drift(method, capsys):
    truth, table = blobs(known=60, rows=1200), pd.read_csv("a.csv")
    table[:900].to_csv("a.csv", index=False)
    run(f"label a.csv --target tree --out run method={method}", *SHORT * (method == "pi"))
    run("export run --out model.zip")
    assert "means of 10 rows" in capsys.readouterr().out
    new, is_far = table[900:], table.index[900:] % 4 == 0
    far = new.assign(d=new["d"] + 12 * is_far)
    ours, exact = (ssl_graph.load(path).familiarity(far) < 0.4 for path in ("model.zip", "run"))
    assert ours[is_far].mean() > 0.9 and ours[~is_far].mean() < exact[~is_far].mean() + 0.08
    for rows, expected in (new, []), (far, ["familiar"]), (new[truth[900:] != "ash"], ["shifted"]):
        rows.to_csv("new.csv", index=False)
        run("predict model.zip new.csv --out out.csv")
        said = capsys.readouterr().out
        assert [word for word in ("familiar", "shifted") if word in said] == expected


@pytest.mark.slow
@pytest.mark.parametrize("is_named", [False, True])
def test_the_page_s_downloads_hold_no_ignored_column(serve, is_named):
    blobs(known=30)
    read("a.csv").assign(mail=[f"p{n}@a.example" for n in range(300)]).to_csv("a.csv", index=False)
    server = serve("a.csv", "--target=tree", "--ignore=mail", *["--id=mail"] * is_named)
    server.settled()
    assert (b"p7@a.example" in server.get("predictions")) == is_named
    model = server.get("model")
    assert b"@a.example" not in model and b"holds a student" in model
    assert (b'"mail"' in model) == is_named
