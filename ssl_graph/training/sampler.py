"""Batches and noise as functions of (seed, step, rank): there is no random state to restore."""

import numpy as np
import torch

LABELED, UNLABELED, NOISE, STATISTICS, HOOK = range(5)


class RowStream:
    """An endless chain of shuffles of `rows`, which the ranks read in turns, `size` at a time."""

    def __init__(self, rows: np.ndarray, size: int, seed: int, stream: int) -> None:
        self.rows, self.size, self.seed, self.stream = rows, size, seed, stream
        self._cycle = -1
        self._shuffled = rows

    def draw(self, step: int, rank: int = 0, ranks: int = 1) -> np.ndarray:
        start = (step * ranks + rank) * self.size
        parts, end = [], start + self.size
        while start < end:
            cycle, offset = divmod(start, len(self.rows))
            parts.append(self._shuffle(cycle)[offset : offset + end - start])
            start += len(parts[-1])
        return np.concatenate(parts)

    def _shuffle(self, cycle: int) -> np.ndarray:
        if cycle != self._cycle:
            generator = np.random.default_rng([self.seed, self.stream, cycle])
            self._cycle, self._shuffled = cycle, generator.permutation(self.rows)
        return self._shuffled


def seed_noise(seed: int, step: int, rank: int, device: torch.device, stream: int = NOISE) -> None:
    """Seed the views, dropout and mixing of one step."""
    value = int(np.random.SeedSequence([seed, stream, step, rank]).generate_state(1, np.uint64)[0])
    # `torch.manual_seed` visits every kind of device, which is slow for each step.
    torch.default_generator.manual_seed(value)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(value)
