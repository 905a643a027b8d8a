"""Judges the numbers that a compiled graph draws in its own way, by their distribution.

It also tells whether a graph may have drawn other numbers than eager mode did, unseen.
"""

import copy
import itertools
import time
from collections.abc import Callable
from typing import Any

import torch

from oracles.difference import DISTRIBUTION, Difference
from oracles.judge import compare
from oracles.judge.distribution import MODEL_DRAWS, Distribution
from oracles.probes.operators import nodes_of
from oracles.watch.call import Call
from oracles.watch.reference import Reference, copied, is_random
from oracles.watch.state import Ambient, reseed

_EAGER_DRAWS, _COMPILED_DRAWS = MODEL_DRAWS + 48, 4
"""Four compiled results all lie beyond 48 of eager's, by chance, in under 1 of 250,000 tries."""
_SECONDS = 120
_OTHER_SEED = 0x5EED_0DD5


def wrong_distributions(call: Call, compiled: Callable[..., Any]) -> list[Difference]:
    """The results that lie far from eager's, in the same way for each of several seeds."""
    tolerance = compare.tolerance_of(torch.zeros(0, dtype=call.reference.coarsest, device="cpu"))

    def draw(function: Callable[..., Any], seed: int) -> dict[str, torch.Tensor]:
        def seeded(*inputs: Any) -> Any:
            reseed(call.reference.devices, seed)
            return function(*inputs)

        facts = call.eager_forward(seeded).items()
        drawn = {path: values for (path, aspect), values in facts if aspect == "values"}
        return {
            p: compare.widen(compare.sample(v)).flatten() for p, v in drawn.items() if v.numel()
        }

    eager = [draw(call.reference.function, seed) for seed in range(_EAGER_DRAWS)]
    actual = [draw(compiled, _EAGER_DRAWS + seed) for seed in range(_COMPILED_DRAWS)]
    found = []
    for path, first in eager[0].items():
        alike = all(path in other and other[path].shape == first.shape for other in eager + actual)
        if alike and not all(other[path].equal(first) for other in eager):
            distribution = Distribution([other[path] for other in eager], tolerance, 0.0)
            outliers = [distribution.outliers(other[path]) for other in actual]
            always = [said for key, said in outliers[0].items() if all(key in o for o in outliers)]
            found += [Difference(path, DISTRIBUTION, *said) for said in always[:1]]
    return found


def may_hide_a_draw(graph: Any, call: Call) -> bool:
    """Whether some call could draw other numbers, and leave the forward results right.

    Dropout before a weight of zeros can, and so can one whose effect is lost in rounding. Its mask
    still decides the gradients, so those cannot be compared with eager's.
    """
    plain, deadline = copy.copy(call), time.monotonic() + _SECONDS
    plain.reference = Reference.of(graph, call.reference.names)
    for index in reversed(range(sum(map(is_random, nodes_of(graph))))):
        function, drew = _redrawn(graph, index, plain.reference.devices)
        if time.monotonic() > deadline or (not plain.tells_apart(function) and any(drew)):
            return True
    return False


def _redrawn(
    graph: Any, index: int, devices: set[torch.device]
) -> tuple[Callable[..., Any], list[bool]]:
    """The graph with other numbers in one of its random calls alone, and whether that has drawn."""
    indices, drew = itertools.count(), []

    def rewrite(node: Any) -> None:
        if not is_random(node) or next(indices) != index:
            return
        is_method, target = node.op == "call_method", node.target

        def otherwise(*args: Any, **kwargs: Any) -> Any:
            with Ambient(devices).again():
                reseed(devices, _OTHER_SEED)
                before = Ambient(devices)
                result = (getattr(torch.Tensor, target) if is_method else target)(*args, **kwargs)
                drew.append(before.has_drawn())
            return result

        with node.graph.inserting_after(node):  # which stays, so that later calls draw as before
            node.replace_all_uses_with(node.graph.call_function(otherwise, node.args, node.kwargs))

    return copied(graph, rewrite).forward, drew
