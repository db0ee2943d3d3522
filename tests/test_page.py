"""The labeling page: the real server, asked directly and through browsers."""

import json
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import read, run
from examples import blobs, true_classes
from server import saved
from support import finish

import ssl_graph
from ssl_graph.errors import InputError

pytestmark = pytest.mark.usefixtures("in_scratch")
TABLE = "a.csv", "--target", "tree"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["table", "text", "images", "audio", "array"])
def test_each_kind_is_shown_and_labeled_from_the_keyboard(request, serve, visit, tiny_models, kind):
    if kind in ("table", "array"):
        classes, arguments, shown = blobs(rows=60), TABLE, ".cells dd"
        if kind == "array":
            np.save("a.npy", pd.read_csv("a.csv")[list("abcd")])
            arguments = ["a.npy"]
    elif kind == "text":
        classes, shown = request.getfixturevalue("truth"), ".text:has-text('Please, ')"
        arguments = "tickets.csv", "--target", "topic", f"features.model={tiny_models('text')}"
    else:
        folder, model = {"images": ("photos", "vision"), "audio": ("clips", "audio")}[kind]
        request.getfixturevalue(folder)
        arguments = f"{folder}/unlabeled", f"features.model={tiny_models(model)}"
        shown = {"images": "img", "audio": ".play"}[kind]

    def class_of(name):
        return classes[int(name) - 1] if name.isdigit() else true_classes([name])[0]

    page = (person := visit(server := serve(*arguments))).page
    element = page.locator(f"#question {shown}").first
    element.wait_for()
    if kind == "images":
        assert element.evaluate("image => image.decode().then(() => image.naturalHeight)") == 40
    if kind == "audio":
        # It plays by itself, and again at Space. The second time may end before we could look.
        page.wait_for_selector("#question .play[aria-pressed=false] + progress:not([value='0'])")
        element.evaluate(
            "button => new MutationObserver(() => (window.hasPlayed = true))"
            ".observe(button, { attributeFilter: ['aria-pressed'] })"
        )
        page.keyboard.press("Space")
        page.wait_for_function("() => window.hasPlayed")
        status, part = server.ask(f"api/media?id={person.asked}", Range="bytes=2-11")
        assert (status, part) == (206, server.ask(f"api/media?id={person.asked}")[1][2:12])
    given = {n: class_of(n) for n in (person.answer(class_of(person.asked)) for _ in range(12))}
    assert saved() == given

    page.locator("#get-predictions:enabled").wait_for()
    with page.expect_download() as download:
        page.click("#get-predictions")
    table = pd.read_csv(download.value.path(), dtype=str)
    assert (table["label"] == table["id"].map(class_of)).mean() > 0.85
    server.process.send_signal(signal.SIGINT)
    finish(server.process)
    after = pd.read_csv("run/predictions.csv", dtype=str).query("source == 'given'")
    assert given.items() <= dict(after[["id", "label"]].to_numpy()).items()


@pytest.mark.slow
def test_answering_measuring_and_taking_the_model(serve, visit):
    truth = blobs(known=9)
    page = (person := visit(server := serve(*TABLE))).page
    keys, reasons = {"ash": "1", "birch": "2", "cedar": "3"}, []
    while reasons.count(True) < 14 or reasons.count(False) < 3:
        reasons.append(is_random := "at random" in page.inner_text("#why"))
        marked, name = page.locator("#choices [aria-selected=true] .class-name"), person.asked
        assert marked.count() == ("%" in page.inner_text("#choices")) == (not is_random)
        label = truth[int(name) - 1] if is_random else marked.inner_text()
        page.keyboard.press(keys[label] if is_random else "Enter")
        assert person.changes[name] == label
        if reasons.count(True) == 11:
            server.settled()
    page.locator("#estimate:has-text('90% interval') svg").wait_for()
    assert "answers to random questions" in page.text_content("#estimate")

    for key, label in (("ArrowRight", "skip"), ("-", "none of these")):
        name = person.asked
        page.keyboard.press(key)
        assert person.changes[name] == label
    page.click("text=1 skipped row(s)")
    person.rest()
    assert [saved()[name] for name in person.cards()] == ["skip"]
    for control in ("#get-model", "#undo", "#confirm"):
        assert page.locator(control).evaluate("e => e.getBoundingClientRect().bottom") <= 625
    with page.expect_download() as download:
        page.click("#get-model")
    shutil.copy(download.value.path(), "model.zip")
    assert (ssl_graph.load("model.zip").predict("a.csv") == truth).mean() > 0.95


