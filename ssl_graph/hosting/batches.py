"""Requests that arrive while the model is busy go through it together, as one batch."""

import asyncio
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

MOST_WAITING = 10_000  # rows
_MAX_BATCH = 1024  # rows
_ENOUGH_REQUESTS = 32
_PAUSE = 0.002  # seconds


class Overloaded(Exception):
    """Too much is waiting already, so the client should try again later."""


class _Request(NamedTuple):
    rows: list[Any]
    kind: Hashable
    answer: asyncio.Future


class Batches:
    """Calls `predict`, which gives one answer for each row, in a thread and one batch at a time."""

    def __init__(self, predict: Callable[[list[Any]], list[Any]]) -> None:
        self._predict = predict
        self._queue: list[_Request] = []
        self._thread = ThreadPoolExecutor(1)  # Each further one would keep memory of its own.
        self._worker: asyncio.Task | None = None
        self.waiting = 0  # rows

    async def answers(self, rows: list[Any], kind: Hashable) -> list[Any]:
        """Return an answer for each row. Only requests of the same `kind` share a batch."""
        if self.waiting + len(rows) > MOST_WAITING:
            raise Overloaded
        request = _Request(rows, kind, asyncio.Future())
        self._queue.append(request)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        self.waiting += len(rows)
        try:
            return await request.answer
        finally:
            self.waiting -= len(rows)

    async def _work(self) -> None:
        while self._queue:
            # Clients that just got answers may ask again, so wait while the queue still grows.
            seen = 0
            while seen < len(self._queue) < _ENOUGH_REQUESTS:
                seen = len(self._queue)
                await asyncio.sleep(_PAUSE)
            await self._answer(self._take_batch())

    def _take_batch(self) -> list[_Request]:
        """Take the oldest request from the queue, and those of its kind that fit beside it."""
        first, *others = self._queue
        batch, size = [first], len(first.rows)
        self._queue = []
        for request in others:
            if request.kind == first.kind and size + len(request.rows) <= _MAX_BATCH:
                batch.append(request)
                size += len(request.rows)
            else:
                self._queue.append(request)
        return batch

    async def _answer(self, batch: list[_Request]) -> None:
        rows = [row for request in batch for row in request.rows]
        try:
            answers = await asyncio.wrap_future(self._thread.submit(self._predict, rows))
        except Exception as error:
            if len(batch) > 1:  # A bad request must not fail the others, so each is tried alone.
                for request in batch:
                    await self._answer([request])
            elif not batch[0].answer.cancelled():
                batch[0].answer.set_exception(error)
            return
        for request in batch:
            own, answers = answers[: len(request.rows)], answers[len(request.rows) :]
            if not request.answer.cancelled():
                request.answer.set_result(own)
