"""Tags on the page, by mouse and by keyboard."""

import numpy as np
import pandas as pd
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_scratch")]


@pytest.mark.parametrize("hand", ["mouse", "keyboard"])
def test_tags_are_ticked_saved_confirmed_and_rejected(serve, visit, hand):
    generator = np.random.default_rng(0)
    has = generator.random((300, 3)) < 0.4
    labels = [";".join(np.array(["bill", "login", "refund"])[r]) or "none of these" for r in has]
    table = pd.DataFrame((4 * has + generator.normal(size=has.shape)).round(3), columns=[*"abc"])
    table.assign(tags=np.where(table.index < 40, labels, "")).to_csv("a.csv", index=False)
    server = serve("a.csv", "--tags", "--target", "tags")
    server.wait_for("Ready")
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
    page.click("#choices button:has-text('Add the tag')")
    assert person.changes == expected
    person.do("#save", "Enter")
    assert person.changes == (expected := expected | {second: "late;login"})

    person.go("review?list=class:bill")
    one, two, three = person.cards()[:3]
    person.do("#reject", "-")
    person.rest()
    person.do("#card-0 [role=checkbox]", " ", "ArrowRight")
    person.do("#card-1 [role=checkbox]", " ")
    person.do("#confirm", "Enter")
    changes = {row: set(label.split(";")) for row, label in person.changes.items()}
    assert [changes[row] for row in (one, two, three)] == [{"not:bill", "?"}, *[{"bill", "?"}] * 2]
