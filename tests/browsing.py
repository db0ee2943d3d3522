"""A person at the page, in Chromium, who uses either the mouse or the keyboard."""

import json
from pathlib import Path

import pytest
from server import saved

CLOCK = Path(__file__).with_name("page_clock.js").read_text("utf-8")


class Person:
    """The page's time stands still, but for `rest` and `pause`. page_clock.js says how."""

    def __init__(self, page, address, folder="run", hand="keyboard"):
        self.page, self.folder, self.has_mouse = page, folder, hand == "mouse"
        page.add_init_script(CLOCK)
        page.goto(address)
        page.wait_for_selector("#question")
        self.rest()
        self._before = saved(folder)

    @property
    def asked(self):
        return self.page.get_attribute("#question", "data-id")

    @property
    def changes(self):
        """On the disk, since the person came. A removed label is None."""
        self.rest()
        now, before = saved(self.folder), self._before
        return {n: now.get(n) for n in {*now, *before} if now.get(n) != before.get(n)}

    def rest(self):
        """Until nothing is being saved, and what is shown has been seen."""
        self.page.evaluate("clock.rest()")

    def pause(self, ms):
        """So much of the page's time passes, after the server has replied."""
        self.page.evaluate("ms => clock.pass(ms)", ms)

    def do(self, selector, *keys):
        """A click on the one, or else the others."""
        if self.has_mouse:
            self.page.click(selector)
        for key in () if self.has_mouse else keys:
            self.page.keyboard.press(key)

    def type(self, text):
        """Into the field for a class."""
        if self.has_mouse:
            self.page.click("#typed")
        self.page.keyboard.type(text)

    def choose(self, place=0):
        """Returns the row and the class, without waiting for the server."""
        choice = self.page.locator("#choices button").nth(place)
        given = {self.asked: choice.locator(".class-name").inner_text()}
        self.do(f"#choice-{place}", choice.get_attribute("aria-keyshortcuts"))
        return given

    def answer(self, label):
        """By typing its name, and adding the class if need be. Returns the row."""
        name = self.asked
        self.page.keyboard.type(f"/{label}\n")
        self.rest()
        if self.page.is_visible("#prompt"):
            self.do("#choices button:has-text('Add the class')", "Control+Enter")
            self.rest()
        self.page.locator(f"#question:not([data-id={json.dumps(name)}]), #finished").wait_for()
        return name

    def go(self, screen):
        self.page.evaluate("screen => { location.hash = screen }", screen)
        self.page.wait_for_selector(f"#main.{screen.partition('?')[0]}")
        self.rest()

    def back(self):
        self.page.evaluate(
            """() => new Promise(done => {
                addEventListener("hashchange", done, { once: true });
                history.back();
            })"""
        )
        self.rest()

    def cards(self):
        return self.page.locator("#cards .card").evaluate_all("all => all.map(c => c.dataset.id)")

    def slow_down(self, lost=0):
        """Replies to changes come only once the person rests, and the first `lost` ones never."""
        self.page.evaluate(
            """lost => {
                const original = window.fetch;
                window.fetch = async (address, options) => {
                    const reply = await original(address, options);
                    if (options.method !== "POST") return reply;
                    await clock.after(1200);
                    if (!address.startsWith("api/rows") && lost-- > 0) throw new TypeError("lost");
                    return reply;
                };
            }""",
            lost,
        )

    def delay_offers(self, lost=0):
        """As `slow_down`, for the names that are offered for a typed text."""
        self.page.evaluate(
            """lost => {
                const original = window.fetch;
                window.fetch = async (address, options) => {
                    const reply = await original(address, options);
                    if (!address.startsWith("api/names")) return reply;
                    await clock.after(1200);
                    if (lost-- > 0) throw new TypeError("lost");
                    return reply;
                };
            }""",
            lost,
        )


@pytest.fixture
def visit(browser):
    context, faults = browser.new_context(viewport={"width": 1366, "height": 625}), []

    def person_at(server, address=None, folder="run", hand="keyboard"):
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        own = server.base, "blob:"
        page.on("request", lambda made: made.url.startswith(own) or faults.append(made.url))
        page.on("dialog", lambda dialog: dialog.accept())
        return Person(page, address or server.address, folder, hand)

    yield person_at
    context.close()
    assert not faults
