import os
import shlex
import signal
import subprocess
import sys
from argparse import ArgumentParser

import hydra
import numpy as np
import pytest
from server import Server
from support import ROOT, choices, command, finish, result, start, tiny

from ssl_graph.commands.arguments import parse_options
from ssl_graph.config.compose import compose_settings
from ssl_graph.config.overrides import job_folder
from ssl_graph.runs.provenance import git_commit

pytestmark = pytest.mark.usefixtures("in_scratch")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "named"),
    [
        *(
            (f"{key}={bad}", f"{key}={bad}")
            for key in ("lambda", "margin")
            for bad in ("-1", "nan", "abc", "inf")
        ),
        ("lambda=true", "lambda"),
        ("lambda=null", "lambda"),
        ("lamda=0.2", "lamda: unknown key"),
        ("+lamda=0.2", "lamda=0.2: unknown key"),
        ("+trainer.max_step=3", "trainer.max_step=3: unknown key"),
        ("+graph.size=3", "graph.size: unknown key"),
        ("graph.input_dropout=2", "graph.input_dropout=2"),
        ("method=ict method.alpha=0", "method.alpha=0"),
        ("method=fixmatch method.align_to=[1,2]", "2 shares for 10 classes"),
        ("method=mean", "mean_teacher"),
        ("lambda=0.2,0.4", "--multirun"),
        ("lambda=(", "lambda=("),
        ("dataset.labels_per_class=500", "dataset.labels_per_class=500, but class '0' has only"),
        ("dataset.validation_size=5000", "dataset.validation_size=5000"),
        (
            "dataset=mnist data_dir=nowhere",
            "train-images-idx3-ubyte.gz and put it in nowhere/mnist",
        ),
        ("model=cnn13", "at least 12×12"),
        ("model._target_=no.such.Model", "no.such.Model"),
        ("trainer.precision=16-mixed", "trainer.precision=16-mixed"),
        ("trainer.num_nodes=2", "torchrun"),
        ("model.dropout=nan", "dropout=nan"),
        ("graph=null", "none, plain_autoencoder, teacher"),
        ("augment.shift=8", "augment.shift=8"),
        ("method=supervised batch.labeled=1", "batch.labeled=1"),
        ("optimizer=sgd optimizer.nesterov=true optimizer.momentum=0", "nesterov"),
        ("ramp.up=0.9", "ramp.up and ramp.down"),
        ("resume=nowhere", "not a run's folder"),
    ],
)
def test_bad_input_is_named_before_any_training(tmp_path, capsys, overrides, named):
    assert command(*tiny(*overrides.split())) == 2
    message = capsys.readouterr().err
    assert named in message and len(message) < 500
    assert not list(tmp_path.rglob("metrics.csv"))


@pytest.mark.slow
def test_a_run_says_what_it_does_and_little_else(tmp_path):
    arguments = tiny("trainer.enable_progress_bar=true", "logger=wandb")
    environment = {k: v for k, v in os.environ.items() if k not in ("WANDB_MODE", "WANDB_API_KEY")}
    # No credentials, so it must choose offline by itself. If it did not, it would stay on loopback.
    environment |= {"HOME": str(tmp_path), "WANDB_BASE_URL": "http://127.0.0.1:9"}
    output = finish(start(*arguments, env=environment))
    lines = [
        line
        for line in output.splitlines()
        if line.strip() and "step/s]" not in line and "val error" not in line
    ]
    words = "Data Labels Method Graph Device Steps W&B Losses Error Folder"
    assert " ".join(line.split()[0] for line in lines) == words, output
    assert "6/6" in output and "offline" in output
    [folder] = tmp_path.glob("outputs/*/*")
    assert f"{result(folder)['test_error']:.2f}% test" in output


