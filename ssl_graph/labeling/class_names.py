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
    """Return the class or answer that the label spells, or else a valid name for a new class."""
    label = " ".join(label.split())
    parser.require_name(label)
    known = parser.among(classes, label)
    if known:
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
    close = get_close_matches(_words(typed).replace(" ", ""), by_letters, n=5, cutoff=0.75)
    return [by_letters[letters] for letters in close]


def offered(typed: str, classes: list[str], parser: LabelParser) -> list[str]:
    """The names to offer for typed text, the best first.

    These are the class that it names, those that start with it or hold its words, and near misses.
    """
    names, wanted = list(classes), _words(typed)
    if NO_CLASS in parser.answers:
        names.append(NO_CLASS)
    holding = [name for name in names if all(word in _words(name) for word in wanted.split())]
    holding.sort(key=lambda name: (_words(name) != wanted, not _words(name).startswith(wanted)))
    exact = parser.among(classes, " ".join(typed.split()))
    if exact:
        holding.insert(0, exact)
    return list(dict.fromkeys([*holding, *misspelled(typed, classes)]))


def _words(name: str) -> str:
    """The name's letters and digits, as words. A name without any stays as it is."""
    key = spelling_key(name)
    return " ".join(re.findall(r"[^\W_]+", key)) or key
