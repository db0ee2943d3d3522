"""`debug=device`: a run's first steps on the stand-in for a GPU."""

import traceback
from pathlib import Path

import torch

from ssl_graph.errors import RunError
from ssl_graph.runs.code import is_installed
from ssl_graph.training import stand_in
from ssl_graph.training.module import SemiSupervisedModule
from ssl_graph.training.objective import LossWeights


def check_devices(module: SemiSupervisedModule, steps: int) -> None:
    """Calls the hooks and finds the gradients of each step. The module is of no use afterwards."""
    try:
        with stand_in.stand_in_device() as device:
            module.to(device)
            module.data.device = device
            weights = LossWeights(*torch.ones(3, device=device))
            for module.step in range(steps):
                module.call_hooks()
                batch = module.data.batch(module.step)
                progress = torch.tensor(module.step / steps, device=device)
                losses = module.objective(batch.x, batch.labels, weights, batch.rows, progress)
                losses.total.backward()
                module.step_metrics.add(module.step, losses, batch.hidden)
            module.predict_rows(batch.rows)
    except stand_in.WrongDevice as error:
        raise RunError(f"{_place_of(error)} would fail on a GPU: {error}") from error


def _place_of(error: Exception) -> str:
    """The innermost line that is not a library's."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename != stand_in.__file__
    ]
    own = [frame for frame in frames if not is_installed(Path(frame.filename))]
    frame = (own or frames)[-1]
    return f"{frame.filename}, line {frame.lineno},"
