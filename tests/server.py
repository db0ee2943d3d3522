"""The real servers of `ssl-graph serve` and `host`. Its fixtures serve every test."""

import json
import os
import re
import shutil
import socket
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from support import start, wait_until

import ssl_graph
from ssl_graph.labeling.history import history


class Server:
    def __init__(self, *arguments, port=0, program=(sys.executable, "-m", "ssl_graph"), **options):
        line = "serve", *arguments, "--out", "run", "--port", port
        self.process = start(*line, program=program, **options)
        self.address = self.wait_for("Open").split()[1]
        self.base, self.token = self.address.split("?token=")
        self.port = int(re.search(r":(\d+)/", self.base)[1])

    def wait_for(self, word):
        said = []
        for line in self.process.stdout:
            if line.startswith(word):
                return line
            said.append(line)
        raise AssertionError("".join(said))

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def ask(self, path, body=None, **headers):
        """The status, and the content."""
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        request = urllib.request.Request(self.base + path, data, {"X-Token": self.token} | headers)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request
            ) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read()

    def get(self, path):
        status, content = self.ask(f"api/{path}")
        assert status == 200, content
        return content if path in ("predictions", "model") else json.loads(content)

    def post(self, path, **body):
        status, content = self.ask(
            f"api/{path}", body | {"instance": self.get("state")["instance"]}
        )
        assert status == 200, content
        return json.loads(content)

    def settled(self):
        """The state, once the model has caught up with the answers."""
        wait_until(lambda: not self.get("state").get("learning", True), self.process)
        return self.get("state")


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    monkeypatch.setenv("PYTHONPATH", str(Path(ssl_graph.__file__).parents[1]))
    servers = []

    def start_server(*arguments, **options):
        servers.append(Server(*arguments, **options))
        return servers[-1]

    yield start_server
    for server in servers:
        server.stop()


@contextmanager
def hosted(model, **environment):
    program = sys.executable, "-m", "ssl_graph"
    process = start("host", model, "--port", 0, program=program, env=os.environ | environment)
    try:
        address = next(line for line in process.stdout if line.startswith("Ready")).split()[-1]
        with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
            yield process, client
    finally:
        process.kill()
        process.communicate()


def is_listening(port):
    try:
        socket.create_connection(("127.0.0.1", port)).close()
    except ConnectionError:
        return False
    return True


def saved(folder="run"):
    """The labels on the disk, by id."""
    last = history(Path(folder)).query("id != ''").drop_duplicates("id", keep="last")
    return dict(last.query("label != ''")[["id", "label"]].to_numpy())


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=program, args=["--autoplay-policy=no-user-gesture-required"]
        )
