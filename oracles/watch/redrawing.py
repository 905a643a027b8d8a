"""Tells whether a graph may have drawn other random numbers than eager mode did, unseen."""

import copy
import itertools
import time
from collections.abc import Callable
from typing import Any

import torch

from oracles.probes.operators import nodes_of
from oracles.watch.call import Call
from oracles.watch.reference import Reference, copied, is_random
from oracles.watch.state import Ambient, reseed

_SECONDS = 120
"""After so long, the calls that are still untried count as able to hide a draw."""
_OTHER_SEED = 0x5EED_0DD5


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
