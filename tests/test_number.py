"""A number as the label: reading it, learning it, assessing it and shipping it."""

import json
import subprocess
import sys
import wave
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import files, read, refused, run
from PIL import Image
from server import hosted
from sklearn.metrics import cohen_kappa_score, r2_score
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import ssl_graph
from ssl_graph import AutoRegressor, LabelingSession
from ssl_graph.errors import InputError
from ssl_graph.labeling.assessment.agreement import krippendorff_alpha
from ssl_graph.tasks.evidence import WRONG
from ssl_graph.tasks.number.parser import NumberParser
from ssl_graph.tasks.number.scores import Scored

pytestmark = pytest.mark.usefixtures("in_scratch")
LINE = "label a.csv --target price --number --out run"


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr("ssl_graph.estimators.number.members.TREES", 10)
    monkeypatch.setattr("ssl_graph.estimators.number.members.STAGES", 10)


def houses(count=500, seed=0):
    """The larger a house, the less its size says of its price."""
    generator = np.random.default_rng(seed)
    size, age = generator.uniform(1, 10, count), generator.normal(size=count)
    town = generator.choice(["north", "south", "west"], count)
    price = 20 * size + 30 * (town == "north") + generator.normal(0, 2 * size) - 60
    return pd.DataFrame({"size": size, "age": age, "town": town, "price": price}).round(2)


def written(table, labeled, path="a.csv"):
    table.assign(price=table["price"][:labeled]).to_csv(path, index=False)
    return table


def assessment():
    return json.loads(Path("run/assessment.json").read_text())


def labels_of(cells, **reading):
    """What the record makes of these cells, beside a column that shows no decimal mark."""
    table = pd.DataFrame(
        {"size": np.arange(40) * 7 % 13, "price": [*cells, *[""] * (40 - len(cells))]}
    )
    predictions = LabelingSession(table, target="price", number=True, **reading).fit().predictions
    return predictions.query("source == 'given'")["label"].tolist()


# Reading


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["4,5", "1.200", "3"], [4.5, 1200, 3]),
        (["4.5", "1,200", "3"], [4.5, 1200, 3]),
        (["4,5", "3.25", "NA", "skip"], [4.5, 3.25]),
        (["3950 g", "4100g", "3800"], [3950, 4100, 3800]),
        (["1 star", "5 stars"], [1, 5]),
        (["$1,200.50", "(5)", "12%"], [1200.5, -5, 0.12]),
        (["-1", "0", "1", "1e3"], [-1, 0, 1, 1000]),
        (["-1", "7"], [-1, 7]),
        (["1.5E+05", "2.5E+05", "7E+04"], [150000, 250000, 70000]),
        (["349.773 €", "55.188 €"], [349773, 55188]),
        (["1.899 €", "1.85 €"], [1.899, 1.85]),
        (["1.234", "2.345"], [1.234, 2.345]),
    ],
)
def test_labels_are_read_as_a_table_s_numbers_are(cells, numbers):
    assert labels_of(cells) == numbers


def test_a_mark_is_no_number_and_many_minus_ones_need_a_word():
    assert labels_of(["-999.0", "2", "3"], unlabeled="-999") == [2, 3]
    cells = ["4", "5", *["-1"] * 30]
    with pytest.raises(InputError, match="--unlabeled -1"):
        labels_of(cells)
    assert labels_of(cells, unlabeled="-1") == [4, 5]
    assert len(labels_of(cells, minus_one_is_class=True)) == 32


@pytest.mark.parametrize("cell", ["cheap", "4/5", "3-4", "inf", "1e99", "none of these", "2 kg"])
def test_a_label_that_is_no_number_is_refused_with_its_row(cell):
    with pytest.raises(InputError, match=f"row 3 of the column 'price'.*'{cell}' is no number"):
        labels_of(["10 g", "20 g", cell, "30 g"])


def test_a_bad_answer_is_refused_and_nothing_is_lost(capsys):
    written(houses(200), 8)
    run(LINE)
    questions = read("run/label_next.csv").assign(label="12,5")
    questions.loc[4, "label"] = "twelve"
    questions.to_csv("run/label_next.csv", index=False)
    before = files("run")
    assert f"(id {questions['id'][4]})" in refused(capsys, LINE) and files("run") == before

    questions.replace("twelve", "1.234,5").to_csv("run/label_next.csv", index=False)
    run("label a.csv --out run")
    given = read("run/predictions.csv").set_index("id").loc[questions["id"], "label"]
    assert Counter(given) == {12.5: 19, 1234.5: 1}


