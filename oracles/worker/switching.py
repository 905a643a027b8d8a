"""Puts the switches of `oracles.switches` into effect for a compiled side, and watches that side.

Uses the config modules, `torch._dynamo.optimize` and `_callback_from_stance` (torch 2.9 to 2.16).
"""

import ast
import contextlib
import types
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch._dynamo import eval_frame
from torch.utils._config_module import ConfigModule

from oracles import switches
from oracles.worker.at_work import lines_at_work
from oracles.worker.executed import Executed, Watchlist
from oracles.worker.prefixes import Lines, Nodes
from oracles.worker.steps import Steps

_MOST_LINES = 10_000
"""For a wider aim, looking up the stack at each line would take longer than compiling."""


class Switching:
    """The switches of one compiled side, and what it did under them."""

    def __init__(self, names: Sequence[str], file: str, watchlist: Watchlist) -> None:
        self._names, self._file, self._watchlist = names, file, watchlist
        folder = next(map(Path, self._given(switches.CAPTURE)), None)
        self.steps = Steps(names)
        self.nodes = Nodes(file, self._number(switches.FIRST_NODES), folder)
        self.lines = Lines(file, self._number(switches.FIRST_LINES))
        self.executed = Executed()
        self._is_narrow = watchlist.size <= _MOST_LINES
        self._near_aim = Executed(watchlist.covers, self._at_work)

    @property
    def aimed(self) -> dict[str, tuple[int, ...]]:
        """The watched lines that ran. Some of torch, such as a polyfill, is only ever traced."""
        ran = self.lines.elsewhere | self._near_aim.lines
        return {point: ran[place] for place in ran if (point := self._watchlist.point(*place))}

    def _at_work(self, frame: types.FrameType) -> tuple[int, ...]:
        return lines_at_work(frame, self._file) if self._is_narrow else ()

    def _given(self, kind: str) -> list[str]:
        return [name.removeprefix(kind) for name in self._names if name.startswith(kind)]

    def _number(self, kind: str) -> int | None:
        return next(map(int, self._given(kind)), None)

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        overrides: dict[str, Any] = {"nopython": False} if self._given(switches.FIRST_LINES) else {}
        if switches.STATIC_SHAPES in self._names:
            overrides["dynamic"] = False
        for number, _, switch in (given.partition(":") for given in self._given(switches.SNIPPET)):
            exec(switches.snippets(switch)[int(number)], {"torch": torch})
        with contextlib.ExitStack() as stack:
            stack.enter_context(self.steps.installed())
            stack.enter_context(self.lines.installed())
            stack.enter_context(_compiling_with(overrides))
            for setting in self._given(switches.SETTING):
                stack.enter_context(_held(setting))
            if switches.NO_REUSE in self._names:
                stack.enter_context(_no_reuse())
            if switches.COVERAGE in self._names:
                stack.enter_context(self.executed.installed())
            elif switches.AIM in self._names:
                stack.enter_context(self._near_aim.installed())
            yield


def _compiling_with(overrides: dict[str, Any]) -> contextlib.AbstractContextManager[Any]:
    """Override arguments of every `torch.compile`."""
    stock = torch._dynamo.optimize

    def optimize(*args: Any, **options: Any) -> Any:
        return stock(*args, **options | overrides)

    return mock.patch.object(torch._dynamo, "optimize", optimize if overrides else stock)


@contextlib.contextmanager
def _held(setting: str) -> Iterator[None]:
    """Give a setting a value, which the case cannot change."""
    path, _, text = setting.partition("=")
    package, _, name = path.partition(".config.")
    config, value = getattr(getattr(torch, package, None), "config", None), ast.literal_eval(text)
    if not isinstance(config, ConfigModule) or name not in config._config:
        yield
        return
    read = ConfigModule.__getattr__

    def holding(module: ConfigModule, asked: str) -> Any:
        return value if module is config and asked == name else read(module, asked)

    eval_frame.skip_code(holding.__code__)
    with mock.patch.object(ConfigModule, "__getattr__", holding):
        yield


def _no_reuse() -> contextlib.AbstractContextManager[Any]:
    """Forget all compiled code whenever a compiled function is entered."""
    stock = eval_frame._callback_from_stance

    def entering(callback: Any) -> Any:
        if callback and not torch.compiler.is_compiling():
            torch._dynamo.reset_code_caches()
        return stock(callback)

    eval_frame.skip_code(entering.__code__)
    return mock.patch.object(eval_frame, "_callback_from_stance", entering)
