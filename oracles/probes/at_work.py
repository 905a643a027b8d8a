"""Tells from the compiler's stack which lines of the case it is working on.

Reads Dynamo's translators and guards, the metadata of graph nodes, and Inductor's matches, buffers
and scheduler nodes (torch 2.9 to 2.16).
"""

import contextlib
import re
import traceback
import types
from collections.abc import Iterable
from typing import Any

import torch
import torch.fx.traceback
from torch._C._dynamo.eval_frame import set_eval_frame
from torch._dynamo import eval_frame
from torch._dynamo.symbolic_convert import InstructionTranslatorBase
from torch._inductor import ir, pattern_matcher, scheduler

_MOST_ITEMS = 8
"""A longer list is more likely the whole graph than the work at hand."""


def lines_in(stack_trace: str | None, file: str) -> list[int]:
    """The lines of a file in the `stack_trace` of a graph node, outermost first."""
    found = re.findall(rf'File "{re.escape(file)}", line (\d+)', stack_trace or "")
    return list(map(int, found))


def lines_at_work(frame: types.FrameType, file: str) -> tuple[int, ...]:
    """Those behind the variables of the innermost frame that holds any piece of the case."""
    compiling = set_eval_frame(None)  # or Dynamo would compile what this calls
    try:
        # AOTAutograd keeps this up to date, also while C++ runs the backward pass for it.
        if traced := lines_in(torch.fx.traceback.get_current_meta().get("stack_trace"), file):
            return tuple(traced)
        for outer, _ in traceback.walk_stack(frame):
            if outer.f_code.co_name.endswith("call_user_compiler"):  # Dynamo is at the graph's end
                break
            is_torch = str(outer.f_globals.get("__name__")).startswith("torch.")
            if is_torch and (lines := _behind_all(list(outer.f_locals.values()), file)):
                return tuple(sorted(lines))
        return ()
    finally:
        set_eval_frame(compiling)


eval_frame.skip_code(lines_at_work.__code__)


def _behind_all(values: Iterable[Any], file: str) -> set[int]:
    lines: set[int] = set()
    for value in values:
        with contextlib.suppress(AttributeError):  # its constructor may be what is running
            lines.update(_behind(value, file))
    return lines


def _behind(value: Any, file: str) -> Iterable[int]:
    kind = type(value)  # `isinstance` would make Dynamo's lazy variables real
    if issubclass(kind, torch.fx.Node):
        return lines_in(value.meta.get("stack_trace"), file)
    if issubclass(kind, pattern_matcher.Match):
        return _behind_all(value.nodes, file)
    if issubclass(kind, ir.IRNode):
        return _behind_all(vars(value).get("origins", ()), file)
    if issubclass(kind, scheduler.BaseSchedulerNode):
        return _behind_all([vars(value).get("node"), *vars(value).get("snodes", ())], file)
    if issubclass(kind, torch._guards.Guard):
        return [call.lineno for call in value.user_stack or () if call.filename == file]
    if issubclass(kind, InstructionTranslatorBase):
        own = [value.lineno] * (value.f_code.co_filename == file)
        return [*own, *_behind_all([getattr(value, "parent", None)], file)]
    if kind in (list, tuple) and len(value) <= _MOST_ITEMS:
        return _behind_all((item for item in value if type(item) not in (list, tuple)), file)
    return ()
