"""Fills memory that torch would leave unwritten, so that no verdict rests on what it held.

Uses `TorchDispatchMode` and Inductor's allocation functions (torch 2.9 to 2.16).
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch.utils._python_dispatch import _disable_current_modes

from oracles.judge.regions import EagerMode

_IN_COMPILED = 0x7B
BYTES = 0, _IN_COMPILED
"""What compiled code can find in unwritten memory: Inductor takes some of it for zeros."""

_FACTORIES = "empty", "empty_like", "empty_strided", "empty_permuted"
_METHODS = "new_empty", "new_empty_strided"


def in_inductor() -> contextlib.AbstractContextManager[None]:
    """Keep a buffer that compiled code never writes from holding the eager side's answer."""
    names = "_empty_strided_cpu", "_empty_strided_cuda"
    return _filling(torch._C._dynamo.guards, names, _IN_COMPILED)


class Poison(EagerMode):
    """Fills what an eager run allocates with one byte."""

    def __init__(self, byte: int) -> None:
        super().__init__()
        self._byte = byte

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = op.__name__.partition(".")[0], kwargs or {}
        if name in _FACTORIES + _METHODS:
            return _fill(op(*args, **kwargs), self._byte)
        if name in ("resize_", "resize_as_"):
            written = args[0].untyped_storage().nbytes()
            return _fill(op(*args, **kwargs), self._byte, written)
        if op.namespace in ("aten", "higher_order"):
            return op(*args, **kwargs)
        # No mode sees what the body of a user's operator does.
        with _filling(torch, _FACTORIES, self._byte), _filling(torch.Tensor, _METHODS, self._byte):
            return op(*args, **kwargs)


@contextlib.contextmanager
def _filling(owner: object, names: tuple[str, ...], byte: int) -> Iterator[None]:
    def filled(allocate: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args, **kwargs: _fill(allocate(*args, **kwargs), byte)

    replacements: dict[str, Any] = {name: filled(getattr(owner, name)) for name in names}
    with mock.patch.multiple(owner, **replacements):
        yield


def _fill(tensor: torch.Tensor, byte: int, start: int = 0) -> torch.Tensor:
    if tensor.layout == torch.strided and not tensor.is_meta:
        with _disable_current_modes():
            storage = tensor.untyped_storage()
            (storage[start:] if start else storage).fill_(byte)
    return tensor
