"""A method that adds something to another one."""

from typing import Any

from torch import nn

from ssl_graph.methods.method import Run


class Wrapper(nn.Module):
    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner

    @property
    def loss_weights(self) -> dict[str, Any]:
        return getattr(self.inner, "loss_weights", {})

    def before_step(self, run: Run) -> None:
        if hook := getattr(self.inner, "before_step", None):
            hook(run)
