"""Puts the switches of `oracles.switches` into effect for a compiled side, and watches that side.

Uses `torch._dynamo.optimize` and `_callback_from_stance` (torch 2.9 to 2.16).
"""

import ast
import contextlib
import types
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch._dynamo import eval_frame

from oracles import switches
from oracles.cause import Site
from oracles.probes.at_work import lines_at_work
from oracles.probes.prefixes import Lines, Nodes
from oracles.probes.steps import Steps
from oracles.probes.tracer import Tracer, Watchlist
from oracles.run import Probes
from oracles.worker.settings import held

_MOST_LINES = 10_000
"""For a wider aim, looking up the stack at each line would take longer than compiling."""


@dataclass(frozen=True)
class Seen:
    """What the compiler did on one side, under the names that an `Outcome` has for it."""

    steps: tuple[str, ...]
    sites: tuple[Site, ...]
    traced_lines: tuple[int, ...]
    executed: tuple[str, ...]
    aimed: dict[str, tuple[int, ...]]


class Switching:
    """The switches and probes of one compiled side, and what it did under them."""

    def __init__(
        self, names: Sequence[str], probes: Probes, file: str, watchlist: Watchlist
    ) -> None:
        self._names, self._probes, self._file, self._watchlist = names, probes, file, watchlist
        self.steps = Steps(names)
        folder = Path(probes.capture_in) if probes.capture_in else None
        self.nodes = Nodes(file, probes.first_nodes, folder)
        self.lines = Lines(file, probes.first_lines)
        self.executed = Tracer()
        self._is_narrow = watchlist.size <= _MOST_LINES
        self._near_aim = Tracer(watchlist.covers, self._at_work)

    @property
    def seen(self) -> Seen:
        steps, sites, lines = self.steps.taken, self.nodes.sites, self.lines.traced
        return Seen(tuple(steps), tuple(sites), tuple(lines), self.executed.points, self.aimed)

    @property
    def aimed(self) -> dict[str, tuple[int, ...]]:
        """The watched lines that ran. Some of torch, such as a polyfill, is only ever traced."""
        ran = self.lines.elsewhere | self._near_aim.lines
        return {point: ran[place] for place in ran if (point := self._watchlist.point(*place))}

    def _at_work(self, frame: types.FrameType) -> tuple[int, ...]:
        return lines_at_work(frame, self._file) if self._is_narrow else ()

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        probes = self._probes
        overrides: dict[str, Any] = {} if probes.first_lines is None else {"nopython": False}
        if switches.STATIC_SHAPES in self._names:
            overrides["dynamic"] = False
        exec(probes.snippet, {"torch": torch})
        with contextlib.ExitStack() as stack:
            stack.enter_context(self.steps.installed())
            stack.enter_context(self.lines.installed())
            stack.enter_context(_compiling_with(overrides))
            for name in self._names:
                if name.startswith(switches.SETTING):
                    stack.enter_context(_held(name.removeprefix(switches.SETTING)))
            if switches.NO_REUSE in self._names:
                stack.enter_context(_no_reuse())
            if probes.lines:
                stack.enter_context(self.executed.installed())
            elif probes.aim:
                stack.enter_context(self._near_aim.installed())
            yield


def _compiling_with(overrides: dict[str, Any]) -> contextlib.AbstractContextManager[Any]:
    """Override arguments of every `torch.compile`."""
    stock = torch._dynamo.optimize

    def optimize(*args: Any, **options: Any) -> Any:
        return stock(*args, **options | overrides)

    return mock.patch.object(torch._dynamo, "optimize", optimize if overrides else stock)


def _held(setting: str) -> contextlib.AbstractContextManager[Any]:
    path, _, text = setting.partition("=")
    package, _, name = path.partition(".config.")
    config = getattr(getattr(torch, package, None), "config", None)
    return held(config, **{name: ast.literal_eval(text)})


def _no_reuse() -> contextlib.AbstractContextManager[Any]:
    """Forget all compiled code whenever a compiled function is entered."""
    stock = eval_frame._callback_from_stance

    def entering(callback: Any) -> Any:
        if callback and not torch.compiler.is_compiling():
            torch._dynamo.reset_code_caches()
        return stock(callback)

    eval_frame.skip_code(entering.__code__)
    return mock.patch.object(eval_frame, "_callback_from_stance", entering)
