"""The `ssl-graph` command."""

import argparse
import io
import sys
from importlib import import_module

from ssl_graph.commands.exits import exit_codes
from ssl_graph.runs.log import logging_to_terminal

# Each is a module beside this one, with a `main(arguments)`, imported only when it is called.
_COMMANDS = {
    "train": "train a classifier, or sweep over settings with -m",
    "label": "label your own images or table from a few labels",
    "predict": "label new data with a finished run",
    "export": "write a run's network as ONNX",
    "report": "write one page of figures for a run or a sweep",
}


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(
        prog="ssl-graph",
        description="A good classifier from a few labels and many unlabeled examples.",
        epilog="ssl-graph COMMAND --help describes a command.",
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    command = parser.parse_args(arguments[:1]).command
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A class's name may not fit a code page.
    with exit_codes(), logging_to_terminal():
        import_module(f"ssl_graph.commands.{command}").main(arguments[1:])
