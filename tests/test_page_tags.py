"""Tags on the page, by mouse and by keyboard."""

import numpy as np
import pandas as pd
import pytest
from server import saved

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_scratch")]


@pytest.fixture
def server(serve):
    generator = np.random.default_rng(0)
    has = generator.random((300, 3)) < 0.4
    labels = [";".join(np.array(["bill", "login", "refund"])[r]) or "none of these" for r in has]
    table = pd.DataFrame((4 * has + generator.normal(size=has.shape)).round(3), columns=[*"abc"])
    table.assign(tags=np.where(table.index < 40, labels, "")).to_csv("a.csv", index=False)
    server = serve("a.csv", "--tags", "--target", "tags")
    server.wait_for("Ready")
    return server


@pytest.mark.parametrize("hand", ["mouse", "keyboard"])
def test_tags_are_ticked_saved_confirmed_and_rejected(server, visit, hand):
    person = visit(server, hand=hand)
    page, first = person.page, person.asked

    person.do("#save", "Enter")
    for place in 0, 1, 2, 1:
        person.do(f"#choice-{place}", str(place + 1))
    person.do("#none", "-")
    assert person.changes == {}
    person.do("#save", "Enter")
    assert person.changes == (expected := {first: "bill;refund"})

    second = person.asked
    person.type("LOGIN")
    person.do("#save", "Enter")
    page.wait_for_selector("#choice-1[aria-checked=true]")
    person.type("late")
    person.do("#save", "Enter")
    page.wait_for_selector("#prompt:visible")
    person.rest()
    person.do("#choices button:has-text('Add the tag')", "Control+Enter")
    assert person.changes == expected
    person.do("#save", "Enter")
    assert person.changes == (expected := expected | {second: "late;login"})

    person.go("review?predicted=bill")
    one, two, three = person.cards()[:3]
    person.do("#reject", "-")
    person.rest()
    person.do("#card-0 [role=checkbox]", " ", "ArrowRight")
    person.do("#card-1 [role=checkbox]", " ")
    person.do("#confirm", "Enter")
    changes = {row: set(label.split(";")) for row, label in person.changes.items()}
    assert [changes[row] for row in (one, two, three)] == [{"not:bill", "?"}, *[{"bill", "?"}] * 2]


def test_a_partly_typed_tag_that_is_rejected_is_never_added(server, visit):
    for hand, lost in ("mouse", 0), ("keyboard", 1):
        person = visit(server, hand=hand)
        person.go("review?predicted=bill")
        person.slow_down(lost)
        person.delay_offers(lost)
        person.do("#all", "*")
        rows = person.cards()
        person.type("log" if person.has_mouse else "ref")
        person.do("#reject", "Shift+Enter")
        assert person.changes == {} and "No tag is called" in person.page.inner_text("#prompt")
        tag = "login" if person.has_mouse else "refund"
        assert person.page.inner_text("#choices") == f"Reject {tag}"
        assert f"without “{tag}”" in person.page.inner_text("#confirm")
        person.do("#choice-0", "Enter")
        assert all(f"not:{tag}" in person.changes[row].split(";") for row in rows[:3])
        assert f"as 'not {tag}'" in person.page.inner_text("#undo")

    before = person.changes
    person.type("bi")
    person.rest()
    person.page.click("#choice-0")  # It says neither to add the tag nor to reject it.
    assert person.changes == before and person.page.input_value("#typed") == "bill"


def test_ticks_stay_with_their_row(server, visit):
    person = visit(server)
    page = person.page

    def ticked():
        person.rest()
        return page.locator("#choices [aria-checked=true] .class-name").all_inner_texts()

    person.slow_down(lost=1)
    page.keyboard.type("1\n")
    person.rest()
    name = person.asked
    page.keyboard.type("23")
    person.go("classes")
    person.go("answer")
    assert ticked() == ["login", "refund"]
    page.keyboard.press("Control+z")
    assert ticked() == [] and "Ticked" not in page.inner_text("#status")
    page.keyboard.press("Control+y")
    assert ticked() == (["login", "refund"] if person.asked == name else [])

    name = person.asked
    page.keyboard.press("Escape")
    page.keyboard.type("23")
    server.post("class", name="late")
    page.wait_for_selector("#choice-3")
    person.rest()
    page.keyboard.press("4")
    assert ticked() == ["login", "refund", "late"]
    server.post("class", name="late", remove=True)
    page.wait_for_selector("#alert:has-text('“late” is no longer ticked')")
    assert ticked() == ["login", "refund"]
    assert page.inner_text("#status").endswith("Ticked “login, refund”, not saved yet")
    page.keyboard.press("Enter")
    assert person.changes[name] == "login;refund"


def test_a_row_of_a_split_tag_gets_one_half_both_or_neither(server, visit):
    server.post("split", name="bill", halves=["card", "cash"])
    person = visit(server)
    person.go("review?given=card or cash")
    before, rows = saved(), person.cards()[:4]
    for key in "1234":
        person.page.keyboard.press(key)
        person.rest()

    def tags(label):
        return {tag for tag in label.split(";") if not tag.startswith(("not:", "none", "card or"))}

    halves = [{"card"}, {"cash"}, {"card", "cash"}, set()]
    expected = {row: tags(before[row]) | own for row, own in zip(rows, halves, strict=True)}
    assert {row: tags(label) for row, label in person.changes.items()} == expected
    assert not set(rows) & {row["id"] for row in server.get("rows?given=card+or+cash")["rows"]}
