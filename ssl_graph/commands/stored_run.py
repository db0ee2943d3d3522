"""The arguments of the commands that use a finished run."""

import argparse
from pathlib import Path

from ssl_graph.errors import InputError


def parser_for(command: str, description: str, suffix: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"ssl-graph {command}", description=description)
    parser.add_argument("run", metavar="RUN", type=Path, help="the folder of a finished run")
    parser.add_argument("--out", metavar=f"FILE{suffix}", type=Path, required=True)
    parser.add_argument(
        "--pretrained",
        metavar="FOLDER",
        help="where the run's pretrained model is now, if it has moved",
    )
    parser.add_argument(
        "--allow-custom-code",
        action="store_true",
        help="build a network whose _target_ is not part of ssl-graph",
    )
    return parser


def prepare_output(out: Path, suffix: str) -> Path:
    """The suffix keeps a slip of the hand from replacing an image, a model or a workbook."""
    out = out.expanduser()
    if out.suffix.lower() != suffix or out.is_dir():
        raise InputError(f"--out {out} must be a file whose name ends in {suffix}")
    out.parent.mkdir(parents=True, exist_ok=True)
    return out
