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
from oracles.worker.operators import operator_of
from oracles.worker.prefixes import Nodes

# IEEE 754 and torch leave the sign of a zero from these open: it depends on the order of
# operands, on the neutral element of a sum, or on whether the operation is fused or dropped.
_ANY_ZERO = re.compile(
    r"max|min|clamp|clip|relu|hard|thresh|shrink|sum|mean|norm|mm|matmul|dot|linear|conv|outer"
    r"|sort|topk|median|index_add|index_put|scatter|lerp|addc|remainder|mod|floordiv|floor_div|sign"
    r"|sgn|elu|triton|trace|pool|autograd"
)
_HALVES = torch.float16, torch.bfloat16


class Backends:
    """What one compiled side asked of its back ends."""

    def __init__(
        self, limit: Stage | None, announce: Callable[[Stage], None], nodes: Nodes
    ) -> None:
        self.stage = Stage.DYNAMO
        """The last stage that any graph was sent through."""
        self.graphs = 0
        self.operators: set[str] = set()
        self.has_halves = False
        """Whether a graph has a float16 or bfloat16 tensor."""
        self.seconds = 0.0
        self.zero_signs_hold = True
        self._limit = limit or Stage.INDUCTOR
        self._announce, self._nodes = announce, nodes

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
            nodes = _nodes_of(graph)
            self.operators.update(filter(None, map(operator_of, nodes)))
            self.has_halves |= any(_example(node, "dtype") in _HALVES for node in nodes)
            if stage is not Stage.DYNAMO and any(map(_leaves_zero_signs_open, nodes)):
                self.zero_signs_hold = False

            def backend() -> Any:
                if stage is asked:
                    return stock(wrapper, graph, inputs, **options)
                return torch._dynamo.lookup_backend(stage.backend)(graph, inputs)

            started = time.monotonic()
            try:
                return self._nodes.compile(graph, backend, _options(wrapper, inputs))
            finally:
                self.seconds += time.monotonic() - started

        return compile_graph


def _options(wrapper: Any, inputs: Any) -> list[str]:
    """The keywords of `torch.compile` that would send a graph the same way, as source."""
    dynamic = any(isinstance(value, torch.SymInt) for value in inputs)
    config = getattr(wrapper, "config", None)
    return ["dynamic=True"] * dynamic + [f"options={config!r}"] * bool(config)


def _stage_of(backend: str) -> Stage:
    if backend == "inductor":
        return Stage.INDUCTOR
    return Stage.AOT if backend.startswith(("aot", "cudagraphs")) else Stage.DYNAMO


def _nodes_of(graph: Any) -> list[Any]:
    """Those of a captured graph, and of the graphs inside it."""
    return [node for part in graph.modules() if hasattr(part, "graph") for node in part.graph.nodes]


def _example(node: Any, attribute: str) -> Any:
    return getattr(node.meta.get("example_value"), attribute, None)


def _leaves_zero_signs_open(node: Any) -> bool:
    open_by_itself = node.op.startswith("call") and _ANY_ZERO.search(str(node.target))
    return bool(open_by_itself or _example(node, "requires_grad"))  # gradients are sums
