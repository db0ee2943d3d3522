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
    """The further column of our files, if any class needs it."""
    fragile = sorted(filter(is_fragile, classes))
    return {WITNESS: fragile[0]} if fragile else {}


def is_fragile(name: str) -> bool:
    if (value := _number(name)) is not None:
        return spelling_key(name) != f"{value:.15g}"
    parts = _date_parts(name)
    return parts is not None and len(parts) == 2


def meant(
    labels: Iterable[str],
    classes: Collection[str],
    others: Iterable[str],
    path: Path,
    is_ours: bool,
) -> dict[str, str]:
    """The class behind each label that a spreadsheet has rewritten. A doubt is refused.

    `others` are the file's further cells that we filled with classes. In a file of the user's own,
    a number is taken as it stands.
    """
    labels, fragile = set(labels), set(filter(is_fragile, classes))
    has_its_numbers = not is_ours or not fragile.isdisjoint([*labels, *others])
    keys, found = set(map(spelling_key, classes)), {}
    for label in sorted(labels - fragile):
        is_class, value = spelling_key(label) in keys, _number(label)
        if value is not None and not has_its_numbers:
            origins = [name for name in fragile if _is_same_number(name, value)]
        elif not is_class and _is_date(label):
            origins = [name for name in classes if _is_same_date(name, label)]
            if not origins and is_ours and any(_number(name) is None for name in fragile):
                raise _in_doubt(path, label, "a code")
        else:
            continue
        if len(origins) + is_class > 1:
            raise _in_doubt(path, label, f"one of {listing(sorted(origins) + [label] * is_class)}")
        if origins:
            found[label] = origins[0]
            log.info(
                f"{path.name}: read {label!r} as {origins[0]!r}, which a spreadsheet rewrites so"
            )
    return found


def _in_doubt(path: Path, label: str, origin: str) -> InputError:
    return InputError(
        f"{path}: a spreadsheet may have made the label {label!r} of {origin}. Give the labels "
        "again in label_next.xlsx, where they stay text, and delete this file"
    )


def _number(text: str) -> float | None:
    key = spelling_key(text)
    return float(key.replace(",", ".")) if _NUMBER.fullmatch(key) else None


def _is_same_number(name: str, value: float) -> bool:
    """A long one comes back with six digits."""
    own = _number(name)
    return own is not None and (own == value or (own >= 1e11 and f"{own:.6g}" == f"{value:.6g}"))


def _date_parts(text: str) -> list[int] | None:
    """The numbers of what could be a date, with a month's name as its number."""
    text = re.sub(r"[ T]0?0:00(:00)?$", "", text.casefold())
    if not re.fullmatch(r"[^\W_]+([-/.: ]+[^\W_]+){0,2}\.?", text):
        return None
    parts = []
    for word in re.findall(r"\d+|[^\W\d]+", text):
        months = [
            i for i, month in enumerate(_MONTH, 1) if month.fullmatch(word) and len(word) < 10
        ]
        if not (word.isdecimal() or months):
            return None
        parts.append(months[0] if months else int(word))
    is_date = len(parts) > 1 and any(1 <= part <= 12 for part in parts) and re.search(r"\d", text)
    return parts if is_date else None


def _is_date(label: str) -> bool:
    """As a spreadsheet writes one: with a month's name, or with a year."""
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
    *others, year = sorted(parts)
    with_year = [sorted([others[1], each]) for each in (year, year % 100)] if others[0] == 1 else []
    return sorted(own) in (others, *with_year)
