"""The failures that a command reports in a few words instead of a traceback."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


class InputError(ValueError):
    """A setting or a file that cannot be used. The message names it."""


class Unreadable(Exception):
    """One example among many cannot be read. The message says why."""


class RunError(RuntimeError):
    """A run that began and cannot go on."""


class Interrupted(BaseException):
    """A signal asked us to stop. Not an `Exception`, so that it also ends a sweep."""

    def __init__(self, signal_number: int = signal.SIGINT) -> None:
        super().__init__(signal_number)
        self.exit_code = 128 + signal_number


class SavedAndStopped(Interrupted):
    """Every rank has agreed to stop, and the checkpoint is written."""


@contextmanager
def refusing(problem: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn these errors into an `InputError` that states the problem, then their reason."""
    try:
        yield
    except InputError:
        raise
    except errors as error:
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        reason = "there is not enough memory" if isinstance(error, MemoryError) else reason
        raise InputError(f"{problem}: {reason}") from error


def require_extra(extra: str, what: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise InputError(f"{what} needs: pip install 'ssl-graph[{extra}]'")
