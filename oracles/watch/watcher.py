"""Puts each graph that Dynamo compiles under the watcher that is at work.

Every way of compiling goes through `OutputGraph._call_user_compiler`, which this hooks, and knows
the wrapper classes behind `torch.compile` (torch 2.9 to 2.16).
"""

import contextlib
import functools
import os
import re
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch._dynamo import output_graph

from oracles.routes.stages import stage_of
from oracles.verdict import Stage
from oracles.watch import dropout, exports
from oracles.watch.extent import Extent
from oracles.watch.graphs import WatchedGraph, is_checking
from oracles.watch.reference import Reference, copied, lifted, obstacle
from oracles.watch.report import GraphReport, Order, ProcessReport
from oracles.watch.state import Unjudged

_SECONDS_BETWEEN_SAVES = 1.0
_at_work: list["Watcher"] = []


class Watcher:
    """Checks the graphs that run while it is at work, and keeps this process's report."""

    def __init__(
        self,
        order: Order,
        folder: Path | None = None,
        file: str = "",
        told: Callable[[GraphReport], None] = lambda report: None,
    ) -> None:
        """It reports into `folder`, with the lines of `file`. `told` hears of each check."""
        self.order, self.file, self.has_ended = order, file, False
        self.report = ProcessReport(sys.executable, os.getpid())
        self.extent = Extent()
        self._folder, self._told = folder, told
        self._graphs: weakref.WeakKeyDictionary[Any, WatchedGraph] = weakref.WeakKeyDictionary()
        self._lock, self._saved_at = threading.RLock(), 0.0

    @contextlib.contextmanager
    def at_work(self) -> Iterator[None]:
        """Graphs from before the first watcher are compiled again: torch keeps no copy of one."""
        self.start()
        try:
            yield
        finally:
            _at_work.remove(self)
            self.has_ended = True
            self.save()

    def start(self) -> None:
        _hook()
        _at_work.append(self)
        self.save()

    def start_anew(self) -> None:
        """In a forked process, which reports for itself."""
        self.report, self._lock = ProcessReport(sys.executable, os.getpid()), threading.RLock()
        self._graphs.clear()
        self.save()

    def watched(self, key: Any, place: str, *details: Any) -> WatchedGraph:
        """What it knows of a graph. `details` are the last arguments of `WatchedGraph`."""
        with self._lock:
            if key not in self._graphs:
                self._graphs[key] = WatchedGraph(self, self.add_graph(place), *details)
                self.save()
            return self._graphs[key]

    def add_graph(self, place: str) -> GraphReport:
        with self._lock:
            self.report.graphs.append(report := GraphReport(len(self.report.graphs) + 1, place))
            return report

    def tell(self, report: GraphReport) -> None:
        is_news = report.failure or report.checked <= Order.first + 1
        if is_news or time.monotonic() > self._saved_at + _SECONDS_BETWEEN_SAVES:
            self.save()
        self._told(report)

    def save(self) -> None:
        """Bring the report up to date. A full disk must not end the job."""
        with self._lock, contextlib.suppress(OSError):
            report, self._saved_at = self.report, time.monotonic()
            report.breaks, report.outside = self.extent.breaks(), self.extent.outside()
            if torch.distributed.is_available() and torch.distributed.is_initialized():
                report.rank = torch.distributed.get_rank()
            if self._folder and (report.graphs or report.breaks or self.order.script):
                report.save(self._folder)


def current() -> Watcher | None:
    """The innermost watcher, unless this thread is making one of its checks."""
    return _at_work[-1] if _at_work and not is_checking() else None


@functools.cache
def _hook() -> None:
    stock = output_graph.OutputGraph._call_user_compiler

    def call_user_compiler(output: Any, graph: Any, inputs: Any) -> Any:
        if output.export or output.package is not None or is_checking():
            return stock(output, graph, inputs)
        if watcher := current():
            watcher.extent.cover([*inputs, *graph.parameters()])
        held = lifted(pristine := copied(graph))
        names = _names(pristine)
        compiled, backend = stock(output, graph, inputs), _backend_of(output.compiler_fn)
        pristine.meta.update(graph.meta)
        if (stage := graph.meta.get("stage") or stage_of(backend)) is Stage.DYNAMO:
            return compiled  # which is its own eager run
        is_inductor = stage is Stage.INDUCTOR and not _draws_as_eager(backend)

        def reference() -> Reference:
            if reason := obstacle(pristine):
                raise Unjudged(reason)
            masked = is_inductor and dropout.dropping_as_inductor(pristine, names)
            return masked or Reference.of(pristine, names)

        code = output.root_tx.f_code
        place = f"{code.co_name} at {Path(code.co_filename).name}:{code.co_firstlineno}"
        place = re.sub(r"^torch_dynamo_resume_in_(\w+?)_at_\d+", r"the rest of \1", place)
        place = re.sub(r"^inner at external_utils.*", "a module of torch.nn", place)
        place = re.sub(r"case_\w{12}\.py:", "line ", place)

        def run(*inputs: Any) -> Any:
            if (watcher := current()) is None:
                return compiled(*inputs)
            watched = watcher.watched(pristine, place, reference, stage, pristine, backend)
            return watched.run(lambda *given: compiled(*given[: len(inputs)]), [*inputs, *held])

        return run

    if torch._dynamo.utils.counters["stats"]["unique_graphs"]:
        torch._dynamo.reset_code_caches()
    output_graph.OutputGraph._call_user_compiler = call_user_compiler
    Extent.hook(lambda: getattr(current(), "extent", None))
    exports.hook(current)
    os.register_at_fork(after_in_child=lambda: _at_work[-1].start_anew() if _at_work else None)


def _backend_of(function: Any) -> Any:
    """The back end itself, within Dynamo's wrappers and the one that splits a graph for DDP."""
    splitter = getattr(function, "__self__", None)
    inner = getattr(splitter, "backend_compile_fn", None)
    inner = inner or getattr(function, "_torchdynamo_orig_backend", None)
    return _backend_of(inner) if inner else function


def _draws_as_eager(backend: Any) -> bool:
    options = getattr(backend, "config", {})
    return bool(options.get("fallback_random", torch._inductor.config.fallback_random))


def _names(graph: Any) -> list[str]:
    """`fc.weight`, for Dynamo's `L['self']._modules['fc']._parameters['weight']`."""
    names: list[str] = []
    plumbing = "L", "G", "getattr", "_modules", "_parameters", "_buffers", "__dict__", "self", "fn"
    for node in graph.graph.find_nodes(op="placeholder"):
        source = getattr(node.meta.get("grapharg"), "source", None)
        text = getattr(source, "name", re.sub(r"^[lLgG]_+(self_+)?|_+$", "", node.name))
        words = re.findall(r"\w+", text() if callable(text) else text)  # a method until 2.10
        name = ".".join(word for word in words if word not in plumbing) or node.name
        names.append(f"{name}#{len(names)}" if name in names else name)
    return names
