import base64
import io
import shutil
import signal

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from reports import Text, charts, fake_job, refused, report, table
from scipy.stats import ttest_rel
from support import command, interrupt_at, metrics, result, run, tiny

from ssl_graph.commands.cli import main
from ssl_graph.errors import Interrupted
from ssl_graph.report.parts import Spread, Table
from ssl_graph.report.tables import as_csv, as_latex, as_markdown
from ssl_graph.runs.thumbnails import read_thumbnails

HOSTILE = ["<img src=x onerror=alert(1)>", "$\\frac{$ & 100%", "_猫 \x07\"'|"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = run(tmp_path_factory.mktemp("run"), "trainer.max_epochs=3")
    report(folder)
    return folder


@pytest.fixture(scope="module")
def labeled(tmp_path_factory):
    """What `ssl-graph label` makes of images whose classes and files have hostile names."""
    root, generator = tmp_path_factory.mktemp("label"), np.random.default_rng(0)
    for channel, name in enumerate(HOSTILE):
        for number, folder in enumerate(
            [f"train/{name}", f"test/{name}", *["train/unlabeled"] * 9]
        ):
            (root / "data" / folder).mkdir(parents=True, exist_ok=True)
            pixels = generator.integers(0, 50, (12, 12, 3), np.uint8)
            pixels[..., channel] += 200
            Image.fromarray(pixels).save(root / "data" / folder / f"<b>{channel}-{number}.png")
    main(["label", str(root / "data"), "--out", str(root / "run"), "features=raw"])
    return root / "run"


@pytest.fixture(scope="module")
def hundred_classes(tmp_path_factory):
    root, generator = tmp_path_factory.mktemp("hundred"), np.random.default_rng(0)
    y = np.arange(400) % 100
    x = generator.integers(0, 200, (100, 8, 8), np.uint8)[y]
    np.savez(root / "data.npz", x=(x + generator.integers(0, 50, x.shape)) / 255, y=y)
    data = (f"dataset.{key}={root}/data.npz" for key in ("path", "test_path"))
    run(root / "run", "dataset=custom", *data, "dataset.labels_per_class=1", "method=poisson")
    report(root / "run")
    return root / "run"


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """Validation error rises with λ, and test error falls."""
    root = tmp_path_factory.mktemp("grid")
    for number, (weight, margin, labels, seed) in enumerate(np.ndindex(2, 2, 2, 2)):
        val, test = 1 + weight + 0.25 * margin + 2 * seed + 10 * (1 - labels), 9.0 - weight
        chosen = f"lambda={weight}", f"margin={margin}", f"dataset.labels_per_class={2 + labels}"
        fake_job(root / str(number), val, test, *chosen, seed=seed)
    report(root)
    return root


@pytest.mark.slow
def test_a_runs_page_has_its_figures_and_needs_no_other_file(finished):
    page, expected = Text(finished / "report.html"), result(finished)
    assert f"{expected['test_error']:.2f}%" in page.pieces
    names = {"losses", "error", "ramps", "graph-accuracy", "confusion", "features", "graph"}
    assert charts(finished).keys() == names
    links = [v for _, pairs in page.tags for k, v in pairs.items() if k in ("src", "href")]
    assert len(links) > len(names) + 20 and all(link.startswith("data:image/") for link in links)


def test_graph_accuracy_weighs_the_logs_rows_by_their_steps(finished):
    two_steps, one_step = (float(row["accuracy/graph"]) for row in metrics(finished)[:2])
    graph, teacher = table(finished, "graph-accuracy")
    assert (graph["classes from"], teacher["classes from"]) == ("autoencoder graph", "teacher")
    assert float(graph["epoch 1"]) == pytest.approx((2 * two_steps + one_step) / 3, abs=1e-3)


@pytest.mark.slow
def test_a_finished_runs_log_may_lose_its_first_epoch_and_its_last_newline(tmp_path, finished):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    header, *lines = (finished / "metrics.csv").read_text().splitlines()
    (tmp_path / "metrics.csv").write_text("\n".join([header, *lines[2:]]))
    report(tmp_path)
    edited, whole = (table(folder, "graph-accuracy")[0] for folder in (tmp_path, finished))
    assert "epoch 1" not in edited and edited["epoch 3"] == whole["epoch 3"]


def test_the_confusion_matrix_counts_every_test_row(finished):
    arrays = np.load(finished / "predictions.npz")
    counts = pd.crosstab(arrays["test_labels"], arrays["test_probabilities"].argmax(1)).to_numpy()
    shown = [text for text in charts(finished)["confusion"] if text.isdigit()][20:]
    assert list(map(int, shown)) == counts[counts > 0].tolist()


def test_label_writes_a_report_in_which_names_stay_text(labeled):
    page = Text(labeled / "report.html")
    assert set(HOSTILE) <= set(page.pieces)
    assert not any("onerror" in attributes for _, attributes in page.tags)
    assert HOSTILE[1] in charts(labeled)["confusion"]
    assert set(pd.read_csv(labeled / "label_next.csv")["id"]) <= set(page.pieces)


def test_thumbnails_show_the_images_that_they_name(labeled):
    by_class = read_thumbnails(labeled / "thumbnails.json").by_class
    for channel, name in enumerate(HOSTILE):
        surest, least_sure = by_class[name]
        assert (len(surest), len(least_sure)) == (5, 4)
        assert surest[-1].confidence >= least_sure[-1].confidence >= least_sure[0].confidence
        for one in (*surest, *least_sure):
            image = np.asarray(Image.open(io.BytesIO(base64.b64decode(one.jpeg))))
            assert image.mean((0, 1)).argmax() == channel and f"unlabeled/<b>{channel}-" in one.id


@pytest.mark.slow
def test_images_given_as_floats_get_thumbnails_too(hundred_classes):
    by_class = read_thumbnails(hundred_classes / "thumbnails.json").by_class
    assert [tuple(map(len, groups)) for groups in by_class.values()] == [(2, 1)] * 100


@pytest.mark.parametrize("kind", ["finished", "labeled"])
def test_the_page_shows_every_stored_thumbnail(request, kind):
    folder = request.getfixturevalue(kind)
    by_class, label_next, doubtful, strangers, themes = read_thumbnails(folder / "thumbnails.json")
    stored = [
        *doubtful,
        *strangers,
        *(one for theme in themes for one in theme.typical),
        *label_next,
    ]
    stored += [*(one for pair in by_class.values() for part in pair for one in part)]
    sources = [pairs["src"] for tag, pairs in Text(folder / "report.html").tags if tag == "img"]
    shown = [source.partition(",")[2] for source in sources if "image/jpeg" in source]
    assert len(label_next) == 20 and shown == [one.jpeg for one in stored]


@pytest.mark.slow
def test_a_sweep_is_averaged_over_seeds_and_ranked_by_validation_error(grid):
    rows = table(grid, "summary")
    assert len(rows) == 8 and len(table(grid, "runs")) == 16
    assert [float(row["validation error %"]) for row in rows[:4]] == [2, 2.25, 3, 3.25]
    assert float(rows[0]["validation error % std"]) == pytest.approx(2**0.5, abs=1e-3)
    assert (rows[0]["lambda"], rows[0]["runs"], rows[0]["test error %"]) == ("0", "2", "9.0")
    drawn = charts(grid)
    assert drawn.keys() == {"ranking", "lambda-margin-1", "lambda-margin-2", "labels"}
    assert drawn["lambda-margin-1"][-4:] == ["2.00", "3.00", "2.25", "3.25"]
    assert {"20", "30"} <= set(drawn["labels"])


def test_a_choice_stands_for_its_own_keys_unless_they_were_swept(tmp_path):
    for number, chosen in enumerate(["graph=none", "graph=teacher", "graph.lr=1", "graph.lr=2"]):
        fake_job(tmp_path / str(number), None, 5.0 - number, chosen)
    report(tmp_path)
    rows = [
        [row[k] for k in ("rank", "graph", "graph.lr", "runs")]
        for row in table(tmp_path, "summary")
    ]
    assert rows == [  # Unranked, without validation labels.
        ["", "none", "none", "1"],
        ["", "teacher", "none", "1"],
        ["", "autoencoder", "1", "1"],
        ["", "autoencoder", "2", "1"],
    ]


def test_keys_that_follow_a_choice_are_listed_apart_but_the_labels_never(tmp_path):
    fake_job(tmp_path / "a", 1.0, 1.0, "method=supervised", "dataset.labels_per_class=1")
    fake_job(tmp_path / "b", 2.0, 1.0, "method=fixmatch", "graph.lr=0.1")
    assert any("graph.lr=0.1" in piece for piece in report(tmp_path).pieces)
    assert list(table(tmp_path, "summary")[0])[-3:] == [
        "runs",
        "method",
        "dataset.labels_per_class",
    ]


def test_a_run_that_two_sweeps_share_counts_once(tmp_path):
    fake_job(tmp_path / "first/job", 1.0, 1.0, "graph.input_dropout=1")
    fake_job(tmp_path / "second/job", 1.0, 1.0, "graph.input_dropout=1.0")
    for name in ("train.log", "second/config.json", "config.json"):  # Of other programs.
        (tmp_path / name).write_text("{}")
    assert "repeated" in report(tmp_path).pieces
    assert [row["runs"] for row in table(tmp_path, "summary")] == ["1"]


def test_no_grid_is_drawn_from_test_errors_and_stale_charts_go(tmp_path):
    for val in (1.0, None):
        for number in (1, 2):
            shutil.rmtree(tmp_path / str(number), ignore_errors=True)
            fake_job(tmp_path / str(number), val, 1.0, f"lambda={number}", f"margin={number}")
        report(tmp_path)
        assert ("lambda-margin" in charts(tmp_path)) == (val is not None)


@pytest.mark.slow
def test_failed_unfinished_and_damaged_jobs_are_named(tmp_path, monkeypatch):
    assert command("-m", *tiny("lambda=-1,0.4"), f"hydra.sweep.dir={tmp_path}") == 1
    with pytest.raises(Interrupted):
        interrupt_at(monkeypatch, 4, signal.SIGTERM)
        run(tmp_path / "stopped")
    (tmp_path / "damaged").mkdir()
    (tmp_path / "damaged/result.json").write_text("{")
    pieces = [piece for piece in report(tmp_path).pieces if piece]
    assert pieces[pieces.index("stopped") + 1] == "unfinished"
    assert pieces[pieces.index("damaged") + 1] == "unreadable"
    assert pieces[pieces.index("failed") + 1].startswith("lambda=-1: should be greater")
    assert len(table(tmp_path, "runs")) == 1

    with (tmp_path / "stopped/metrics.csv").open("a") as file:
        file.write("7,2.")
    assert any("unfinished" in piece for piece in report(tmp_path / "stopped").pieces)
    assert "losses" in charts(tmp_path / "stopped")


@pytest.mark.slow
def test_a_run_without_thumbnails_or_a_graph_still_gets_a_page(tmp_path, finished):
    """As the first release stored them."""
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True, ignore=lambda *_: ["report-files"])
    (tmp_path / "thumbnails.json").unlink()
    arrays = np.load(finished / "predictions.npz")
    np.savez(tmp_path / "predictions.npz", **{k: arrays[k] for k in arrays if "batch" not in k})
    assert "Examples" not in report(tmp_path).pieces
    assert charts(finished).keys() - charts(tmp_path).keys() == {"graph"}


