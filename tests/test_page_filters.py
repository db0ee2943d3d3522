"""Review's filters, the themes and the split of a class, on the page."""

import re
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest
from examples import blobs
from server import saved

from ssl_graph.page.people import People

pytestmark = pytest.mark.usefixtures("in_scratch")
TABLE = "a.csv", "--target", "tree"
BY_HAND = pytest.mark.parametrize("hand", ["mouse", "keyboard"])


def ready(serve, *arguments):
    (server := serve(*arguments)).wait_for("Ready")
    return server


def ticked(person):
    person.rest()
    return person.page.locator(".card.selected").evaluate_all("all => all.map(c => c.dataset.id)")


def looked_at(person):
    person.rest()
    return person.page.get_attribute(".card[aria-current=true]", "data-id")


@pytest.mark.slow
def test_filters_combine_and_every_count_leads_to_as_many_rows(serve, visit):
    truth = blobs(known=120, spread=2)
    table = pd.read_csv("a.csv").assign(
        site=np.array(["north", "south", "west"])[np.arange(300) % 3]
    )
    table.to_csv("a.csv", index=False)
    pd.DataFrame({"row": [290, 291], "label": "ash"}).to_csv("mine.csv", index=False)
    server = ready(serve, *TABLE, "--by", "site", "--labels", "mine.csv")
    server.post("review", labels={"200": "ash", "201": "skip", "202": "none of these"})
    server.post("invite", name="ann")
    server.post("class", old="ash", name="elm")
    server.post("rule", label="elm", contains="north", column="site")
    server.settled()

    def ids(**filters):
        return {int(row["id"]) for row in server.get(f"rows?{urlencode(filters)}")["rows"]}

    table.index += 1
    elms, northern = {*table.index[:120][truth[:120] == "ash"]}, {*table.index[::3]}
    assert ids(person="(owner)") == {200, 201, 202} and ids(person="mine.csv") == {290, 291}
    assert ids(given="elm", person="(the data)", column="site", value="North") == elms & northern
    rule = server.get("filters")["rules"][0][0]
    high = {*table.index[table["a"] > 4]}
    assert ids(given="elm", rule=rule, column="a", value="> 4") == elms & northern & high
    assert ids(given="elm", words="west", person="mine.csv") == {291}

    person, followed = visit(server), 0
    for screen in ("answer", "themes", "classes", "shares", "team"):
        person.go(screen)
        links = person.page.locator("a[href^='#review?']:not(.button)")
        for address, text in links.evaluate_all("all => all.map(a => [a.hash, a.textContent])"):
            count = int(re.findall(r"\d+", text)[-1])
            assert server.get(f"rows?{address.partition('?')[2]}")["total"] == count, address
            followed += 1
    assert followed > 50 and "(owner) (you)\t3" in person.page.inner_text("table")
    person.go("review?given=elm&person=mine.csv")
    assert person.page.inner_text("#card-0 .verdict") == "elm given by mine.csv"


@pytest.mark.slow
@BY_HAND
def test_back_and_undo_keep_the_selection_and_the_place(serve, visit, hand):
    blobs(known=12)
    page = (person := visit(ready(serve, *TABLE), hand=hand)).page
    person.go("review?predicted=birch")
    person.slow_down(lost=1)
    rows = person.cards()
    for place in (30, 31):
        page.click(f"#card-{place} [role=checkbox]")
    person.do("#similar", "=")
    assert ticked(person) == [] and person.cards()[0] == rows[31]
    person.back()
    assert (ticked(person), looked_at(person), person.cards()) == (rows[30:32], rows[31], rows)

    if person.has_mouse:
        page.click("#typed")
        page.click("#choices button:has-text('cedar')")
    else:
        page.keyboard.type("cedar\n")
    assert person.changes == dict.fromkeys(rows[30:32], "cedar")
    person.do("#undo", "Control+z")
    assert person.changes == {} and (ticked(person), person.cards()) == (rows[30:32], rows)
    assert page.locator("#card-30").evaluate(
        "card => card.getBoundingClientRect().top < innerHeight"
    )

    page.click("#detail .neighbors .open >> nth=0")
    person.rest()
    assert int(person.asked) <= 12
    person.back()
    assert ticked(person) == rows[30:32]


