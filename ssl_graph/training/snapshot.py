"""The state of the module and of the user's callbacks, as last.ckpt holds it."""

import io
import logging
import pickle
from collections.abc import Sequence
from typing import Any

import torch
from lightning import Callback

from ssl_graph.training.module import SemiSupervisedModule

log = logging.getLogger(__name__)


def snapshot(module: SemiSupervisedModule, callbacks: Sequence[Callback]) -> dict[str, Any]:
    optimizers = [each.state_dict() for each in module.trainer.optimizers]
    content = {
        "step": module.step,
        "state_dict": dict(module.objective.state_dict()),
        # Only the moments: the options around them vary with torch's version.
        "optimizers": [each["state"] for each in optimizers],
        "callbacks": {each.state_key: _packed(each.state_dict()) for each in callbacks},
    }
    if module.own_optimizer:  # Some keep their counters among those options.
        content["optimizer_groups"] = optimizers[0]["param_groups"]
    return content


def restore(module: SemiSupervisedModule, stored: dict[str, Any]) -> None:
    module.step = stored["step"]
    module.objective.load_state_dict(stored["state_dict"])
    module.stored_optimizers = [{"state": each} for each in stored["optimizers"]]
    if "optimizer_groups" in stored:
        module.stored_optimizers[0]["param_groups"] = stored["optimizer_groups"]


def restore_callbacks(callbacks: Sequence[Callback], states: dict[str, torch.Tensor]) -> None:
    for callback in (each for each in callbacks if each.state_key in states):
        packed = io.BytesIO(states[callback.state_key].numpy().tobytes())
        try:
            if state := torch.load(packed, map_location="cpu", weights_only=True):
                callback.load_state_dict(state)
        except pickle.UnpicklingError:
            log.warning(
                f"Warning: {callback.state_key} starts afresh, because its state_dict holds more "
                "than tensors and plain containers."
            )


def _packed(state: dict[str, Any]) -> torch.Tensor:
    """Apart, so that an object in a callback's state cannot make the whole file unreadable."""
    content = io.BytesIO()
    torch.save(state, content)
    return torch.frombuffer(bytearray(content.getvalue()), dtype=torch.uint8)
