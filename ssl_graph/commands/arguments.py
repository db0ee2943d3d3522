"""What each command takes, and its `--help`. Hydra parses the arguments of `train`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

_SUMMARIES = {
    "train": "Train a classifier, or sweep over settings with -m.",
    "label": "Label your own images, table or arrays from the few labels that they have.",
    "predict": "Label new data with a finished run.",
    "evaluate": "Score a finished run on data that has labels.",
    "export": "Write a run's network, preprocessing and class names as one ONNX file.",
    "report": "Write DIR/report.html, which works offline, and its charts in DIR/report-files.",
}


def parse_command(name: list[str]) -> str:
    parser = ArgumentParser(prog="ssl-graph", epilog="ssl-graph COMMAND --help describes one.")
    parser.description = "A good classifier from a few labels and many unlabeled examples."
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for command, summary in _SUMMARIES.items():
        commands.add_parser(command, help=summary)
    return parser.parse_args(name).command


def parse_options(command: str, arguments: list[str]) -> Namespace:
    parser = ArgumentParser(prog=f"ssl-graph {command}", description=_SUMMARIES[command])
    add = parser.add_argument
    labels = "a table with the columns id (or path) and label, such as a filled label_next.csv"
    if command == "report":
        add("folder", metavar="DIR", type=Path, help="a run, a sweep, or any folder above runs")
    elif command == "label":
        data = "a table, an .npz with x and y, or images in a folder for each class and unlabeled/"
        out = "the folder for the results. Name it again to go on with more labels"
        overrides = "settings, such as method=ict. `ssl-graph train --help` lists them"
        own = "a folder with your own choices, such as method/mine.yaml"
        add("data", metavar="DATA", type=Path, help=data)
        add("--out", metavar="RUN", type=Path, required=True, help=out)
        add("--labels", metavar="FILE", type=Path, action="append", default=[], help=labels)
        add("--target", metavar="COLUMN", help="a table's column of labels, empty where unknown")
        add("--config-dir", metavar="FOLDER", type=Path, help=own)
        add("overrides", metavar="KEY=VALUE", nargs="*", default=[], help=overrides)
    else:
        add("run", metavar="RUN", type=Path, help="the folder that train or label has written")
        out = "the .onnx file to write"
        if command == "predict":
            add("data", metavar="DATA", type=Path, help="an image, a folder, a table or an .npz")
            out = "the .csv file to write, with a label and a confidence for each row"
        if command == "evaluate":
            data = "a table, an .npz with x and y, or images in a folder for each class"
            add("data", metavar="DATA", type=Path, help=data)
            add("--target", metavar="COLUMN", help="a table's column of labels; else the run's")
            add("--labels", metavar="FILE", type=Path, action="append", default=[], help=labels)
            out = "a .json file to write the scores to, in percent"
        add("--out", metavar="FILE", type=Path, required=command != "evaluate", help=out)
        add("--pretrained", metavar="FOLDER", help="where the run's pretrained model has moved to")
        add("--allow-custom-code", action="store_true", help="import the run's own network class")
    return parser.parse_intermixed_args(arguments)
