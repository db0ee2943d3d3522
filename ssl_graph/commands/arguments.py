"""What each command takes, and its `--help`. Hydra parses the arguments of `train`."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ssl_graph.errors import InputError
from ssl_graph.labeling.voters import FLAGS as VOTER_FLAGS
from ssl_graph.tasks import FLAGS as TASK_FLAGS

SUMMARIES = {
    "demo": "Try the labeling page on handwritten digits, and write example files.",
    "train": "Train a classifier, or sweep over settings with -m.",
    "label": "Label your own table, text, images, audio or arrays from a few labels.",
    "serve": "Label your own data on a local web page, with a model that learns as you go.",
    "history": "List every change of a label: which row, what, who, when and from where.",
    "revert": "Take back one annotator's work, or one change, as a further change.",
    "rename": "Give a class another name, and run a round.",
    "merge": "Move all labels of one class into another, and run a round.",
    "split": "Split a class in two, and run a round that lists its labeled rows to be sorted.",
    "predict": "Label new data with a finished run.",
    "evaluate": "Score a finished run on data that has labels.",
    "export": "Write a run's model as one file: a .zip for predict and load, or ONNX.",
    "host": "Give a model's predictions over HTTP.",
    "report": "Write DIR/report.html, which works offline, and its charts in DIR/report-files.",
}
_RUN = "the folder that train or label has written, or a .zip file from export"
_LABEL_FOLDER = "the folder that label or serve has written"
_LABELS = "a table of labels with a key, id or path for each, such as a filled label_next.csv"
_WRITE = "write your table with our columns after its own, as .csv, .xlsx or .parquet"
_CACHE = "keep the vectors of new texts and files here"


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
    _ARGUMENTS[command](parser)
    return parser


def reading_keys(given: Namespace) -> dict[str, Any]:
    """The options that are keys of `dataset`. Those that a command lacks are None."""
    keys = ["id_column", "text_columns", "ignore", "unlabeled", *TASK_FLAGS]
    keys += ["group", "group_from", "by", "find", "cost", "question", "themes"]
    keys += ["sheet", "header", "separator", "quotes", "encoding"]
    return {key: getattr(given, key, None) for key in keys}


def voter_keys(given: Namespace) -> dict[str, Any]:
    """The voters' options, as keywords of `LabelingSession`."""
    keys = {}
    for flag in VOTER_FLAGS:
        value = getattr(given, flag.key)
        if flag.takes_file:
            if len(value) > 1:
                raise InputError(f"--{flag.key} takes one file: join {' and '.join(value)}")
            value = value[0] if value else None
        keys[flag.key] = value
    return keys


# The commands. `--help` lists the arguments in the order in which they are added.


def _demo(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="FOLDER", type=Path, default=Path("demo"), help="demo/ by default")
    add("--no-page", action="store_true", help="only write the example files")
    _add_port(add, 8642)


def _label(parser: ArgumentParser) -> None:
    _add_data_and_labels(parser)
    add = parser.add_argument
    add("--questions", metavar="N", type=int, help="how many rows to ask about next")
    add("--dry-run", action="store_true", help="say what was read, and stop there")
    _add_learning(parser)


def _serve(parser: ArgumentParser) -> None:
    _add_data_and_labels(parser)
    add = parser.add_argument_group("who can open the page").add_argument
    team = "gives this person an address. Those named replace an earlier command's. none ends all"
    add("--annotator", metavar="NAME", action="append", default=[], help=team)
    _add_port(add, 8642)
    where = "the address to listen on. Any but 127.0.0.1 lets other machines in"
    add("--host", metavar="ADDRESS", default="127.0.0.1", help=where)
    add("--certificate", metavar="FILE", type=Path, help="a certificate in PEM format, for HTTPS")
    add("--key", metavar="FILE", type=Path, help="the certificate's private key, if it is apart")
    public = "the address that people open, such as that of a reverse proxy"
    add("--public-url", metavar="URL", help=public)
    _add_learning(parser)


