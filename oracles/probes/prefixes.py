"""Compiles only the start of a case, so that a bisection can find where its failure begins.

Uses the metadata of Dynamo's graphs, and its translator's `starts_line` and `dispatch_table`
(torch 2.9 to 2.16).
"""

import collections
import contextlib
import copy
import functools
import inspect
import re
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch._dynamo import exc
from torch._dynamo.symbolic_convert import InstructionTranslatorBase

from oracles.cause import Site
from oracles.probes.at_work import lines_in
from oracles.probes.capture import Capture
from oracles.probes.operators import operator_of

_PASSABLE = torch.Tensor, torch.SymInt, torch.SymFloat, torch.SymBool


class Nodes:
    """The calls in one side's graphs, of which only the first `most` are compiled."""

    def __init__(self, file: str, most: int | None, capture_in: Path | None) -> None:
        self.sites: list[Site] = []
        self._file, self._most, self._capture_in = file, most, capture_in

    def compile(self, graph: Any, backend: Callable[[], Any], options: list[str]) -> Any:
        """Cut the graph short in place, have the back end compile it, and run the rest eagerly.

        `options` are those of `torch.compile`, as source, for a graph that is captured instead.
        """
        calls = [node for node in graph.graph.nodes if node.op.startswith("call")]
        is_new = "room" not in graph.meta  # the watcher may compile a copy, which is cut alike
        room = len(calls) if self._most is None else self._most - len(self.sites)
        room = graph.meta.setdefault("room", room)
        stack = traceback.walk_stack(inspect.currentframe())
        caller = next((n for frame, n in stack if frame.f_code.co_filename == self._file), None)
        site = functools.partial(site_of, file=self._file, caller=caller)
        self.sites += map(site, calls * is_new)
        if self._capture_in:
            path = self._capture_in / f"graph{len(self.sites):06}"
            return Capture(graph, path, options, site)
        if room >= len(calls):
            return backend()
        while room > 0 and not all(map(_is_passable, _live(calls[:room]))):
            room -= 1
        if room <= 0:
            return graph.forward
        rest = _split_off(graph, calls[:room], calls[room:])
        start = backend()
        return lambda *inputs: rest(*inputs, *start(*inputs))


def site_of(node: Any, file: str, caller: int | None = None) -> Site:
    """Where a call came from. `caller` is the line to give if none of `file` led to it."""
    lines = lines_in(node.meta.get("stack_trace"), file)
    modules = list((node.meta.get("nn_module_stack") or {}).values())
    path, kind = modules[-1] if modules else ("", None)
    name = getattr(kind, "__name__", None)
    return Site(lines[-1] if lines else caller, _module_path(path), name, operator_of(node))


def _module_path(source: str) -> str | None:
    """`layers.0`, for Dynamo's `L['self']._modules['layers']._modules['0']`."""
    plumbing = "L", "G", "getattr", "_modules", "__dict__", "__closure__", "cell_contents"
    names = [name for name in re.findall(r"\w+", source) if name not in plumbing]
    return re.sub(r"^(self|fn|args\.0)\b\.?", "", ".".join(names)) or None


def _live(start: list[Any]) -> list[Any]:
    """The nodes of a graph's start that the rest of it uses."""
    inside = set(start)
    return [node for node in start if not inside.issuperset(node.users)]


def _is_passable(node: Any) -> bool:
    return isinstance(node.meta.get("example_value"), _PASSABLE)


def _split_off(module: Any, start: list[Any], rest: list[Any]) -> Any:
    """Leave the module only its start. Gives the rest, which takes its inputs and its outputs."""
    graph, live, other = module.graph, _live(start), torch.fx.Graph()
    output = graph.output_node()
    given = [*graph.find_nodes(op="placeholder"), *live]
    copies = {node: other.placeholder(f"given{number}") for number, node in enumerate(given)}
    for node in [*graph.find_nodes(op="get_attr"), *rest, output]:
        copies[node] = other.node_copy(node, copies.__getitem__)
    remainder = torch.fx.GraphModule(copy.copy(module), other)
    output.args = (tuple(live),)
    for node in reversed(rest):
        graph.erase_node(node)
    module.recompile()
    return remainder


class Lines:
    """The lines of the case that Dynamo traces, of which it may trace only the first `most`."""

    def __init__(self, file: str, most: int | None) -> None:
        self.traced: dict[int, None] = {}
        self.elsewhere: dict[tuple[str, int], tuple[int, ...]] = {}
        """The traced lines of other files, each with the line of the case that first led there."""
        self._latest: tuple[int, ...] = ()
        self._file, self._most = file, most

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        stock = InstructionTranslatorBase.starts_line

        def starts_line(translator: Any, line: int) -> None:
            stock(translator, line)
            code = translator.f_code
            if code.co_filename != self._file:
                self.elsewhere.setdefault((code.co_filename, line), self._latest)
            elif line in self.traced or self._most is None or len(self.traced) < self._most:
                self.traced[line], self._latest = None, (line,)
            else:  # Dynamo then compiles what it has, and leaves the rest of the frame to Python
                translator.dispatch_table = collections.defaultdict(lambda: _decline)

        with mock.patch.object(InstructionTranslatorBase, "starts_line", starts_line):
            yield


def _decline(translator: Any, instruction: Any) -> None:
    raise exc.Unsupported("past the lines that may be traced")
