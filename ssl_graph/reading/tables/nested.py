"""Labels that come as lists or dictionaries, which must never become a class's name."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ssl_graph.errors import InputError

JOINER = ";"  # Between several labels of one row.
_NESTED = re.compile(r"""[\[{]\s*((["'{\[]|array\().*)?[\]}]""", re.DOTALL)
_NUMBERS = re.compile(r"\[[-\d.,\s]*\]")


def unpacked(cell: Any) -> Any:
    """Return the list or dictionary that a cell holds, also as JSON's text or Python's.

    An empty cell gives None, and any other cell itself.
    """
    if isinstance(cell, np.ndarray | tuple):
        return list(cell)
    if isinstance(cell, list | dict):
        return cell
    if isinstance(cell, str) and (_NESTED.fullmatch(cell) or _NUMBERS.fullmatch(cell)):
        for parse in (json.loads, _python_literal):
            with suppress(ValueError, SyntaxError, RecursionError):
                return parse(cell)
    return None if pd.isna(cell) or cell == "" else cell


def _python_literal(text: str) -> Any:
    if "{" not in text:  # NumPy prints no commas.
        text = re.sub(r"(?<=['\d])\s+(?=['\d])", ",", text)
    return ast.literal_eval(re.sub(r"(?<=\})\s+(?=\{)", ",", text))


def is_of_flags(value: dict) -> bool:
    return all(flag in (0, 1, None) for flag in value.values())


def classes_in(cell: Any, where: str) -> list[str]:
    """Return the classes of a name, a list, Label Studio's choices, or a 0 or 1 for each class.

    An object stands for its `name`, as GitHub's and Jira's do.
    """
    value = unpacked(cell)
    if isinstance(value, dict) and set(value) == {"choices"}:
        value = unpacked(value["choices"])
    elif isinstance(value, dict) and is_of_flags(value):
        value = [name for name, flag in value.items() if flag]
    if value is None:
        return []
    items = value if isinstance(value, list) else [value]
    names = [item.get("name", item) if isinstance(item, dict) else item for item in items]
    is_flat = all(np.isscalar(name) and not _NESTED.fullmatch(str(name)) for name in names)
    if not is_flat or _is_one_hot(names):
        raise InputError(
            f"{where} holds {str(cell)[:80]}, which is no class. Give each row a class's name, "
            "a list of names, or a dictionary with 0 or 1 for each name"
        )
    return [
        str(name).removesuffix(".0") if isinstance(name, float) else str(name) for name in names
    ]


def _is_one_hot(values: list[Any]) -> bool:
    return len(values) > 1 and all(value in (0, 1) for value in values)


def plain_labels(labels: list[str], where: str) -> list[str]:
    """Replace each label that is a list or a dictionary with the classes that it holds."""
    distinct = set(labels) - {""}
    # Beside other labels, [0, 10] is the name of a range.
    are_lists = all(map(_NUMBERS.fullmatch, distinct))
    nested = (label for label in distinct if are_lists or _NESTED.fullmatch(label))
    plain = {label: JOINER.join(sorted(classes_in(label, where))) for label in nested}
    return [plain.get(label, label) for label in labels] if plain else labels
