"""One pass of Hu and Yu's online update, for all the learners.

With q the softmax of the classes' scores, each rule is `w_k ← keep_k w_k + gain_k x`:

    labeled row        gain = η (1[k = y] − q_k)     keep = 1, or 1 − gain for the distance score
    unlabeled row      n_k += η' q_k
                       gain = η' q_k / n_k           keep = 1 − gain

A step costs only as much as the row has nonzeros, because the weights are held as
`w_k = factor_k (table_k − shift_k centre)`: `keep` goes into `factor`, and centring into `shift`.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from ssl_graph.data.dataset import UNLABELED
from ssl_graph.estimators.linear.compiling import compiled
from ssl_graph.estimators.linear.lanes import WIDTH, add_scaled, load, prefetch, store, zeros
from ssl_graph.estimators.linear.packing import PackedRows, entries

# A class this far below the best score has q < 3e-9, which float32 weights cannot register.
NEGLIGIBLE_SCORE = -20.0


class Rule(NamedTuple):
    step_size: float
    unlabeled_step_size: float
    temperature: float
    distance_score: bool = False  # −½‖x − w_k‖² in place of w_k·x
    self_training: bool = False  # an unlabeled row takes its predicted class as its label


@compiled(error_model="numpy")
def train_pass(
    weights: np.ndarray,
    counts: np.ndarray,
    rows: PackedRows,
    labels: np.ndarray,
    order: np.ndarray,
    rule: Rule,
) -> None:
    """Visit the rows in `order`, and update `weights` (classes, columns) and `counts` in place."""
    values, columns, starts, centre, dot_centre, squared_norms = rows
    n_classes, n_columns = weights.shape
    n_blocks = -(-n_classes // WIDTH)
    table = _aligned_table(n_blocks, n_columns)
    weight_dot_centre, weight_norms = np.zeros(n_classes), np.zeros(n_classes)
    for k in range(n_classes):
        for j in range(n_columns):
            table[k // WIDTH, j, k % WIDTH] = weights[k, j]
            weight_dot_centre[k] += weights[k, j] * centre[j]
            weight_norms[k] += weights[k, j] ** 2
    factor, shift = np.ones(n_classes), np.zeros(n_classes)
    centre_squared = (centre**2).sum()
    dots, q = np.empty(n_classes), np.empty(n_classes)
    table_dots = np.zeros(n_blocks * WIDTH, np.float32)
    table_gains = np.zeros(n_blocks * WIDTH, np.float32)

    for position, row in enumerate(order):
        # Shuffled rows lie all over the memory, where the processor cannot foresee them.
        if position + 4 < len(order):
            later, soon = order[position + 4], order[position + 2]
            prefetch(starts, later)
            prefetch(labels, later)
            prefetch(dot_centre, later)
            prefetch(squared_norms, later)
            _prefetch_entries(values, columns, starts, soon)
        x, where = entries(values, columns, starts, row)
        label, x_dot_centre, x_norm = labels[row], dot_centre[row], squared_norms[row]
        _multiply(table, x, where, table_dots)
        for k in range(n_classes):
            uncentred = table_dots[k] - shift[k] * (x_dot_centre + centre_squared)
            dots[k] = factor[k] * uncentred - weight_dot_centre[k]
            q[k] = dots[k] - weight_norms[k] / 2 if rule.distance_score else dots[k]
        predicted = _softmax(q, rule.temperature)

        step = rule.unlabeled_step_size if label == UNLABELED else rule.step_size
        if label == UNLABELED and rule.self_training:
            label = predicted
        for k in range(n_classes):
            if label == UNLABELED:
                counts[k] += step * q[k]
                gain = step * q[k] / counts[k]
                keep = 1 - gain
            else:
                gain = step * ((k == label) - q[k])
                keep = 1 - gain if rule.distance_score else 1.0

            weight_norms[k] = keep * (keep * weight_norms[k] + 2 * gain * dots[k])
            weight_norms[k] += gain**2 * x_norm
            weight_dot_centre[k] = keep * weight_dot_centre[k] + gain * x_dot_centre
            factor[k] *= keep
            if not 1e-6 < factor[k] < 1e6:  # before the table leaves float32's range
                for j in range(n_columns):
                    table[k // WIDTH, j, k % WIDTH] *= factor[k]
                shift[k] *= factor[k]
                factor[k] = 1.0
            table_gains[k] = gain / factor[k]
            shift[k] += table_gains[k]
        _add_outer(table, x, where, table_gains)

    for k in range(n_classes):
        for j in range(n_columns):
            weights[k, j] = factor[k] * (table[k // WIDTH, j, k % WIDTH] - shift[k] * centre[j])


@njit(inline="always")
def _aligned_table(n_blocks: int, n_columns: int) -> np.ndarray:
    """Zeros, placed so that the weights of one column and block fill one cache line."""
    size = n_blocks * n_columns * WIDTH
    memory = np.zeros(size + WIDTH, np.float32)
    start = WIDTH - np.int64(memory.ctypes.data) // memory.itemsize % WIDTH
    return memory[start : start + size].reshape((n_blocks, n_columns, WIDTH))


@njit(inline="always")
def _softmax(scores: np.ndarray, temperature: float) -> int:
    """Turn scores into probabilities in place, and return the best class."""
    best = 0
    for k in range(len(scores)):
        best = k if scores[k] > scores[best] else best
    top, total = scores[best], 0.0
    for k in range(len(scores)):
        gap = (scores[k] - top) / temperature
        scores[k] = np.exp(np.float32(gap)) if gap > NEGLIGIBLE_SCORE else 0.0
        total += scores[k]
    for k in range(len(scores)):
        scores[k] *= 1 / total
    return best


@njit(inline="always")
def _multiply(table: np.ndarray, x: np.ndarray, where: np.ndarray, out: np.ndarray) -> None:
    """`out[k] = table_k·x`. Two sums run side by side, since each addition waits for its last."""
    n_columns = table.shape[1]
    for block in range(len(table)):
        first = block * n_columns
        even, odd = zeros(), zeros()
        for pair in range(len(x) // 2):
            even = add_scaled(even, x[2 * pair], load(table, first + where[2 * pair]))
            odd = add_scaled(odd, x[2 * pair + 1], load(table, first + where[2 * pair + 1]))
        if len(x) % 2:
            even = add_scaled(even, x[-1], load(table, first + where[-1]))
        store(out, block, add_scaled(even, 1.0, odd))


@njit(inline="always")
def _add_outer(table: np.ndarray, x: np.ndarray, where: np.ndarray, gains: np.ndarray) -> None:
    """`table_k += gains[k] x`."""
    n_columns = table.shape[1]
    for block in range(len(table)):
        idle = True
        for lane in range(WIDTH):
            idle &= gains[block * WIDTH + lane] == 0
        if not idle:
            block_gains = load(gains, block)
            for slot in range(len(x)):
                index = block * n_columns + where[slot]
                store(table, index, add_scaled(load(table, index), x[slot], block_gains))


@njit(inline="always")
def _prefetch_entries(
    values: np.ndarray, columns: np.ndarray, starts: np.ndarray, row: int
) -> None:
    """Ask for a row's first 16 cache lines. The processor follows a longer row by itself."""
    for slot in range(starts[row], min(starts[row + 1], starts[row] + 16 * WIDTH), WIDTH):
        prefetch(values, slot)
        prefetch(columns, slot if len(columns) == len(values) else 0)