@pytest.mark.slow
@BY_HAND
def test_naming_a_theme_labels_only_rows_that_were_seen_and_left_ticked(serve, visit, hand):
    blobs()
    page = (person := visit(ready(serve, *TABLE, "--themes", 3), hand=hand)).page
    person.go("themes")
    page.focus("[data-theme='2'] .button")
    person.do("[data-theme='2'] .button", "Enter")
    page.wait_for_selector("#card-59")
    at_first = ticked(person)
    assert 4 <= len(at_first) < 20 and at_first == person.cards()[: len(at_first)]
    page.evaluate(
        """() => new Promise(done => {
            rows.addEventListener("scroll", done, { once: true });
            rows.scrollTo(0, 1e5);
        })"""
    )
    seen = ticked(person)
    assert seen[-1] == person.cards()[-1] and person.cards()[30] not in seen
    person.do("#all", "*")
    person.do("#all", "*")
    assert ticked(person) == seen

    person.do("#card-1 [role=checkbox]", "ArrowRight", " ")
    kept = ticked(person)
    assert set(seen) - set(kept) == {person.cards()[1]}
    for text in ("1", ""):  # A search must not tick the stray again.
        page.fill("#filter-words", text)
        person.rest()
    page.keyboard.press("Enter")
    assert (kept := ticked(person)) == [at_first[0], *at_first[2:]]
    person.slow_down(lost=1)
    person.type("oak")
    person.rest()
    person.do("#choices button:has-text('Add the class')", "Control+Enter")
    assert person.changes == dict.fromkeys(kept, "oak")
    person.go("themes")
    page.wait_for_selector("section:has(h2:text('These have labels')) [data-theme='2']")
    assert page.locator("section:has(h2:text('No class covers')) [data-theme]").count() == 2


@pytest.mark.slow
@BY_HAND
def test_a_class_is_split_and_each_label_ends_where_it_was_put(serve, visit, hand):
    truth = blobs(known=21)
    Path("a.csv").write_text(re.sub("birch|cedar", "tall", Path("a.csv").read_text()))
    page = (person := visit(server := ready(serve, *TABLE), hand=hand)).page
    person.go("classes")
    person.slow_down(lost=2)
    page.focus("[aria-label='Split tall']")
    person.do("[aria-label='Split tall']", "Enter")
    page.keyboard.type("tall")
    person.do("#half-1", "Tab")
    page.keyboard.type("cedar")
    person.do("#split", "Enter")
    person.rest()
    assert "neither half" in page.inner_text("#estimate")
    page.keyboard.press("Enter")
    assert "is unsorted" in page.inner_text("#alert")

    put = {}
    while rows := person.cards():
        is_cedar = truth[int(rows[0]) - 1] == "cedar"
        put[rows[0]] = "cedar" if is_cedar else "tall"
        person.do(f"#card-0 .opinions button >> nth={int(is_cedar)}", "2" if is_cedar else "1")
        person.rest()
    assert saved() == put and len(put) == np.sum(truth[:21] != "ash")
    assert server.settled()["splits"] == []


@pytest.mark.slow
def test_a_rule_s_matches_are_marked_and_a_search_by_meaning_is_kept(serve, visit, truth):
    page = (person := visit(ready(serve, "tickets.csv", "--target", "topic", "features=raw"))).page
    person.go("voters")
    page.select_option("#rule-label", truth[0])
    page.fill("#rule-text", "pleas")
    person.rest()
    assert set(page.locator("#matches mark").all_inner_texts()) == {"Pleas"}
    page.keyboard.press("Enter")
    person.rest()
    page.click(".voter a")
    page.wait_for_selector("#card-59 mark")
    page.fill("#filter-meaning", pd.read_csv("tickets.csv").iloc[-1, 0])
    person.rest()
    rows = person.cards()
    page.reload()
    page.wait_for_selector("#card-59 mark")
    assert person.cards() == rows and page.input_value("#filter-meaning")


def test_a_restart_keeps_those_who_were_added_on_the_page(tmp_path):
    (people := People(tmp_path, ["ann", "ben"])).invite("cy")
    assert People(tmp_path, ["ann", "ben"]).team == people.team
    assert list(People(tmp_path, ["ann"]).team) == ["ann", "cy"]
    assert People(tmp_path, ["none"]).team == {}
    People(tmp_path, ["ann", "cy"]).save()
    assert list(People(tmp_path, ["ann"]).team) == ["ann"]


@pytest.mark.slow
def test_a_list_starts_anew_if_its_ids_mean_other_rows_after_a_restart(serve, visit):
    blobs(known=60)
    page = (person := visit(server := ready(serve, *TABLE))).page
    person.go("review?given=ash")
    page.keyboard.press("*")
    server.stop()
    page.wait_for_selector("footer.trouble")
    pd.read_csv("a.csv")[::-1].to_csv("a.csv", index=False)
    serve(*TABLE, port=server.port).wait_for("Ready")
    page.wait_for_selector("footer:not(.trouble)")
    page.keyboard.type("birch\n")
    assert person.changes == {} and ticked(person) == []
    assert {text.split()[0] for text in page.locator("#cards .verdict").all_inner_texts()} == {
        "ash"
    }
