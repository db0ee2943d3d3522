import pytest
import torch

from ssl_graph.graphs.builder import Evidence
from ssl_graph.graphs.matrix_completion import MatrixCompletionGraph, soft_impute


def plain_soft_impute(matrix, known, threshold):
    estimate = torch.zeros_like(matrix)
    for _ in range(1000):
        u, s, vh = torch.linalg.svd(torch.where(known, matrix, estimate), full_matrices=False)
        estimate = u * (s - threshold).relu() @ vh
    return estimate


@pytest.mark.parametrize("shape", [(30, 12), (12, 30)])
def test_soft_impute_agrees_with_the_plain_algorithm(shape):
    torch.manual_seed(0)
    matrix, known = torch.randn(shape[0], 2) @ torch.randn(2, shape[1]), torch.rand(shape) > 0.3
    completed = soft_impute(matrix.where(known, 99.0), known, threshold=0.5, iterations=100)
    assert torch.allclose(completed, plain_soft_impute(matrix, known, 0.5), atol=1e-2)
    assert (completed - matrix)[~known].norm() < 0.25 * matrix[~known].norm()


@pytest.mark.parametrize("unit", [0.01, 100])
def test_the_graph_finds_clusters_whatever_the_features_unit(unit):
    torch.manual_seed(0)
    classes = torch.arange(120) % 10
    features = unit * (torch.randn(10, 64)[classes] + 0.7 * torch.randn(120, 64) + 5)
    evidence = Evidence(features, features, torch.zeros(120, 10), classes[:20], torch.ones(()))
    assert torch.equal(MatrixCompletionGraph(10)(evidence).classes, classes)
