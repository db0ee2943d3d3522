"""Ordinary slips of the hand save no label that was not meant, by mouse or by keyboard."""

import json
import os
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from server import Server, saved

import ssl_graph
from ssl_graph.labeling.history import history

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
    person.go("review?list=class:grass")
    person.slow_down(lost=1)
    first = person.cards()[0]
    person.type("top_up")
    person.do("#confirm", "Enter")
    assert person.changes == {first: "top_up"}
    assert person.page.inner_text("#status") == f"Saved: Row {first} as “top_up”"


def test_looking_at_rows_does_not_select_them(person):
    person.go("review?list=class:grass")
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
    person.go("review?list=all")
    played, page = person.cards()[10], person.page
    for i, steps in ((9, 9), (10, 1)):
        person.do(f"#card-{i} .play", *["ArrowRight"] * steps, ".")
        page.wait_for_selector(f"#card-{i} .play[aria-pressed=true]")
    assert page.locator("#card-9 .play[aria-pressed=true]").count() == 0
    page.keyboard.type("none of these\n")
    assert person.changes == {played: "none of these"}


@pytest.mark.parametrize("gap", [120, 250])
@pytest.mark.parametrize("screen", ["answer", "review?list=class:grass"])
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
        ("7", "Add"),
    ],
)
def test_a_name_that_is_no_class_takes_a_second_step(person, site, typed, offered):
    person.type(typed + "\n")
    person.page.keyboard.press("Enter")
    assert (
        person.changes == {} and classes_of(site)[:4] == CLASSES and typed not in classes_of(site)
    )
    assert "No class is called" in person.page.inner_text("#prompt")
    assert person.page.inner_text("#choices [aria-selected=true]").startswith(offered)
    if offered != "Add":
        name = person.asked
        person.do("#choice-0", "Enter")
        assert person.changes == {name: offered}


@pytest.mark.parametrize("keys", ["-1", "/-1"])
def test_minus_one_is_not_the_key_for_none_of_these(person, keys):
    person.type(keys[-2 * person.has_mouse :] + "\n")
    assert person.changes == {} and "“-1” means no label" in person.page.inner_text("#prompt")


def test_a_name_may_start_with_a_key(person, site):
    name, label = person.asked, "2 petals"
    person.type(label + "\n")
    assert person.changes == {}
    person.do("#choices button:has-text('Add the class')", "Enter")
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
    other.page.wait_for_selector(f"#progress:text-is('{progress}')")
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
    person.go("review?list=all")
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


_WATCH = """() => {
    // What was on the screen at each key and click, by the browser's own account.
    window.meant = [];
    const ids = (selector) => [...document.querySelectorAll(selector)].map((e) => e.dataset.id);
    const since = new Map();
    const note = () => {
        const shown = ids("[data-id]"), name = document.querySelector(".caption .name");
        if (name && name.textContent !== `Row ${ids("#question")}`) window.mixedUp = true;
        for (const id of [...since.keys()]) if (!shown.includes(id)) since.delete(id);
        for (const id of shown) if (!since.has(id)) since.set(id, performance.now());
    };
    note();
    const everything = {subtree: true, childList: true, attributes: true};
    new MutationObserver(note).observe(document.body, everything);
    const watch = (event) => {
        if (event.type === "keydown" && !/^(Enter|ArrowRight|-|[0-9])$/.test(event.key)) return;
        const rows = [ids("#question"), ids(".card.selected"), ids(".card[aria-current=true]")];
        const found = rows.find((each) => each.length) ?? [];
        const isAnswer = Boolean(document.querySelector("#main.answer"));
        window.aim = isAnswer && performance.now() - since.get(found[0]) < 290 ? [] : found;
        window.aims = [...(window.aims ?? []), [performance.now(), window.aim]].slice(-20);
    };
    for (const name of ["keydown", "click"]) addEventListener(name, watch, true);
    const original = window.fetch;
    window.fetch = async (address, options) => {
        if (/^api.(answer|review)/.test(address)) {
            const {id, labels} = JSON.parse(options.body);
            const held = window.aims.filter(([time]) => performance.now() - time < 1000);
            const aims = id ? held.map(([, aim]) => aim) : [window.aim];
            window.meant.push([id ? [id] : Object.keys(labels), aims]);
        }
        const reply = await original(address, options);
        if (options.method === "POST" && window.meant.length % 3 === 0) {
            await clock.after(400);
        }
        return reply;
    };
}"""


def test_random_clicks_and_keys_reach_only_the_row_that_is_shown_or_selected(site, visit):
    person, dice = visit(site[0], folder=site[1]), random.Random(0)
    page, start = person.page, len(history(site[1]))
    page.evaluate(_WATCH)
    keys = ["Enter"] * 4 + [
        *"1234-/gr+=}",
        "Space",
        "Shift+Space",
        "Escape",
        "Escape",
        "Backspace",
        "Tab",
    ]
    keys += ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Control+z", "Control+y"]
    places = [
        "#choices button",
        "#skip",
        "#none",
        "#undo",
        "#redo",
        "#confirm",
        "#confirm",
        "#typed",
    ]
    places += [".card .cells", ".card [role=checkbox]", ".card .open", "#lists button", "#close"]
    places += ["nav a[href='#answer']", "nav a[href='#review']"]
    for _ in range(500):
        boxes = page.evaluate(
            """places => places.map(place => [...document.querySelectorAll(place)].slice(0, 6)
                .map(element => element.getBoundingClientRect().toJSON()))""",
            places,
        )
        if dice.random() < 0.5:
            box = dice.choice(dice.choice([each for each in boxes if each]))
            spot = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
            page.mouse.click(*spot, click_count=dice.choice([1, 1, 1, 2]))
        else:
            page.keyboard.press(dice.choice(keys))
        gap = dice.choice([0, 0, 60, 150, 350])
        if gap:
            person.pause(gap)
    person.rest()
    sent, lines = page.evaluate("window.meant"), history(site[1]).iloc[start:]
    assert len(sent) > 20 and page.evaluate("window.mixedUp") is None
    for rows, aims in sent:
        assert sorted(rows) in map(sorted, aims), json.dumps([rows, aims])
    # Undo also goes back through what this person did in the other tests.
    changed = set(lines["id"][~lines["action"].str.match("undid |redid ")]) - {""}
    assert changed and changed <= {name for rows, _ in sent for name in rows}
