import numpy as np
import pytest
import torch
from support import module

from ssl_graph.data.digits import digits
from ssl_graph.data.split import split_dataset
from ssl_graph.training.sampler import RowStream, seed_noise

DIGITS = digits(None)


def test_the_split_is_seeded_balanced_and_apart_from_validation():
    split = split_dataset(DIGITS, 3, None, seed=1)
    assert np.bincount(DIGITS.train.y[split.labeled]).tolist() == [3] * 10
    assert len(split.validation) == len(DIGITS.train.y) // 10
    assert sorted([*split.pool, *split.validation]) == list(range(len(DIGITS.train.y)))
    assert set(split.labeled) <= set(split.pool)
    assert np.array_equal(split.labeled, split_dataset(DIGITS, 3, None, seed=1).labeled)
    assert not np.array_equal(split.labeled, split_dataset(DIGITS, 3, None, seed=2).labeled)
    assert set(split.labeled) < set(split_dataset(DIGITS, 4, None, seed=1).labeled)


@pytest.mark.parametrize(("rows", "size", "ranks"), [(12, 5, 1), (12, 2, 3), (3, 8, 2)])
def test_ranks_read_one_stream_that_visits_every_row_equally(rows, size, ranks):
    stream = RowStream(np.arange(rows), size, seed=0, stream=0)
    draws = [stream.draw(step, rank, ranks) for step in range(rows) for rank in range(ranks)]
    assert {len(draw) for draw in draws} == {size}
    cycles = np.concatenate(draws).reshape(-1, rows)
    assert (np.sort(cycles) == np.arange(rows)).all()
    assert len(np.unique(cycles, axis=0)) > 1
    assert np.array_equal(stream.draw(1, 0, ranks), draws[ranks])


@pytest.mark.parametrize(("asked", "labeled"), [(7, 7), (80, 80), ("all", 50)])
def test_every_batch_has_the_configured_rows(asked, labeled):
    data = module(f"batch.labeled={asked}", "batch.unlabeled=500").data
    known = {DIGITS.train.x[row].tobytes(): DIGITS.train.y[row] for row in data.split.labeled}
    held_out = {DIGITS.train.x[row].tobytes() for row in data.split.validation}
    batches = list(data.train_dataloader())
    assert len(batches) == 3
    for batch in batches:
        rows = [row.tobytes() for row in batch.x.numpy()]
        assert len(rows) == labeled + 500 and not held_out & set(rows)
        assert [known[row] for row in rows[:labeled]] == batch.labels.tolist()


def test_noise_depends_on_seed_step_and_rank_alone():
    def noise(*key):
        seed_noise(*key, torch.device("cpu"))
        return torch.rand(()).item()

    keys = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0)]
    drawn = [noise(*key) for key in keys]
    assert len(set(drawn)) == 4 and drawn[0] == drawn[-1]
