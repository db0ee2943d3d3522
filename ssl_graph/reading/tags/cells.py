"""Tags in one column: as lists, or joined by a character that is settled once for the file."""

import ast
import logging
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import regex

from ssl_graph.errors import InputError
from ssl_graph.reading.naming import KEEP, NO_CLASS, spelling_key
from ssl_graph.reading.tables.names import listing
from ssl_graph.reading.tables.nested import JOINER, classes_in, is_of_flags, unpacked
from ssl_graph.reading.tables.numbers import MISSING
from ssl_graph.reading.tags.flags import from_flags, refuse_joiner
from ssl_graph.reading.tags.sets import OPEN, TagSet

# A file's separator is the first of these that it has. A closing # is part of a name, as in C#.
_SEPARATORS = {
    JOINER: r"[;；]",
    "|": r"\|",
    ",": r"[,，、]",
    "\n": r"\n",
    "#": r"#(?=\s*\w)",
    " ": r"\s+",
}
_IN_BRACKETS = r"[(（][^()（）]*[)）]"
_NEVER_SPLIT = {spelling_key(NO_CLASS), *MISSING}
_LIKE_NO_TAG = {"none", "-", "no tag", "no tags"}
_TUPLE_OR_EMPTY_SET = re.compile(r"""\(\s*(["'].*)?\)|set\(\)""")  # As Python prints them.
_LIST_WITHOUT_QUOTES = re.compile(r"""[\[{][^\[\]'"{}]*[^\W\d][^\[\]'"{}]*[\]}]""")
_SAMPLE = 2000  # So many cells decide whether spaces part tags.

log = logging.getLogger(__name__)


def tag_labels(
    cells: list[str], where: str, separator: str | None = None, known: Collection[str] = ()
) -> list[str]:
    """Each cell as a `TagSet`'s label. `known` has the keys of tags, which are never split."""
    values = {cell: _unpacked(cell) for cell in dict.fromkeys(cells) if cell}
    nested = {cell: value for cell, value in values.items() if not isinstance(value, str)}
    plain = [cell for cell in values if cell not in nested]
    labels = _from_nested(nested, where, has_blanks="" in cells)
    labels |= _from_joined(plain, where, separator, known)
    return [labels.get(cell, cell) for cell in cells]


def united(labels: Iterable[str]) -> str:
    """The label of a row that has a line for each of its tags. A yes prevails over a no."""
    labels = list(dict.fromkeys(labels))
    if len(labels) == 1:
        return labels[0]
    sets = [TagSet.of(label) for label in labels]
    said: dict[str, bool] = {}
    for each in sets:
        for name, has in each.said.items():
            said[name] = has or said.get(name, False)
    return TagSet(said, is_open=all(each.is_open for each in sets)).label


def _unpacked(cell: str) -> Any:
    """The list or dict that a cell spells out, or else the cell."""
    if _TUPLE_OR_EMPTY_SET.fullmatch(cell):
        with suppress(ValueError, SyntaxError):
            value = ast.literal_eval(cell)
            return [value] if isinstance(value, str) else list(value)
    if _LIST_WITHOUT_QUOTES.fullmatch(cell):
        return [name.strip() for name in cell[1:-1].split(",")]
    value = unpacked(cell)
    return sorted(value) if isinstance(value, set) else value


def _from_nested(values: dict[str, Any], where: str, has_blanks: bool) -> dict[str, str]:
    """The label of each cell that holds a list of tags, a list of flags, or flags by name.

    If the column has empty cells, those are its unlabeled rows, and an empty list means no tag.
    Otherwise an empty list marks an unlabeled row.
    """
    if _are_lists_of_flags(values.values()):  # Each place in the lists is then a tag.
        values = {
            cell: {str(place): None if flag == -1 else flag for place, flag in enumerate(value)}
            for cell, value in values.items()
        }
    flagged = {
        cell: value
        for cell, value in values.items()
        if isinstance(value, dict) and is_of_flags(value)
    }
    labels = dict(zip(flagged, from_flags(list(flagged.values()), where), strict=True))

    for cell, value in values.items():
        if cell in flagged:
            continue
        items = value if isinstance(value, list) else [value]
        names = [name.strip() for item in items for name in classes_in(item, where)]
        refuse_joiner(names, where)
        labels[cell] = TagSet.of(JOINER.join(names)).label
        if not labels[cell] and has_blanks:
            labels[cell] = NO_CLASS
    if "" in labels.values() and not has_blanks:
        log.info(f"Read the empty lists of {where} as unlabeled. For no tag, write {NO_CLASS!r}")
    return labels


