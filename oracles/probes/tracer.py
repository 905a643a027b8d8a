"""Lists the lines of torch that a block of code executes. It can watch torch being imported, too.

Python 3.12 reports each line once, at almost no cost. Older versions trace every line of each
watched function, which for the whole compiler makes a compilation a few times slower. Uses Dynamo's
`skip_code` (torch 2.9 to 2.16).
"""

import contextlib
import functools
import linecache
import operator
import sys
import threading
import types
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from oracles import diffs, syntax
from oracles.probes import own_code

COMPILER = tuple(
    f"torch/{start}"
    for start in (
        *("_dynamo/", "_functorch/", "_inductor/", "_higher_order_ops/", "_subclasses/"),
        *("_decomp/", "_refs/", "_prims", "_meta_registrations", "fx/experimental/", "fx/passes/"),
        *("_library/", "utils/_sympy/"),
    )
)
_ROOT = diffs.location("torch/")
_COMPILER = tuple(map(diffs.location, COMPILER))
_LINE = operator.itemgetter(2)
_TOOLS = 3, 4  # no standard tool has these numbers


class Watchlist:
    """Some lines, each as `torch/_inductor/lowering.py:131`."""

    def __init__(self, points: Iterable[str]) -> None:
        self._points: dict[str, dict[int, str]] = {}
        self._covered: dict[tuple[str, int, str], bool] = {}
        location = functools.cache(diffs.location)
        for point in points:
            file, _, line = point.partition(":")
            if line:
                self._points.setdefault(location(file), {})[int(line)] = point

    @property
    def size(self) -> int:
        return sum(map(len, self._points.values()))

    def covers(self, code: types.CodeType) -> bool:
        if (lines := self._points.get(code.co_filename)) is None:
            return False
        key = code.co_filename, code.co_firstlineno, code.co_name
        if key not in self._covered:  # with no generator, which Dynamo would try to compile
            self._covered[key] = not lines.keys().isdisjoint(map(_LINE, code.co_lines()))
        return self._covered[key]

    def point(self, file: str, line: int) -> str | None:
        return self._points.get(file, {}).get(line)

    def among(self, lines: Iterable[tuple[str, int]]) -> tuple[str, ...]:
        return tuple(filter(None, (self.point(file, line) for file, line in lines)))


class Tracer:
    """Collects lines in the order in which they first ran, by default of the whole compiler."""

    def __init__(
        self,
        covers: Callable[[types.CodeType], bool] | None = None,
        note: Callable[[types.FrameType], Any] | None = None,
        *,
        repeats: bool = False,
    ) -> None:
        """With `repeats`, a line that is taken out of `lines` comes back when it runs again."""
        self._repeats = repeats
        self.lines: dict[tuple[str, int], Any] = {}
        """Each with what `note` gave for its frame, when it first ran."""
        self._covers, self._note = covers or _in_compiler, note or _no_note

    @property
    def points(self) -> tuple[str, ...]:
        """Each line within a function, as `torch/_inductor/lowering.py:var_mean_helper_:120`."""
        named = ((function_at(file, line), line) for file, line in self.lines)
        return tuple(f"{function}:{line}" for function, line in named if function)

    def installed(self) -> contextlib.AbstractContextManager[None]:
        return self._monitored() if sys.version_info >= (3, 12) else self._traced()

    @contextlib.contextmanager
    def _monitored(self) -> Iterator[None]:
        monitoring = sys.monitoring  # type: ignore[attr-defined,unused-ignore]

        watched: list[types.CodeType] = []

        def on_start(code: types.CodeType, offset: int) -> Any:
            if self._covers(code):
                watched.append(code)
                monitoring.set_local_events(tool, code, monitoring.events.LINE)
            return monitoring.DISABLE

        def on_line(code: types.CodeType, line: int) -> Any:
            if (place := (code.co_filename, line)) not in self.lines:
                self.lines[place] = self._note(sys._getframe(1))
            return None if self._repeats else monitoring.DISABLE

        _hide_from_dynamo([on_start, on_line, self._covers, self._note])
        tool = next(number for number in _TOOLS if monitoring.get_tool(number) is None)
        monitoring.use_tool_id(tool, "compile-fuzz lines")
        monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
        monitoring.register_callback(tool, monitoring.events.LINE, on_line)
        monitoring.restart_events()
        monitoring.set_events(tool, monitoring.events.PY_START)
        try:
            yield
        finally:
            monitoring.set_events(tool, 0)
            for code in watched:
                monitoring.set_local_events(tool, code, 0)
            monitoring.free_tool_id(tool)

    @contextlib.contextmanager
    def _traced(self) -> Iterator[None]:
        lines, covers, note = self.lines, self._covers, self._note

        def on_line(frame: types.FrameType, event: str, value: Any) -> Any:
            if (place := (frame.f_code.co_filename, frame.f_lineno)) not in lines:
                lines[place] = note(frame)
            return on_line

        def on_call(frame: types.FrameType, event: str, value: Any) -> Any:
            return on_line if covers(frame.f_code) else None

        _hide_from_dynamo([on_line, on_call, covers, note])
        with contextlib.ExitStack() as stack:
            # No tracer can be set on autograd's CUDA thread, which compiles backward graphs.
            if autograd := sys.modules.get("torch.autograd"):
                stack.enter_context(autograd.set_multithreading_enabled(False))
            for set_tracer in (threading.settrace, sys.settrace):
                set_tracer(on_call)
                stack.callback(set_tracer, None)
            yield


def _in_compiler(code: types.CodeType) -> bool:
    """The user's own files count too. This calls no Python, which Dynamo would try to compile."""
    return code.co_filename.startswith((*_COMPILER, *own_code.patches, *own_code.backends))


def _no_note(frame: types.FrameType) -> None:
    return None


def _hide_from_dynamo(callbacks: Collection[Any]) -> None:
    if eval_frame := sys.modules.get("torch._dynamo.eval_frame"):
        for callback in callbacks:
            eval_frame.skip_code(callback.__code__)


def function_at(file: str, line: int) -> str | None:
    """The function of torch or of the user's around a line. An inner one counts as its outer."""
    is_own = own_code.has(file)
    if not (is_own or file.startswith(_ROOT)) or (name := _functions(file).get(line)) is None:
        return None
    return f"{own_code.short_name(file) if is_own else 'torch/' + file.removeprefix(_ROOT)}:{name}"


@functools.cache
def _functions(file: str) -> dict[int, str]:
    if not file.endswith(".py"):  # torch names some generated code after its own files
        return {}
    return syntax.functions_by_line("".join(linecache.getlines(file)))