def imported_by(code):
    listing = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", listing],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    )
    assert done.returncode == 0, done.stderr
    return set(done.stderr.split())


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["--help"], ["train", "--help"]])
def test_help_loads_nothing_heavy(arguments):
    assert not imported_by(f"from ssl_graph.commands.cli import main; main({arguments})") & {
        "torch",
        "lightning",
        "wandb",
        "sklearn",
    }


@pytest.mark.slow
def test_the_csv_logger_does_not_import_wandb():
    modules = imported_by(f"from ssl_graph.commands.cli import main; main({['train', *tiny()]})")
    assert "lightning" in modules and "wandb" not in modules


@pytest.mark.parametrize("name", ["a=b, (ü) [1]~", "it's", "123"])
@pytest.mark.slow
def test_paths_are_taken_as_typed(tmp_path, capsys, name):
    assert command(*tiny(), f"hydra.run.dir={name}") == 0
    assert result(tmp_path / name)["steps"] == 6
    assert command(f"resume={name}") == 0
    assert "already finished" in capsys.readouterr().out


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert command(*tiny(), "hydra.run.dir=~/run") == 0
    assert result(tmp_path / "home/run")["steps"] == 6


@pytest.mark.slow
def test_a_swept_operational_key_gives_each_job_a_folder(tmp_path):
    assert command("-m", *tiny("trainer.data_on_device=true,false"), "hydra.sweep.dir=sweep") == 0
    assert len(list(tmp_path.glob("sweep/*/result.json"))) == 2


@pytest.mark.slow
def test_a_sweep_survives_a_failed_job_and_marks_its_best(tmp_path, capsys):
    assert (
        command("-m", *tiny("lambda=0.2,-1,60", "optimizer.lr=0.03"), "hydra.sweep.dir=sweep") == 1
    )
    table = {
        line.split()[0]: line
        for line in capsys.readouterr().out.splitlines()
        if line.startswith("lambda=")
    }
    assert "failed: lambda=-1: should be greater" in table["lambda=-1"]
    results = [result(path.parent) for path in tmp_path.glob("sweep/*/result.json")]
    assert sorted(r["config"]["lambda"] for r in results) == [0.2, 60]
    least = min(r["val_error"] for r in results)
    best = {f"lambda={r['config']['lambda']:g}" for r in results if r["val_error"] == least}
    assert {name for name, line in table.items() if "best" in line} == best
    [failed] = [
        folder for folder in tmp_path.glob("sweep/*/") if not (folder / "result.json").exists()
    ]
    assert "lambda=-1: should be greater" in (failed / "train.log").read_text()


