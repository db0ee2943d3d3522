"""Where `--ask` may send rows, and a key. A folder has no say in that, as it may be borrowed."""

import ipaddress
import logging
import os
import re
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from ssl_graph.errors import InputError, refusing

OPENAI = "https://api.openai.com/v1"

log = logging.getLogger(__name__)


class Address(NamedTuple):
    base: str
    query: dict[str, str]
    shown: str  # Without a password or a query, so that it can be printed and stored.
    key: str | None
    is_named: bool  # False if nobody has named it. It is then OpenAI's, which may lack the model.
    is_direct: bool  # Whether it must be reached without a proxy, which would see the key.


def address_for(stated: str | None, last: str | None) -> Address:
    """Where to send, by --ask-url or the environment. `last` is where the rows last went."""
    url = stated or os.environ.get("OPENAI_BASE_URL")
    key = os.environ.get("OPENAI_API_KEY")
    if not url and last:
        raise InputError(
            f"this folder's rows last went to {last!r}. Say where they go now, with --ask-url or "
            f"OPENAI_BASE_URL. OpenAI's address is {OPENAI}"
        )
    if not (url or key):
        raise InputError("--ask needs a key in OPENAI_API_KEY, or your server's --ask-url")
    origin = "--ask-url" if stated else "OPENAI_BASE_URL"
    problem = f"{origin} must be like http://localhost:8000/v1"
    if url and not re.fullmatch(r"https?://[^/?#\s]+\S*", url):
        raise InputError(problem)
    with refusing(problem, ValueError):
        parts = urlsplit(url or OPENAI)
    base = parts._replace(query="", fragment="")
    shown = base._replace(netloc=base.netloc.rpartition("@")[2]).geturl()
    is_unencrypted = parts.scheme == "http"
    is_direct = is_unencrypted and _is_this_machine(parts.hostname or "")
    if key and is_unencrypted and not is_direct:
        log.warning(f"Warning: OPENAI_API_KEY is not sent to {shown}, which lacks https")
        key = None
    query = dict(parse_qsl(parts.query))
    return Address(base.geturl(), query, shown, key, is_named=bool(url), is_direct=is_direct)


def _is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
