"""Ordinary slips of the hand save no label that was not meant, by mouse or by keyboard."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from server import Server, saved

import ssl_graph

pytestmark = pytest.mark.slow
CLASSES = ["card_arrival", "grass", "not a flower", "top_up"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, y = tmp_path_factory.mktemp("site"), np.arange(1200) % 4
    x = 3 * np.eye(4)[y] + np.random.default_rng(0).normal(size=(len(y), 4))
    labels = np.where(np.arange(len(y)) < 24, np.array(CLASSES)[y], "")
    pd.DataFrame(x.round(3), columns=[*"abcd"]).assign(kind=labels).to_csv(
        folder / "a.csv", index=False
    )
    environment = os.environ | {"PYTHONPATH": str(Path(ssl_graph.__file__).parents[1])}
    server = Server("a.csv", "--target", "kind", "method=poisson", cwd=folder, env=environment)
    server.wait_for("Ready")
    yield server, folder / "run"
    server.stop()


@pytest.fixture(params=["mouse", "keyboard"])
def arrive(request, site, visit):
    return lambda: visit(site[0], folder=site[1], hand=request.param)


@pytest.fixture
def person(arrive):
    return arrive()


def classes_of(site):
    return [each["name"] for each in site[0].get("state")["classes"]]


def test_confirm_saves_a_typed_correction(person):
    person.go("review?predicted=grass")
    person.slow_down(lost=1)
    first = person.cards()[0]
    person.type("top_up")
    person.do("#confirm", "Enter")
    assert person.changes == {first: "top_up"}
    assert person.page.inner_text("#status") == f"Saved: Row {first} as “top_up”"


def test_looking_at_rows_does_not_select_them(person):
    person.go("review?predicted=grass")
    third = person.cards()[3]
    for i in (1, 2, 3):
        person.do(f"#card-{i} .cells", "ArrowRight")
    person.page.locator("#detail .neighbors .card").nth(2).wait_for()
    person.type("top_up")
    person.do("#confirm", "Enter")
    assert person.changes == {third: "top_up"}


@pytest.mark.parametrize("hand", ["mouse", "keyboard"])
def test_a_correction_lands_on_the_clip_that_was_played(
    in_scratch, clips, serve, visit, tiny_models, hand
):
    person = visit(serve("clips", f"features.model={tiny_models('audio')}"), hand=hand)
    person.go("review?")
    played, page = person.cards()[10], person.page
    for i, steps in ((9, 9), (10, 1)):
        person.do(f"#card-{i} .play", *["ArrowRight"] * steps, ".")
        page.wait_for_selector(f"#card-{i} .play[aria-pressed=true]")
    assert page.locator("#card-9 .play[aria-pressed=true]").count() == 0
    page.keyboard.type("none of these\n")
    assert person.changes == {played: "none of these"}


@pytest.mark.parametrize("gap", [120, 250])
@pytest.mark.parametrize("screen", ["answer", "review?predicted=grass"])
def test_a_double_press_answers_one_row(person, screen, gap):
    person.go(screen)
    if screen == "answer":
        meant, press = {person.asked: "grass"}, ("#choice-1", "2")
    else:
        meant, press = {person.cards()[0]: "grass"}, ("#confirm", "Enter")
    person.do(*press)
    person.pause(gap)
    person.do(*press)
    assert person.changes == meant


def test_undo_is_not_pressed_again_by_enter_or_space_and_has_a_redo(person):
    first = person.choose()
    person.rest()
    second = person.choose(1)
    person.rest()
    assert f"Row {next(iter(second))} as" in person.page.inner_text("#undo")
    person.page.focus("#undo") if not person.has_mouse else None
    person.do("#undo", "Enter")
    person.rest()
    person.page.keyboard.press("Space")
    assert person.changes == first and person.asked in second
    person.do("#redo", "Control+y")
    assert person.changes == first | second
    person.page.keyboard.press("Enter")  # At most, it takes the suggestion for the next row.
    assert (first | second).items() <= person.changes.items()


def test_an_undone_mistake_is_not_suggested(person, site):
    while "at random" in person.page.inner_text("#why"):
        person.answer(CLASSES[(int(person.asked) - 1) % 4])
    name = person.answer(wrong := CLASSES[int(person.asked) % 4])
    site[0].settled()
    person.do("#undo", "ArrowLeft")
    person.rest()
    assert person.asked == name
    assert wrong not in person.page.locator("#choices [aria-selected=true]").all_inner_texts()
    assert "%" not in person.page.inner_text("#choices")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("flower", "not a flower"),
        ("card arival", "card_arrival"),
        ("top-up", "top_up"),
        ("arival", "card_arrival"),
    ],
)
@pytest.mark.parametrize("lost", [None, 20])
def test_a_name_that_is_no_class_takes_a_second_step(person, site, typed, offered, lost):
    if lost:
        person.delay_offers(lost)
    person.type(typed + "\n")
    person.page.keyboard.press("Enter")
    assert (
        person.changes == {} and classes_of(site)[:4] == CLASSES and typed not in classes_of(site)
    )
    assert "No class is called" in person.page.inner_text("#prompt")
    assert person.page.inner_text("#choices [aria-selected=true]").startswith(offered)
    assert ("Add the class" in person.page.inner_text("#choices")) == (typed != "top-up")
    name = person.asked
    person.do("#choice-0", "Enter")
    assert person.changes == {name: offered}


@pytest.mark.parametrize("screen", ["answer", "review?predicted=grass"])
def test_no_habit_of_choosing_makes_a_class(person, site, screen):
    person.go(screen)
    person.slow_down(lost=1)
    name = person.asked if screen == "answer" else person.cards()[0]
    person.type("7")
    for key in "Enter", "Enter", "ArrowDown", "Enter", "ArrowUp", "Enter":
        person.rest()
        person.page.keyboard.press(key)
    assert person.changes == {} and classes_of(site) == CLASSES
    person.do("#choices button:has-text('Add the class “7”')", "Control+Enter")
    assert person.changes == {name: "7"}
    assert "with a new class" in person.page.inner_text("#status")
    person.do("#undo", "Control+z")
    assert person.changes == {} and classes_of(site) == CLASSES


@pytest.mark.parametrize("lost", [0, 3])
@pytest.mark.parametrize("screen", ["answer", "review?predicted=grass"])
def test_an_offer_for_an_earlier_text_is_never_taken(person, site, screen, lost):
    person.go(screen)
    name = person.asked if screen == "answer" else person.cards()[0]
    person.type("r")
    person.rest()
    assert person.page.inner_text("#choice-0").startswith("card_arrival")
    person.delay_offers(lost)
    person.page.keyboard.type("ass")
    for key in "Control+Enter", "ArrowDown":
        person.page.keyboard.press(key)
        assert "had not caught up" in person.page.inner_text("#alert")
    person.page.keyboard.press("Enter")
    assert person.changes == {} and classes_of(site) == CLASSES
    person.do("#choice-0", "Enter")
    assert person.changes == {name: "grass"}


def test_enter_on_a_part_of_the_side_answers_nothing(person, site):
    person.slow_down(lost=1)
    person.choose()
    person.rest()
    while "at random" in person.page.inner_text("#why") or not person.page.is_visible("summary"):
        person.answer(CLASSES[(int(person.asked) - 1) % 4])
        site[0].settled()
    before = person.changes
    assert person.page.locator("#choices [aria-selected=true]").count() == 1
    person.page.press("summary", "Enter")
    assert person.changes == before and person.page.is_visible("details[open]")


@pytest.mark.parametrize("lost", [0, 1])
def test_a_name_that_is_typed_during_a_save_stays_whole(person, site, lost):
    person.go("classes")
    person.slow_down(lost)
    person.page.click("[aria-label='A new class']")
    person.page.keyboard.type("Sports\nFood\nTra")
    person.rest()
    person.page.keyboard.type("vel\ngras\nHo")
    person.rest()
    assert person.page.is_hidden("#dialog") and "“grass”" in person.page.inner_text("#alert")
    person.page.keyboard.type("me\n")
    person.rest()
    added = ["Sports", "Food", "Travel", "Home"]
    assert classes_of(site) == CLASSES + added
    for name in added:
        site[0].post("class", name=name, remove=True)


@pytest.mark.parametrize("keys", ["-1", "/-1"])
def test_minus_one_is_not_the_key_for_none_of_these(person, keys):
    person.type(keys[-2 * person.has_mouse :] + "\n")
    assert person.changes == {} and "“-1” means no label" in person.page.inner_text("#prompt")


def test_a_name_may_start_with_a_key(person, site):
    name, label = person.asked, "2 petals"
    person.type(label + "\n")
    assert person.changes == {}
    person.do("#choices button:has-text('Add the class')", "Control+Enter")
    assert person.changes == {name: label}
    assert person.page.locator("#choices kbd").all_inner_texts() == ["1", "3", "4", "5"]
    person.do("#undo", "ArrowLeft")
    assert person.changes == {} and classes_of(site) == CLASSES


@pytest.mark.parametrize("lost", [0, 1])
def test_keys_during_a_save_undo_that_answer_or_are_refused_aloud(person, lost):
    first = person.choose()
    person.rest()
    person.slow_down(lost)
    second = {person.asked: "grass"}
    person.type("grass\n") if lost else person.choose(1)
    person.page.wait_for_selector("#status:has-text('Saving')")
    person.do("#skip", "Enter" if lost else "3")
    assert "still being saved" in person.page.inner_text("#alert")
    person.do("#undo", "ArrowLeft")
    assert person.changes == first and person.asked in second
    assert f"Undone: Row {next(iter(second))} " in person.page.inner_text("#status")


def test_two_tabs_have_their_own_questions_and_their_own_undo(arrive, site):
    one, other = arrive(), arrive()
    one.slow_down()
    waiting, given = other.asked, one.choose()
    assert one.changes == given and other.asked == waiting not in given
    progress = one.page.inner_text("#progress")
    other.page.wait_for_selector(f"#progress:has-text('{progress}')")
    assert f"Row {next(iter(given))} " not in other.page.inner_text("#undo")
    second = other.choose(1)
    other.rest()
    third = one.choose(2)
    one.rest()
    other.do("#undo", "ArrowLeft")
    assert other.changes == given | third and other.asked in second


def test_a_key_never_lands_on_the_row_after_one_that_was_answered_elsewhere(person, site):
    site[0].post("review", labels={(name := person.asked): "top_up"})
    person.page.wait_for_selector("#why:has-text('answered elsewhere')")
    person.rest()
    person.choose()
    assert person.changes == {name: "top_up"} and person.asked != name
    assert "answered with “top_up” elsewhere" in person.page.inner_text("#alert")


def test_after_an_undo_or_a_refusal_a_correction_reaches_the_same_rows(person, site):
    person.go("review?")
    name, other = person.cards()[40:42]
    person.page.click("#card-40 .cells")
    for keys in ("GRASS\n", "top_up\n", None, "card_arrival\n"):
        person.type(keys) if keys else person.do("#undo", "Control+z")
        person.rest()
    assert person.changes == {name: "card_arrival"}
    for row in (name, other):
        person.page.click(f"[data-id='{row}'] [role=checkbox]")
    before = saved(site[1]).get(other)
    label = "top_up" if before == "grass" else "grass"
    site[0].post("review", labels={other: label}, shown={other: before})
    person.type("not a flower")
    for outcome in (
        {name: "card_arrival", other: label},
        dict.fromkeys([name, other], "not a flower"),
    ):
        person.do("#confirm", "Enter")
        assert person.changes == outcome
    site[0].post("review", labels={name: "grass", other: "grass"}, shown=outcome)


def test_a_merge_is_asked_about(person, site):
    person.go("classes")
    person.page.fill("[aria-label='Name of the class top_up']", "grass.")
    person.do("h1", "Enter")
    assert person.page.inner_text("#asked") == "Merge “top_up” into the class “grass”?"
    person.do("#decline", "Escape")
    assert person.changes == {} and classes_of(site) == CLASSES
    assert person.page.input_value("[aria-label='Name of the class top_up']") == "top_up"
