"""Numbers on the page, by mouse and by keyboard."""

import numpy as np
import pandas as pd
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_scratch")]


def started(serve, labels):
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(300, 2)).round(3), columns=["a", "b"])
    table["town"] = generator.choice(["north", "south"], 300)
    table["y"] = labels(table["a"] + generator.normal(0, 0.3, 300))
    table.assign(y=table["y"][:60]).to_csv("a.csv", index=False)
    server = serve("a.csv", "--number", "--target", "y", "--by", "town")
    server.wait_for("Ready")
    return server


@pytest.mark.parametrize("hand", ["mouse", "keyboard"])
def test_a_scale_is_a_row_of_keys(serve, visit, hand):
    server = started(serve, lambda x: (3 + 1.5 * x).round().clip(1, 5))
    person = visit(server, hand=hand)
    page, first = person.page, person.asked
    keys = page.locator("#choices button")
    assert keys.locator(".class-name").all_inner_texts() == [*"12345"]
    assert len({key.bounding_box()["y"] for key in keys.all()}) == 1
    assert not page.is_visible("#none")

    person.do("#choice-3", "4")
    assert person.changes == (expected := {first: "4"})
    page.keyboard.press("Enter")  # It is no answer, whatever the model expects.
    assert person.changes == expected

    server.settled()
    person.go("review")
    one, two = person.cards()[:2]
    shown = page.inner_text("#card-0 .verdict").split()[0]
    person.do("#confirm", "Enter")
    person.rest()
    person.type("2,5")
    person.do("#confirm", "Enter")
    assert shown in "12345" and person.changes == expected | {one: shown, two: "2.5"}


@pytest.mark.parametrize("hand", ["mouse", "keyboard"])
def test_a_measurement_is_typed(serve, visit, hand):
    server = started(serve, lambda x: (500 * x).round(1))
    person = visit(server, hand=hand)
    page, expected = person.page, {}
    assert page.locator("#choices button").count() == 0
    assert page.inner_text("#estimate h2").startswith("Mean absolute error")
    assert 50 < float(page.inner_text("#estimate .figure")) < 300

    for typed, number in {"-12,5": "-12.5", "$1,200.50": "1200.5", "-1": "-1"}.items():
        is_random = "at random" in page.inner_text("#why")
        assert page.is_visible("#expected") != is_random
        expected[person.asked] = number
        person.type(typed)
        person.do("#save", "Enter")
        assert person.changes == expected
    for typed, problem in {"12 or so": "is no number", "1,200": "could be 1200 or 1.2"}.items():
        person.type(typed)
        person.do("#save", "Enter")
        assert person.changes == expected and problem in page.inner_text("#alert")
        page.keyboard.press("Escape")
    person.do("#undo", "ArrowLeft")
    expected.popitem()
    assert person.changes == expected

    assert page.locator("header nav a").all_inner_texts() == [
        *("Answer", "Review", "Question", "Means", "Team")
    ]
    person.go("shares")
    page.wait_for_selector("#shares h2:text('Means by town')")
    assert server.get("predictions").startswith(b"id,label,low,high,source")