@pytest.mark.slow
def test_nothing_is_lost_by_a_reload_or_a_kill(serve, visit):
    truth = blobs(known=9)
    person, given = visit(server := serve(*TABLE)), {}
    page = person.page

    def go_on():
        name = person.answer(truth[int(person.asked) - 1])
        given[name] = truth[int(name) - 1]

    go_on()
    waiting = person.asked
    page.reload()
    page.wait_for_selector(f"#question[data-id='{waiting}']")
    person.rest()
    go_on()
    server.process.kill()
    page.wait_for_selector("#status:has-text('Not reachable')")
    late = person.choose(["ash", "birch", "cedar"].index(truth[int(person.asked) - 1]))
    page.wait_for_selector("#status:has-text('Still trying')")
    assert saved() == given

    questions = read("run/label_next.csv")
    questions = questions[~questions["id"].astype(str).isin([*given, *late])].head(2)
    questions.assign(label=truth[questions["id"] - 1]).to_csv("run/label_next.csv", index=False)
    given |= {str(name): truth[name - 1] for name in questions["id"]}
    run("label a.csv --out run")  # The command takes its turn.
    assert serve(*TABLE, port=server.port).address == server.address
    page.wait_for_selector("#progress:has-text('14 of 300 labeled')")
    assert saved() == given | late
    for _ in range(2):  # The second takes back an answer from before the restart.
        person.rest()
        page.keyboard.press("ArrowLeft")
    person.rest()
    assert given.keys() - saved().keys() == {waiting} and not late.keys() & saved().keys()


@pytest.mark.slow
def test_review_and_classes(serve, visit):
    truth, hostile = blobs(known=40), "<img src=x onerror=alert(1)>"
    table = pd.read_csv("a.csv")
    table.loc[0, "tree"] = min(set(truth) - {truth[0]})
    table.loc[299, list("abcd")] = 9
    table.to_csv("a.csv", index=False)
    page = (person := visit(server := serve(*TABLE))).page

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        person.rest()

    press("]")
    page.select_option("#filter-predicted", "birch")
    person.rest()
    press("Escape")
    person.rest()
    verdicts = page.locator("#cards .verdict").all_inner_texts()
    sure = [int(re.search(r"(\d+)%", text)[1]) for text in verdicts]
    assert sure == sorted(sure) and len(sure) == 60
    press("Space", "ArrowRight", "ArrowRight", "Shift+Space", "Enter")
    assert list(saved().values()) == ["birch"] * 3
    server.settled()
    page.click("#more")
    person.rest()
    assert len(set(person.cards())) == server.get("rows?predicted=birch")["total"]
    assert page.is_hidden("#more")
    person.go("review?only=doubtful")
    person.rest()
    press("+")
    assert person.asked == "1"
    press(*truth[0][:3])
    press("ArrowDown", "Enter")
    assert saved()["1"] == truth[0]
    page.select_option("#filter-only", "strangers")
    page.reload()
    page.wait_for_selector("#card-0[data-id='300']")
    page.click("#unfilter")
    page.go_back()
    page.wait_for_selector("#card-0[data-id='300']")
    page.go_forward()
    cells = read("a.csv").astype(str).iloc[77]
    for query, first in [
        ("Row 12", "12"),
        ("2", "2"),
        (f"{cells['c'][:9]} {cells['a'][:9]}", "78"),
    ]:
        page.fill("#filter-words", query)
        page.wait_for_selector(f"#card-0[data-id='{first}']")
    page.click("#similar")
    page.wait_for_selector("#drop-like:has-text('Most like Row 78')")
    assert {truth[int(name) - 1] for name in person.cards()[:10]} == {truth[77]}

    person.go("classes")
    page.fill("[aria-label='Name of the class ash']", hostile)
    page.fill("[aria-label='Describe birch']", "White bark")  # Leaving a field saves it.
    page.fill("[aria-label='Name of the class cedar']", "Birch")
    press("Enter")
    press("Enter")
    for name in ("douglas", "elm"):
        page.fill("[aria-label='A new class']", name)
        press("Enter")
    page.click("[aria-label='Remove elm']")
    person.rest()
    person.go("answer")
    assert page.locator(".class-name").all_inner_texts() == [hostile, "birch", "douglas"]
    assert page.inner_text("#choice-1 small") == "White bark"
    page.set_viewport_size({"width": 360, "height": 700})
    assert (
        page.evaluate("document.documentElement.scrollWidth") <= 360
        and not page.locator("img").count()
    )
    server.process.terminate()
    finish(server.process)
    assert ssl_graph.load("run").classes == [hostile, "birch"]


@pytest.mark.slow
def test_the_page_says_why_a_review_ended_the_accuracy(serve, visit):
    truth = blobs(known=9)
    run("label --out run --questions 40", *TABLE)
    asked = read("run/label_next.csv")
    asked.assign(label=truth[asked["id"] - 1]).to_csv("run/label_next.csv", index=False)
    run("label --out run", *TABLE)
    read("run/predictions.csv")[["id", "label"]][:150].to_csv("seen.csv", index=False)
    (server := serve(*TABLE, "--labels", "seen.csv")).settled()
    said = visit(server).page.locator("#estimate:has-text('Unknown')").inner_text()
    assert "no longer measure the model" in said


