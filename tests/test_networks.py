import pytest
import torch
from support import choices, module, result, run
from torch import nn

from ssl_graph.networks.cnn13 import CNN13
from ssl_graph.networks.layers import MeanOnlyBatchNorm, WeightNormalized, initialize_gains
from ssl_graph.networks.small_cnn import SmallCNN
from ssl_graph.networks.statistics import measure_statistics, stop_tracking_statistics
from ssl_graph.networks.wide_resnet import WideResNet


def outputs_of(network, kind):
    seen = []
    for layer in network.modules():
        if isinstance(layer, kind):
            layer.register_forward_hook(lambda _, __, output: seen.append(output.detach().clone()))
    return seen


@pytest.mark.parametrize("last", [3, 1])
def test_cnn13_has_the_papers_layers(last):
    network = CNN13((3, 32, 32), 10, last_kernel=last)
    layers = [layer for layer in network.modules() if isinstance(layer, WeightNormalized)]
    assert [tuple(layer.weight.shape) for layer in layers] == [
        (128, 3, 3, 3), (128, 128, 3, 3), (128, 128, 3, 3),
        (256, 128, 3, 3), (256, 256, 3, 3), (256, 256, 3, 3),
        (512, 256, 3, 3), (256, 512, last, last), (128, 256, last, last),
        (10, 128),
    ]  # fmt: skip
    hidden = ["NormalizedConv", "MeanOnlyBatchNorm", "LeakyReLU"] * 3
    expected = [*[*hidden, "MaxPool2d", "Dropout"] * 2, *hidden, "GlobalAveragePool"]
    assert [type(layer).__name__ for layer in network.body] == expected
    assert {layer.p for layer in network.body if isinstance(layer, nn.Dropout)} == {0.5}
    assert {m.negative_slope for m in network.body if isinstance(m, nn.LeakyReLU)} == {0.1}
    maps = outputs_of(network, MeanOnlyBatchNorm)
    assert network(torch.randn(2, 3, 32, 32)).features.shape == (2, 128)
    assert [part.shape[-1] for part in maps] == [32] * 3 + [16] * 3 + [6] * 3


def test_gains_give_unit_variance_on_the_first_batch():
    network, x = CNN13((1, 12, 12), 10, dropout=0), 5 * torch.randn(8, 1, 12, 12)
    initialize_gains(network, lambda: x)
    maps = outputs_of(network, MeanOnlyBatchNorm)
    network(x)
    for part in maps:
        variance, mean = torch.var_mean(part, dim=(0, 2, 3), correction=0)
        assert (variance - 1).abs().max() < 1e-2 and mean.abs().max() < 1e-2


@pytest.mark.parametrize(
    "size", [(8, 8), (9, 31), (16, 16), (17, 17), (28, 28), (33, 33), (130, 97)]
)
def test_small_cnn_takes_any_size(size):
    features, logits = SmallCNN((3, *size), 7)(torch.randn(1, 3, *size))
    assert features.shape == (1, 128) and logits.shape == (1, 7)


def test_wide_resnet_28_2_has_its_known_size():
    count = sum(weight.numel() for weight in WideResNet((3, 32, 32), 10).parameters())
    assert count == pytest.approx(1.47e6, rel=0.005)


@pytest.mark.parametrize(
    "model", sorted(set(choices("model")) - {"cnn13", "pooled_cnn", "pretrained"})
)
@pytest.mark.slow
def test_every_model_trains(tmp_path, model):
    """The others train in test_paper.py and test_finetune.py."""
    assert result(run(tmp_path, f"model={model}"))["steps"] == 6


def test_the_average_shares_nothing_with_the_student():
    objective = module().objective
    mine = {tensor.data_ptr() for tensor in objective.student.state_dict().values()}
    assert not mine & {tensor.data_ptr() for tensor in objective.averaged.state_dict().values()}


@pytest.mark.parametrize("kind", [nn.BatchNorm2d, MeanOnlyBatchNorm])
def test_statistics_are_measured_on_request_and_never_in_training(kind):
    network, x = nn.Sequential(nn.Dropout(0.5), kind(2)), 3 + torch.randn(12, 2, 4, 4)
    stop_tracking_statistics(network)
    network(x)
    assert not network[1].running_mean.any()
    measure_statistics(network, x.split(4))
    network(100 * x)
    assert network.training
    assert torch.allclose(network[1].running_mean, x.mean((0, 2, 3)))