def test_two_currencies_are_refused():
    with pytest.raises(InputError, match=r"both € and \$"):
        labels_of(["10 €", "20 $"])


@pytest.mark.parametrize(("size", "number"), [(1e5, 250000), (1e2, 250)])
def test_earlier_labels_show_what_a_point_before_three_digits_means(capsys, size, number):
    written(houses(100), 0)
    earlier = pd.DataFrame({"id": range(1, 9), "price": size * np.arange(1, 9)})
    earlier.to_csv("l.csv", index=False)
    run(LINE, "--labels", "l.csv")
    questions = read("run/label_next.csv").assign(label="250.000")
    questions.to_csv("run/label_next.csv", index=False)
    Path("m.csv").write_text(f"id,price\n{max({*range(1, 101)} - {*questions['id']})},250.000\n")
    for _ in range(2):
        run(LINE, "--labels", "m.csv")
        given = read("run/predictions.csv").query("source == 'given'")["label"]
        assert given[8:].tolist() == [number] * 21


def test_one_typed_number_that_the_labels_belie_is_refused():
    parser = NumberParser().knowing(["29835", "480000"])
    with pytest.raises(InputError, match="could be 250 or 250000"):
        parser.require_answer("250.000")
    parser.require_answer("250.5")
    parser.knowing(["180"]).require_answer("250.000")


def test_a_comma_typed_into_given_labels_changes_no_other_number():
    written(houses(100), 0)
    Path("l.csv").write_text("id,price\n1,1.234\n2,2.345\n3,3.456\n")
    run(LINE, "--labels", "l.csv")
    given = Path("run/given_labels.csv")
    given.write_text(given.read_text().replace("3.456", '"4,5"'))
    run(LINE)
    assert read("run/predictions.csv")["label"][:3].tolist() == [1.234, 2.345, 4.5]


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("--tags", "contradicts --tags"),
        ("--rules r.csv", "--rules votes for classes"),
        ("--classes r.csv", "--classes votes for classes"),
        ("--ask model", "--ask votes for classes"),
        ("--find 5", "--find seeks a class"),
        ("--cost 5=2", "--cost weighs classes"),
        ("method=ict", "method=ict cannot learn numbers"),
        ("method=poisson", "method=poisson cannot learn numbers"),
    ],
)
def test_what_needs_classes_is_refused(capsys, more, words):
    written(houses(60), 20)
    Path("r.csv").write_text("label,contains\n5,north\n1,south\n")
    assert words in refused(capsys, f"{LINE} {more}")


def test_ratings_get_one_hint_and_can_become_numbers_and_classes_again(capsys):
    table = written(houses(200), 30)
    assert "Add --number" in refused(capsys, "label a.csv --target price --out run")
    written(table.assign(price=np.digitize(table["price"], [0, 40, 80, 120]) + 1), 40)
    for hints in 1, 0:
        run("label a.csv --target price --out run")
        assert capsys.readouterr().out.count("--number") == hints
    run(LINE)
    assert "Kappa    is 0." in capsys.readouterr().out
    assert (read("run/predictions.csv")["label"] % 1).any()
    run("label a.csv --out run --no-number")
    assert list(map(float, ssl_graph.load("run").classes)) == [1, 2, 3, 4, 5]


def test_a_few_prices_as_classes_get_the_hint(capsys):
    written(houses(60).assign(price=[f"{n}.773,19 €" for n in range(1, 61)]), 4)
    run("label a.csv --target price --out run")
    assert "If these classes are prices, --number" in capsys.readouterr().out


# Learning


def test_prices_that_differ_by_factors_are_learned_doubted_and_disputed_by_factors():
    table = houses()
    table = written(table.assign(price=np.exp(8 + table["price"] / 60).round()), 100)
    dearest = table["price"][:100].idxmax()
    written(table.assign(price=table["price"].mask(table.index == dearest, 7)), 100)
    run(LINE)
    rows = read("run/predictions.csv")[100:]
    assert rows["low"].min() > 0 and rows["label"].min() > table["price"].min() / 2
    assert table["price"][100:].between(rows["low"], rows["high"]).mean() > 0.85
    assert read("run/label_check.csv").loc[0, ["id", "reason"]].tolist() == [dearest + 1, WRONG]

    parser = NumberParser().knowing(map(str, table["price"]))
    assert parser.compromise(["1000", "2500"], list) is None
    assert parser.compromise(["40000", "44000"], list) == "42000"


