"""Records which parts of the compiler cases reach: lines, guard kinds and variable classes.

Lines need `sys.monitoring` (Python 3.12), which reports each once and then costs nothing. Uses
`GuardBuilder`, `Guard.create` and `VariableTracker` (torch 2.9 to 2.16).
"""

import contextlib
import inspect
import linecache
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch._dynamo import guards
from torch._dynamo.variables import functions
from torch._dynamo.variables.base import VariableTracker

from oracles.probes import reach_tables
from oracles.probes.tracer import Tracer

_ROOT = f"{Path(torch.__file__).parent}/"
_WATCHED = tuple(
    _ROOT + folder for folder in ("_dynamo/", "_functorch/", "_inductor/", "_higher_order_ops/")
)
_MAPPED = (
    "_dynamo/variables/functions.py",
    "_dynamo/guards.py",
    "_higher_order_ops/triton_kernel_wrap.py",
)


class Reach:
    """Points are `guard:KIND`, `class:NAME`, `FILE:LINE` and those of `reach_tables`."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._new: list[str] = []
        self._watch_guards()
        self._watch_classes()
        reach_tables.watch(self._add)
        self._tracer, self._lines_taken = Tracer(_is_watched), 0
        self._tracing = contextlib.ExitStack()
        if sys.version_info >= (3, 12):
            self._tracing.enter_context(self._tracer.installed())

    def take(self) -> tuple[str, ...]:
        """The points first reached since the last call."""
        new, self._new = self._new, []
        lines = list(self._tracer.lines)[self._lines_taken :]
        self._lines_taken += len(lines)
        return (*new, *(f"{file.removeprefix(_ROOT)}:{line}" for file, line in lines))

    def _add(self, point: str) -> None:
        if point not in self._seen:
            self._seen.add(point)
            self._new.append(point)

    def _watch_guards(self) -> None:
        """Guards hold on to their builder's method, and some methods pass on to others."""
        create = torch._guards.Guard.create

        def watched(guard: Any, builder: Any) -> Any:
            self._add(f"guard:{guard.inner_create_fn().__name__}")
            return create(guard, builder)

        def look_up(builder: Any, name: str) -> Any:
            if name.isupper():
                self._add(f"guard:{name}")
            return object.__getattribute__(builder, name)

        torch._guards.Guard.create = watched
        guards.GuardBuilder.__getattribute__ = look_up

    def _watch_classes(self) -> None:
        initialize = VariableTracker.__init__
        met: set[type] = set()

        def watched(variable: Any, *args: Any, **kwargs: Any) -> None:
            if type(variable) not in met:
                met.add(type(variable))
                for cls in type(variable).__mro__:
                    if cls.__module__ == functions.__name__:
                        self._add(f"class:{cls.__name__}")
            initialize(variable, *args, **kwargs)

        VariableTracker.__init__ = watched


def _is_watched(code: types.CodeType) -> bool:
    return code.co_filename.startswith(_WATCHED)


def everything() -> list[str]:
    """Each guard kind, function-variable class, line of the mapped files and entry of a table."""
    points = [f"guard:{name}" for name in vars(guards.GuardBuilder) if name.isupper()]
    points += [
        f"class:{name}"
        for name, cls in inspect.getmembers(functions, inspect.isclass)
        if issubclass(cls, VariableTracker) and cls.__module__ == functions.__name__
    ]
    for file in _MAPPED if sys.version_info >= (3, 12) else ():
        module = compile("".join(linecache.getlines(_ROOT + file)), file, "exec")
        points += [f"{file}:{line}" for line in sorted(set(_lines_in_functions(module)))]
    return points + reach_tables.everything()


def _lines_in_functions(code: types.CodeType) -> Iterator[int]:
    if code.co_flags & inspect.CO_OPTIMIZED:
        yield from (n for _, _, n in code.co_lines() if n and n != code.co_firstlineno)
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _lines_in_functions(inner)
