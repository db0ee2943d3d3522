"""Whether torchrun, srun or our own launcher started this process as one rank of a run."""

import os
from typing import NamedTuple

from ssl_graph.settings import TrainerSettings


class Rank(NamedTuple):
    launcher: str
    number: int
    per_node: int
    nodes: int


def launched_rank(settings: TrainerSettings) -> Rank | None:
    env = os.environ
    if {"RANK", "LOCAL_WORLD_SIZE", "WORLD_SIZE"} <= env.keys():
        per_node = int(env["LOCAL_WORLD_SIZE"])
        return Rank("torchrun", int(env["RANK"]), per_node, int(env["WORLD_SIZE"]) // per_node)
    # A batch script's own shell has no step, and the tasks of a step may be unrelated runs.
    tasks = int(env.get("SLURM_STEP_NUM_TASKS", 1))
    if tasks > 1 and settings.strategy != "auto":
        nodes = int(env["SLURM_STEP_NUM_NODES"])
        return Rank("srun", int(env["SLURM_PROCID"]), tasks // nodes, nodes)
    return None
