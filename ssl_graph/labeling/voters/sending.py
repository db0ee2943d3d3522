"""Many prompts to a language model, a few at a time."""

import logging
from collections import deque
from collections.abc import Generator, Mapping
from queue import SimpleQueue
from threading import Thread

from tqdm import tqdm

from ssl_graph.errors import InputError
from ssl_graph.labeling.voters.chat import Chat, Refused, Reply

_AT_ONCE = 4
_MOST_FAILURES = 6  # Without a reply between them. Then nothing more is sent.

log = logging.getLogger(__name__)


def replies_to(
    chat: Chat, prompts: Mapping[int, str], has_replied: bool
) -> Generator[tuple[int, str]]:
    """Yield each row with its reply, as it comes. A prompt that keeps failing is passed over.

    `has_replied` says that the model has answered other rows, in an earlier command.
    """
    waiting = deque(prompts)
    finished: SimpleQueue[tuple[int, Reply | Exception]] = SimpleQueue()
    replies: list[Reply] = []
    running = failures = 0
    problem = ""  # The last failure, in words.

    def send(row: int) -> None:
        try:
            finished.put((row, chat.reply(prompts[row])))
        except Exception as error:
            finished.put((row, error))

    progress = tqdm(total=len(prompts), desc="Asking", delay=2, disable=None)
    try:
        while running or (waiting and failures < _MOST_FAILURES):
            # One at a time until the first reply, so that a wrong address gets few rows.
            at_once = _AT_ONCE if replies else 1
            while waiting and failures < _MOST_FAILURES and running < at_once:
                # A daemon, so that Ctrl-C does not wait for its reply.
                Thread(target=send, args=[waiting.popleft()], daemon=True).start()
                running += 1
            row, outcome = finished.get()
            running -= 1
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
    """How much a failure counts towards giving up.

    A server that has answered other rows may refuse any number. One that never has gets two tries.
    """
    if isinstance(failure, Refused):
        return 0 if has_replied else 1
    return 1 if has_replied else _MOST_FAILURES // 2


def _tell_of_tokens(replies: list[Reply]) -> None:
    if not replies:
        return
    sent = sum(reply.tokens_in for reply in replies)
    received = sum(reply.tokens_out for reply in replies)
    counts = f"{sent:,} in and {received:,} out" if sent or received else "not reported"
    log.info(f"Tokens   {counts}, for {len(replies):,} replies")
