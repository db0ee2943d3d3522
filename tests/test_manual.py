"""The manual's commands run as they stand, and its reference is that of the code."""

import os
import re
import runpy
import shlex
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from commands import read, run
from support import ROOT, TRAIN, finish, start

import ssl_graph
from ssl_graph.commands.arguments import SUMMARIES, parse_options
from ssl_graph.commands.demo import _tickets

pytestmark = pytest.mark.usefixtures("in_scratch")
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/tutorials/*.md")),
    *sorted(ROOT.glob("docs/how-to/*.md")),
]
SHORT = ["trainer.max_epochs=1", "steps_per_epoch=3"]


def blocks(page):
    """Each with the name of the file that it is, if it is one."""
    pattern = r"^(?:`([\w/.]+)`[^\n]*:\n\n)?```(\w*)\n(.*?)```"
    return re.findall(pattern, page.read_text("utf-8"), re.M | re.S)


def lines(block):
    return [shlex.split(line, comments=True) for line in block.replace("\\\n", "").splitlines()]


class Reader:
    """Someone at a terminal. The networks train briefly, and a tiny model embeds the text."""

    def __init__(self, stack, model):
        self.stack, self.model, self.address = stack, model, ""

    def type(self, program, *words):
        if program == "cd":
            os.chdir(*words)
        elif program == "curl":
            said = finish(
                start(
                    "--noproxy",
                    "*",
                    self.address + words[0].split("/")[-1],
                    *words[1:],
                    program=["curl", "-fs"],
                )
            )
            assert '"label":"card"' in said
        elif program == "python":
            trains = "train" in words or "train.py" in words
            words = [TRAIN[1] if word == "train.py" else word for word in words]
            at = words.index("--cfg") if "--cfg" in words else len(words)
            finish(start(*words[:at], *SHORT * trains, *words[at:], program=[sys.executable]))
        else:
            assert program == "ssl-graph"
            self._ours(*words, *[self.model] * (words[0] in ("label", "serve")))

    def _ours(self, command, *words):
        if command not in ("demo", "serve", "host") or "--no-page" in words:
            return run(command, *words)
        program = sys.executable, "-m", "ssl_graph"
        server = self.stack.enter_context(start(command, *words, "--port=0", program=program))
        self.stack.callback(server.kill)
        said = next((line for line in server.stdout if line.startswith("Ready")), "")
        self.address = re.search(r"http\S+", said)[0]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_commands_run(page, tiny_models, monkeypatch):
    if "curl http" in page.read_text("utf-8") and not shutil.which("curl"):
        pytest.skip("needs curl")
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    if page.parent.name == "how-to":
        run("demo --no-page --out .")
    with ExitStack() as stack:
        reader = Reader(stack, f"features.model={tiny_models('text')}")
        for name, kind, block in blocks(page):
            if name:
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_text(block, "utf-8")
            elif kind == "python":
                exec(block, {})
            for words in lines(block) if kind == "sh" else ():
                reader.type(*words)


def test_the_commands_that_need_more_than_this_machine_have_real_options():
    found = [
        words[1:]
        for page in PAGES
        for _, kind, block in blocks(page)
        for words in (lines(block) if kind == "bash" else ())
        if words[:1] == ["ssl-graph"]
    ]
    assert len(found) > 5
    for command, *words in found:
        assert command in SUMMARIES and parse_options(command, words)


def test_the_demo_keeps_what_was_typed_into_its_files():
    run("demo --no-page")
    assert (
        read("demo/new_tickets.csv")["message"] == _tickets(700, 1)["message"][600:].to_numpy()
    ).all()
    Path("demo/tickets.csv").write_text("mine")
    run("demo --no-page")
    assert Path("demo/tickets.csv").read_text() == "mine"


def test_the_reference_is_that_of_the_code():
    for path, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "run make docs"


@pytest.mark.slow
def test_every_public_name_has_a_working_example():
    program = (ROOT / "docs/examples.py").read_text("utf-8")
    assert set(re.findall(r"ssl_graph\.(\w+)\(", program)) == set(ssl_graph.__all__)
    exec(program, {})


def test_the_readme_has_no_dead_link():
    links = re.findall(r"\]\(([^)#]+)", PAGES[0].read_text("utf-8"))
    assert links and all((ROOT / link).exists() for link in links)
