"""A `label` folder as the page and a person with a spreadsheet use it, without a server."""

from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
from commands import read

from ssl_graph.config.recipe import custom_settings
from ssl_graph.labeling.answers import Answers
from ssl_graph.labeling.steps import Author
from ssl_graph.labeling.workspace import Workspace
from ssl_graph.page import changes
from ssl_graph.page.api import Api
from ssl_graph.page.requests import Answer, Undo
from ssl_graph.runs.rounds import LabelFolder


class AtOnce(Executor):
    """With it, a change returns only when its fits have ended."""

    def __init__(self):
        self._held = None

    def submit(self, job, /):
        if self._held is None:
            job()
        else:
            self._held.append(job)

    @contextmanager
    def holding(self):
        """Fits run at the end of the block, as if its changes had outrun them."""
        held = self._held = []
        yield
        self._held = None
        for job in held:
            job()


@pytest.fixture
def without_reports(monkeypatch):
    """Drawing a report and composing settings would take most of a small round's time."""
    known = {}

    def settings(recipe, overrides, own):
        if (key := (str(recipe), *overrides)) not in known:
            known[key] = custom_settings(recipe, overrides, own)
        return known[key]

    monkeypatch.setattr("ssl_graph.labeling.workspace.write_report", str)
    monkeypatch.setattr("ssl_graph.labeling.setup.custom_settings", settings)


def opened(data, *labels, overrides=("method=poisson",), people=(), **reading):
    """What the page answers through, after its first round."""
    workspace = Workspace(data, LabelFolder("run"), overrides, None, None, reading, {}, people)
    workspace.add_labels(*labels)
    workspace.round()
    return Answers(workspace.store, workspace.fit.corpus.splits == "train")


def type_into(name, labels):
    """`labels` are by id. A row that the file lacks gets a line of its own."""
    table = pd.read_csv(path := Path("run", name), dtype=str).set_index("id")
    for row, label in labels.items():
        table.loc[str(row), "label"] = label
    table.to_csv(path)


def labels_in(folder):
    """The given labels of the last round, by their rows' key if there is one."""
    table = read(f"{folder}/predictions.csv").query("source == 'given'")
    key = table.columns[-1] if len(table.columns) > 5 else "id"
    return dict(zip(table[key], table["label"], strict=True))


class Page:
    """The page's server, without its sockets."""

    def __init__(self, method="method=poisson"):
        about = [method], None, None, {"target_column": "tree"}
        (workspace := Workspace("a.csv", LabelFolder("run"), *about)).round()
        self.api = Api(workspace)
        self.api.answers.is_team = True
        self.api.mirror.stop(), self.api.live.stop()

    def question(self, person):
        return self.api.state(Author(person, "tab"))["question"]

    def do(self, person, action, kind, **fields):
        asked = kind(**{"instance": self.api.instance, "tab": "tab"} | fields)
        return changes.made(action, self.api, asked, person)

    def answer(self, person, name, label, **fields):
        return self.do(person, changes.answer, Answer, id=name, label=label, **fields)

    def undo(self, person, action=changes.undo):
        offered = self.api.state(Author(person, "tab"))[action.__name__]
        return self.do(person, action, Undo, change=offered["change"] if offered else 0)
