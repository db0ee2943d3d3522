"""What the processes of a DDP run say to each other. With one process, each is a no-op."""

import torch
from torch import Tensor, nn
from torch import distributed as dist


def is_distributed() -> bool:
    return dist.is_available() and dist.is_initialized()


def mean_over_ranks(values: Tensor) -> Tensor:
    """Every rank must call this, at the same point. No gradient passes."""
    if not is_distributed():
        return values.detach()
    total = values.detach().clone()
    dist.all_reduce(total)
    return total / dist.get_world_size()


@torch.no_grad()
def copy_from_first_rank(module: nn.Module) -> None:
    if is_distributed():
        for tensor in module.state_dict().values():
            shared = tensor.contiguous()
            dist.broadcast(shared, src=0)
            tensor.copy_(shared)
