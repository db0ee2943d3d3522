"""Which devices a run uses, and which of its processes this one is."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch

from ssl_graph.errors import InputError
from ssl_graph.runs.launcher import Rank, launched_rank
from ssl_graph.settings import TrainerSettings


@dataclass(frozen=True)
class Placement:
    accelerator: Literal["cpu", "cuda", "mps"]
    devices: int | list[int]  # on each node
    nodes: int
    ddp: bool
    bf16: bool
    rank: Rank | None  # None unless a launcher started this process as one of several

    @property
    def per_node(self) -> int:
        return self.devices if isinstance(self.devices, int) else len(self.devices)

    @property
    def processes(self) -> int:
        return self.per_node * self.nodes

    @property
    def device_name(self) -> str:
        if self.accelerator != "cuda":
            return self.accelerator
        return torch.cuda.get_device_name(0 if isinstance(self.devices, int) else self.devices[0])

    def __str__(self) -> str:
        device = f"{self.device_name}, {'bf16-mixed' if self.bf16 else 'float32'}"
        return f"{self.processes} × {device}, DDP" if self.ddp else device

    def require_processes(self, trained_by: int, run: Path) -> None:
        if trained_by != self.processes:
            raise InputError(
                f"{run} was trained by {trained_by} process(es), not {self.processes}: another "
                "total batch makes another run. Set trainer.devices, or choose another folder."
            )


def place(settings: TrainerSettings) -> Placement:
    accelerator = _accelerator(settings.accelerator)
    rank = launched_rank(settings)
    available = torch.cuda.device_count() if accelerator == "cuda" else 1
    devices = settings.devices
    if not isinstance(devices, list | int) or devices == -1:
        devices = rank.per_node if rank else available
    wanted = list(range(devices)) if isinstance(devices, int) else devices
    if accelerator == "cpu":
        if isinstance(devices, list):
            raise InputError(f"trainer.devices={devices}: on the CPU, give a number of processes")
    elif len(set(wanted) & set(range(available))) < len(wanted):
        raise InputError(f"trainer.devices={devices}, but this machine has {available} GPU(s)")

    if rank and (len(wanted) != rank.per_node or settings.num_nodes not in (1, rank.nodes)):
        raise InputError(
            f"trainer.devices={devices} and trainer.num_nodes={settings.num_nodes}, but "
            f"{rank.launcher} started {rank.per_node} process(es) on each of {rank.nodes} node(s)"
        )
    if not rank and settings.num_nodes > 1:
        raise InputError("trainer.num_nodes above 1 needs torchrun or srun to start the processes")
    ddp = settings.strategy != "auto" or len(wanted) > 1 or rank is not None
    if ddp and accelerator == "mps":
        raise InputError("DDP does not run on Apple GPUs: set trainer.accelerator=cpu")
    has_bf16 = accelerator == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    bf16 = has_bf16 if settings.precision == "auto" else "bf16" in str(settings.precision)
    return Placement(accelerator, devices, rank.nodes if rank else 1, ddp, bf16, rank)


def _accelerator(wanted: str) -> Literal["cpu", "cuda", "mps"]:
    if wanted in ("auto", "gpu", "cuda") and torch.cuda.is_available():
        return "cuda"
    # Only on request: some of the operations that we use are untested there.
    if wanted in ("gpu", "mps") and torch.backends.mps.is_available():
        return "mps"
    if wanted in ("auto", "cpu"):
        return "cpu"
    raise InputError(f"trainer.accelerator={wanted}, but torch finds no such device")
