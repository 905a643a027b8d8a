"""Records which operators, lowerings, decompositions and pattern rewrites the cases reach.

Uses `OutputGraph.call_user_compiler`, `GraphLowering.call_function`, `maybe_handle_decomp` and the
entries of Inductor's pattern matcher (torch 2.9 to 2.16).
"""

import importlib
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._dynamo.output_graph import OutputGraph
from torch._inductor import decomposition, graph, lowering, pattern_matcher
from torch.fx.experimental import proxy_tensor

_PASSES = "torch._inductor.fx_passes."
_OTHER_BACK_ENDS = ("mkldnn_fusion", "quantization", "micro_pipeline_tp", "fsdp", "ddp_fusion")
"""Passes for C++ kernels and for several devices."""


def watch(add: Callable[[str], None]) -> None:
    """Report each `operator:`, `lowering:`, `decomposition:` and `pattern:` point from now on."""

    def on_graph(output: Any, module: Any, *rest: Any) -> None:
        for part in module.modules():
            for node in part.graph.nodes if hasattr(part, "graph") else ():
                if node.op in ("call_function", "call_method"):
                    add(f"operator:{getattr(node.target, '__name__', node.target)}")

    def on_lowering(lowered: Any, target: Any, *rest: Any) -> None:
        if _has_own_lowering(target):
            add(f"lowering:{_name(target)}")
            add(f"any-lowering:{_name(target)}")

    _before(OutputGraph, "call_user_compiler", on_graph)
    _before(graph.GraphLowering, "call_function", on_lowering)
    for entry in pattern_matcher.PatternEntry.__subclasses__():
        _before(entry, "apply", lambda entry, *rest: add(f"pattern:{_rewrite(entry).__name__}"))
    decompose = proxy_tensor.maybe_handle_decomp

    def watched(mode: Any, operator: Any, *args: Any, **kwargs: Any) -> Any:
        result = decompose(mode, operator, *args, **kwargs)
        if result is not NotImplemented:
            add(f"decomposition:{_name(operator)}")
        return result

    proxy_tensor.maybe_handle_decomp = watched


def everything() -> list[str]:
    """The target's own lowerings, decompositions and patterns. Overloads count as one.

    An `any-lowering` may be one that ordinary graphs never hold when they get to Inductor: it is
    decomposed or made functional first, or it is for quantized or distributed code.
    """
    decomposed = decomposition.select_decomp_table()
    own = [target for target in lowering.lowerings if _has_own_lowering(target)]
    overloads = [t for t in own if not isinstance(t, torch._ops.OpOverloadPacket)]
    held = {_name(target) for target in overloads if _survives_tracing(target, decomposed)}
    points = {f"lowering:{name}" for name in held}
    points |= {f"any-lowering:{_name(target)}" for target in overloads}
    points |= {f"decomposition:{_name(op)}" for op in decomposed if _is_functional(op)}
    points |= {f"pattern:{function.__name__}" for function in _rewrites()}
    return sorted(points)


def _before(owner: Any, name: str, note: Callable[..., None]) -> None:
    stock = getattr(owner, name)

    def noting(*args: Any, **kwargs: Any) -> Any:
        note(*args)
        return stock(*args, **kwargs)

    setattr(owner, name, noting)


def _has_own_lowering(target: Any) -> bool:
    """Some operators that Inductor lists as fallbacks fall back only for certain arguments."""
    handler = lowering.lowerings.get(target)
    return handler is not None and not getattr(handler, "_is_fallback_handler", False)


def _name(target: Any) -> str:
    if isinstance(target, torch._ops.OpOverload):
        return str(target.overloadpacket)
    return str(getattr(target, "__name__", target))


def _is_functional(target: Any) -> bool:
    """Whether it is one of torch's own operators that writes to no argument."""
    return (
        isinstance(target, torch._ops.OpOverload)
        and target.namespace in ("aten", "prims")
        and not target._schema.is_mutable
    )


def _survives_tracing(target: Any, decomposed: Any) -> bool:
    if not isinstance(target, torch._ops.OpOverload):
        return not isinstance(target, type)
    if not torch._C._dispatch_has_kernel(target.name()):  # an overload of TorchScript alone
        return False
    composite = torch._C.DispatchKey.CompositeImplicitAutograd
    rewritten = target in decomposed or target.has_kernel_for_dispatch_key(composite)
    return _is_functional(target) and not rewritten


def _rewrite(entry: Any) -> Any:
    """The function that a pattern is known by: its handler, or the code that it searches for."""
    if hasattr(entry, "handler"):
        return entry.handler
    searched = inspect.getclosurevars(entry.extra_check).nonlocals.get(
        "search_fn", entry.extra_check
    )
    return getattr(searched, "func", searched)


def _rewrites() -> Iterator[Any]:
    for stage in ("pre_grad", "joint_graph", "post_grad", "freezing_patterns"):
        importlib.import_module(_PASSES + stage).lazy_init()
    modules = [module for name, module in sys.modules.items() if name.startswith(_PASSES)]
    for held in (value for module in modules for value in vars(module).values()):
        parts = held.values() if type(held) is dict else held if type(held) is list else [held]
        for part in parts:
            if isinstance(part, pattern_matcher.PatternMatcherPass):
                for entry in (entry for entries in part.patterns.values() for entry in entries):
                    if not _rewrite(entry).__module__.endswith(_OTHER_BACK_ENDS):
                        yield _rewrite(entry)
