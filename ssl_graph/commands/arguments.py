"""What each command takes, and its `--help`. Hydra parses the arguments of `train`."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any

from ssl_graph.errors import InputError
from ssl_graph.tasks import FLAGS

SUMMARIES = {
    "demo": "Try the labeling page on handwritten digits, and write example files.",
    "train": "Train a classifier, or sweep over settings with -m.",
    "label": "Label your own table, text, images, audio or arrays from a few labels.",
    "serve": "Label your own data on a local web page, with a model that learns as you go.",
    "history": "List every change of a label: which row, what, who, when and from where.",
    "revert": "Take back one annotator's work, or one change, as a further change.",
    "predict": "Label new data with a finished run.",
    "evaluate": "Score a finished run on data that has labels.",
    "export": "Write a run's model as one file: a .zip for predict and load, or ONNX.",
    "host": "Give a model's predictions over HTTP.",
    "report": "Write DIR/report.html, which works offline, and its charts in DIR/report-files.",
}


def parse_command(name: list[str]) -> str:
    parser = ArgumentParser(prog="ssl-graph", epilog="ssl-graph COMMAND --help describes one.")
    parser.description = "A good classifier from a few labels and many unlabeled examples."
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for command, summary in SUMMARIES.items():
        commands.add_parser(command, help=summary)
    return parser.parse_args(name).command


def parse_options(command: str, arguments: list[str]) -> Namespace:
    return parser_of(command).parse_intermixed_args(arguments)


def parser_of(command: str) -> ArgumentParser:
    parser = ArgumentParser(prog=f"ssl-graph {command}", description=SUMMARIES[command])
    add = parser.add_argument
    labels = "a table of labels with a key, id or path for each, such as a filled label_next.csv"
    if command == "report":
        add("folder", metavar="DIR", type=Path, help="a run, a sweep, or any folder above runs")
        baseline = "compare a sweep's settings with those that have this, such as method=supervised"
        add("--baseline", metavar="KEY=VALUE", action="append", default=[], help=baseline)
    elif command == "demo":
        add("--out", metavar="FOLDER", type=Path, default=Path("demo"), help="demo/ by default")
        add("--no-page", action="store_true", help="only write the example files")
        add(
            "--port",
            metavar="N",
            type=int,
            default=8642,
            help="8642 by default. 0 takes a free one",
        )
    elif command == "history":
        add("run", metavar="RUN", type=Path, help="the folder that label or serve has written")
        add("--out", metavar="FILE", type=Path, help="a .csv file to write, in place of printing")
    elif command == "revert":
        add("run", metavar="RUN", type=Path, help="the folder that label or serve has written")
        either = parser.add_mutually_exclusive_group(required=True).add_argument
        either("--annotator", metavar="NAME", help="take back all that this person has done")
        either("--change", metavar="N", type=int, help="take back this change of the history")
        add("--dry-run", action="store_true", help="count the rows, and stop there")
    elif command in ("label", "serve"):
        data = "a table, an .npz with x and y, or files in a folder for each class and unlabeled/"
        out = "the folder for the results. Name it again to go on with more labels"
        overrides = "settings, such as method=ict. `ssl-graph train --help` lists them"
        own = "a folder with your own choices, such as method/mine.yaml"
        add("data", metavar="DATA", type=Path, help=data)
        add("--out", metavar="RUN", type=Path, required=True, help=out)
        add("--labels", metavar="FILE", type=Path, action="append", default=[], help=labels)
        signed = "one person's labels. The person is called after the file, and none ends them all"
        add("--annotator-file", metavar="FILE", action="append", default=[], help=signed)
        add("--target", metavar="COLUMN", help="the column of labels, in the table or in --labels")
        if command == "label":
            add("--questions", metavar="N", type=int, help="how many rows to ask about next")
            add("--dry-run", action="store_true", help="say what was read, and stop there")
        else:
            _add_access(parser)
        for flag, text in FLAGS.items():
            add(f"--{flag}", action=BooleanOptionalAction, help=text)
        group = (
            "the column, in DATA or in --labels, whose rows belong together, as one patient's do"
        )
        add("--group", metavar="COLUMN", help=group)
        add("--group-from", metavar="REGEX", help="its first capture in a file's path is the group")
        add("--find", metavar="CLASS", help="ask about the rows that are likeliest to be of it")
        cost = "missing a row of this class costs N times any other error"
        add("--cost", metavar="CLASS=N", action="append", help=cost)
        add("--config-dir", metavar="FOLDER", type=Path, help=own)
        add("overrides", metavar="KEY=VALUE", nargs="*", default=[], help=overrides)
        _add_voters(parser)
    else:
        run = "the folder that train or label has written, or a .zip file from export"
        add("run", metavar="RUN", type=Path, help=run)
        out = "the .zip or .onnx file to write"
        if command == "export":
            student = (
                "a student holds no training row, and is the default. --no-student exports the "
                "exact model, which may hold the rows' vectors"
            )
            add("--student", action=BooleanOptionalAction, default=True, help=student)
            add("--data", type=Path, help="rows for a student to learn from; else the run's own")
        if command == "predict":
            add("data", metavar="DATA", type=Path, help="a file, a folder, a table or an .npz")
            out = "the .csv file to write. A folder gets one such file for each part of DATA"
            cluster = "a Dask scheduler's address or file. Its workers must see the same paths"
            add("--cluster", metavar="ADDRESS", help=cluster)
            add("--probabilities", action="store_true", help="add a column for each class")
            either = parser.add_mutually_exclusive_group().add_argument
            for verb in ("copy", "link"):
                about = f"{verb} the files into a subfolder for each class"
                either(f"--{verb}-to", metavar="FOLDER", type=Path, help=about)
        if command == "evaluate":
            data = "a table, an .npz with x and y, or files in a folder for each class"
            add("data", metavar="DATA", type=Path, help=data)
            add("--target", metavar="COLUMN", help="a table's column of labels; else the run's")
            add("--labels", metavar="FILE", type=Path, action="append", default=[], help=labels)
            out = "a .json file to write the scores to, in percent"
        if command == "host":
            add(
                "--port",
                metavar="N",
                type=int,
                default=8643,
                help="8643 by default. 0 takes a free one",
            )
            where = "the address to listen on. Any but 127.0.0.1 needs a secret in SSL_GRAPH_TOKEN"
            add("--host", metavar="ADDRESS", default="127.0.0.1", help=where)
        else:
            add("--out", metavar="FILE", type=Path, required=command != "evaluate", help=out)
        if command in ("predict", "host"):
            add("--cache", metavar="FOLDER", help="keep the vectors of new texts and files here")
        add("--pretrained", metavar="FOLDER", help="where the run's pretrained model has moved to")
        add("--allow-custom-code", action="store_true", help="import the run's own network class")
    if command in ("label", "serve", "predict", "evaluate"):
        _add_reading(parser, command)
    return parser


def reading_keys(given: Namespace) -> dict[str, Any]:
    """The options below, as keys of `dataset`."""
    keys = ["id_column", "text_columns", "ignore", "unlabeled", *FLAGS]
    keys += ["group", "group_from", "find", "cost"]
    keys += ["sheet", "header", "separator", "quotes", "encoding"]
    return {key: getattr(given, key, None) for key in keys}


def voter_keys(given: Namespace) -> dict[str, Any]:
    keys = {key: getattr(given, key) for key in ("ask", "ask_url", "ask_limit")}
    for flag in ("classes", "rules", "votes"):
        if len(files := getattr(given, flag)) > 1:
            raise InputError(f"--{flag} takes one file: join {' and '.join(files)}")
        keys[flag] = next(iter(files), None)
    return keys


def _add_voters(parser: ArgumentParser) -> None:
    about = "They teach, and are never taken as truth. --rules none removes the rules, and so on."
    add = parser.add_argument_group("voters, for starting from no labels", about).add_argument
    files = {
        "classes": "the classes, one a line, or a table with label and description",
        "rules": "a table with label, and contains or regex. Each row is a voter",
        "votes": "labels that may be wrong: a key as for --labels, and a column for each voter",
    }
    for flag, text in files.items():
        add(f"--{flag}", metavar="FILE", action="append", default=[], help=text)
    add("--ask", metavar="MODEL", help="send some rows to this language model, which votes on them")
    url = "its server, such as http://localhost:8000/v1. The key is read from OPENAI_API_KEY"
    add("--ask-url", metavar="URL", help=url)
    add("--ask-limit", metavar="N", type=int, help="how many rows it gets in all. 300 by default")


def _add_access(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("who can open the page").add_argument
    team = "gives this person an address. Those named replace the earlier team, and none ends it"
    add("--annotator", metavar="NAME", action="append", default=[], help=team)
    add("--port", metavar="N", type=int, default=8642, help="8642 by default. 0 takes a free one")
    where = "the address to listen on. Any but 127.0.0.1 lets other machines in"
    add("--host", metavar="ADDRESS", default="127.0.0.1", help=where)
    add("--certificate", metavar="FILE", type=Path, help="a certificate in PEM format, for HTTPS")
    add("--key", metavar="FILE", type=Path, help="the certificate's private key, if it is apart")
    public = "the address that people open, such as that of a reverse proxy"
    add("--public-url", metavar="URL", help=public)


def _add_reading(parser: ArgumentParser, command: str) -> None:
    add = parser.add_argument_group("how files are read, where a guess will not do").add_argument
    key = "the column that names the rows. For their numbers: row (from 1) or row0 (from 0)"
    add("--id", dest="id_column", metavar="COLUMN", help=key)
    if command != "predict":
        mark = "a cell or folder that means no label. not:MARK keeps one, such as NA, as a class"
        add("--unlabeled", metavar="MARK", action="append", help=mark)
    if command in ("label", "serve"):
        text = "a column that holds free text, or the word none"
        add("--text", dest="text_columns", metavar="COLUMN", action="append", help=text)
        ignore = "a column to leave out. * stands for any letters, and not:COLUMN keeps one"
        add("--ignore", metavar="COLUMN", action="append", help=ignore)
    add("--sheet", metavar="NAME", help="the sheet of a workbook to read")
    add("--header", metavar="LINE", help="the header's line, or none to call the columns 1, 2, …")
    add("--separator", metavar="CHARACTER", help="between cells, or the word tab or space")
    quotes = 'whether quotes enclose cells, with "" or \\" inside, or are part of the text'
    add("--quotes", choices=["doubled", "escaped", "text"], help=quotes)
    add("--encoding", metavar="NAME", help="of text that is not Unicode, such as cp1251")
