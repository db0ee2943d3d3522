"""A value for each row of the training set, which checkpoints hold and all ranks agree on."""

import torch
from torch import Tensor, nn

from ssl_graph.ranks import gather_over_ranks


class RowState(nn.Module):
    values: Tensor

    def __init__(self, initial: Tensor) -> None:
        """`initial` has the shape (num_rows, …)."""
        super().__init__()
        self.register_buffer("values", initial.clone())

    def __getitem__(self, rows: Tensor) -> Tensor:
        return self.values[rows]

    def update(self, rows: Tensor, values: Tensor, where: Tensor | None = None) -> None:
        """Write every rank's values, or those `where` allows. Of a repeated row, the last counts.

        Every rank must call this, with as many rows.
        """
        where = torch.ones_like(rows) if where is None else where.long()
        rows, values, where = map(gather_over_ranks, (rows, values.to(self.values.dtype), where))
        # All copies of a row write the same value, since torch writes them in no fixed order.
        position = where * torch.arange(1, len(rows) + 1, device=rows.device)
        last = ((rows[:, None] == rows) * position).amax(1)
        written = (last > 0).view(-1, *[1] * (values.ndim - 1))
        self.values[rows] = torch.where(written, values[last - 1], self.values[rows])
