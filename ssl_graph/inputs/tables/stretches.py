"""The columns of a table that give each row a stretch of its recording."""

import re
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from pathlib import Path

import numpy as np
import pandas as pd

from ssl_graph.errors import Unreadable
from ssl_graph.reading.recordings import Stretch
from ssl_graph.reading.tables.names import fold

_UNIT = r"[\W_]*(time)?[\W_]*(s|secs?|seconds|(?P<ms>ms|milliseconds))?\W*"
_START = re.compile(rf"(t(ime)?_?)?(start|begin|onset){_UNIT}")
_END = re.compile(rf"(t(ime)?_?)?(end|stop|offset){_UNIT}")
_TIME = r"(?:(?:(\d+):)?(\d+):)?(\d*[.,]?\d+(?:[eE][-+]?\d+)?)"  # 75.5, 1:15.5 or 0:01:15.5
_OFFSET = "fileoffset(s)"  # Where in its own file a stretch starts.
_SAMPLE = 20  # rows


def time_columns(table: pd.DataFrame, names: list[str], files: Sequence[Path]) -> tuple[str, ...]:
    """The columns of the start and of the end, if there are such, and then Raven's offset."""
    found = [next((n for n in names if kind.fullmatch(fold(n))), "") for kind in (_START, _END)]
    if not all(found) or any(np.isnan(_seconds(table[name], 0)).mean() > 0.5 for name in found):
        return ()
    found += [name for name in names if fold(name) == _OFFSET]
    # Clips that have been cut already may still list where in a longer recording they came from.
    if len(set(files)) == len(files):
        for stretch in stretches_in(table, found, files)[:: 1 + len(files) // _SAMPLE]:
            with suppress(Unreadable):
                if Stretch(stretch.path).duration() + 0.5 < stretch.end < inf:
                    return ()
    return tuple(found)


def stretches_in(table: pd.DataFrame, times: Sequence[str], files: Sequence[Path]) -> list[Stretch]:
    """An empty start is the recording's, and so is an empty end."""
    starts, ends = _seconds(table[times[0]], 0), _seconds(table[times[1]], inf)
    if len(times) > 2:  # Raven's times run on across its files.
        offsets = _seconds(table[times[2]], 0)
        starts, ends = offsets, offsets + ends - starts
    return list(map(Stretch, files, starts.tolist(), ends.tolist()))


def _seconds(cells: pd.Series, if_empty: float) -> np.ndarray:
    text = cells.astype("string").fillna("")
    parts = text.str.extract(f"^{_TIME}$").replace(",", ".", regex=True).astype(float)
    seconds = (parts[2] + 60 * parts[1].fillna(0) + 3600 * parts[0].fillna(0)).to_numpy()
    named = _START.fullmatch(fold(str(cells.name))) or _END.fullmatch(fold(str(cells.name)))
    return np.where(text == "", if_empty, seconds / (1000 if named and named["ms"] else 1))
