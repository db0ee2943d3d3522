"""Voters teach the model. They are never taken as truth, and never measure the accuracy.

To add a kind of voter, write one module here that ends in `KIND = MyKind()`, a subclass of
`voter.VoterKind`, and give it a line in `FLAGS`. The flags are here, and not in those modules, so
that `--help` can show them without importing numpy and pandas.
"""

from pathlib import Path
from typing import NamedTuple


class Flag(NamedTuple):
    """A flag of `label` and `serve`, which is also a keyword of `LabelingSession`."""

    key: str  # The keyword. The flag has hyphens in place of its underscores.
    module: str  # The module whose `KIND` it belongs to.
    help: str
    metavar: str = "FILE"
    value_type: type = Path

    @property
    def takes_file(self) -> bool:
        return self.value_type is Path


# Files are read in this order. The classes come first, since the others are checked against them.
FLAGS = [
    Flag("classes", ".names", "the classes, one a line, or a table with label and description"),
    Flag("rules", ".rules", "a table with label, and contains or regex. Each row is a voter"),
    Flag(
        "votes",
        ".listed",
        "labels that may be wrong: a key as for --labels, and a column for each voter",
    ),
    Flag(
        "ask", ".asking", "send some rows to this language model, which votes on them", "MODEL", str
    ),
    Flag(
        "ask_url",
        ".asking",
        "its server, such as http://localhost:8000/v1. The key is read from OPENAI_API_KEY",
        "URL",
        str,
    ),
    Flag("ask_limit", ".asking", "how many rows it gets in all. 300 by default", "N", int),
]
