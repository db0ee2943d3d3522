"""Firefox as Debian ships it, which Playwright cannot drive, through WebDriver BiDi."""

import json
import shutil
import subprocess

import pytest
from browsing import CLOCK
from support import wait_until


class Firefox:
    def __init__(self, socket, process):
        self._socket, self._process = socket, process
        self._ask("session.new", capabilities={})
        self._ask("script.addPreloadScript", functionDeclaration=f"() => {{ {CLOCK} }}")
        self._tab = self._ask("browsingContext.create", type="tab")["context"]

    def visit(self, address, outcome):
        self._ask("browsingContext.navigate", context=self._tab, url=address, wait="interactive")
        self._await(outcome)

    def value(self, expression):
        about = {"target": {"context": self._tab}, "awaitPromise": False}
        found = self._ask("script.evaluate", expression=f"JSON.stringify({expression})", **about)
        return json.loads(found["result"]["value"])

    def press(self, keys, outcome):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self._perform("key", strokes, outcome)

    def click(self, selector, outcome):
        box = self.value(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect()")
        move = {"type": "pointerMove", "x": int(box["x"]) + 8, "y": int(box["y"]) + 8}
        presses = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._perform("pointer", [move, *presses], outcome)

    def _perform(self, kind, actions, outcome):
        source = {"type": kind, "id": kind, "actions": actions}
        self._ask("input.performActions", context=self._tab, actions=[source])
        self._await(outcome)

    def _await(self, selector):
        found = f"Boolean(document.querySelector({json.dumps(selector)}))"
        wait_until(lambda: self.value(found), self._process)
        about = {"target": {"context": self._tab}, "awaitPromise": True}
        assert self._ask("script.evaluate", expression="clock.rest()", **about)["type"] == "success"

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self._socket.recv(120))
        assert reply["type"] == "success", reply
        return reply["result"]


@pytest.fixture
def firefox(tmp_path_factory):
    client = pytest.importorskip("websockets.sync.client")
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox")
    profile = tmp_path_factory.mktemp("firefox")
    # Whatever Firefox asks of its maker goes nowhere.
    (profile / "user.js").write_text(
        'user_pref("network.dns.disabled", true); user_pref("network.proxy.type", 0);'
    )
    line = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(said for said in process.stderr if "BiDi listening" in said).split()[-1]
            with client.connect(f"{address}/session", proxy=None) as socket:
                yield Firefox(socket, process)
        finally:
            process.kill()
