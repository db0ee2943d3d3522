"""Other people's methods, networks, data, augmentation and optimizers."""

import signal
import sys

import numpy as np
import own_code
import pytest
import torch
from safetensors.torch import save_file
from support import (
    ROOT,
    assert_same_run,
    command,
    fitted,
    interrupt_at,
    metrics,
    module,
    result,
    run,
    same,
    stop_run,
    tiny,
    weights,
    write_example,
)

import ssl_graph
from ssl_graph.commands.cli import main
from ssl_graph.errors import InputError

HEADED = "method._target_=own_code.Headed"
NO_MOVES = ("augment.rotate=0", "augment.scale=0", "augment.shear=0")


def own_model(name):
    return f"model._target_=own_code.{name}", "~model.width", "~model.dropout"


def toy(kind):
    return "dataset._target_=own_code.toy", f"+dataset.kind={kind}", *NO_MOVES


pytestmark = pytest.mark.usefixtures("in_scratch")


@pytest.mark.slow
def test_a_methods_weights_and_further_losses_are_trained(shared_run):
    start = module(HEADED).objective.method.head.weight
    plain, one, zero = (
        weights(shared_run(HEADED, *weight))
        for weight in ([], ["+method.weight=1"], ["+method.weight=0"])
    )
    assert same(plain, one) and not torch.equal(plain["method.head.weight"], start)
    assert torch.equal(zero["method.head.weight"], start)
    assert not torch.equal(zero["student.head.weight"], plain["student.head.weight"])


def test_a_method_knows_its_rows_the_progress_and_no_hidden_label():
    built = module(HEADED)
    fitted(built, max_epochs=2)
    method, split = built.objective.method, built.data.split
    assert method.num_rows == len(split.dataset.train.y)
    for number, ((x, rows, progress), (seen, probabilities)) in enumerate(
        zip(method.steps, method.runs, strict=True)
    ):
        assert np.array_equal(x, split.dataset.train.x[rows])
        assert progress.ndim == 0 and progress.item() == pytest.approx(number / 6)
        assert (seen.step, seen.total_steps, probabilities.shape) == (number, 6, (3, 10))
        assert np.array_equal(np.flatnonzero(seen.labels >= 0), split.labeled)
    assert number == 5


def test_a_loss_cannot_hide_behind_the_graphs_name(tmp_path):
    with pytest.raises(InputError, match="'graph' exists already"):
        run(tmp_path, HEADED, "+method.name_of_loss=graph")


