"""Leaves out of a graph the lines that eager mode cannot run on DTensors.

They run as each of two ranks in turn, in a group whose collectives move no data. So only what they
raise counts. Uses torch's fake process group and DTensor's propagator (torch 2.9 to 2.16).
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any, Protocol
from unittest import mock

import torch
import torch.distributed as dist

from generators.builder import require
from generators.model import mentions
from generators.tensors import growth
from generators.tensors.graph import new_scope, plain_torch
from generators.tensors.model import RESULT, Given, Line, Request, Sketch, on_call

_MOST_PROPAGATIONS = 400


class Converting(Protocol):
    def template(self, given: Given, sketch: Sketch) -> str: ...


def regrow(
    request: Request,
    lines: frozenset[int],
    features: frozenset[str],
    convert: Callable[[Sketch], Converting],
) -> Sketch:
    """As `growth.regrow`, and also without those lines. The templates may name a `mesh`."""
    require(dist.is_available() and not dist.is_initialized())
    while True:
        sketch = growth.regrow(request, lines, features)
        failing: set[int] = set()
        for call in range(request.calls):
            with plain_torch(), _one_of_two(call % 2) as names:
                failing.update(_failing(sketch, convert(sketch), call, names))
        if not failing:
            return sketch
        lines |= failing


@contextlib.contextmanager
def _one_of_two(rank: int) -> Iterator[dict[str, Any]]:
    from torch.distributed import tensor
    from torch.testing._internal.distributed.fake_pg import FakeStore

    dist.init_process_group("fake", store=FakeStore(), rank=rank, world_size=2)
    try:
        names = "DTensor", "Replicate", "Shard", "distribute_module", "distribute_tensor"
        mesh = tensor.init_device_mesh("cpu", (2,))
        yield {name: getattr(tensor, name) for name in names} | {"mesh": mesh}
    finally:
        dist.destroy_process_group()


def _failing(sketch: Sketch, converted: Converting, call: int, names: Any) -> Iterator[int]:
    scope = new_scope(names)
    for given in sketch.givens:
        with contextlib.suppress(Exception):  # the lines that read it then fail
            exec(given.statement(call, converted.template(given, sketch)), scope)
    for number, line in sketch.lines:
        try:
            with _limited():
                _run(line, sketch, scope)
        except (Exception, _TooSlow):
            yield number
            for name in line.results:  # which become arguments, so that the rest can go on
                value = sketch.values[name]
                ones = torch.ones(on_call(value.shape, call), dtype=getattr(torch, value.dtype))
                scope[name] = names["distribute_tensor"](ones, names["mesh"])


class _TooSlow(BaseException):
    """No `except Exception` of torch's may catch this."""


def _limited() -> contextlib.AbstractContextManager[Any]:
    """DTensor shards some operators by trying out their decompositions, which can take minutes."""
    from torch.distributed.tensor import DTensor

    owner, tries = DTensor._op_dispatcher.sharding_propagator, itertools.count()
    stock = owner.propagate_op_sharding

    def counted(schema: Any) -> Any:
        if next(tries) > _MOST_PROPAGATIONS:
            raise _TooSlow
        return stock(schema)

    return mock.patch.object(owner, "propagate_op_sharding", counted)


def _run(line: Line, sketch: Sketch, scope: dict[str, Any]) -> None:
    values = (sketch.values.get(name) for name in (*mentions(line.code), *line.results))
    require(not any(value and value.dtype == "int16" for value in values))  # gloo has none
    require("conv" not in line.code)  # DTensor takes just one placement for it, and does not check
    exec(line.code.replace(RESULT, ", ".join(line.results)), scope)
    memory = sketch.values[line.written].memory if line.written else None
    sharing = [n for n, value in sketch.values.items() if value.memory == memory and n in scope]
    for result in (scope[name] for name in line.results or sharing):
        require(result.full_tensor().shape == result.shape)
        if result.grad_fn:
            gradient = torch.ones(result.shape, dtype=result.dtype)
            result.backward(scope["distribute_tensor"](gradient, scope["mesh"]), retain_graph=True)
    for leaf in (scope[given.name] for given in sketch.givens if given.name in sketch.values):
        if leaf.is_leaf and leaf.grad is not None:
            leaf.grad.full_tensor()
