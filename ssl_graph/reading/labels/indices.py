"""A file that says which training rows keep their labels."""

import re
from pathlib import Path

import numpy as np

from ssl_graph.errors import InputError, refusing
from ssl_graph.reading.decoding import decode


def read_indices(path: Path, rows: int) -> np.ndarray:
    """Read indices from 0, or a mask, from an .npy file or from text, and return them sorted."""
    key = f"split.labeled_indices={path}"
    with refusing(f"cannot read {key}", OSError, ValueError, EOFError):
        is_array = path.suffix.lower() == ".npy"
        values = np.load(path, allow_pickle=False) if is_array else _numbers(path)
        if values.dtype == bool and values.shape == (rows,):
            values = np.flatnonzero(values)
        is_one_list = values.size > 0 and values.size in values.shape
        if values.dtype.kind not in "iuf" or not is_one_list:
            raise ValueError(f"it needs one list of indices, not {values.dtype} {values.shape}")
    values = values.ravel()
    wrong = values[~np.isin(values, np.arange(rows))]
    if len(wrong):
        raise InputError(f"{key}: {wrong[0]:g} is not an index from 0 to {rows - 1}")
    distinct, counts = np.unique(values.astype(np.int64), return_counts=True)
    if counts.max() > 1:
        raise InputError(f"{key} names row {distinct[counts.argmax()]} more than once")
    return distinct


def _numbers(path: Path) -> np.ndarray:
    """The numbers of a text file, which has them all on one line, or one on each."""
    text = decode(path.read_bytes(), path.name)
    lines: list[list[str]] = []
    for line in text.splitlines():
        words = re.findall(r"[^\s,;\"'\[\]\x1a]+", line.partition("#")[0])
        is_header = not lines and not re.search(r"\d", "".join(words))
        if words and not is_header:
            lines.append(words)
    if not lines:
        raise ValueError("it holds no index")
    if path.suffix.lower() == ".csv" and re.match(r"0\r?\n", text):
        raise ValueError("its first line, 0, may be pandas' header or an index. Name the column")
    is_one_list = text.count("[") == 1  # It may wrap, as Python prints it.
    if len(lines) > 1 and max(map(len, lines)) > 1 and not is_one_list:
        raise ValueError("it has several columns. Give the indices alone, one on each line")
    return np.array([float(word) for line in lines for word in line])
