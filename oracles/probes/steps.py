"""Notes the decompositions, passes and lowerings that a compilation takes, and leaves some out.

Uses the hooks of torch's `CompilerBisector`, `GraphTransformObserver`, the entries of Inductor's
pattern matcher, and the wrapper behind `torch.compile` (torch 2.9 to 2.16).
"""

import contextlib
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any
from unittest import mock

import torch
from torch._inductor import pattern_matcher
from torch._inductor.compiler_bisector import CompilerBisector
from torch._inductor.virtualized import V
from torch.fx.passes.graph_transform_observer import GraphTransformObserver

from oracles import switches

_ENTRIES = "LoweringPatternEntry", "GraphPatternEntry", "ReplacementPatternEntry"


class Steps:
    """The steps of one compiled side, each by the name of the switch that turns it off."""

    def __init__(self, off: Collection[str]) -> None:
        self.taken: dict[str, None] = {}
        """In the order in which they ended. A pass counts only if it changed a graph."""
        self._off = off

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        hooks: list[tuple[Any, str, Callable[[Any], Any]]] = [
            (CompilerBisector, "disable_subsystem", lambda stock: self._operator_is_off),
            (GraphTransformObserver, "apply_graph_pass", self._pass),
            (GraphTransformObserver, "apply_gm_pass", self._pass),
            (torch._TorchCompileInductorWrapper, "apply_options", self._options),
            *((getattr(pattern_matcher, entry), "apply", self._pattern) for entry in _ENTRIES),
        ]
        with contextlib.ExitStack() as stack:
            for owner, name, hook in hooks:
                stack.enter_context(mock.patch.object(owner, name, hook(getattr(owner, name))))
            yield

    def _takes(self, step: str) -> bool:
        if step not in self._off:
            self.taken[step] = None
        return step not in self._off

    def _operator_is_off(self, backend: str, subsystem: str, describe: Any = None) -> bool:
        if subsystem == "decomposition":
            found = re.search(r"op='([\w.]+)'", describe())
            return found is not None and not self._takes(switches.DECOMPOSITION + found[1])
        if subsystem == "lowerings":
            op = V.graph.current_node.target
            if op._schema.is_mutable or "Tensor" not in str(op._schema).partition("->")[2]:
                return False  # Inductor cannot call these as they are
            undecomposed = f"{switches.DECOMPOSITION}{op.overloadpacket}" in self._off
            return undecomposed or not self._takes(f"{switches.LOWERING}{op.overloadpacket}")
        return False

    def _pass(self, stock: Callable[..., Any]) -> Callable[..., Any]:
        def apply(observer: Any, transform: Any) -> Any:
            step = switches.PASS + observer.passname
            if step in self._off:
                return None
            before, changed = _outline(observer.gm), True
            try:
                result = stock(observer, transform)
                changed = _outline(observer.gm) != before
                return result
            finally:
                if changed:
                    self._takes(step)

        return apply

    def _pattern(self, stock: Callable[..., Any]) -> Callable[..., Any]:
        def apply(entry: Any, *args: Any) -> None:
            if self._takes(switches.PASS + _pattern_name(entry)):
                stock(entry, *args)

        return apply

    def _options(self, stock: Callable[..., Any]) -> Callable[..., Any]:
        def apply_options(wrapper: Any, options: Any) -> None:
            if isinstance(options, dict):
                options = {k: v for k, v in options.items() if self._takes(f"{switches.OPTION}{k}")}
            stock(wrapper, options)

        return apply_options


def _outline(module: Any) -> list[tuple[Any, ...]]:
    return [(node, node.target, id(node.args), id(node.kwargs)) for node in module.graph.nodes]


def _pattern_name(entry: Any) -> str:
    """Its handler's name, or that of the function which its replacement was traced from."""
    if handler := getattr(entry, "handler", None):
        return str(getattr(handler, "__name__", "pattern"))
    cells = getattr(entry.extra_check, "__closure__", None) or ()
    names = getattr(getattr(entry.extra_check, "__code__", None), "co_freevars", ())
    search = dict(zip(names, cells, strict=False)).get("search_fn")
    return str(getattr(search and search.cell_contents, "__name__", "pattern"))
