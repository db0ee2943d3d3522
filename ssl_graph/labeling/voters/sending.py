"""Many prompts to a language model, a few at a time."""

import logging
from collections import deque
from collections.abc import Generator, Mapping
from queue import SimpleQueue
from threading import Thread

from tqdm import tqdm

from ssl_graph.errors import InputError
from ssl_graph.labeling.voters.chat import Chat, Refused, Reply

_AT_ONCE, _MOST_FAILURES = 4, 6  # The latter in a row.

log = logging.getLogger(__name__)


def replies_to(
    chat: Chat, prompts: Mapping[int, str], has_replied: bool
) -> Generator[tuple[int, str]]:
    """Each as it comes. A prompt that keeps failing is passed over, and can be sent again.

    `has_replied` says that the model has answered other rows, in an earlier command.
    """
    waiting, running, replies = deque(prompts), 0, list[Reply]()
    finished, failures, problem = SimpleQueue[tuple[int, Reply | Exception]](), 0, ""

    def send(row: int) -> None:
        try:
            finished.put((row, chat.reply(prompts[row])))
        except Exception as error:
            finished.put((row, error))

    progress = tqdm(total=len(prompts), desc="Asking", delay=2, disable=None)
    try:
        while running or (waiting and failures < _MOST_FAILURES):
            # One at a time until the first reply, so that a wrong address gets few rows.
            while waiting and failures < _MOST_FAILURES and running < (_AT_ONCE if replies else 1):
                # A daemon, so that Ctrl-C does not wait for its reply.
                Thread(target=send, args=[waiting.popleft()], daemon=True).start()
                running += 1
            (row, outcome), running = finished.get(), running - 1
            if isinstance(outcome, Exception):
                failures += _weight(outcome, has_replied or bool(replies))
                problem = " ".join(str(outcome).split())[:300]
                continue
            replies.append(outcome)
            failures = 0
            progress.update()
            yield row, outcome.text
    finally:
        chat.close()
        progress.close()
        _tell_of_tokens(replies)
    if missed := len(prompts) - len(replies):
        message = (
            f"{chat.model} at {chat.address.shown} left {missed:,} row(s) unanswered: {problem}. "
            "Every reply is stored, and the same command sends only the rest"
        )
        if waiting:
            raise InputError(message)
        log.warning(f"Warning: {message}")


def _weight(failure: Exception, has_replied: bool) -> int:
    """A server that answers other rows may refuse any number. One that never has gets two tries."""
    if isinstance(failure, Refused):
        return 0 if has_replied else 1
    return 1 if has_replied else _MOST_FAILURES // 2


def _tell_of_tokens(replies: list[Reply]) -> None:
    sent, received = sum(r.tokens_in for r in replies), sum(r.tokens_out for r in replies)
    counts = f"{sent:,} in and {received:,} out" if sent or received else "not reported"
    if replies:
        log.info(f"Tokens   {counts}, for {len(replies):,} replies")
