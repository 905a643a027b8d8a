"""The route of `torch.compile`, with whichever back end a case names.

Cases get the real `torch.compile`, so this hooks the two wrapper classes behind it
(`torch._TorchCompileWrapper` and `_TorchCompileInductorWrapper`) and reads Dynamo's counters
(torch 2.9 to 2.16).
"""

import contextlib
import re
import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
import torch._inductor.cudagraph_trees  # replays are counted only once it is loaded

from oracles.probes import replays
from oracles.probes.operators import nodes_of, operator_of
from oracles.routes.backends import Choice
from oracles.routes.compilation import Compilation, Context
from oracles.routes.stages import stage_of, wants_cuda_graphs
from oracles.verdict import Stage
from oracles.worker.isolation import compilations
from oracles.worker.settings import held

# IEEE 754 and torch leave the sign of a zero from these open: it depends on the order of
# operands, on the neutral element of a sum, or on whether the operation is fused or dropped.
_ANY_ZERO = re.compile(
    r"max|min|clamp|clip|relu|hard|thresh|shrink|sum|mean|norm|mm|matmul|dot|linear|conv|outer"
    r"|sort|topk|median|index_add|index_put|scatter|lerp|addc|remainder|mod|floordiv|floor_div|sign"
    r"|sgn|elu|triton|trace|pool|autograd"
)
_HALVES = torch.float16, torch.bfloat16
_CACHE_HITS = ("aot_autograd", "autograd_cache_hit"), ("inductor", "fxgraph_cache_hit")


class TorchCompile(Compilation):
    """Watches the graphs that reach a back end, and can stop the compiler at an earlier stage."""

    @property
    def compile(self) -> Callable[..., Any]:
        return torch.compile  # type: ignore[no-any-return]

    @property
    def can_draw_as_eager(self) -> bool:
        return self.stage is not Stage.BACKEND

    def drawing_as_eager(self) -> Context:
        return held(torch._inductor.config, fallback_random=True)

    def rounding_as_eager(self) -> Context:
        return held(torch._inductor.config, emulate_precision_casts=True)

    @contextlib.contextmanager
    def uncached(self) -> Iterator[None]:
        with (
            held(torch._functorch.config, enable_autograd_cache=False),
            held(torch._inductor.config, fx_graph_cache=False),
            held(torch._dynamo.config, recompile_limit=256),  # a hit may have spared recompiles
        ):
            yield

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        wrappers = torch._TorchCompileWrapper, torch._TorchCompileInductorWrapper
        choice, stocks = Choice(self._instead), {kind: kind.__call__ for kind in wrappers}
        with contextlib.ExitStack() as stack:
            stack.callback(self._read_counters, choice, replays.in_all_threads())
            stack.enter_context(choice.installed())
            for kind in wrappers:
                stack.enter_context(mock.patch.object(kind, "__call__", self._hook(stocks, choice)))
            yield

    def _read_counters(self, choice: Choice, replays_before: int) -> None:
        self.own_backend = choice.own
        if replayed := replays.in_all_threads() - replays_before:
            self.cuda_graph_replays = (self.cuda_graph_replays or 0) + replayed
        counters = torch._dynamo.utils.counters
        self.frames = compilations()
        for message, count in counters["graph_break"].items():
            reason = message.strip().partition("\n")[0][:200]
            self.graph_breaks[reason] = self.graph_breaks.get(reason, 0) + count
        self.hit_recompile_limit = any("recompile" in r.lower() for r in counters["unimplemented"])
        self.hit_cache = any(counters[group][name] for group, name in _CACHE_HITS)

    def _hook(self, stocks: dict[type, Callable[..., Any]], choice: Choice) -> Callable[..., Any]:
        def compile_graph(named: Any, graph: Any, inputs: Any, **options: Any) -> Any:
            wrapper = choice.wrapper_for(named)
            stock = next(call for kind, call in stocks.items() if isinstance(wrapper, kind))
            options = options if wrapper is named else {}
            asked = stage_of(wrapper)
            stage = min(asked, self._last_stage or asked, key=list(Stage).index)
            self._note(stage, nodes_of(graph))
            if stage is self.stage:
                self.backend = wrapper.compiler_name if stage is asked else stage.backend
            if stage is asked and wants_cuda_graphs(wrapper):
                self.cuda_graph_replays = self.cuda_graph_replays or 0

            def backend() -> Any:
                if stage is asked:
                    return stock(wrapper, graph, inputs, **options)
                return torch._dynamo.lookup_backend(stage.backend)(graph, inputs)

            started = time.monotonic()
            try:
                compiled = self._nodes.compile(graph, backend, _options(wrapper, inputs))
            except Exception as error:
                self.fell_back |= not isinstance(error, torch._dynamo.exc.RestartAnalysis)
                raise
            finally:
                self.seconds += time.monotonic() - started
            graph.meta["stage"] = stage  # for the watcher
            return self._around(compiled) if self._around else compiled

        return compile_graph

    def _note(self, stage: Stage, nodes: list[Any]) -> None:
        self.stage = max(self.stage, stage, key=list(Stage).index)
        self.graphs += 1
        self._announce(self.stage)
        self.operators.update(filter(None, map(operator_of, nodes)))
        if stage in (Stage.INDUCTOR, Stage.BACKEND):
            self.widens_halves |= any(_example(node, "dtype") in _HALVES for node in nodes)
        if stage is not Stage.DYNAMO and any(map(_leaves_zero_signs_open, nodes)):
            self.zero_signs_hold = False


def _options(wrapper: Any, inputs: Any) -> list[str]:
    """The keywords of `torch.compile` that would send a graph the same way, as source."""
    dynamic = any(isinstance(value, torch.SymInt) for value in inputs)
    config = getattr(wrapper, "config", None)
    return ["dynamic=True"] * dynamic + [f"options={config!r}"] * bool(config)


def _example(node: Any, attribute: str) -> Any:
    return getattr(node.meta.get("example_value"), attribute, None)


def _leaves_zero_signs_open(node: Any) -> bool:
    open_by_itself = node.op.startswith("call") and _ANY_ZERO.search(str(node.target))
    return bool(open_by_itself or _example(node, "requires_grad"))  # gradients are sums