@pytest.mark.slow
def test_the_manuals_method_trains_its_head_and_resumes(tmp_path, monkeypatch):
    line = write_example(ROOT / "docs/reference/extending.md", tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    whole = run(tmp_path / "whole", *line)
    assert_same_run(run(stop_run(tmp_path / "parts", monkeypatch, *line, step=3), *line), whole)
    start, end = module(*line).objective.method.state_dict(), weights(whole, "method.")
    assert len(end) == 3 and not any(torch.equal(start[k], end[f"method.{k}"]) for k in start)
    del sys.modules["ensemble"]


def test_label_takes_a_config_dir(tmp_path):
    (tmp_path / "my conf (1)/method").mkdir(parents=True)
    (tmp_path / "my conf (1)/method/mine.yaml").write_text("_target_: own_code.Headed")
    np.savez("rows.npz", x=np.random.default_rng(0).random((40, 3)), y=np.arange(40) % 3 - 1)
    short = ["method=mine", "trainer.max_epochs=1", "steps_per_epoch=2"]
    main(["label", "rows.npz", "--out", "run", "--config-dir", "my conf (1)", *short])
    assert "loss/third" in metrics(tmp_path / "run")[-1]


def test_a_frozen_backbone_keeps_its_statistics(tmp_path):
    chosen = own_model("FrozenBackbone")
    start, end = (
        module(*chosen).objective.student.backbone.state_dict(),
        weights(run(tmp_path, *chosen)),
    )
    for network in ("student", "averaged"):
        assert same(start, {key: end[f"{network}.backbone.{key}"] for key in start})
    assert end["averaged.head.0.running_mean"].any()


@pytest.mark.slow
def test_trained_gains_are_not_rescaled(tmp_path):
    still = "optimizer.lr=1e-9", "trainer.max_steps=1", "graph=none", "method=supervised"
    end = weights(run(tmp_path, *own_model("trained_cnn13"), *toy("images"), *still), "student")
    gains = torch.cat([value for key, value in end.items() if key.endswith("gain")])
    assert torch.allclose(gains, torch.tensor(0.7))


def test_test_rows_without_a_label_are_not_scored(shared_run):
    folder = shared_run("dataset._target_=own_code.half_labeled_test")
    whole = np.load(shared_run() / "predictions.npz")
    wrong = whole["test_probabilities"].argmax(1) != whole["test_labels"]
    assert result(folder)["test_error"] == pytest.approx(100 * wrong[1::2].mean())


@pytest.mark.parametrize(
    ("kind", "model"), [("tokens", own_model("Bag")), ("signals", ["model=mlp"])]
)
@pytest.mark.slow
def test_integers_and_signals_are_learned_and_predicted(tmp_path, kind, model):
    run(tmp_path, *toy(kind), *model, "method=fixmatch", "steps_per_epoch=15", "optimizer.lr=0.05")
    assert result(tmp_path)["test_error"] < 10
    found = ssl_graph.load(tmp_path, allow_custom_code=True).predict_proba(
        own_code.toy(kind).test.x
    )
    np.testing.assert_allclose(found, np.load(tmp_path / "predictions.npz")["test_probabilities"])


@pytest.mark.parametrize("method", ["vat", "ict"])
def test_integers_cannot_be_mixed_or_perturbed(tmp_path, method):
    with pytest.raises(InputError, match="cannot be integers"):
        run(tmp_path, *toy("tokens"), *own_model("Bag"), f"method={method}")


def test_own_views_replace_ours_and_leave_the_rows_alone(tmp_path):
    own = "+augment.strong_view._target_=own_code.Blank", "+augment.strong_view.value=0.5"
    chosen = *own, "augment.normalize=none", "method=fixmatch"
    views, x = module(*chosen).objective.views, torch.rand(2, 1, 8, 8)
    assert (views.strong(x) == 0.5).all() and views.weak(x).std() > 0.1 < x.std()
    assert ssl_graph.load(run(tmp_path, *chosen), allow_custom_code=True).classes[0] == "0"


@pytest.mark.slow
def test_an_own_optimizer_gets_its_keys_and_resumes(tmp_path, monkeypatch):
    own = "+optimizer._target_=torch.optim.Adamax", "+optimizer.betas=[0.7,0.8]"
    optimizer, _ = fitted(module(*own), max_steps=2).optimizers
    assert isinstance(optimizer, torch.optim.Adamax)
    assert list(optimizer.param_groups[0]["betas"]) == [0.7, 0.8]
    parts = run(stop_run(tmp_path / "parts", monkeypatch, *own), *own)
    assert_same_run(parts, run(tmp_path / "whole", *own))


@pytest.mark.parametrize("source", ["run", "last.ckpt", "w.pt", "w.safetensors", "lightning.ckpt"])
@pytest.mark.slow
def test_init_from(shared_run, tmp_path, source):
    trained = {
        k.removeprefix("averaged."): v for k, v in weights(shared_run(), "averaged.").items()
    }
    torch.save({f"module.{key}": value for key, value in trained.items()}, "w.pt")
    save_file({key: value.contiguous() for key, value in trained.items()}, "w.safetensors")
    state = {f"objective.{key}": value for key, value in weights(shared_run()).items()}
    torch.save({"state_dict": state}, "lightning.ckpt")
    path = {"run": shared_run(), "last.ckpt": shared_run() / source}.get(source, source)
    parts = module(f"init_from={path}").objective
    assert same(parts.student.state_dict(), trained) and same(parts.averaged.state_dict(), trained)


def test_init_from_renews_only_the_head_and_refuses_another_body(shared_run):
    start, trained = f"init_from={shared_run()}", weights(shared_run())
    student = module(start, "split.unlabeled_classes=[9]").objective.student
    assert torch.equal(student.body[0].weight, trained["averaged.body.0.weight"])
    with pytest.raises(InputError, match=r"body.0.weight is \(5, 1, 3, 3\) in the model, and \(4"):
        module(start, "model.width=5")


@pytest.mark.slow
def test_a_resume_does_not_need_the_initial_weights(shared_run, tmp_path, monkeypatch):
    (tmp_path / "w.ckpt").write_bytes((shared_run() / "last.ckpt").read_bytes())
    stop_run(tmp_path / "run", monkeypatch, "init_from=w.ckpt")
    (tmp_path / "w.ckpt").unlink()
    assert command("resume=run") == 0


@pytest.mark.parametrize(
    ("where", "more"),
    [
        ("constructor", []),
        ("file", []),
        ("step", ["-m"]),
        pytest.param("step", ["trainer=ddp", "trainer.devices=2"], marks=pytest.mark.slow),
    ],
)
def test_an_exception_in_own_code_keeps_its_traceback(capfd, where, more):
    assert command(*more, *tiny("method._target_=own_code.Broken", f"+method.where={where}")) > 0
    printed = capfd.readouterr().err
    assert 'own_code.py", line' in printed and "my own mistake" in printed


def test_hydra_full_error_shows_every_traceback(monkeypatch, capsys):
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    assert command("lambda=-1") == 2 and "Traceback" in capsys.readouterr().err


def test_a_launchers_own_sigterm_handler_stays(tmp_path, monkeypatch):
    calls = []
    previous = signal.signal(signal.SIGTERM, lambda *_: calls.append(None))
    try:
        interrupt_at(monkeypatch, 2, signal.SIGTERM)
        assert command(*tiny(), "hydra.run.dir=run") == 0
    finally:
        signal.signal(signal.SIGTERM, previous)
    assert len(calls) == 1 and result(tmp_path / "run")["steps"] == 6
