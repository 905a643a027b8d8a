"""Lists the lines of the compiler that a block of code executes.

Python 3.12 reports each line once, at almost no cost. Older versions trace every line, which makes
a compilation a few times slower. Uses Dynamo's `skip_code` (torch 2.9 to 2.16).
"""

import contextlib
import functools
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from oracles import syntax

_ROOT = Path(torch.__file__).parent
_COMPILER = tuple(
    f"{_ROOT}/{start}"
    for start in (
        *(
            "_dynamo/",
            "_functorch/",
            "_inductor/",
            "_higher_order_ops/",
            "_subclasses/",
            "_decomp/",
        ),
        *("_refs/", "_prims", "_meta_registrations", "fx/experimental/", "fx/passes/", "_library/"),
        "utils/_sympy/",
    )
)
_TOOL = 3  # no standard tool has this number


class Executed:
    """Collects lines in the order in which they first ran."""

    def __init__(self) -> None:
        self._lines: dict[tuple[str, int], None] = {}

    @property
    def points(self) -> tuple[str, ...]:
        """Each line within a function, as `torch/_inductor/lowering.py:var_mean_helper_:120`."""
        named = ((function_at(file, line), line) for file, line in self._lines)
        return tuple(f"{function}:{line}" for function, line in named if function)

    def installed(self) -> contextlib.AbstractContextManager[None]:
        return self._monitored() if sys.version_info >= (3, 12) else self._traced()

    @contextlib.contextmanager
    def _monitored(self) -> Iterator[None]:
        monitoring = sys.monitoring  # type: ignore[attr-defined,unused-ignore]

        def on_line(code: types.CodeType, line: int) -> Any:
            if code.co_filename.startswith(_COMPILER):
                self._lines[code.co_filename, line] = None
            return monitoring.DISABLE

        torch._dynamo.eval_frame.skip_code(on_line.__code__)
        monitoring.use_tool_id(_TOOL, "compile-fuzz lines")
        monitoring.register_callback(_TOOL, monitoring.events.LINE, on_line)
        monitoring.restart_events()
        monitoring.set_events(_TOOL, monitoring.events.LINE)
        try:
            yield
        finally:
            monitoring.set_events(_TOOL, 0)
            monitoring.free_tool_id(_TOOL)

    @contextlib.contextmanager
    def _traced(self) -> Iterator[None]:
        lines = self._lines

        def on_line(frame: types.FrameType, event: str, value: Any) -> Any:
            lines[frame.f_code.co_filename, frame.f_lineno] = None
            return on_line

        def on_call(frame: types.FrameType, event: str, value: Any) -> Any:
            return on_line if frame.f_code.co_filename.startswith(_COMPILER) else None

        for callback in (on_line, on_call):
            torch._dynamo.eval_frame.skip_code(callback.__code__)
        sys.settrace(on_call)
        try:
            yield
        finally:
            sys.settrace(None)


def function_at(file: str, line: int) -> str | None:
    """The function or method of torch around a line. An inner function counts as its outer one."""
    if not file.startswith(f"{_ROOT}/") or (name := _functions(file).get(line)) is None:
        return None
    return f"torch/{file.removeprefix(f'{_ROOT}/')}:{name}"


@functools.cache
def _functions(file: str) -> dict[int, str]:
    if not Path(file).is_file():  # torch names some generated code after its own files
        return {}
    return syntax.functions_by_line(Path(file).read_text(encoding="utf-8"))
