"""The paper's experiments, pinned to its supplement and its released program."""

import math
from functools import cache

import numpy as np
import pytest
import torch
from support import metrics, module
from torch import nn

from ssl_graph.config.compose import compose_settings
from ssl_graph.data.dataset import Dataset, Rows
from ssl_graph.data.split import split_dataset
from ssl_graph.hooks import Run
from ssl_graph.learners import run as running
from ssl_graph.learners.building import build_module
from ssl_graph.methods.ict import ICT
from ssl_graph.methods.method import Step
from ssl_graph.methods.pi_program import ProgramPi
from ssl_graph.networks.classifier import Output
from ssl_graph.runs.folder import RunFolder, flatten
from ssl_graph.training.schedule import schedule_at

NAMES = ("mnist", "svhn", "cifar10")
TABLE = {
    "dataset.name": NAMES,
    "method.name": ("pi", "mean_teacher", "ict"),
    "dataset.labels_per_class": (10, 100, 400),
    "batch.labeled": ("all", 50, 100),
    "batch.unlabeled": (100, 50, 100),
    "optimizer.lr": (1e-4, 3e-3, 3e-3),
    "steps_per_epoch": (600, 730, 450),
    "graph.with_student": (False, True, True),
    "graph.input_dropout": (0.9, 1, 1),
    "lambda": (0.4, 0.2, 0.2),
    "margin": (1, 0.5, 0.5),
    "loss.graph_rows": ("unlabeled", "all", "unlabeled"),
    "average.ramp_up_decay": (0.999, 0.99, 0.999),
    "augment.normalize": ("per_image", "per_image", "per_channel"),
    "augment.shift": (0, 2, 2),
    "augment.flip": (False, False, True),
}
COMMON = {
    "model.name": "cnn13",
    "model.dropout": 0.5,
    "model.last_kernel": 3,
    "trainer.max_epochs": 300,
    "optimizer.name": "adam",
    "optimizer.weight_decay": 0,
    "graph.lr": 1e-4,
    "graph.propagated_weight": 0,
    "center_logits": False,
    "loss.scale": 100,
    "loss.consistency_weight": 100,
    "loss.pairs": "half",
    "average.decay": 0.999,
    "augment.noise": 0.15,
    **{f"augment.{key}": 0 for key in ("rotate", "scale", "shear")},
}


