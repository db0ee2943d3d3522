"""Bytes to text."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import chardet

from ssl_graph.errors import InputError, refusing

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# What spreadsheets save. Among rarer ones, short Western text is often taken for something else.
_CODE_PAGES = [*(f"cp{page}" for page in (*range(1250, 1257), 932, 949)), "gb18030"]
_DOS_END = b"\x1a"  # DOS's mark for the end of a file.

log = logging.getLogger(__name__)


class Encoding(NamedTuple):
    """The arguments of `bytes.decode`."""

    name: str
    errors: str


def encoding_of(content: bytes, file_name: str, stated: str | None = None) -> Encoding:
    """Detect Unicode. For any other file, take the `stated` encoding, or guess and say so.

    Only with a stated encoding is a damaged file read, with a mark in place of each stray byte.
    """
    content = content.rstrip(_DOS_END)
    detected = chardet.detect(
        content,
        max_bytes=len(content) + 1,
        include_encodings=_UNICODE if stated else _UNICODE + _CODE_PAGES,
        no_match_encoding=None,
    )["encoding"]
    errors = "replace" if stated else "strict"
    # A stated encoding holds for all of a run's files, and those that we write are always UTF-8.
    if detected and detected.lower() in _UNICODE:
        return Encoding("utf-8" if detected == "ascii" else detected, errors)
    if stated:
        with refusing(f"cannot read {file_name} as {stated}", LookupError):
            "a".encode(stated)
        return Encoding(stated, errors)
    if detected is None:
        raise InputError(f"{file_name} is not text in a known encoding: state one with --encoding")
    words = _words_beyond_ascii(content.decode(detected, "replace"))
    log.warning(
        f"{file_name}: not Unicode, so read as {detected}, which gives {', '.join(words)}. If that "
        "is garbled, add --encoding NAME, which is utf-8 for a damaged file of Unicode"
    )
    return Encoding(detected, errors)


def decode(content: bytes, file_name: str, stated: str | None = None) -> str:
    encoding = encoding_of(content, file_name, stated)
    with refusing_damage(file_name):
        return content.decode(*encoding).rstrip(_DOS_END.decode())


@contextmanager
def refusing_damage(file_name: str) -> Iterator[None]:
    """Turn a failure to decode into a refusal that says how to read the file."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(
            f"{file_name} has damaged characters. State its encoding, as in --encoding utf-8, to "
            "read it with \ufffd in their place"
        ) from error


def _words_beyond_ascii(text: str) -> list[str]:
    """Return the first dozen such words, by which a user can tell whether a guess is right."""
    first = re.search(r"[^\x00-\x7f]", text)
    start = max(0, first.start() - 12) if first else 0
    words = re.findall(r"\w{0,12}[^\x00-\x7f]+\w{0,12}", text[start : start + 100_000])
    return list(dict.fromkeys(words))[:12]
