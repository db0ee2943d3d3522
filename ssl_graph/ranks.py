"""What the processes of a DDP run say to each other. With one process, each is a no-op."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch import distributed as dist


def is_distributed() -> bool:
    return dist.is_available() and dist.is_initialized()


def is_first_rank() -> bool:
    return not is_distributed() or dist.get_rank() == 0


def mean_over_ranks(values: Tensor) -> Tensor:
    """Every rank must call this, at the same point. No gradient passes."""
    if not is_distributed():
        return values.detach()
    total = values.detach().clone()
    dist.all_reduce(total)
    return total / dist.get_world_size()


def gather_over_ranks(values: Tensor) -> Tensor:
    """All ranks' rows, in the ranks' order. Each must bring as many. No gradient passes."""
    if not is_distributed():
        return values.detach()
    parts = [values.new_empty(values.shape) for _ in range(dist.get_world_size())]
    dist.all_gather(parts, values.detach().contiguous())
    return torch.cat(parts)


def gather_objects(mine: Any, group: Any = None) -> list[Any]:
    if not is_distributed():
        return [mine]
    everyone: list[Any] = [None] * dist.get_world_size()
    dist.all_gather_object(everyone, mine, group=group)
    return everyone


def shared_among_ranks(work: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
    """`work(rows)`, of which each rank does one stretch. Every rank must bring the same rows."""
    if not is_distributed() or len(rows) < dist.get_world_size():
        return work(rows)
    mine = np.array_split(rows, dist.get_world_size())[dist.get_rank()]
    return np.concatenate(gather_objects(work(mine)))


@torch.no_grad()
def copy_from_first_rank(module: nn.Module) -> None:
    if is_distributed():
        for tensor in module.state_dict().values():
            shared = tensor.contiguous()
            dist.broadcast(shared, src=0)
            tensor.copy_(shared)
