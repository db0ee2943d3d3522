"""The one LightningDataModule: batches as indices into the training rows."""

from typing import Any, NamedTuple

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.data.split import Split
from ssl_graph.data.stores import in_chunks
from ssl_graph.settings import Settings
from ssl_graph.training import sampler
from ssl_graph.training.sampler import RowStream

_STATISTICS_ROWS = 1024
_CHUNK = 4096


class Batch(NamedTuple):
    x: Tensor  # the labeled rows, then the unlabeled ones
    labels: Tensor  # of the labeled rows
    others: Tensor  # the unlabeled rows' indices in the training set
    hidden: Tensor | None  # the others' true labels, where all are known: for metrics only


class SemiSupervisedData(LightningDataModule):
    """Lightning gets the rest of the run as one pass, so that a resume can start at any step."""

    def __init__(self, split: Split, settings: Settings, labels_only: bool = False) -> None:
        super().__init__()
        self.split, self.settings = split, settings
        size, seed = settings.batch, settings.seed
        labeled_size = len(split.labeled) if size.labeled == "all" else size.labeled
        self.labeled = RowStream(split.labeled, labeled_size, seed, sampler.LABELED)
        self.unlabeled = RowStream(split.pool, size.unlabeled, seed, sampler.UNLABELED)
        self.statistics_rows = split.labeled if labels_only else split.pool
        self.store = split.dataset.train.store
        self.first_step = 0
        self._has_hidden_labels = bool((split.dataset.train.y != UNLABELED).all())
        self.place(torch.device("cpu"), rank=0, ranks=1)

    def setup(self, stage: str) -> None:
        trainer: Any = self.trainer
        self.place(trainer.strategy.root_device, trainer.global_rank, trainer.world_size)

    def place(self, device: torch.device, rank: int, ranks: int) -> None:
        self.device, self.rank, self.ranks = device, rank, ranks
        self.resident = None if device.type == "cpu" else self._moved_to_device()
        self._copy_stream = torch.cuda.Stream(device) if device.type == "cuda" else None

    def batch(self, step: int) -> Batch:
        streams = (self.labeled, self.unlabeled)
        rows = np.concatenate([stream.draw(step, self.rank, self.ranks) for stream in streams])
        labeled, unlabeled = self.labeled.size, self.unlabeled.size
        numbers = np.concatenate([self.split.dataset.train.y[rows], rows[labeled:]])
        sent = self._send(torch.from_numpy(numbers))
        labels, hidden, others = sent.split([labeled, unlabeled, unlabeled])
        return Batch(self.take(rows), labels, others, hidden if self._has_hidden_labels else None)

    def take(self, rows: np.ndarray) -> Tensor:
        if self.resident is None:
            return self._send(torch.from_numpy(self.store.take(rows)))
        return self.resident.index_select(0, self._send(torch.from_numpy(rows)))

    def statistics_batches(self) -> list[Tensor]:
        """The same training rows on every rank, for batch normalisation's statistics."""
        size = min(_STATISTICS_ROWS, len(self.statistics_rows))
        rows = RowStream(self.statistics_rows, size, self.settings.seed, sampler.STATISTICS).draw(0)
        return [self.take(part) for part in np.array_split(rows, -(-size // 256))]

    def validation_shard(self) -> tuple[Tensor, Tensor]:
        """This rank's validation rows and labels. Unpadded, so that each row counts once."""
        rows = self.split.validation[self.rank :: self.ranks].copy()
        return self.take(rows), self._send(torch.from_numpy(self.split.dataset.train.y[rows]))

    def train_dataloader(self) -> DataLoader:
        steps: Any = range(self.first_step, self.settings.total_steps)
        return DataLoader(steps, batch_size=None, collate_fn=self.batch)  # type: ignore[arg-type]

    def _moved_to_device(self) -> Tensor | None:
        """All examples on the device, if they are wanted there and leave room to train."""
        rows, wanted = np.arange(len(self.store)), self.settings.trainer.data_on_device
        first = torch.from_numpy(self.store.take(rows[:1]))
        if wanted == "auto" and self.device.type == "cuda":
            wanted = len(rows) * first.nbytes < torch.cuda.mem_get_info(self.device)[0] / 2
        if not wanted:
            return None
        resident = first.new_empty(self.store.shape, device=self.device)
        chunks = in_chunks(self.store, rows, _CHUNK)
        for part, chunk in zip(resident.split(_CHUNK), chunks, strict=True):
            part.copy_(torch.from_numpy(chunk))
        return resident

    def _send(self, tensor: Tensor) -> Tensor:
        """Copy without waiting. The host runs ahead of the GPU, so this overlaps earlier steps."""
        if self._copy_stream is None:
            return tensor.to(self.device)
        with torch.cuda.stream(self._copy_stream):
            sent = tensor.pin_memory().to(self.device, non_blocking=True)
        compute = torch.cuda.current_stream(self.device)
        compute.wait_stream(self._copy_stream)
        sent.record_stream(compute)
        return sent
