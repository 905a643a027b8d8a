"""Has an eager run drop the very elements that Inductor's code drops.

Inductor draws one seed for each dropout from torch's generator, and makes each element's number
from that seed and its position. Uses `inductor_prims.random` and `torch._inductor.compile` (torch
2.9 to 2.16). Where a torch draws in another way the results differ, which is no verdict by itself.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from oracles.probes.operators import nodes_of
from oracles.watch.reference import Reference, copied, examples

_LEAST_COUNT = 1 << 12
_INT64 = torch.iinfo(torch.int64)


def dropping_as_inductor(graph: Any, names: list[str]) -> Reference | None:
    """The graph's reference with Inductor's masks. None if it has no dropout."""
    total = sum(_chance(node) is not None for node in nodes_of(graph))
    if not total:
        return None
    seeds: list[torch.Tensor] = []
    indices = iter(range(total))

    def rewrite(node: Any) -> None:
        if (chance := _chance(node)) is None:
            return
        index, in_place = next(indices), _arguments(node)["inplace"]

        dtype = examples(node)[0].dtype  # which a wider run has to keep for the mask

        def masked(x: torch.Tensor) -> torch.Tensor:
            if not seeds:
                seeds.append(torch.randint(_INT64.min, _INT64.max, [total], device=x.device))
            kept = _mask(x, chance, dtype, seeds[0][index])
            return (
                x.mul_(kept).mul_(1 / (1 - chance)) if in_place else x * kept * (1 / (1 - chance))
            )

        node.target, node.args, node.kwargs = masked, (_arguments(node)["input"],), {}

    def afresh(function: Callable[..., Any] | None) -> Any:
        def run(*inputs: Any) -> Any:
            seeds.clear()
            return function and function(*inputs)

        return function and run

    reference = Reference.of(copied(graph, rewrite), names)
    wide = reference.wide
    reference.function, reference.wide = afresh(reference.function), lambda: afresh(wide())
    return reference


def _arguments(node: Any) -> dict[str, Any]:
    bound = inspect.signature(F.dropout).bind(*node.args, **node.kwargs)
    bound.apply_defaults()
    return bound.arguments


def _chance(node: Any) -> float | None:
    """That of dropping an element, for a call of dropout which draws."""
    given = _arguments(node) if node.target is F.dropout else {}
    draws = given.get("training") is True and isinstance(given["p"], float) and 0 < given["p"] < 1
    return given["p"] if draws else None


def _mask(x: torch.Tensor, chance: float, dtype: torch.dtype, seed: torch.Tensor) -> torch.Tensor:
    """The elements that are kept. Their numbers follow their order in memory."""
    order = sorted(range(x.ndim), key=lambda axis: -x.stride(axis))
    with torch.utils._python_dispatch._disable_current_modes():
        count = max(_LEAST_COUNT, 1 << (x.numel() - 1).bit_length())
        kept = _drawing(count, chance, dtype, x.device)(seed.clone())[0][: x.numel()]
    return kept.view([x.shape[axis] for axis in order]).permute([*map(order.index, range(x.ndim))])


@functools.cache
def _drawing(count: int, chance: float, dtype: torch.dtype, device: torch.device) -> Any:
    """Inductor makes the whole mask, since versions differ in how they round before comparing."""
    from torch._inductor import inductor_prims

    body = torch.fx.Graph()
    numbers = body.call_function(inductor_prims.random, ([count], body.placeholder("seed"), "rand"))
    body.output((body.call_method("gt", (body.call_method("to", (numbers, dtype)), chance)),))
    seed = torch.zeros((), dtype=torch.int64, device=device)
    with torch.no_grad(), torch.random.fork_rng([device] if device.type == "cuda" else []):
        options = {"triton.cudagraphs": False}
        return torch._inductor.compile(torch.fx.GraphModule({}, body), [seed], options)
