"""Several processes that embed one collection. They meet only in the cache.

Each starts with its own share, and then helps with what the others have not reached. So none waits,
and one that dies or sees another cache only costs time.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

_HELPING_BLOCK = 64  # How many examples of another's share are taken on at a time.
_WORTH_HELPERS = 256  # For fewer examples, no further process is started.


class Share(NamedTuple):
    """This process's place among those that embed one collection."""

    number: int = 0
    processes: int = 1
    device: int = 0
    accelerator: str = "auto"  # As `trainer.accelerator`.
    helpers: Sequence[int] = ()  # The devices of processes that this one is to start.


SHARE = ContextVar("share", default=Share())  # noqa: B039


@contextmanager
def sharing(share: Share) -> Iterator[None]:
    token = SHARE.set(share)
    try:
        yield
    finally:
        SHARE.reset(token)


def blocks_of(keys: list[bytes]) -> Iterator[list[bytes]]:
    """Yield this process's share of the keys, then the others' in blocks from their far ends."""
    share = SHARE.get()

    def owned_by(number: int) -> list[bytes]:
        return [key for key in keys if int.from_bytes(key[:4]) % share.processes == number]

    yield owned_by(share.number % share.processes)
    for turn in range(1, share.processes):
        backwards = owned_by((share.number + turn) % share.processes)[::-1]
        for start in range(0, len(backwards), _HELPING_BLOCK):
            yield backwards[start : start + _HELPING_BLOCK]


@contextmanager
def helped(encoder: Any, examples: list[Any]) -> Iterator[None]:
    """Within it, a further process on each of the helpers' devices embeds the examples too."""
    share = SHARE.get()
    if not share.helpers or len(examples) < _WORTH_HELPERS:
        yield
        return
    threads = str(max(1, (os.cpu_count() or 1) // share.processes))
    paths = os.pathsep.join(path or "." for path in sys.path)
    environment = {"OMP_NUM_THREADS": threads} | dict(os.environ) | {"PYTHONPATH": paths}
    with TemporaryDirectory() as scratch:
        work = Path(scratch, "work")
        work.write_bytes(pickle.dumps((encoder, examples)))
        helpers = []
        for number, device in enumerate(share.helpers, start=1):
            command = [sys.executable, "-P", "-m", "ssl_graph.commands.embedder", str(work)]
            command += [str(number), str(share.processes), str(device), share.accelerator]
            helpers.append(subprocess.Popen(command, env=environment, stdin=subprocess.PIPE))
        try:
            yield
        finally:
            for helper in helpers:
                helper.kill()
                helper.communicate()
