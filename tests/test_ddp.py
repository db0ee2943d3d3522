"""Real processes, on gloo over loopback."""

import os
import signal
import socket
import sys
from pathlib import Path

import pytest
import torch
from ddp_rank import CASES
from support import (
    ROOT,
    TRAIN,
    children,
    command,
    finish,
    fitted,
    metrics,
    module,
    result,
    run,
    same,
    start,
    tiny,
    wait_until,
    weights,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

DDP = ("trainer=ddp", "trainer.devices=2")
LONG = ("trainer.max_epochs=10", "steps_per_epoch=15", "method=freematch")
LONG += ("propagation=pca", "propagation.every=40")
ENDLESS = ("trainer.max_epochs=10000", "steps_per_epoch=15")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def loopback(**variables):
    fixed = {"GLOO_SOCKET_IFNAME": "lo", "MASTER_ADDR": "127.0.0.1", "PYTHONPATH": ROOT}
    return os.environ | {name: str(value) for name, value in (fixed | variables).items()}


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("ranks"), free_port()
    shared = {"MASTER_PORT": port, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2}
    program = [sys.executable, ROOT / "tests/ddp_rank.py"]
    processes = [
        start(folder, program=program, env=loopback(RANK=i, LOCAL_RANK=i, **shared))
        for i in range(2)
    ]
    for process in processes:
        finish(process)
    return [torch.load(folder / f"rank{rank}.pt") for rank in range(2)]


@pytest.mark.slow
def test_ranks_share_the_work_of_a_propagation_under_the_chosen_timeout(ranks):
    alone = module("propagation=pca", "graph=none")
    fitted(alone, max_steps=1)
    expected = torch.from_numpy(alone.objective.method.spreader._fixed)
    found = [rank["propagation"] for rank in ranks]
    for key in ("embedded", "transformed"):
        assert [each[key] for each in found] == [567, 566]  # Of 1,133 rows.
    for each in found:
        torch.testing.assert_close(each["fixed"], expected, atol=1e-4, rtol=0)
        assert each["timeout"] == 7 * 60
        assert each["test errors"][0] == pytest.approx(each["test errors"][1])


@pytest.mark.slow
def test_ranks_see_different_batches_and_end_equal(ranks):
    for case in map(" ".join, CASES):
        first, second = (rank[case] for rank in ranks)
        assert len(first["rows"]) == len(second["rows"]) == 16
        assert not torch.equal(first["rows"][6:], second["rows"][6:]), case
        assert not torch.equal(first["noise"], second["noise"]), case
        assert same(first["state"], second["state"]), case
        # 125 rows do not divide by 2, and a single row leaves a rank with none.
        assert (
            first["val_error"] == second["val_error"] == pytest.approx(first["true_val_error"])
        ), case


@pytest.mark.slow
def test_an_own_trainer_reduces_and_broadcasts_once_a_step(ranks):
    first, second = (rank["own trainer"] for rank in ranks)
    assert first["reductions"] == second["reductions"] == 3
    assert second["marks"] == [0, 2, 1, 2, 1, 2]
    assert same(first["state"], second["state"])


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    assert command(*tiny(*DDP, *LONG), f"hydra.run.dir={folder}") == 0
    return folder


@pytest.mark.slow
def test_two_processes_resume_bit_for_bit(tmp_path, uninterrupted):
    process = start(*tiny(*DDP, *LONG), f"hydra.run.dir={tmp_path}")
    wait_until((tmp_path / "last.ckpt").exists, process)
    process.terminate()
    output = finish(process, 143)
    assert "6 labeled + 10 unlabeled rows a process, 12 + 20 in all" in output
    assert (
        output.count("To continue") == 1 and "Traceback" not in output and "Warning" not in output
    )

    # A signal to one rank alone, and not the one that writes, stops all of them as safely.
    saved = (tmp_path / "last.ckpt").stat().st_mtime_ns
    process = start(f"resume={tmp_path}", cwd=tmp_path)
    wait_until(lambda: (tmp_path / "last.ckpt").stat().st_mtime_ns > saved, process)
    os.kill(children(process)[1], signal.SIGINT)
    finish(process, 130)

    finish(start(f"resume={tmp_path}", cwd=tmp_path))
    assert same(weights(tmp_path), weights(uninterrupted))
    for resumed, whole in zip(metrics(tmp_path), metrics(uninterrupted), strict=True):
        assert resumed == whole


@pytest.mark.slow
def test_a_sweep_goes_on_after_a_rank_dies(tmp_path):
    process = start("-m", *tiny(*DDP, *LONG, "lambda=0.2,0.4,0.6"), f"hydra.sweep.dir={tmp_path}")
    wait_until(lambda: list(tmp_path.glob("*/last.ckpt")), process)
    os.kill(children(process)[1], signal.SIGKILL)
    wait_until(lambda: len(list(tmp_path.glob("[!.]*/"))) > 1, process, timeout=60)
    assert "failed: rank 1 was killed by signal 9" in finish(process, 1)
    first, *others = sorted(tmp_path.glob("*/"))
    assert "rank 1 was killed" in (first / "train.log").read_text()
    assert [result(job)["config"]["lambda"] for job in others] == [0.4, 0.6]
    assert [result(job)["hardware"]["processes"] for job in others] == [2, 2]


@pytest.mark.slow
def test_a_rank_signalled_before_training_ends_the_job(tmp_path):
    def handles_sigterm(pid):
        caught = Path(f"/proc/{pid}/status").read_text().partition("SigCgt:")[2].split()[0]
        return int(caught, 16) >> (signal.SIGTERM - 1) & 1

    process = start(*tiny(*DDP, *ENDLESS), f"hydra.run.dir={tmp_path}")
    wait_until(lambda: len(ids := children(process)) == 2 and handles_sigterm(ids[1]), process)
    os.kill(children(process)[1], signal.SIGTERM)
    finish(process, 143, timeout=60)


@pytest.mark.slow
def test_workers_end_with_a_killed_parent(tmp_path):
    process = start(*tiny(*DDP, *ENDLESS), f"hydra.run.dir={tmp_path}")
    wait_until((tmp_path / "last.ckpt").exists, process)
    workers = children(process)
    process.kill()
    try:
        finish(process, -signal.SIGKILL, timeout=60)  # Returns once no worker holds its output.
    except BaseException:
        for worker in workers:
            os.kill(worker, signal.SIGKILL)
        raise


def torchrun_nodes(folder, *arguments_by_node):
    options = [
        "--nnodes=2",
        "--master-addr=127.0.0.1",
        "--local-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    torchrun = [sys.executable, "-m", "torch.distributed.run", *options]
    return [
        start(
            *arguments,
            program=[*torchrun, f"--node-rank={node}", TRAIN[1]],
            env=loopback(),
            cwd=folder,
        )
        for node, arguments in enumerate(arguments_by_node)
    ]


@pytest.mark.slow
def test_two_torchrun_nodes_equal_two_local_processes(tmp_path, uninterrupted):
    for node in torchrun_nodes(tmp_path, *[tiny("trainer=ddp", *LONG)] * 2):
        finish(node)
    [folder] = tmp_path.glob("outputs/*/*")
    assert same(weights(folder), weights(uninterrupted))


def slurm_tasks(folder, *arguments_by_task):
    """The variables that srun sets for one task on each of two nodes."""
    step = {
        "SLURM_JOB_ID": 1,
        "SLURM_JOB_NAME": "test",
        "SLURM_LOCALID": 0,
        "MASTER_PORT": free_port(),
    }
    step |= dict.fromkeys(["SLURM_NTASKS", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_NODES"], 2)
    return [
        start(*arguments, env=loopback(SLURM_PROCID=task, SLURM_NODEID=task, **step), cwd=folder)
        for task, arguments in enumerate(arguments_by_task)
    ]


@pytest.mark.slow
def test_two_slurm_tasks_equal_two_local_processes(tmp_path, uninterrupted):
    for task in slurm_tasks(tmp_path, *[[*tiny("trainer=ddp", *LONG), "hydra.run.dir=run"]] * 2):
        finish(task)
    assert same(weights(tmp_path / "run"), weights(uninterrupted))


@pytest.mark.slow
def test_ranks_with_different_settings_refuse_to_train(tmp_path):
    for task in slurm_tasks(tmp_path, tiny("trainer=ddp", "lambda=0.2"), tiny("trainer=ddp")):
        assert "the ranks differ" in finish(task, 2)


def test_a_single_run_inside_a_slurm_job_is_no_rank(tmp_path, monkeypatch):
    for name, value in {"SLURM_NTASKS": "4", "SLURM_PROCID": "2", "SLURM_JOB_NAME": "x"}.items():
        monkeypatch.setenv(name, value)
    assert command(*tiny(), f"hydra.run.dir={tmp_path}") == 0
    assert result(tmp_path)["hardware"]["processes"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("method", ["flexmatch method.threshold=0.3", "comatch method.memory=100"])
def test_two_processes_resume_a_methods_own_state(tmp_path, method):
    line = tiny(*DDP, *LONG[:2], "trainer.max_epochs=4", *f"method={method}".split())
    process = start(*line, f"hydra.run.dir={tmp_path / 'parts'}")
    wait_until((tmp_path / "parts/last.ckpt").exists, process)
    process.terminate()
    finish(process, 143)
    stopped = weights(tmp_path / "parts", "method.")
    for name in ("parts", "whole"):
        assert command(*line, f"hydra.run.dir={tmp_path / name}") == 0
    assert same(weights(tmp_path / "parts"), weights(tmp_path / "whole"))
    assert metrics(tmp_path / "parts") == metrics(tmp_path / "whole")
    assert not same(stopped, weights(tmp_path / "whole", "method."))


@pytest.mark.slow
def test_two_processes_equal_two_accumulated_batches(tmp_path):
    line = ["optimizer=sgd", "method=ict"]
    assert command(*tiny(*line, *DDP), f"hydra.run.dir={tmp_path / 'ddp'}") == 0
    accumulated = run(tmp_path / "one", *line, "trainer.accumulate_grad_batches=2")
    torch.testing.assert_close(
        weights(accumulated), weights(tmp_path / "ddp"), atol=1e-3, rtol=1e-3
    )


@pytest.mark.slow
def test_a_users_own_trainer_runs_on_two_processes(tmp_path):
    (tmp_path / "own.py").write_text(f"""
import lightning, ssl_graph
module, data = ssl_graph.build({tiny("method=comatch")})
trainer = lightning.Trainer(accelerator="cpu", devices=2, strategy="ddp", max_epochs=2)
trainer.fit(module, data)
[scores] = trainer.test(module, data, ckpt_path="best")
test = data.split.dataset.test
error = 100 * (module.predictor.predict(test.x)[1].argmax(1) != test.y).mean()
assert trainer.global_step == 6 and abs(scores["test_error"] - error) < 1e-4
""")
    finish(start("own.py", program=[sys.executable], cwd=tmp_path, env=loopback()))