def _history(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", type=Path, help=_LABEL_FOLDER)
    add("--out", metavar="FILE", type=Path, help="a .csv file to write, in place of printing")


def _revert(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", type=Path, help=_LABEL_FOLDER)
    either = parser.add_mutually_exclusive_group(required=True).add_argument
    either("--annotator", metavar="NAME", help="take back all that this person has done")
    either("--change", metavar="N", type=int, help="take back this change of the history")
    add("--dry-run", action="store_true", help="count the rows, and stop there")


def _rename(parser: ArgumentParser) -> None:
    _add_class_edit(parser, NEW="its new name")


def _merge(parser: ArgumentParser) -> None:
    _add_class_edit(parser, INTO="the class that gets its labels")


def _split(parser: ArgumentParser) -> None:
    _add_class_edit(parser, FIRST="one half, which may keep the name", SECOND="the other half")


def _predict(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", type=Path, help=_RUN)
    add("data", metavar="DATA", type=Path, help="a file, a folder, a table or an .npz")
    cluster = "a Dask scheduler's address or file. Its workers must see the same paths"
    add("--cluster", metavar="ADDRESS", help=cluster)
    add("--probabilities", action="store_true", help="add a column for each class")
    either = parser.add_mutually_exclusive_group().add_argument
    for verb in ("copy", "link"):
        about = f"{verb} the files into a subfolder for each class"
        either(f"--{verb}-to", metavar="FOLDER", type=Path, help=about)
    out = "the .csv file to write. A folder gets one such file for each part of DATA"
    add("--out", metavar="FILE", type=Path, help=out)
    add("--write", metavar="FILE", type=Path, help=_WRITE)
    add("--cache", metavar="FOLDER", help=_CACHE)
    _add_loading(parser)
    _add_reading(parser, has_labels=False, chooses_columns=False)


def _evaluate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", type=Path, help=_RUN)
    data = "a table, an .npz with x and y, or files in a folder for each class"
    add("data", metavar="DATA", type=Path, help=data)
    add("--target", metavar="COLUMN", help="a table's column of labels; else the run's")
    add("--labels", metavar="FILE", type=Path, action="append", default=[], help=_LABELS)
    add("--out", metavar="FILE", type=Path, help="a .json file to write the scores to, in percent")
    _add_loading(parser)
    _add_reading(parser, has_labels=True, chooses_columns=False)


def _export(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", type=Path, help=_RUN)
    student = (
        "a student holds no training row, and is the default. --no-student exports the "
        "exact model, which may hold the rows' vectors"
    )
    add("--student", action=BooleanOptionalAction, default=True, help=student)
    add("--data", type=Path, help="rows for a student to learn from; else the run's own")
    add("--out", metavar="FILE", type=Path, required=True, help="the .zip or .onnx file to write")
    _add_loading(parser)


def _host(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", type=Path, help=_RUN)
    _add_port(add, 8643)
    where = "the address to listen on. Any but 127.0.0.1 needs a secret in SSL_GRAPH_TOKEN"
    add("--host", metavar="ADDRESS", default="127.0.0.1", help=where)
    add("--cache", metavar="FOLDER", help=_CACHE)
    _add_loading(parser)


def _report(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", type=Path, help="a run, a sweep, or any folder above runs")
    baseline = "compare a sweep's settings with those that have this, such as method=supervised"
    add("--baseline", metavar="KEY=VALUE", action="append", default=[], help=baseline)


_ARGUMENTS = {
    "demo": _demo,
    "label": _label,
    "serve": _serve,
    "history": _history,
    "revert": _revert,
    "rename": _rename,
    "merge": _merge,
    "split": _split,
    "predict": _predict,
    "evaluate": _evaluate,
    "export": _export,
    "host": _host,
    "report": _report,
}


# What several commands share


def _add_port(add: Callable[..., object], default: int) -> None:
    about = f"{default} by default. 0 takes a free one"
    add("--port", metavar="N", type=int, default=default, help=about)


def _add_class_edit(parser: ArgumentParser, **further_names: str) -> None:
    parser.add_argument("run", metavar="RUN", type=Path, help=_LABEL_FOLDER)
    for metavar, about in {"CLASS": "the class's present name", **further_names}.items():
        parser.add_argument("names", metavar=metavar, action="append", help=about)


def _add_loading(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--pretrained", metavar="FOLDER", help="where the run's pretrained model has moved to")
    add("--allow-custom-code", action="store_true", help="import the run's own network class")


def _add_data_and_labels(parser: ArgumentParser) -> None:
    add = parser.add_argument
    data = "a table, an .npz with x and y, or files in a folder for each class and unlabeled/"
    add("data", metavar="DATA", type=Path, help=data)
    out = "the folder for the results. Name it again to go on with more labels"
    add("--out", metavar="RUN", type=Path, required=True, help=out)
    add("--labels", metavar="FILE", type=Path, action="append", default=[], help=_LABELS)
    signed = "one person's labels. The person is called after the file, and none ends them all"
    add("--annotator-file", metavar="FILE", action="append", default=[], help=signed)
    add(
        "--target",
        metavar="COLUMN",
        help="the column of labels, in the table or in --labels, or none",
    )
    add("--write", metavar="FILE", help=_WRITE)


def _add_learning(parser: ArgumentParser) -> None:
    add = parser.add_argument
    for flag, about in TASK_FLAGS.items():
        add(f"--{flag}", action=BooleanOptionalAction, help=about)
    asked = "what is asked of each row. A language model reads each text with it, on this machine"
    add("--question", metavar="TEXT", help=asked)
    group = "the column, in DATA or in --labels, whose rows belong together, as one patient's do"
    add("--group", metavar="COLUMN", help=group)
    add("--group-from", metavar="REGEX", help="its first capture in a file's path is the group")
    by = "the classes' shares for each value. A date takes :week, :month, :quarter or :year"
    add("--by", metavar="COLUMN", action="append", help=by)
    add("--themes", metavar="N", type=int, help="how many groups of similar rows to show, or 0")
    add("--find", metavar="CLASS", help="ask about the rows that are likeliest to be of it")
    cost = "missing a row of this class costs N times any other error"
    add("--cost", metavar="CLASS=N", action="append", help=cost)
    own = "a folder with your own choices, such as method/mine.yaml"
    add("--config-dir", metavar="FOLDER", type=Path, help=own)
    overrides = "settings, such as method=ict. `ssl-graph train --help` lists them"
    add("overrides", metavar="KEY=VALUE", nargs="*", default=[], help=overrides)
    _add_voters(parser)
    _add_reading(parser, has_labels=True, chooses_columns=True)


def _add_voters(parser: ArgumentParser) -> None:
    about = "They teach, and are never taken as truth. --rules none removes the rules, and so on."
    add = parser.add_argument_group("voters, for starting from no labels", about).add_argument
    for flag in VOTER_FLAGS:
        name = "--" + flag.key.replace("_", "-")
        if flag.takes_file:  # All are collected, so that a second file is refused and not lost.
            add(name, metavar=flag.metavar, action="append", default=[], help=flag.help)
        else:
            add(name, metavar=flag.metavar, type=flag.value_type, help=flag.help)


def _add_reading(parser: ArgumentParser, has_labels: bool, chooses_columns: bool) -> None:
    add = parser.add_argument_group("how files are read, where a guess will not do").add_argument
    key = "the column that names the rows. For their numbers: row (from 1) or row0 (from 0)"
    add("--id", dest="id_column", metavar="COLUMN", help=key)
    if has_labels:
        mark = "a cell or folder that means no label. not:MARK keeps one, such as NA, as a class"
        add("--unlabeled", metavar="MARK", action="append", help=mark)
    if chooses_columns:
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
