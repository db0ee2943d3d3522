"""SIGTERM and Ctrl-C as a request to stop, to be honoured at the next safe point."""

import signal
import threading
from typing import Any

from ssl_graph.errors import Interrupted


class StopRequest:
    """While entered, a signal only sets `signal_number`. A second Ctrl-C stops at once."""

    def __init__(self) -> None:
        self.signal_number = 0
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> "StopRequest":
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._previous[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _note(self, number: int, _: object) -> None:
        if number == self.signal_number == signal.SIGINT:
            raise Interrupted(number)
        self.signal_number = number
