import pytest
import torch

from benchmarks.basis_learning import both_ratios, low_rank, projection_ratios, trained


def test_a_projection_ratio_is_the_cosine_to_the_subspace():
    plane, columns = torch.eye(3)[:, :2], torch.tensor([[1.0, 0, 3], [2, 0, 0], [0, 5, 4]])
    assert projection_ratios(columns, plane, rank=2).tolist() == pytest.approx([1, 0, 0.6])


@pytest.mark.parametrize(("decoder", "learns_a_basis"), [("linear", True), ("multi-layer", False)])
@pytest.mark.slow
def test_only_the_linear_decoder_makes_the_codes_a_basis(decoder, learns_a_basis):
    torch.manual_seed(0)
    x = low_rank(200, 30, rank=5)
    autoencoder = trained(x, torch.ones_like(x), 5, decoder, steps=1000, hidden=50)
    smallest = torch.cat(list(both_ratios(x, autoencoder, 5).values())).min()
    assert (smallest >= 0.99) == learns_a_basis
