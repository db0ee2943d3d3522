"""How a command ends: a short message and an exit code that says why."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ssl_graph.errors import InputError, Interrupted, RunError

EXPECTED_ERRORS = (InputError, RunError, OSError)


def _interrupt(number: int, _: object) -> None:
    raise Interrupted(number)


@contextmanager
def exit_codes() -> Iterator[None]:
    """2 for bad input, 1 for a failed run, 130 for Ctrl-C and 143 for SIGTERM."""
    previous = {each: signal.signal(each, _interrupt) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except EXPECTED_ERRORS as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except Interrupted as interruption:
        sys.exit(interruption.exit_code)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
