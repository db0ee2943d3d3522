"""Writing reports, reading what they show, and results to make them of."""

import csv
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from support import ROOT, settings

from ssl_graph.commands.cli import main


class Text(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.pieces, self.tags = [], []
        self.feed(path.read_text("utf-8"))

    def handle_data(self, data):
        self.pieces.append(data.strip())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))


def report(folder, *options):
    main(["report", str(folder), *options])
    return Text(folder / "report.html")


def charts(folder):
    """The texts of each chart, by its name."""
    return {
        file.stem: [node.text for node in ElementTree.parse(file).iterfind(".//{*}text")]
        for file in (folder / "report-files").glob("*.svg")
    }


def table(folder, name):
    with (folder / f"report-files/{name}.csv").open() as file:
        return list(csv.DictReader(file))


def refused(capsys, folder, *options):
    with pytest.raises(SystemExit) as ending:
        report(folder, *options)
    assert ending.value.code == 2
    return capsys.readouterr().err


def fake_job(folder, val, test, *overrides, seed=0, **facts):
    stored = json.loads((ROOT / "tests/fixtures/format_1/finished/result.json").read_text())
    config = settings(*overrides).as_config() | {"seed": seed, "split_seed": seed}
    labels = 10 * config["dataset"]["labels_per_class"]
    stored |= {"val_error": val, "test_error": test, "config": config, "train_labels": labels}
    folder.mkdir(parents=True)
    (folder / "result.json").write_text(json.dumps(stored | facts))
