"""The half of the LightningModule that uses the averaged network: validate, test and predict."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor

from ssl_graph.data.stores import in_chunks
from ssl_graph.errors import InputError
from ssl_graph.models.predictor import Predictor
from ssl_graph.networks.statistics import measure_statistics
from ssl_graph.ranks import copy_from_first_rank, gather_objects, is_distributed
from ssl_graph.settings.trainer import NO_FP16
from ssl_graph.tasks.one_class.scores import scores
from ssl_graph.training.datamodule import SemiSupervisedData
from ssl_graph.training.objective import Objective

_CHUNK = 4096


class Evaluation(LightningModule):
    def __init__(self, objective: Objective, data: SemiSupervisedData) -> None:
        super().__init__()
        self.objective, self.data = objective, data
        self.is_prepared = False  # Whether the average's statistics suit its weights.
        self._seen: list[tuple[Tensor, Tensor]] = []

    @property
    def predictor(self) -> Predictor:
        return Predictor(self.objective.views, self.objective.averaged)

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if (precision := self.trainer.precision) not in ("32-true", "bf16-mixed"):
            reason = NO_FP16 if precision == "16-mixed" else "use 32 or bf16-mixed"
            raise InputError(f"precision={precision}: {reason}")
        self.objective.bf16, self.is_prepared = precision == "bf16-mixed", False
        self.data.place(self.trainer)

    def forward(self, x: Tensor) -> Tensor:
        """Class probabilities for rows as the data set stores them."""
        if not len(x):
            return torch.zeros(0, len(self.data.split.dataset.classes), device=self.device)
        if not is_distributed():  # There one rank alone may be calling.
            self.prepare_average()
        return self.predictor.evaluate(x)[1]

    def load_state_dict(self, *arguments: Any, **keywords: Any) -> Any:
        self.is_prepared = False
        return super().load_state_dict(*arguments, **keywords)

    @torch.no_grad()
    def prepare_average(self) -> None:
        """Make the averaged network ready to predict. Every rank must call this."""
        if self.is_prepared:
            return
        averaged, student = self.objective.averaged, self.objective.student
        for mine, theirs in zip(averaged.buffers(), student.buffers(), strict=True):
            mine.copy_(theirs)
        measure_statistics(averaged, self.clean_batches())
        copy_from_first_rank(self.objective)
        self.is_prepared = True

    def clean_batches(self) -> Iterator[Tensor]:
        batches = self.data.statistics_batches()
        return (self.objective.views.clean(x.to(self.device)) for x in batches)

    def predict_rows(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Features and probabilities of training rows."""
        self.prepare_average()
        chunks = in_chunks(self.data.store, rows.cpu().numpy(), _CHUNK)
        outputs = (self.predictor.evaluate(torch.from_numpy(x)) for x in chunks)
        features, probabilities = zip(*outputs, strict=True)
        return torch.cat(features), torch.cat(probabilities)

    def test_error(self) -> float:
        """Not through `self.log`, where a callback could pick by it. Every rank must call this."""
        self.prepare_average()
        batches = self.data.test_dataloader()
        mine = [(self(x).argmax(1).cpu() != labels).numpy() for x, labels in batches]
        return 100 * float(np.concatenate(gather_objects(np.concatenate(mine))).mean())

    on_validation_start = on_test_start = on_predict_start = prepare_average

    def validation_step(self, batch: Any) -> None:
        x, labels = batch
        self._seen.append((self(x).cpu(), labels.cpu()))

    def test_step(self, batch: Any) -> None:
        self.validation_step(batch)

    def predict_step(self, batch: Any) -> Tensor:
        return self(batch if isinstance(batch, Tensor) else batch[0])

    def on_validation_epoch_end(self) -> None:
        self.log_scores("val_")

    def on_test_epoch_end(self) -> None:
        self.log_scores("test_")

    def log_scores(self, prefix: str) -> None:
        seen, self._seen = [part for rank in gather_objects(self._seen) for part in rank], []
        probabilities, labels = map(torch.cat, zip(*seen, strict=True))
        for key, value in scores(probabilities.float().numpy(), labels.numpy()).items():
            name = prefix + key
            # The ranks agree already, but Lightning warns unless it may reduce.
            self.log(name, value, prog_bar=name == "val_error", sync_dist=True, reduce_fx="max")