@pytest.mark.parametrize("sweep", sorted(set(choices("sweep")) - {"methods"}))
@pytest.mark.slow
def test_each_grid_is_a_sweep(monkeypatch, sweep):
    jobs = []

    def train(settings, *_):
        jobs.append(settings)
        return {"config": settings.as_config(), "val_error": None}

    monkeypatch.setattr("ssl_graph.commands.train.train", train)
    assert command(f"sweep={sweep}") == 0
    seen = {(s.graph_weight, s.margin, s.split_seed, s.dataset.labels_per_class) for s in jobs}
    grid = [0.2, 0.4, 0.6, 0.8, 1]
    assert (
        seen
        == {
            "lambda": {(weight, 1, 0, 5) for weight in grid},
            "margin": {(0.4, 0.5, 0, 5), (0.4, 1, 0, 5)},
            "lambda_margin": {(weight, margin, 0, 5) for weight in grid for margin in (0.5, 1)},
            "seeds": {(0.4, 1, seed, 5) for seed in range(100, 105)},
            "labels": {(0.4, 1, 0, 2**power) for power in range(6)},
            "mnist_labels": {(0.4, 1, 0, total // 10) for total in (20, 50, 100)},
            "svhn_labels": {(0.4, 1, 0, total // 10) for total in (250, 500, 1000)},
            "cifar10_labels": {(0.4, 1, 0, total // 10) for total in (1000, 2000, 4000)},
        }[sweep]
    )


def test_settings_compose_inside_another_hydra_application(tmp_path):
    (tmp_path / "theirs.yaml").write_text("answer: 42")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
        assert compose_settings(["lambda=0.7"]).graph_weight == 0.7
        assert hydra.compose("theirs").answer == 42


def test_job_folders_are_plain_short_and_distinct():
    assert job_folder(["method=ict", "logger=csv", "lambda=0.2"]) == "lambda-0.2_method-ict"
    awkward = [["a=x/y"], ["a=x,y"], ["a=x-y"], ["a=" + "x" * 300], ["a=" + "x" * 301], []]
    names = {job_folder(overrides) for overrides in awkward}
    assert len(names) == len(awkward)
    assert all(len(name) < 140 and "/" not in name and shlex.quote(name) == name for name in names)


@pytest.mark.slow
def test_a_sweep_through_submitit(tmp_path):
    output = finish(
        start(
            "-m", *tiny("lambda=0.2,-1"), "hydra/launcher=submitit_local", "hydra.sweep.dir=sweep"
        ),
        code=1,
    )
    assert "best by validation error" in output and "failed: lambda=-1" in output
    [done] = tmp_path.glob("sweep/*/result.json")
    assert result(done.parent)["config"]["lambda"] == 0.2


@pytest.mark.slow
def test_the_wheel_runs_in_an_empty_folder(tmp_path):
    site, empty = tmp_path / "site", tmp_path / "empty"
    empty.mkdir()
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    subprocess.run([*pip, "--target", site, ROOT], check=True)
    assert (site / "ssl_graph/conf/config.yaml").exists() and (site / "ssl_graph/data").is_dir()
    program, environment = [site / "bin/ssl-graph", "train"], os.environ | {"PYTHONPATH": str(site)}
    searched = finish(start("--info", "searchpath", program=program, cwd=empty, env=environment))
    assert str(site / "ssl_graph/conf") in searched
    arguments = tiny("trainer=ddp", "trainer.devices=2")
    finish(start(*arguments, "hydra.run.dir=run", program=program, cwd=empty, env=environment))
    assert result(empty / "run")["hardware"]["processes"] == 2

    np.save(tmp_path / "a.npy", np.arange(40.0).reshape(20, 2))
    server = Server("a.npy", program=program[:1], cwd=tmp_path, env=environment)
    with server.process:
        try:
            assert b"page.js" in server.ask("")[1] and server.ask("page.js")[0] == 200
        finally:
            server.process.kill()


@pytest.mark.parametrize("name", ["label", "serve", "predict", "evaluate", "export", "report"])
def test_every_argument_has_its_help(monkeypatch, name):
    monkeypatch.setattr(ArgumentParser, "parse_intermixed_args", lambda parser, _: parser._actions)
    assert all(len(action.help.split()) > 3 for action in parse_options(name, []))


def test_ctrl_c_keeps_the_ledger_of_jobs_that_run_elsewhere(tmp_path, monkeypatch):
    def interrupted(*_, **__):
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("submitit.Executor.map_array", interrupted)
    assert command("-m", "hydra/launcher=submitit_local", "hydra.sweep.dir=sweep") == 130
    assert len(list(tmp_path.glob("sweep/.jobs-*"))) == 1


def test_a_result_names_the_commit_that_it_ran_on(tmp_path):
    def git(line):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *line.split()], text=True).strip()

    (tmp_path / "mine.py").touch()
    for line in ("init -q", "add mine.py", "commit -qm first"):
        git(line)
    assert git_commit() == {"git_commit": git("rev-parse HEAD"), "git_dirty": False}
    (tmp_path / "mine.py").write_text("changed")
    assert command(*tiny(), "hydra.run.dir=run") == 0
    stored = result(tmp_path / "run")
    assert (stored["git_commit"], stored["git_dirty"]) == (git("rev-parse HEAD"), True)
