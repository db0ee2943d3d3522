"""The transforms of a model on fixed features, as ONNX nodes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ssl_graph.estimators.auto.forest import Forest
from ssl_graph.estimators.poisson.vote import NeighborVote
from ssl_graph.features import transforms as kinds
from ssl_graph.features.onnx_graph import FLOAT, ML, Graph
from ssl_graph.features.transforms import Transform, within


def have_nodes(steps: Sequence[Transform]) -> bool:
    return all(type(step) in NODES for step in within(steps))


def through(g: Graph, steps: Sequence[Transform], x: str) -> str:
    for step in steps:
        x = NODES[type(step)](g, step, x)
    return x


def _linear(g: Graph, step: Any, x: str) -> str:
    return g.Add(g.MatMul(x, step.weights.T), step.bias)


def _shares(g: Graph, x: str) -> str:
    return g.Div(x, g.ReduceSum(x, [1]))


def _squared_distances(g: Graph, x: str, rows: str) -> str:
    lengths = g.ReduceSumSquare(rows, [1], keepdims=0)
    return g.Add(g.Gemm(x, rows, lengths, alpha=-2.0, transB=1), g.ReduceSumSquare(x, [1]))


def _rbf(g: Graph, step: kinds.Rbf, x: str) -> str:
    return g.Exp(g.Mul(_squared_distances(g, x, g.Identity(step.landmarks)), -float(step.gamma)))


def _span(g: Graph, step: kinds.Span, x: str) -> str:
    own = g.cut(x, step.start, step.start + len(step.mean), axis=1)
    return g.Mul(g.Sub(own, step.mean), step.scale)


def _branches(g: Graph, step: kinds.Branches, x: str) -> str:
    pairs = zip(step.chains, step.weights, strict=True)
    results = [g.Mul(through(g, chain, x), float(weight)) for chain, weight in pairs]
    return g.Sum(*results) if step.added else g.Concat(*results, axis=1)


def _interval(g: Graph, step: kinds.Interval, x: str) -> str:
    ordered = g.Concat(g.cut(x, 0, 1, axis=1), g.ReduceMin(x, [1]), g.ReduceMax(x, [1]), axis=1)
    return g.Clip(ordered, float(step.least), float(step.most))


def _vote(g: Graph, step: NeighborVote, x: str) -> str:
    rows, votes = g.Identity(step.rows), step.votes.astype(np.float32)
    count = min(step.n_neighbors, len(step.rows))
    _, nearest = g.TopK(_squared_distances(g, x, rows), [count], largest=0, outputs=2)
    offsets = g.Sub(g.Gather(rows, nearest), g.Unsqueeze(x, [1]))
    squares = g.ReduceSumSquare(offsets, [2], keepdims=0)
    squares = g.Div(squares, g.Max(g.ReduceMax(squares, [1]), 1e-30))
    # A training row keeps its own result.
    weights = g.Where(g.Less(squares, 1e-8), 1e8, g.Exp(g.Mul(squares, -4.0)))
    sums = g.MatMul(g.Unsqueeze(weights, [1]), g.Gather(votes, nearest))
    found = _shares(g, g.Squeeze(sums, [1]))
    share = float(step.linear_weight)
    if not share:
        return found
    return g.Add(g.Mul(found, 1 - share), g.Mul(g.Softmax(_linear(g, step, x)), share))


def _forest(g: Graph, step: Forest, x: str) -> str:
    nodes, is_leaf = np.arange(len(step.features)), step.features < 0
    leaves, classes = step.leaf_classes
    trees = np.searchsorted(step.roots, nodes, "right") - 1
    first = step.roots[trees]  # ONNX numbers the nodes of each tree from 0.
    left, right = np.where(is_leaf, 0, step.children.T - first)
    is_used = step.leaf_shares != 0
    columns = {
        "nodes_treeids": trees,
        "nodes_nodeids": nodes - first,
        "nodes_featureids": step.features.clip(0),
        "nodes_values": np.where(is_leaf, 0, step.thresholds),
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_truenodeids": left,
        "nodes_falsenodeids": right,
        "target_treeids": trees[leaves][is_used],
        "target_nodeids": (nodes - first)[leaves][is_used],
        "target_ids": classes[is_used],
        "target_weights": step.leaf_shares[is_used] / len(step.roots),
    }
    lists = {name: values.tolist() for name, values in columns.items()}
    return g.TreeEnsembleRegressor(x, domain=ML, n_targets=int(classes.max()) + 1, **lists)


NODES: dict[type, Callable[[Graph, Any, str], str]] = {
    kinds.Flatten: lambda g, step, x: g.Div(g.Flatten(g.Cast(x, to=FLOAT)), float(step.full_scale)),
    kinds.Linear: _linear,
    kinds.Rbf: _rbf,
    kinds.UnitLength: lambda g, _, x: g.unit_length(x),
    kinds.Softmax: lambda g, _, x: g.Softmax(x),
    kinds.Sigmoid: lambda g, _, x: g.Sigmoid(x),
    kinds.Span: _span,
    kinds.Picked: lambda g, step, x: g.Mul(g.Gather(x, step.columns, axis=1), step.scale),
    kinds.Arcsinh: lambda g, step, x: g.Where(step.chosen, g.Asinh(x), x),
    kinds.Rectified: lambda g, _, x: g.Relu(x),
    kinds.Clipped: lambda g, _, x: g.Clip(x, 0.0, 1.0),
    kinds.Shaped: lambda g, step, x: g.Reshape(x, [-1, *step.shape]),
    kinds.Power: lambda g, step, x: _shares(g, g.Pow(g.Max(x, 1e-6), float(step.exponent))),
    kinds.Raised: lambda g, step, x: g.Pow(g.Abs(x), float(step.exponent)),
    kinds.Exp: lambda g, step, x: g.Exp(g.Min(x, float(step.most))),
    kinds.Interval: _interval,
    kinds.Branches: _branches,
    NeighborVote: _vote,
    Forest: _forest,
}
