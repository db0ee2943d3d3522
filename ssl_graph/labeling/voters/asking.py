"""`--ask`: a language model votes on a few hundred rows. Each reply is paid for once."""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Mapping
from contextlib import closing
from numbers import Integral
from typing import Any

import numpy as np

from ssl_graph.errors import InputError
from ssl_graph.inputs.corpus import Corpus
from ssl_graph.labeling.labels import Labels
from ssl_graph.labeling.order import row_keys
from ssl_graph.labeling.record import VOTER_OPTION, VOTES, Record
from ssl_graph.labeling.store import LabelStore
from ssl_graph.labeling.voters.address import address_for
from ssl_graph.labeling.voters.chat import Chat, is_whole
from ssl_graph.labeling.voters.intake import is_ended
from ssl_graph.labeling.voters.listed import votes_entry
from ssl_graph.labeling.voters.sending import replies_to
from ssl_graph.labeling.voters.voter import MODEL_KIND
from ssl_graph.reading.labels.classes import label_text
from ssl_graph.runs.journal import Entry
from ssl_graph.tasks.task import task_of

_LIMIT, _LETTERS = 300, 4000
_ANSWERED = 0.2  # At most this share are rows with an answer, which measure the voter.
_REPLY = "reply"
_PROMPT = (
    "{task}\n\nExample:\n{text}\n\nWhich class does the example have? Reply with its name alone."
)
Choice = Callable[[np.ndarray, int, int], np.ndarray]

log = logging.getLogger(__name__)


def asking_options(store: LabelStore, stated: Mapping[str, Any]) -> dict[str, Any] | None:
    """None unless `ask` is stated now. The limit carries over."""
    own = {key: stated[key] for key in ("ask_url", "ask_limit") if stated.get(key) is not None}
    if (model := stated.get("ask")) is None:
        if own:
            raise InputError("--ask-url and --ask-limit go with --ask MODEL")
        return None
    if is_ended(model):
        gone = [name for name, each in store.record[VOTES].items() if each["kind"] == MODEL_KIND]
        store.record.add("--ask", "ended the votes", [Entry(VOTES, name, None) for name in gone])
        store.relabel()
        return None
    options: dict[str, Any] = {"ask_url": None, "ask_limit": _LIMIT}
    for record in store.record, Record(store.folder.replies):
        options |= record[VOTER_OPTION].get("ask", {})
    if not (isinstance(limit := (options | own)["ask_limit"], Integral) and int(limit) > 0):
        raise InputError(f"--ask-limit {limit} is not a whole number above 0")
    task_of(store.source.reading).require_voter("ask")
    if len(store.labels.classes) < 2:
        raise InputError("--ask needs at least two classes: name them with --classes")
    if not (store.source.has_columns or isinstance(store.source.preview(0), str)):
        raise InputError(f"--ask sends text and tables, not {store.source.noun}")
    address = address_for(own.get("ask_url"), last=options["ask_url"])
    return {"ask_limit": int(limit), "chat": Chat(model, address)}


def ask(
    corpus: Corpus, store: LabelStore, options: dict[str, Any], choose: Choice, seed: int
) -> None:
    """`choose` picks so many rows among some."""
    labels, chat, replies = store.labels, options["chat"], Record(store.folder.replies)
    task, keys = _task(labels), row_keys(corpus.source)
    about = json.dumps([chat.model, task, corpus.encoder.column_names]).encode()
    subjects = hashlib.sha256(about).hexdigest()[:12] + " " + keys

    def replied() -> np.ndarray:
        whole = [subject for subject, reply in replies[_REPLY].items() if is_whole(reply)]
        return np.flatnonzero(subjects.isin(whole))

    had, url = replied(), chat.address.shown
    rows = _rows_to_send(corpus, labels, had, options["ask_limit"], choose, seed)
    if rows and not chat.address.is_named:
        chat.require_model()
    log.info(
        f"Asking   {chat.model} at {url}: {len(rows):,} row(s) will be sent"
        + f", and {len(had):,} have a stored reply" * bool(len(had))
    )
    # The address is kept so that a command without one is refused, and does not turn to OpenAI.
    # A round that breaks off leaves the record as it was, so the replies keep it too.
    kept = {"ask_url": url if chat.address.is_named else None, "ask_limit": options["ask_limit"]}
    replies.add(url, "set the address", [address := Entry(VOTER_OPTION, "ask", kept)])
    replies.save()
    texts = zip(rows, _shown(corpus, rows), strict=True)
    prompts = {row: _PROMPT.format(task=task, text=text) for row, text in texts}
    with closing(replies_to(chat, prompts, has_replied=len(had) > 0)) as coming:
        for row, reply in coming:
            replies.add(url, f"asked {chat.model}", [Entry(_REPLY, subjects[row], reply)])
            replies.save()
    said = {keys[row]: _class_in(replies[_REPLY][subjects[row]], labels) for row in replied()}
    votes = {key: label for key, label in said.items() if label}
    log.info(
        f"Asked    {len(votes):,} row(s) are model-labelled, and {len(said) - len(votes):,} "
        "replies named no class"
    )
    entries = [votes_entry(chat.model, MODEL_KIND, votes), address]
    store.record.add("--ask", f"asked {chat.model}", entries)
    store.relabel()


def _rows_to_send(
    corpus: Corpus, labels: Labels, had: np.ndarray, limit: int, choose: Choice, seed: int
) -> list[int]:
    """A repeated command chooses the same, and so can go on."""
    if len(had) >= limit:
        return []
    is_usable = (corpus.splits == "train") & ~corpus.is_blank
    answered = np.random.default_rng(seed).permutation(np.flatnonzero(is_usable & labels.has_class))
    rows, others = answered[: int(_ANSWERED * limit)], np.flatnonzero(is_usable & ~labels.has_class)
    if len(others) > limit - len(rows):
        others = choose(others, limit - len(rows), seed)
    rows = np.r_[others, rows]
    return rows[~np.isin(rows, had)][: limit - len(had)].tolist()


def _task(labels: Labels) -> str:
    lines = [
        ": ".join(filter(None, [n, labels.descriptions.get(n)])) for n in sorted(labels.classes)
    ]
    return "\n".join(["The classes are:", *(f"- {line}" for line in lines)])


def _shown(corpus: Corpus, rows: list[int]) -> list[str]:
    """Only the columns that the model learns from, so that an ignored one stays here."""
    source, names = corpus.source, corpus.encoder.column_names
    if not source.has_columns:
        return [str(source.preview(row))[:_LETTERS] for row in rows]
    cells = source.cells(rows)
    if not (columns := {name: label_text(cells[name]) for name in names if name in cells}):
        raise InputError(f"--ask sends text and columns, and {source.path} has only files")
    title = (lambda name: f"{name}: ") if len(columns) > 1 else (lambda name: "")
    return [
        "\n".join(title(name) + each[i] for name, each in columns.items() if each[i])[:_LETTERS]
        for i in range(len(rows))
    ]


def _class_in(reply: str, labels: Labels) -> str | None:
    """The reply must be a class and no more, since “not spam” holds a class's name too."""
    reply = reply.rpartition("</think>")[2].strip()
    bare = re.sub(
        r"(?i)^[\s*`\"'“‘-]*((class|label|answer)\W*:)?[\s*`\"'“‘]*|[\s*`\"'”’.!]*$", "", reply
    )
    found = (labels.parser.among(labels.classes, text) for text in (reply, bare) if text)
    return next((name for name in found if name in labels.classes), None)
