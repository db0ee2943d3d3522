"""Who may open the page: whoever started the server, and each annotator, by a token each."""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path

from ssl_graph.errors import InputError, refusing
from ssl_graph.labeling.opinions import EARLIER, OWNER_NAME
from ssl_graph.reading.naming import spelling_key
from ssl_graph.runs.atomic import write_atomically

_LONGEST = 60


class People:
    """The tokens are kept, so that an open page finds the server again after a restart."""

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        """`names` replace the earlier team, if there are any. The word none ends it."""
        self._own_file, self._team_file = folder / ".token", folder / ".annotators.json"
        self.owner = self._own_file.read_text().strip() if self._own_file.exists() else ""
        self.owner, self.team = self.owner or secrets.token_urlsafe(24), dict[str, str]()
        if self._team_file.exists():
            with refusing(f"{self._team_file} is damaged. Delete it for new addresses", ValueError):
                self.team = json.loads(self._team_file.read_bytes())
        earlier, self.team = self.team, {} if names else self.team
        for name in (name for name in names if name != "none"):
            name = self._checked(name)
            self.team[name] = earlier.get(name) or secrets.token_urlsafe(24)
        self.withdrawn = [name for name in earlier if name not in self.team]

    def person(self, token: str) -> str | None:
        """Its annotator's name, or "" for the owner."""
        given, tokens = token.encode(errors="replace"), {"": self.owner, **self.team}
        return next(
            (n for n, t in tokens.items() if secrets.compare_digest(given, t.encode())), None
        )

    def invite(self, name: str) -> None:
        self.team = self.team | {self._checked(name): secrets.token_urlsafe(24)}
        self.save()

    def withdraw(self, name: str) -> None:
        self.team = {each: token for each, token in self.team.items() if each != name}
        self.save()

    def save(self) -> None:
        write_atomically(self._own_file, self.owner.encode(), 0o600)
        if self.team or self._team_file.exists():
            write_atomically(self._team_file, json.dumps(self.team).encode(), 0o600)

    def _checked(self, name: str) -> str:
        name = " ".join(name.split())
        if not name or not name.isprintable() or len(name) > _LONGEST:
            raise InputError(f"An annotator's name takes 1 to {_LONGEST} printable characters")
        if spelling_key(name) in map(spelling_key, (OWNER_NAME, EARLIER)):
            raise InputError(f"“{name}” cannot be an annotator's name")
        if spelling_key(name) in map(spelling_key, self.team):
            raise InputError(f"Two annotators are called “{name}”")
        return name
