"""Starting and watching the processes of a DDP run on one machine.

Lightning would start them by running the command again, which under `-m` repeats the whole sweep.
Ours read the run's stored config instead, and never pass through Hydra.
"""

import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import torch

from ssl_graph.data.split import Split
from ssl_graph.errors import Interrupted, RunError
from ssl_graph.training.signals import StopRequest, sigterm_is_ours

_GRACE_SECONDS = 10


def run_workers(folder: Path, name: str, count: int, split: Split | None) -> None:
    """Without a `split`, each worker loads the one that the settings name."""
    # SLURM sends SIGTERM to the workers too, so they must ignore it where we leave it alone.
    first = None if sigterm_is_ours() else partial(signal.signal, signal.SIGTERM, signal.SIG_IGN)
    with tempfile.TemporaryDirectory() as scratch, StopRequest().listening() as stop:
        # The first rank to fail leaves its reason here.
        reason = Path(scratch, "reason")
        command = [sys.executable, "-P", "-m", "ssl_graph.commands.worker"]
        command += [str(folder), name, str(reason)]
        if split:
            Path(scratch, "split").write_bytes(pickle.dumps(split))
            command.append(str(Path(scratch, "split")))
        workers = [
            # The pipe closes when we die, and tells the worker to go too. In a session of its
            # own, a worker gets a Ctrl-C once: from us.
            subprocess.Popen(
                command, env=env, stdin=subprocess.PIPE, start_new_session=True, preexec_fn=first
            )
            for env in _environments(count)
        ]
        try:
            codes = _watch(workers, stop)
        finally:
            for worker in workers:
                worker.kill()
                worker.communicate()
        signalled = [code - 128 for code in codes.values() if code in (130, 143)]
        if stop.signal_number or signalled:
            raise Interrupted(stop.signal_number or signalled[0])
        for rank, code in codes.items():
            if code and code < 0:
                raise RunError(f"rank {rank} was killed by signal {-code}")
        if any(codes.values()):
            raise RunError(reason.read_text() if reason.exists() else f"ranks exited with {codes}")


def _watch(workers: list[subprocess.Popen], stop: StopRequest) -> dict[int, int]:
    """Wait until all have ended, or one has failed and the rest had time to notice."""
    deadline, forwarded = float("inf"), False
    while True:
        codes = [worker.poll() for worker in workers]
        if None not in codes or time.monotonic() > deadline:
            return {rank: code or 0 for rank, code in enumerate(codes)}
        if any(codes):
            deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
        if stop.signal_number and not forwarded:
            forwarded = True
            for worker in workers:
                worker.send_signal(stop.signal_number)
        time.sleep(0.05)


def _environments(count: int) -> list[dict[str, str]]:
    """The variables that torchrun would set."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    defaults = {
        "OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // count)),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    shared = {
        "PYTHONPATH": os.pathsep.join(path or "." for path in sys.path),
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "WORLD_SIZE": str(count),
        "LOCAL_WORLD_SIZE": str(count),
        "GROUP_RANK": "0",
    }
    base = defaults | dict(os.environ) | shared
    return [base | {"RANK": str(rank), "LOCAL_RANK": str(rank)} for rank in range(count)]
