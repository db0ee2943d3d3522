"""Themes: groups of similar rows, in a file, in the report and from Python."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import read, refused, run
from examples import blobs
from sklearn.metrics import adjusted_mutual_info_score

from ssl_graph import LabelingSession

pytestmark = pytest.mark.usefixtures("in_scratch")


def test_label_writes_the_themes_and_their_number_carries_over(capsys):
    truth, line = blobs(spread=0.5), "label a.csv --target tree --out run"
    run(line, "--themes=3")
    themes = read("run/themes.csv")
    assert adjusted_mutual_info_score(truth[themes["id"] - 1], themes["theme"]) == 1
    assert "<h2>Themes" in Path("run/report.html").read_text("utf-8").replace(' id="themes"', "")
    x = read("a.csv").iloc[themes["id"][themes["theme"] == 1] - 1, :4].to_numpy()
    distances = np.linalg.norm(x - x.mean(axis=0), axis=1)
    assert distances[:10].mean() < distances[-10:].mean() / 2, "typical rows come first"

    blobs(known=9, spread=0.5)
    run(line)
    later = read("run/themes.csv")
    assert later[["id", "theme"]].equals(themes[["id", "theme"]]) and sum(later["given"] != "") == 9
    run(line, "--themes=0")
    assert not Path("run/themes.csv").exists()
    assert "themes" in refused(capsys, line, "--themes=501")


def test_a_theme_of_texts_has_its_telling_words():
    generator = np.random.default_rng(0)
    topics = ["refund invoice charge", "password login locked", "parcel courier late"]
    own = [generator.permutation(topics[row % 3].split()) for row in range(90)]
    texts = [
        f"Hello, please help me with the {' and '.join(words)}, n{i}" for i, words in enumerate(own)
    ]
    session = LabelingSession(pd.DataFrame({"text": texts}), overrides=["features=raw"], themes=3)
    found = {frozenset(words.split(", ")) for words in session.themes()["words"]}
    assert found == {frozenset(topic.split()) for topic in topics}


@pytest.mark.parametrize("rows", [2, 3, 7])
def test_few_or_equal_rows_give_fewer_themes(rows):
    table = pd.DataFrame({"a": np.arange(rows) % 2, "b": np.arange(rows) % 2 * 2.5})
    themes = LabelingSession(table, themes=20).themes()
    assert len(themes) == rows and set(themes["theme"]) == {1, 2}
