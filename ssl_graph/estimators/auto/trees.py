"""Growing one decision tree, and sending rows down many, compiled.

A split makes Σ_sides Σ_classes n² / n_side as large as it can, which is Gini's criterion. Moving a
row across updates it in constant time, whatever the number of classes. scikit-learn's trees take
time for each class, and up to a millisecond each to start. With them, a round with 300 classes
took twice as long, and a small round a third longer.
"""

import numpy as np

from ssl_graph.estimators.linear.compiling import compiled


@compiled()
def grown(
    columns: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    tried: int,
    at_random: bool,
    seed: int,
) -> tuple[np.ndarray, ...]:
    """Return each node's feature, threshold and left child, each row's leaf, each column's gain.

    A split tries so many `columns`, each at its best threshold or at one drawn `at_random`.
    The tree takes these `rows`, and reorders them so that those of each node lie together.
    """
    np.random.seed(seed)
    size = 2 * len(rows)
    features, thresholds, left_children = np.full(size, -1), np.zeros(size), np.full(size, -1)
    starts, ends = np.full(size, 0), np.full(size, len(rows))  # Of each node, within `rows`.
    leaves, gains = np.full(len(labels), 0), np.zeros(len(columns))
    # These serve every node in turn, which spares each node its allocations.
    order, values = np.arange(len(columns)), np.zeros(len(rows), np.float32)
    in_node, on_left = np.zeros(labels.max() + 1), np.zeros(labels.max() + 1)  # Of each class.
    node, count = 0, 1
    while node < count:
        here = rows[starts[node] : ends[node]]
        total, squares = 0.0, 0.0
        for row in here:
            squares += weights[row] * (2 * in_node[labels[row]] + weights[row])
            in_node[labels[row]] += weights[row]
            total += weights[row]
        is_pure = squares >= total**2

        best = 0.0
        for turn in range(len(order)):
            if is_pure or (turn >= tried and best > 0):
                break
            other = np.random.randint(turn, len(order))
            order[turn], order[other] = order[other], order[turn]
            column, low, high = columns[order[turn]], np.inf, -np.inf
            for i, row in enumerate(here):
                values[i] = column[row]
                low, high = min(low, column[row]), max(high, column[row])
            if high <= low + 1e-7:
                continue
            node_rows = values[: len(here)], here, labels, weights
            if at_random:
                threshold = low + np.random.random() * (high - low)
                score = _score_at(threshold, node_rows, in_node, on_left, total, squares)
            else:
                score, threshold = _best_split(node_rows, in_node, on_left, total, squares)
            if score > best:
                best, features[node], thresholds[node] = score, order[turn], threshold

        middle = 0
        for i, row in enumerate(here):
            in_node[labels[row]] = 0
            leaves[row] = node
            if best > 0 and columns[features[node], row] <= thresholds[node]:
                here[i], here[middle] = here[middle], row
                middle += 1
        if best > 0:
            gains[features[node]] += best - squares / total
            left_children[node] = count
            starts[count], ends[count] = starts[node], starts[node] + middle
            starts[count + 1], ends[count + 1] = ends[count], ends[node]
            count += 2
        node += 1
    return features[:count], thresholds[:count], left_children[:count], leaves, gains


@compiled()
def _score_at(
    threshold: float,
    node_rows: tuple,
    in_node: np.ndarray,
    on_left: np.ndarray,
    total: float,
    right_squares: float,
) -> float:
    """Return the score of one split. All rows start on the right, and some move to the left."""
    values, rows, labels, weights = node_rows
    left_size, left_squares = 0.0, 0.0
    for i, row in enumerate(rows):
        if values[i] <= threshold:
            label, weight = labels[row], weights[row]
            left_squares += weight * (2 * on_left[label] + weight)
            right_squares -= weight * (2 * (in_node[label] - on_left[label]) - weight)
            on_left[label] += weight
            left_size += weight
    for row in rows:
        on_left[labels[row]] = 0
    if left_size >= total:
        return 0.0
    return left_squares / left_size + right_squares / (total - left_size)


@compiled()
def _best_split(
    node_rows: tuple, in_node: np.ndarray, on_left: np.ndarray, total: float, right_squares: float
) -> tuple[float, float]:
    """Return the best score and its threshold. The rows move to the left in order of value."""
    values, rows, labels, weights = node_rows
    order = np.argsort(values)
    best, threshold, left_size, left_squares = 0.0, np.nan, 0.0, 0.0
    for place in range(len(rows) - 1):
        i, following = order[place], order[place + 1]
        label, weight = labels[rows[i]], weights[rows[i]]
        left_squares += weight * (2 * on_left[label] + weight)
        right_squares -= weight * (2 * (in_node[label] - on_left[label]) - weight)
        on_left[label] += weight
        left_size += weight
        if values[following] > values[i]:
            score = left_squares / left_size + right_squares / (total - left_size)
            if score > best:
                best, threshold = score, (np.float64(values[i]) + values[following]) / 2
    for row in rows:
        on_left[labels[row]] = 0
    return best, threshold


@compiled()
def summed_leaves(
    x: np.ndarray,
    roots: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    starts: np.ndarray,
    classes: np.ndarray,
    shares: np.ndarray,
) -> np.ndarray:
    """Add up the leaves that each row reaches. A node has the entries from its `starts` on."""
    sums = np.zeros((len(x), classes.max() + 1), np.float32)
    for block in range(0, len(x), 256):  # So that a tree and the rows stay in the cache.
        for root in roots:
            for row in range(block, min(block + 256, len(x))):
                node = root
                while features[node] >= 0:
                    node = children[node, int(x[row, features[node]] > thresholds[node])]
                for entry in range(starts[node], starts[node + 1]):
                    sums[row, classes[entry]] += shares[entry]
    return sums