@pytest.mark.slow
def test_the_regressor_passes_scikit_learn_s_checks():
    check_estimator(AutoRegressor(random_state=0))


def test_intervals_hold_and_are_wider_where_less_is_known():
    table = pd.get_dummies(houses(1500)).astype(float)
    y, x = table.pop("price").to_numpy(), table.to_numpy()
    model = AutoRegressor(random_state=0).fit(x, np.where(np.arange(1500) < 250, y, np.nan))
    assert model.score(x[250:], y[250:]) > 0.93
    assert model.transduction_.tolist() == [*y[:250], *model.predict(x)[250:]]
    low, high = model.predict_interval(x).T
    assert 0.86 < np.mean(((low <= y) & (y <= high))[250:]) < 0.95
    widths = high - low
    assert widths[x[:, 0] > 8].mean() > 1.5 * widths[x[:, 0] < 3].mean()
    assert np.ptp(model.predict_interval([[30, 0, 0, 1, 0]])) > 2 * widths.mean()


def test_unlabeled_rows_are_passed_over_in_a_score_and_one_slip_spoils_nothing():
    table = houses(200)
    x, y = table[["size"]], table["price"].where(table.index % 4 == 0)
    assert cross_val_score(AutoRegressor(random_state=0), x, y, cv=2).min() > 0.8
    y[0] = 1e7
    assert AutoRegressor(random_state=0).fit(x, y).score(x[1:], table["price"][1:]) > 0.8
    with pytest.raises(ValueError, match="no row is labeled"):
        AutoRegressor().fit(x, y * np.nan)


@pytest.mark.parametrize("count", [0, 1, 2, 4, 9])
def test_a_few_labels_give_questions_and_no_figure(count):
    table = houses(100)
    session = LabelingSession(table.drop(columns="price"), number=True)
    session.add_labels(table["price"][:count])
    fitted = session.fit()
    assert len(fitted.questions) == 20 and fitted.assessment["mean_absolute_error"] is None
    assert (fitted.model is None) == (count < 2)


@pytest.mark.parametrize("count", [2, 4, 9])
def test_intervals_from_a_few_labels_hold_on_average(count):
    held = []
    for seed in range(12):
        table = houses(100, seed)
        x, y = table[["size", "age"]], table["price"]
        model = AutoRegressor(random_state=0).fit(x, y.where(y.index < count))
        held.append(y.between(*model.predict_interval(x).T)[count:].mean())
    assert np.mean(held) > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["text", "vision", "audio"])
def test_any_kind_of_data_has_numbers(kind, tiny_models):
    generator, folder = np.random.default_rng(0), Path("data")
    levels = generator.uniform(0, 1, 60).round(2)
    folder.mkdir()
    for row, level in enumerate(levels):
        if kind == "text":
            words = generator.choice(["good", "bad"], 40, p=[level, 1 - level])
            (folder / f"{row}.txt").write_text(" ".join(words))
        elif kind == "vision":
            pixels = generator.normal(30 + 190 * level, 10, (32, 32, 3)).clip(0, 255)
            Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{row}.png")
        else:
            with wave.open(str(folder / f"{row}.wav"), "w") as file:
                file.setparams((1, 2, 16000, 0, "NONE", ""))
                tone = np.sin(np.arange(8000) * (0.2 + 0.1 * level))
                file.writeframes((9000 * tone).astype(np.int16).tobytes())
    truth = pd.Series({file.name: levels[int(file.stem)] for file in sorted(folder.iterdir())})
    truth[:40].rename_axis("file").rename("level").to_csv("l.csv")
    run("label data --labels l.csv --number --out run", f"features.model={tiny_models(kind)}")
    rows = read("run/predictions.csv").query("source == 'predicted'")
    assert r2_score(truth[rows["id"]], rows["label"]) > 0.3
    run("predict run data --out again.csv")
    again = read("again.csv").set_index("id").loc[rows["id"]]
    assert np.allclose(again["label"], rows["label"], atol=0.01)