def random_images(name, labels_per_class):
    """Full-size images, but no more of them than a step needs."""
    y = np.arange(120) % 10
    shape = (1, 28, 28) if "mnist" in name else (3, 32, 32)
    rows = Rows(np.random.default_rng(0).integers(256, size=(120, *shape), dtype=np.uint8), y)
    return split_dataset(Dataset(rows, None, list("0123456789")), labels_per_class, 0, seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("column", range(3), ids=NAMES)
def test_settings(column):
    flat = flatten(compose_settings([f"experiment=paper_{NAMES[column]}"]).as_config())
    expected = COMMON | {key: values[column] for key, values in TABLE.items()}
    assert {key: flat[key] for key in expected} == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_autoencoder_layout(name):
    built = build_module(compose_settings([f"experiment=paper_{name}"]), random_images(name, 10))
    encoder, decoder = built.objective.graph.autoencoder.children()
    widths = [layer.in_features for layer in (*encoder[::2], decoder)] + [decoder.out_features]
    assert widths == ([138, 300, 300, 15, 138] if name == "mnist" else [266, 500, 100, 266])
    assert {layer.negative_slope for layer in encoder[1:-1:2]} == {0.1}
    assert isinstance(encoder[-1], nn.Tanh)
    assert type(decoder) is nn.Linear and decoder.bias is None


@pytest.mark.parametrize("graph", ["teacher", "none"])
def test_an_experiment_runs_with_another_graph(tmp_path, graph):
    short = ["trainer.max_epochs=1", "steps_per_epoch=2", "batch.labeled=4", "batch.unlabeled=4"]
    chosen = ["experiment=paper_svhn", f"graph={graph}", "model=small_cnn", "logger=csv", *short]
    running.train_on(random_images("svhn", 1), compose_settings(chosen), RunFolder(tmp_path))
    losses = {key for key in metrics(tmp_path)[-1] if key.startswith("loss/")}
    assert losses == {"loss/supervised", "loss/consistency", *["loss/graph"] * (graph != "none")}


@cache
def paper_mnist(steps_per_epoch):
    return compose_settings(["experiment=paper_mnist", f"steps_per_epoch={steps_per_epoch}"])


@pytest.mark.parametrize("steps_per_epoch", [600, 1])
@pytest.mark.parametrize(
    ("epoch", "w", "mu", "down"),
    [
        (0, math.exp(-5), math.exp(-5), 1),
        (40, math.exp(-1.25), math.exp(-1.25), 1),
        (80, 1, 1, 1),
        (250, 1, 1, 1),
        (275, math.exp(-3.125), 1, math.exp(-3.125)),
        (300, math.exp(-12.5), 1, math.exp(-12.5)),
    ],
)
def test_ramps(steps_per_epoch, epoch, w, mu, down):
    settings = paper_mnist(steps_per_epoch)
    now = schedule_at(epoch * steps_per_epoch, settings)
    assert now[:6] == pytest.approx((w, mu, 100 * w, 40 * w, 1e-4 * w, 0.5 + 0.4 * down))


def test_mu_ends_where_it_is_told_to():
    assert schedule_at(599, compose_settings(["loss.mu=0.25"])).mu == 0.25


def test_the_average_is_short_at_first_and_follows_the_ramp_up():
    settings = compose_settings(["experiment=paper_svhn"])
    decays = [schedule_at(step, settings).decay for step in (0, 90, 730 * 79, 730 * 81)]
    assert decays == pytest.approx([0.1, 0.91, 0.99, 0.999])


def test_sgd_follows_a_cosine():
    settings = compose_settings(["optimizer=sgd", "trainer.max_epochs=3", "steps_per_epoch=1"])
    assert [schedule_at(step, settings).lr for step in range(3)] == pytest.approx(
        [0.1, 0.075, 0.025]
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_few_steps_at_full_size(tmp_path, monkeypatch, name):
    monkeypatch.setattr(running, "load_split", lambda _: random_images(name, 10))
    short = ["trainer.max_epochs=1", "steps_per_epoch=2", "trainer.log_every_n_steps=1"]
    running.train(compose_settings([f"experiment=paper_{name}", "logger=csv", *short]), tmp_path)
    rows = metrics(tmp_path)
    assert len(rows) == 2
    for term in ("supervised", "consistency", "graph", "autoencoder_labels"):
        assert all(0 < float(row[f"loss/{term}"]) < 10 for row in rows)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mnist", "fashion_mnist", "cifar10"])
def test_a_fast_recipe_keeps_the_autoencoder_and_needs_no_pretrained_model(tmp_path, name):
    short = ["trainer.max_epochs=1", "steps_per_epoch=2", "logger=csv"]
    settings = compose_settings([f"experiment=fast_{name}", *short])
    running.train_on(random_images(name, 1), settings, RunFolder(tmp_path))
    assert settings.features is None and float(metrics(tmp_path)[0]["loss/autoencoder_labels"]) > 0


def test_a_fast_recipe_has_a_labels_only_baseline():
    settings = compose_settings(["experiment=fast_mnist", "method=supervised", "propagation=none"])
    assert settings.graph is None and settings.propagation is None


def test_the_program_differs_from_the_supplement_in_these_keys():
    program = compose_settings(["experiment=program_mnist"])
    ours, paper = flatten(program.as_config()), flatten(paper_mnist(600).as_config())
    assert {
        key: ours[key] for key in ours if ours[key] != paper[key] and "_target_" not in key
    } == {
        "method.name": "pi_program",
        "model.last_kernel": 1,
        "center_logits": True,
        "graph.label_weight": 0.5,
        "ramp.losses_up": 0.1,
    }
    for epoch, weight in ((15, math.exp(-1.25)), (30, 1), (299, 1)):
        now = schedule_at(600 * epoch, program)
        assert (now.consistency_weight, now.graph_weight) == pytest.approx(
            (100 * weight, 40 * weight)
        )
        assert now.lr == schedule_at(600 * epoch, paper_mnist(600)).lr


def test_centered_logits_have_one_mean_in_every_batch():
    student = module("center_logits=true").objective.student
    assert student(torch.randn(9, 1, 8, 8)).logits.mean(0).abs().max() < 1e-6


def recorded_step(x, seen, weak=lambda x: x):
    def network(view):
        seen.append(view)
        return Output(view, view)

    return Step(
        x, torch.tensor([0, 1]), weak, weak, network, network, True, torch.tensor([0, 1, 1, 5])
    )


def test_the_programs_student_learns_from_the_random_rows_that_have_a_label():
    method, x, seen = ProgramPi(num_rows=8, pool_size=8), torch.randn(4, 2), []
    method.before_step(Run(0, 1, None, torch.tensor([0, 1, *[-1] * 6]), None, None, None))
    loss = method(recorded_step(x, seen)).losses["supervised"]
    assert [len(view) for view in seen] == [4, 2]
    assert loss == pytest.approx(-x[2].log_softmax(0)[1] / (2 * 2 / 8))


@pytest.mark.parametrize("same_views", [True, False])
def test_ict_mixes_the_views_that_its_teacher_saw(same_views):
    seen = []
    ICT(2, same_views=same_views)(recorded_step(torch.zeros(4, 2), seen, torch.randn_like))
    assert torch.equal(seen[0], seen[2]) == same_views
