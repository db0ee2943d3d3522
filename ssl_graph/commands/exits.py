"""How a command ends: a short message and an exit code that says why."""

import os
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ssl_graph.errors import InputError, Interrupted, RunError
from ssl_graph.runs.code import is_installed
from ssl_graph.training.signals import handled_by, interrupt

_EXPECTED_ERRORS = (InputError, RunError, OSError)
# The user's HYDRA_FULL_ERROR, while `train` has set that variable for its own purpose.
FULL_ERROR = "SSL_GRAPH_FULL_ERROR"


@contextmanager
def exit_codes() -> Iterator[None]:
    """2 for bad input, 1 for a failed run, and 128 plus its number for a signal."""
    try:
        with handled_by(interrupt):
            yield
    except _EXPECTED_ERRORS as error:
        print(f"Error: {explained(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except Interrupted as interruption:
        sys.exit(interruption.exit_code)


def explained(error: Exception) -> str:
    """The error's message. Its traceback is printed first, wherever the message is not enough."""
    is_expected = isinstance(error, _EXPECTED_ERRORS)
    asked = os.environ.get(FULL_ERROR, os.environ.get("HYDRA_FULL_ERROR")) == "1"
    if asked or not is_expected or _passed_through_users_code(error):
        traceback.print_exception(error)
    return str(error) if is_expected else repr(error)


def _passed_through_users_code(error: BaseException | None) -> bool:
    if error is None:
        return False
    for frame, _ in traceback.walk_tb(error.__traceback__):
        file = Path(frame.f_code.co_filename)
        is_ours = file.is_relative_to(Path(__file__).parents[1])
        if file.is_file() and not is_ours and not is_installed(file):
            return True
    return isinstance(error, SyntaxError) or _passed_through_users_code(error.__cause__)


def end_with_the_parent() -> None:
    """For a process whose standard input is a pipe from its parent, which closes when that dies."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
