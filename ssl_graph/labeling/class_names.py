"""What a typed name means: a class that exists, one that it nearly spells, or a new one."""

import re
from math import inf

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from ssl_graph.errors import InputError
from ssl_graph.reading.labels.classes import MAX_CLASSES
from ssl_graph.reading.labels.parser import LabelParser
from ssl_graph.reading.naming import NO_CLASS, spelling_key

_LONGEST = 200
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])[-_ ]+(?=[^\W_])")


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
    wanted = _words(typed).replace(" ", "")
    close = process.extract(wanted, list(by_letters), scorer=fuzz.ratio, score_cutoff=75, limit=5)
    return [by_letters[letters] for letters, *_ in close]


def has_twin(typed: str, classes: list[str]) -> bool:
    """Whether a class differs from it only in what stands between its words."""
    keys = [_BETWEEN_WORDS.sub(" ", spelling_key(name)) for name in (typed, *classes)]
    return keys[0] in keys[1:]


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
    if not holding:
        slips = {name: _slips(wanted.split(), _words(name).split()) for name in classes}
        holding = sorted((name for name in classes if slips[name] < inf), key=slips.__getitem__)
    return list(dict.fromkeys([*holding, *misspelled(typed, classes)]))


def _slips(typed: list[str], words: list[str]) -> float:
    """How many letters keep the typed words from being these or their beginnings, if few do."""
    total = 0
    for word in typed:
        most = (len(word) >= 3) + (len(word) >= 8)
        lengths = range(len(word) - most, len(word) + most + 1)
        beginnings = [each[:length] for each in words for length in lengths]
        nearest = process.extractOne(word, beginnings, scorer=OSA.distance, score_cutoff=most)
        if nearest is None:
            return inf
        total += int(nearest[1])
    return total


def _words(name: str) -> str:
    """The name's letters and digits, as words. A name without any stays as it is."""
    key = spelling_key(name)
    return " ".join(re.findall(r"[^\W_]+", key)) or key
