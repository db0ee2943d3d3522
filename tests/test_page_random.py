"""Random clicks, keys and typing save only what the page showed as about to be saved.

`PAGE_SEEDS=20 pytest tests/test_page_random.py` tries more seeds than one.
"""

import os
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ssl_graph.labeling.history import history

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_scratch")]

WATCH = Path(__file__).with_name("page_watch.js").read_text("utf-8")
NAMES = np.array(["card_arrival", "grass", "not a flower", "top_up"])
TEXTS = ["gr", "grass", "arival", "top up", "card", "moss", "3", "2.5", "fl"]
KEYS = [*["Enter"] * 8, "Control+Enter", "Shift+Enter", "Space", "Shift+Space", *"1234-/+=}*:"]
KEYS += ["Escape", "Escape", "Escape", "Backspace", "Tab", "Control+z", "Control+y"]
KEYS += ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "ArrowDown"]
PLACES = ["#choices button", "#choices button", "#skip, #none", "#undo, #redo", "#typed"]
PLACES += ["#confirm, #save", "#confirm, #save", "#reject", "#unfilter", "#close", "summary"]
PLACES += [".card .cells", ".card [role=checkbox]", ".card .open", ".card .verdict button"]
PLACES += ["nav a[href='#answer']", "nav a[href='#review']", "header nav a", "#class-"]
PLACES += ["#agree, #decline, #split", "[id^=half-], [id^=into-]", ".card .opinions button"]
PLACES += ["[aria-label^=Split]", ".card a.button", "#main td a, #counts a", "#rule-text, #person-"]


def written(task):
    """Returns the arguments of `serve`."""
    generator, y = np.random.default_rng(0), np.arange(1200) % 4
    x = 3 * np.eye(4)[y] + generator.normal(size=(len(y), 4))
    labels = {
        "classes": NAMES[y],
        "tags": [";".join(NAMES[row > 1.2]) or "none of these" for row in x],
        "number": (y + 1).astype(str),
    }[task]
    table = pd.DataFrame(x.round(3), columns=[*"abcd"])
    table.assign(kind=np.where(table.index < 24, labels, "")).to_csv("a.csv", index=False)
    return "a.csv", "--target", "kind", "method=poisson" if task == "classes" else f"--{task}"


def was_shown(label, words):
    """Each name stands in the words, and a rejected one among those that reject."""
    given, *rejected = re.split("without|reject", words.lower(), maxsplit=1)
    names = [name for name in label.lower().strip().split(";") if name != "?"]
    return all(
        name.removeprefix("not:") in ("".join(rejected) if name.startswith("not:") else given)
        for name in names
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("PAGE_SEEDS", "1"))))
@pytest.mark.parametrize("task", ["classes", "tags", "number"])
def test_only_what_was_shown_is_saved(serve, visit, task, seed):
    (server := serve(*written(task))).wait_for("Ready")
    person, dice = visit(server), random.Random(seed)
    page, start = person.page, len(history("run"))
    page.evaluate(WATCH)
    for _ in range(500):
        kind = dice.random()
        if page.evaluate("document.activeElement.matches('.naming input, #question-')"):
            page.keyboard.press("Escape")  # A rename shows in its field, and a question is slow.
        if kind < 0.45:
            boxes = page.evaluate(
                """places => places.map(place => [...document.querySelectorAll(place)].slice(0, 6)
                    .map(element => element.getBoundingClientRect().toJSON()))""",
                PLACES,
            )
            box = dice.choice(dice.choice([each for each in boxes if each]))
            spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
            page.mouse.click(*spot, click_count=dice.choice([1, 1, 1, 2]))
        elif kind < 0.9:
            page.keyboard.press(dice.choice(KEYS))
        else:
            if page.locator("#typed").count():
                page.keyboard.press("Escape")
            page.keyboard.type(dice.choice(TEXTS))
        if gap := dice.choice([0, 60, 150, 350, 350]):
            person.pause(gap)
    person.rest()

    sent = page.evaluate("window.sent")
    assert len(sent) >= 5 and page.evaluate("window.mixedUp") is None
    for change in sent:
        labels = change["labels"]
        acts = [act["said"] for act in change["acts"] if act["said"].keys() == labels.keys()]
        assert any(all(was_shown(labels[row], said[row]) for row in said) for said in acts), change
    lines = history("run").iloc[start:]
    relabeled = set(lines["id"][~lines["action"].str.match("undid |redid ")]) - {""}
    assert relabeled <= {row for change in sent for row in change["labels"]}
    made = {each["name"] for each in server.get("state")["classes"]} - {*NAMES}
    assert made <= set(page.evaluate("window.offeredAsNew"))
