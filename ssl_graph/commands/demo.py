"""`ssl-graph demo`: example files that need no download."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_digits

from ssl_graph.errors import InputError

_MARK = "README.txt"
_ABOUT = """ssl-graph demo wrote these files.
digits/ holds handwritten digits from scikit-learn, collected by Alpaydin and Kaynak.
The tickets are made up from a few phrases, and so are far easier than real ones.
"""
_TOPICS = {
    "card": (
        "a card that is lost, stolen or blocked",
        ["my card", "the new card", "my debit card", "our company card", "the PIN"],
        ["was stolen", "got lost on the train", "is blocked", "stopped working", "has expired"],
    ),
    "delivery": (
        "a parcel that is late or damaged",
        ["my parcel", "the package", "my order", "the box", "the second shipment"],
        ["never arrived", "is a week late", "came damaged", "went to a neighbour", "has gone"],
    ),
    "login": (
        "trouble with signing in",
        ["my password", "the login page", "my account", "the sign-in code", "the app"],
        ["is not accepted", "keeps locking me out", "stopped working", "needs a reset", "expired"],
    ),
    "refund": (
        "money that should be paid back",
        ["the payment", "my fee", "the last invoice", "my money", "the order"],
        ["was charged twice", "must be paid back", "is too high", "needs a refund", "has gone"],
    ),
}
_OPENINGS = ["Hello,", "Sorry to say,", "Once again", "It seems that", "Please help:", "Today"]
_ENDINGS = ["What can I do?", "Thank you.", "Please call me.", "This is urgent.", "Any news?", ""]

log = logging.getLogger(__name__)


def write_examples(folder: Path) -> None:
    """Files that are there already stay as they are, since someone may have typed into them."""
    if (folder / _MARK).is_file() and (folder / _MARK).read_text("utf-8", "replace") == _ABOUT:
        return
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty: name a new folder with --out")
    (folder / "digits").mkdir(parents=True)
    for number, pixels in enumerate(load_digits().images[:600]):
        image = Image.fromarray((255 - pixels * 255 / 16).astype(np.uint8))
        image.resize((32, 32), Image.Resampling.BICUBIC).save(folder / f"digits/{number:03}.png")
    tickets, tagged = _tickets(700, most_topics=1), _tickets(400, most_topics=2)
    tables = {
        "tickets": tickets[:600].assign(topic=tickets.groupby("topic").head(3)["topic"]),
        "new_tickets": tickets[600:][["message"]],
        "dated_tickets": _dated(tickets[:600]),
        "rated_tickets": _rated(tickets[:600]),
        "tagged_tickets": tagged.assign(topic=tagged["topic"][:40]),
        "classes": pd.DataFrame(
            {"label": [*_TOPICS], "description": [t[0] for t in _TOPICS.values()]}
        ),
        "rules": pd.DataFrame(
            {"label": [*_TOPICS], "contains": ["card", "parcel", "password", "refund"]}
        ),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    (folder / "digits.txt").write_text("\n".join("0123456789"))
    (folder / _MARK).write_text(_ABOUT, "utf-8")
    log.info(f"Wrote    {folder} holds 600 images of digits, and some made-up support tickets")


def _dated(tickets: pd.DataFrame) -> pd.DataFrame:
    generator, count = np.random.default_rng(0), len(tickets)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(generator.integers(182, size=count), "D")
    channels = generator.choice(["chat", "mail", "phone"], count)
    return tickets.assign(topic=tickets["topic"][:120], channel=channels, day=days)


def _rated(tickets: pd.DataFrame) -> pd.DataFrame:
    generator, count = np.random.default_rng(0), len(tickets)
    urgency = tickets["topic"].map({"delivery": 1.5, "refund": 2, "login": 3, "card": 4})
    urgency += tickets["message"].str.contains("urgent|Once again|Please help")
    urgency = (urgency + generator.normal(0, 0.4, count)).round().clip(1, 5).astype("Int64")
    channels = generator.choice(["chat", "mail", "phone"], count)
    return tickets[["message"]].assign(channel=channels, urgency=urgency[:60])


def _tickets(count: int, most_topics: int) -> pd.DataFrame:
    generator, rows = np.random.default_rng(most_topics), dict[str, str]()
    while len(rows) < count:
        topics = generator.choice([*_TOPICS], 1 + generator.integers(most_topics), replace=False)
        clauses = (" ".join(map(generator.choice, _TOPICS[topic][1:])) for topic in topics)
        opening, ending = map(generator.choice, (_OPENINGS, _ENDINGS))
        rows[f"{opening} {' and '.join(clauses)}. {ending}".strip()] = ";".join(sorted(topics))
    return pd.DataFrame({"message": [*rows], "topic": [*rows.values()]})
