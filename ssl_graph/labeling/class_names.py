"""What a typed name means: a class that exists, one that it nearly spells, or a new one."""

import re
from difflib import get_close_matches

from ssl_graph.errors import InputError
from ssl_graph.reading.labels.classes import MAX_CLASSES
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.naming import NO_CLASS, spelling_key

_LONGEST = 200


class Unconfirmed(InputError):
    """A change that takes a deliberate step. Its message asks for that."""


def spelled(label: str, classes: list[str], parser: LabelParser) -> str:
    """As a class or an answer is spelled already, or else as the name of a new class."""
    label = " ".join(label.split())
    parser.require_name(label)
    if known := parser.among(classes, label):
        return known
    if not parser.key(label):
        raise InputError(f"“{label}” means no label in a file, so give the class another name")
    if not label.isprintable() or len(label) > _LONGEST:
        raise InputError(f"A class's name takes up to {_LONGEST} printable characters")
    if len(classes) >= MAX_CLASSES:
        raise InputError(f"The limit is {MAX_CLASSES:,} classes")
    return label


def misspelled(typed: str, classes: list[str]) -> list[str]:
    """The classes that differ from it by a slip of the hand, the closest first."""
    by_letters = {_words(name).replace(" ", ""): name for name in classes}
    close = get_close_matches(_words(typed).replace(" ", ""), by_letters, 5, 0.75)
    return [by_letters[letters] for letters in close]


def offered(typed: str, classes: list[str], parser: LabelParser) -> list[str]:
    """The class that it names, those that start with it or hold its words, then near misses."""
    names, wanted = [*classes, *(a for a in parser.answers if a == NO_CLASS)], _words(typed)
    holding = [name for name in names if all(word in _words(name) for word in wanted.split())]
    holding.sort(key=lambda name: (_words(name) != wanted, not _words(name).startswith(wanted)))
    exact = parser.among(classes, " ".join(typed.split()))
    return list(dict.fromkeys([*filter(None, [exact]), *holding, *misspelled(typed, classes)]))


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", key := spelling_key(name))) or key