def test_bad_folders_are_refused_and_a_users_report_is_kept(tmp_path, capsys):
    assert "no folder" in refused(capsys, tmp_path / "absent")
    assert "not a run's folder" in refused(capsys, tmp_path)
    fake_job(tmp_path / "job", 1.0, 1.0)
    (tmp_path / "report.html").write_text("mine")
    assert "not written by ssl-graph" in refused(capsys, tmp_path)
    (tmp_path / "report-files").mkdir()
    (tmp_path / "report.html").rename(tmp_path / "report-files/summary.csv")
    assert "summary.csv was not written by ssl-graph" in refused(capsys, tmp_path)
    assert (tmp_path / "report-files/summary.csv").read_text() == "mine"


def test_tables_escape_what_their_formats_would_read():
    one = Table("t", "", ["a_b", "error %"], [["[x|y] &\n$", Spread(1.0, 0.256)], ["007", None]])
    assert as_csv(one) == 'a_b,error %,error % std\n"[x|y] &\n$",1.0,0.256\n007,,\n'
    assert r"| \[x\|y\] \& \$ | 1.00 ± 0.26 |" in as_markdown(one) and "007" in as_markdown(one)
    latex = " ".join(as_latex(one).split())
    assert r"a\_b & error \% \\" in latex
    assert r"{[}x\textbar{}y] \& \$ & 1.00 $\pm$ 0.26 \\" in latex


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["finished", "labeled", "hundred_classes", "grid"])
def test_in_a_browser_wide_and_narrow(request, browser, kind):
    address = (request.getfixturevalue(kind) / "report.html").as_uri()
    page, requested, complaints = browser.new_page(offline=True), [], []
    page.on("request", lambda made: requested.append(made.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(address)
    assert [url for url in requested if not url.startswith("data:")] == [address]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator(".chart").count() >= (1 if kind == "labeled" else 2) and not complaints
    for width, side_by_side in ((1280, True), (360, False)):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert (page.locator(".chart").first.bounding_box()["width"] < width / 2) == side_by_side


def test_settings_are_compared_by_their_paired_differences(tmp_path):
    plain, graph = [10.0, 20.0, 30.0, 99.0], [9.0, 18.0, 27.0]
    for name, errors in {"none": plain, "teacher": graph}.items():
        for seed, error in enumerate(errors):
            chosen = f"graph={name}", "split.imbalance=2"
            fake_job(tmp_path / f"{name}{seed}", error + 1, error, *chosen, seed=seed)
    report(tmp_path)
    [row] = pd.read_csv(tmp_path / "report-files/paired.csv").to_dict("records")
    assert (row["setting"], row["against"], row["seeds"]) == ("graph=none", "graph=teacher", 3)
    interval = ttest_rel(plain[:3], graph).confidence_interval()
    assert row["test difference"] == row["validation difference"] == 2
    assert (row["95% low"], row["95% high"]) == pytest.approx(tuple(interval), abs=1e-3)
    assert "test balanced accuracy %" in pd.read_csv(tmp_path / "report-files/summary.csv")