# Assessing


def test_the_figures_are_scikit_learn_s():
    generator = np.random.default_rng(0)
    answers, weights = generator.integers(1, 6, 200), generator.uniform(0.5, 2, 200)
    predicted = answers + generator.normal(0.3, 1, 200)
    scored, steps = Scored(answers, predicted, weights), predicted.round().clip(1, 5).astype(int)
    kappa = cohen_kappa_score(answers, steps, weights="quadratic", sample_weight=weights)
    assert scored.kappa(range(1, 6)).value == pytest.approx(kappa)
    assert scored.r2().value == pytest.approx(r2_score(answers, predicted, sample_weight=weights))
    errors = np.abs(predicted - answers)
    assert scored.mean_error().value == pytest.approx(np.average(errors, weights=weights))


def test_a_round_states_its_error_the_groups_means_and_its_doubts(capsys):
    table = houses(800)
    written(table.assign(price=table["price"].mask(table.index == 7, 1500)), 150)
    run(LINE, "--by", "town", "--write", "mine.parquet")
    assert read("run/label_check.csv").loc[0, ["id", "reason"]].tolist() == [8, "probably wrong"]
    check = read("run/label_check.csv").astype({"label": str})
    check.loc[0, "label"] = str(table["price"][7])
    check.to_csv("run/label_check.csv", index=False)
    capsys.readouterr()
    run("label a.csv --out run")

    told, said, rows = assessment(), capsys.readouterr().out, read("run/predictions.csv")
    assert list(rows) == ["id", "label", "low", "high", "source", "familiarity"]
    assert (rows["label"] == table["price"])[:150].all() and told["accuracy"] is None
    error = (rows["label"] - table["price"])[150:].abs().mean()
    assert told["mean_absolute_error_low"] < error < told["mean_absolute_error_high"]
    assert told["baseline_mean_absolute_error"] > 3 * error and "kappa" not in told
    assert "Always answering the median" in said and "the mean is higher in 'north'" in said
    means = read("run/shares.csv").set_index("group")
    assert table.groupby("town")["price"].mean().between(means["low"], means["high"]).all()
    assert (means["high"] - means["low"]).max() < 10
    questions = read("run/label_next.csv")
    assert set(questions["reason"]) == {"random", "doubtful"}
    assert ((questions["suggestion"] == "") == (questions["reason"] == "random")).all()
    assert Path("run/report-files/answers.svg").read_text().count("<circle") == 150
    assert pd.read_parquet("mine.parquet")["high"].equals(rows["high"])


def test_predictions_that_come_back_are_no_labels_and_confirmed_ones_prove_nothing():
    written(houses(400), 60)
    run(LINE, "--write", "mine.csv")
    predictions = read("run/predictions.csv")
    predictions.to_csv("back.csv", index=False)
    run(LINE, "--labels", "back.csv")
    assert sum(assessment()["origins"].values()) == 60
    run("label mine.csv --target label --number --out other")
    assert (read("other/predictions.csv")["source"] == "given").sum() == 60

    predictions[60:360][["id", "label"]].to_csv("confirmed.csv", index=False)
    run(LINE, "--labels", "confirmed.csv")
    assert assessment()["mean_absolute_error"] is None and assessment()["mean"] is None


# Teams


def test_alpha_for_intervals_is_krippendorff_s_own_example():
    coders = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    rows = [[cell for cell in row if cell != "."] for row in zip(*coders, strict=True)]
    assert krippendorff_alpha(rows, parser=NumberParser()) == pytest.approx(0.849, abs=5e-4)


@pytest.mark.parametrize(
    ("ann", "bob", "means"),
    [
        ([1, 5, 3, 4, 2], [2, 2, 3, 5, "skip"], {1: 1.5, 3: 3, 4: 4.5, 5: 2}),
        (
            [1990, 1950, 2020, 1970, 2001],
            [1992, 1980, 2020, 1971, 1960],
            {1: 1991, 3: 2020, 4: 1970.5},
        ),
    ],
)
def test_people_who_differ_a_little_are_averaged_and_the_others_dispute(ann, bob, means):
    written(houses(60), 0)
    for name, numbers in {"ann": ann, "bob": bob}.items():
        pd.DataFrame({"id": range(1, 6), "price": numbers}).to_csv(f"{name}.csv", index=False)

    def given():
        return dict(read("run/predictions.csv").query("source == 'given'")[["id", "label"]].values)

    for more in ["--annotator-file", "ann.csv", "--annotator-file", "bob.csv"], []:
        run(LINE, *more)
        assert given() == means
        assert set(read("run/disputes.csv")["id"]) == {*range(1, 6)} - means.keys()
    run("revert run --annotator bob")
    run(LINE)
    assert list(given().values()) == ann


