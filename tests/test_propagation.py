import signal

import numpy as np
import pytest
import torch
from support import (
    command,
    interrupt_at,
    metrics,
    module,
    network_methods,
    quick_for,
    run,
    same,
    tiny,
    weights,
    with_training_rows,
)
from torch.nn import functional as F

from ssl_graph import PoissonClassifier
from ssl_graph.data.stores import InMemory
from ssl_graph.errors import Interrupted
from ssl_graph.graphs.autoencoder import AutoencoderGraph
from ssl_graph.graphs.builder import Evidence
from ssl_graph.models.checkpoint import load_checkpoint
from ssl_graph.training.objective import LossWeights

SPREAD = ("propagation=pca", "propagation.every=2")


def propagated(folder):
    return load_checkpoint(folder / "last.ckpt")["state_dict"]["method.classes.values"]


@pytest.mark.parametrize("method", quick_for(["supervised"], network_methods()))
def test_propagated_labels_teach_every_method(tmp_path, method):
    chosen = (f"method={method}", "graph=none", "propagation=gradients")
    taught = run(tmp_path / "taught", *chosen)
    untaught = run(tmp_path / "untaught", *chosen, "propagation.weight=0")
    assert not same(weights(taught), weights(untaught))
    assert np.mean([float(row["accuracy/propagation"]) for row in metrics(taught)]) > 80


def test_the_loss_is_smoothed_cross_entropy_on_the_unlabeled_rows():
    built = module(*SPREAD, "graph=none", "propagation.weight=3")
    batch, targets, seen = built.data.batch(0), torch.arange(10), []
    batch = batch._replace(rows=torch.arange(16))
    built.objective.method.classes.values[6:16] = targets
    built.objective.method.register_forward_hook(lambda *call: seen.append(call[-1]))
    losses = built.objective(
        batch.x, batch.labels, LossWeights(0, 0, 0), batch.rows, torch.rand(())
    )
    log_p = seen[0].nodes.student.logits[6:].log_softmax(1)
    expected = -((0.9 * F.one_hot(targets) + 0.01) * log_p).sum(1).mean()
    assert torch.isclose(losses.total, losses.metrics["loss/supervised"] + 3 * expected)


def test_later_propagations_see_the_network_and_assume_no_shares(tmp_path, monkeypatch):
    calls, fit = [], PoissonClassifier.fit

    def watched(self, features, labels):
        calls.append((features, self.class_shares))
        return fit(self, features, labels)

    monkeypatch.setattr(PoissonClassifier, "fit", watched)
    run(tmp_path, *SPREAD, "propagation.class_shares=equal", "graph=none")
    (first, shares), (second, no_shares), (third, _) = calls
    assert (shares, no_shares) == ("equal", None)
    assert np.allclose(second[:, 128:], 0.5 * first)
    assert np.allclose(np.linalg.norm(second[:, :128], axis=1), 1)
    assert not np.allclose(second[:, :128], third[:, :128])


def test_hidden_and_validation_labels_do_not_spread(tmp_path, monkeypatch):
    def shuffle(x, y, hidden):
        y[hidden] = np.random.default_rng(0).permutation(y[hidden])

    true = run(tmp_path / "true", *SPREAD)
    with_training_rows(monkeypatch, shuffle)
    shuffled = run(tmp_path / "shuffled", *SPREAD)
    assert same(weights(true), weights(shuffled))
    assert torch.equal(propagated(true), propagated(shuffled))


@pytest.mark.parametrize("step", [3, 4], ids=["between propagations", "just before one"])
@pytest.mark.slow
def test_a_resumed_run_equals_an_uninterrupted_one(tmp_path, monkeypatch, step):
    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        interrupt_at(patch, step, signal.SIGTERM)
        run(tmp_path / "resumed", *SPREAD)
    resumed, whole = run(tmp_path / "resumed", *SPREAD), run(tmp_path / "whole", *SPREAD)
    assert same(weights(resumed), weights(whole)) and metrics(resumed) == metrics(whole)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["propagation.class_shares=[1,2]"], "2 shares for 10 classes"),
        (["propagation.every=0"], "propagation.every=0"),
        (["propagation.features.components=0"], "propagation.features.components=0"),
        (["method=poisson"], "Set propagation=none"),
    ],
)
def test_bad_settings_are_named(tmp_path, capsys, overrides, message):
    assert command(*tiny("propagation=pca", *overrides), f"hydra.run.dir={tmp_path}") == 2
    assert message in capsys.readouterr().err


def test_a_baseline_with_propagation_is_not_passed_off_as_labels_only(tmp_path, capsys):
    assert command(*tiny("method=supervised", "propagation=pca"), f"hydra.run.dir={tmp_path}") == 0
    assert "add propagation=none" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("graph", ["autoencoder", "teacher"])
def test_a_builder_with_propagated_labels_knows_more_than_the_teacher(tmp_path, graph):
    def accuracies(weight):
        short = "trainer.max_epochs=1", "steps_per_epoch=30", "trainer.log_every_n_steps=10"
        folder = run(
            tmp_path / str(weight), f"graph={graph}", f"graph.propagated_weight={weight}", *short
        )
        return float(metrics(folder)[-1]["accuracy/graph"])

    assert accuracies(2) > 80 > 60 > accuracies(0)


@pytest.mark.slow
def test_a_builders_labels_are_spread_again_and_resume_exactly(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        interrupt_at(patch, 3, signal.SIGTERM)
        run(tmp_path / "resumed", "graph.propagate_every=2")
    resumed, whole = (run(tmp_path / name, "graph.propagate_every=2") for name in ("resumed", "b"))
    assert same(weights(resumed), weights(whole))
    spread = "graph.probabilities"
    assert not same(weights(whole, spread), weights(run(tmp_path / "once"), spread))


def test_only_images_get_propagated_labels_unless_asked():
    def has_them(shape, weight="auto"):
        store = InMemory(np.zeros(shape, np.float32))
        return AutoencoderGraph(4, 2, propagated_weight=weight, store=store).spreader is not None

    assert has_them((9, 1, 8, 8)) and has_them((9, 5), 1) and not has_them((9, 5))


def test_the_default_graph_still_takes_evidence_alone():
    features = torch.randn(5, 128)
    evidence = Evidence(features, features, features[:, :10], torch.arange(2), torch.ones(()))
    assert module().objective.graph(evidence).classes.shape == (5,)