@pytest.mark.slow
def test_a_hundred_classes_are_found_by_typing(serve, visit):
    x = np.random.default_rng(0).normal(size=(300, 3))
    np.savez("a.npz", x=x, y=[f"intent_{i:02}" for i in range(100)] + [""] * 200)
    page = (person := visit(serve("a.npz"))).page
    name = person.asked
    assert page.locator("#choices kbd").count() in (0, 10)
    page.keyboard.type("int 47")
    page.wait_for_selector("#choice-0:has-text('intent_47')")
    page.keyboard.press("ArrowDown"), page.keyboard.press("Enter")
    assert person.changes == {name: "intent_47"}


@pytest.mark.slow
def test_a_digit_never_stands_for_another_number(serve, visit):
    np.savez(
        "a.npz",
        x=np.arange(80.0).reshape(40, 2),
        y=["-1", "-2", "0", "1", "12", "other"] + [""] * 34,
    )
    person = visit(serve("a.npz"))
    assert person.page.locator("#choosing kbd").all_inner_texts() == ["3", "0", "→"]
    for label in ("12", "1", "-1"):
        name = person.asked
        person.type(label + "\n")
        assert person.changes[name] == label


@pytest.mark.slow
def test_bad_requests_are_refused(serve, photos):
    server = serve("photos", "features=pca")
    server.wait_for("Ready")
    state = json.loads(server.ask("api/state")[1])
    good = {"instance": state["instance"], "id": state["question"]["id"], "label": "roses"}
    for status, path, body, headers in [
        (403, "", None, {"X-Token": ""}),
        (403, "api/state", None, {"X-Token": "guess"}),
        (403, "api/state", None, {"Host": f"rebound.example:{server.port}"}),
        (403, "api/answer", good, {"Origin": "http://other.example"}),
        (400, "api/media?id=../new_photos/roses-14.jpg", None, {}),
        (400, "api/rows?theme=-1", None, {}),
        (400, "api/media?id=daisy/daisy-0.jpg&side=1", None, {}),
        (400, "api/answer", b"{", {}),
        (403, "api/answer", b"{", {"X-Token": ""}),
        (404, "openapi.json", None, {}),
        (404, "docs", None, {}),
        (422, "api/answer", good | {"label": "no flower"}, {}),
        (400, "api/answer", good | {"label": "N/A"}, {}),
        (409, "api/answer", good | {"instance": "earlier"}, {}),
        (409, "api/answer", good | {"id": "daisy/daisy-0.jpg"}, {}),
        (
            409,
            "api/review",
            {"instance": good["instance"], "labels": {"daisy/daisy-0.jpg": "x"}},
            {},
        ),
        (413, "api/answer", b" " * 2_000_001, {}),
    ]:
        found, content = server.ask(path, body, **headers)
        assert found == status and json.loads(content)["error"], path
    status, content = server.ask("", **{"X-Token": "", "Accept": "text/html"})
    assert status == 403 and b"<h1>" in content
    assert saved() == {} and server.ask("api/answer", good)[0] == 200 and len(saved()) == 1
    with pytest.raises(InputError, match="in use"):
        ssl_graph.LabelingSession("photos", "run")


@pytest.mark.slow
def test_texts_are_found_by_meaning_and_show_their_telling_words(serve, visit, truth):
    server = serve("tickets.csv", "--target", "topic", "features=raw")
    page = (person := visit(server)).page
    texts, topic = read("tickets.csv").iloc[:, 0], truth[-1]
    person.go(f"review?predicted={topic}")
    page.click("#card-0 .open")
    page.wait_for_selector("#question mark")
    for word in page.locator("#question mark").all_inner_texts():
        assert np.mean(truth[texts.str.contains(word)] == topic) > 0.5
    found = json.loads(server.ask("api/rows", {"meaning": texts.iloc[-1]})[1])["rows"][:5]
    assert {truth[int(row["id"]) - 1] for row in found} == {topic}
    person.go("review?words=xylophone")
    assert "No row matches. Try searching by meaning." in page.inner_text("#main")


@pytest.mark.slow
def test_a_missing_photograph_gives_its_reason(serve, visit, photos):
    page = (person := visit(serve("photos", "features=pca"))).page
    Path("photos/daisy/daisy-0.jpg").unlink()
    person.go("review?")
    assert "No such file" in page.inner_text("[data-id='daisy/daisy-0.jpg'] .warning")


@pytest.mark.slow
def test_the_main_path_in_firefox(serve, firefox):
    truth = blobs(known=9)
    firefox.visit(serve(*TABLE).address, "#question")
    name = firefox.value("document.getElementById('question').dataset.id")
    firefox.press("2", "#status[title^=Saved]")
    assert saved() == {name: "birch"}
    firefox.click("#undo", "#status[title^=Undone]")
    firefox.press(f"{truth[int(name) - 1]}\ue007", "#status[title^=Saved]")
    firefox.click("nav a[href='#review']", "#card-2")
    other = firefox.value("document.getElementById('card-2').dataset.id")
    firefox.click("#card-2 [role=checkbox]", ".card.selected")
    firefox.press("cedar", "#choice-0")
    firefox.click("#confirm", f"#status[title^='Saved: Row {other} ']")
    assert saved() == {name: truth[int(name) - 1], other: "cedar"}
