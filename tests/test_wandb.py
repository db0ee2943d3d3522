"""The real client, offline."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import wandb
import yaml
from reports import report
from support import (
    ROOT,
    children,
    command,
    finish,
    interrupt_at,
    metrics,
    result,
    run,
    start,
    tiny,
    wait_until,
)
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / ".wandb"))
    yield
    wandb.teardown()


def records(folder):
    """By kind, from every part of the run in `folder`."""
    found = {}
    for file in sorted(folder.glob("wandb/offline-run-*/*.wandb")):
        inspect = [sys.executable, "-m", "wandb", "leet", "inspect", "--json", file]
        for line in subprocess.run(inspect, capture_output=True, check=True).stdout.splitlines():
            record = json.loads(line)
            found.setdefault(record["type"], []).append(record.get(record["type"]))
    return found


def logged_steps(found):
    return [row["item"]["step"] for row in found["history"] if "loss/supervised" in row["item"]]


@pytest.mark.slow
def test_each_job_of_a_sweep_gets_a_full_record(tmp_path):
    arguments = tiny("logger=wandb", "logger.log_model=true", "method=ict", "lambda=0.2,0.4")
    assert command("-m", *arguments, "hydra.sweep.dir=sweeps/first") == 0
    ids = set()
    for folder, weight in zip(
        sorted(tmp_path.glob("sweeps/first/*lambda*/")), (0.2, 0.4), strict=True
    ):
        found = records(folder)
        about = found["run"][0]
        ids.add(about["run_id"])
        assert about["run_group"] == "sweeps/first" and f"lambda={weight}" in about["display_name"]
        assert about["config"]["update"]["lambda"] == weight
        assert about["config"]["update"]["split_seed"] == 0
        assert logged_steps(found) == [int(row["step"]) for row in metrics(folder)]
        assert any(metric.get("step_metric") == "step" for metric in found["metric"])
        summary = {k: v for part in found["summary"] for k, v in part.get("update", {}).items()}
        assert summary["test_error"] == result(folder)["test_error"]
        assert (summary["predictions.nrows"], summary["confusion_matrix_table.nrows"]) == (32, 100)
        assert "model" in [artifact["type"] for artifact in found["artifact"]]
    assert len(ids) == 2

    sweep = tmp_path / "sweeps/first"
    about = records(sweep)["run"][0]
    assert (about["run_group"], about["job_type"]) == ("sweeps/first", "summary")
    tables = {
        file.name.partition("_")[0]: json.loads(file.read_text())
        for file in sweep.glob("wandb/offline-run-*/files/media/table/*.json")
    }
    report(sweep)
    printed = (sweep / "report-files/errors.md").read_text("utf-8")
    assert len(tables["errors"]["data"]) == 2
    assert all(cell in printed for row in tables["errors"]["data"] for cell in row)
    curve = [error for _, label, error in tables["validation error"]["data"] if "0.4" in label]
    logged = [float(row["val_error"]) for row in metrics(folder) if row["val_error"]]
    assert curve == pytest.approx(logged)


@pytest.mark.slow
def test_a_resumed_run_keeps_its_id_and_its_step_axis(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        interrupt_at(patch, 3, signal.SIGTERM)
        assert command(*tiny("logger=wandb"), "hydra.run.dir=run") == 143
    assert command("resume=run") == 0
    found = records(tmp_path / "run")
    assert len(found["header"]) == 2 and len({about["run_id"] for about in found["run"]}) == 1
    assert logged_steps(found) == [2, 3, 4, 6]


@pytest.mark.slow
@pytest.mark.parametrize(("owner", "name"), [(wandb, "init"), (wandb.Run, "log"), (wandb, "Table")])
def test_a_failure_of_wandb_does_not_stop_the_run(tmp_path, monkeypatch, owner, name):
    def fail(*_, **__):
        raise RuntimeError("broken")

    monkeypatch.setattr(owner, name, fail)
    assert result(run(tmp_path, "logger=wandb"))["steps"] == 6
    assert (tmp_path / "train.log").read_text().count("W&B failed") == 1


def test_an_upload_that_is_given_up_is_reported_with_its_remedy(tmp_path, monkeypatch):
    cleanup = wandb.Run._atexit_cleanup

    def too_slow(self, **keys):
        cleanup(self, **keys)
        self._finish_timed_out = True

    monkeypatch.setattr(wandb.Run, "_atexit_cleanup", too_slow)
    said = (run(tmp_path / "run", "logger=wandb") / "train.log").read_text()
    [record] = tmp_path.glob("run/wandb/offline-run-*")
    assert f"wandb sync {record}" in said and "W&B failed" not in said


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_sweep_outlives_the_wandb_service(tmp_path):
    arguments = tiny("logger=wandb", "trainer.max_epochs=50", "seed=0,1")
    process = start("-m", *arguments, "hydra.sweep.dir=sweep")
    wait_until(lambda: list(tmp_path.glob("sweep/*/last.ckpt")), process)
    [service] = children(process)
    os.kill(service, signal.SIGKILL)
    assert finish(process).count("W&B failed") == 1
    first, second = sorted(tmp_path.glob("sweep/*seed*/"))
    assert result(first)["steps"] == logged_steps(records(second))[-1] == 150


@pytest.mark.slow
def test_the_command_that_an_agent_builds_runs(tmp_path):
    sweep = yaml.safe_load((ROOT / "docs/wandb-sweep.yaml").read_text())
    values = {key: {"value": 0.5} for key in sweep["parameters"]}
    macros = create_sweep_command_args({"args": values}) | {"env": ["/usr/bin/env"]}
    program = [word for part in sweep["command"] for word in macros.get(part[2:-1], [part])]
    environment = os.environ | {"WANDB_SWEEP_ID": "sweep", "WANDB_RUN_ID": "chosen"}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    finish(start(*tiny("logger=wandb"), "hydra.run.dir=run", program=program, env=environment))
    found = records(tmp_path / "run")
    assert found["run"][0]["run_id"] == "chosen"
    assert any(sweep["metric"]["name"] in row["item"] for row in found["history"])
    assert [result(tmp_path / "run")["config"][key] for key in values] == [0.5, 0.5]


@pytest.mark.slow
def test_a_record_can_be_resumed_and_has_its_name_notes_and_tags(tmp_path, monkeypatch):
    calls, init = [], wandb.init
    monkeypatch.setattr(wandb, "init", lambda **given: calls.append(given) or init(**given))
    monkeypatch.setenv("WANDB_TAGS", "a,b")
    wandb.teardown()  # It has read the variables already.
    run(tmp_path / "run", "logger=wandb", "logger.run_name=mine", "logger.notes=why")
    about = records(tmp_path / "run")["run"][0]
    assert (about["display_name"], about["notes"], about["tags"]) == ("mine", "why", ["a", "b"])
    assert calls[0]["resume"] == "allow"
