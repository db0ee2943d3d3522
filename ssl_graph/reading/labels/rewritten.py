"""Classes that a spreadsheet rewrites when it opens a CSV file: 1.10 as 1.1, and 1-2 as 02-Jan."""

import logging
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from ssl_graph.errors import InputError
from ssl_graph.reading.naming import spelling_key
from ssl_graph.reading.tables.names import listing

WITNESS = "spreadsheet check"  # A column that holds such a class, and so shows what became of them.
_MONTHS = "jan feb mar|mär apr may|mai jun jul aug sep oct|okt nov dec|dez"
_MONTH = [re.compile(f"({names})[a-z]*") for names in _MONTHS.split()]
_NUMBER = re.compile(r"-?\d*[.,]?\d+(e[+-]?\d+)?")

log = logging.getLogger(__name__)


def witness(classes: Iterable[str]) -> dict[str, str]:
    """The column to add to our files, by its name and its value, if any class needs it."""
    fragile = sorted(filter(_is_fragile, classes))
    return {WITNESS: fragile[0]} if fragile else {}


def _is_fragile(name: str) -> bool:
    """Whether a spreadsheet would write the name back differently."""
    value = _number(name)
    if value is not None:
        return spelling_key(name) != f"{value:.15g}"
    parts = _date_parts(name)
    return parts is not None and len(parts) == 2


def restored_classes(
    labels: Iterable[str],
    classes: Collection[str],
    written: Iterable[str],
    path: Path,
    is_ours: bool,
) -> dict[str, str]:
    """Return the class behind each label that a spreadsheet has rewritten, and refuse a doubt.

    `written` are the file's further cells that we filled with classes.
    """
    labels = set(labels)
    fragile = set(filter(_is_fragile, classes))
    keys = {spelling_key(name) for name in classes}
    # Numbers stand as they are in a user's own file, and in one where a fragile class has survived.
    numbers_may_be_rewritten = is_ours and fragile.isdisjoint([*labels, *written])
    restored = {}
    for label in sorted(labels - fragile):
        is_class, value = spelling_key(label) in keys, _number(label)
        if value is not None and numbers_may_be_rewritten:
            origins = sorted(name for name in fragile if _is_same_number(name, value))
        elif not is_class and _is_date(label):
            origins = sorted(name for name in classes if _is_same_date(name, label))
            if not origins and is_ours and any(_number(name) is None for name in fragile):
                raise _in_doubt(path, label, "a code")
        else:
            continue
        candidates = [*origins, label] if is_class else origins
        if len(candidates) > 1:
            raise _in_doubt(path, label, f"one of {listing(candidates)}")
        if origins:
            restored[label] = origins[0]
            log.info(
                f"{path.name}: read {label!r} as {origins[0]!r}, which a spreadsheet rewrites so"
            )
    return restored


def _in_doubt(path: Path, label: str, origin: str) -> InputError:
    return InputError(
        f"{path}: a spreadsheet may have made the label {label!r} of {origin}. Give the labels "
        "again in label_next.xlsx, where they stay text, and delete this file"
    )


def _number(text: str) -> float | None:
    key = spelling_key(text)
    return float(key.replace(",", ".")) if _NUMBER.fullmatch(key) else None


def _is_same_number(name: str, value: float) -> bool:
    own = _number(name)
    if own is None:
        return False
    if own >= 1e11:  # A spreadsheet keeps only six digits of so long a number.
        return f"{own:.6g}" == f"{value:.6g}"
    return own == value


def _date_parts(text: str) -> list[int] | None:
    """The numbers of what could be a date, with a month's name as its number."""
    text = re.sub(r"[ T]0?0:00(:00)?$", "", text.casefold())
    if not re.fullmatch(r"[^\W_]+([-/.: ]+[^\W_]+){0,2}\.?", text):
        return None
    parts = []
    for word in re.findall(r"\d+|[^\W\d]+", text):
        number = int(word) if word.isdecimal() else _month_number(word)
        if number is None:
            return None
        parts.append(number)
    has_month = any(1 <= part <= 12 for part in parts)
    if len(parts) > 1 and has_month and re.search(r"\d", text):
        return parts
    return None


def _month_number(word: str) -> int | None:
    for number, month in enumerate(_MONTH, 1):
        if month.fullmatch(word) and len(word) <= len("september"):
            return number
    return None


def _is_date(label: str) -> bool:
    """Whether it is a date as a spreadsheet writes one: with a month's name, or with a year."""
    parts = _date_parts(label)
    if parts is None:
        return False
    return bool(re.search(r"[^\W\d]", label)) or (len(parts) == 3 and max(parts) > 1900)


def _is_same_date(name: str, label: str) -> bool:
    """A spreadsheet completes a date with this year, or with the first of the month."""
    own, parts = _date_parts(name), _date_parts(label) or []
    if own is None or len(own) != 2:
        return False
    if len(parts) == 2:
        return sorted(own) == sorted(parts)
    *day_and_month, year = sorted(parts)
    if sorted(own) == day_and_month:
        return True
    day, month = day_and_month[:2]
    return day == 1 and sorted(own) in (sorted([month, year]), sorted([month, year % 100]))
