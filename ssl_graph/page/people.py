"""Who may open the page: whoever started the server, and each annotator, by a token each."""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ssl_graph.errors import InputError, refusing
from ssl_graph.labeling.opinions import EARLIER, OWNER_NAME
from ssl_graph.reading.naming import spelling_key
from ssl_graph.runs.atomic import write_atomically

_MAX_NAME = 60  # characters


def _new_token() -> str:
    return secrets.token_urlsafe(24)


def _stored(path: Path) -> Any:
    if not path.exists():
        return {}
    with refusing(f"{path} is damaged. Delete it for new addresses", ValueError):
        return json.loads(path.read_bytes())


class People:
    """The tokens are stored, so that an open page finds the server again after a restart."""

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        """Any `names` replace those of earlier commands. The word none ends the whole team."""
        self._owner_file = folder / ".token"
        self._team_file = folder / ".annotators.json"
        self._invited_file = folder / ".invited.json"  # The names that were added on the page.
        self.owner = self._stored_owner() or _new_token()
        stored = _stored(self._team_file)
        invited = [] if "none" in names else _stored(self._invited_file)
        named = set(map(spelling_key, names))
        self._invited = [name for name in invited if spelling_key(name) not in named]
        self.team: dict[str, str] = {} if names else stored  # Each annotator's token, by name.
        for given in names:
            if given != "none":
                name = self._checked(given)
                self.team[name] = stored.get(name) or _new_token()
        self.team |= {name: token for name, token in stored.items() if name in self._invited}
        self.withdrawn = [name for name in stored if name not in self.team]

    def person(self, token: str) -> str | None:
        """Return the name of the token's annotator, "" for the owner, or None for nobody."""
        for name, known in {"": self.owner, **self.team}.items():
            if secrets.compare_digest(token.encode(errors="replace"), known.encode()):
                return name
        return None

    def invite(self, name: str) -> None:
        name = self._checked(name)
        self.team = self.team | {name: _new_token()}
        self._invited.append(name)
        self.save()

    def withdraw(self, name: str) -> None:
        self.team = {each: token for each, token in self.team.items() if each != name}
        self.save()

    def save(self) -> None:
        write_atomically(self._owner_file, self.owner.encode(), 0o600)
        if self.team or self._team_file.exists():
            write_atomically(self._team_file, json.dumps(self.team).encode(), 0o600)
            self._invited = [name for name in self._invited if name in self.team]
            write_atomically(self._invited_file, json.dumps(self._invited).encode())

    def _stored_owner(self) -> str:
        return self._owner_file.read_text().strip() if self._owner_file.exists() else ""

    def _checked(self, name: str) -> str:
        """Return a new annotator's name with single spaces, or refuse it."""
        name = " ".join(name.split())
        if not name or not name.isprintable() or len(name) > _MAX_NAME:
            raise InputError(f"An annotator's name takes 1 to {_MAX_NAME} printable characters")
        if spelling_key(name) in map(spelling_key, (OWNER_NAME, EARLIER)):
            raise InputError(f"“{name}” cannot be an annotator's name")
        if spelling_key(name) in map(spelling_key, self.team):
            raise InputError(f"Two annotators are called “{name}”")
        return name
