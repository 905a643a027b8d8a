"""Runs a case eagerly for whoever is rewriting it, and says whether it is fit to be judged.

Uses `JITFunction.run` (Triton 3.5 to 3.9).
"""

import builtins
import contextlib
import hashlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from oracles.case import Case, InvalidCase
from oracles.judge.poison import Poison
from oracles.routes.compilation import Context
from oracles.run import Run
from oracles.sides.case_sides import WorkerState
from oracles.sides.hazards import Hazards
from oracles.sides.script_sides import sides_of
from oracles.target import Device
from oracles.worker import devices

Note = Callable[[int, Any, bool, int], None]
"""Is told a number and a value, whether compiled code is running, and how often it has begun."""

_UNWRITTEN = 0xFF
"""A float of such bytes is NaN, so whatever computes with one meets a hazard."""


class _OtherLaunch(BaseException):
    """No `except Exception` of a case may catch this."""


def rehearse(
    state: WorkerState, source: str, path: str | None, note: Note, launches: Collection[str] | None
) -> dict[str, Any]:
    """The `error` of an eager run or None, its `hazards`, and its `launches` of kernels.

    The source may call `__note__(number, value)`, which gives the value back. With `launches`, any
    other launch is an error before it happens, since it could race or leave its buffers.
    """
    try:
        case = Case.parse(source, Path(path) if path else None)
    except InvalidCase as error:
        return {"error": str(error), "hazards": [], "launches": []}
    mode, made = Hazards(checks_custom_operators=not case.has_kernel), set[str]()

    running = True

    def noting(number: int, value: Any) -> Any:
        # `torch.cond` traces its branches in eager mode too.
        if not torch.compiler.is_compiling() and running:
            note(number, value, mode.inside, mode.entries)
        return value

    contexts: list[Context] = [mock.patch.object(builtins, "__note__", noting, create=True)]
    contexts.append(Poison(_UNWRITTEN))
    contexts += [_launching(made, launches)] if devices.HAS_TRITON else []
    if state.device is Device.CUDA and not case.has_kernel:  # a bad index would spoil the process
        state = replace(state, device=Device.CPU)
    untimed = replace(case, hints=replace(case.hints, winner=case.hints.winner or 0, timed=False))
    with sides_of(state, Run(untimed)) as sides:
        failure = sides.eager_under(mode, *contexts).failure
    running = False
    why = failure.message if failure else None if mode.entries else "it calls nothing compiled"
    if not failure and any(map(_is_unwritten, mode.allocated)):
        mode.found.add("a tensor that is never written")
    return {"error": why, "hazards": sorted(mode.found), "launches": sorted(made)}


def _is_unwritten(tensor: torch.Tensor) -> bool:
    memory = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())
    return len(memory) > 0 and bool(memory.eq(_UNWRITTEN).all())


@contextlib.contextmanager
def _launching(made: set[str], allowed: Collection[str] | None) -> Iterator[None]:
    from triton.runtime.jit import JITFunction

    stock = JITFunction.run

    def run(kernel: Any, *args: Any, grid: Any, **kwargs: Any) -> Any:
        given = dict(zip(kernel.arg_names, args, strict=False)) | kwargs
        with torch.utils._python_dispatch._disable_current_modes():
            storages: list[int] = []
            terms = [(name, _term(given[name], storages)) for name in sorted(given)]
            size = grid(_defaults(kernel) | given) if callable(grid) else grid
            contract = repr((kernel.fn.__name__, size and tuple(size), terms))
            launch = hashlib.sha256(contract.encode()).hexdigest()[:16]
            if allowed is not None and launch not in allowed:
                raise _OtherLaunch(f"{kernel.fn.__name__} would be launched in another way")
            made.add(launch)
            return stock(kernel, *args, grid=grid, **kwargs)

    with mock.patch.object(JITFunction, "run", run):
        yield


def _defaults(kernel: Any) -> dict[str, Any]:
    return {param.name: param.default for param in kernel.params if param.has_default}


def _term(value: Any, storages: list[int]) -> Any:
    """All of an argument that could decide an address. Only the elements of floats are left out."""
    if isinstance(value, torch.Tensor):
        storages.append(value.untyped_storage().data_ptr())
        shared = storages.index(storages[-1]), value.storage_offset()
        elements = None if value.is_floating_point() else value.tolist()
        return value.shape, value.stride(), value.dtype, shared, elements
    if hasattr(value, "block_shape"):  # a tensor descriptor
        value = [value.base, value.shape, value.strides, value.block_shape]
    if isinstance(value, tuple | list):
        return [_term(part, storages) for part in value]
    return getattr(value, "__name__", None) or str(value).partition(" at 0x")[0]
