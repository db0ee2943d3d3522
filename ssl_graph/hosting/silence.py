"""Closing connections that say nothing, which would otherwise stay for ever."""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

_SECONDS = 10.0


class ImpatientProtocol(H11Protocol):
    """Closes a silent connection. uvicorn's own limit starts only after the first response."""

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_timer()

    def data_received(self, data: bytes) -> None:
        self._restart_timer()
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        super().connection_lost(exc)

    def _restart_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(_SECONDS, self._close_if_unfinished)

    def _close_if_unfinished(self) -> None:
        """A client that has sent its whole request may wait as long as the answer takes."""
        if self.conn.their_state in (h11.IDLE, h11.SEND_BODY):
            self.transport.close()
        else:
            self._restart_timer()
