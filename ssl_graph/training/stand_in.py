"""A stand-in for a GPU, on which a machine without one finds the tensors left on the CPU.

A tensor on it is a CPU tensor with a mark. It says that it is on `cuda`, and is refused wherever a
CUDA tensor would be. Unlike one on torch's `meta` device it has values, so any code can run.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

STAND_IN = torch.device("cuda", 0)
_CPU = torch.device("cpu")
_MARK = "is_on_stand_in"
_ANSWERS = {"device": STAND_IN, "is_cuda": True, "is_cpu": False, "get_device": 0}
# These take only a shape or a type from their further tensors, or copy between devices.
_ACROSS_DEVICES = {
    *("copy_", "expand_as", "reshape_as", "view_as", "is_same_size", "backward"),
    "_has_compatible_shallow_copy_type",
}


class WrongDevice(RuntimeError):
    """What would fail on a GPU."""


@contextmanager
def stand_in_device() -> Iterator[torch.device]:
    random_state = {
        "get_rng_state": lambda *_: torch.get_rng_state(),
        "set_rng_state": lambda state, *_: torch.set_rng_state(state),
    }
    with patch.multiple(torch.cuda, **random_state), _Marking():  # type: ignore[call-overload]
        yield STAND_IN


class _Marking(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable, types: Any, arguments: tuple = (), keywords: dict | None = None
    ) -> Any:
        keywords, name = dict(keywords or {}), _name_of(function)
        first = arguments[0] if arguments else None
        if name == "_parse_to":
            return function(*arguments, **keywords)
        if name == "set data":  # This is how a module moves its parameters.
            setattr(first, _MARK, _is_marked(arguments[1]))
        if name in _ANSWERS and _is_marked(first):
            return _ANSWERS[name]
        if name in ("numpy", "__array__") and _is_marked(first) and not keywords.get("force"):
            raise WrongDevice("a tensor on a GPU cannot become an array: call .cpu() first")
        if name == "type":
            return _typed(*arguments, **keywords)
        if name in ("to", "cpu", "cuda", "type_as"):
            return _moved(name, arguments, keywords)

        tensors = list(_tensors_in([arguments, list(keywords.values())]))
        if keywords.get("device") is not None:
            is_result_marked = torch.device(keywords["device"]).type != "cpu"
            keywords["device"] = _CPU
        elif name in _ACROSS_DEVICES:
            is_result_marked = _is_marked(first)
        else:
            is_result_marked = any(map(_is_marked, tensors))
            if is_result_marked:
                _require_one_device(name, arguments, tensors)
        result = function(*arguments, **keywords)
        return _marked(result, is_result_marked, tensors)


def _require_one_device(name: str, arguments: tuple, tensors: list[Tensor]) -> None:
    """As on CUDA, a single number or an index may lie on the CPU, but not what is changed."""
    first = arguments[0] if arguments else None
    if name in ("__getitem__", "__setitem__"):
        indices = [index for index in _tensors_in(arguments[1]) if index.ndim]
        if not indices:  # A slice is copied, across devices too.
            return
        tensors = list(_tensors_in([first, arguments[2:]]))
    is_in_place = name in ("__iadd__", "__imul__") or (name[-1] == "_" and name[-2] != "_")
    for tensor in tensors:
        if not _is_marked(tensor) and (tensor.ndim or (is_in_place and tensor is first)):
            raise WrongDevice(
                f"{name} got a tensor of the shape {tuple(tensor.shape)} on the CPU, and another "
                "on the GPU. Make it with device=x.device, or keep it in a buffer"
            )


def _moved(name: str, arguments: tuple, keywords: dict[str, Any]) -> Tensor:
    tensor, *others = arguments
    device, dtype = {"cpu": _CPU, "cuda": STAND_IN}.get(name), None
    if others and isinstance(others[0], Tensor):
        device, dtype = STAND_IN if _is_marked(others[0]) else _CPU, others[0].dtype
    elif name == "to":
        wanted = {key: value for key, value in keywords.items() if key != "copy"}
        device, dtype, *_ = torch._C._nn._parse_to(*others, **wanted)
    is_marked = _is_marked(tensor) if device is None else device.type != "cpu"
    copy = keywords.get("copy", False) or is_marked != _is_marked(tensor)
    return _marked(tensor.to(dtype or tensor.dtype, copy=copy), is_marked, [tensor])


def _typed(tensor: Tensor, dtype: Any = None, **_: Any) -> Any:
    """A type's name, such as torch.cuda.FloatTensor, holds the device too."""
    if dtype is None:
        return (
            tensor.type().replace("torch.", "torch.cuda.") if _is_marked(tensor) else tensor.type()
        )
    if isinstance(dtype, torch.dtype):
        return _moved("to", (tensor, dtype), {})
    name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
    on_cpu = torch.empty(0).type(name.replace(".cuda", ""))
    return _moved("to", (tensor, STAND_IN if ".cuda" in name else _CPU, on_cpu.dtype), {})


def _marked(result: Any, is_marked: bool, inputs: list[Tensor]) -> Any:
    for tensor in _tensors_in(result):
        if not any(tensor is each for each in inputs):
            setattr(tensor, _MARK, is_marked)
    return result


def _is_marked(value: Any) -> bool:
    return getattr(value, _MARK, False)


def _tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _tensors_in(each)


def _name_of(function: Any) -> str:
    """A property arrives as its getter or its setter."""
    name = getattr(function, "__name__", "an operation")
    if name == "__get__":
        return function.__self__.__name__
    return f"set {function.__self__.__name__}" if name == "__set__" else name