# Shipping


def test_an_onnx_file_restores_logarithms_as_the_model_does():
    import onnxruntime

    table = houses()[["size", "price"]]
    written(table.assign(price=np.exp(table["price"] / 50)), 100)
    run(LINE)
    run("export run --out m.onnx --no-student")
    new = pd.DataFrame({"size": [-50, 1, 5, 9.5, 500]})
    (numbers,) = onnxruntime.InferenceSession("m.onnx").run(["numbers"], {"x": new.to_numpy("f")})
    model = ssl_graph.load("run")
    ours = np.c_[model.predict(new), model.predict_interval(new)]
    assert numbers.min() > 0 and np.allclose(numbers, ours, rtol=1e-3, atol=1e-3)


@pytest.mark.slow
def test_every_form_of_the_model_gives_its_numbers(capsys):
    import onnxruntime

    written(houses(), 100)
    new = written(houses(300, seed=1), 300, "new.csv")
    run(LINE)
    run("predict run new.csv --out run.csv")
    ours, columns = read("run.csv"), ["label", "low", "high"]
    model = ssl_graph.load("run")
    assert np.array_equal(np.c_[model.predict(new), model.predict_interval(new)], ours[columns])
    assert "takes classes" in refused(capsys, "predict run new.csv --out p.csv --probabilities")

    run("evaluate run new.csv --out scores.json")
    scores, errors = json.loads(Path("scores.json").read_text()), ours["label"] - new["price"]
    assert scores["mean_absolute_error"] == pytest.approx(errors.abs().mean(), abs=0.1)
    assert scores["r2"] == pytest.approx(100 * r2_score(new["price"], ours["label"]), abs=0.1)
    assert scores["coverage"] > 80

    for more in [], ["--no-student"]:
        for file in "m.zip", "m.onnx":
            run(f"export run --out {file}", *more)
        run("predict m.zip new.csv --out run.csv")
        zipped = read("run.csv")[columns]
        assert (zipped - ours[columns]).abs().mean().max() < (1e-9 if more else 3)
        printed = subprocess.check_output([sys.executable, "m_onnx.py", "new.csv"], text=True)
        assert np.allclose(np.array(printed.split(), float), zipped["label"], atol=0.11)
        session = onnxruntime.InferenceSession("m.onnx")
        about = json.loads(session.get_modelmeta().custom_metadata_map["columns"])
        x = new.assign(town=new["town"].map(about[-1]["categories"].index))
        (numbers,) = session.run(["numbers"], {"x": x[[c["name"] for c in about]].to_numpy("f")})
        assert np.abs(numbers - zipped.to_numpy()).max() < 0.06

    with hosted("m.zip") as (_, client):
        reply = client.post("/predict", json={"rows": new[:3].to_dict("records")}).json()
    assert pd.DataFrame(reply["predictions"]).drop(columns="familiarity").equals(zipped[:3])


@pytest.mark.slow
def test_a_test_set_measures_the_model_in_label_and_in_train(capsys):
    written(houses(), 60)
    written(houses(200, seed=1), 200, "test.csv")
    run(LINE, "dataset.test_path=test.csv")
    assert assessment()["basis"] == "200 test rows" and assessment()["r2"] > 85
    run("export run --out m.zip")
    assert "On 200 test rows, its mean absolute error" in capsys.readouterr().out
    keys = "path=a.csv", "test_path=test.csv", "target_column=price", "number=true"
    run("train dataset=custom method=auto hydra.run.dir=trained", *(f"dataset.{k}" for k in keys))
    error = json.loads(Path("trained/result.json").read_text())["test_error"]
    assert error == pytest.approx(100 - assessment()["r2"], abs=0.1)
