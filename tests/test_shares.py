"""Each class's share, of all rows and by group."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import read, refused, run
from examples import blobs
from scipy.special import expit
from server import saved

import ssl_graph
from ssl_graph.data.groups import Breakdown
from ssl_graph.inputs.tables.source import TableRows
from ssl_graph.labeling.breakdowns import breakdowns_of
from ssl_graph.labeling.questions.drawn import drawn_rows
from ssl_graph.reading.options import Reading
from ssl_graph.tasks.intervals import wilson
from ssl_graph.tasks.ledger import Ledger

pytestmark = pytest.mark.usefixtures("in_scratch")


def ledger_of(p, truth, rows, weights=1.0, is_sure=True, added_at=0):
    """Of one class. The `rows` were labeled in that order."""
    of_all = p[:, None], np.zeros(len(p)), np.broadcast_to(added_at, len(p))
    times = np.arange(len(rows))
    about = (np.broadcast_to(each, len(rows)) for each in (weights, is_sure))
    return Ledger(*of_all, rows, truth[rows, None] * 1, times, times, *about)


def population(seed, size=2000):
    """The model is too sure of the class, so counting its predictions is biased."""
    generator = np.random.default_rng(seed)
    logits = 3 * generator.normal(size=size)
    return expit(logits + 1), generator.random(size) < expit(logits), generator


def test_with_equal_chances_it_is_the_mean_prediction_plus_the_mean_residual():
    p, truth, generator = population(0)
    rows = generator.permutation(2000)[:250]
    share, low, high = ledger_of(p, truth, rows).shares(np.arange(2000), 10)[:, 0]
    residuals = (truth - p)[rows]
    assert share == pytest.approx(p.mean() + residuals.mean())
    error = residuals.std() * np.sqrt(1 / 250 - 1 / 2000)
    # The variance is 12% larger for the folds' sake, and the ends are whole rows.
    assert high - low == pytest.approx(2 * 1.645 * error * np.sqrt(1.12), rel=0.02)


def test_a_share_is_exact_once_every_row_has_a_label_and_unknown_without_answers():
    p, truth, _ = population(0, 100)
    everything = np.arange(100)
    assert ledger_of(p, truth, everything, 0.0).shares(everything, 10)[:, 0] == pytest.approx(
        [truth.mean()] * 3
    )
    _, low, high = ledger_of(p, truth, everything[:95], 0.0).shares(everything, 10)[:, 0]
    assert (low, high) == pytest.approx((truth[:95].sum() / 100, truth[:95].sum() / 100 + 0.05))
    assert np.isnan(ledger_of(p, truth, everything[:50], 0.0).shares(everything, 10)).all()


@pytest.mark.parametrize("way", ["even", "uneven", "hardest first", "confirmed first"])
def test_the_interval_holds_and_beats_the_answers_alone(way):
    holds, widths = [], []
    for seed in range(300):
        p, truth, generator = population(seed)
        hardest, said = np.argsort(np.abs(p - 0.5)), truth.copy()
        first = {"hardest first": hardest[:100], "confirmed first": hardest[:100]}.get(way, [])
        if way == "confirmed first":
            said[first] = p[first] > 0.5
        others = np.setdiff1d(hardest, first)
        odds = (0.3 + 4 * p * (1 - p))[others] ** (way == "uneven")
        drawn = generator.choice(len(others), 150, False, odds / odds.sum())
        weights = np.r_[np.zeros(len(first)), 1 / odds[drawn]]
        is_sure = (weights > 0) | (way != "confirmed first")
        ledger = ledger_of(p, said, np.r_[first, others[drawn]].astype(int), weights, is_sure)
        _, low, high = ledger.shares(np.arange(2000), 10)[:, 0]
        holds.append(low <= truth.mean() <= high)
        widths.append(high - low)
    assert np.mean(holds) >= 0.87
    assert way == "confirmed first" or np.mean(widths) < 0.8 * np.ptp(wilson(0.5, 150)[1:])


def test_the_interval_holds_when_other_rows_come_between_two_draws():
    holds = []
    for seed in range(300):
        p, truth, generator = population(seed)
        truth[1500:], added_at = True, np.where(np.arange(2000) < 1500, 0, 99.5)
        first = generator.permutation(1500)[:100]
        second = generator.permutation(np.setdiff1d(range(2000), first))[:40]
        ledger = ledger_of(p, truth, np.r_[first, second], added_at=added_at)
        _, low, high = ledger.shares(np.arange(2000), 10)[:, 0]
        holds.append(low <= truth.mean() <= high)
    assert np.mean(holds) >= 0.87


def test_small_groups_get_more_questions_and_each_its_recorded_chance():
    by = Breakdown("kind", ["large", "small"], (np.arange(200) >= 180) * 1, False)
    counts, chances = np.zeros(200), np.zeros(200)
    for seed in range(1000):
        drawn = drawn_rows(None, np.arange(200), 20, seed, None, [by])
        assert sum(row >= 180 for row in drawn) == 5  # The sizes' roots are as 3 to 1.
        for row, question in drawn.items():
            counts[row], chances[row] = counts[row] + 1, question.chance
    np.testing.assert_allclose(counts / 1000, chances, atol=0.05)


def groups_of(cells, by, **reading):
    table = pd.DataFrame({"x": range(len(cells)), "when": cells})
    (found,) = breakdowns_of(TableRows.of(table, Reading(by=by, **reading)))
    assert found.names == [*dict.fromkeys(found.names)]
    return [found.names[code] for code in found.codes]


@pytest.mark.parametrize(
    ("by", "names"),
    [
        ("when", ["2024-12-30", "2025-01-05", "(empty)", "2025-02-13"]),
        ("When:Week", ["2025-W01", "2025-W01", "(empty)", "2025-W07"]),
        ("when:month", ["2024-12", "2025-01", "(empty)", "2025-02"]),
        ("when:quarter", ["2024-Q4", "2025-Q1", "(empty)", "2025-Q1"]),
        ("when:year", ["2024", "2025", "(empty)", "2025"]),
    ],
)
def test_dates_go_by_their_period_however_they_are_written(by, names):
    moments = pd.to_datetime(["2024-12-30 23:10", "2025-01-05 08:00", None, "2025-02-13 00:00"])
    for cells in (moments, moments.strftime("%d/%m/%Y %H:%M"), moments.strftime("%b %d, %Y")):
        assert groups_of(cells, by) == names


def test_spellings_of_a_value_are_one_group():
    cells = ["New York", "new  york", "New York ", "NA", "", "10", "9"]
    assert groups_of(cells, "when") == [*["New York"] * 3, "NA", "(empty)", "10", "9"]


@pytest.mark.parametrize(
    ("by", "cause"),
    [
        ("region", "has only 'a'"),
        ("a:decade", "'day', 'week', 'month', 'quarter'"),
        ("a:month", "which is no date"),
        ("a", "600 groups; the limit is 500"),
        ("when:month", "dataset.day_first"),
    ],
)
def test_a_column_that_gives_no_groups_is_refused_before_anything_is_written(capsys, by, cause):
    blobs(known=9, rows=600)
    read("a.csv").assign(when=["01/02/2024", "03/02/2024"] * 300).to_csv("a.csv", index=False)
    assert cause in refused(capsys, "label a.csv --target tree --out run --by", by)
    assert not Path("run").exists()


def sites(rows=900):
    """The north has mostly ash, and the months do not differ."""
    truth, generator = blobs(spread=1.8, rows=rows), np.random.default_rng(0)
    is_north = generator.random(rows) < np.where(truth == "ash", 0.6, 0.1)
    site = np.where(is_north, "=north", generator.choice(["south", "west"], rows))
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(generator.integers(90, size=rows), "D")
    read("a.csv").assign(site=site, day=day).to_csv("a.csv", index=False)
    return pd.DataFrame({"truth": truth, "site": site, "day:month": day.strftime("%Y-%m")})


def answer(truth):
    table = read("run/label_next.csv")
    table.assign(label=np.asarray(truth)[table["id"] - 1]).to_csv("run/label_next.csv", index=False)
    return table


@pytest.mark.slow
def test_the_command_gives_each_group_s_shares_and_says_which_differ(capsys):
    table = sites()
    run("label a.csv --target tree --out run --by site --by day:month")
    answer(table["truth"])
    run("label a.csv --out run --questions 160")
    assert "Shares   are unknown" in capsys.readouterr().out
    assert (read("run/shares.csv")["share"] == "").all()
    assert (answer(table["truth"])["reason"] == "random").mean() == 0.85
    run("label a.csv --out run")

    said, shares = capsys.readouterr().out, read("run/shares.csv")
    assert [*shares] == ["by", "group", "class", "share", "low", "high", "rows", "answers"]
    assert shares.groupby("by")[["rows", "answers"]].sum().to_numpy().tolist() == [[2700, 408]] * 2
    truth = [
        100 * (table["truth"][table[by] == group.lstrip("'")] == name).mean()
        for by, group, name in shares[["by", "group", "class"]].to_numpy()
    ]
    assert ((shares["low"] <= truth) & (truth <= shares["high"])).sum() >= 14
    assert (shares["share"] - truth).abs().max() < 12
    assert "'ash' is higher in '=north'" in said and "By day:month: No group differs" in said
    assert {"shares.svg", "shares-1-1.svg", "shares-2-3.svg"} < {
        path.name for path in Path("run/report-files").iterdir()
    }
    run("label a.csv --out run --by none")
    assert not Path("run/shares.csv").exists()
    assert json.loads(Path("run/assessment.json").read_text())["shares"] == []


def test_labels_from_one_month_are_no_sample_of_the_others():
    table = sites()
    known = table["truth"].where(table["day:month"] == "2024-01")
    data = read("a.csv").assign(tree=known)
    told = ssl_graph.LabelingSession(data, target="tree", by="day:month").fit().assessment
    january, february, _ = (group["classes"]["ash"] for group in told["shares"][0]["groups"])
    assert january["share"] == round(100 * np.mean(known.dropna() == "ash"), 1)
    assert february["share"] is told["classes"]["ash"]["share"] is None


def test_groups_that_differ_by_chance_are_not_said_to_differ():
    truth = blobs(known=300)
    data = read("a.csv").assign(side=np.random.default_rng(0).choice([*"pqr"], 300))
    options = {"target": "tree", "by": "side", "overrides": ["method=poisson"]}
    groups = ssl_graph.LabelingSession(data, **options).fit().assessment["shares"][0]["groups"]
    for group in groups:
        share = round(100 * np.mean(truth[data["side"] == group["name"]] == "ash"), 1)
        assert group["classes"]["ash"] == {
            "share": share,
            "share_low": share,
            "share_high": share,
            "differs": 0,
        }


def test_tags_have_shares_too():
    generator = np.random.default_rng(0)
    x = generator.normal(size=(600, 3))
    data = pd.DataFrame(x, columns=[*"abc"]).assign(side=np.where(x[:, 0] > 0, "right", "left"))
    has = x[:, :2] + generator.normal(size=(600, 2)) / 2 > 0.3
    labels = pd.Series([";".join(np.array(["p", "q"])[own]) or "none of these" for own in has])
    session = ssl_graph.LabelingSession(data, tags=True, by=["side"])
    session.add_labels(labels[:150])
    left, right = session.fit().assessment["shares"][0]["groups"]
    assert [group["classes"]["p"]["differs"] for group in (left, right)] == [-1, 1]
    assert right["classes"]["q"]["differs"] == 0
    for group in (left, right):
        truth = 100 * has[data["side"] == group["name"]].mean(axis=0)
        assert [group["classes"][tag]["share"] for tag in "pq"] == pytest.approx(truth, abs=7)


@pytest.mark.slow
def test_the_page_draws_the_shares_and_gives_the_table(serve, visit):
    table = sites()
    read("a.csv").assign(tree=table["truth"][:200]).to_csv("a.csv", index=False)
    server = serve("a.csv", "--target", "tree", "--by", "site", "--ignore", "day")
    person = visit(server)
    page, name = person.page, person.answer("ash")
    assert "more answers are likely to add" in page.inner_text("#estimate")
    page.click("nav >> text=Shares")
    page.wait_for_selector("#shares img")
    assert "'ash' is higher in '=north'" in page.inner_text("#shares")
    assert page.evaluate("[...document.images].filter(each => each.naturalWidth).length") == 4
    with page.expect_download() as download:
        page.click("#get-table")
    written = read(download.value.path())
    assert download.value.suggested_filename == "a-labeled.csv"
    assert [*written] == [
        *"abcd",
        "tree",
        "site",
        "day",
        "label",
        "confidence",
        "source",
        "familiarity",
    ]
    assert written["label"][int(name) - 1] == saved()[name] == "ash"
