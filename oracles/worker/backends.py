"""Watches the graphs that reach a back end, and can stop the compiler at an earlier stage.

Cases get the real `torch.compile`, so this hooks the two wrapper classes behind it
(`torch._TorchCompileWrapper` and `_TorchCompileInductorWrapper`, torch 2.9 to 2.16).
"""

import contextlib
import re
import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch

from oracles.verdict import Stage

# IEEE 754 and torch leave the sign of a zero from these open: it depends on the order of
# operands, on the neutral element of a sum, or on whether the operation is fused or dropped.
_ANY_ZERO = re.compile(
    r"max|min|clamp|clip|relu|hard|thresh|shrink|sum|mean|norm|mm|matmul|dot|linear|conv|outer"
    r"|sort|topk|median|index_add|index_put|scatter|lerp|addc|remainder|mod|floordiv|floor_div|sign"
    r"|sgn|elu|triton|trace|pool|autograd"
)


class Backends:
    """What one compiled side asked of its back ends."""

    def __init__(self, limit: Stage | None, announce: Callable[[Stage], None]) -> None:
        self.stage = Stage.DYNAMO
        """The last stage that any graph was sent through."""
        self.graphs = 0
        self.seconds = 0.0
        self.zero_signs_hold = True
        self._limit = limit or Stage.INDUCTOR
        self._announce = announce

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for wrapper in (torch._TorchCompileWrapper, torch._TorchCompileInductorWrapper):
                hook = self._hook(wrapper.__call__)
                stack.enter_context(mock.patch.object(wrapper, "__call__", hook))
            yield

    def _hook(self, stock: Callable[..., Any]) -> Callable[..., Any]:
        def compile_graph(wrapper: Any, graph: Any, inputs: Any, **options: Any) -> Any:
            asked = _stage_of(wrapper.compiler_name)
            stage = min(asked, self._limit, key=list(Stage).index)
            self.stage = max(self.stage, stage, key=list(Stage).index)
            self.graphs += 1
            self._announce(self.stage)
            if stage is not Stage.DYNAMO and _leaves_zero_signs_open(graph):
                self.zero_signs_hold = False
            started = time.monotonic()
            try:
                if stage is asked:
                    return stock(wrapper, graph, inputs, **options)
                return torch._dynamo.lookup_backend(stage.backend)(graph, inputs)
            finally:
                self.seconds += time.monotonic() - started

        return compile_graph


def _stage_of(backend: str) -> Stage:
    if backend == "inductor":
        return Stage.INDUCTOR
    return Stage.AOT if backend.startswith(("aot", "cudagraphs")) else Stage.DYNAMO


def _leaves_zero_signs_open(graph: Any) -> bool:
    nodes = [
        node for part in graph.modules() if hasattr(part, "graph") for node in part.graph.nodes
    ]
    return any(
        getattr(node.meta.get("example_value"), "requires_grad", False)  # gradients are sums
        or (node.op.startswith("call") and _ANY_ZERO.search(str(node.target)))
        for node in nodes
    )