def _are_lists_of_flags(values: Iterable[Any]) -> bool:
    """Whether there are several lists, which are equally long and hold only 1, 0 and −1."""
    lists = [value for value in values if isinstance(value, list)]
    lengths = {len(each) for each in lists if each}
    if len(lists) < 2 or len(lengths) != 1 or lengths == {1}:
        return False
    return all(flag in (-1, 0, 1) for each in lists for flag in each)


def _from_joined(
    cells: list[str], where: str, stated: str | None, known: Collection[str]
) -> dict[str, str]:
    """The label of each cell that holds tags with a separator, `stated` or not, between them."""
    whole = {*known, *_NEVER_SPLIT}
    splittable = [cell for cell in cells if spelling_key(cell) not in whole]
    present = [
        separator
        for separator in _SEPARATORS
        if any(_between_tags(separator).search(cell) for cell in splittable)
    ]
    if stated:
        separator = " " if stated == "space" else stated
        others = []
    else:
        separator = _guessed_separator(present, splittable, cells, known, where)
        others = [other for other in present if other != " "]

    pieces = {cell: [cell] for cell in cells}
    pieces |= {cell: _split(cell, separator) for cell in splittable}
    keys = {*known, *(_key(piece) for own in pieces.values() for piece in own)}
    if suspects := sorted(keys.difference(known) & _LIKE_NO_TAG):
        log.warning(
            f"Warning: {listing(suspects)} in {where} is a tag. For none, write {NO_CLASS!r}"
        )

    def tags_in(piece: str) -> list[str]:
        """People mix separators, so a piece that consists of other tags is split again."""
        if _key(piece) in whole:
            return [piece]
        for other in others:
            parts = _split(piece, other)
            if len(parts) < 2:
                continue
            are_tags = [_key(part) in keys for part in parts]
            if all(are_tags):
                return parts
            if any(are_tags):
                raise InputError(
                    f"{where} has {separator!r} between tags, so {piece!r} may be one tag or "
                    f"several. Correct it, or add 'dataset.tag_separator=\"{separator}\"'"
                )
        return [piece]

    labels = {}
    for cell, own in pieces.items():
        tags = [tag for piece in own for tag in tags_in(piece)]
        labels[cell] = TagSet.of(JOINER.join(tags)).label or cell
    return labels


def _guessed_separator(
    present: list[str], splittable: list[str], cells: list[str], known: Collection[str], where: str
) -> str:
    """The first separator that is `present`. A space needs more evidence, as names hold them."""
    if not present or present[0] == JOINER:
        return JOINER
    separator = present[0]
    if separator == " " and not _words_are_tags(splittable, cells, known):
        if not known:
            log.warning(
                f"Warning: each cell of {where} is read as one tag. If spaces part its tags, add "
                "dataset.tag_separator=space"
            )
        return JOINER
    shown = "spaces" if separator == " " else repr(separator)
    log.info(f"Read {where} as tags with {shown} between them. See dataset.tag_separator")
    return separator


@cache
def _between_tags(separator: str) -> regex.Pattern:
    """What stands in brackets belongs to one name, as in "Help desk (phone, chat)"."""
    pattern = _SEPARATORS.get(separator, re.escape(separator))
    return regex.compile(pattern if separator == JOINER else f"{_IN_BRACKETS}(*SKIP)(*F)|{pattern}")


def _split(cell: str, separator: str) -> list[str]:
    pieces = map(str.strip, _between_tags(separator).split(cell))
    return [piece for piece in pieces if piece]


def _key(piece: str) -> str:
    return spelling_key(piece).removeprefix(KEEP)


def _words_are_tags(splittable: list[str], cells: list[str], known: Collection[str]) -> bool:
    """True if some cell's words are all tags elsewhere, or most cells hold all of another's."""
    word_sets = {frozenset(map(_key, cell.split())) - {OPEN} for cell in splittable[:_SAMPLE]}
    phrases = [words for words in word_sets if len(words) > 1]
    tags = {*known, *(_key(cell) for cell in cells[:_SAMPLE])}
    if any(words <= tags for words in phrases):
        return True
    holding_another = sum(any(other < words for other in word_sets) for words in phrases)
    return not known and holding_another > max(1, len(phrases) / 2)
